"""`duality.svm.verify`: the generic checks on an SVM, and one more on its support vectors."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from duality.api.inputs import model_of
from duality.checks.budget import Budget, budgets
from duality.checks.cones import violation
from duality.checks.describe import describe
from duality.checks.judge import Check, Verdict
from duality.checks.measure import Balance, DualPoint
from duality.checks.report import NamedPoint, Report, merged
from duality.checks.results import ConstraintResult
from duality.checks.search import Search
from duality.checks.tolerances import DEFAULT_TOL
from duality.derive.derivation import Derivation, derive_dual
from duality.derive.exposition import Exposition
from duality.errors import UnsupportedError
from duality.model.arrays import Array
from duality.model.values import Values
from duality.render.document import Section, Table, figure
from duality.solve.side import quietly
from duality.svm import formulations
from duality.svm.report import SvmReport, classifier, classifier_section, remarks, rows_text
from duality.svm.sample import Sample, prepare
from duality.svm.support import Support, recover

_PROBES = 3


@quietly()
def verify(
    X: Any,
    y: Any,
    *,
    C: float = 1.0,
    kernel: str = "linear",
    sample_weight: Any = None,
    solver: str | Sequence[str] | None = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
) -> SvmReport:
    """Solve an SVM's primal and its dual separately, and check that they agree.

    `C=inf` is the hard margin. Of the two labels in `y`, the greater is the positive class.
    """
    if not isinstance(kernel, str) or kernel.lower() != "linear":
        raise UnsupportedError(f"the kernel {kernel} is not supported; only linear is")
    turns = budgets(solver, tol, time_limit)
    sample = prepare(X, y, C, sample_weight)
    derivation = derive_dual(model_of(formulations.primal(sample), freeze=True))
    exposition = Exposition(derivation)
    reports = [_solve(sample, derivation, exposition, budget) for budget in turns]
    report = merged(reports)
    if report.svm is None:
        return report
    section = classifier_section({each.solvers[0].solver: each for each in reports}, report.svm)
    return replace(report, sections=(section, *report.sections))


def _support(sample: Sample, balance: Balance, tol: float) -> Support:
    point = {v.name(): balance.primal.point[v.id] for v in balance.primal.model.variables}
    return recover(sample, point["w"], float(point["b"]), balance.dual.multipliers(0)[0], tol)


def _solve(
    sample: Sample, derivation: Derivation, exposition: Exposition, budget: Budget
) -> SvmReport:
    def agrees(balance: Balance) -> bool:
        return max(_support(sample, balance, budget.tol).errors.values()) <= budget.tol

    outcome = Search(derivation, budget, agrees).run()
    generic = describe(outcome, exposition, budget.solver)
    margin = "Hard-margin SVM" if sample.is_hard else f"Soft-margin SVM, C = {sample.C:g}"
    report = SvmReport(**{each.name: getattr(generic, each.name) for each in fields(Report)})
    report = replace(
        report,
        title=f"{margin}: {sample.size} points, {sample.X.shape[1]} features",
        constraints=tuple(_in_input_rows(sample, each) for each in report.constraints),
    )
    if outcome.ray is not None:
        return _inseparable(report, sample, outcome.ray)
    if outcome.balance is None:
        return report
    return _with_classifier(report, sample, derivation, outcome.balance, budget.tol)


def _in_input_rows(sample: Sample, result: ConstraintResult) -> ConstraintResult:
    """Rows of weight 0 were left out of the problem, and come back as inactive."""
    fills = {"price": 0.0, "slack": np.inf, "gap": 0.0, "active": False, "degenerate": False}
    spread: dict[str, Any] = {k: sample.spread(getattr(result, k), v) for k, v in fills.items()}
    return replace(result, multiplier=(spread["price"],), **spread)


def _with_classifier(
    report: SvmReport, sample: Sample, derivation: Derivation, balance: Balance, tol: float
) -> SvmReport:
    support = _support(sample, balance, tol)
    found = classifier(sample, support)
    by_hand, mismatch = compare_duals(sample, derivation, balance.dual.multipliers(0)[0])
    checks = dict(report.checks)
    checks["strong_duality"] = Check(max(checks["strong_duality"].value, mismatch), tol)
    checks["support_vectors"] = Check(max(support.errors.values()), tol)
    verdict, summary = report.verdict, report.summary
    if verdict is Verdict.VERIFIED and not all(check.passed for check in checks.values()):
        apart = [name for name, error in support.errors.items() if error > tol] or ["dual problem"]
        verdict = Verdict.INCONCLUSIVE
        summary = f"the values agree, but the two sides differ on the {', '.join(apart)}."
    elif verdict is Verdict.VERIFIED:
        summary += f" The {len(found.support)} support vectors alone give the classifier."
    values = {"b": np.asarray(report.point["b"] - report.point["w"] @ sample.centre)}
    if not sample.is_hard:
        values["xi"] = sample.spread(report.point["xi"])
    agreement = (
        f"The dual written by hand is {figure(by_hand)} at this α. There and at {_PROBES} random "
        f"α, it differs from the derived dual by {mismatch:.1g} in objective and constraints."
    )
    return replace(
        report,
        verdict=verdict,
        summary=summary,
        checks=checks,
        solvers=(replace(report.solvers[0], verdict=verdict, checks=checks),),
        point=NamedPoint({**report.point, **values}),
        notes=(*report.notes, *remarks(found, support)),
        sections=(Section("Dual by hand", (agreement,)), *report.sections),
        svm=found,
    )


def compare_duals(sample: Sample, derivation: Derivation, alpha: Array) -> tuple[float, float]:
    """The dual by hand at α, and its largest relative difference from the derived one."""
    problems = formulations.dual(sample), derivation.problem()
    if any([v.shape for v in each.variables()] != [alpha.shape] for each in problems):
        return np.nan, np.inf

    def profile(at: Array) -> list[Array]:
        """For each dual, its objective and then how far each row is missed, sorted."""
        found = []
        for problem in problems:
            values = Values({problem.variables()[0].id: at})
            missed = (violation(each, [values(each.expr)]).ravel() for each in problem.constraints)
            found.append(
                np.append(values(problem.objective.expr), np.sort(np.concatenate([*missed])))
            )
        return found

    # The probes fall below 0, inside the box and above C, so that each constraint shows.
    unit = sample.caps if not sample.is_hard else 1.0 + alpha.max()
    probes = np.random.default_rng(0).uniform(-1, 2, (_PROBES, len(alpha))) * unit
    mismatch = 0.0
    for at in (alpha, *probes):
        by_hand, derived = profile(at)
        if by_hand.shape != derived.shape:
            return np.nan, np.inf
        scale = np.abs(by_hand) + np.abs(at).sum() + np.finfo(float).tiny
        mismatch = max(mismatch, float(np.max(np.abs(by_hand - derived) / scale)))
    return float(profile(alpha)[0][0]), mismatch


def _inseparable(report: SvmReport, sample: Sample, ray: DualPoint) -> SvmReport:
    """The ray's weights average each class's rows to one and the same point."""
    weights = ray.multipliers(0)[0]
    overlap = tuple(int(row) for row in sample.rows[weights > 0])
    shares = 2 * weights / weights.sum()
    rows = tuple(
        (str(row), str(sample.classes[int(sign > 0)]), f"{share:.6g}")
        for row, sign, share in zip(sample.rows, sample.y, shares, strict=True)
        if share > 0
    )
    remark = (
        "With these weights, from the dual ray, each class's rows average to the same point. "
        "No hyperplane can put that point on both of its sides."
    )
    more = [f"The first 20 of {len(rows)} rows are shown."] * (len(rows) > 20)
    table = Table(("row", "class", "weight"), rows[:20], (0, 2))
    return replace(
        report,
        summary=f"the classes are not linearly separable: rows {rows_text(overlap)} overlap. "
        "A finite C gives a soft margin.",
        sections=(
            Section("The overlap", (remark, *more, table)),
            *(s for s in report.sections if s.detail),
        ),
        overlap=overlap,
    )
