"""Iris versicolor against virginica (R. A. Fisher, 1936). The dual maximizes an entropy."""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_iris

iris = load_iris()
X = cp.Constant(iris.data[iris.target > 0], name="X")
y = cp.Constant(np.where(iris.target[iris.target > 0] == 2, 1.0, -1.0), name="y")

w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
loss = cp.sum(cp.logistic(-cp.multiply(y, X @ w + b)))
problem = cp.Problem(cp.Minimize(loss + cp.sum_squares(w) / 2))
