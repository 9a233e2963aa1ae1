"""Advice for the user when a fit does not reach the duality gap that was asked for."""

from typing import Any

import numpy as np

from duality.svm.kernels.centring import sample_rows
from duality.svm.kernels.gram import as_dense
from duality.svm.problem.machine import Machine

#: Data whose largest typical entry lies between these gains little from being standardized.
_MODERATE = (0.01, 50.0)


def remedies(X: Any, kernel: str, machine: Machine, is_hard: bool) -> str:
    """Return what to try, such as "standardized features, or a smaller C".

    Standardizing is advised only if the features are badly scaled.
    """
    seen = sample_rows(X)
    largest = float(np.max(as_dense(abs(seen).mean(axis=0))))
    is_raw = kernel != "precomputed" and not _MODERATE[0] <= largest <= _MODERATE[1]
    price = "a larger ν" if machine.has_nu else "a finite C" if is_hard else "a smaller C"
    return f"standardized features, or {price}" if is_raw else price
