"""The plot of the perturbation function v(u): the optimum when one constraint is loosened by u.

p* is v(0). Pricing that constraint gives the value at 0 of v's convex envelope, so a gap is a dent.
"""

from contextlib import suppress
from dataclasses import replace
from math import inf

import cvxpy as cp
import numpy as np

from duality.judge.proof.rationals import exact
from duality.judge.proof.tree.program import Factorable
from duality.model.arrays import Array
from duality.paper.typeset.document import Axis, Plot, Section, Series
from duality.report.charts import plot_values
from duality.report.report import Report
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.global_state import quietly
from duality.search.tree.branch_and_bound import Goal, TreeSearch
from duality.search.tree.prover import TreeProver

#: Each value takes a search, so only a problem with this few columns and boxes is plotted.
_MAX_COLUMNS, _MAX_BOXES = 40, 60
_SAMPLES, _SECONDS, _WIDENINGS = 33, 6.0, 3


@quietly()
def perturbation_plot(problem: cp.Problem, prover: TreeProver, report: Report) -> list[Section]:
    """Return the section, for the constraint with the largest multiplier."""
    p, x = prover.search.program, prover.search.points.x
    results = report.constraints[: len(problem.constraints)]
    names = [each.row_name(k) for each in results for k in range(each.price.size)]
    is_small = len(p.columns) <= _MAX_COLUMNS and prover.search.nodes <= _MAX_BOXES
    if x is None or not is_small or not 0 < len(names) == len(p.rows):
        return []
    i = int(np.argmax(np.nan_to_num(np.concatenate([np.abs(c.price).ravel() for c in results]))))
    sense, is_alone = prover.goal.sense, len(p.rows) == 1
    primal, dual = sense * report.primal_value, sense * report.dual_value
    goal = replace(prover.goal, deadline=Deadline.after(_SECONDS), tol=1e-3, max_solves=300)
    width, known = max(abs(float(p.rows[i][2])), 1.0), {0.0: primal}
    for _ in range(_WIDENINGS):
        for u in np.linspace(-width, width, _SAMPLES).tolist():
            known[u] = known[u] if u in known else _value(p, i, u, x, goal)
        us, values = np.array(sorted((u, v) for u, v in known.items() if np.isfinite(v))).T
        hull = _lower_hull(us, values)
        if not (is_alone and np.interp(0, us[hull], values[hull]) - dual > (primal - dual) / 20):
            break
        width *= 2
    if len(us) < 3 or goal.deadline.has_passed:
        return []
    kind = "points" if any(p.is_whole) else "line"
    series = [Series("v(u)", kind, plot_values(us), plot_values(sense * values))]  # type: ignore[arg-type]
    envelope = "convex envelope" if sense > 0 else "concave envelope"
    caption = f"v(u) is the optimum when {names[i]} is loosened by u, so p* = v(0). "
    if is_alone and dual == -inf:
        caption += f"No line bounds v, so its {envelope} is infinite, and so is d*."
    else:
        series.append(
            Series(envelope, "line", plot_values(us[hull]), plot_values(sense * values[hull]))
        )
        caption += f"The {envelope} is drawn for this range of u. " + (
            "Its value at 0 is d*, so the gap is the depth of the dent."
            if is_alone
            else "A dent at 0 is the gap from pricing this constraint alone. "
            "Pricing the others too can only widen it."
        )
    series.append(Series("p*", "rings", (0.0,), (sense * primal,)))
    series += [Series("d*", "rings", (0.0,), (sense * dual,))] if np.isfinite(dual) else []
    plot = Plot(caption, Axis("u"), Axis("value"), tuple(series))
    return [Section("The perturbation function", (plot,), detail=True)]


def _value(p: Factorable, i: int, u: float, x: Array, goal: Goal) -> float:
    """Return v(u) as the search finds it, or NaN if it does not settle that."""
    a, relation, b = p.rows[i]
    with suppress(GaveUp):
        goal.deadline.check()
        search = TreeSearch(
            replace(p, rows=(*p.rows[:i], (a, relation, b + exact(u)), *p.rows[i + 1 :])), goal
        )
        search.run([x])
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
