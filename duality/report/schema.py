"""The JSON keys of a saved report, version 1. Keys may be added, but never renamed or dropped.

Each key is also the name of the attribute that is saved under it, and that `load` restores.
"""

from collections.abc import Mapping
from typing import Any

from duality.judge.checks import Check

_REPORT = (
    *("verdict", "summary", "primal_value", "dual_value", "checks", "point", "evidence"),
    *("constraints", "runs", "solvers", "slater", "local", "proved", "notes", "title"),
    *("sections", "problems", "provenance"),
)
_SVM = (
    *(*_REPORT, "svm", "overlap", "history", "features", "test_accuracy", "boundary"),
    "training_accuracy",
)
_AUDIT = (
    *(*_SVM, "optimum", "optimal_value", "gap", "excess", "distance"),
    *("false_support", "missing_support", "pairs", "changed_predictions"),
)
KINDS = {"report": _REPORT, "svm": _SVM, "audit": _AUDIT}
SOLVER = ("solver", "verdict", "primal_value", "dual_value", "checks", "evidence")
CONSTRAINT = ("label", "multiplier", "price", "slack", "gap", "active", "degenerate", "names")
RUN = ("side", "solver", "settings", "status", "time", "polish_steps", "value", "finding")


def report_data(kind: str, report: Any) -> dict[str, Any]:
    """Return the values that are saved for a report of this kind."""
    data = {"kind": kind, **_attributes(report, KINDS[kind])}
    data["checks"] = _checks(report.checks)
    data["runs"] = [_attributes(each, RUN) for each in report.runs]
    data["solvers"] = [
        _attributes(s, SOLVER) | {"checks": _checks(s.checks)} for s in report.solvers
    ]
    data["constraints"] = [_constraint(each) for each in report.constraints]
    return data


def _attributes(record: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: getattr(record, key) for key in keys}


def _checks(checks: Mapping[str, Check]) -> dict[str, dict[str, Any]]:
    return {
        name: _attributes(each, ("passed", "value", "tolerance")) for name, each in checks.items()
    }


def _constraint(result: Any) -> dict[str, Any]:
    parts = result.multiplier
    whole = parts[0] if len(parts) == 1 else parts
    return _attributes(result, CONSTRAINT) | {"multiplier": whole, "parts": len(parts)}
