"""Verifying an SVM with a general solver: the generic checks, and one on its support vectors.

The solver sees a table of features, which for a kernel is only an approximate factor Φ of K. So its
answer is mapped back to the sample, and the bounds are computed on K itself.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.judge.checks import Check, failures, unmeasured
from duality.judge.points import DualPoint, PrimalDualPair
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.paper.exposition import Exposition
from duality.paper.typeset.document import Section, figure
from duality.report.named_point import NamedPoint
from duality.report.results import ConstraintResult
from duality.report.tables import multipliers_section
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.outcome_report import describe_as
from duality.search.user_input import model_of
from duality.svm.classifier import Classifier
from duality.svm.problem.gap import Fit
from duality.svm.problem.machine import ONE_CLASS, SLACKS
from duality.svm.problem.overlap import Overlap, certify, find_overlap
from duality.svm.qp import formulations
from duality.svm.qp.classifier_recovery import Agreement, agreement_of
from duality.svm.qp.formulations import PROBES, compare_duals, feature_table
from duality.svm.solvers.feasible_rounding import feasible, scale_to_margin
from duality.svm.solvers.fit_advice import remedies
from duality.svm.svm_report import SideResult, SvmReport
from duality.svm.verification.fit_report import (
    inconclusive_report,
    overlap_report,
    report_on_fit,
    with_runs,
)
from duality.svm.verification.instance import Instance


class QpVerifier:
    """An SVM whose dual is derived once, and then solved by any number of solvers."""

    def __init__(self, instance: Instance) -> None:
        self.instance, self.sample = instance, instance.sample
        self.table = feature_table(self.sample)
        self.is_linear = self.sample.kernel.name == "linear"
        self.derivation = derive_dual(
            model_of(formulations.primal_problem(self.table), freeze=True)
        )
        self.exposition = Exposition(self.derivation.model)

    def solve(self, budget: Budget) -> SvmReport:
        """Solve the primal and the dual with the budget's solver, and return the report."""

        def agrees(pair: PrimalDualPair) -> bool:
            return max(self._agreement(pair, budget.tol).errors.values()) <= budget.tol

        outcome = Search(self.derivation, budget, wanted=agrees).run()
        on_table = describe_as(SvmReport, outcome, self.exposition, budget.solver)
        solver, tol = on_table.solvers[0].solver, budget.tol
        if self.sample.is_hard and outcome.verdict is not Verdict.VERIFIED:
            overlap = self._overlap(outcome.ray)
            if overlap is not None or outcome.verdict is Verdict.INFEASIBLE:
                return with_runs(overlap_report(self.instance, overlap, solver, tol), outcome.runs)
        advice = self._advice(budget, outcome.ran_out_of_time)
        if outcome.pair is None:
            summary = f"no usable pair of points was found. {advice}"
            report = inconclusive_report(SvmReport, summary, unmeasured(tol), solver, tol)
        else:
            report = self._with_classifier(on_table, outcome.pair, tol, advice)
        return with_runs(report, outcome.runs)

    def _advice(self, budget: Budget, ran_out_of_time: bool) -> str:
        sample = self.sample
        ways = ["a longer time limit"] if ran_out_of_time else []
        ways += [] if budget.solver is None else ["naming no solver, so that others are tried"]
        ways.append(remedies(sample.X, sample.kernel.name, sample.machine, sample.is_hard))
        return f"Try {', or '.join(ways)}."

    def _agreement(self, pair: PrimalDualPair, tol: float) -> Agreement:
        return agreement_of(self.table, _primal_point(pair), self._alpha(pair), tol)

    def _alpha(self, pair: PrimalDualPair) -> Array:
        copies = range(self.sample.machine.copies)
        return np.concatenate([pair.dual.multipliers(k)[0] for k in copies])

    def _in_input_rows(self, result: ConstraintResult) -> ConstraintResult:
        """Expand a constraint's results to all input rows. Rows of weight 0 show as inactive."""
        fills = {"price": 0.0, "slack": np.inf, "gap": 0.0, "active": False, "degenerate": False}
        spread: dict[str, Any] = {
            name: self.sample.spread(getattr(result, name), fill) for name, fill in fills.items()
        }
        return replace(result, multiplier=(spread["price"],), **spread)

    def _overlap(self, ray: DualPoint | None) -> Overlap | None:
        """Return an overlap of the classes: the solver's dual ray, or one that a search finds.

        With a kernel the ray is not used, since Φ has lost K's smallest directions.
        """
        if ray is not None and self.is_linear:
            weights = ray.multipliers(0)[0]
            if certify(self.sample, own := Overlap(np.flatnonzero(weights), weights[weights != 0])):
                return own
        return find_overlap(self.sample, np.arange(len(self.sample.y)))

    def _with_classifier(
        self, on_table: SvmReport, pair: PrimalDualPair, tol: float, advice: str
    ) -> SvmReport:
        """Build the report on the fit that the primal-dual pair gives.

        `on_table` is the generic report on that pair, for the problem on the table of features.
        """
        sample, table, (w, b, rho) = self.sample, self.table, _primal_point(pair)
        agreement, solver = self._agreement(pair, tol), on_table.solvers[0].solver
        beta = feasible(sample.problem, sample.problem.y * agreement.alpha)
        # With no support vector, w is exactly 0.
        fit = scale_to_margin(
            Fit.at(sample.problem, beta, w if self.is_linear and beta.any() else None)
        )
        evidence, errors = self.instance.evidence(fit, tol), dict(agreement.errors)
        by_hand, mismatch = compare_duals(table, self.derivation, self._alpha(pair))
        if not self.is_linear:
            apart = np.abs(fit.scores - ((table.X + table.centre) @ w)[sample.points])
            errors["kernel"] = float(np.max(apart / np.maximum(np.abs(fit.scores), fit.unit)))
            mismatch = max(mismatch, abs(fit.dual - pair.dual.value) / fit.scale)
        checks = dict(on_table.checks)
        gaps = [each["strong_duality"].value for each in (checks, evidence.checks)]
        is_feasible = {"primal_feasibility", "dual_feasibility"}.isdisjoint(failures(checks))
        checks["strong_duality"] = Check(max(*gaps, mismatch) if is_feasible else np.inf, tol)
        checks["support_vectors"] = Check(max(errors.values()), tol)
        if names := ", ".join(name for name, error in errors.items() if error > tol):
            advice = f"The two sides differ on the {names}. {advice}"
        report = report_on_fit(self.instance, fit, replace(evidence, checks=checks), solver, advice)
        if (found := report.svm) is None:
            return report
        words = (
            f"The dual written by hand is {figure(by_hand)} at this α. There and at {PROBES} "
            f"random α, it differs from the derived dual by {mismatch:.1g} in objective and "
            "constraints."
        )
        by_dual = self._side(solver, "dual", (agreement.w, agreement.b, agreement.rho), found)
        if not self.is_linear:
            by_dual = replace(by_dual, margin=found.margin, b=found.b)
        by_primal = self._side(solver, "primal", (w, b, rho), found)
        if report.verdict is Verdict.VERIFIED:
            report = self._with_pair(report, on_table, (w, b, rho))
        return replace(
            report,
            _sections=(Section("Dual by hand", (words,)), *report._sections),
            _answers=(by_primal, replace(by_dual, partition=found.partition)),
        )

    def _with_pair(
        self, report: SvmReport, on_table: SvmReport, primal: tuple[Array, float, float]
    ) -> SvmReport:
        """Put the solver's own optimal b, ρ, ξ and multipliers into a verified report."""
        (w, b, rho), table, point = primal, self.table, dict(report.point)
        own = {"b": b - w @ table.centre + table.problem.level, "rho": rho}
        point |= {name: np.asarray(own[name]) for name in own if name in point}
        point |= {
            name: self.sample.spread(on_table.point[name]) for name in SLACKS if name in point
        }
        constraints = tuple(map(self._in_input_rows, on_table.constraints))
        return replace(
            report,
            point=NamedPoint(point),
            constraints=constraints,
            notes=(*on_table.notes, *report.notes) if on_table.evidence else report.notes,
            _sections=(*report._sections, *multipliers_section(constraints, 1.0)),
        )

    def _side(
        self, solver: str, side: str, point: tuple[Array, float, float], found: Classifier
    ) -> SideResult:
        """Return the primal's or the dual's (w, b, ρ) in the user's coordinates."""
        (w, b, rho), table = point, self.table
        width = 1.0 if self.sample.mass is None else rho
        margin = np.inf if np.isinf(found.margin) else float(width / np.linalg.norm(w))
        b = -rho if found.kind == ONE_CLASS else b - w @ table.centre + table.problem.level
        return SideResult(solver, side, margin, float(b), w if self.is_linear else None)


def _primal_point(pair: PrimalDualPair) -> tuple[Array, float, float]:
    point = {v.name(): pair.primal.point[v.id] for v in pair.primal.model.variables}
    return point["w"], float(point.get("b", 0.0)), float(point.get("rho", 0.0))
