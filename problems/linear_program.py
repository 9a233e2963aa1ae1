"""Production planning. The dual prices the three resources; the optimum is 36, at x = (2, 6)."""

import cvxpy as cp
import numpy as np

A = cp.Constant(np.array([[1.0, 0.0], [0.0, 2.0], [3.0, 2.0]]), name="A")
b = cp.Constant(np.array([4.0, 12.0, 18.0]), name="b")
c = cp.Constant(np.array([3.0, 5.0]), name="c")

x = cp.Variable(2, nonneg=True, name="x")
problem = cp.Problem(cp.Maximize(c @ x), [(A @ x <= b).set_label("resources")])
