"""Check the rows and binary switches that were written for each disjunction.

At a trial point that the disjunction allows, the switches that the formulation picks must meet its
rows. At one that it does not allow, none of the settings that are tried may meet them.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import Any

from duality.judge.guard.row_comparison import Mismatch
from duality.judge.original.disjunctions import Disjunction
from duality.judge.original.named_rows import row_value
from duality.model.tolerances import LAST_BITS

#: With this many switches or fewer, every setting is tried.
_FEW = 4


def validate_disjunctions(
    written: Sequence[Disjunction], formulations: Sequence[Any], names: Sequence[str]
) -> None:
    """Raise Mismatch unless each formulation allows just the points that its disjunction does."""
    if len(written) != len(formulations):
        raise Mismatch("the number of semi-continuous variables, ordered sets and indicators")
    columns = {name: j for j, name in enumerate(names)}
    for disjunction, own in zip(written, formulations, strict=True):
        switches, picked = [names[j] for j in own.switches], []
        for point, _ in disjunction.trials:
            own.set_switches(x := {columns[name]: value for name, value in point.items()})
            picked.append(tuple(x[j] for j in own.switches))
        tried = _settings(picked, len(switches))
        for (point, is_allowed), setting in zip(disjunction.trials, picked, strict=True):
            settings = [setting] if is_allowed else tried
            points = (point | dict(zip(switches, each, strict=True)) for each in settings)
            if any(_holds(own, names, x, LAST_BITS * is_allowed) for x in points) != is_allowed:
                raise Mismatch(disjunction.name)


def _settings(picked: Sequence[tuple[float, ...]], count: int) -> set[tuple[float, ...]]:
    """Return all settings; or for many switches, those that were picked and the unions of two."""
    if count <= _FEW:
        return set(product((0.0, 1.0), repeat=count))
    return {*picked, *(tuple(map(max, a, b)) for a, b in combinations(set(picked), 2))}


def _holds(own: Any, names: Sequence[str], x: Mapping[str, float], noise: float) -> bool:
    active = (each.row for each in own.conditional if x[names[each.column]] == each.value)
    return all(
        row.low <= row_value(names, row, 0.0, x, noise)
        and row_value(names, row, 0.0, x, -noise) <= row.high
        for row in (*own.rows, *active)
    )
