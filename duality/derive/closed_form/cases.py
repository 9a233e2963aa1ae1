"""The cases of a formula. Branches with one value merge if one list of conditions covers them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product

import sympy as sp

from duality.derive.closed_form.conditions import (
    ANY,
    Condition,
    Conditions,
    is_empty,
    possible_signs,
    solved,
    without_implied,
)
from duality.derive.closed_form.evaluation import Numbers, precise
from duality.derive.closed_form.limits import is_finite
from duality.derive.closed_form.signs import Allowance

#: Formulas are the same on a branch if they agree to this share at its samples.
_SAME = 1e-40


@dataclass(frozen=True, eq=False)
class Case:
    """A finite value, the conditions under which it holds, and numbers that meet them."""

    conditions: Conditions
    value: sp.Expr
    samples: tuple[Numbers, ...] = ()


def merged(
    cases: Sequence[Case], given: Conditions, limits: bool, allowance: Allowance
) -> tuple[Case, ...]:
    """Merge cases for as long as possible. With `limits`, 0 log 0 counts as 0."""
    left, failed = list(cases), set[tuple[Case, Case]]()
    while not allowance.is_spent:
        pair = next((each for each in permutations(left, 2) if each not in failed), None)
        if pair is None:
            break
        first, second = pair
        if _extends(first.value, second, limits) and covers(both := hull(pair, given), pair, given):
            union = Case(without_implied(both, given), first.value, first.samples + second.samples)
            left = [union if each is first else each for each in left if each is not second]
        failed.add((first, second))
    return tuple(map(_pinned, left))


def _pinned(case: Case) -> Case:
    """Put in the multipliers whose values the conditions fix."""
    value = case.value.xreplace(
        {s: x for s, x in solved(case.conditions)[0].items() if x.is_number}
    )
    return replace(case, value=value) if is_finite(value) else case


def hull(cases: Sequence[Case], given: Conditions) -> Conditions:
    """Return conditions that hold in every one of the cases."""
    found = []
    for each in dict.fromkeys(e for case in cases for e, _ in case.conditions):
        own = (possible_signs(each, (*case.conditions, *given)) for case in cases)
        if (signs := frozenset[int]().union(*own)) != ANY and signs:
            found.append(Condition(each, signs))
    return tuple(found)


def covers(conditions: Conditions, cases: Sequence[Case], given: Conditions) -> bool:
    """Return whether the conditions are shown to imply that one of the cases holds."""
    outside = [(*conditions, *given)]
    for case in cases:
        trials = ((*o, each.negated()) for o, each in product(outside, case.conditions))
        if len(outside := [each for each in trials if not is_empty(each)]) > 20:
            return False
    return not outside


def _extends(value: sp.Expr, case: Case, limits: bool) -> bool:
    """Return whether the formula gives the case's value too."""
    if value == case.value:
        return True
    # Agreement at a few points shows nothing for a formula that is itself in pieces.
    if any(each.has(sp.Abs, sp.floor) for each in (value, case.value)) and len(case.samples) > 1:
        return False
    pairs = [[precise(v, at, limits=limits) for v in (value, case.value)] for at in case.samples]
    return bool(pairs) and all(abs(a - b) <= _SAME * abs(b) for a, b in pairs)
