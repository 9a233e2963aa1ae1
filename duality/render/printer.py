"""CVXPY expressions as mathematics: sums, products and the other linear atoms.

A `role` is the part that a node plays, such as cost or matrix, from which unnamed data gets its
letter. `at` is an index, such as i, at which an entrywise expression is written.
"""

from collections.abc import Callable, Sequence

import cvxpy as cp
import numpy as np

from duality.model import algebra as al
from duality.model.internals import (
    DivExpression,
    Elementwise,
    Leaf,
    NegExpression,
    Promote,
    Shape,
    Wrap,
    index,
    index_key,
    special_index,
)
from duality.model.quadratic import Factor
from duality.model.trees import Transposed, literal
from duality.render import atoms
from duality.render.legend import Legend
from duality.render.notation import (
    Binding,
    Math,
    form,
    fraction_of,
    join,
    juxtapose,
    numeral,
    subscript,
    superscript,
)
from duality.wording import listed

#: A longer sum shows its first and last terms.
MOST_TERMS = 12
ONES = Math("1", r"\mathbf{1}")
Signed = tuple[float, Callable[[], Math] | None]


def with_transpose(math: Math) -> Math:
    """The piece with ᵀ on it, or without the one that it had."""
    if math.binding == Binding.POWER and math.text.endswith("ᵀ"):
        return Math(math.text[:-1], math.latex.removesuffix(r"^\top"), wordy=math.wordy)
    return form("#ᵀ", r"#^\top", math.within(Binding.ATOM), binding=Binding.POWER)


def signed_sum(parts: Sequence[Signed]) -> Math:
    """Σ factor · piece, where None is the piece 1. Pieces that are left out are never printed."""
    if not parts:
        return numeral(0)
    if len(parts) > MOST_TERMS:
        dots = Math(f"⋯ ({len(parts) - 3} more)", rf"\cdots\ ({len(parts) - 3} \text{{ more}})")
        parts = [*parts[:2], (1.0, lambda: Math(dots.text, dots.latex)), parts[-1]]
    result = None
    for factor, piece in parts:
        size = numeral(abs(factor)) if piece is None else _scaled(abs(factor), piece())
        if result is None and factor > 0:
            result = size
        elif result is None:
            result = form("−#", "-#", size.within(Binding.OPERATOR), binding=Binding.SUM)
        else:
            text, latex = (" + ", " + ") if factor > 0 else (" − ", " - ")
            result = join(text, latex, [result, size.within(Binding.OPERATOR)])
    assert result is not None
    return result


def _beside(left: Math, right: Math) -> Math:
    """With no dot between them, though the right one starts with the digit of a vector of ones."""
    return form("##", "# #", left.within(Binding.PRODUCT), right, binding=Binding.PRODUCT)


def _scaled(factor: float, piece: Math) -> Math:
    return piece if factor == 1 else scalar_times(numeral(factor), piece)


def scalar_times(scalar: Math, piece: Math) -> Math:
    """A scalar in front needs no parentheses around a sum sign or a logarithm."""
    if piece.binding != Binding.OPERATOR or piece.wordy:
        return juxtapose(scalar, piece)
    joined = juxtapose(scalar, Math(piece.text, piece.latex))
    return Math(joined.text, joined.latex, Binding.OPERATOR)


