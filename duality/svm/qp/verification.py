"""Verifying an SVM with a general solver: the generic checks, and one on its support vectors."""

from dataclasses import replace
from functools import lru_cache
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
from duality.svm.classifier import Classifier, classifier
from duality.svm.gap import Fit
from duality.svm.kernels.kernel import Kernel
from duality.svm.machine import ONE_CLASS, SLACKS, Machine
from duality.svm.overlap import Overlap, find_overlap
from duality.svm.partition import partition_of
from duality.svm.qp import formulations
from duality.svm.qp.formulations import PROBES, FeatureTable, compare_duals, feature_table
from duality.svm.qp.recovery import Agreement, agreement_of
from duality.svm.report import (
    SideResult,
    SvmReport,
    inseparable,
    point_of,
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
        return agreement_of(self.table, _primal_point(pair), self._alpha(pair), tol)

    def _alpha(self, pair: PrimalDualPair) -> Array:
        copies = range(self.sample.machine.copies)
        return np.concatenate([pair.dual.multipliers(k)[0] for k in copies])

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
        sample, table, (w, b, rho) = self.sample, self.table, _primal_point(pair)
        agreement = self._agreement(pair, tol)
        beta = feasible(sample.problem, sample.problem.y * agreement.alpha)
        fit = stretched(Fit.at(sample.problem, beta, w if self.is_linear else None))
        found, errors = classifier(sample, fit, partition_of(sample, fit)), dict(agreement.errors)
        by_hand, mismatch = compare_duals(table, self.derivation, self._alpha(pair))
        if not self.is_linear:
            # The solvers saw only Φ, so their answer is held against the kernel itself.
            apart = np.abs(fit.scores - ((table.X + table.centre) @ w)[sample.points])
            errors["kernel"] = float(np.max(apart / np.maximum(np.abs(fit.scores), fit.unit)))
            mismatch = max(mismatch, abs(fit.dual - report.dual_value) / fit.scale)
        checks = dict(report.checks)
        checks["strong_duality"] = Check(max(checks["strong_duality"].value, mismatch), tol)
        checks["support_vectors"] = Check(max(errors.values()), tol)
        point = dict(point_of(sample, fit))
        own = {"b": b - w @ table.centre + table.problem.level, "rho": rho}
        point |= {name: np.asarray(own[name]) for name in own if name in point}
        point |= {name: sample.spread(report.point[name]) for name in SLACKS if name in point}
        words = (
            f"The dual written by hand is {figure(by_hand)} at this α. There and at {PROBES} "
            f"random α, it differs from the derived dual by {mismatch:.1g} in objective and "
            "constraints."
        )
        solver = report.solvers[0].solver
        by_dual = self._side(solver, "dual", (agreement.w, agreement.b, agreement.rho), found)
        if not self.is_linear:
            by_dual = replace(by_dual, margin=found.margin, b=found.b)
        report = replace(
            report,
            point=NamedPoint(point),
            _sections=(Section("Dual by hand", (words,)), *report._sections),
            svm=found,
            _answers=(
                self._side(solver, "primal", (w, b, rho), found),
                replace(by_dual, partition=found.partition),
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

    def _side(
        self, solver: str, side: str, point: tuple[Array, float, float], found: Classifier
    ) -> SideResult:
        """One side's (w, b, ρ), in the user's coordinates."""
        (w, b, rho), table = point, self.table
        width = 1.0 if self.sample.mass is None else rho
        margin = np.inf if np.isinf(found.margin) else float(width / np.linalg.norm(w))
        b = -rho if found.kind == ONE_CLASS else b - w @ table.centre + table.problem.level
        return SideResult(solver, side, margin, float(b), w if self.is_linear else None)


def derivation_for(sample: Sample) -> tuple[list[Section], Table | None]:
    """The sections of the derivation."""
    C = sample.upper_bounds
    prices = (
        (2.0, 3.0, 4.0, 5.0, 6.0)
        if C.min() < C.max()
        else (C[0] if C[0] in (1, np.inf) else 2.0,) * 5
    )
    kernel = Kernel("linear" if sample.kernel.name == "linear" else "rbf")
    return _derivation(sample.machine, kernel, sample.has_intercept, prices)


@lru_cache(maxsize=8)
def _derivation(
    machine: Machine, kernel: Kernel, has_intercept: bool, prices: tuple[float, ...]
) -> tuple[list[Section], Table | None]:
    """It shows no numbers, so five made-up rows will do."""
    X, rows = np.arange(1.0, 11.0).reshape(5, 2), np.arange(5)
    y = np.ones(5) if machine.kind == ONE_CLASS else (-1.0) ** rows
    settings = kernel, has_intercept, machine, 5 * machine.nu if machine.has_nu else None
    table = FeatureTable(Sample(X, y, np.array(prices), rows, 5, rows, *settings), X, np.zeros(2))
    exposition = Exposition(model_of(formulations.primal_problem(table), freeze=True))
    # The last section lists the symbols' shapes, which are the stand-in's.
    return exposition.sections()[:-1], exposition.side_by_side()


def _primal_point(pair: PrimalDualPair) -> tuple[Array, float, float]:
    point = {v.name(): pair.primal.point[v.id] for v in pair.primal.model.variables}
    return point["w"], float(point.get("b", 0.0)), float(point.get("rho", 0.0))
