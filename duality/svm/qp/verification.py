"""Verifying an SVM with a general solver: the generic checks, and one on its support vectors."""

from dataclasses import replace
from typing import Any

import numpy as np

from duality.api.inputs import model_of
from duality.convex.describe import describe_as
from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.exposition.derivation import Exposition
from duality.model.arrays import Array
from duality.optimality.checks import Check
from duality.optimality.evidence import weakest
from duality.optimality.points import DualPoint, PrimalDualPair
from duality.optimality.verdict import Verdict
from duality.render.document import Section, Table, figure
from duality.report.building import grounds_of, revised
from duality.report.report import NamedPoint
from duality.report.results import ConstraintResult
from duality.solve.budget import Budget
from duality.svm.checks import kernel_basis
from duality.svm.classifier import classifier
from duality.svm.gap import Fit
from duality.svm.overlap import Overlap, find_overlap
from duality.svm.partition import partition_of
from duality.svm.qp import formulations
from duality.svm.qp.formulations import PROBES, FeatureTable, compare_duals, feature_table
from duality.svm.qp.recovery import Agreement, agreement_of
from duality.svm.report import (
    SideResult,
    SvmReport,
    inseparable,
    remarks,
    verified_summary,
    without_dual_bound,
)
from duality.svm.sample import Sample
from duality.svm.solvers.projection import feasible, stretched


