"""Drop-in replacements for scikit-learn's four SVM estimators, which close the duality gap.

Pickled estimators name these classes and their attributes in this module, so neither may be
renamed.
"""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin, RegressorMixin

from duality.model.arrays import Array
from duality.model.tolerances import ROUNDING
from duality.svm.estimators.base_svm import Estimator
from duality.svm.estimators.multiclass import OneVsOne
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import KernelFunction
from duality.svm.problem.arguments import ClassWeight, values_of
from duality.svm.problem.machine import Machine, machine_for
from duality.svm.problem.sample import Training


class SVC(OneVsOne):
    """C-support vector classification, solved to a small duality gap.

    A drop-in replacement for `sklearn.svm.SVC`. It minimizes ½‖w‖² + C Σ ξᵢ subject to
    yᵢ(w·φ(xᵢ) + b) ≥ 1 − ξᵢ and ξ ≥ 0, for each pair of classes.

    Parameters
    ----------
    C : float, default 1.0
        The penalty on margin violations. `inf` is the hard margin, and is refused on
        inseparable data.
    kernel : str or callable, default "rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed" (X is then the kernel matrix), or a
        function that takes two tables of points and returns their kernel matrix.
    degree : int, default 3
        The degree of the polynomial kernel, (γ x·z + coef0)^degree.
    gamma : float, "scale" or "auto", default "scale"
        The kernel's γ. "scale" is 1 / (features × the variance of all entries), where sample
        weights count as repeats. "auto" is 1 / features.
    coef0 : float, default 0.0
        The constant in the polynomial and sigmoid kernels.
    tol : float, default 1e-9
        The relative duality gap to reach. A `ConvergenceWarning` says when it is not reached.
    shrinking : bool, default True
        Accepted for compatibility, and has no effect.
    cache_size : float, default 200
        The memory for kernel values, in MB.
    verbose : bool, default False
        Show the progress of a long fit, even when standard error is not a terminal.
    max_iter : int, default -1
        The most SMO steps, or on large linear data Newton steps or passes. -1 is no limit.
    probability : bool, default False
        Fit Platt's sigmoid to each pair of classes, on five folds, for `predict_proba`.
    class_weight : dict or "balanced", optional
        A weight for each class, which multiplies its rows' sample weights. "balanced" gives all
        classes the same total weight. A class with no weight is left out of `classes_`.
    decision_function_shape : "ovr" or "ovo", default "ovr"
        Whether `decision_function` has a column for each class, or for each pair of classes.
    break_ties : bool, default False
        Break ties in the votes by the decision values.
    random_state : int or RandomState, optional
        Seeds the folds for `probability`.
    fit_intercept : bool, default True
        If false, b is fixed at 0.
    loss : "hinge" or "squared_hinge", default "hinge"
        The squared hinge has C Σ ξᵢ² in the objective.

    Attributes
    ----------
    duality_gap_ : float
        The relative gap that was reached, (primal − dual) / |dual|. With several classes it is
        the largest over the pairs. It is NaN for a kernel that is not positive semidefinite.
    history_ : list of tuple
        For each SVM, records of `iteration`, `primal` and `dual` during the fit. A small fit has
        only the last.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As in scikit-learn.
    classes_, class_weight_, probA_, probB_
        As in scikit-learn.

    Examples
    --------
    >>> from duality.svm import SVC
    >>> model = SVC(kernel="linear", C=10).fit([[0], [2], [3]], ["low", "high", "high"])
    >>> model.predict([[0.5], [1.5]]).tolist()
    ['low', 'high']
    >>> sorted(model.support_.tolist()), model.duality_gap_ <= 1e-9
    ([0, 1], True)
    """

    #: The default for a pickled estimator that lacks this attribute.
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


