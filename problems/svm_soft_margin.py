"""Iris versicolor against virginica (R. A. Fisher, 1936). They overlap, so slack costs C."""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_iris

iris = load_iris()
X = cp.Constant(iris.data[iris.target > 0], name="X")
y = cp.Constant(np.where(iris.target[iris.target > 0] == 2, 1.0, -1.0), name="y")
C = cp.Parameter(nonneg=True, value=1.0, name="C")
n, d = X.shape

w, b, xi = cp.Variable(d, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
problem = cp.Problem(
    cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)),
    [(cp.multiply(y, X @ w + b) >= 1 - xi).set_label("margin"), (xi >= 0).set_label("slack")],
)

alpha = cp.Variable(n, name="alpha")
dual = cp.Problem(
    cp.Maximize(cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2),
    [y @ alpha == 0, alpha >= 0, alpha <= C],
)
