"""Describe the values that indices take: t = 0, …, 9;  j = i + 1, …, 4;  (i, j) ∈ E.

Each such description is a *clause*. The input is a *column* for each index: its value in each of
the repeated terms or constraints that the indexed formula replaces.
"""

import itertools
from collections.abc import Sequence

from duality.paper.formula.alignment import FAMILY, Column, affine
from duality.paper.formula.glossary import Glossary
from duality.paper.formula.tree import Expr, Label, Labels, Op, index, label, walk

#: The column of each index, by the index's number.
Scope = dict[int, Column]


def key_for(column: Column, scope: Scope) -> Expr | None:
    """Express the column as a constant or as an affine function of one index, or return None."""
    if len(set(column)) == 1:
        return label(column[0])
    found = [(n, line) for n, values in scope.items() if (line := affine(column, values))]
    if not found:
        return None
    number, (slope, offset) = min(found, key=lambda each: (each[1][0] != 1, abs(each[1][1])))
    return index(number, slope, offset)


def clauses(
    outer: Scope, own: Scope, order: list[int], glossary: Glossary, body: Expr
) -> list[Expr]:
    """Return clauses that give the `own` indices exactly their values, for each `outer` value.

    A new set lists the indices in this `order`. A set that already has a symbol is reused if it
    fits.
    """
    found, tied = [], dict(own)
    for number, values in own.items():
        others = [column for n, column in (outer | tied).items() if n != number]
        if len(_rows([*others, values])) == len(_rows(others) or [()]) * len(set(values)):
            del tied[number]
            alone = {number: values}
            found += _range(number, values, {}) or [
                _set_clause({}, alone, [number], glossary, body)
            ]
    ranges, known = [], dict(outer)
    for number, values in tied.items():
        ranges.append(_range(number, values, known))
        known[number] = values
    if all(ranges):
        return [*found, *itertools.chain.from_iterable(ranges)]
    return [*found, _set_clause(_relevant_indices(outer, tied), tied, order, glossary, body)]


def _rows(columns: Sequence[Column]) -> set[Labels]:
    return set(zip(*columns, strict=True))


def _group_by_known(known: Sequence[Column], own: Sequence[Column]) -> dict[Labels, set[Labels]]:
    """Return the values of the `own` indices for each value of the `known` ones."""
    groups: dict[Labels, set[Labels]] = {}
    for row in _rows([*known, *own]):
        groups.setdefault(row[: len(known)], set()).add(row[len(known) :])
    return groups


def _range(number: int, values: Column, known: Scope) -> list[Expr]:
    """Return the clauses that make the index a range, or [] if it is not one.

    The ends of the range may depend on the `known` indices.
    """
    numbers = sorted({each for each in values if isinstance(each, int)})
    if len(numbers) < len(set(values)):
        return []
    key, low, high = index(number), numbers[0], numbers[-1]
    if not known:
        step = numbers[1] - low if len(numbers) > FAMILY else 1
        is_even = numbers == list(range(low, high + 1, step))
        return [Expr(Op.RANGE, (key, label(low), label(high)), data=step)] if is_even else []
    groups = _group_by_known(list(known.values()), [values])
    runs = [sorted(each for (each,) in group if isinstance(each, int)) for group in groups.values()]
    scope = {n: [prefix[k] for prefix in groups] for k, n in enumerate(known)}
    if all(run[-1] - run[0] + 1 == len(run) for run in runs):
        first, last = (key_for([run[end] for run in runs], scope) for end in (0, -1))
        # Ends that follow from two or three cases may do so by chance.
        is_plain = (
            first
            and last
            and all(k.op is Op.LABEL or abs(k.data.slope) == 1 for k in (first, last))
        )
        if first and last and is_plain and (len(runs) >= FAMILY or first.op is last.op is Op.LABEL):
            return [Expr(Op.RANGE, (key, first, last), data=1)]
    everything: set[Label] = set(range(low, high + 1))
    for other, column in scope.items() if len(runs) >= FAMILY else ():
        if all(
            everything - {left_out} == set(run) for left_out, run in zip(column, runs, strict=True)
        ):
            whole = Expr(Op.RANGE, (key, label(low), label(high)), data=1)
            return [whole, Expr(Op.DIFFER, (key, index(other)))]
    return []


def _relevant_indices(outer: Scope, own: Scope) -> Scope:
    """Return the fewest outer indices that determine which values the `own` ones take."""
    groups = _group_by_known(list(outer.values()), list(own.values()))
    for count in range(len(outer)):
        for chosen in itertools.combinations(range(len(outer)), count):
            cases = {(tuple(p[k] for k in chosen), frozenset(g)) for p, g in groups.items()}
            if len(cases) == len({prefix for prefix, _ in cases}):
                return {n: outer[n] for k, n in enumerate(outer) if k in chosen}
    return outer


def _set_clause(outer: Scope, own: Scope, order: list[int], glossary: Glossary, body: Expr) -> Expr:
    """Return a clause (i, j) ∈ E. E is exact at every value that the outer indices take."""
    scope = outer | own
    numbers = [number for number in order if number in scope]
    families = [node.data for node in walk(body) if node.op is Op.SYMBOL]
    candidates = [*glossary.sets, *(frozenset(each.members) for each in families)]
    visited = _rows(list(outer.values())) or {()}
    for ordering in itertools.permutations(numbers) if len(numbers) <= FAMILY else [numbers]:
        wanted = _rows([scope[number] for number in ordering])
        places = [list(ordering).index(number) for number in outer]
        for elements in (each for each in candidates if wanted <= each):
            reached = {each for each in elements if tuple(each[k] for k in places) in visited}
            if reached == wanted:
                named = glossary.set_of(elements, families)
                return Expr(Op.AMONG, tuple(map(index, ordering)), data=named)
    elements = frozenset(_rows([scope[number] for number in numbers]))
    return Expr(Op.AMONG, tuple(map(index, numbers)), data=glossary.set_of(elements))
