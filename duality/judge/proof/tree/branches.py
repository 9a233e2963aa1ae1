"""A lower bound on a minimum, from a tree of boxes: weak duality, used again in each box.

Only points whose objective is below a `cutoff` are considered, so the bound is at most that. The
steps visit the boxes depth first. Each works on the current box, and the last three end it.

| step | what follows |
| --- | --- |
| split, j, v | the box is covered by z_j <= v and z_j >= v, or >= ⌊v⌋ + 1 for a whole z_j |
| rows, y, limits | the limits hold, by the sum y of rows |
| column, k, limits | the limits hold, by the definition of column k |
| bound, y | the objective is at least the minimum of its Lagrangian over the box |
| infeasible, y | no point of the box meets the sum y of rows |
| empty, k | no point of the box gives column k a value in its range |

y has multipliers for rows, and for *cuts*: w − ax − by for a column w of x and y, or w − ax for a
column of x alone. The range of a cut over the box is worked out here, so any y will do. A cut
may name a wider span for x, on which the estimate of that range happens to be better.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flint import arb, fmpq

from duality.judge.proof.checker import (
    ZERO,
    Invalid,
    Vector,
    expect,
    read_choice,
    read_fields,
    read_index,
    read_list,
    read_number,
    read_tuples,
    read_vector,
    require,
)
from duality.judge.proof.tree.intervals import (
    ABOVE,
    BELOW,
    EMPTY,
    ONE,
    WHOLE_LINE,
    End,
    Function,
    Interval,
    enclosure,
    is_finite,
    size_range,
    times,
)
from duality.judge.proof.tree.program import (
    VARIABLES,
    Expansion,
    Factorable,
    number,
    read_columns,
)

Box = list[Interval]
#: low <= a·z <= high
RangedRow = tuple[Vector, End, End]
_SIZES = {"split": 3, "rows": 3, "column": 3, "bound": 2, "infeasible": 2, "empty": 2}
#: A limit on the columns of all the boxes that wait at one time.
_MAX_WAITING = 50_000_000


def tree_bound(p: Factorable, tree: Any, poll: Callable[[], None]) -> End:
    """The lower bound on the minimum of p that the tree establishes. `poll` may raise, to stop."""
    columns, identities, limit, steps = read_fields(tree, "columns identities cutoff steps")
    p = _extended(p, columns, identities)
    floor = cutoff = ABOVE if limit is None else number(limit)
    prover = _Steps(p, cutoff)
    waiting = [first_box(p, prover.rows)]
    for place, step in enumerate(read_list(steps)):
        poll()
        expect(type(step) is list and bool(step), "a step must be a list")
        kind = read_choice(step[0], *_SIZES)
        expect(len(step) == _SIZES[kind], f"a step {kind} has {_SIZES[kind]} items")
        require(bool(waiting), "there are steps after the last box")
        try:
            if kind == "split":
                expect(len(waiting) * len(p.columns) < _MAX_WAITING, "the tree is too deep")
                waiting[-1:] = prover.split(waiting[-1], *step[1:])
            elif kind in ("rows", "column"):
                prover.narrow(waiting[-1], *step)
            else:
                floor = min(floor, prover.leaf(waiting.pop(), *step))
        except (Invalid, ArithmeticError) as error:
            raise Invalid(f"in step {place} of the tree, {error}") from None
    require(not waiting, "the tree leaves a box open")
    return floor


def _extended(p: Factorable, columns: Any, identities: Any) -> Factorable:
    """Add columns that are defined everywhere, and equations that hold everywhere."""
    more = read_columns(columns, len(p.columns))
    require(all(each.is_polynomial for each in more), "an added column is not a polynomial")
    expand, n = Expansion(every := p.columns + more), len(every)
    rows = tuple((read_vector(a, n), "=", read_number(b)) for a, b in read_tuples(identities, 2))
    require(not any(expand(a, -b) for a, _, b in rows), "an identity is false")
    return replace(p, columns=every, domain=p.domain + rows)


def ranged_rows(p: Factorable, cutoff: End) -> list[RangedRow]:
    """The rows that steps refer to: objective < cutoff, the program's, and then each sum's."""
    level, step = cutoff - p.constant, p.grid(p.objective)
    if step and is_finite(level):
        level = ((level / step).ceil() - 1) * step
    rows: list[RangedRow] = [(p.objective, BELOW, level)]
    for a, relation, b in p.rows + p.domain:
        rows.append((a, *on_grid((b if relation == "=" else BELOW, b), p.grid(a))))
    for k, (kind, args, numbers) in enumerate(p.columns):
        if kind == "sum":
            weights = {j: weight for j, weight in zip(args, numbers, strict=False) if weight}
            rows.append((weights | {k: -ONE}, -numbers[-1], -numbers[-1]))
    return rows


def on_grid(given: Interval, step: fmpq | bool) -> Interval:
    """The ends, moved inward to multiples of `step` unless that is 0."""
    if not step:
        return given
    (low, high), size = given, ONE if step is True else step
    return (
        (low / size).ceil() * size if is_finite(low) else low,
        (high / size).floor() * size if is_finite(high) else high,
    )


def first_box(p: Factorable, rows: list[RangedRow]) -> Box:
    """The bounds that the functions' domains state, and the rows in one column after the first."""
    box: Box = [WHOLE_LINE] * len(p.columns)
    for k, function in p.functions.items():
        j = p.columns[k].args[0]
        box[j] = max(box[j][0], function.least), ABOVE
    for a, low, high in rows[1:]:
        if len(a) == 1:
            ((j, entry),) = a.items()
            low, high = (low, high) if entry > 0 else (high, low)
            box[j] = max(box[j][0], low * (1 / entry)), min(box[j][1], high * (1 / entry))
    return box


