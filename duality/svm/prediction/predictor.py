"""A fitted SVM, or one for each pair of classes, with only what prediction needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.classifier import Classifier
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import Kernel
from duality.svm.prediction.accuracy import accuracy_sentence, error_sentence, outlier_sentence
from duality.svm.prediction.one_vs_one import votes
from duality.svm.problem.machine import ONE_CLASS, SVR
from duality.svm.threads import all_cores

#: Rows are predicted about this many decision values at a time.
_BATCH = 5_000_000


@dataclass(frozen=True, eq=False)
class Predictor:
    """The decision functions of some SVMs.

    `coefficients` has a row for each, in the order of pairs.

    That row is w for the linear kernel. Otherwise it has an entry for each of the support
    `vectors`, which are the training rows in `support`. A precomputed kernel has no vectors.
    """

    kind: str
    kernel: Kernel
    classes: Array
    intercepts: Array
    coefficients: sp.csr_array
    support: Array
    vectors: Any

    @classmethod
    def of(cls, svms: Sequence[Classifier], X: Any, classes: Array) -> "Predictor":
        """Combine SVMs that were fitted to rows of X. With only one, `classes` is ignored."""
        expansions = [each._expansion for each in svms if each._expansion is not None]
        kernel, support = expansions[0].kernel, np.unique(np.concatenate([s.support for s in svms]))
        if kernel.name == "linear":
            lines, support = (
                [sp.csr_array(np.atleast_2d(np.asarray(s.w))) for s in svms],
                support[:0],
            )
        else:
            lines = [
                sp.csr_array(
                    (e.coefficients, np.searchsorted(support, s.support), [0, len(s.support)]),
                    (1, len(support)),
                )
                for s, e in zip(svms, expansions, strict=True)
            ]
        return cls(
            *(svms[0].kind, kernel, svms[0].classes if len(svms) == 1 else classes),
            *(np.array([each.b for each in svms]), sp.vstack(lines, format="csr"), support),
            X[support[:0] if kernel.name == "precomputed" else support],
        )

    def decisions(self, X: Any, beyond: Array) -> Array:
        """Return the decision value of each row, for each SVM. `beyond` is as in a `Dataset`."""
        if self.kernel.name == "linear":
            return np.asarray(as_dense(X @ self.coefficients.T) + self.intercepts)
        if not len(self.support):
            return np.tile(self.intercepts, (X.shape[0], 1))
        with all_cores():
            gram = self.kernel.against(X, self.vectors, self.support)
            scores = gram.scores(self.coefficients.T.toarray())
        return np.asarray(scores * self.kernel.fading(beyond)[:, None] + self.intercepts)

    def predict(self, X: Any, beyond: Array) -> Array:
        """Return each row's class by the votes of the pairs, or a regression's value."""
        found, step = [], max(_BATCH // len(self.intercepts), 1)
        for start in range(0, X.shape[0], step):
            values = self.decisions(X[start : start + step], beyond[start : start + step])
            if self.kind == SVR:
                found.append(values[:, 0])
            else:
                found.append(self.classes[np.argmax(votes(values, len(self.classes)), axis=1)])
        return np.concatenate(found)

    def is_right(self, predicted: Array, y: Array) -> Array:
        """Mark the correct predictions. Of two classes, the first stands for all other labels."""
        if len(self.classes) > 2:
            return np.asarray(predicted == y)
        return np.asarray((predicted == self.classes[1]) == (y == self.classes[1]))

    def score(self, predicted: Array, y: Array, name: str) -> str:
        """Return a sentence on these predictions. y is the truth, and `name` names the data."""
        if self.kind == SVR:
            return error_sentence(predicted - y, y, name)
        if self.kind == ONE_CLASS:
            return outlier_sentence(predicted < 0, name)
        return accuracy_sentence(self.is_right(predicted, y), name)
