"""Support vector machines, verified both ways on top of the generic core."""

from duality.svm.report import Classifier, SvmReport
from duality.svm.verification import verify

__all__ = ["Classifier", "SvmReport", "verify"]
