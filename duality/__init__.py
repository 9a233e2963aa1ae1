"""Lagrangian duals, and checks that duality and the KKT conditions really hold.

Names are imported on first use, so that the command line starts without loading CVXPY.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from duality.errors import DualityError

if TYPE_CHECKING:
    from duality import svm
    from duality.api.dual import Dual, dualize
    from duality.api.lagrangian import Lagrangian
    from duality.api.verdicts import assert_optimal, check, verify
    from duality.archive.loading import load
    from duality.formats.problems.reading import read
    from duality.model.functions import NonlinearProblem
    from duality.optimality.verdict import Verdict
    from duality.proof.programs import prove
    from duality.proof.result import Proof
    from duality.report.report import Report
    from duality.study.comparison import Comparison
    from duality.study.sweep import compare

__all__ = [
    "Comparison",
    "Dual",
    "DualityError",
    "Lagrangian",
    "NonlinearProblem",
    "Proof",
    "Report",
    "Verdict",
    "assert_optimal",
    "check",
    "compare",
    "dualize",
    "load",
    "prove",
    "read",
    "svm",
    "verify",
]

_HOMES = {
    "Dual": "api.dual",
    "dualize": "api.dual",
    "Lagrangian": "api.lagrangian",
    "assert_optimal": "api.verdicts",
    "check": "api.verdicts",
    "verify": "api.verdicts",
    "Verdict": "optimality.verdict",
    "Report": "report.report",
    "read": "formats.problems.reading",
    "NonlinearProblem": "model.functions",
    "load": "archive.loading",
    "prove": "proof.programs",
    "Proof": "proof.result",
    "compare": "study.sweep",
    "Comparison": "study.comparison",
}


def __getattr__(name: str) -> Any:
    if name == "svm":
        return import_module("duality.svm")
    if name in _HOMES:
        return getattr(import_module(f"duality.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'duality' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
