"""Solve the primal and the dual, until the judge is satisfied or nothing is left to try.

With no solver named, the primal is first solved alone, since its multipliers usually certify it.
An *attempt* is one solver at one choice of settings, on both sides (`attempt_runner.py`). Its
points are added to a pool, whose best pair goes to the judge. A claim of infeasibility or
unboundedness starts a search for a ray (`ray_outcomes.py`). A problem that is still undecided goes
to the exact prover.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from duality.conic.attempts import Attempt, Rescaling
from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.conic.rescaling import is_nearly_collinear
from duality.conic.run import Run
from duality.derive.derivation import Derivation
from duality.judge.checks import worst
from duality.judge.evidence import Basis
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.judge.verdict import Verdict
from duality.search.primal_dual.attempt_runner import TIME_SHARE, AttemptRunner
from duality.search.primal_dual.candidates import Pool
from duality.search.primal_dual.model_prover import Prover
from duality.search.primal_dual.outcome import DUAL_STATUS, Interior, Outcome, with_finding
from duality.search.primal_dual.primal_side import PrimalSide
from duality.search.primal_dual.proof_merge import with_proof
from duality.search.primal_dual.ray_outcomes import RayFinder
from duality.search.primal_dual.ray_search import (
    is_far,
)

#: A proof costs next to nothing up to this many variables and rows, and this many matrix entries.
_FREE_ORDER, _FREE_ENTRIES = 100, 600
#: The attempts after which the prover takes over: where it costs nothing, and where it does.
_EARLY, _LATE = 2, 4
#: Without an interior, later attempts than this only run further off. Facial reduction is next.
_WITHOUT_INTERIOR = 6


class Search:
    """The search for evidence on one convex problem, within a budget of solvers and time.

    `wanted` is a further test that the pair of points must pass; with one, answers are always
    polished. `attempts` limits the number of attempts. `slater` gives a strictly feasible point, if
    one is needed. Without a `prover`, only answers on the edge of a cone are proved.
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
        self._budget, self._wanted = budget, wanted
        self._attempts, self._slater = attempts, slater
        self.pool = Pool(derivation.raw, budget, derivation.raw_point)
        self.primal = PrimalSide(derivation.raw, has_shifts=budget.solver is None)
        self._has_prover = prover is not None and self.primal.is_small
        self._prover = prover or Prover(derivation.model)
        self._runner = AttemptRunner(
            derivation, self.primal, self.pool, budget, slater, bool(wanted)
        )
        self._rays = RayFinder(self.pool, budget)

    @property
    def sides(self) -> tuple[Side, Side]:
        """The compiled primal and dual."""
        return self._runner.sides

    def run(self) -> Outcome:
        """Return the outcome. Each of its runs has our finding beside the solver's claim."""
        outcome = self._run_attempts()
        is_open = outcome.verdict is Verdict.INCONCLUSIVE
        if self._may_use_prover() if is_open else self._should_confirm():
            outcome = self._merge_with_proof(outcome)
        late = self._budget.is_spent or (
            any(run.status == "stopped" for run in self._budget.runs)
            and self._budget.deadline.left < np.inf
        )
        runs = tuple(
            with_finding(run, self._runner.points.get(i), outcome)
            for i, run in enumerate(self._budget.runs)
        )
        return replace(outcome, runs=runs, ran_out_of_time=late)

    def once(self, attempt: Attempt) -> tuple[list[Run], PrimalPoint | None, DualPoint | None]:
        """Solve each side once, and return the runs and the points as the solver gave them.

        Repaired copies of the points join the pool.
        """
        return self._runner.run_unaided(attempt)

    def _run_attempts(self) -> Outcome:
        """Make attempts at ever more careful settings, until one settles the problem."""
        budget, pool = self._budget, self.pool
        rescue_after = _EARLY if self._is_proof_cheap() else _LATE
        if pool.passes():
            return self._conclude(None)
        if budget.solver is None and self.primal.form is not None:
            first = budget.attempts(self.primal)[0]
            if (self._runner.run_primal(first) and self._is_wanted()) or budget.is_spent:
                return self._conclude(first)
        attempts = budget.attempts(*self.sides)[: self._attempts]
        for done, attempt in enumerate(attempts, 1):
            is_late = done > _WITHOUT_INTERIOR and budget.solver is None
            if (is_late or attempt.rescale is Rescaling.ITERATE) and self._lacks_interior():
                continue
            claims = self._try(attempt)
            if pool.passes() and self._is_wanted():
                break
            if not pool.passes() and (outcome := self._rays.seek(claims)):
                return outcome
            is_due = done == rescue_after and self._is_polyhedral and self._may_use_prover()
            is_due = not pool.passes() and (is_due or self._is_on_an_edge())
            if is_due and (proved := self._merge_with_proof(self._outcome())).decision.basis:
                return proved
            if budget.is_spent:
                break
        return self._conclude(attempts[0])

    def _conclude(self, first: Attempt | None) -> Outcome:
        """Return the outcome, once it is clear that no far point or ray overturns it."""
        pool = self.pool
        if first and pool.passes() and not self._is_polyhedral and self._is_ill_conditioned:
            self._try(replace(first, rescale=Rescaling.WHITEN))
        doubts = self._possible_rays() if pool.passes() else set(DUAL_STATUS)
        return self._rays.seek(doubts) or self._outcome()

    @cached_property
    def _is_ill_conditioned(self) -> bool:
        """Whether the columns are nearly collinear, so that a far better point may be missed."""
        form = self.primal.form
        return form is not None and is_nearly_collinear(form)

    def _lacks_interior(self) -> bool:
        """Check whether Slater's condition fails.

        If so, ever larger multipliers may approach a dual optimum that is not attained.
        """
        return self._slater is not None and self._slater().holds is False

    def _possible_rays(self) -> set[str]:
        """Return the rays that a passing pair does not rule out, since a point is too large."""
        pair = self.pool.best()
        assert pair is not None
        points = {"infeasible": pair.primal, "unbounded": pair.dual}
        return {kind for kind, point in points.items() if is_far(point)}

    def _is_proof_cheap(self) -> bool:
        """Check that the problem is so small that a proof costs next to nothing."""
        form = self.primal.form
        return form is None or (sum(form.A.shape) <= _FREE_ORDER and form.entries <= _FREE_ENTRIES)

    @property
    def _is_polyhedral(self) -> bool:
        """Whether this is an LP or a QP, and the prover may be used on it."""
        return self._has_prover and self._prover.is_polyhedral

    def _should_confirm(self) -> bool:
        """Check whether a verdict from floats should be confirmed by the prover."""
        if not self._is_polyhedral:
            return self._has_prover and self._is_ill_conditioned
        return self._is_proof_cheap() or self._is_ill_conditioned

    def _may_use_prover(self) -> bool:
        """Check whether the prover may be used. A solver that the user named must come close."""
        is_near = self._is_ill_conditioned and worst(self.pool.evidence().checks) <= 1
        return self._has_prover and (self._budget.solver is None or is_near)

    def _is_on_an_edge(self) -> bool:
        """Check whether a pair has small residuals on the edge of a cone, and needs a proof."""
        return self.primal.is_small and self.pool.on_an_edge() is not None

    def _merge_with_proof(self, outcome: Outcome) -> Outcome:
        if self._budget.is_spent or outcome.decision.basis is Basis.EXACT:
            return outcome
        proof = self._prover.result(self._budget.deadline.share(TIME_SHARE))
        return with_proof(outcome, proof, self._budget)

    def _is_wanted(self) -> bool:
        best = self.pool.best()
        return self._wanted is None or (best is not None and self._wanted(best))

    def _try(self, attempt: Attempt) -> set[str]:
        return self._runner.run(attempt, may_restart=bool(self._rays.sought))

    def _outcome(self) -> Outcome:
        best, notes = self.pool.best(), []
        for name, other in (("primal", "dual"), ("dual", "primal")):
            was_solved = any(run.side == name for run in self._budget.runs)
            if was_solved and self.pool.passes() and getattr(best, name) in self._runner.recovered:
                why = f"which checked better than the separate solve of the {name}"
                notes.append(f"The {name} point is made of the {other} solve's multipliers, {why}.")
        return Outcome(self.pool.evidence(), self.pool, (), best, notes=tuple(notes))
