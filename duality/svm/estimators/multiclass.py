"""The base class of `SVC` and `NuSVC`: an SVM for each pair of classes, and their votes."""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.svm.estimators.base_svm import Estimator
from duality.svm.estimators.pairwise import FOLDS, fit_pairs
from duality.svm.estimators.probability import coupled
from duality.svm.kernels.gram import as_dense
from duality.svm.prediction.one_vs_one import groups, pair_classes, ranks, votes
from duality.svm.problem.arguments import class_factors
from duality.svm.problem.sample import Training
from duality.svm.threads import all_cores

#: scikit-learn's default for `probability`, which means False.
_UNSET = "deprecated"


class NoProbabilities(InputError, NotFittedError):  # type: ignore[misc]
    """Probabilities were asked of a model that was fitted without them."""


class OneVsOne(ClassifierMixin, Estimator):  # type: ignore[misc]
    """A one-against-one classifier."""

    #: A pickled estimator may hold a CalibratedClassifierCV here, in place of `probA_` and
    #: `probB_`.
    _calibrated: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit an SVM to each pair of classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training points, or with a precomputed kernel their kernel matrix.
        y : array-like of shape (rows,)
            The labels.
        sample_weight : array-like of shape (rows,), optional
            Multiplies each row's C, so a weight of 2 is the row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        limits, machine = self._limits(), self._machine()
        if (shape := self.decision_function_shape) not in ("ovr", "ovo"):
            raise InputError(f"decision_function_shape must be ovr or ovo, not {shape}")
        if isinstance(self.probability, str) and self.probability != _UNSET:
            raise InputError(f"probability must be True or False, not {self.probability!r}")
        X, y, weights, kernel = self._validate_fit_input(X, y, sample_weight)
        if y.dtype.kind not in "biuU" and not (y.dtype.kind == "f" and np.all(y == y.round())):
            check_classification_targets(y)  # It takes as long as a small fit.
        names, codes = np.unique(y, return_inverse=True)
        factors = class_factors(self.class_weight, names, codes, weights)
        present = np.flatnonzero(np.bincount(codes, weights) * factors)
        if len(present) < 2:
            raise InputError("an SVM needs two classes or more with some weight, and y has 1 class")
        labels = np.where(np.isin(codes, present), np.searchsorted(present, codes), -1)
        by_label = {-1: 0.0, **dict(enumerate(factors[present].tolist()))}
        training = Training.of(
            (X, labels, weights),
            *(kernel, machine, getattr(self, "C", 1.0)),
            None if self.class_weight is None else by_label,
            getattr(self, "fit_intercept", True),
        )
        if machine.has_nu:
            _require_feasible_nu(training, names[present])
        folds = self._folds(training) if self._has_probability() else None
        found = fit_pairs(training, limits, names[present], folds)
        if machine.has_nu and (flat := np.flatnonzero(found.figures.rho <= 0)).size:
            pair = names[present][pair_classes(len(present))[:, flat[0]]]
            raise self._no_margin(found.figures, flat[0], pair)
        support = np.flatnonzero(found.table.any(axis=0))
        support = support[np.argsort(labels[support], kind="stable")]
        self.classes_, self.class_weight_ = names[present], factors[present]
        self.n_support_ = np.bincount(labels[support], minlength=len(present)).astype(np.int32)
        # LIBSVM's sigmoid is for the first class of a pair, which of two classes is the negative.
        sigmoids = found.sigmoids * [1, -1 if len(present) == 2 else 1]
        sigmoids = sigmoids if self._has_probability() else sigmoids[:0]
        self.probA_, self.probB_ = sigmoids[:, 0], sigmoids[:, 1]
        self._calibrated = None
        self._set_fitted(training, support, found.table[:, support], found.figures)
        return self

    def _has_probability(self) -> bool:
        return bool(self.probability) and self.probability != _UNSET

    def _folds(self, training: Training) -> Array:
        """Assign each row to a random fold, with each class spread evenly over the folds."""
        seed = self.random_state
        rng = np.random.default_rng(seed) if isinstance(seed, int) else check_random_state(seed)
        order = np.lexsort((rng.random(len(training.labels)), training.labels))
        folds = np.zeros(len(order), dtype=int)
        order = order[training.upper_bounds[order] > 0]
        folds[order] = np.arange(len(order)) % FOLDS
        return folds

    def _pairwise(self, X: Any) -> Array:
        """Return the decision value of each row, for each pair of classes."""
        X, count = self._points(X), len(self.classes_)
        if count == 2:
            return self._values(X)[:, None]
        if self._w is not None:
            return np.asarray(X @ self._w.T + self.intercept_)
        decisions = np.tile(self.intercept_, (X.shape[0], 1))
        if not len(self.support_):
            return decisions
        gram = self._kernel.against(X, self._vectors(), self.support_)
        coefficients, rows, sides = (
            as_dense(self.dual_coef_),
            np.arange(len(decisions)),
            pair_classes(count),
        )
        with all_cores():
            for own, members in enumerate(groups(self.n_support_)):
                # A class's pairs come in the order of its lines in `dual_coef_`.
                numbers = np.flatnonzero((sides == own).any(axis=0))
                decisions[:, numbers] += gram.times(rows, members, coefficients[:, members].T)
        return decisions

    def decision_function(self, X: Any) -> Array:
        """Return the decision values of new points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points.

        Returns
        -------
        ndarray
            With two classes, one value for each row, which is positive for `classes_[1]`. With
            more, a column for each pair if `decision_function_shape` is "ovo". If it is "ovr", a
            column for each class: its votes, plus less than ⅓ for confidence.
        """
        decisions = self._pairwise(X)
        if len(self.classes_) == 2:
            return decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        return ranks(decisions, len(self.classes_))

    def predict(self, X: Any) -> Array:
        """Classify new points by the votes of the pairs.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points.

        Returns
        -------
        ndarray of shape (rows,)
            The class of each point.
        """
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is ovo")
        scores = (ranks if self.break_ties else votes)(self._pairwise(X), len(self.classes_))
        return np.asarray(self.classes_[np.argmax(scores, axis=1)])

    @available_if(lambda self: self._has_probability())  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Estimate class probabilities, from Platt's sigmoid for each pair of classes.

        The estimator must have been fitted with `probability=True`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points.

        Returns
        -------
        ndarray of shape (rows, classes)
            The probabilities, in the order of `classes_`.
        """
        if self._calibrated is not None:
            return np.asarray(self._calibrated.predict_proba(self._points(X)))
        decisions = self._pairwise(X)
        if not len(getattr(self, "probA_", ())):
            raise NoProbabilities(
                "predict_proba is not available when fitted with probability=False"
            )
        decisions = -decisions if len(self.classes_) == 2 else decisions
        chances = expit(-(self.probA_ * decisions + self.probB_))
        return coupled(chances, *np.triu_indices(len(self.classes_), 1))

    @available_if(lambda self: self._has_probability())  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points.

        Returns
        -------
        ndarray of shape (rows, classes)
            The log probabilities, in the order of `classes_`.
        """
        return np.asarray(np.log(self.predict_proba(X)))


def _require_feasible_nu(training: Training, names: Array) -> None:
    """Raise if ν is too large for the least balanced pair of classes, and so for any."""
    rows = training.upper_bounds > 0
    totals = np.bincount(training.labels[rows], training.upper_bounds[rows])
    pair = np.argsort(totals, kind="stable")[[0, -1]]
    training.machine.require_feasible(totals[pair], names[pair])
