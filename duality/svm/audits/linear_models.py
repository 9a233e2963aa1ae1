"""Reading a fitted LinearSVC, SGDClassifier or LogisticRegression, each with its own objective.

All three minimize ½‖w‖² + Σ Cᵢ lossᵢ, up to a factor, and keep only w and b.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, SGDClassifier
from sklearn.svm import LinearSVC

from duality.model.arrays import Array
from duality.runtime.errors import InputError, UnsupportedError
from duality.svm.audits.logistic_problem import Logistic
from duality.svm.audits.parts import (
    OTHER_DATA,
    Data,
    LogisticPart,
    Part,
    SvmPart,
    one_against_rest,
    require_classes,
)
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import Kernel
from duality.svm.original.answer_check import OriginalLogistic
from duality.svm.original.plain_kernels import PlainKernel
from duality.svm.original.textbook_svm import Original, class_shares
from duality.svm.problem.arguments import as_points, class_factors, labels_of
from duality.svm.problem.gap import Fit
from duality.svm.problem.machine import Machine
from duality.svm.problem.sample import Training
from duality.svm.solvers.watch import memory_of

LINEAR_MODELS = (LinearSVC, SGDClassifier, LogisticRegression)
_LOSSES = {"hinge": "hinge", "squared_hinge": "squared hinge", "log_loss": "logistic loss"}
_MEMORY = memory_of(200)


@dataclass(frozen=True)
class _Objective:
    """A linear model's objective.

    If `scaling` is not 0, b is the penalized weight of a constant feature of that value.
    """

    loss: str
    C: float
    scaling: float = 0.0
    is_multinomial: bool = False
    notes: tuple[str, ...] = ()


def read_linear_model(model: Any, data: Data) -> Part:
    """Return the model's problem and its answer, or one for each class against the rest."""
    X, objective = as_points(data.X), _objective_of(model, len(data.rows))
    if X.shape[1] != model.coef_.shape[1]:
        raise InputError(f"X has {X.shape[1]} columns, not {model.coef_.shape[1]}; {OTHER_DATA}")
    labels, weights = labels_of(data.y, X.shape[0])[data.rows], data.weights[data.rows]
    require_classes(model, labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if strays := set(classes.tolist()) - set(model.classes_.tolist()):
        raise InputError(f"y has the label {strays.pop()!r}, which the model does not have")
    counted = np.ones(len(codes)) if isinstance(model, SGDClassifier) else weights
    # The first row is for the solvers. The second, computed apart, is for the original problem.
    factors = np.array(
        [
            class_factors(model.class_weight, classes, codes, counted)[codes],
            class_shares(labels, counted, model.class_weight),
        ]
    )
    problems = _Problems(model, objective, X, data)
    prices = objective.C * weights
    if len(classes) == 2 or objective.is_multinomial:
        whole = problems.part(codes, prices * factors, slice(None), classes)
    else:
        parts = []
        for k, label in enumerate(classes.tolist()):
            # Against the rest, only the positive class has its class weight.
            own, names = codes == k, np.array([f"not {label}", label], dtype=object)
            part = problems.part(
                own * 1, prices * np.where(own, factors, 1), slice(k, k + 1), names
            )
            parts.append(replace(part, name=f"{label} against the rest"))
        whole = one_against_rest(parts)
    return replace(
        whole, contents=(X, codes, prices * factors[0], model.coef_, np.ravel(model.intercept_))
    )


def _objective_of(model: Any, size: int) -> _Objective:
    name, scheme = type(model).__name__, getattr(model, "multi_class", None)
    loss, penalty = getattr(model, "loss", "log_loss"), getattr(model, "penalty", "deprecated")
    if penalty == "deprecated":  # Recent scikit-learn sets it by l1_ratio and C.
        penalty = "l1" if getattr(model, "l1_ratio", 0) else "l2"
    with np.errstate(divide="ignore"):
        is_sgd = isinstance(model, SGDClassifier)
        C = float(1 / np.float64(model.alpha * size)) if is_sgd else getattr(model, "C", 1.0)
    for is_so, what in (
        (isinstance(model, LogisticRegressionCV), "a C that it chooses itself"),
        (penalty != "l2" or np.isinf(C), "any penalty but the plain l2"),
        (loss not in _LOSSES, f"the loss {loss}"),
        (scheme == "crammer_singer", "crammer_singer"),
        (scheme == "multinomial" and len(model.classes_) == 2, "multinomial on two classes"),
        (getattr(model, "early_stopping", False), "early_stopping, which holds out unknown rows"),
    ):
        if is_so:
            raise UnsupportedError(f"audit does not take a {name} with {what}")
    if is_sgd:
        note = f"The values are {name}'s objective divided by alpha, so C = 1/(alpha × rows)."
        return _Objective(loss, C, notes=(note,))
    if isinstance(model, LogisticRegression) and model.solver != "liblinear":
        return _Objective(loss, C, is_multinomial=scheme != "ovr")
    if not model.fit_intercept:
        return _Objective(loss, C)
    note = (
        f"The objective is {name}'s own, which penalizes the intercept: b is the weight of a "
        f"constant feature {model.intercept_scaling:g}, the last of w. With a free intercept, as "
        "SVC has, the optimum is another."
    )
    return _Objective(loss, C, float(model.intercept_scaling), notes=(note,))


def _with_constant(value: float, X: Any) -> Any:
    """Append a column of this value to the table."""
    column = np.full((X.shape[0], 1), value)
    return sp.hstack([X, column], format="csr") if sp.issparse(X) else np.hstack([X, column])


class _Problems:
    """A linear model's problems, which differ in their labels and in each row's C."""

    def __init__(self, model: Any, objective: _Objective, X: Any, data: Data) -> None:
        self._objective, self._data, self._given = objective, data, X
        self._X, self._W = X, as_dense(model.coef_)
        self._b = np.zeros(len(self._W)) + model.intercept_
        self._has_intercept = bool(model.fit_intercept) and not objective.scaling
        words = [type(model).__name__, _LOSSES[objective.loss], f"C = {objective.C:g}"]
        if objective.scaling:
            self._X = as_points(_with_constant(objective.scaling, X))
            self._W, self._b = np.column_stack([self._W, self._b / objective.scaling]), 0 * self._b
            words.append("penalized intercept")
        self._title = f"{', '.join(words)}: {len(data.rows)} points, {X.shape[1]} features"

    def part(self, codes: Array, both: Array, lines: slice, names: Array) -> Part:
        """Return the problem with the labels `codes`, whose answer is in these `lines` of `coef_`.

        `both` has each row's Cᵢ twice: for the solvers, and for the check on the original problem.
        """
        prices, given = both
        objective, W, b = self._objective, self._W[lines], self._b[lines]
        X = self._data.fitted_rows(self._X)
        if objective.loss == "log_loss":
            problem = Logistic(X, codes, prices, self._has_intercept)
            plain = OriginalLogistic(X, codes, given, self._has_intercept)
            return LogisticPart(self._title, problem, plain, W, b, self._X, notes=objective.notes)
        machine = Machine(is_squared=objective.loss == "squared_hinge")
        training = Training(X, codes, prices, Kernel("linear"), self._has_intercept, machine)
        counts = np.flatnonzero(prices)
        sample = self._data.renumbered(training.sample(counts, 2.0 * codes[counts] - 1, names))
        fit = Fit.at(sample.problem, np.zeros(len(counts)), W[0], 0.0)
        fit = Fit(sample.problem, fit.beta, fit.scores, float(b[0]) + fit.shift, W[0])
        feature_map = partial(_with_constant, objective.scaling) if objective.scaling else None
        original = Original(
            *(
                self._X,
                self._data.expand_to_all_rows(names[codes]),
                self._data.expand_to_all_rows(given),
            ),
            kernel=PlainKernel(),
            positive=names[1],
            is_squared=objective.loss == "squared_hinge",
            fit_intercept=self._has_intercept,
        )
        return SvmPart(
            self._title,
            sample,
            original,
            fit,
            self._given,
            _MEMORY,
            False,
            feature_map,
            notes=objective.notes,
        )
