"""Sparse regression on the diabetes data (Efron, Hastie, Johnstone and Tibshirani, 2004)."""

import cvxpy as cp
from sklearn.datasets import load_diabetes

features, target = load_diabetes(return_X_y=True)
A = cp.Constant(features, name="A")
b = cp.Constant(target - target.mean(), name="b")
penalty = cp.Parameter(nonneg=True, value=100.0, name="lambda")

x = cp.Variable(A.shape[1], name="x")
problem = cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) / 2 + penalty * cp.norm1(x)))
