"""A stationary point of a convex function is its minimizer. At numbers, Newton's method finds one.

Convexity is shown by the rules of composition, with the quadratic terms of a sum taken together.
"""

import numpy as np
import sympy as sp

from duality.derive.closed_form.conditions import NONNEGATIVE, POSITIVE, Condition
from duality.derive.closed_form.evaluation import floats
from duality.derive.closed_form.intervals import curvature, intervals_of
from duality.derive.closed_form.numerical_test import search, values_at
from duality.derive.closed_form.parts import Least, Minimize, Part, affine, terms_of, total
from duality.derive.closed_form.signs import Signs, require_small

_MAX_VARIABLES, _STEPS = 20, 100
#: A slope is 0 if it cancels to this share of its terms.
_FLAT = 1e-10


def convex(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Return a decimal, if the part is smooth and convex, and least inside its region."""
    xs, f = part.variables, part.function
    if not signs.may_round or part.integers or len(xs) > _MAX_VARIABLES:
        return None
    if require_small(f).has(sp.Abs, sp.Max, sp.Min) or not _has_shape(f, 1, part, signs):
        return None
    if not all(s <= NONNEGATIVE and _has_shape(e, -1, part, signs) for e, s in part.region):
        return None
    slopes = [f.diff(x) for x in xs]
    hessian = [[each.diff(x) for x in xs] for each in slopes]
    point = np.array(search(part, {}, [1.0] * len(xs)))
    for _ in range(_STEPS):
        signs.allowance.require()
        at = dict(zip(xs, point, strict=True))
        terms = [np.array([floats(t, at) for t in sp.Add.make_args(each)]) for each in slopes]
        gradient, sizes = np.array([(each.sum(), np.abs(each).sum()) for each in terms]).T
        matrix = np.array([[floats(each, at) for each in row] for row in hessian])
        if not np.isfinite([*matrix, gradient]).all():
            return None
        step, value = -np.linalg.lstsq(matrix, gradient, rcond=None)[0], values_at(part, at)
        is_flat = np.all(np.abs(gradient) <= _FLAT * np.maximum(sizes, 1e-6 * abs(value)))
        if is_flat and -gradient @ step <= _FLAT * (1 + abs(value)) < np.inf:
            found = {x: sp.Float(each, 30) for x, each in at.items()}
            return Least(f.xreplace(found), found)
        trials = point + 0.5 ** np.arange(50)[:, None] * step
        values = values_at(part, dict(zip(xs, trials.T, strict=True)))
        point = trials[np.argmax(values <= value + 1e-14 * (1 + abs(value)))]
    return None


def _has_shape(given: sp.Expr, side: int, part: Part, signs: Signs) -> bool:
    """Return whether the function is shown to be convex if `side` is 1, or concave if it is −1."""
    terms = terms_of(given, frozenset(part.variables))
    curved = {t: side * a for t, a in terms.items() if t != 1 and not t.is_Symbol}
    squares = {t: a for t, a in curved.items() if _is_quadratic(t)}
    if squares and not _is_semidefinite(total(squares)):
        return False
    others = ((t, a) for t, a in curved.items() if t not in squares)
    return all(_term_has_shape(t, signs.of(a), part, signs) for t, a in others)


def _is_quadratic(term: sp.Expr) -> bool:
    powers = term.as_powers_dict()
    return all(x.is_Symbol for x in powers) and sorted(map(str, powers.values())) in (
        ["2"],
        ["1", "1"],
    )


def _is_semidefinite(form: sp.Expr) -> bool:
    matrix = sp.hessian(form, sorted(form.free_symbols, key=sp.default_sort_key))
    while matrix.rows:
        pivot, column = matrix[0, 0], matrix[1:, 0]
        if not (pivot.is_positive or (pivot.is_zero and not any(column))):
            return False
        matrix = matrix[1:, 1:] - column * column.T / (pivot or 1)
    return True


def _term_has_shape(term: sp.Expr, side: int, part: Part, signs: Signs) -> bool:
    if len(term.free_symbols) == 1:
        (z,) = term.free_symbols
        own = tuple(c for c in part.region if c.expression.free_symbols == {z})
        interval, *others = intervals_of(own, z, signs)
        if not others and curvature(term, z, interval, signs) in (0, side):
            return True
    u, is_affine = term.args[0], affine(term.args[0], part.variables) is not None
    inner = terms_of(u, frozenset(part.variables))
    if isinstance(term, sp.log) and side > 0:
        return all(
            a > 0 and (t == 1 or (isinstance(t, sp.exp) and _has_shape(t, 1, part, signs)))
            for t, a in inner.items()
        )
    if isinstance(term, sp.exp | sp.log):
        return side == (1 if isinstance(term, sp.exp) else -1) and _has_shape(u, side, part, signs)
    if isinstance(term, sp.cosh):
        return side > 0 and is_affine
    if not term.is_Pow or not (p := term.exp).is_Rational:
        return False
    if side < 0:
        return bool(0 < p < 1) and _has_shape(u, -1, part, signs)
    if p < 0:
        return Condition(u, POSITIVE) in part.region and _has_shape(u, -1, part, signs)
    if p >= sp.S.Half and all(t == 1 or t.is_Symbol or _is_quadratic(t) for t in inner):
        # It is a power of a norm if the quadratic is never negative.
        one = sp.Dummy()
        degree = {t: 0 if t == 1 else 1 if t.is_Symbol else 2 for t in inner}
        if _is_semidefinite(total({t * one ** (2 - degree[t]): a for t, a in inner.items()})):
            return True
    return bool(is_affine and p > 1 and (p.is_even or not p.is_integer))
