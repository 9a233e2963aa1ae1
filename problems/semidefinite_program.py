"""A semidefinite program in standard form. X = I is feasible, and C is positive definite."""

import cvxpy as cp
import numpy as np

rng = np.random.default_rng(0)
order, count = 4, 6
root, *squares = rng.normal(size=(count + 1, order, order))
C = cp.Constant(root @ root.T + np.eye(order), name="C")
A = [cp.Constant(each + each.T, name=f"A{i}") for i, each in enumerate(squares, 1)]
b = cp.Constant(np.array([np.trace(each.value) for each in A]), name="b")

X = cp.Variable((order, order), symmetric=True, name="X")
equations = [cp.trace(A[i] @ X) == b[i] for i in range(count)]
problem = cp.Problem(cp.Minimize(cp.trace(C @ X)), [*equations, X >> 0])
