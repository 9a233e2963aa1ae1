"""Finding the fitted models inside pipelines, searches, one-against-rest and calibration."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from duality.runtime.errors import InputError, UnsupportedError
from duality.svm.audits.kernel_models import KERNEL_MODELS, read_kernel_model
from duality.svm.audits.linear_models import LINEAR_MODELS, read_linear_model
from duality.svm.audits.parts import Data, Ensemble, Part, one_against_rest, require_classes
from duality.svm.kernels.gram import as_dense
from duality.svm.problem.arguments import labels_of

_TAKEN = "SVC, NuSVC, SVR, OneClassSVM, LinearSVC, SGDClassifier or LogisticRegression"


def read_model(model: Any, data: Data) -> Part:
    """Return the problems that the model was to solve on this data, and its answers."""
    if isinstance(model, FrozenEstimator):
        return read_model(model.estimator, data)
    if hasattr(model, "best_estimator_"):
        return read_model(model.best_estimator_, data)
    if isinstance(model, Pipeline):
        return read_model(model[-1], _transform(model, data))
    readers = {
        KERNEL_MODELS: read_kernel_model,
        LINEAR_MODELS: read_linear_model,
        (OneVsRestClassifier,): _read_one_vs_rest,
        (CalibratedClassifierCV,): _read_calibrated,
    }
    name = type(model).__name__
    reader = next((each for kinds, each in readers.items() if isinstance(model, kinds)), None)
    if reader is None:
        raise UnsupportedError(f"audit takes a fitted {_TAKEN}, alone or wrapped, not a {name}")
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"the {name} is not fitted yet") from None
    return reader(model, data)


def _transform(pipeline: Pipeline, data: Data) -> Data:
    try:
        return replace(data, X=pipeline[:-1].transform(data.X)) if len(pipeline) > 1 else data
    except (ValueError, TypeError, AttributeError) as error:
        reason = str(error).split("\n")[0]
        raise InputError(f"the pipeline cannot transform X: {reason}") from error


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
    if model.ensemble is False or isinstance(model.estimator, FrozenEstimator):
        part = read_model(inner[0], data)
        return replace(part, notes=(*part.notes, note))
    labels = labels_of(data.y, len(data.weights))[data.rows]
    cv = check_cv(model.cv, labels, classifier=True)
    if getattr(cv, "shuffle", True) and not isinstance(getattr(cv, "random_state", 0), Integral):
        raise UnsupportedError(
            "the folds were drawn at random, and cannot be drawn again; give cv a whole number as "
            "its random_state"
        )
    try:
        folds = [rows for rows, _ in cv.split(labels, labels)]
    except ValueError as error:
        raise UnsupportedError(f"the folds cannot be drawn again: {error}") from None
    if len(folds) != len(inner):
        raise UnsupportedError("the folds cannot be drawn again; give cv as a list")
    parts = [
        replace(read_model(each, replace(data, rows=data.rows[rows])), name=f"fold {number}")
        for number, (each, rows) in enumerate(zip(inner, folds, strict=True))
    ]
    return Ensemble("folds", parts, notes=(note,), contents=_contents(parts))


def _contents(parts: list[Part]) -> tuple[Any, ...]:
    return tuple(array for part in parts for array in part.contents)
