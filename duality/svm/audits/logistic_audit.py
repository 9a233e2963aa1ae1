"""The audit of one fitted logistic regression against the optimum of its own problem."""

import numpy as np

from duality.judge.checks import as_checks
from duality.judge.evidence import Evidence
from duality.paper.typeset.document import Section, Table
from duality.report.from_evidence import build_report
from duality.report.named_point import NamedPoint
from duality.svm.audits.findings import (
    MODEL,
    AuditReport,
    Effect,
    Finding,
    is_settled,
    mismatch_finding,
    name_of_best,
    summary_of,
)
from duality.svm.audits.parts import LogisticPart
from duality.svm.svm_report import rows_text
from duality.svm.verification.instance import slack_of


def judge_logistic(part: LogisticPart, tol: float) -> Finding:
    """Audit one logistic regression. The model keeps no dual point, so the optimum's is used."""
    problem, (W, b) = part.problem, part.problem.search()
    loss, P = problem.centred, problem.dual_point(W, b)
    claim = loss.upper_bound(part.W, problem.centred_intercept(part.W, part.b))
    upper, lower = loss.upper_bound(W, problem.centred_intercept(W, b)), loss.lower_bound(P)
    value, best, dual = claim.value, upper.value, lower.value if lower else np.nan
    errors = {
        "weak_duality": np.maximum(dual - value, 0.0) / best,
        "strong_duality": abs(value - dual) / best,
        "stationarity": float(np.sum((part.W.T - loss.X.T @ loss.multipliers(P)) ** 2)) / 2 / best,
        "dual_feasibility": loss.imbalance(P),
    }
    checks, title = as_checks(errors, tol), f"Audit of a fitted model. {part.title}"
    evidence = Evidence(tol=tol, scale=best, checks=checks, upper=upper, lower=lower, claim=claim)
    original, slack = part.original, slack_of(evidence)
    if mismatch := (
        original.primal_mismatch(part.W, part.b, value, slack)
        or original.primal_mismatch(W, b, best, slack)
        or (original.dual_mismatch(P, dual, slack) if lower else None)
    ):
        return mismatch_finding(title, mismatch, tol)
    values = np.array([part.X @ part.W.T + part.b, part.X @ W.T + b])
    classes = values[:, :, 0] > 0 if len(W) == 1 else values.argmax(axis=2)
    effect, excess = Effect(values[:, :, -1], classes[0] != classes[1]), value / best - 1
    distance = float(np.linalg.norm(part.W - W) / (np.linalg.norm(W) or 1.0))
    name = name_of_best(evidence)
    borrowed = f"The model keeps no multipliers, so the dual value is that of {name}."
    measures = (
        (f"its objective above {name}, relatively", f"{excess:.2e}"),
        ("‖w − w*‖ / ‖w*‖", f"{distance:.2e}"),
        (f"rows that {name} classifies otherwise", rows_text(effect.changed_rows)),
    )
    report = build_report(
        AuditReport,
        evidence,
        solver=MODEL,
        summary=summary_of(evidence, dual, excess, effect),
        title=title,
        values=(value, dual),
        point=NamedPoint(
            {"w": part.W.squeeze(0) if len(W) == 1 else part.W, "b": part.b.squeeze()}
        ),
        notes=(*part.notes, borrowed),
        sections=(Section(f"The model against {name}", (Table(("measure", "value"), measures),)),),
        optimal_value=best if is_settled(evidence) else np.nan,
        gap=errors["strong_duality"],
        excess=excess,
        distance=distance,
        changed_predictions=effect.changed_rows,
    )
    return Finding(report, effect)
