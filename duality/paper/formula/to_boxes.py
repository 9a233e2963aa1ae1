"""Lay out a formula tree as a row of boxes: choose each node's notation and its parentheses.

A box is one sign or word, or an arrangement such as a fraction; see `typeset/boxes.py`.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce

from duality.paper.formula import constructors as sy
from duality.paper.formula.glossary import Glossary
from duality.paper.formula.subscripts import Subscripts
from duality.paper.formula.tree import Expr, Function, Op, Symbol, bound, walk
from duality.paper.typeset.boxes import QUAD, WIDE, Box, length, role
from duality.paper.typeset.notation import (
    Binding,
    Math,
    call,
    fenced,
    fraction,
    fraction_of,
    joined,
    juxtapose,
    matrix,
    numeral,
    row,
    subscript,
    superscript,
    symbol,
    word,
)

_ONES = word("1", "mathbf")
_HUBER = "the function of (z, M) that is z² for |z| ≤ M, and 2M|z| − M² beyond"
#: A numerator longer than this is written after the fraction, as in 1/(4γ)·zᵀPz.
_LONGEST_NUMERATOR = 16
#: A block matrix with more columns is written as a list.
_MOST_COLUMNS = 10


class Typesetter:
    """Typesets formulas, and records in `used` the symbols that occur in them."""

    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary
        self.used: dict[Symbol, None] = {}
        self._subscripts = Subscripts(glossary, self.name)

    def name(self, named: Symbol) -> Math:
        """Typeset a symbol, and record that it was used."""
        self.used[named] = self._glossary.symbols[named] = None
        return named.notation or symbol(named.name)

    def __call__(self, node: Expr) -> Math:
        args = node.args
        match node.op:
            case Op.NUMBER:
                return numeral(node.data)
            case Op.SYMBOL:
                return self._subscripts.on(self.name(node.data), args, is_family=True)
            case Op.ONES if len(node.shape) > 2:
                return _ONES
            case Op.ONES:
                column = [_ONES] if node.shape[0] > 1 else []
                across = [superscript(_ONES, "⊤")] if node.shape[1] > 1 else []
                both = len(column + across) > 1 or bool(across)
                return row(*column, *across, binding=Binding.PRODUCT if both else Binding.ATOM)
            case Op.IDENTITY:
                return row("I")
            case Op.UNIT:
                return self._subscripts.unit(args[0])
            case Op.SUM:
                return self._sum(node)
            case Op.PRODUCT | Op.POWER:
                return self._signed_terms([node])
            case Op.CHAIN:
                return _juxtapose_all([*map(self, args)])
            case Op.TRANSPOSE:
                return self._transposed(args[0])
            case Op.CONJUGATE:
                return call(word("conj"), self(args[0]))
            case Op.ENTRY:
                piece, is_turned = self._subscripts.entry(self(args[0]), node)
                return superscript(piece, "⊤") if is_turned else piece
            case Op.BLOCKS:
                return self._blocks([*map(self, args)], node)
            case Op.OVER:
                return self._indexed(node)
            case Op.RELATION:
                return self._relation(node)
            case Op.TAGGED:
                return self(args[-1])
            case Op.AND:
                return joined(row(",", WIDE), map(self, args))
        return self._call(node)

    def bare(self, node: Expr) -> Math:
        """Typeset the node where broadcasting is implied, so that c·1 is written as c."""
        parts = [sy.apart(term) for term in sy.terms(node)]
        is_uniform = not node.is_scalar and all(array.op is Op.ONES for _, array in parts)
        return self(sy.add(*(scalar for scalar, _ in parts)) if is_uniform else node)

    def _sum(self, node: Expr) -> Math:
        """Typeset a sum. Among vectors a multiplier ν prints as ν1, but the user's Xw + b stays."""
        parts = [sy.apart(term) for term in node.args]
        is_vector = node.shape[1:] == (1,) and any(array.op is not Op.ONES for _, array in parts)
        terms: list[Expr] = []
        for term, (scalar, array) in zip(node.args, parts, strict=True):
            is_plain = array.op is Op.ONES and (is_vector or len(node.shape) > 2)
            if is_plain and not any(
                n.op is Op.SYMBOL and n.data.is_multiplier for n in walk(scalar)
            ):
                terms += sy.terms(scalar)
            else:
                terms.append(term)
        is_difference = len(terms) == 2 and sy.factors(terms[0])[0] < 0 < sy.factors(terms[1])[0]
        return self._signed_terms(terms[::-1] if is_difference else terms)

    def _signed_terms(self, terms: Sequence[Expr]) -> Math:
        parts: list[Math | str] = []
        for term in terms:
            coefficient, factors = sy.factors(term)
            size = self._product(abs(coefficient), factors)
            if len(terms) == 1 and coefficient > 0:
                return size
            parts += [
                "−" if coefficient < 0 else "+" if parts else "",
                size.within(Binding.OPERATOR),
            ]
        return row(*parts, binding=Binding.SUM)

    def _product(self, coefficient: float, factors: Sequence[Expr]) -> Math:
        """Typeset a positive number times the factors. Negative powers go in a denominator."""
        above = [each for each in factors if each.op is not Op.POWER or each.data > 0]
        below = [each._replace(data=-each.data) for each in factors if each not in above]
        if not below:
            return self._factors(coefficient, above)
        exact = fraction_of(coefficient, 100)
        top, bottom = (exact.numerator, exact.denominator) if exact else (coefficient, 1)
        denominator = self._factors(bottom, below)
        if any(not each.is_scalar for each in below):
            return fraction(
                self._factors(top, [e for e in above if e.op is not Op.ONES]), denominator
            )
        numerator = self._factors(top, above)
        longest = max(_LONGEST_NUMERATOR, 2 * length(denominator.boxes))
        if length(numerator.boxes) <= longest and numerator.binding != Binding.OPERATOR:
            return fraction(numerator, denominator)
        rest = self._factors(1, above)
        rest = rest if _is_prefix_call(rest) else rest.within(Binding.PRODUCT)
        return row(fraction(numeral(top), denominator), rest, binding=Binding.OPERATOR)

    def _factors(self, coefficient: float, factors: Sequence[Expr]) -> Math:
        scalars = [self._power(each) for each in factors if each.is_scalar]
        if any(map(_is_prefix_call, scalars)) or len(scalars) < len(factors):
            # Else 1ᵀw log α would read as 1ᵀ(w log α).
            scalars = [fenced(s) if s.binding == Binding.PRODUCT else s for s in scalars]
        arrays = [self._power(each) for each in factors if not each.is_scalar]
        if len(arrays) > 1:
            entrywise = (each.within(Binding.POWER) for each in arrays)
            arrays = [joined("∘", entrywise, Binding.OPERATOR)]
        scalars.sort(key=_place_in_a_product)
        pieces = [*scalars, *arrays]
        if coefficient != 1 or not pieces:
            pieces.insert(0, numeral(coefficient))
        return pieces[0] if len(pieces) == 1 else _juxtapose_all(pieces)

    def _power(self, node: Expr) -> Math:
        if node.op is not Op.POWER:
            return self(node)
        (base,), exponent = node.args, node.data
        if exponent == 2 and base.data == "norm" and base.args[1].data == 2:
            return superscript(self._norm(base, is_squared=True), numeral(2))
        if exponent in (1, 0.5):
            return self(base) if exponent == 1 else _root(self(base))
        ratio = Fraction(exponent).limit_denominator(12)
        if ratio.denominator > 1 and abs(ratio - exponent) < 1e-12:
            return superscript(self(base), fraction(*map(numeral, ratio.as_integer_ratio())))
        return superscript(self(base), numeral(exponent))

    def _transposed(self, inside: Expr) -> Math:
        if inside.op is Op.ENTRY:
            piece, is_turned = self._subscripts.entry(self(inside.args[0]), inside)
            return piece if is_turned else superscript(piece, "⊤")
        if inside.op is not Op.CONJUGATE and not sy.is_real(inside):
            # A product is shorter with one ᴴ outside than with a conjugate on each factor.
            conjugate = sy.conjugate(inside)
            if sum(n.op is Op.CONJUGATE for n in walk(conjugate)) < sum(
                n.op is Op.CONJUGATE for n in walk(inside)
            ):
                return superscript(self(conjugate), word("H", "mathsf"))
        if inside.op is Op.CONJUGATE:
            return superscript(self(inside.args[0]), word("H", "mathsf"))
        return superscript(self(inside), "⊤")

    def _norm(self, node: Expr, is_squared: bool = False) -> Math:
        inside, p = node.args[0], node.args[1].data
        if min(inside.shape) > 1:
            mark = {2: row("F"), math.inf: word("max", "mathrm")}.get(p)
            if mark is not None:
                return subscript(fenced(self(inside), "‖‖"), mark)
            inside = sy.call("vec", inside)
        bars = fenced(self(inside), "‖‖")
        return (
            bars
            if is_squared
            else subscript(bars, row(Box("number", f"{p:.6g}")) if p < math.inf else "∞")
        )

    def _call(self, node: Expr) -> Math:
        if isinstance(node.data, Function):
            if node.data.symbol is not None:
                self.name(node.data.symbol)
            return node.data.notation(*map(self, node.args))
        if node.data == "norm":
            return self._norm(node)
        if node.data == "huber":
            self.name(self._glossary.operator("huber", _HUBER, word("huber")))
        show = self.bare if node.data in sy.ENTRYWISE else self
        args = [show(arg) for arg in node.args]
        if node.data in _NOTATIONS:
            return _NOTATIONS[node.data](*args)
        return call(word(node.data), *args)

    def _blocks(self, cells: list[Math], node: Expr) -> Math:
        """Typeset a stacked vector as a tuple, (x, t), and a block matrix as a grid."""
        if node.shape[1] == 1:
            return fenced(joined(",", cells))
        width = node.data if node.op is Op.BLOCKS else 1 if node.data.kind == "rows" else len(cells)
        rows = [cells[k : k + width] for k in range(0, len(cells), width)]
        if width > _MOST_COLUMNS:
            return fenced(joined(";", (joined(",", each) for each in rows)), "[]")
        return matrix(rows)

    def _indexed(self, node: Expr) -> Math:
        (body, *clauses), (kind, indices) = node.args, node.data
        if kind in ("rows", "columns"):
            first, last = (self(bound(body, indices[0], end)) for end in clauses[0].args[1:])
            dots = "…" if node.shape[1] == 1 else "⋮" if kind == "rows" else "⋯"
            return self._blocks([first, row(dots), last], node)
        with self._subscripts.binding(node):
            piece = self(body)
            if kind == "all":
                return row(piece, ",", QUAD, self._subscripts.ranges(clauses), binding=Binding.SUM)
            operator = Box("limit", "∑" if kind == "sum" else kind)
            limits = self._subscripts.limits(operator, clauses, indices)
            return row(*limits, piece.within(Binding.OPERATOR), binding=Binding.OPERATOR)

    def _relation(self, node: Expr) -> Math:
        if node.data in ("≤", "≥", "="):
            return joined(node.data, map(self.bare, node.args))
        if node.data in ("⪯", "⪰"):
            return joined(node.data, map(self, node.args))
        if node.data == "range":
            return row(self(node.args[0]), "∈", call(word("range"), self(node.args[1])))
        return row(fenced(joined(",", map(self, node.args))), "∈", self.name(node.data))