class NuSVC(OneVsOne):
    """ν-support vector classification, solved to a small duality gap.

    A drop-in replacement for `sklearn.svm.NuSVC`, except that it applies `class_weight`. It
    minimizes ½‖w‖² − νnρ + Σ ξᵢ subject to yᵢ(w·φ(xᵢ) + b) ≥ ρ − ξᵢ and ξ ≥ 0, for each pair of
    classes, where n is the total weight.

    Parameters
    ----------
    nu : float, default 0.5
        At most this share of the rows fall short of the margin, and at least this share are
        support vectors. In each pair of classes it can be at most twice the lighter class's share
        of their weight. A larger ν is an error, and so is one so small that w is 0.
    kernel : str or callable, default "rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed" (X is then the kernel matrix), or a
        function that takes two tables of points and returns their kernel matrix.
    degree : int, default 3
        The degree of the polynomial kernel, (γ x·z + coef0)^degree.
    gamma : float, "scale" or "auto", default "scale"
        The kernel's γ. "scale" is 1 / (features × the variance of all entries), where sample
        weights count as repeats. "auto" is 1 / features.
    coef0 : float, default 0.0
        The constant in the polynomial and sigmoid kernels.
    tol : float, default 1e-9
        The relative duality gap to reach. A `ConvergenceWarning` says when it is not reached.
    shrinking : bool, default True
        Accepted for compatibility, and has no effect.
    cache_size : float, default 200
        The memory for kernel values, in MB.
    verbose : bool, default False
        Show the progress of a long fit, even when standard error is not a terminal.
    max_iter : int, default -1
        The most SMO steps, or on large linear data Newton steps or passes. -1 is no limit.
    probability : bool, default False
        Fit Platt's sigmoid to each pair of classes, on five folds, for `predict_proba`.
    class_weight : dict or "balanced", optional
        A weight for each class, which multiplies its rows' sample weights. "balanced" gives all
        classes the same total weight. A class with no weight is left out of `classes_`.
    decision_function_shape : "ovr" or "ovo", default "ovr"
        Whether `decision_function` has a column for each class, or for each pair of classes.
    break_ties : bool, default False
        Break ties in the votes by the decision values.
    random_state : int or RandomState, optional
        Seeds the folds for `probability`.

    Attributes
    ----------
    duality_gap_ : float
        The relative gap that was reached, (primal − dual) / |dual|. With several classes it is
        the largest over the pairs. It is NaN for a kernel that is not positive semidefinite.
    history_ : list of tuple
        For each SVM, records of `iteration`, `primal` and `dual` during the fit. A small fit has
        only the last.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As in scikit-learn.
    classes_, class_weight_, probA_, probB_
        As in scikit-learn.

    Examples
    --------
    >>> from duality.svm import NuSVC
    >>> model = NuSVC(nu=0.5, kernel="linear").fit([[0], [1], [3], [4]], [0, 0, 1, 1])
    >>> model.predict([[1.5], [2.5]]).tolist()
    [0, 1]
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
    """ε-support vector regression, solved to a small duality gap.

    A drop-in replacement for `sklearn.svm.SVR`. It minimizes ½‖w‖² + C Σ max(|yᵢ − f(xᵢ)| − ε, 0),
    where f(x) = w·φ(x) + b.

    Parameters
    ----------
    C : float, default 1.0
        The penalty on errors beyond ε. It must be finite.
    epsilon : float, default 0.1
        The largest error that has no penalty.
    kernel : str or callable, default "rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed" (X is then the kernel matrix), or a
        function that takes two tables of points and returns their kernel matrix.
    degree : int, default 3
        The degree of the polynomial kernel, (γ x·z + coef0)^degree.
    gamma : float, "scale" or "auto", default "scale"
        The kernel's γ. "scale" is 1 / (features × the variance of all entries), where sample
        weights count as repeats. "auto" is 1 / features.
    coef0 : float, default 0.0
        The constant in the polynomial and sigmoid kernels.
    tol : float, default 1e-9
        The relative duality gap to reach. A `ConvergenceWarning` says when it is not reached.
    shrinking : bool, default True
        Accepted for compatibility, and has no effect.
    cache_size : float, default 200
        The memory for kernel values, in MB.
    verbose : bool, default False
        Show the progress of a long fit, even when standard error is not a terminal.
    max_iter : int, default -1
        The most SMO steps, or on large linear data Newton steps or passes. -1 is no limit.

    Attributes
    ----------
    duality_gap_ : float
        The relative gap that was reached, (primal − dual) / |dual|.
        It is NaN for a kernel that is not positive semidefinite.
    history_ : list of tuple
        For each SVM, records of `iteration`, `primal` and `dual` during the fit. A small fit has
        only the last.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As in scikit-learn.

    Examples
    --------
    The flattest line within 0.5 of (0, 0) and (2, 3) is f(x) = x + 0.5.

    >>> from duality.svm import SVR
    >>> model = SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [2]], [0, 3])
    >>> model.predict([[1]]).round(6).tolist()
    [1.5]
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
        """Fit the regression.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training points, or with a precomputed kernel their kernel matrix.
        y : array-like of shape (rows,)
            The target values.
        sample_weight : array-like of shape (rows,), optional
            A weight of 2 is the row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        machine = self._machine()
        X, y, weights, kernel = self._validate_fit_input(X, y, sample_weight)
        self._fit_without_classes(
            Training.of((X, values_of(y, len(y)), weights), kernel, machine, self.C)
        )
        return self

    def predict(self, X: Any) -> Array:
        """Evaluate the fitted function.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points.

        Returns
        -------
        ndarray of shape (rows,)
            Its value at each point.
        """
        return self._values(self._points(X))


class OneClassSVM(OutlierMixin, Estimator):  # type: ignore[misc]
    """The one-class SVM for outlier detection, solved to a small duality gap.

    A drop-in replacement for `sklearn.svm.OneClassSVM`. It minimizes ½‖w‖² − νnρ + Σ ξᵢ subject to
    w·φ(xᵢ) ≥ ρ − ξᵢ and ξ ≥ 0, where n is the total weight. A training row on the boundary counts
    as an inlier, where `tol` leaves room for that.

    Parameters
    ----------
    nu : float, default 0.5
        At most this share of the training rows are outliers. A fit whose w is 0 is an error.
    kernel : str or callable, default "rbf"
        "linear", "poly", "rbf", "sigmoid", "precomputed" (X is then the kernel matrix), or a
        function that takes two tables of points and returns their kernel matrix.
    degree : int, default 3
        The degree of the polynomial kernel, (γ x·z + coef0)^degree.
    gamma : float, "scale" or "auto", default "scale"
        The kernel's γ. "scale" is 1 / (features × the variance of all entries), where sample
        weights count as repeats. "auto" is 1 / features.
    coef0 : float, default 0.0
        The constant in the polynomial and sigmoid kernels.
    tol : float, default 1e-9
        The relative duality gap to reach. A `ConvergenceWarning` says when it is not reached.
    shrinking : bool, default True
        Accepted for compatibility, and has no effect.
    cache_size : float, default 200
        The memory for kernel values, in MB.
    verbose : bool, default False
        Show the progress of a long fit, even when standard error is not a terminal.
    max_iter : int, default -1
        The most SMO steps, or on large linear data Newton steps or passes. -1 is no limit.

    Attributes
    ----------
    duality_gap_ : float
        The relative gap that was reached, (primal − dual) / |dual|.
        It is NaN for a kernel that is not positive semidefinite.
    history_ : list of tuple
        For each SVM, records of `iteration`, `primal` and `dual` during the fit. A small fit has
        only the last.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As in scikit-learn.
    offset_ : ndarray of shape (1,)
        ρ, which is `score_samples` minus `decision_function`.

    Examples
    --------
    >>> from duality.svm import OneClassSVM
    >>> model = OneClassSVM(gamma=0.1).fit([[0], [1], [2], [3]])
    >>> model.predict([[1.5], [10]]).tolist()
    [1, -1]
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
        """Fit the boundary of the data.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The training points, or with a precomputed kernel their kernel matrix.
        y : None
            Ignored.
        sample_weight : array-like of shape (rows,), optional
            A weight of 2 is the row twice.

        Returns
        -------
        self
            The fitted estimator.
        """
        machine = self._machine()
        X, ones, weights, kernel = self._validate_fit_input(X, "no_validation", sample_weight)
        self._fit_without_classes(Training.of((X, ones, weights), kernel, machine))
        self._lower_rho(X, weights)
        self.offset_ = -self.intercept_
        return self

    def _lower_rho(self, X: Any, weights: Array) -> None:
        """Lower ρ by a rounding error, so that rows on the margin do not become outliers.

        That raises the primal by at most Σ α times as much, and is done only within `tol`.
        """
        alpha, dual = as_dense(self.dual_coef_)[0], self._bounds[0, 1]
        free = self.support_[alpha < weights[self.support_]]
        if len(free) and dual:
            drop = max(-self._values(X[free]).min(), 0.0) + ROUNDING * abs(self.intercept_[0])
            gap = self.duality_gap_ + alpha.sum() * drop / abs(dual)
            if gap <= self.tol:
                self.intercept_, self.duality_gap_ = self.intercept_ + drop, float(gap)

    def decision_function(self, X: Any) -> Array:
        """Return the decision values of new points.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points.

        Returns
        -------
        ndarray of shape (rows,)
            w·φ(x) − ρ for each point, which is negative for an outlier.
        """
        return self._values(self._points(X))

    def score_samples(self, X: Any) -> Array:
        """Return the decision values without their offset.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points.

        Returns
        -------
        ndarray of shape (rows,)
            w·φ(x) for each point.
        """
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Array:
        """Tell inliers from outliers.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (rows, features)
            The points.

        Returns
        -------
        ndarray of shape (rows,)
            −1 for an outlier, and +1 for an inlier.
        """
        return np.where(self.decision_function(X) >= 0, 1, -1)
