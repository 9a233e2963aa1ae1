"""Seeded multipliers and parameters that meet a branch's conditions, its equations included."""

import random
from collections.abc import Sequence
from typing import Any

import sympy as sp

from duality.derive.closed_form.conditions import (
    NONNEGATIVE,
    ZERO,
    Condition,
    Conditions,
    all_hold,
    solved,
)
from duality.derive.closed_form.evaluation import MP, Numbers, precise

_ATTEMPTS, _REPAIRS, _SECANT_STEPS = 10, 8, 30


def samples_of(
    conditions: Conditions, symbols: Sequence[sp.Symbol], present: Numbers, count: int
) -> list[Numbers]:
    """Return up to `count` samples. In the first attempt, the parameters have `present` values."""
    rng, found = random.Random(0), list[Numbers]()
    signed = tuple(Condition(s, NONNEGATIVE) for s in symbols if s.is_nonnegative)
    values, left = solved(conditions)
    for attempt in range(_ATTEMPTS + count):
        at = {s: _draw(s, present, attempt, rng) for s in symbols if s not in values}
        rest = (*left, *(each for each in signed if each.expression in at))
        for _ in range(_REPAIRS):
            broken = next((each for each in rest if not each.holds(at)), None)
            if broken is None or not _repair(broken, at, present, rng):
                break
        at |= {s: precise(value, at) for s, value in values.items()}
        if all(map(MP.isfinite, at.values())) and all_hold((*conditions, *signed), at):
            found += [at] * (at not in found)
            if len(found) == count or len(values) == len(symbols):
                break
    return found


def _draw(symbol: sp.Symbol, present: Numbers, attempt: int, rng: random.Random) -> Any:
    if symbol in present:
        value = precise(present[symbol], {})
        return value * rng.uniform(0.7, 1.4) + (value == 0) * rng.random() if attempt else value
    size = MP.mpf(rng.lognormvariate(0, 1.2))
    return size if symbol.is_nonnegative else size * rng.choice((-1, 1))


def _repair(
    broken: Condition, at: dict[sp.Symbol, Any], present: Numbers, rng: random.Random
) -> bool:
    """Move one symbol to the condition's edge, or past it. Return whether one can be moved."""
    symbols = sorted(broken.expression.free_symbols, key=str)
    if not symbols:
        return False
    symbol = rng.choice([s for s in symbols if s not in present] or symbols)
    start = last = at[symbol]
    before, x = precise(broken.expression, at), start * 1.25 + 0.01
    for _ in range(_SECANT_STEPS):
        value = precise(broken.expression, {**at, symbol: x})
        if value == 0:
            step = (x - start) * rng.random() ** 3
            at[symbol] = (
                x if broken.signs == ZERO else x + MP.sign(step) * min(abs(step), abs(x) / 2 or 1)
            )
            break
        if not MP.isfinite(value) or not MP.isfinite(before) or value == before:
            break
        last, before, x = x, value, x - value * (x - last) / (value - before)
        x = last / 4 if symbol.is_nonnegative and x < 0 else x
    return True