class _Steps:
    def __init__(self, p: Factorable, cutoff: End) -> None:
        self._p, self._grid = p, p.grid(p.objective)
        self.rows = ranged_rows(p, cutoff)

    def _index(self, data: Any) -> int:
        return read_index(data, len(self._p.columns))

    def split(self, box: Box, column: Any, place: Any) -> list[Box]:
        """The upper part, and then the lower, which is visited first."""
        j, end, upper = self._index(column), number(place), box.copy()
        start = end.floor() + ONE if self._p.is_whole[j] else end
        upper[j], box[j] = (max(box[j][0], start), box[j][1]), (box[j][0], min(box[j][1], end))
        return [upper, box]

    def leaf(self, box: Box, kind: str, witness: Any) -> End:
        """A bound on the objective in the box."""
        if kind == "empty":
            k = self._index(witness)
            require(_are_apart(box[k], self._range(k, box)), f"column {k} has a value")
            return ABOVE
        total, least = self._combined(box, witness)
        if kind == "bound":
            # c·z = (c − total)·z + total·z
            for j, cost in self._p.objective.items():
                total[j] = total.get(j, ZERO) - cost
        value = least - sum((r * box[j][r > 0] for j, r in total.items()), ZERO)
        if kind == "bound":
            return self._p.constant + on_grid((value, ABOVE), self._grid)[0]
        require(value > 0, "the multipliers give no contradiction")
        return ABOVE

    def narrow(self, box: Box, kind: str, reason: Any, listed: Any) -> None:
        """Apply limits (j, whether it is an upper one, value), if each follows from the reason."""
        limits = [
            (self._index(j), read_choice(side, "<=", ">=") == "<=", number(value))
            for j, side, value in read_tuples(listed, 3)
        ]
        if kind == "rows":
            total, least = self._combined(box, reason)
            most = {j: r * box[j][r > 0] for j, r in total.items()}
            unlimited = {j for j, term in most.items() if not is_finite(term)}
            least -= sum((term for term in most.values() if is_finite(term)), ZERO)
        for j, is_upper, value in limits:
            if kind == "column":
                holds: Any = self._follows(self._index(reason), box, j, is_upper, value)
            elif holds := unlimited <= {j} and (r := total.get(j, 0)) and (r < 0) == is_upper:
                end = (least if unlimited else least + most[j]) * (1 / total[j])
                low, high = on_grid((end, end), self._p.is_whole[j])
                holds = high <= value if is_upper else low >= value
            require(bool(holds), f"the limit on column {j} does not follow")
            low, high = box[j]
            box[j] = (low, min(high, value)) if is_upper else (max(low, value), high)

    def _follows(self, k: int, box: Box, j: int, is_upper: bool, value: fmpq) -> bool:
        """Whether column k has no value in its range, for any z_j that breaks the limit."""
        if j == k:
            low, high = on_grid(self._range(k, box), self._p.is_whole[k])
            return bool(high <= value if is_upper else low >= value)
        if self._p.is_whole[j]:
            value = value.floor() + ONE if is_upper else value.ceil() - ONE
        part = {each: box[each] for each in self._p.columns[k].args}
        part[j] = (value, box[j][1]) if is_upper else (box[j][0], value)
        return _are_apart(box[k], self._range(k, part))

    def _range(self, k: int, box: Box | dict[int, Interval]) -> Interval:
        """The values of column k's definition over the box."""
        kind, args, _ = self._p.columns[k]
        if kind == "sum" or kind in VARIABLES:
            return WHOLE_LINE
        if any(box[j][0] > box[j][1] for j in args):
            return EMPTY
        if kind == "product":
            return times(box[args[0]], box[args[1]])
        if kind == "hypot":
            near, far = zip(*(size_range(*box[j]) for j in args), strict=True)
            return _hypot(*near)[0], _hypot(*far)[1]
        return self._p.functions[k].values(*box[args[0]])

    def _combined(self, box: Box, y: Any) -> tuple[Vector, End]:
        """Return r and β, where r·z >= β is the sum of the rows and cuts with these multipliers."""
        ((of_rows, of_cuts),), total, least = read_tuples([y], 2), Vector(), ZERO
        terms = []
        for i, weight in read_tuples(of_rows, 2):
            (a, low, high), weight = self.rows[read_index(i, len(self.rows))], number(weight)
            terms.append((weight, a, low if weight > 0 else high))
        for cut in map(read_list, read_list(of_cuts)):
            expect(len(cut) in (4, 6), "a cut has 4 items, or 6 with a span")
            k, (weight, *slopes), span = self._index(cut[0]), map(number, cut[1:4]), cut[4:]
            wide = {j: _hull(box[j], *map(number, span)) for j in self._p.columns[k].args}
            a = {j: -s for j, s in zip(self._p.columns[k].args, slopes, strict=False)} | {k: ONE}
            terms.append((weight, a, self._cut_end(k, wide, weight > 0, *slopes)))
        for weight, a, end in terms:
            least += weight * end
            for j, entry in a.items():
                total[j] = total[j] + weight * entry if j in total else weight * entry
        return total, least

    def _cut_end(self, k: int, box: dict[int, Interval], is_lower: bool, a: fmpq, b: fmpq) -> End:
        """One end of the range of w − ax − by; or of w − ax, whose tangent touches at x = b."""
        kind, args, _ = self._p.columns[k]
        require(kind != "sum" and kind not in VARIABLES, f"column {k} has no cut")
        if kind not in ("product", "hypot"):
            sign, j = 1 if is_lower else -1, args[0]
            return sign * _least(self._p.functions[k], sign, a, b, box[j], self._p.is_whole[j])
        x, y = (box[j] for j in args)
        if kind == "product":
            # xy − ax − by = (x − b)(y − a) − ab, which gives McCormick's cuts at the corners.
            return times((x[0] - b, x[1] - b), (y[0] - a, y[1] - a))[not is_lower] - a * b
        if is_lower:
            return ZERO if a * a + b * b <= 1 else BELOW
        if not all(map(is_finite, x + y)):
            return ABOVE
        return max(_hypot(u, v)[1] - a * u - b * v for u in x for v in y)


