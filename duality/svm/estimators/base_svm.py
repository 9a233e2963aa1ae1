"""The base class of the four estimators: input checks, fitted attributes and decision values."""

import math
import warnings
from collections.abc import Callable
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.svm.estimators.many_fits import Figures, Limits, Problems, solve
from duality.svm.kernels.definiteness import (
    SINGLE_PRECISION,
    negative_eigenvalue,
    require_symmetric,
)
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import Kernel, kernel_for
from duality.svm.problem.arguments import as_points, weights_of
from duality.svm.problem.machine import Machine
from duality.svm.problem.sample import Training
from duality.svm.solvers.fit_advice import remedies
from duality.svm.solvers.watch import Progress, memory_of

#: `as_points` checks the values, and names the place of a bad one.
_TABLE = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
#: A kernel is tested for definiteness on this share of the rows, within these limits. A larger test
#: would take longer than the fit.
_TESTED_SHARE, _TESTED_ROWS = 1 / 8, (100, 2000)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """An SVM with scikit-learn's parameters and fitted attributes, solved to a duality gap."""

    #: The training inputs of a kernel function, if they are no table: strings or graphs, say.
    _items: list[Any] | None = None

    def _machine(self) -> Machine:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags

    def _limits(self) -> Limits:
        if not (isinstance(self.tol, Real) and float(self.tol) > 0):
            raise InputError(f"tol must be a positive number, not {self.tol}")
        if not (isinstance(self.max_iter, Integral) and int(self.max_iter) >= -1):
            raise InputError(f"max_iter must be a whole number, or -1, not {self.max_iter}")
        most = math.inf if self.max_iter < 0 else int(self.max_iter)
        return Limits(float(self.tol), memory_of(self.cache_size), most, bool(self.verbose))

    def _validate_fit_input(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, Any, Array, Kernel]:
        """Validate and return X, y, the weights and the kernel.

        For one class, y is "no_validation".
        """
        self._items = list(X) if callable(self.kernel) and not _is_table(X) else None
        found = validate_data(self, self._as_table(X), y, **_TABLE)
        X, y = found if isinstance(found, tuple) else (found, np.ones(found.shape[0]))
        table, name = as_points(X), self.kernel if self._items is None else "precomputed"
        weights = weights_of(sample_weight, len(y))
        kernel = kernel_for(table, weights, name, self.gamma, self.degree, self.coef0)
        self._was_spmatrix = sp.isspmatrix(X)
        return table, y, weights, kernel

    def _as_table(self, X: Any) -> Any:
        """Return X, or for inputs that are no table, their kernel values against `_items`."""
        function: Callable[[Any, Any], Any] = self.kernel
        return X if self._items is None else function(X, self._items)

    def _fit_without_classes(self, training: Training) -> None:
        """Fit an SVM that has no classes: a regression, or a one-class SVM."""
        rows = np.flatnonzero(training.upper_bounds)
        problem = Problems(np.array([0, len(rows)]), rows, training.labels[rows], rows < 0)
        answers = solve(training, problem, self._limits(), np.array([]))
        if training.machine.has_nu and answers.is_flat[0]:
            raise training.machine.no_margin(np.array([]))
        used = np.flatnonzero(answers.coefficients)
        self.n_support_ = np.array([len(used)], dtype=np.int32)
        self._set_fitted(training, rows[used], answers.coefficients[None, used], answers)
        self.n_iter_: Any = int(answers.iterations[0])

    def _no_margin(self, figures: Figures, number: int, classes: Array) -> InputError:
        """Return the error for a ν-SVM that ended with no margin, so that it cannot be scaled."""
        if 0 <= self.max_iter <= figures.iterations[number] and figures.gaps[number] > self.tol:
            return InputError(f"no margin was found in {self.max_iter} steps. Raise max_iter")
        return self._machine().no_margin(classes)

    def _set_fitted(
        self, training: Training, support: Array, dual_coef: Array, answers: Figures
    ) -> None:
        """Set the fitted attributes, and warn if the gap is not closed."""
        X, self._kernel, self._w = training.X, training.kernel, answers.w
        self.shape_fit_, self.support_ = X.shape, support.astype(np.int32)
        vectors = np.empty((0, 0)) if self._kernel.name == "precomputed" else X[support]
        self.support_vectors_ = vectors
        if self._was_spmatrix and sp.issparse(vectors):
            self.support_vectors_ = sp.csr_matrix(vectors)
        self.dual_coef_ = sp.csr_matrix(dual_coef) if sp.issparse(X) else dual_coef
        self.intercept_, self.n_iter_ = answers.b, answers.iterations
        self._bounds, self._histories = answers.bounds, answers.histories
        self.__dict__.pop("history_", None)
        self.duality_gap_ = float(answers.gaps.max())
        self.fit_status_ = int(not self.duality_gap_ <= self.tol)
        what = "the relative duality gap is"
        if (least := _negative_eigenvalue(training, support)) is not None:
            what = "the relative error in the KKT conditions is"
            warnings.warn(
                f"the kernel is not positive semidefinite: it has an eigenvalue of {least:.3g} or "
                "less. The fit is only a stationary point, and there is no duality gap to report.",
                stacklevel=3,
            )
        if self.fit_status_:
            is_hard = bool(np.isinf(training.upper_bounds).any())
            advice = f"Try {remedies(X, self._kernel.name, training.machine, is_hard)}"
            advice = "Raise max_iter" if 0 <= self.max_iter <= answers.iterations.max() else advice
            message = f"{what} {self.duality_gap_:.1e}, above tol. {advice}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if least is not None:
            self.duality_gap_, self._histories = math.nan, dict.fromkeys(range(len(answers.b)), ())

    @cached_property
    def history_(self) -> list[tuple[Progress, ...]]:
        """For each SVM, the bounds on its optimum along the way. A small one has only the last."""
        ends = zip(np.ravel(self.n_iter_).tolist(), self._bounds.tolist(), strict=True)
        return [
            self._histories.get(number, (Progress(steps, *bounds),))
            for number, (steps, bounds) in enumerate(ends)
        ]

    @property
    def coef_(self) -> Any:
        """w for each SVM, which cannot be changed. It is sparse after a sparse fit."""
        check_is_fitted(self)
        if self._w is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef: Any = sp.csr_matrix(self._w) if sp.issparse(self.dual_coef_) else self._w.view()
        (coef.data if sp.issparse(coef) else coef).flags.writeable = False
        return coef

    @property
    def _gamma(self) -> float:
        """γ as a number, under the name that tools for scikit-learn's models look for."""
        return float(self._kernel.gamma)

    def _points(self, X: Any) -> Any:
        """Validate new points for prediction."""
        check_is_fitted(self)
        return as_points(validate_data(self, self._as_table(X), reset=False, **_TABLE))

    def _values(self, X: Any) -> Array:
        """Return the decision value of each validated point, for an estimator with one SVM."""
        if self._w is not None:
            return np.asarray(X @ self._w[0] + self.intercept_[0])
        vectors, coefficients = self._vectors(), as_dense(self.dual_coef_)[0]
        return self._kernel.expansion(X, vectors, self.support_, coefficients) + float(
            self.intercept_[0]
        )

    def _vectors(self) -> Any:
        vectors = self.support_vectors_
        return as_points(vectors) if vectors.shape[0] else vectors


def _is_table(X: Any) -> bool:
    if hasattr(X, "shape"):
        return len(X.shape) != 1
    try:
        return np.asarray(X, dtype=float).ndim == 2
    except (TypeError, ValueError):
        return False


def _negative_eigenvalue(training: Training, support: Array) -> float | None:
    """Return a negative eigenvalue of K beyond float32's rounding, or None.

    Only some rows are tested, the support vectors first.
    """
    kernel, X = training.kernel, training.X
    if kernel.is_always_psd:
        return None
    keys = np.random.default_rng(0).random(X.shape[0]) + (training.upper_bounds == 0)
    keys[support] -= 1
    rows = np.sort(np.argsort(keys)[: int(np.clip(_TESTED_SHARE * len(keys), *_TESTED_ROWS))])
    rows = rows[keys[rows] < 1]
    K = kernel.gram(X, X).block(rows, rows)
    require_symmetric(K, rows, SINGLE_PRECISION)
    return negative_eigenvalue(K, SINGLE_PRECISION)
