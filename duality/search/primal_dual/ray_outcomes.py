"""Follow up a solver's claim that the problem is infeasible or unbounded.

The claim itself shows nothing. It starts a search for a Farkas ray or a direction of descent (see
`ray_search.py`), and the result is an Outcome only if that ray passes the judge's check.
"""

import numpy as np

from duality.conic.budget import Budget
from duality.judge.evidence import Evidence
from duality.judge.rays import infeasibility_bound
from duality.search.primal_dual.candidates import Pool
from duality.search.primal_dual.outcome import DUAL_STATUS, Outcome
from duality.search.primal_dual.ray_search import (
    descent_ray,
    dual_model,
    farkas_ray,
    feasibility_model,
    feasible_point,
    ordinary_points,
)


class RayFinder:
    """Looks for each kind of ray at most once. `pool` has the points that are known so far."""

    def __init__(self, pool: Pool, budget: Budget) -> None:
        self._pool, self._budget = pool, budget
        #: Which of "infeasible" and "unbounded" have been followed up.
        self.sought: set[str] = set()

    def seek(self, claims: set[str]) -> Outcome | None:
        """Look for the rays that these statuses suggest, and return the outcome if one is found.

        A claim of unboundedness may hide infeasibility, so a Farkas ray is sought too.
        """
        pool, budget = self._pool, self._budget
        wanted = (claims & set(DUAL_STATUS)) - self.sought
        if budget.is_spent or not wanted:
            return None
        tries = 1 if pool.passes() else 4
        is_first, self.sought = not self.sought, self.sought | wanted | {"infeasible"}
        seek_descent = "unbounded" in wanted and not ordinary_points(pool.dual)
        if seek_descent and "infeasible" not in wanted and (outcome := self._unbounded(tries)):
            return outcome
        if is_first and not ordinary_points(pool.primal) and (outcome := self._infeasible(tries)):
            return outcome
        return self._unbounded(tries) if seek_descent and "infeasible" in wanted else None

    def _infeasible(self, tries: int) -> Outcome | None:
        if (ray := farkas_ray(self._pool.raw.model, self._budget, tries=tries)) is None:
            return None
        evidence = Evidence(tol=self._pool.tol, lower=infeasibility_bound(ray))
        values = (np.inf, self._dual_optimum())
        return Outcome(evidence, self._pool, (), ray=ray, values=values)

    def _unbounded(self, tries: int) -> Outcome | None:
        pool = self._pool
        if (found := descent_ray(pool.raw, pool.primal, self._budget, tries)) is None:
            return None
        descent, evidence = found[0], Evidence(tol=pool.tol, upper=found[1])
        return Outcome(evidence, pool, (), descent=descent, values=(-np.inf, -np.inf))

    def _dual_optimum(self) -> float:
        """Return d* for an infeasible primal: +inf if the dual is feasible, else −inf or NaN."""
        dual = dual_model(self._pool.raw)
        if self._pool.dual.feasible():
            return np.inf
        if feasible_point(feasibility_model(dual), self._budget, "dual feasibility", tries=1):
            return np.inf
        return -np.inf if farkas_ray(dual, self._budget, "dual ray") else np.nan
