"""inf over x of f(Ax + d) + q(x) = inf over z and y of f(z) + q(x(z, y)), if A has full row rank.

Each row of A replaces one variable. The variables that are left are y.
"""

from collections.abc import Iterator

import sympy as sp

from duality.derive.closed_form.parts import Least, Minimize, Part, affine
from duality.derive.closed_form.signs import Signs


def affine_change(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Make a variable of each affine function that a nonlinear term holds."""
    if part.integers:
        return None
    inner = [form for term in part.nonlinear for form in _arguments(term, part)]
    inner += [e for e, _ in part.region if len(set(affine(e, part.variables) or ()) - {1}) > 1]
    by_direction: dict[sp.Expr, list[sp.Expr]] = {}
    for form in dict.fromkeys(inner):
        slopes = affine(form, part.variables) or {}
        if not (used := [x for x in part.variables if x in slopes and signs.of(slopes[x])]):
            return None
        direction = sp.Add(*(sp.cancel(slopes[x] / slopes[used[0]]) * x for x in used))
        by_direction.setdefault(direction, []).append(form)
    forms = [own[0] if len(own) == 1 else direction for direction, own in by_direction.items()]
    free = [x for x in part.variables if x not in forms]
    values: dict[sp.Symbol, sp.Expr] = {}
    new = {sp.Dummy("z", real=True): form for form in forms if not form.is_Symbol}
    for z, form in new.items():
        form = form.xreplace(values)
        slopes = affine(form, [*part.variables, *new]) or {}
        pivot = next((x for x in free if x in slopes and signs.of(slopes[x])), None)
        if pivot is None:
            return None
        value = {pivot: (z - form.xreplace({pivot: 0})) / slopes[pivot]}
        values = {x: each.xreplace(value) for x, each in values.items()} | value
    return minimize(part.substituted(values, new), signs).with_values(values) if new else None


def _arguments(given: sp.Expr, part: Part, is_inside: bool = False) -> Iterator[sp.Expr]:
    """Yield the largest affine functions under functions and powers, other than plain squares."""
    if not given.has(*part.variables):
        return
    if affine(given, part.variables) is not None:
        yield from [given] if is_inside else []
    elif is_inside or not (given.is_Pow and given.exp == 2 and given.base.is_Symbol):
        for each in given.args:
            yield from _arguments(each, part, is_inside or not given.is_Mul)
