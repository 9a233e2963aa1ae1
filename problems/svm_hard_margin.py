"""The widest slab that separates Iris setosa from the other two species (R. A. Fisher, 1936)."""

import cvxpy as cp
import numpy as np
from sklearn.datasets import load_iris

iris = load_iris()
X = cp.Constant(iris.data, name="X")
y = cp.Constant(np.where(iris.target == 0, 1.0, -1.0), name="y")
n, d = X.shape

w, b = cp.Variable(d, name="w"), cp.Variable(name="b")
margin = (cp.multiply(y, X @ w + b) >= 1).set_label("margin")
problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [margin])

alpha = cp.Variable(n, name="alpha")
dual = cp.Problem(
    cp.Maximize(cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2),
    [y @ alpha == 0, alpha >= 0],
)
