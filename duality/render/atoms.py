"""The notation for each atom that is not a sum or a product.

A notation takes the printer, the atom, and any index `at` of the entry that is to be written.
`form` fills a template for text and one for LaTeX, in which # stands for each part.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Protocol

import cvxpy as cp

from duality.model.internals import Atom, Hstack, Vstack, diag_mat, diag_vec
from duality.model.quadratic import Factor
from duality.model.trees import literal
from duality.render.notation import (
    Binding,
    Math,
    comma_list,
    form,
    join,
    juxtapose,
    numeral,
    subscript,
    superscript,
    word,
)


class Show(Protocol):
    """What a notation needs of the Printer: to print a node, or a node as a bound."""

    def __call__(self, node: cp.Expression, role: str = ..., at: str = ...) -> Math: ...

    def bound(self, node: cp.Expression) -> Math: ...


def is_entropy(node: cp.Expression) -> bool:
    """entr(z) is printed as z log z, and the sum that holds it takes the minus sign."""
    inside = node.args[0] if isinstance(node, cp.Sum) and node.axis is None else node
    return isinstance(inside, cp.entr) and (
        inside is node or (inside.size > 1 and inside.ndim <= 2)
    )


def call(name: str | Math, *args: Math, axis: object = None) -> Math:
    """name(args), marked with any axis that it runs along."""
    head = word(name) if isinstance(name, str) else name
    return _along(form("#(#)", "#(#)", head, comma_list(args)), axis)


def _along(math: Math, axis: object) -> Math:
    if axis is None:
        return math
    which = {0: "by column", 1: "by row"}.get(axis, f"axis {axis}")  # type: ignore[call-overload]
    return form(f"#[{which}]", rf"#^{{\text{{{which}}}}}", math, binding=Binding.POWER)


def ratio(above: Math, below: Math) -> Math:
    """above / below"""
    text = f"{above.within(Binding.OPERATOR).text}/{below.within(Binding.POWER).text}"
    return Math(text, rf"\frac{{{above.latex}}}{{{below.latex}}}", Binding.OPERATOR)


def _norm(inside: Math, text: str = "", latex: str = "") -> Math:
    return form(f"‖#‖{text}", r"\lVert # \rVert" + (f"_{{{latex}}}" if latex else ""), inside)


def _log(inside: Math) -> Math:
    if inside.binding == Binding.ATOM:
        return form("log #", r"\log #", inside, binding=Binding.OPERATOR)
    return form("log(#)", r"\log(#)", inside)


def _times_log(factor: Math, inside: Math, entrywise: bool) -> Math:
    text, latex = ("#∘#", r"# \circ #") if entrywise else ("# #", "# #")
    return form(text, latex, factor.within(Binding.PRODUCT), _log(inside), binding=Binding.OPERATOR)


def _operand(show: Show, node: cp.Expression, at: str) -> Math:
    """An argument of an entrywise atom, where a uniform array is written as its scalar."""
    return show(node, at=at) if at or literal(node) is None else show.bound(node)


def quadratic_form(z: Math, matrix: Math, is_complex: bool = False) -> Math:
    """zᵀPz, or zᴴPz."""
    z, matrix = z.within(Binding.ATOM), matrix.within(Binding.PRODUCT)
    text, latex = ("#ᴴ##", r"#^{\mathsf{H}} # #") if is_complex else ("#ᵀ##", r"#^\top # #")
    return form(text, latex, z, matrix, z, binding=Binding.PRODUCT)


def _quad_over_lin(show: Show, node: cp.Expression, at: str) -> Math:
    z, y = node.args
    factor = z.args[0] if type(z) is cp.MulExpression and z.ndim == 1 else None
    if isinstance(factor, Factor) and abs(factor.power) == 0.5:
        matrix = show(factor.gram.matrix, "form")
        matrix = matrix if factor.power > 0 else superscript(matrix, numeral(-1))
        squares = quadratic_form(show(z.args[1]), matrix)
    elif z.size == 1 and not z.is_complex():
        squares = superscript(show(z), numeral(2))
    else:
        norm = _norm(show(z), "_F", "F") if z.ndim == 2 and node.axis is None else _norm(show(z))
        squares = superscript(norm, numeral(2))
        squares = squares if node.axis is None else _along(squares.within(Binding.ATOM), node.axis)
    return squares if literal(y) == 1 else ratio(squares, show(y))


def _pnorm(show: Show, node: cp.Expression, at: str) -> Math:
    (z,) = node.args
    if node.p == 2 and isinstance(z, cp.reshape) and z.args[0].ndim == 2 and node.axis is None:
        return _norm(show(z.args[0]), "_F", "F")
    p = f"{float(node.p):.6g}"
    return _along(subscript(_norm(show(z)), p), node.axis)


def _power(show: Show, node: cp.Expression, at: str) -> Math:
    (z,) = node.args
    if node.p_used is None:
        return superscript(show(z, at=at), show(node.p))
    if (
        node.p_used == 2
        and isinstance(z, cp.Pnorm)
        and z.p == 2
        and z.axis is None
        and z.args[0].ndim == 1
    ):
        return superscript(_norm(show(z.args[0])), numeral(2))
    base, p = show(z, at=at), float(node.p_used)
    if p == 0.5:
        return Math("√" + base.within(Binding.ATOM).text, rf"\sqrt{{{base.latex}}}", Binding.POWER)
    if p == -1:
        return ratio(numeral(1), base)
    fraction = Fraction(p).limit_denominator(12)
    if fraction.denominator > 1 and abs(fraction - p) < 1e-12:
        return superscript(base, Math(str(fraction).replace("-", "−"), str(fraction), Binding.SUM))
    return superscript(base, numeral(p))


def _divergence(show: Show, node: cp.Expression, at: str) -> Math:
    x, y = (_operand(show, arg, at) for arg in node.args)
    term = _times_log(x, ratio(x, y), node.size > 1 and not at)
    if isinstance(node, cp.rel_entr):
        return term
    x, y = x.within(Binding.OPERATOR), y.within(Binding.OPERATOR)
    return form("# − # + #", "# - # + #", term, x, y, binding=Binding.SUM)


def _exp(inside: Math) -> Math:
    return form("exp(#)", r"\exp(#)", inside)


def _one_plus(inside: Math) -> Math:
    return form("1 + #", "1 + #", inside.within(Binding.OPERATOR), binding=Binding.SUM)


def _log_sum_exp(show: Show, node: cp.Expression, at: str) -> Math:
    (z,) = node.args
    if node.axis is not None or z.ndim != 1:
        return call("logsumexp", show(z), axis=node.axis)
    return form("log Σᵢ #", r"\log \sum_{i} #", _exp(show(z, at="i")), binding=Binding.OPERATOR)


def _matrix_frac(show: Show, node: cp.Expression, at: str) -> Math:
    z, matrix = node.args
    inverse = superscript(show(matrix, "form"), numeral(-1))
    product = quadratic_form(show(z), inverse, z.is_complex())
    return product if z.ndim == 1 else call("tr", product)


def _stack(show: Show, node: cp.Expression, at: str) -> Math:
    args = node.args if len(node.args) <= 6 else node.args[:3]
    parts = [*map(show, args)]
    if len(args) < len(node.args):
        parts.append(Math("…", r"\dots"))
    separator = "; " if isinstance(node, Vstack) else ", "
    return form("[#]", "[#]", join(separator, separator + r"\, ", parts))


def _geo_mean(show: Show, node: cp.Expression, at: str) -> Math:
    name = "geomean" if len(set(node.w)) == 1 else "weighted geomean"
    return call(name, show(node.args[0]), axis=node.axis)


def _entrywise(name: str) -> "Notation":
    return lambda show, node, at: call(name, *(_operand(show, arg, at) for arg in node.args))


def _one(build: Callable[[Math], Math]) -> "Notation":
    """For an atom of one argument."""
    return lambda show, node, at: _along(build(show(node.args[0], at=at)), _axis(node))


def _axis(node: cp.Expression) -> object:
    return getattr(node, "axis", None) if node.args[0].ndim > 1 else None


def _generic(show: Show, node: cp.Expression, at: str) -> Math:
    """Its CVXPY name, with the numbers that it was given."""
    args = [show(arg, at=at) for arg in node.args if isinstance(node, Atom)]
    if isinstance(node, cp.huber):
        args.append(show(node.M))
    elif getattr(node, "k", 0):
        args.append(numeral(node.k))
    name = {diag_mat: "diag", diag_vec: "Diag", cp.Trace: "tr", cp.real: "Re", cp.imag: "Im"}
    return call(
        name.get(type(node), type(node).__name__), *args, axis=_axis(node) if args else None
    )


Notation = Callable[[Show, cp.Expression, str], Math]
_NOTATIONS: dict[type, Notation] = {
    cp.quad_over_lin: _quad_over_lin,
    cp.QuadForm: lambda show, node, at: quadratic_form(
        show(node.args[0]), show(node.args[1], "form"), node.args[0].is_complex()
    ),
    cp.MatrixFrac: _matrix_frac,
    cp.Pnorm: _pnorm,
    cp.Power: _power,
    cp.GeoMean: _geo_mean,
    Hstack: _stack,
    Vstack: _stack,
    cp.rel_entr: _divergence,
    cp.kl_div: _divergence,
    cp.log_sum_exp: _log_sum_exp,
    cp.maximum: _entrywise("max"),
    cp.minimum: _entrywise("min"),
    cp.entr: lambda show, node, at: _times_log(
        z := show(node.args[0], at=at), z, entrywise=node.size > 1 and not at
    ),
    cp.abs: _one(lambda z: form("|#|", r"\lvert # \rvert", z)),
    cp.norm1: _one(lambda z: _norm(z, "₁", "1")),
    cp.norm_inf: _one(lambda z: _norm(z, "∞", r"\infty")),
    cp.normNuc: _one(lambda z: _norm(z, "∗", "*")),
    cp.sigma_max: _one(lambda z: call(Math("σmax", r"\sigma_{\max}"), z)),
    cp.lambda_sum_largest: _generic,
    cp.lambda_max: _one(lambda z: call(Math("λmax", r"\lambda_{\max}"), z)),
    cp.log_det: _one(lambda z: call(Math("log det", r"\log\det"), z)),
    cp.exp: _one(_exp),
    cp.log1p: _one(lambda z: _log(_one_plus(z))),
    cp.log: _one(_log),
    cp.logistic: _one(lambda z: _log(_one_plus(_exp(z)))),
    cp.xexp: _one(lambda z: juxtapose(z, _exp(z))),
}


def notation(printer: Show, node: cp.Expression, at: str) -> Math:
    """The atom in its own notation, or else under its CVXPY name. `at` indexes an entry."""
    kinds = (kind for kind in type(node).__mro__ if kind in _NOTATIONS)
    return _NOTATIONS.get(next(kinds, object), _generic)(printer, node, at)