class Printer:
    """Prints expressions. With `at`, it prints the typical entry, such as yᵢ(Xw)ᵢ."""

    def __init__(self, legend: Legend) -> None:
        self.legend = legend

    def __call__(self, node: cp.Expression, role: str = "offset", at: str = "") -> Math:
        while isinstance(node, Wrap):
            node = node.args[0]
        at = at if node.size > 1 else ""
        if not at and node.size > 1 and (scalar := al.uniform(node)) is not None:
            return self._uniform(scalar, node.shape)
        parts = al.terms(node)
        if isinstance(node, cp.AddExpression | NegExpression | Promote) or len(parts) != 1:
            return signed_sum(self.signed(node, role, at))
        if parts[0][1] is not node or atoms.is_entropy(node):
            return signed_sum(self.signed(node, role, at))
        return self._core(node, role, at)

    def bound(self, node: cp.Expression) -> Math:
        """The node as a side of a relation, where a uniform array is written as its scalar."""
        scalar = al.uniform(node)
        return self(node if scalar is None else scalar)

    def signed(self, node: cp.Expression, role: str = "offset", at: str = "") -> list[Signed]:
        """The node's terms, each a factor and the way to print the rest."""

        def term(factor: float, core: cp.Expression | None) -> Signed:
            # A scalar multiplier among vectors shows its ones. The user's Xw + b stays as written.
            if not at and id(core) in self.legend.meanings and core.size < node.size:  # type: ignore[union-attr]
                return factor, lambda: self._uniform(core, node.shape)
            return self._term(factor, core, role, at)

        return [term(factor, core) for factor, core in al.terms(node)]

    def _term(self, factor: float, core: cp.Expression | None, role: str, at: str) -> Signed:
        if core is None:
            return factor, None
        if atoms.is_entropy(core):
            return -factor, lambda: self._core(core, role, at if core.size > 1 else "")
        fraction = fraction_of(abs(factor))
        if isinstance(core, DivExpression) and fraction and fraction.denominator > 1:
            top, bottom = al.scale(fraction.numerator, core.args[0]), core.args[1]
            bottom = al.scale(fraction.denominator, bottom)
            return np.sign(factor), lambda: self.quotient(top, bottom, at)
        if isinstance(core, Wrap):
            return factor, lambda: self(core, role, at)
        return factor, lambda: self._core(core, role, at if core.size > 1 else "")

    def _uniform(self, scalar: cp.Expression, shape: Shape) -> Math:
        if al.is_zero(scalar):
            return numeral(0)
        ones = ONES
        if len(shape) == 2 and shape[1] > 1:
            both = form("##", "# #", ONES, with_transpose(ONES), binding=Binding.PRODUCT)
            ones = with_transpose(ONES) if shape[0] == 1 else both
        factor, core = al.split(scalar)
        piece = (lambda: ones) if core is None else (lambda: _beside(self(core), ones))
        return signed_sum([(factor, piece)])

    def _core(self, node: cp.Expression, role: str, at: str) -> Math:
        entrywise = isinstance(node, Elementwise | cp.multiply | DivExpression)
        if at and not entrywise:
            return subscript(self(node, role), at)
        if isinstance(node, Transposed):
            return with_transpose(self(node.source, role))
        if isinstance(node, Factor):
            return self._factor(node)
        if isinstance(node, Leaf):
            return self.legend.symbol(node, role)
        if isinstance(node, cp.multiply):
            return self._entrywise(node.args[0], node.args[1], at)
        if isinstance(node, DivExpression):
            return self.quotient(node.args[0], node.args[1], at)
        if type(node) is cp.MulExpression:
            return self._product(*node.args)
        if isinstance(node, cp.Sum):
            return self._sum(node)
        if isinstance(node, index | special_index):
            return self._entry(node)
        if isinstance(node, cp.transpose) and node.ndim <= 2:
            inside = node.args[0]
            if isinstance(inside, cp.conj):
                return form(
                    "#ᴴ",
                    r"#^{\mathsf{H}}",
                    self(inside.args[0]).within(Binding.ATOM),
                    binding=Binding.POWER,
                )
            return with_transpose(self(inside, role)) if node.ndim == 2 else self(inside, role)
        if isinstance(node, cp.reshape | cp.broadcast_to):
            return self._reshaped(node, role)
        return atoms.notation(self, node, at)

    def _factor(self, node: Factor) -> Math:
        matrix = self(node.gram.matrix, "form")
        if node.power == -1:
            return superscript(matrix, numeral(-1))
        root = self.legend.symbol(node.gram.root, "root", f"a factor R of {matrix.text} = RᵀR")
        return root if node.power > 0 else form("#⁻ᵀ", r"#^{-\top}", root, binding=Binding.POWER)

    def _entrywise(self, left: cp.Expression, right: cp.Expression, at: str) -> Math:
        if al.uniform(right) is not None and (al.uniform(left) is None or right.is_constant()):
            left, right = right, left
        if isinstance(left, cp.Sum) and isinstance(right, cp.Variable):
            left, right = right, left
        if (scalar := al.uniform(left)) is not None:
            return scalar_times(self(scalar), self(right, "cost", at))
        if at:
            return juxtapose(self(left, "factor", at), self(right, "factor", at))
        pair = (self(each, "factor").within(Binding.PRODUCT) for each in (left, right))
        return form("#∘#", r"# \circ #", *pair, binding=Binding.OPERATOR)

    def quotient(self, top: cp.Expression, bottom: cp.Expression, at: str = "") -> Math:
        """top / bottom"""
        above = self(top, at=at) if al.uniform(top) is None else self.bound(top)
        below = self(bottom, "factor", at) if al.uniform(bottom) is None else self.bound(bottom)
        return atoms.ratio(above, below)

    def _product(self, left: cp.Expression, right: cp.Expression) -> Math:
        if left.ndim == 1:
            if right.ndim == 1 and not right.is_constant():
                return self.dot(left, right)
            if right.ndim == 1:
                return self.dot(right, left) if not left.is_constant() else self.dot(left, right)
            return juxtapose(with_transpose(self(right)), self(left))
        first, second = self(left), self(right, "cost")
        if literal(left) == 1 and left.shape[-1] == 1:
            return form("##", "# #", ONES, second.within(Binding.PRODUCT), binding=Binding.PRODUCT)
        return juxtapose(first, second)

    def dot(self, left: cp.Expression, right: cp.Expression) -> Math:
        """⟨left, right⟩ for two expressions of one shape."""
        if left.size == 1:
            return scalar_times(self(left), self(right))
        if left.ndim > 1:
            return form("⟨#, #⟩", r"\langle #, # \rangle", self(left, "cost"), self(right))
        row, column = with_transpose(self(left, "cost")), self(right).within(Binding.PRODUCT)
        return form("##", "# #", row, column, binding=Binding.PRODUCT)

    def _sum(self, node: cp.Expression) -> Math:
        (arg,) = node.args
        while isinstance(arg, Wrap):
            arg = arg.args[0]
        if arg.size == 1:
            return self(arg)
        if node.axis is not None and arg.ndim == 2:
            matrix = self(arg).within(Binding.PRODUCT) if node.axis else with_transpose(self(arg))
            return form("##", "# #", matrix, ONES, binding=Binding.PRODUCT)
        if node.axis is not None or arg.ndim > 2:
            return atoms.call("sum", self(arg), axis=node.axis)
        # The caller has taken an entropy's minus sign, also where its argument is constant.
        is_entropy = atoms.is_entropy(node)
        if arg.is_affine() and not is_entropy:
            if isinstance(arg, cp.multiply) and all(al.uniform(a) is None for a in arg.args):
                if isinstance(arg.args[1], cp.transpose):
                    return atoms.call("tr", juxtapose(self(arg.args[0]), self(arg.args[1].args[0])))
                return self.dot(*sorted(arg.args, key=lambda each: not each.is_constant()))
            return self.dot(al.number(1.0, arg.shape), arg)
        at = "ij"[: arg.ndim]
        entry = self._core(arg, "offset", at) if is_entropy else self(arg, at=at)
        sign = subscript(Math("Σ", r"\sum"), at)
        return form("# #", "# #", sign, entry.within(Binding.OPERATOR), binding=Binding.OPERATOR)

    def _entry(self, node: cp.Expression) -> Math:
        """Positions count from 0, as in the user's code."""
        base, key = self(node.args[0]), index_key(node)
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) == node.args[0].ndim and all(isinstance(k, int | np.integer) for k in keys):
            places = (k % size for k, size in zip(keys, node.args[0].shape, strict=True))
            return subscript(base, ",".join(map(str, places)))
        inside = ", ".join(map(_key_text, keys))
        latex = inside.replace(":", "{:}").replace("…", r"\dots")
        return form("#[#]", "#[#]", base.within(Binding.ATOM), Math(inside, latex))

    def _reshaped(self, node: cp.Expression, role: str) -> Math:
        (arg,) = node.args
        inside = self(arg, role)
        if arg.ndim == 1 and node.shape == (1, arg.size) and arg.size > 1:
            return with_transpose(inside)
        if isinstance(node, cp.broadcast_to) or max((1, *arg.shape)) == arg.size == max(
            (1, *node.shape)
        ):
            return inside
        return atoms.call("vec" if node.ndim == 1 else "reshape", inside)


def _key_text(key: object) -> str:
    if isinstance(key, slice):
        parts = [key.start, key.stop, *([key.step] if key.step not in (None, 1) else [])]
        return ":".join("" if part is None else str(part) for part in parts)
    if key is None or key is Ellipsis:
        return "…"
    entries = np.ravel(np.asarray(key))
    entries = np.flatnonzero(entries) if entries.dtype == bool else entries
    if np.ndim(key) == 0:  # type: ignore[arg-type]
        return str(entries[0])
    return f"[{listed(entries, 3)}]"
