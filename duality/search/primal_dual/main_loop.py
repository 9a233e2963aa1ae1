"""Solving the primal and the dual, each on its own, until the judge is satisfied or we run out.

An attempt is one solver at one choice of settings, on both sides. Its points are polished, repaired
and added to a pool, whose best pair goes to the judge. A claim of infeasibility or unboundedness
starts a search for a ray. A problem that stays open goes to the exact prover.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from duality.conic.attempts import Attempt, Rescaling
from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side, Solution
from duality.conic.rescaling import is_nearly_collinear
from duality.conic.run import Run
from duality.derive.derivation import Derivation
from duality.judge.checks import worst
from duality.judge.evidence import Basis, Evidence
from duality.judge.points import DualPoint, MeasuredPoint, PrimalDualPair, PrimalPoint
from duality.judge.rays import contradiction
from duality.judge.verdict import Verdict
from duality.model.tolerances import ROUNDING
from duality.search.primal_dual.candidates import Candidates, Pool
from duality.search.primal_dual.interior_point import move_inside
from duality.search.primal_dual.model_prover import Prover
from duality.search.primal_dual.other_side import dual_from, primal_from
from duality.search.primal_dual.outcome import MIRROR, Interior, Outcome, with_finding
from duality.search.primal_dual.proof_merge import with_proof
from duality.search.primal_dual.ray_search import (
    descent_ray,
    dual_model,
    farkas_ray,
    feasibility_model,
    feasible_point,
    is_far,
    ordinary_points,
)

#: The share of the remaining time that one solve, one polish or one proof may take.
_TIME_SHARE = 0.4
#: A proof costs next to nothing up to this many variables and rows, and this many matrix entries.
_FREE_ORDER, _FREE_ENTRIES = 100, 600
#: The attempts after which the prover takes over: where it costs nothing, and where it does.
_EARLY, _LATE = 2, 4
#: Cheap improvements are still made until the errors are this share of tol.
_SHARP = 1e-2
#: Without an interior, later attempts than this only run further off. Facial reduction is next.
_WITHOUT_INTERIOR = 6
#: An interior is sought for points whose gap is within this many times tol, at most so often.
_PROMISING, _INTERIOR_SEARCHES = 100, 3
#: A multiplier that the dual gives as a norm is raised by this share, to be strictly feasible.
_ROOM = 2e-14


class Search:
    """The search for evidence on one convex problem.

    `wanted` is a further demand on the pair of points; with one, answers are always polished.
    `attempts` limits their number. `slater` gives a strictly feasible point, if one is needed.
    Without a `prover`, only answers on the edge of a cone are proved.
    """

    def __init__(
        self,
        derivation: Derivation,
        budget: Budget,
        *,
        wanted: Callable[[PrimalDualPair], bool] | None = None,
        attempts: int | None = None,
        prover: Prover | None = None,
        slater: Callable[[], Interior] | None = None,
    ) -> None:
        self._derivation, self._budget, self._wanted = derivation, budget, wanted
        self._attempts, self._slater = attempts, slater
        self.pool = Pool(derivation.raw, budget, derivation.raw_point)
        # A constraint with no variable is for the judge, which allows for rounding.
        dual = derivation.problem(with_constant_constraints=False)
        self.sides = (Side("primal", derivation.model.problem()), Side("dual", dual))
        self._has_prover = prover is not None and self.sides[0].is_small
        self._prover = prover or Prover(derivation.model)
        #: What each run gave, by its place among the runs.
        self._points: dict[int, MeasuredPoint] = {}
        #: Each side's last solution, and its place among the runs.
        self._solved: dict[str, Solution] = {}
        self._places: dict[str, int] = {}
        self._recovered: list[MeasuredPoint] = []
        #: The kinds of ray that were looked for, and the sides that were polished from 0.
        self._sought: set[str] = set()
        self._restarted: set[str] = set()
        self._interior_searches = {"primal": 0, "dual": 0}

    def run(self) -> Outcome:
        """The outcome, with our finding beside each solver's claim."""
        outcome = self._attempts_in_turn()
        is_open = outcome.verdict is Verdict.INCONCLUSIVE
        if self._may_rescue() if is_open else self._should_confirm():
            outcome = self._proved(outcome)
        late = self._budget.is_spent or (
            any(run.status == "stopped" for run in self._budget.runs)
            and self._budget.deadline.left < np.inf
        )
        runs = tuple(
            with_finding(run, self._points.get(i), outcome)
            for i, run in enumerate(self._budget.runs)
        )
        return replace(outcome, runs=runs, ran_out_of_time=late)

    def once(self, attempt: Attempt) -> tuple[list[Run], PrimalPoint | None, DualPoint | None]:
        """One solve of each side, taken as it comes. Repaired copies join the pool."""
        solutions = [side.solve(attempt, self._budget.deadline) for side in self.sides]
        points: list[Any] = []
        for side, solution in zip(self.sides, solutions, strict=True):
            candidates, point = self._candidates(side), solution.point
            points.append(
                None if point is None else candidates.repair.measure(candidates.lift(point, _ROOM))
            )
            if point is not None:
                candidates.add(points[-1].point)
        return [solution.run for solution in solutions], points[0], points[1]

    def _attempts_in_turn(self) -> Outcome:
        """Attempts at ever more careful settings."""
        budget, pool = self._budget, self.pool
        rescue_after = _EARLY if self._is_proof_free() else _LATE
        attempts = [] if pool.passes() else budget.attempts(*self.sides)[: self._attempts]
        for done, attempt in enumerate(attempts, 1):
            is_late = done > _WITHOUT_INTERIOR and budget.solver is None
            if (is_late or attempt.rescale is Rescaling.ITERATE) and self._lacks_interior():
                continue
            claims = self._try(attempt)
            if pool.passes() and self._is_wanted():
                break
            if not pool.passes() and (outcome := self._seek_rays(claims)):
                return outcome
            is_due = done == rescue_after and self._is_polyhedral and self._may_rescue()
            is_due = not pool.passes() and (is_due or self._is_on_an_edge())
            if is_due and (proved := self._proved(self._outcome())).decision.basis:
                return proved
            if budget.is_spent:
                break
        if attempts and pool.passes() and not self._is_polyhedral and self._is_fragile:
            self._try(replace(attempts[0], rescale=Rescaling.WHITEN))
        doubts = self._doubts() if pool.passes() else set(MIRROR)
        return self._seek_rays(doubts) or self._outcome()

    @cached_property
    def _is_fragile(self) -> bool:
        """Whether a far better point may hide in a direction that the data barely shows."""
        form = self.sides[0].form
        return form is not None and is_nearly_collinear(form)

    def _lacks_interior(self) -> bool:
        """If so, multipliers that run far out may approach an optimum that does not exist."""
        return self._slater is not None and self._slater().holds is False

    def _doubts(self) -> set[str]:
        """The rays that could exist beside a pair that passes: it is far out."""
        pair = self.pool.best()
        assert pair is not None
        points = {"infeasible": pair.primal, "unbounded": pair.dual}
        return {kind for kind, point in points.items() if is_far(point)}

    def _is_proof_free(self) -> bool:
        form = self.sides[0].form
        return form is None or (sum(form.A.shape) <= _FREE_ORDER and form.entries <= _FREE_ENTRIES)

    @property
    def _is_polyhedral(self) -> bool:
        """Whether this is an LP or a QP, and the prover may be used on it."""
        return self._has_prover and self._prover.is_polyhedral

    def _should_confirm(self) -> bool:
        if not self._is_polyhedral:
            return self._has_prover and self._is_fragile
        return self._is_proof_free() or self._is_fragile

    def _may_rescue(self) -> bool:
        """A solver that was named must come near its verdict itself."""
        is_near = self._is_fragile and worst(self.pool.evidence().checks) <= 1
        return self._has_prover and (self._budget.solver is None or is_near)

    def _is_on_an_edge(self) -> bool:
        """Whether the solver seems right, and only a proof can show it."""
        return self.sides[0].is_small and self.pool.on_an_edge() is not None

    def _proved(self, outcome: Outcome) -> Outcome:
        if self._budget.is_spent or outcome.decision.basis is Basis.EXACT:
            return outcome
        proof = self._prover.result(self._budget.deadline.share(_TIME_SHARE))
        return with_proof(outcome, proof, self._budget)

    def _is_sharp(self) -> bool:
        """Whether the pair passes; on an LP or QP, so clearly that its multipliers are accurate."""
        is_curved = any(side.form and side.form.cones.kinds for side in self.sides)
        return self.pool.passes() and (is_curved or worst(self.pool.evidence().checks) <= _SHARP)

    def _is_wanted(self) -> bool:
        best = self.pool.best()
        return self._wanted is None or (best is not None and self._wanted(best))

    def _try(self, attempt: Attempt) -> set[str]:
        """One attempt at each side. Returns what the solver's claims would mean for the primal."""
        budget, fresh = self._budget, []
        # A side that is solved to rounding is left alone, unless both are and still do not pass.
        exact = {name for name, solution in self._solved.items() if solution.is_exact}
        for side in self.sides:
            is_done = side.name in exact and (side.form is None or len(exact) == 1)
            if is_done or (side.name in self._solved and budget.is_spent):
                continue
            if side.name == "dual" and self._is_one_solve(attempt):
                self._solved["dual"] = Solution(self._solved["primal"].run)
                continue
            solution = self._solved[side.name] = side.solve(
                attempt, budget.deadline.share(_TIME_SHARE)
            )
            budget.runs.append(solution.run)
            fresh.append((side, len(budget.runs) - 1, solution))
        for side, index, _ in fresh:
            if side.is_small or self._wanted:
                self._polish(side, index)
            self._take(side, index)
        for side, index, _ in fresh:
            if not self._is_sharp() and self._polish(side, index):
                self._take(side, index)
        self._recover_from_multipliers()
        self._places |= {side.name: index for side, index, _ in fresh}
        for side in self.sides:
            self._move_inside(side, self._places.get(side.name, -1), attempt)
        return {
            solution.run.status if side.name == "primal" else MIRROR.get(solution.run.status, "")
            for side, _, solution in fresh
        }

    def _is_one_solve(self, attempt: Attempt) -> bool:
        """Whether the primal solve's multipliers will do, as the dual's own solve would repeat it.

        QICS is given whichever side is smaller. A solver that was named still runs on both.
        """
        is_plain = attempt.solver == "QICS" and attempt.rescale is not Rescaling.FACE
        if not is_plain or self._budget.solver is not None:
            return False
        return dual_from(self._solved["primal"], self.pool.raw) is not None

    def _polish(self, side: Side, index: int) -> bool:
        """Polish the side's last solution, if that can be done and was not."""
        solution = self._solved[side.name]
        if solution.point is None and self._sought and side.name not in self._restarted:
            # The solver keeps to a claim that no ray bears out, so the polish starts without it.
            self._restarted.add(side.name)
            solution = side.from_origin(solution)
        if not side.can_polish(solution) or solution.run.polish_steps or self._budget.is_spent:
            return False
        polished = self._solved[side.name] = side.polish(
            solution, self._budget.deadline.share(_TIME_SHARE)
        )
        self._budget.runs[index] = polished.run
        return True

    def _candidates(self, side: Side) -> Candidates[Any]:
        return self.pool.primal if side.name == "primal" else self.pool.dual

    def _take(self, side: Side, index: int) -> None:
        solution, candidates = self._solved[side.name], self._candidates(side)
        if solution.inner is not None:
            candidates.add_anchor(candidates.lift(solution.inner, _ROOM))
        if (point := solution.point) is not None:
            self._points[index] = candidates.repair.measure(candidates.lift(point, _ROOM))
            candidates.add(self._points[index].point, may_snap=False)

    def _recover_from_multipliers(self) -> None:
        pool, primal, dual = self.pool, self._solved["primal"], self._solved["dual"]
        if not self._is_sharp() and (point := dual_from(primal, pool.raw)):
            self._recovered.append(pool.dual.add(point))
        if not self._is_sharp() and (point := primal_from(dual, self._derivation)):
            self._recovered.append(pool.add_primal(point))

    def _move_inside(self, side: Side, index: int, attempt: Attempt) -> None:
        """Get the side's last point strictly inside its curved constraints, if that may pay."""
        candidates, solution = self._candidates(side), self._solved[side.name]
        if index in self._points and attempt.rescale is Rescaling.FACE:
            candidates.is_anchor_sought = True
        if attempt.solver == "QICS":
            return  # Its answers are as far inside as further solves would get them.
        if index not in self._points or self.pool.passes() or not self._is_promising():
            return
        if candidates.latest.bound() or candidates.latest.linear_error > ROUNDING:
            return
        inner = self._slater().point if self._slater and side.name == "primal" else None
        is_new = inner is not None and candidates.anchor is None and candidates.add_anchor(inner)
        if is_new and candidates.add(self._points[index].point, may_snap=False).bound():
            return
        searches = self._interior_searches[side.name]
        may_retry = attempt.solver != "SCS" and (searches < _INTERIOR_SEARCHES or attempt.rescale)
        if not searches or may_retry:
            self._interior_searches[side.name] += 1
            move_inside(candidates, side, attempt, solution, self._budget)

    def _is_promising(self) -> bool:
        """Whether the two last points nearly close the gap, or one has no finite value yet."""
        if not self.pool.primal.points or not self.pool.dual.points:
            return False
        pair = PrimalDualPair(self.pool.primal.latest, self.pool.dual.latest)
        return not np.isfinite(pair.gap) or abs(pair.gap) <= _PROMISING * self.pool.tol * pair.scale

    def _seek_rays(self, claims: set[str]) -> Outcome | None:
        """Each kind of ray is sought once. A claim of unboundedness may hide infeasibility."""
        pool, budget = self.pool, self._budget
        wanted = (claims & set(MIRROR)) - self._sought
        if budget.is_spent or not wanted:
            return None
        tries = 1 if pool.passes() else 4
        is_first, self._sought = not self._sought, self._sought | wanted | {"infeasible"}
        seek_descent = "unbounded" in wanted and not ordinary_points(pool.dual)
        if seek_descent and "infeasible" not in wanted and (outcome := self._unbounded(tries)):
            return outcome
        if is_first and not ordinary_points(pool.primal) and (outcome := self._infeasible(tries)):
            return outcome
        return self._unbounded(tries) if seek_descent and "infeasible" in wanted else None

    def _infeasible(self, tries: int) -> Outcome | None:
        if (ray := farkas_ray(self._derivation.model, self._budget, tries=tries)) is None:
            return None
        evidence = Evidence(tol=self.pool.tol, lower=contradiction(ray))
        values = (np.inf, self._dual_of_infeasible())
        return Outcome(evidence, self.pool, (), ray=ray, values=values)

    def _unbounded(self, tries: int) -> Outcome | None:
        pool = self.pool
        if (found := descent_ray(pool.raw, pool.primal, self._budget, tries)) is None:
            return None
        descent, evidence = found[0], Evidence(tol=pool.tol, upper=found[1])
        return Outcome(evidence, pool, (), descent=descent, values=(-np.inf, -np.inf))

    def _dual_of_infeasible(self) -> float:
        """+inf if there is a dual point for the ray to start from, and −inf if there is none."""
        dual = dual_model(self.pool.raw)
        if self.pool.dual.feasible():
            return np.inf
        if feasible_point(feasibility_model(dual), self._budget, "dual feasibility", tries=1):
            return np.inf
        return -np.inf if farkas_ray(dual, self._budget, "dual ray") else np.nan

    def _outcome(self) -> Outcome:
        best, notes = self.pool.best(), []
        for name, other in (("primal", "dual"), ("dual", "primal")):
            if self.pool.passes() and getattr(best, name) in self._recovered:
                was_solved = any(run.side == name for run in self._budget.runs)
                why = f", which checked better than the separate solve of the {name}"
                source = f"The {name} point is made of the {other} solve's multipliers"
                notes.append(f"{source}{why if was_solved else ''}.")
        return Outcome(self.pool.evidence(), self.pool, (), best, notes=tuple(notes))
