"""Confirming which data reached a wrapped model, by fitting a copy of it again.

A fitted wrapper does not record where its sample weights went. That depends on whether metadata
routing was on, and on the names under which they were passed. But if a copy of the model, fitted to
some data, has the model's decision values, then that data is what it was given.
"""

import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from duality.runtime.global_state import Shared
from duality.svm.audits.parts import ALONE, Data

#: A copy reproduces the model if their decision values differ by at most this share.
_REPRODUCED = 1e-9
#: A solver that is random reproduces nothing. The unexpected weights are then taken only if their
#: fit is this many times nearer to the model.
_CLEARLY = 10.0


@Shared
@contextmanager
def running_estimators() -> Iterator[None]:
    """Run the user's estimators with no warnings, and restore the global random generators.

    The filters are replaced, since scikit-learn's `Parallel` cannot copy that of `quietly`.
    """
    of_numpy, of_python = np.random.get_state(), random.getstate()
    try:
        with warnings.catch_warnings():
            warnings.resetwarnings()
            warnings.simplefilter("ignore")
            yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)


def as_fitted(model: Any, data: Data) -> Data:
    """Return the data with the weights that reached the model, and only the doubts that remain."""
    readings = [data]
    if data.is_wrapped and np.any(data.weights != 1):
        request = model.get_metadata_routing().fit.requests.get("sample_weight")
        if isinstance(request, str):
            data = data.doubting(f"the model takes its sample weights from {request}. {ALONE}")
        readings = [data, replace(data, weights=np.ones(len(data.weights)))]
        if not (data.passes_weights if request is None else request):
            readings.reverse()
    elif not data.doubts:
        return data
    distances = []
    for reading in readings:
        with running_estimators:
            distances.append(_distance_of_refit(model, reading))
        if distances[-1] <= _REPRODUCED:
            return replace(reading, doubts=())
    return readings[-1] if _CLEARLY * distances[-1] < distances[0] else readings[0]


def _distance_of_refit(model: Any, data: Data) -> float:
    """Return how far the decision values of a copy, fitted to this data, are from the model's."""
    method = "decision_function" if hasattr(model, "decision_function") else "predict"
    try:
        X, weights = data.fitted_rows(data.X), data.weights[data.rows]
        given = {"sample_weight": weights} if np.any(weights != 1) else {}
        copy = clone(model).fit(X, data.fitted_rows(data.y), **given)
        theirs, ours = (getattr(each, method)(X) for each in (model, copy))
        return float(np.abs(theirs - ours).max() / (np.abs(theirs).max() or 1.0))
    except (ValueError, TypeError, IndexError):  # It cannot have been fitted to this data.
        return np.inf
