"""Performance profiles, after Dolan and Moré, in which only a verified answer counts as solved.

ratio(p, s) = time(p, s) / the least time of any solver on p,    inf unless (p, s) is verified
profile(s, τ) = the share of all problems p with ratio(p, s) <= τ
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence

from duality.paper.typeset.document import Axis, Plot, Series
from duality.study.row import Row

#: Below this many seconds, a time says more about the machine than about the solver.
_RESOLUTION = 1e-3
_MOST_STEPS = 200


def has_own_solvers(rows: Sequence[Row]) -> bool:
    """Return whether some solver had only the primal to solve, so that only that time counts."""
    return any(math.isnan(row.dual_time) and math.isfinite(row.primal_time) for row in rows)


def ratios(rows: Sequence[Row]) -> dict[str, list[float]]:
    """Return each solver's finite ratios, in ascending order."""
    solved = [row for row in rows if row.verdict == "verified" and math.isfinite(row.time)]
    is_primal = has_own_solvers(rows)
    times = [(row, max(row.primal_time if is_primal else row.time, _RESOLUTION)) for row in solved]
    best: dict[str, float] = {}
    for row, time in times:
        best[row.problem] = min(best.get(row.problem, math.inf), time)
    found: dict[str, list[float]] = {row.solver: [] for row in rows}
    for row, time in times:
        found[row.solver].append(time / best[row.problem])
    return {solver: sorted(own) for solver, own in found.items()}


def share(own: Sequence[float], factor: float, problems: int) -> float:
    """Return the share of all problems that a solver with these ratios solves within the factor."""
    return bisect_right(own, factor) / problems


def plot(found: Mapping[str, Sequence[float]], problems: int) -> Plot:
    """Return each solver's profile as a step curve."""
    end = 2 * max(ratio for own in found.values() for ratio in (1.0, *own))
    series = []
    for solver, own in found.items():
        x = sorted({1.0, *own[:: 1 + len(own) // _MOST_STEPS], *own[-1:], end})
        series.append(Series(solver, "steps", tuple(x), tuple(share(own, t, problems) for t in x)))
    return Plot(
        "Performance profile, counting verified answers only. Higher is better.",
        Axis("time, as a multiple of the fastest verified answer's", "log"),
        Axis("share of problems verified"),
        tuple(series),
    )
