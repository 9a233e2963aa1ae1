"""A scikit-learn estimator that stands in for SVC, and closes the duality gap."""

import math
import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from duality.errors import InputError
from duality.model.arrays import Array
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import KernelFunction, kernel_for
from duality.svm.one_vs_one import groups, pairs, votes
from duality.svm.overlap import Overlap
from duality.svm.sample import (
    ClassWeight,
    Sample,
    Training,
    as_points,
    class_factors,
    upper_bounds_of,
    weights_of,
)
from duality.svm.solvers.training import fastest, train
from duality.svm.solvers.watch import Monitor, memory_of
from duality.svm.threads import all_cores

_FOLDS = 5
#: `as_points` checks the values, and names the place of a bad one.
_TABLE = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}


@dataclass(frozen=True, eq=False)
class _Solved:
    """What is kept of one pair's fit. `rows` are the input rows of its support vectors."""

    rows: Array
    beta: Array
    w: Array | None
    b: float
    gap: float
    monitor: Monitor


class SVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """C-support vector classification, solved to a recomputed duality gap.

    The parameters and fitted attributes are those of `sklearn.svm.SVC`, but for these.

    Parameters
    ----------
    tol : the relative duality gap to reach. A ConvergenceWarning says when it was not.
    fit_intercept : whether the decision function has a constant term.
    shrinking : accepted, and without effect.

    Attributes
    ----------
    duality_gap_ : (primal − dual) / dual; with several classes, the largest over the pairs.
    history_ : for each pair of classes, the bounds on its optimum along the way.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-9,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        fit_intercept: bool = True,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.fit_intercept = fit_intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A sample weight multiplies that row's C, so a weight of 2 is the row twice."""
        self._require_valid()
        X, y = validate_data(self, X, y, **_TABLE)
        if y.dtype.kind not in "biuU" and not (y.dtype.kind == "f" and np.all(y == y.round())):
            check_classification_targets(y)  # It takes as long as a small fit.
        table, weights = as_points(X), weights_of(sample_weight, len(y))
        names, codes = np.unique(y, return_inverse=True)
        upper_bounds = upper_bounds_of(self.C, y, weights, self.class_weight)
        kernel = kernel_for(table, weights, self.kernel, self.gamma, self.degree, self.coef0)
        training = Training(table, codes, upper_bounds, kernel, bool(self.fit_intercept))
        present = training.classes
        if len(present) < 2:
            raise InputError("an SVM needs two classes or more with some weight, and y has 1 class")
        with all_cores():
            solved = [
                self._solve(training.pair(present[each.negative], present[each.positive]), names)
                for each in pairs(len(present))
            ]
        self.classes_, self._kernel, self.shape_fit_ = names[present], kernel, X.shape
        self.class_weight_ = class_factors(self.class_weight, names, codes, weights)[present]
        self._keep(solved, X, np.searchsorted(present, codes))
        self._calibrated = (
            self._calibrate(X, y, weights * (upper_bounds > 0)) if self.probability else None
        )
        if self.fit_status_:
            is_cut = any(each.monitor.is_spent for each in solved)
            advice = "Raise max_iter" if is_cut else "Standardize the features, or lower C"
            message = f"the relative duality gap is {self.duality_gap_:.1e}, above tol. {advice}."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _require_valid(self) -> None:
        if not (isinstance(self.tol, Real) and self.tol > 0):
            raise InputError(f"tol must be a positive number, not {self.tol}")
        if not (isinstance(self.max_iter, Integral) and self.max_iter >= -1):
            raise InputError(f"max_iter must be a whole number, or -1, not {self.max_iter}")
        if (shape := self.decision_function_shape) not in ("ovr", "ovo"):
            raise InputError(f"decision_function_shape must be ovr or ovo, not {shape}")
        if self.break_ties and shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is ovo")

    def _solve(self, sample: Sample, names: Array) -> _Solved:
        solver, memory = fastest(sample), memory_of(self.cache_size)
        sample.test_kernel(max(math.isqrt(int(memory) // 8), 100))
        most = math.inf if self.max_iter < 0 else self.max_iter
        monitor = Monitor(self.tol, memory, max_iterations=most, verbose=self.verbose, name=solver)
        fit = train(sample, solver, monitor)
        if isinstance(fit, Overlap):
            first, second = names[sample.classes]
            raise InputError(
                f"no hard margin separates classes {first} and {second}: "
                f"rows {', '.join(map(str, sample.rows[fit.rows][:20]))} overlap. Use a finite C"
            )
        used = np.flatnonzero(fit.beta)
        rows, b = sample.rows[used], fit.b - fit.shift
        return _Solved(rows, fit.beta[used], fit.w, b, fit.relative_gap, monitor)

    def _keep(self, solved: list[_Solved], X: Any, codes: Array) -> None:
        count, used = len(self.classes_), np.zeros(len(codes), dtype=bool)
        for each in solved:
            used[each.rows] = True
        support = np.flatnonzero(used)
        support = support[np.argsort(codes[support], kind="stable")]
        places = np.zeros(len(codes), dtype=int)
        places[support] = range(len(support))
        coefficients = np.zeros((count - 1, len(support)))
        for pair, each in zip(pairs(count), solved, strict=True):
            for own, line in pair.lines():
                is_own = codes[each.rows] == own
                coefficients[line, places[each.rows[is_own]]] = each.beta[is_own]
        self.support_ = support.astype(np.int32)
        self.n_support_ = np.bincount(codes[support], minlength=count).astype(np.int32)
        is_precomputed = self._kernel.name == "precomputed"
        self.support_vectors_ = np.empty((0, 0)) if is_precomputed else X[support]
        self.dual_coef_ = sp.csr_matrix(coefficients) if sp.issparse(X) else coefficients
        self.intercept_ = np.array([each.b for each in solved])
        self._w = None if solved[0].w is None else np.array([each.w for each in solved])
        self.n_iter_ = np.array([each.monitor.iterations for each in solved])
        self.history_ = [tuple(each.monitor.history) for each in solved]
        self.duality_gap_ = max(each.gap for each in solved)
        self.fit_status_ = int(self.duality_gap_ > self.tol)

    @property
    def coef_(self) -> Any:
        """w for each pair of classes. As in scikit-learn, it is sparse after a sparse fit."""
        check_is_fitted(self)
        if self._w is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return sp.csr_matrix(self._w) if sp.issparse(self.dual_coef_) else self._w

    def _pairwise(self, X: Any) -> Array:
        check_is_fitted(self)
        X = as_points(validate_data(self, X, reset=False, **_TABLE))
        if self._w is not None:
            return np.asarray(X @ self._w.T + self.intercept_)
        decisions = np.tile(self.intercept_, (X.shape[0], 1))
        if not len(self.support_):
            return decisions
        coefficients, rows = as_dense(self.dual_coef_), np.arange(X.shape[0])
        if self._kernel.name == "precomputed":
            gram = self._kernel.gram(X[:, self.support_], None)
        else:
            gram = self._kernel.gram(X, as_points(self.support_vectors_))
        with all_cores():
            if len(coefficients) == 1:
                return np.asarray(decisions + gram.scores(coefficients[0])[:, None])
            sums = [gram.times(rows, g, coefficients[:, g].T) for g in groups(self.n_support_)]
        for pair in pairs(len(self.classes_)):
            decisions[:, pair.number] += sum(sums[own][:, line] for own, line in pair.lines())
        return decisions

    def decision_function(self, X: Any) -> Array:
        """Each row's decision value. With ovr, each class's wins plus under ⅓ for confidence."""
        decisions = self._pairwise(X)
        if len(self.classes_) == 2:
            return decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        wins, sums = votes(decisions, len(self.classes_))
        return np.asarray(wins + sums / (3 * (np.abs(sums) + 1)))

    def predict(self, X: Any) -> Array:
        """The class of each row, by the votes of the pairs."""
        wins, sums = votes(self._pairwise(X), len(self.classes_))
        scores = wins + self.break_ties * sums / (3 * (np.abs(sums) + 1))
        return np.asarray(self.classes_[np.argmax(scores, axis=1)])

    def _calibrate(self, X: Any, y: Array, weights: Array) -> Any:
        """Platt's sigmoid, fitted to cross-validated decision values."""
        from sklearn.calibration import CalibratedClassifierCV
        from sklearn.model_selection import StratifiedKFold

        counts = [np.count_nonzero(weights[y == label]) for label in np.unique(y)]
        if min(counts) < 2:
            raise InputError("probability=True needs two rows or more, with weight, of each class")
        plain = clone(self).set_params(probability=False, decision_function_shape="ovr")
        folds = StratifiedKFold(min(_FOLDS, *counts), shuffle=True, random_state=self.random_state)
        return CalibratedClassifierCV(plain, cv=folds, ensemble=False).fit(X, y, weights)

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, from Platt's sigmoid."""
        check_is_fitted(self)
        if self._calibrated is None:
            raise InputError("predict_proba needs a fit with probability=True")
        return np.asarray(
            self._calibrated.predict_proba(validate_data(self, X, reset=False, **_TABLE))
        )

    @available_if(lambda self: self.probability)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))
