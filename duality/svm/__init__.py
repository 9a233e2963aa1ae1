"""Support vector machines: verified both ways, fitted exactly, and audited.

Names are imported on first use, so that `SVC` works without loading CVXPY.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duality.svm.auditing import AuditReport, audit
    from duality.svm.classifier import Classifier
    from duality.svm.estimator import SVC
    from duality.svm.report import SvmReport
    from duality.svm.verification import verify

__all__ = ["SVC", "AuditReport", "Classifier", "SvmReport", "audit", "verify"]

_HOMES = {
    "SVC": "estimator",
    "AuditReport": "auditing",
    "Classifier": "classifier",
    "SvmReport": "report",
    "audit": "auditing",
    "verify": "verification",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"duality.svm.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'duality.svm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
