"""The SVM's two objectives in plain NumPy, on a kernel matrix from scikit-learn."""

import numpy as np

from duality.svm.kernels.kernel import kernel_for
from duality.svm.problem.arguments import as_points
from duality.svm.problem.sample import Training


def objectives(K, y, alpha, b, upper_bounds):
    """The primal at (w(α), b) and the dual at α, where y is ±1."""
    beta = y * alpha
    square, hinge = beta @ K @ beta, np.maximum(1 - y * (K @ beta + b), 0)
    return square / 2 + np.sum(upper_bounds * hinge), alpha.sum() - square / 2


def noisy(size, width, seed=0, noise=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(size, width))
    scores = X[:, 0] + X[:, -1] ** 2 / 2 + noise * rng.normal(size=size)
    return X, np.where(scores > np.median(scores), 1.0, -1.0)


def sample_of(X, y, upper_bounds=1.0, kernel="linear", gamma=0.5, has_intercept=True):
    X, y = as_points(X), np.asarray(y)
    chosen = kernel_for(X, np.ones(len(y)), kernel, gamma, 3, 1.0)
    return Training(
        X, y, np.full(len(y), upper_bounds, dtype=float), chosen, has_intercept
    ).binary()
