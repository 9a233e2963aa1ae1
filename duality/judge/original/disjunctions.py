"""What a semi-continuous variable, a special ordered set and an indicator constraint mean.

Each is given as trial points, with whether it allows them. The points lie at the ends of the
columns' bounds, where a big M that is too small would show.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

#: The lower and the upper bound of each column, by name.
_Bounds = Mapping[str, tuple[float, float]]
#: A trial point has this value where there is no bound.
_FAR = 2.0**40


class Disjunction(NamedTuple):
    """Points of some columns, each within its bounds, and whether the disjunction allows it."""

    name: str
    trials: list[tuple[dict[str, float], bool]]


def _ends(name: str, bounds: _Bounds) -> tuple[float, float]:
    low, high = bounds[name]
    return (min(-_FAR, high) if low == -math.inf else low), (
        max(_FAR, low) if high == math.inf else high
    )


def semicontinuous(name: str, near: float, bounds: _Bounds) -> Disjunction:
    """The column is 0, or else at `near` or further from 0."""
    values = (0.0, near / 2, near, *_ends(name, bounds))
    return Disjunction(name, [({name: x}, x == 0 or abs(x) >= abs(near)) for x in values])


def ordered_set(members: Sequence[str], order: int, bounds: _Bounds) -> Disjunction:
    """The members that are not 0 lie among `order` consecutive ones."""
    last, trials = len(members) - order, []
    starts = {0, last // 3, last // 2, last - 1, last}
    supports = [range(k, k + order) for k in starts] + [(k, k + order) for k in starts - {last}]
    for support, end in ((own, end) for own in supports for end in (0, 1)):
        point = dict.fromkeys(members, 0.0) | {
            members[k]: _ends(members[k], bounds)[end] for k in support
        }
        places = [k for k, name in enumerate(members) if point[name]]
        if all(bounds[name][0] <= x <= bounds[name][1] for name, x in point.items()):
            trials.append((point, not places or places[-1] - places[0] < order))
    return Disjunction(f"the special ordered set of {members[0]}", trials)


def indicator(
    name: str,
    trigger: tuple[str, int],
    terms: Mapping[str, float],
    limits: tuple[float, float],
    bounds: _Bounds,
) -> Disjunction:
    """The sum of the terms is within the limits, if the trigger's column has its value."""
    (column, value), trials = trigger, []
    for sign, state in (-1, 0), (-1, 1), (1, 0), (1, 1):
        point = {key: _ends(key, bounds)[sign * a > 0] for key, a in terms.items()}
        point[column] = state
        total = math.fsum(a * point[key] for key, a in terms.items())
        if bounds[column][0] <= state <= bounds[column][1]:
            trials.append((point, state != value or limits[0] <= total <= limits[1]))
    return Disjunction(name, trials)
