"""What the nonconvex families share: after their own search, a tree seeks the global optimum."""

import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import inf, nan
from typing import Any

from duality.conic.budget import Budget
from duality.conic.run import Run
from duality.judge.evidence import Basis, Evidence
from duality.judge.proof.rationals import as_float, nearest
from duality.judge.proof.translation.factorable import Translated, factorable_program
from duality.judge.verdict import Fault, Verdict, decide
from duality.model.spaces import complete
from duality.model.tolerances import DEFAULT_TOL
from duality.model.values import Point
from duality.paper.typeset.document import Section
from duality.report.deferred import Deferred
from duality.report.from_evidence import evidence_of
from duality.report.report import ProvedBounds, Report
from duality.report.tables import point_section
from duality.runtime.deadline import Deadline
from duality.runtime.errors import UnsupportedError
from duality.search.family import LOCAL_SOLVERS, Kept
from duality.search.guarded_report import ORIGINAL
from duality.search.lagrangian_minimum import Infimum
from duality.search.model_family import ModelFamily, lagrangian_multipliers, lagrangian_relaxation
from duality.search.no_optimum import NO_OPTIMUM, with_no_optimum
from duality.search.primal_dual.outcome_report import named_point
from duality.search.tree.branch_and_bound import Goal
from duality.search.tree.conflict import with_conflict
from duality.search.tree.global_verdict import with_tree
from duality.search.tree.perturbation import perturbation_plot
from duality.search.tree.prover import TreeProver, model_prover
from duality.search.user_multipliers import GivenMultipliers, UserMultipliers

#: A tree is tried for at most so many variables, and so many of those and operations together.
MAX_VARIABLES, _MAX_COLUMNS = 300, 3000
#: With no time limit, it ends after so many LPs or seconds. With one, it takes half the time.
_SOLVES, _SECONDS = 4000, 5.0
#: The same for the bounds on d*, with any time limit.
_DUAL_SOLVES, _DUAL_SECONDS = 600, 3.0
#: How floats become rationals. So 0.1 + 0.2 <= 0.3 holds, as it does to rounding.
_READING = "decimal"