def _hull(span: Interval, *more: fmpq) -> Interval:
    return (min(span[0], *more), max(span[1], *more)) if more else span


def _are_apart(first: Interval, second: Interval) -> bool:
    return bool(max(first[0], second[0]) > min(first[1], second[1]))


def _hypot(x: End, y: End) -> Interval:
    is_known = is_finite(x) and is_finite(y)
    return enclosure(arb(x * x + y * y).sqrt()) if is_known else WHOLE_LINE


def _least(f: Function, sign: int, slope: fmpq, at: fmpq, span: Interval, is_whole: bool) -> End:
    """A lower bound on g(x) = sign · (f(x) − slope · x) over the span, on which m <= g″ <= M.

    By its chord, g >= min(g(low), g(high)) − max(M, 0)(high − low)²/8.
    By its tangent at t, g >= g(t) + g′(t)(x − t) + min(m, 0)(x − t)²/2.
    """
    low, high = span
    m, M = times((sign, sign), f.curvature(low, high) if low < high else (ZERO, ZERO))

    def g(x: fmpq) -> End:
        return enclosure(sign * (f.value(x) - slope * x))[0]

    def by_tangent(t: fmpq, start: End, end: End) -> End:
        steps, tilt = (start - t, end - t), enclosure(sign * (f.slope(t) - slope))
        return g(t) + times(tilt, steps)[0] + min(m, ZERO) * times(steps, steps)[1] * fmpq(1, 2)

    is_bounded, chord = is_finite(low) and is_finite(high), BELOW
    if is_bounded and (m < 0 or M <= 0):
        chord = min(g(low), g(high)) - max(M, ZERO) * ((high - low) ** 2 / 8)
        if M <= 0:
            return chord
    at = min(max(at, low), high)
    if is_bounded and not is_whole:
        return max(chord, by_tangent(at, low, high))
    # Each side has its own tangent. Toward an infinite end, that must rise in spite of rounding.
    right, left = on_grid((at, at), is_whole)
    shift = max(abs(at), fmpq(1, 2**10)) / 2**30
    before = by_tangent(max(left, low) if is_finite(low) else left - shift, low, left)
    after = by_tangent(min(right, high) if is_finite(high) else right + shift, right, high)
    return max(chord, min(before, after))
