"""Conditions on multipliers as they are written on paper: 0 ≤ α ≤ 2, or α₁ + α₂ = 3."""

from collections.abc import Collection, Iterable, Mapping

import sympy as sp

from duality.derive.closed_form.conditions import (
    NONNEGATIVE,
    OPERATORS,
    ZERO,
    Condition,
    Conditions,
    possible_signs,
)
from duality.paper.sympy_math import relation, typeset
from duality.paper.typeset.boxes import WIDE
from duality.paper.typeset.notation import Binding, Math, joined, row

#: A left side, an operator and a right side.
_Sides = tuple[sp.Expr, str, sp.Expr]
_FLIPPED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "==": "==", "!=": "!="}


def with_signs(domain: Conditions, multipliers: Iterable[sp.Symbol]) -> Conditions:
    """Add m ≥ 0 for each inequality whose multiplier has no bound as strong. Bounds go first."""
    signed, order = [], {m: k for k, m in enumerate(multipliers)}
    for m in (m for m in order if m.is_nonnegative):
        free = sp.Symbol(m.name, real=True)
        own = tuple(Condition(e.xreplace({m: free}), s) for e, s in domain if e.free_symbols == {m})
        signed += [Condition(m, NONNEGATIVE)] * (-1 in possible_signs(free, own))
    return tuple(
        sorted((*signed, *domain), key=lambda c: (len(c[0].free_symbols), _last(c, order)))
    )


def _last(condition: Condition, order: Mapping[sp.Symbol, int]) -> int:
    return max(order.get(each, 0) for each in condition.expression.free_symbols)


def conditions_math(conditions: Conditions, unknowns: Collection[sp.Symbol]) -> list[Math]:
    """Return a line for each condition. Two bounds on one expression share a line."""
    by_left: dict[sp.Expr, list[_Sides]] = {}
    for each in dict.fromkeys(_sides(each, unknowns) for each in conditions):
        by_left.setdefault(each[0], []).append(each)
    lines = []
    for left, own in by_left.items():
        lower, upper = ([each for each in own if each[1][0] == sign] for sign in "><")
        if len(lower) == len(upper) == 1:
            below = relation(lower[0][2], _FLIPPED[lower[0][1]], left)
            sign = upper[0][1].replace("<=", "≤")
            lines.append(row(below, sign, typeset(upper[0][2]), binding=Binding.SUM))
            own = [each for each in own if each not in lower + upper]
        lines += [relation(*each) for each in own]
    return lines


def listed(lines: Iterable[Math]) -> Math:
    """Return the pieces on one line, with commas between them."""
    return joined(row(",", WIDE), lines)


def _sides(condition: Condition, unknowns: Collection[sp.Symbol]) -> _Sides:
    """Put the unknowns on the left. One that stands alone has its factor divided out."""
    operator = OPERATORS[condition.signs]
    own = condition.expression.free_symbols & set(unknowns) or condition.expression.free_symbols
    constant, left = condition.expression.as_independent(*own, as_Add=True)
    weight, alone = left.as_independent(*own, as_Add=False)
    if not left.is_Add and (weight.is_positive or weight.is_negative):
        operator, left, constant = (
            _FLIPPED[operator] if weight < 0 else operator,
            alone,
            constant / weight,
        )
    if left.is_Pow and left.exp == 2 and left.base.is_nonnegative and constant.is_negative:
        left, constant = left.base, -sp.sqrt(-constant)
    terms = sp.Add.make_args(left)
    negative = sp.Add(*(term for term in terms if term.could_extract_minus_sign()))
    is_mixed = negative != 0 and constant != 0
    if negative == left or (is_mixed and not constant.could_extract_minus_sign()):
        return -left, _FLIPPED[operator], constant
    if constant == 0 and (negative != 0 or condition.signs == ZERO):
        return left - negative, operator, -negative
    return left, operator, -constant
