"""Narrow a box by interval arithmetic on each row and each column's definition, in turn."""

import math
from collections import deque
from collections.abc import Iterable
from math import inf
from typing import Any

from duality.search.tree.float_form import Box, FloatForm
from duality.search.tree.float_functions import MARGIN, TINY, Span, down, sizes, times, up

#: A bound is kept only if it removes this share of the width, since each one must be checked.
_GAIN = 0.05
#: On average, each row is visited at most this many times.
_VISITS = 8
#: A column, "<=" or ">=", and a number.
Limit = list[Any]


class EmptyBox(Exception):
    """The box holds no point. Its last step says why."""


def propagate(form: FloatForm, box: Box, waiting: Iterable[int]) -> None:
    """Narrow the box, starting from these entries of `form.uses`. May raise EmptyBox."""
    queue = deque(queued := dict.fromkeys(waiting))
    for _ in range(_VISITS * (len(form.entries) + len(form.args)) + 20):
        if not queue:
            return
        del queued[i := queue.popleft()]
        for j, _, _ in _by_row(form, box, i) if i >= 0 else _by_definition(form, box, ~i):
            # A column whose argument was narrowed may narrow in turn.
            for each in form.uses[j]:
                if each not in queued and (each != i or (i < 0 and j != ~i)):
                    queued[each] = None
                    queue.append(each)


def worthwhile(form: FloatForm, box: Box, j: int, side: str, value: float) -> list[Limit]:
    """Return the limit, in a list, if it narrows the column enough."""
    low, high, is_upper = box.low[j], box.high[j], side == "<="
    if form.is_whole[j] and -inf < value < inf:
        value = float(math.floor(value) if is_upper else math.ceil(value))
    gain, width = high - value if is_upper else value - low, high - low
    if not (gain > 0 and form.is_narrowed[j]):
        return []
    size = width if width < inf else abs(value)
    is_enough = gain > _GAIN * size + 1e-10 * abs(value) or (form.is_whole[j] and size < 1e3)
    return [[j, side, value]] if is_enough or value == 0 else []


def apply(box: Box, kind: str, reason: Any, limits: list[Limit]) -> list[Limit]:
    """Record a step that narrows the box, and return its limits. May raise EmptyBox."""
    if limits:
        box.steps.append([kind, reason, limits])
    for j, side, value in limits:
        (box.high if side == "<=" else box.low)[j] = value
        if box.low[j] > box.high[j]:
            box.steps.append(["empty", j])
            raise EmptyBox
    return limits


def implied(
    form: FloatForm, box: Box, entries: Iterable[tuple[int, float]], slack: float
) -> list[Limit]:
    """Return the limits that follow if Σ aⱼzⱼ is within `slack` of its largest value in the box."""
    low, high, is_narrowed, limits = box.low, box.high, form.is_narrowed, []
    for j, a in entries:
        if not is_narrowed[j] or abs(a) * (high[j] - low[j]) <= slack:
            continue
        if a > 0:
            limits += worthwhile(form, box, j, ">=", down(high[j] - slack / a))
        else:
            limits += worthwhile(form, box, j, "<=", up(low[j] - slack / a))
    return limits


def _by_row(form: FloatForm, box: Box, i: int) -> list[Limit]:
    low, high, found = box.low, box.high, list[Limit]()
    for sign, limit in (1.0, form.limits[i][0]), (-1.0, -form.limits[i][1]):
        if limit == -inf:
            continue
        entries = (form.entries if sign > 0 else form.negated)[i]
        slack, terms, unlimited = -limit, abs(limit), []
        for j, a in entries:
            if (most := a * (high[j] if a > 0 else low[j])) == inf:
                unlimited.append((j, a))
            else:
                slack += most
                terms += abs(most)
        slack += MARGIN * terms
        if len(unlimited) == 1:
            ((j, a),) = unlimited
            side, value = (">=", down(-slack / a)) if a > 0 else ("<=", up(-slack / a))
            limits = worthwhile(form, box, j, side, value)
        elif unlimited:
            continue
        elif slack < 0:
            box.steps.append(["infeasible", [[[i, sign]], []]])
            raise EmptyBox
        else:
            limits = implied(form, box, entries, slack)
        found += apply(box, "rows", [[[i, sign]], []], limits) if limits else ()
    return found


def _by_definition(form: FloatForm, box: Box, k: int) -> list[Limit]:
    low, high, (x, *rest) = box.low, box.high, form.args[k]
    is_product = form.program.columns[k].kind == "product"
    if not rest:
        least, most = form.curves[k].values(low[x], high[x])
    elif is_product:
        least, most = times(low[x], high[x], low[rest[0]], high[rest[0]])
    else:
        least, most = map(math.hypot, *(sizes(low[j], high[j]) for j in form.args[k]))
    if max(down(least), low[k]) > min(up(most), high[k]):
        box.steps.append(["empty", k])
        raise EmptyBox
    found = apply(box, "column", k, _within(form, box, k, down(least), up(most)))
    if low[k] <= least and most <= high[k]:
        return found
    target = _outside(low[k], high[k])
    for j, other in ((x, rest[0]), (rest[0], x)) if rest else ((x, x),):
        if not rest:
            spans = form.curves[k].preimage(*target)
        elif is_product:
            spans = [_quotient(low[k], high[k], low[other], high[other])]
        else:
            spans = [(-target[1], target[1])]
        parts = (_outside(*each) for each in spans)
        if kept := [(a, b) for a, b in parts if a <= high[j] and low[j] <= b]:
            limits = _within(form, box, j, min(a for a, _ in kept), max(b for _, b in kept))
            found = found + apply(box, "column", k, limits)
    return found


def _outside(low: float, high: float) -> Span:
    """Return a span whose ends are strictly outside these."""
    return down(low) or (-TINY if low <= 0 else 0.0), up(high) or (TINY if high >= 0 else 0.0)


def _within(form: FloatForm, box: Box, j: int, low: float, high: float) -> list[Limit]:
    limits = worthwhile(form, box, j, ">=", low) if low > box.low[j] else []
    return limits + worthwhile(form, box, j, "<=", high) if high < box.high[j] else limits


def _quotient(a: float, b: float, c: float, d: float) -> Span:
    """Return a span for x, where xy is in [a, b] and y in [c, d]."""
    if d <= 0 and c < 0:
        return _quotient(-b, -a, -d, -c)
    if c < 0 or d == 0:
        return -inf, inf
    return a / d if a > 0 else a / c if c else -inf, b / d if b < 0 else b / c if c else inf