class QpVerifier:
    """An SVM whose dual is derived once, and then solved by any number of solvers."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.table = sample, feature_table(sample)
        self.is_linear = sample.kernel.name == "linear"
        self.derivation = derive_dual(
            model_of(formulations.primal_problem(self.table), freeze=True)
        )
        self.exposition = Exposition(self.derivation.model)

    def solve(self, budget: Budget) -> SvmReport:
        """The report on what the budget's solver finds on the two sides."""

        def agrees(pair: PrimalDualPair) -> bool:
            return max(self._agreement(pair, budget.tol).errors.values()) <= budget.tol

        outcome = Search(self.derivation, budget, wanted=agrees).run()
        report = describe_as(SvmReport, outcome, self.exposition, budget.solver)
        report = replace(report, constraints=tuple(map(self._in_input_rows, report.constraints)))
        is_open = outcome.verdict is Verdict.INCONCLUSIVE
        if outcome.ray is not None or (is_open and self.sample.is_hard):
            overlap = self._overlap(outcome.ray)
            if overlap is not None or outcome.ray is not None:
                return self._inseparable(report, overlap, budget.tol)
        if outcome.pair is None:
            return replace(report, point=NamedPoint({}))
        return self._with_classifier(report, outcome.pair, budget.tol)

    def _agreement(self, pair: PrimalDualPair, tol: float) -> Agreement:
        return agreement_of(self.table, *_primal_point(pair), pair.dual.multipliers(0)[0], tol)

    def _in_input_rows(self, result: ConstraintResult) -> ConstraintResult:
        """Rows of weight 0 were left out of the problem, and come back as inactive."""
        fills = {"price": 0.0, "slack": np.inf, "gap": 0.0, "active": False, "degenerate": False}
        spread: dict[str, Any] = {
            name: self.sample.spread(getattr(result, name), fill) for name, fill in fills.items()
        }
        return replace(result, multiplier=(spread["price"],), **spread)

    def _overlap(self, ray: DualPoint | None) -> Overlap | None:
        """Φ has lost the kernel's smallest directions, so a ray on it is only a lead."""
        if ray is None or not self.is_linear:
            return find_overlap(self.sample, np.arange(len(self.sample.y)))
        weights = ray.multipliers(0)[0]
        rows = np.flatnonzero(weights > 0)
        return Overlap(rows, weights[rows], ray.error)

    def _inseparable(self, report: SvmReport, overlap: Overlap | None, tol: float) -> SvmReport:
        """The report on an overlap; or with none, on a ray that no overlap bears out."""
        solver = report.solvers[0].solver
        detail = tuple(section for section in report.sections if section.detail)
        if overlap is None:
            solvers = (replace(report.solvers[0], primal_value=np.nan, dual_value=np.nan),)
            runs = tuple(replace(run, finding="unconfirmed") for run in report.runs)
            report = replace(report, primal_value=np.nan, dual_value=np.nan, constraints=())
            return without_dual_bound(
                replace(report, solvers=solvers, runs=runs, _sections=detail),
                "any margin is too thin to compute in float64, though the classes are not shown "
                "to overlap. A finite C gives a soft margin.",
            )
        found = inseparable(self.sample, overlap, solver, tol)
        sections = (*found.sections, *detail)
        return replace(found, runs=report.runs, _sections=sections, _problems=report.problems)

    def _with_classifier(self, report: SvmReport, pair: PrimalDualPair, tol: float) -> SvmReport:
        sample, table, (w, b) = self.sample, self.table, _primal_point(pair)
        agreement = self._agreement(pair, tol)
        beta = feasible(sample.problem, sample.y * agreement.alpha)
        fit = stretched(Fit.at(sample.problem, beta, w if self.is_linear else None))
        found, errors = classifier(sample, fit, partition_of(sample, fit)), dict(agreement.errors)
        by_hand, mismatch = compare_duals(table, self.derivation, pair.dual.multipliers(0)[0])
        b -= float(w @ table.centre)
        if not self.is_linear:
            # The solvers saw only Φ, so their answer is held against the kernel itself.
            apart = np.abs(fit.scores - (table.X + table.centre) @ w)
            errors["kernel"] = float(np.max(apart / np.maximum(np.abs(fit.scores), 1.0)))
            mismatch = max(mismatch, abs(fit.dual - report.dual_value) / fit.scale)
        checks = dict(report.checks)
        checks["strong_duality"] = Check(max(checks["strong_duality"].value, mismatch), tol)
        checks["support_vectors"] = Check(max(errors.values()), tol)
        point = {"w": w} if self.is_linear else {"beta": sample.spread(fit.beta)}
        point["b"] = np.asarray(b)
        if not sample.is_hard:
            point["xi"] = sample.spread(report.point["xi"])
        words = (
            f"The dual written by hand is {figure(by_hand)} at this α. There and at {PROBES} "
            f"random α, it differs from the derived dual by {mismatch:.1g} in objective and "
            "constraints."
        )
        solver, is_flat = report.solvers[0].solver, np.isinf(found.margin)
        margins = [np.inf if is_flat else 1 / np.linalg.norm(each) for each in (w, agreement.w)]
        own_b, own_w = agreement.b - agreement.w @ table.centre, agreement.w
        if not self.is_linear:
            margins[1], own_b = found.margin, found.b
        report = replace(
            report,
            point=NamedPoint(point),
            _sections=(Section("Dual by hand", (words,)), *report._sections),
            svm=found,
            _answers=(
                SideResult(solver, "primal", margins[0], b, w if self.is_linear else None),
                SideResult(
                    *(solver, "dual", margins[1], own_b),
                    *(own_w if self.is_linear else None, found.partition),
                ),
            ),
        )
        evidence = replace(grounds_of(report), checks=checks)
        if evidence.lower is not None:
            basis = weakest(evidence.lower.basis, kernel_basis(sample))
            evidence = replace(evidence, lower=replace(evidence.lower, basis=basis))
        if report.verdict is Verdict.VERIFIED:
            report = replace(report, summary=verified_summary(report.primal_value, found))
        names = ", ".join(name for name, e in errors.items() if e > tol) or "dual problem"
        report = revised(
            report, evidence, f"the values agree, but the two sides differ on the {names}."
        )
        if report.verdict is not Verdict.VERIFIED:
            return report
        return replace(report, notes=(*report.notes, *remarks(found)))


def derivation_for(sample: Sample) -> tuple[list[Section], Table | None]:
    """The sections of the derivation. They show no numbers, so five made-up rows will do."""
    upper_bounds = np.arange(2.0, 7.0) if np.ptp(sample.upper_bounds) > 0 else np.full(5, 2.0)
    upper_bounds = np.full(5, np.inf) if sample.is_hard else upper_bounds
    X, name = np.arange(1.0, 11.0).reshape(5, 2), "X" if sample.kernel.name == "linear" else "Phi"
    table = FeatureTable(
        X, (-1.0) ** np.arange(5), upper_bounds, np.zeros(2), sample.has_intercept, name
    )
    exposition = Exposition(model_of(formulations.primal_problem(table), freeze=True))
    # The last section lists the symbols' shapes, which are the stand-in's.
    return exposition.sections()[:-1], exposition.side_by_side()


def _primal_point(pair: PrimalDualPair) -> tuple[Array, float]:
    point = {v.name(): pair.primal.point[v.id] for v in pair.primal.model.variables}
    return point["w"], float(point.get("b", 0.0))
