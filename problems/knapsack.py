"""Only one item fits, so p* = 6. A price on the weight lets half of another in, so d* = 8.5."""

import cvxpy as cp
import numpy as np

value = cp.Constant(np.array([6.0, 5.0, 4.0]), name="v")
weight = cp.Constant(np.array([4.0, 4.0, 4.0]), name="w")
x = cp.Variable(3, boolean=True, name="x")
problem = cp.Problem(cp.Maximize(value @ x), [(weight @ x <= 6).set_label("capacity")])
