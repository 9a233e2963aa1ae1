"""The rows of a smooth problem that conflict near a point. This shows nothing about other points.

We minimize the sum of the squares of the rows' violations. If that stalls above 0, the gradients
of the violated rows, weighted by their violations, cancel: no small step mends one of them
without harming another.
"""

import numpy as np
from scipy.optimize import least_squares

from duality.conic.budget import Budget
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline
from duality.search.deletion_filter import SECONDS, Conflict, deletion_filter
from duality.search.smooth.local_solvers import WALL
from duality.search.smooth.smooth_problem import SmoothProblem


def local_conflict(problem: SmoothProblem, x: Array, budget: Budget) -> Conflict | None:
    """An irreducible set of rows that no descent from x meets; None if one meets them all."""
    size, deadline = problem.scales(x).stride, min(budget.deadline, Deadline.after(SECONDS))
    terms = np.abs(problem.rough_jacobian(x, size)[1:]) @ size + np.abs(problem.probe(x)[1:])
    units = np.where(terms > 0, terms, 1.0)

    def violations(y: Array, rows: Array) -> Array:
        values = problem.probe(y)[1:]
        signed = np.where(problem.is_equality, values, np.maximum(values, 0.0)) / units
        return np.asarray(np.nan_to_num(signed[rows], nan=WALL))

    def is_feasible(rows: Array) -> bool | None:
        # The point may be a saddle of the violations, so a second start lies beside it.
        for start in (x, x + size * np.random.default_rng(0).normal(0, 0.1, len(x))):
            found = least_squares(
                violations,
                start,
                args=(rows,),
                x_scale=size,
                ftol=1e-12,
                xtol=1e-14,
                gtol=1e-14,
                max_nfev=200,
            )
            if np.abs(found.fun).max() <= budget.tol:
                return True
        return False

    everything = np.ones(len(units), bool)
    if deadline.has_passed or is_feasible(everything):
        return None
    return deletion_filter(everything, is_feasible, deadline)