def _place_in_a_product(piece: Math) -> tuple[bool, bool, bool]:
    """Sort a function after its coefficient: u log(c/u), and not log(c/u)u."""
    return _is_prefix_call(piece), piece.boxes[0].text == "log", piece.binding == Binding.PRODUCT


def _is_prefix_call(piece: Math) -> bool:
    """Return whether the piece starts with a function or a Σ that applies to all the rest."""
    return (
        piece.binding == Binding.OPERATOR
        and role(piece.boxes[0]) in ("function", "limit")
        and not any(box.text in ("∘", "⊗") for box in piece.boxes)
    )


def _juxtapose_all(pieces: Sequence[Math]) -> Math:
    """Set factors side by side. A logarithm or a sum needs no parentheses if it comes last."""
    *front, last = pieces
    last = last if _is_prefix_call(last) else last.within(Binding.PRODUCT)
    return reduce(juxtapose, [*(each.within(Binding.PRODUCT) for each in front), last])


def _root(inside: Math) -> Math:
    return row(Box("sqrt", parts=(Box("group", parts=inside.boxes),)), binding=Binding.POWER)


def _prefix(*names: str) -> Callable[[Math], Math]:
    """Return the notation of a function that omits parentheses round a letter: log u, tr Y."""

    def notation(inside: Math) -> Math:
        head = row(*map(word, names))
        is_one = inside.binding == Binding.ATOM and role(inside.boxes[0]) != "open"
        if is_one or _is_prefix_call(inside):
            return row(head, inside, binding=Binding.OPERATOR)
        return call(head, inside)

    return notation


_NOTATIONS: dict[str, Callable[..., Math]] = {
    "log": _prefix("log"),
    "logm": _prefix("log"),
    "logdet": _prefix("log", "det"),
    "trace": _prefix("tr"),
    "expm": lambda z: call(word("exp"), z),
    "abs": lambda z: fenced(z, "||"),
    "pos": lambda z: subscript(fenced(z), "+"),
    "maximum": lambda *args: call(word("max", "limit"), *args),
    "minimum": lambda *args: call(word("min", "limit"), *args),
    "pow": superscript,
    "nuclear": lambda z: subscript(fenced(z, "‖‖"), "∗"),
    "spectral": lambda z: subscript(fenced(z, "‖‖"), numeral(2)),
    "lambda_max": lambda z: call(symbol("lambda_max"), z),
    "inner": lambda *args: fenced(joined(",", args), "⟨⟩"),
    "kron": lambda *args: joined(
        "⊗", (each.within(Binding.POWER) for each in args), Binding.OPERATOR
    ),
    "inverse": lambda z: superscript(z, numeral(-1)),
    "pseudoinverse": lambda z: superscript(z, "†"),
    "sqrtm": lambda z: superscript(z, fraction(numeral(1), numeral(2))),
}
