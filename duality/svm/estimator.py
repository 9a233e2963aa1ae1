"""Estimators that stand in for scikit-learn's four, and close the duality gap.

Each has the parameters and fitted attributes of its namesake in `sklearn.svm`, but for these.

tol : the relative duality gap to reach. A ConvergenceWarning says when it was not.
shrinking : accepted, and without effect.
duality_gap_ : (primal − dual) / |dual|; with several classes, the largest over the pairs. It is
    NaN for a kernel that is not positive semidefinite.
history_ : for each SVM, the bounds on its optimum along the way.

Pickles name these classes in this module.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin, RegressorMixin

from duality.model.arrays import Array
from duality.model.tolerances import ROUNDING
from duality.svm.estimators.base import Estimator
from duality.svm.estimators.multiclass import Voting
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import KernelFunction
from duality.svm.problem.arguments import ClassWeight, values_of
from duality.svm.problem.machine import Machine, machine_for
from duality.svm.problem.sample import Training


class SVC(Voting):
    """C-support vector classification, solved to the relative duality gap `tol`.

    It adds `duality_gap_` and `history_` to `sklearn.svm.SVC`, and two parameters: `fit_intercept`,
    and `loss`, which is "hinge" or "squared_hinge".
    """

    #: For a pickle that lacks it.
    loss = "hinge"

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
        loss: str = "hinge",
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
        self.loss = loss

    def _machine(self) -> Machine:
        return machine_for("svc", loss=self.loss)


class NuSVC(Voting):
    """ν-support vector classification, solved to the relative duality gap `tol`.

    At most the share `nu` of the rows fall short of the margin, and at least that share are support
    vectors. It adds `duality_gap_` and `history_` to `sklearn.svm.NuSVC`, and heeds `class_weight`.
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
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
    ) -> None:
        self.nu = nu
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

    def _machine(self) -> Machine:
        return machine_for("nu-svc", nu=self.nu)


class SVR(RegressorMixin, Estimator):  # type: ignore[misc]
    """ε-support vector regression, solved to the relative duality gap `tol`.

    It adds `duality_gap_` and `history_` to `sklearn.svm.SVR`.
    """

    def __init__(
        self,
        *,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-9,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def _machine(self) -> Machine:
        return machine_for("svr", epsilon=self.epsilon)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A sample weight multiplies that row's C, so a weight of 2 is the row twice."""
        machine = self._machine()
        X, y, weights, kernel = self._checked(X, y, sample_weight)
        self._fit_whole(Training.of((X, values_of(y, len(y)), weights), kernel, machine, self.C))
        return self

    def predict(self, X: Any) -> Array:
        """The fitted function's value at each row."""
        return self._values(self._points(X))


class OneClassSVM(OutlierMixin, Estimator):  # type: ignore[misc]
    """The one-class SVM, solved to the relative duality gap `tol`.

    At most the share `nu` of the rows are outliers. It adds `duality_gap_` and `history_` to
    `sklearn.svm.OneClassSVM`.
    """

    def __init__(
        self,
        *,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-9,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def _machine(self) -> Machine:
        return machine_for("one-class", nu=self.nu)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """A weight of 2 is the row twice. y is ignored."""
        machine = self._machine()
        X, ones, weights, kernel = self._checked(X, "no_validation", sample_weight)
        self._fit_whole(Training.of((X, ones, weights), kernel, machine))
        self._admit_the_margin(X, weights)
        self.offset_ = -self.intercept_
        return self

    def _admit_the_margin(self, X: Any, weights: Array) -> None:
        """Lower ρ by a rounding error, which would else make outliers of some rows on the margin.

        That raises the primal by at most the mass times as much, and is done only within `tol`.
        """
        alpha, dual = as_dense(self.dual_coef_)[0], self._bounds[0, 1]
        free = self.support_[alpha < weights[self.support_]]
        if len(free) and dual:
            drop = max(-self._values(X[free]).min(), 0.0) + ROUNDING * abs(self.intercept_[0])
            gap = self.duality_gap_ + alpha.sum() * drop / abs(dual)
            if gap <= self.tol:
                self.intercept_, self.duality_gap_ = self.intercept_ + drop, float(gap)

    def decision_function(self, X: Any) -> Array:
        """w·φ(x) − ρ for each row, which is negative for an outlier."""
        return self._values(self._points(X))

    def score_samples(self, X: Any) -> Array:
        """w·φ(x) for each row."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Array:
        """−1 for an outlier, and else +1."""
        return np.where(self.decision_function(X) >= 0, 1, -1)
