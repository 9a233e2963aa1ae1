"""Run one attempt (a solver at one choice of settings) on the primal and on the dual.

Each answer is polished on its active set if the problem is an LP or a QP, repaired until it is
feasible to rounding, and added to the pool of candidates. The multipliers of each side's solve give
a further point of the other side, and those of the primal may make a solve of the dual needless.
A point on the edge of a curved constraint is moved inside it.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from duality.conic.attempts import Attempt, Rescaling
from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side, Solution
from duality.conic.run import Run
from duality.derive.derivation import Derivation
from duality.judge.checks import worst
from duality.judge.points import DualPoint, MeasuredPoint, PrimalDualPair, PrimalPoint
from duality.model.tolerances import ROUNDING
from duality.search.primal_dual.candidates import Candidates, Pool
from duality.search.primal_dual.interior_point import move_inside
from duality.search.primal_dual.other_side import primal_from
from duality.search.primal_dual.outcome import DUAL_STATUS, Interior
from duality.search.primal_dual.primal_side import PrimalSide

#: The share of the remaining time that one solve, one polish or one proof may take.
TIME_SHARE = 0.4
#: Cheap improvements are still made until the errors are this share of tol.
_ACCURATE = 1e-2
#: An interior is sought for points whose gap is within this many times tol, at most so often.
_PROMISING, _INTERIOR_SEARCHES = 100, 3
#: A multiplier that the dual gives as a norm is raised by this share, to be strictly feasible.
_ROOM = 2e-14


class AttemptRunner:
    """Runs attempts on the compiled primal and dual, and adds their points to `pool`.

    `slater` gives a strictly feasible primal point, if one is needed.
    """

    def __init__(
        self,
        derivation: Derivation,
        primal: PrimalSide,
        pool: Pool,
        budget: Budget,
        slater: Callable[[], Interior] | None,
        always_polishes: bool,
    ) -> None:
        self._derivation, self._primal, self._pool, self._budget = derivation, primal, pool, budget
        self._slater, self._always_polishes = slater, always_polishes
        #: The point that each run gave, before any repair, by its place among the runs.
        self.points: dict[int, MeasuredPoint] = {}
        #: Each side's last solution, and its place among the runs.
        self._solved: dict[str, Solution] = {}
        self._places: dict[str, int] = {}
        #: The points that were read from the other side's multipliers.
        self.recovered: list[MeasuredPoint] = []
        #: The sides that were polished from the origin.
        self._restarted: set[str] = set()
        self._interior_searches = {"primal": 0, "dual": 0}
        #: The attempt that was made on the primal alone.
        self._begun: Attempt | None = None

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        """The primal and the dual, which is compiled only when this is first read."""
        # A constraint with no variable is for the judge, which allows for rounding.
        dual = self._derivation.problem(with_constant_constraints=False)
        return self._primal, Side("dual", dual)

    def run_primal(self, attempt: Attempt) -> bool:
        """Solve the primal alone, and return whether its own multipliers certify the answer."""
        side, budget, index = self._primal, self._budget, len(self._budget.runs)
        self._begun, self._places["primal"] = attempt, index
        solution = self._solved["primal"] = side.solve(attempt, budget.deadline.share(TIME_SHARE))
        budget.runs.append(solution.run)
        if side.is_small or self._always_polishes:
            self._polish(side, index, may_restart=False)
        self._add_to_pool(side, index)
        self._recover_dual()
        if not self._is_accurate() and self._polish(side, index, may_restart=False):
            self._add_to_pool(side, index)
            self._recover_dual()
        return self._is_accurate()

    def run_unaided(
        self, attempt: Attempt
    ) -> tuple[list[Run], PrimalPoint | None, DualPoint | None]:
        """Solve each side once, with no polish. Return the runs, and the points before repair."""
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

    def run(self, attempt: Attempt, may_restart: bool) -> set[str]:
        """Run the attempt, and return the solver's statuses, each as it would apply to the primal.

        With `may_restart`, a side for which the solver gave no point is polished from the origin,
        once.
        """
        budget, fresh = self._budget, []
        # A side that is solved to rounding is left alone, unless both are and still do not pass.
        exact = {name for name, solution in self._solved.items() if solution.is_exact}
        begun = {self._solved["primal"].run.status} if attempt == self._begun else set()
        for side in self.sides:
            is_done = side.name in exact and (side.form is None or len(exact) == 1)
            is_done |= side.name == "primal" and bool(begun)
            if is_done or (side.name in self._solved and budget.is_spent):
                continue
            if side.name == "dual" and self._can_skip_dual(attempt):
                self._solved["dual"] = Solution(self._solved["primal"].run)
                continue
            solution = self._solved[side.name] = side.solve(
                attempt, budget.deadline.share(TIME_SHARE)
            )
            budget.runs.append(solution.run)
            fresh.append((side, len(budget.runs) - 1, solution))
        for side, index, _ in fresh:
            if side.is_small or self._always_polishes:
                self._polish(side, index, may_restart)
            self._add_to_pool(side, index)
        for side, index, _ in fresh:
            if not self._is_accurate() and self._polish(side, index, may_restart):
                self._add_to_pool(side, index)
        if not begun:
            self._recover_dual()
        self._recover_primal()
        self._places |= {side.name: index for side, index, _ in fresh}
        for side in self.sides:
            if side.name in self._solved:
                self._move_inside(side, self._places.get(side.name, -1), attempt)
        return begun | {
            solution.run.status
            if side.name == "primal"
            else DUAL_STATUS.get(solution.run.status, "")
            for side, _, solution in fresh
        }

    def _can_skip_dual(self, attempt: Attempt) -> bool:
        """Check whether the primal solve's multipliers make a solve of the dual redundant.

        QICS is given whichever side is smaller, so it would repeat itself. A solver that the user
        named still runs on both.
        """
        is_plain = attempt.solver == "QICS" and attempt.rescale is not Rescaling.FACE
        if not is_plain or self._budget.solver is not None:
            return False
        is_whole = all(term.conjugate.tangents for term in self._pool.raw.terms)
        return is_whole and self._primal.dual_point(self._solved["primal"]) is not None

    def _polish(self, side: Side, index: int, may_restart: bool) -> bool:
        """Polish the side's last solution, if that is possible and not yet done. True if so."""
        solution = self._solved[side.name]
        if solution.point is None and may_restart and side.name not in self._restarted:
            # The solver repeats a claim for which no ray was found, so polish from the origin.
            self._restarted.add(side.name)
            solution = side.from_origin(solution)
        if not side.can_polish(solution) or solution.run.polish_steps or self._budget.is_spent:
            return False
        polished = self._solved[side.name] = side.polish(
            solution, self._budget.deadline.share(TIME_SHARE)
        )
        self._budget.runs[index] = polished.run
        return True

    def _candidates(self, side: Side) -> Candidates[Any]:
        return self._pool.primal if side.name == "primal" else self._pool.dual

    def _add_to_pool(self, side: Side, index: int) -> None:
        solution, candidates = self._solved[side.name], self._candidates(side)
        if solution.inner is not None:
            candidates.add_anchor(candidates.lift(solution.inner, _ROOM))
        if (point := solution.point) is not None:
            self.points[index] = candidates.repair.measure(candidates.lift(point, _ROOM))
            candidates.add(self.points[index].point, may_snap=False)

    def _recover_dual(self) -> None:
        if not self._is_accurate() and (point := self._primal.dual_point(self._solved["primal"])):
            self.recovered.append(self._pool.dual.add(point))

    def _recover_primal(self) -> None:
        dual = self._solved.get("dual")
        if dual and not self._is_accurate() and (point := primal_from(dual, self._derivation)):
            self.recovered.append(self._pool.add_primal(point))

    def _move_inside(self, side: Side, index: int, attempt: Attempt) -> None:
        """Move the side's last point strictly inside its curved constraints, if that may help."""
        candidates, solution = self._candidates(side), self._solved[side.name]
        if index in self.points and attempt.rescale is Rescaling.FACE:
            candidates.is_anchor_sought = True
        if attempt.solver == "QICS":
            return  # Its answers are as far inside as further solves would get them.
        if index not in self.points or self._pool.passes() or not self._is_promising():
            return
        if candidates.latest.bound() or candidates.latest.linear_error > ROUNDING:
            return
        inner = self._slater().point if self._slater and side.name == "primal" else None
        is_new = inner is not None and candidates.anchor is None and candidates.add_anchor(inner)
        if is_new and candidates.add(self.points[index].point, may_snap=False).bound():
            return
        searches = self._interior_searches[side.name]
        may_retry = attempt.solver != "SCS" and (searches < _INTERIOR_SEARCHES or attempt.rescale)
        if not searches or may_retry:
            self._interior_searches[side.name] += 1
            move_inside(candidates, side, attempt, solution, self._budget)

    def _is_promising(self) -> bool:
        """Check whether the two last points nearly close the gap, or one has no finite value."""
        if not self._pool.primal.points or not self._pool.dual.points:
            return False
        pair = PrimalDualPair(self._pool.primal.latest, self._pool.dual.latest)
        return (
            not np.isfinite(pair.gap) or abs(pair.gap) <= _PROMISING * self._pool.tol * pair.scale
        )

    def _is_accurate(self) -> bool:
        """Check that the pair passes; for an LP or QP, by enough to trust its multipliers."""
        is_curved = bool(self._primal.form and self._primal.form.cones.kinds)
        return self._pool.passes() and (
            is_curved or worst(self._pool.evidence().checks) <= _ACCURATE
        )
