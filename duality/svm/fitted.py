"""Reading a fitted SVC, ours or scikit-learn's, as points of the problems that it was to solve."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import svm
from sklearn.pipeline import Pipeline

from duality.errors import InputError, UnsupportedError
from duality.model.arrays import Array
from duality.svm.estimator import SVC
from duality.svm.gap import Fit
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import kernel_for
from duality.svm.one_vs_one import ClassPair, groups
from duality.svm.sample import Sample, Training, as_points, labels_of, upper_bounds_of, weights_of

#: A support vector may differ from its row by this share, as after a pass through float32.
_SAME_ROW = 1e-6
_OTHER_DATA = "audit needs the rows of the fit, in the same order, and any sample_weight"


def unwrapped(model: Any, X: Any) -> tuple[Any, Any]:
    """The SVC at the end of any pipelines and searches, and X as it sees it."""
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        if not isinstance(model, Pipeline):
            model = model.best_estimator_
            continue
        try:
            X = model[:-1].transform(X) if len(model) > 1 else X
        except (ValueError, TypeError, AttributeError) as error:
            reason = str(error).split("\n")[0]
            raise InputError(f"the pipeline cannot transform X: {reason}") from error
        model = model[-1]
    if not isinstance(model, SVC | svm.SVC):
        raise UnsupportedError(
            f"audit takes a fitted SVC, alone or ending a Pipeline, not a {type(model).__name__}"
        )
    if not hasattr(model, "support_"):
        raise InputError("the SVC is not fitted yet")
    return model, X


class Fitted:
    """A fitted SVC with its training data. It is an error if the two do not go together."""

    def __init__(self, model: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.model, X = model, as_points(X)
        if X.shape != tuple(model.shape_fit_):
            raise InputError(f"X has shape {X.shape}, not {model.shape_fit_}; {_OTHER_DATA}")
        labels, weights = labels_of(y, X.shape[0]), weights_of(sample_weight, X.shape[0])
        by_label = dict(zip(model.classes_.tolist(), model.class_weight_.tolist(), strict=True))
        factors = {label: by_label.get(label, 0.0) for label in np.unique(labels).tolist()}
        if missing := set(by_label) - set(factors):
            raise InputError(f"y has no label {missing.pop()!r}, which the model has")
        if isinstance(model, SVC):
            kernel = model._kernel
        else:
            kernel = kernel_for(X, weights, model.kernel, "auto", model.degree, model.coef0)
            kernel = replace(kernel, gamma=float(model._gamma))
        upper_bounds = upper_bounds_of(model.C, labels, weights, factors)
        self.training = Training(
            X, labels, upper_bounds, kernel, getattr(model, "fit_intercept", True)
        )
        self._coefficients = as_dense(model.dual_coef_)
        # LIBSVM numbers its support vectors among the rows that have weight.
        support, weighted = np.asarray(model.support_), np.flatnonzero(weights)
        readings = [weighted[support]] if support.max(initial=0) < len(weighted) else []
        readings = [support] if isinstance(model, SVC) else [*readings, support]
        if (rows := next(filter(self._holds_the_vectors, readings), None)) is None:
            raise InputError(f"the model's support vectors are not rows of X and y; {_OTHER_DATA}")
        self._rows = rows

    def _holds_the_vectors(self, rows: Array) -> bool:
        model, training = self.model, self.training
        if np.any(training.labels[rows] != np.repeat(model.classes_, model.n_support_)):
            return False
        if not model.support_vectors_.shape[0]:
            return True
        ours, theirs = sp.csr_array(training.X[rows]), sp.csr_array(model.support_vectors_)
        return bool(abs(ours - theirs).max() <= _SAME_ROW * abs(theirs).max())

    def point(self, pair: ClassPair) -> tuple[Sample, Fit]:
        """One pair's problem, and the model's answer to it."""
        model, members = self.model, groups(np.asarray(self.model.n_support_))
        sample = self.training.pair(model.classes_[pair.negative], model.classes_[pair.positive])
        beta = np.zeros(sample.size)
        for own, line in pair.lines():
            beta[self._rows[members[own]]] = self._coefficients[line, members[own]]
        if np.count_nonzero(beta) != np.count_nonzero(beta[sample.rows]):
            raise InputError("a support vector has weight 0; give the sample_weight of the fit")
        is_linear = sample.kernel.name == "linear"
        w = as_dense(model.coef_)[pair.number].copy() if is_linear else None
        fit = Fit.at(sample.problem, beta[sample.rows], w)
        return sample, replace(fit, b=float(model.intercept_[pair.number]) + fit.shift)
