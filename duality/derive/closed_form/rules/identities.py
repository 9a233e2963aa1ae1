"""Identities that put a term into a shape that another rule takes.

exp(u) exp(v) = exp(u + v)              2 sin u cos v = sin(u + v) + sin(u − v), and so on
max(u, v) = u + max(0, v − u)           log(eᵘ + eᵛ) = u + log(1 + exp(v − u))
√(ax² + bx + c) = √(az² + c − b²/4a), with z = x + b/2a
"""

from dataclasses import replace

import sympy as sp
from sympy.simplify.fu import TR8

from duality.derive.closed_form.conditions import Condition
from duality.derive.closed_form.parts import Least, Minimize, Part, affine, terms_of, total
from duality.derive.closed_form.signs import Signs, degree, require_small

#: A product of more sines and cosines than this is left alone.
_MAX_FACTORS = 4


def identities(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Rewrite each term to which one of the first four identities applies."""
    new = {term: _rewritten(require_small(term), part) for term in part.nonlinear}
    changed = replace(part, function=sp.Add(*(a * new.get(t, t) for t, a in part.terms.items())))
    return None if changed.terms.keys() == part.terms.keys() else minimize(changed, signs)


def _rewritten(term: sp.Expr, part: Part) -> sp.Expr:
    xs, bases = part.variables, [each.as_base_exp()[0] for each in sp.Mul.make_args(term)]
    if term.is_Mul and set(bases) == {sp.E}:
        return sp.exp(sp.Add(*(each.exp for each in term.args)))
    if all(isinstance(each, sp.sin | sp.cos) for each in bases) and degree(term) <= _MAX_FACTORS:
        return TR8(term)
    if isinstance(term, sp.Max | sp.Min) and all(a.has(*xs) and affine(a, xs) for a in term.args):
        return term.args[0] + term.func(*(sp.expand(each - term.args[0]) for each in term.args))
    inner = terms_of(term.args[0], frozenset(xs)) if isinstance(term, sp.log) else {}
    if len(inner) > 1 and all(isinstance(each, sp.exp) for each in inner):
        u = next(iter(inner)).exp
        return u + sp.log(sp.Add(*(a * sp.exp(each.exp - u) for each, a in inner.items())))
    return term


def completed_square(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Shift one variable, so that it enters a quadratic under a root only by its square."""
    roots = [term.base for term in part.nonlinear if term.is_Pow and term.exp == sp.S.Half]
    if len(roots) != 1 or part.integers or not require_small(roots[0]).is_polynomial():
        return None
    for x in part.variables:
        terms = terms_of(roots[0], frozenset({x}))
        a, b = (terms.get(each, sp.S.Zero) for each in (x**2, x))
        if b == 0 or not set(terms) <= {sp.S.One, x, x**2} or a.has(*part.variables):
            continue
        if affine(b, part.variables) and signs.of(a):
            z = sp.Dummy("z", real=True)
            shift, rest = {x: z - b / (2 * a)}, terms.get(sp.S.One, 0) - b**2 / (4 * a)
            square = {roots[0]: a * z**2 + total(terms_of(rest, frozenset(part.variables)))}
            region = tuple(Condition(e.xreplace(square), own) for e, own in part.region)
            new = Part(part.function.xreplace(square), part.variables, region)
            return minimize(new.substituted(shift, [z]), signs).with_values(shift)
    return None
