"""Solving the primal and the dual, each on its own, until the checks pass or we run out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from duality.convex.borrowing import dual_from, primal_from
from duality.convex.certificates import (
    descent_ray,
    dual_model,
    farkas_ray,
    feasibility_model,
    feasible_point,
)
from duality.convex.outcome import MIRROR, Outcome, judged
from duality.convex.pool import Evidence
from duality.derive.derivation import Derivation
from duality.model.values import Values
from duality.optimality.feasibility import Gauge
from duality.optimality.points import DualPoint, PrimalDualPair, PrimalPoint, without_noise
from duality.optimality.tolerances import MET_EXACTLY
from duality.optimality.verdict import Verdict
from duality.solve.budget import Budget
from duality.solve.ladder import Attempt
from duality.solve.side import Side, Solution

#: The share of the remaining time that one solve, or one polish, may take.
_TIME_SHARE = 0.4


class Search:
    """`wanted` is a further demand on the pair of points; with one, answers are always polished.

    `rungs` limits the number of attempts.
    """

    def __init__(
        self,
        derivation: Derivation,
        budget: Budget,
        wanted: Callable[[PrimalDualPair], bool] | None = None,
        rungs: int | None = None,
    ) -> None:
        self._rungs = rungs
        self._derivation, self._budget, self._wanted = derivation, budget, wanted
        self.evidence = Evidence(derivation.raw, budget.tol)
        # A constraint with no variable is for the checks to judge, at their own tolerance.
        dual = derivation.problem(with_constant_constraints=False)
        self.sides = (Side("primal", derivation.model.problem()), Side("dual", dual))
        self._points: dict[int, list[PrimalPoint] | list[DualPoint]] = {}
        self._solved: dict[str, Solution] = {}
        self._borrowed: list[PrimalPoint | DualPoint] = []
        #: The kinds of ray that were looked for, and the sides that were polished from 0.
        self._sought: set[str] = set()
        self._restarted: set[str] = set()

    def run(self) -> Outcome:
        budget = self._budget
        for rung, attempt in enumerate(budget.attempts(*self.sides)[: self._rungs]):
            claims = self._climb(attempt)
            polyhedral = all(not side.form or not side.form.cones.kinds for side in self.sides)
            if self.evidence.passes(sharply=polyhedral and rung < 2) and self._is_wanted():
                break
            if not self.evidence.passes() and (outcome := self._seek_rays(claims)):
                return outcome
            if budget.is_spent:
                break
        if self.evidence.passes():
            return self._barely_infeasible() or self._outcome(Verdict.VERIFIED)
        return self._seek_rays({"infeasible", "unbounded"}) or self._outcome(Verdict.INCONCLUSIVE)

    def once(self, attempt: Attempt) -> Outcome:
        """One solve of each side, taken as it comes: nothing is polished, retried or borrowed."""
        for side in self.sides:
            solution = side.solve(attempt, self._budget.deadline)
            self._budget.runs.append(solution.run)
            self._take(side, len(self._budget.runs) - 1, solution)
        if self.evidence.passes():
            return self._barely_infeasible() or self._outcome(Verdict.VERIFIED)
        return self._outcome(Verdict.INCONCLUSIVE)

    def _barely_infeasible(self) -> Outcome | None:
        """Linear rows that are met only within the tolerance may conflict: a ray would show."""
        model, best = self._derivation.model, self.evidence.best()
        if best is None or model.is_curved or self._sought:
            return None
        for point in (best.primal.point, *without_noise(best.primal.point)):
            unaided = Gauge(Values(point), np.inf, floor=0.0)
            if all(np.all(unaided.violation(b.constraint) <= MET_EXACTLY) for b in model.blocks):
                return None
        ray = farkas_ray(model, self._budget, tries=2)
        is_clear = ray and ray.value > MET_EXACTLY * ray.gauge.terms(ray.raw.objective)
        return self._infeasible(ray) if ray and is_clear else None

    def _infeasible(self, ray: DualPoint) -> Outcome:
        values = (np.inf, self._dual_of_infeasible())
        return replace(self._outcome(Verdict.INFEASIBLE), balance=None, ray=ray, values=values)

    def _is_wanted(self) -> bool:
        best = self.evidence.best()
        return self._wanted is None or (best is not None and self._wanted(best))

    def _climb(self, attempt: Attempt) -> set[str]:
        """One attempt at each side. Returns what the solver's claims would mean for the primal."""
        budget, fresh = self._budget, []
        # A side that is solved to rounding is left alone, unless both are and still do not pass.
        exact = {name for name, solution in self._solved.items() if solution.is_exact}
        for side in self.sides:
            is_done = side.name in exact and (side.form is None or len(exact) == 1)
            if is_done or (side.name in self._solved and budget.is_spent):
                continue
            solution = self._solved[side.name] = side.solve(attempt, budget.share(_TIME_SHARE))
            budget.runs.append(solution.run)
            fresh.append((side, len(budget.runs) - 1, solution))
        for side, index, solution in fresh:
            self._take(side, index, solution)
            if side.is_small or self._wanted:
                self._polish(side, index)
        for side, index, _ in fresh:
            if not self.evidence.passes(sharply=True):
                self._polish(side, index)
        self._borrow()
        return {
            solution.run.status if side.name == "primal" else MIRROR.get(solution.run.status, "")
            for side, _, solution in fresh
        }

    def _polish(self, side: Side, index: int) -> None:
        solution = self._solved[side.name]
        if solution.point is None and self._sought and side.name not in self._restarted:
            # The solver keeps to a claim that no ray bears out, so the polish starts without it.
            self._restarted.add(side.name)
            solution = side.from_origin(solution)
        if (
            side.can_polish(solution)
            and not solution.run.polish_steps
            and not self._budget.is_spent
        ):
            polished = self._solved[side.name] = side.polish(
                solution, self._budget.share(_TIME_SHARE)
            )
            self._budget.runs[index] = polished.run
            self._take(side, index, polished)

    def _take(self, side: Side, index: int, solution: Solution) -> None:
        if solution.point is None:
            return
        if side.name == "primal":
            self._points[index] = self.evidence.add_primal(solution.point)
        else:
            self._points[index] = self.evidence.add_dual(self._derivation.raw_point(solution.point))

    def _borrow(self) -> None:
        evidence, primal, dual = self.evidence, self._solved["primal"], self._solved["dual"]
        if not evidence.passes() and (point := dual_from(primal, evidence.raw)):
            self._borrowed += evidence.add_dual(point)
        if not evidence.passes() and (point := primal_from(dual, self._derivation)):
            self._borrowed += evidence.add_primal(point)

    def _seek_rays(self, claims: set[str]) -> Outcome | None:
        """Each kind of ray is sought once. A claim of unboundedness may hide infeasibility."""
        evidence, budget = self.evidence, self._budget
        wanted = (claims & set(MIRROR)) - self._sought
        if budget.is_spent or not wanted:
            return None
        is_first, self._sought = not self._sought, self._sought | wanted | {"infeasible"}
        if is_first and (ray := farkas_ray(self._derivation.model, budget)):
            return self._infeasible(ray)
        feasible = [each for each in evidence.primals if evidence.believes(each)]
        if "unbounded" in wanted and (descent := descent_ray(evidence.raw, feasible, budget)):
            outcome = self._outcome(Verdict.UNBOUNDED)
            return replace(outcome, balance=None, descent=descent, values=(-np.inf, -np.inf))
        return None

    def _dual_of_infeasible(self) -> float:
        """+inf if there is a dual point for the ray to start from, and −inf if there is none."""
        evidence, dual = self.evidence, dual_model(self.evidence.raw)
        if any(map(evidence.believes, evidence.duals)):
            return np.inf
        if feasible_point(feasibility_model(dual), self._budget, "dual feasibility", tries=1):
            return np.inf
        return -np.inf if farkas_ray(dual, self._budget, "dual ray") else np.nan

    def _outcome(self, verdict: Verdict) -> Outcome:
        best = self.evidence.best()
        runs = tuple(
            judged(run, self._points.get(i), verdict, self.evidence)
            for i, run in enumerate(self._budget.runs)
        )
        notes = [
            f"The {name} point is made of the {other} solve's multipliers, which checked better "
            f"than the separate solve of the {name}."
            for name, other in (("primal", "dual"), ("dual", "primal"))
            if verdict is Verdict.VERIFIED and getattr(best, name) in self._borrowed
        ]
        late = self._budget.is_spent or (
            any(run.status == "stopped" for run in runs) and self._budget.deadline < np.inf
        )
        return Outcome(verdict, self.evidence, runs, best, notes=tuple(notes), ran_out_of_time=late)
