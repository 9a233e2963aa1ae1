"""The plot of the perturbation function v(u): the optimum when one constraint is loosened by u.

p* is v(0). Pricing that constraint gives the value at 0 of v's convex envelope, so a gap is a dent.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import cvxpy as cp
import numpy as np

from duality.judge.proof.rationals import exact
from duality.judge.proof.translation.factorable import by_formulas
from duality.judge.proof.tree.program import Factorable
from duality.model.arrays import Array
from duality.model.names import entry_names
from duality.paper.typeset.document import Axis, Plot, Section, Series
from duality.report.charts import plot_values
from duality.report.deferred import Deferred
from duality.report.report import Report
from duality.report.results import row_name
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.errors import UnsupportedError
from duality.runtime.global_state import quietly
from duality.search.tree.branch_and_bound import Goal, TreeSearch
from duality.search.tree.prover import TreeProver

#: Each value takes a search, so only a problem with this few columns and boxes is plotted.
_MAX_COLUMNS, _MAX_BOXES = 40, 60
_SAMPLES, _SECONDS, _WIDENINGS = 33, 6.0, 4
#: What the envelope shows, for one constraint and for several.
_MEANINGS = (
    "Its value at 0 is d*, so the gap is the depth of the dent.",
    "A dent at 0 is the gap from pricing this constraint alone, which the others can only widen.",
)


def perturbation_plot(
    problem: cp.Problem, prover: TreeProver, report: Report
) -> list[Deferred[Sequence[Section]]]:
    """Return the section, which is computed when it is read, from the problem as it is now."""
    if len(prover.search.program.columns) > _MAX_COLUMNS or prover.search.nodes > _MAX_BOXES:
        return []
    try:
        p = by_formulas(problem, "decimal").program.minimizing()
    except UnsupportedError:
        return []
    names = [
        row_name(each.label or f"constraint {i}", each.shape, k, entry_names(each))
        for i, each in enumerate(problem.constraints)
        for k in range(each.size)
    ]
    x, is_same = prover.search.points.x, p == prover.search.program
    draw = partial(
        _section, p, names, [x] if x is not None and is_same else [], prover.goal, report
    )
    return [Deferred(draw)] if 0 < len(names) == len(p.rows) else []


@quietly()
def _section(
    p: Factorable, names: list[str], guesses: list[Array], goal: Goal, report: Report
) -> list[Section]:
    """Plot v for the constraint with the largest multiplier."""
    prices = [np.abs(each.price).ravel() for each in report.constraints]
    i, sense = (
        int(np.argmax(np.nan_to_num(np.concatenate([*prices, [0]])[: len(names)]))),
        goal.sense,
    )
    primal, dual = sense * report.primal_value, sense * report.dual_value
    goal = replace(goal, deadline=Deadline.after(_SECONDS), tol=1e-3, max_solves=300)
    width = max(abs(float(p.rows[i][2])), 1.0)
    us, values = _samples(partial(_value, p, i, guesses, goal), width, primal, dual)
    if len(us) < 3 or goal.deadline.has_passed:
        return []
    kind: Any = "points" if any(p.is_whole) else "line"
    series = [Series("v(u)", kind, plot_values(us), plot_values(sense * values))]
    envelope, hull = "convex envelope" if sense > 0 else "concave envelope", _lower_hull(us, values)
    caption = f"v(u) is the optimum when {names[i]} is loosened by u, so p* = v(0). "
    if len(names) == 1 and dual == -inf:
        caption += f"No line bounds v, so its {envelope} is infinite, and so is d*."
    else:
        below = sense * np.interp(us, us[hull], values[hull])
        series.append(Series(envelope, "line", plot_values(us), plot_values(below)))
        caption += f"The {envelope} is that of this range of u. {_MEANINGS[len(names) > 1]}"
    series.append(Series("p*", "rings", (0.0,), (sense * primal,)))
    series += [Series("d*", "rings", (0.0,), (sense * dual,))] if np.isfinite(dual) else []
    plot = Plot(caption, Axis("u"), Axis("value"), tuple(series))
    return [Section("The perturbation function", (plot,), detail=True)]


def _samples(
    v: Callable[[float], float], width: float, primal: float, dual: float
) -> tuple[Array, Array]:
    """Return u and v(u) across the dent. The range is doubled while that gets nearer to d*."""
    known = {0.0: primal}

    def sampled(low: float, high: float, count: int) -> tuple[Array, Array, Array]:
        """Return the samples in the range, and the ends of their hull's edge across 0."""
        known.update({u: v(u) for u in np.linspace(low, high, count).tolist() if u not in known})
        us, values = np.array(sorted(each for each in known.items() if np.isfinite(each[1]))).T
        us, values = us[(low <= us) & (us <= high)], values[(low <= us) & (us <= high)]
        return us, values, np.array(_lower_hull(us, values))

    for doubled in range(_WIDENINGS):
        us, values, hull = sampled(-(reach := width * 2**doubled), reach, _SAMPLES // 2 + 1)
        if not np.interp(0, us[hull], values[hull]) - dual > (primal - dual) / 20:
            break
    corners = us[hull]
    low, high = corners[corners <= 0].max(), corners[corners >= 0].min()
    margin = (high - low) / 5 or width
    return sampled(low - margin, high + margin, _SAMPLES)[:2]


def _value(p: Factorable, i: int, guesses: list[Array], goal: Goal, u: float) -> float:
    """Return v(u) as the search finds it, or NaN if it does not settle that."""
    a, relation, b = p.rows[i]
    with suppress(GaveUp):
        goal.deadline.check()
        search = TreeSearch(
            replace(p, rows=(*p.rows[:i], (a, relation, b + exact(u)), *p.rows[i + 1 :])), goal
        )
        search.run(guesses)
        return np.nan if search.stop else search.points.value + search.form.constant
    return np.nan


def _lower_hull(x: Array, y: Array) -> list[int]:
    """Return the places of the lower convex hull's corners, for x in rising order."""
    hull: list[int] = []
    for k in range(len(x)):
        while len(hull) > 1:
            i, j = hull[-2:]
            if (y[j] - y[i]) * (x[k] - x[i]) < (y[k] - y[i]) * (x[j] - x[i]):
                break
            hull.pop()
        hull.append(k)
    return hull
