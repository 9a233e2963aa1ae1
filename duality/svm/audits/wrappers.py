"""Finding the fitted models inside pipelines, searches, one-against-rest and calibration."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from duality.model.arrays import Array
from duality.runtime.errors import InputError, UnsupportedError
from duality.svm.audits.kernel_models import KERNEL_MODELS, read_kernel_model
from duality.svm.audits.linear_models import LINEAR_MODELS, read_linear_model
from duality.svm.audits.parts import ALONE, Data, Ensemble, Part, one_against_rest, require_classes
from duality.svm.audits.pipelines import final_step_data
from duality.svm.audits.refits import as_fitted, running_estimators
from duality.svm.kernels.gram import as_dense
from duality.svm.problem.arguments import labels_of

_TAKEN = (
    "SVC, NuSVC, SVR, OneClassSVM, LinearSVC, SGDClassifier or LogisticRegression, alone or in a "
    "Pipeline, search, FrozenEstimator, OneVsRestClassifier or CalibratedClassifierCV"
)
_UNWEIGHTED = (
    "The sample weights did not reach the model inside its wrapper, so it was fitted without them, "
    "and is audited without them."
)


def read_model(model: Any, data: Data) -> Part:
    """Return the problems that the model was to solve on this data, and its answers."""
    name = type(model).__name__
    if isinstance(model, FrozenEstimator):
        return _read_frozen(model.estimator, data)
    if hasattr(model, "best_estimator_"):
        return read_model(model.best_estimator_, _inside(model, data))
    if hasattr(model, "cv_results_") and hasattr(model, "refit"):
        raise InputError(f"the {name} holds no fitted model; fit it with refit=True")
    if isinstance(model, Pipeline):
        with running_estimators:
            final, notes = final_step_data(model, _inside(model, data))
        return _noted(read_model(model[-1], final), *notes)
    readers = {
        KERNEL_MODELS: partial(_read_innermost, read_kernel_model),
        LINEAR_MODELS: partial(_read_innermost, read_linear_model),
        (OneVsRestClassifier,): _read_one_vs_rest,
        (CalibratedClassifierCV,): _read_calibrated,
    }
    reader: Any = next((each for kinds, each in readers.items() if isinstance(model, kinds)), None)
    if reader is None:
        raise UnsupportedError(f"audit takes a fitted {_TAKEN}, not a {name}")
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"the {name} is not fitted yet") from None
    part: Part = reader(model, data)
    return part


def _noted(part: Part, *notes: str) -> Part:
    return replace(part, notes=(*part.notes, *notes))


def _has_own_fit(model: Any) -> bool:
    """Tell whether the model's `fit` is other code than the libraries' whose meaning we know."""
    owner = next((each for each in type(model).__mro__ if "fit" in vars(each)), object)
    return owner.__module__.partition(".")[0] not in ("sklearn", "imblearn", "duality")


def _inside(wrapper: Any, data: Data) -> Data:
    """Return the data for the model inside a wrapper."""
    if _has_own_fit(wrapper):
        name = type(wrapper).__name__
        data = data.doubting(
            f"the {name} has its own fit method, which may change the data. {ALONE}"
        )
    return replace(data, is_wrapped=True)


def _read_innermost(reader: Callable[[Any, Data], Part], model: Any, data: Data) -> Part:
    """Read an SVM or a linear model, with the weights that really reached it."""
    found = as_fitted(model, data)
    if _has_own_fit(model):
        found = found.doubting(
            f"the {type(model).__name__} has its own fit method, which may change the problem. "
            "Audit a model of the class that it extends"
        )
    part = replace(reader(model, found), doubts=found.doubts)
    return part if found.weights is data.weights else _noted(part, _UNWEIGHTED)


def _read_frozen(model: Any, data: Data) -> Part:
    """Read a model that was fitted beforehand, so that no wrapper around it gave it any data."""
    if data.is_wrapped:
        data = data.doubting(
            "the frozen model was fitted before its wrapper, perhaps to other rows or with other "
            f"sample weights. {ALONE}"
        )
    return read_model(model, data)


def _read_one_vs_rest(model: Any, data: Data) -> Part:
    if model.multilabel_:
        columns = as_dense(data.y).astype(int)
        if columns.shape != (shape := (len(data.weights), len(model.estimators_))):
            raise InputError(f"y has shape {columns.shape}, where the model's has {shape}")
    else:
        labels = labels_of(data.y, len(data.weights))
        require_classes(model, labels)
        columns = (labels[:, None] == model.classes_[-len(model.estimators_) :]).astype(int)
    classes = model.classes_[-len(model.estimators_) :]
    # It takes weights only through metadata routing, where the model's request decides.
    data = replace(_inside(model, data), passes_weights=False, is_shared=True)
    parts = [
        replace(read_model(each, replace(data, y=column)), name=f"{label} against the rest")
        for label, each, column in zip(classes, model.estimators_, columns.T, strict=True)
        if np.ptp(column[data.rows])
    ]
    whole = Ensemble("labels", parts) if model.multilabel_ else one_against_rest(parts)
    return replace(whole, contents=_contents(parts))


def _read_calibrated(model: Any, data: Data) -> Part:
    """Read a CalibratedClassifierCV: a model for each fold, or one that was fitted to all rows."""
    inner = [each.estimator for each in model.calibrated_classifiers_]
    note = "Predictions are counted before calibration, which is not audited."
    takes_weights = has_fit_parameter(inner[0], "sample_weight")
    data = replace(_inside(model, data), passes_weights=data.passes_weights and takes_weights)
    if getattr(model, "cv", None) == "prefit":
        return _noted(_read_frozen(inner[0], data), note)
    if isinstance(model.estimator, FrozenEstimator):
        return _noted(read_model(inner[0], data), note)
    labels = labels_of(data.y, len(data.weights))
    if model.method == "temperature" and labels.dtype.kind == "U":
        # This method numbers such labels before it fits.
        require_classes(model, labels)
        data = replace(data, y=np.searchsorted(model.classes_, labels))
    if not model.ensemble:
        return _noted(read_model(inner[0], data), note)
    cv = check_cv(model.cv, labels[data.rows], classifier=True)
    with running_estimators:
        folds = _folds(cv, data.fitted_rows(data.X), labels[data.rows], len(inner))
    if not type(cv).__module__.startswith("sklearn."):
        name = type(cv).__name__
        data = data.doubting(f"the {name} may have drawn other folds in the fit. Give cv as a list")
    parts = [
        replace(
            read_model(each, replace(data, rows=data.rows[rows], is_shared=True)),
            name=f"fold {number}",
        )
        for number, (each, rows) in enumerate(zip(inner, folds, strict=True))
    ]
    return Ensemble("folds", parts, notes=(note,), contents=_contents(parts))


def _folds(cv: Any, X: Any, labels: Array, count: int) -> list[Array]:
    """Draw the training rows of the `count` folds again, or raise if that cannot be done."""
    if getattr(cv, "shuffle", True) and not isinstance(getattr(cv, "random_state", 0), Integral):
        raise UnsupportedError(
            "the folds were drawn at random, and cannot be drawn again; give cv a whole number as "
            "its random_state"
        )
    try:
        folds = [np.arange(len(labels))[rows] for rows, _ in cv.split(X, labels)]
    except (ValueError, IndexError) as error:
        raise UnsupportedError(
            f"the folds cannot be drawn again ({error}); give cv as a list"
        ) from None
    if len(folds) != count:
        raise UnsupportedError("the folds cannot be drawn again; give cv as a list")
    if any(len(np.unique(rows)) < len(rows) for rows in folds):
        raise UnsupportedError(f"a fold has the same row twice. {ALONE}")
    return folds


def _contents(parts: list[Part]) -> tuple[Any, ...]:
    return tuple(array for part in parts for array in part.contents)