class TreeFamily(ModelFamily):
    """A family whose own methods may find a point, but cannot prove that none is better."""

    #: The notes that say so, which a proved bound makes untrue.
    _doubts: tuple[str, ...] = ()

    @property
    def has_tree_dual(self) -> bool:
        """Whether the family's d* is the tree's: each constraint priced, and nothing else."""
        return True

    @abstractmethod
    def _verify_from(self, start: Point, budget: Budget) -> Report:
        """As `_verify`, from a point of the model that is better than the one found before."""

    def verify(self, budget: Budget) -> Report:
        report = super().verify(self._own_share(budget))
        if (prover := self._proved(report, budget)) is None:
            return report
        if (x := prover.search.points.x) is not None and _is_beaten(evidence_of(report), prover):
            start = self._in_model(prover.point_at(x))
            runs = replace(budget, runs=budget.runs or list(report.runs))
            report = self._guard(self._verify_from(start, runs), budget)
        return self._with_tree(report, prover, budget)

    def check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        own, arrays = super().check(point, multipliers, self._own_share(budget))
        if (prover := self._proved(own, budget)) is None:
            return own, arrays
        report, bounds = self._with_tree(own, prover, budget), prover.tree.minimized
        if bounds.lower == inf or bounds.upper == -inf:
            whole = self.verify(replace(budget, runs=[]))
            return with_no_optimum(own, whole), arrays
        if multipliers is not None and own.verdict is Verdict.INCONCLUSIVE and report.optimal:
            # Multipliers that are given are judged as they are.
            summary = f"{own.summary} The point itself is a global optimum."
            return replace(own, summary=summary, proved=report.proved), arrays
        if decide(evidence_of(report)).fault is Fault.BEATEN and prover.search.points.proved:
            better = self._in_model(prover.point_at(prover.search.points.proved.x))
            table = point_section(report.point, named_point(self.model, better))
            kept = (
                s for s in report._sections if not getattr(s, "title", "").startswith("The point")
            )
            report = replace(report, _sections=(*table, *kept))
        return report, arrays

    def lagrangian_infimum(self, multipliers: UserMultipliers, kept: Kept) -> Infimum:
        """Minimize L by a short tree. If that stays open, its best point may not be global."""
        given = lagrangian_multipliers(self.model, multipliers, kept)
        relaxed = lagrangian_relaxation(self.model, given, kept, convex=False)
        goal = Goal(Deadline.after(_DUAL_SECONDS), DEFAULT_TOL / 4, max_solves=_DUAL_SOLVES)
        if self._translated is None or (prover := model_prover(relaxed, goal)) is None:
            return Infimum(nan, None, is_global=False)
        (lower, upper, *_), points = prover.tree.minimized, prover.search.points
        if lower == upper and abs(upper) == inf:
            return Infimum(float(upper))
        if points.x is None:
            return Infimum(nan, None, is_global=False)
        point = complete(prover.point_at(points.x), self.model.variables)
        return Infimum(points.value + prover.search.form.constant, point, not prover.why_open)

    @cached_property
    def _translated(self) -> Translated | None:
        """The exact program, unless the problem is too large for a tree, or has no such program."""
        if sum(variable.size for variable in self.model.variables) <= MAX_VARIABLES:
            with suppress(UnsupportedError):
                found = factorable_program(self.problem, _READING)
                return found if len(found.program.columns) <= _MAX_COLUMNS else None
        return None

    def _own_share(self, budget: Budget) -> Budget:
        """Return the budget for the family's own search, which leaves time for the tree."""
        if budget.solver in LOCAL_SOLVERS or budget.deadline.left == inf or not self._translated:
            return budget
        return replace(budget, deadline=budget.deadline.share(0.6))

    def _goal(self, report: Report, budget: Budget) -> Goal | None:
        """Return the limits on a tree, or None if the report needs none."""
        goal = Goal(budget.deadline.share(0.5), budget.tol / 4, min(evidence_of(report).scale, 1.0))
        if budget.deadline.left < inf:
            return goal
        return replace(goal, deadline=Deadline.after(_SECONDS), max_solves=_SOLVES)

    @cached_property
    def _provers(self) -> dict[float, TreeProver]:
        """By tolerance, the searches that were finished, since one file's point is judged often."""
        return {}

    def _proved(self, report: Report, budget: Budget) -> TreeProver | None:
        """Return the tree's search, with its witnesses checked; or None if there is none."""
        known = evidence_of(report)
        is_settled = decide(replace(known, claim=None)).verdict in (Verdict.VERIFIED, *NO_OPTIMUM)
        if is_settled or report.verdict is Verdict.VERIFIED or ORIGINAL in report.checks:
            return None
        goal = None if budget.solver in LOCAL_SOLVERS else self._goal(report, budget)
        if goal is None or goal.deadline.has_passed or self._translated is None:
            return None
        if budget.tol not in self._provers:
            began = time.monotonic()
            try:
                prover = TreeProver(self.problem, self._translated, goal)
            except UnsupportedError:
                return None
            variables = self.problem.variables() if report.point else ()
            guess = {v.id: report.point[v] for v in variables if v in report.point}
            prover.run([guess] if guess and len(guess) == len(variables) else [], goal.max_solves)
            prover.check()
            if self.has_tree_dual and not prover.search.stop:
                prover.bound_dual(_DUAL_SECONDS, _DUAL_SOLVES)
            prover.seconds = time.monotonic() - began
            if prover.search.stop:
                return prover
            self._provers[budget.tol] = prover
        return self._provers[budget.tol]

    def _in_model(self, point: Point) -> Point:
        return {twin.id: point[own.id] for own, twin in self.model.originals}

    def _with_tree(self, own: Report, prover: TreeProver, budget: Budget) -> Report:
        if ORIGINAL in own.checks:
            return own
        report, (lower, upper, *_) = (
            with_tree(own, prover.tree, prover.why_open),
            prover.tree.bounds,
        )
        floor, proof = evidence_of(report).primal_floor, prover.proof(_READING)
        sections: list[Section | Deferred[Sequence[Section]]] = []
        if floor is not None and floor.basis is Basis.EXACT:
            report = replace(report, notes=tuple(n for n in report.notes if n not in self._doubts))
            sections.append(replace(proof._section(), detail=True))
        if report.verdict is Verdict.INFEASIBLE:
            report = with_conflict(report, own, self.model, budget)
        elif report.verdict is Verdict.GAP and report.optimal and not prover.search.stop:
            sections += perturbation_plot(self.problem, prover, report)
        status, value = (
            "stopped" if prover.search.stop else "closed",
            nearest(prover.tree.minimized.lower),
        )
        run = Run(
            "global search", "tree", {}, status, prover.seconds, 0, self.sense * value, "proved"
        )
        prover.seconds = 0.0  # A search that is used again is not another run.
        return replace(
            report,
            proved=ProvedBounds(
                as_float(lower, upward=False), as_float(upper, upward=True), proof.reasons
            ),
            runs=(*report.runs, *[run] * bool(run.time)),
            _sections=(*sections, *report._sections),
        )


def _is_beaten(evidence: Evidence, prover: TreeProver) -> bool:
    """Return whether the tree's search has a clearly better point than the report's."""
    if prover.tree.minimized.upper == -inf:
        return False
    value = prover.search.points.value + prover.search.form.constant
    return (
        evidence.upper is None or value < evidence.upper.value - evidence.tol * evidence.scale / 4
    )
