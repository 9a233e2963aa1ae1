"""The rows that make a quadratic problem infeasible."""

from dataclasses import replace

import numpy as np

from duality.conic.budget import Budget
from duality.judge.quadratic_bounds import ray_bound
from duality.model.arrays import Array
from duality.report.report import Report, prepend_sections
from duality.runtime.deadline import Deadline
from duality.search.deletion_filter import SECONDS, deletion_filter
from duality.search.quadratic.matrices import QuadraticProblem
from duality.search.quadratic.relaxation import Relaxation


def with_conflict(
    report: Report, problem: QuadraticProblem, relaxation: Relaxation, budget: Budget
) -> Report:
    """Add the rows in conflict to the report on an infeasible problem. They count as active.

    A row is dropped if the judge still accepts the dual's ray without it.
    """
    if (ray := relaxation.ray) is None or relaxation.value != np.inf:
        return report

    def is_feasible(rows: Array) -> bool | None:
        bound = ray_bound(problem, ray * rows)
        return False if bound is not None and bound.value == np.inf else None

    deadline = min(budget.deadline, Deadline.after(SECONDS))
    conflict, layout = deletion_filter(ray != 0, is_feasible, deadline), problem.layout
    weights, unknown = ray * conflict.rows, np.full(len(ray), np.nan)
    finding = "A weighted sum of these rows is positive at every point, so they cannot all hold."
    report = replace(
        report,
        summary=f"{report.summary} {conflict.sentence(layout)}",
        constraints=layout.results(unknown, weights, conflict.rows),
        _constraint_ids=layout.ids,
    )
    return prepend_sections(report, conflict.section(layout, "The conflict", finding))
