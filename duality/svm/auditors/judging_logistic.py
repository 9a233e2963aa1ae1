"""One fitted logistic regression, held against the optimum of its own problem."""

import numpy as np

from duality.optimality.checks import as_checks
from duality.optimality.evidence import Basis, Bound, Claim, Evidence
from duality.optimality.tolerances import ROUNDING
from duality.render.document import Section, Table
from duality.report.building import build_report
from duality.report.report import NamedPoint
from duality.svm.auditors.findings import MODEL, AuditReport, Effect, Finding, summary_of
from duality.svm.auditors.parts import LogisticPart
from duality.svm.report import rows_text


def judge_logistic(part: LogisticPart, tol: float) -> Finding:
    """The audit of one logistic regression. The dual point is the optimum's, as it keeps none."""
    problem, (W, b) = part.problem, part.problem.search()
    value, best, dual = problem.primal(part.W, part.b), problem.primal(W, b), problem.dual(W, b)
    errors = {
        "weak_duality": max(dual.value - value, 0.0) / best,
        "strong_duality": abs(value - dual.value) / best,
        "stationarity": float(np.sum((part.W - dual.W) ** 2)) / 2 / best,
        "dual_feasibility": dual.imbalance,
    }
    evidence = Evidence(
        tol=tol,
        scale=best,
        checks=as_checks(errors, tol),
        upper=Bound(best, Basis.ROUNDING, ROUNDING * best),
        lower=Bound(dual.value, Basis.ROUNDING) if dual.imbalance <= ROUNDING else None,
        claim=Claim(value, Basis.ROUNDING, ROUNDING * value),
    )
    values = np.array([part.X @ part.W.T + part.b, part.X @ W.T + b])
    classes = values[:, :, 0] > 0 if len(W) == 1 else values.argmax(axis=2)
    effect, excess = Effect(values[:, :, -1], classes[0] != classes[1]), value / best - 1
    distance = float(np.linalg.norm(part.W - W) / (np.linalg.norm(W) or 1.0))
    measures = (
        ("its objective above the optimum, relatively", f"{excess:.2e}"),
        ("‖w − w*‖ / ‖w*‖", f"{distance:.2e}"),
        ("rows that the optimum classifies otherwise", rows_text(effect.changed_rows)),
    )
    is_settled = evidence.lower is not None and best - dual.value <= tol * best
    report = build_report(
        AuditReport,
        evidence,
        solver=MODEL,
        summary=summary_of(evidence, excess, effect),
        title=f"Audit of a fitted model. {part.title}",
        values=(value, dual.value),
        point=NamedPoint(
            {"w": part.W.squeeze(0) if len(W) == 1 else part.W, "b": part.b.squeeze()}
        ),
        notes=(*part.notes, "The model keeps no multipliers, so the dual value is the optimum's."),
        sections=(
            Section("The model against the optimum", (Table(("measure", "value"), measures),)),
        ),
        optimal_value=best if is_settled else np.nan,
        gap=errors["strong_duality"],
        excess=excess,
        distance=distance,
        changed_predictions=effect.changed_rows,
    )
    return Finding(report, effect)
