"""A second-order cone program: a linear constraint that must hold for every a in an ellipsoid."""

import cvxpy as cp
import numpy as np

a = cp.Constant(np.array([1.0, 2.0, 1.5]), name="a")
F = cp.Constant(np.array([[0.3, 0.1, 0.0], [0.0, 0.2, 0.1], [0.1, 0.0, 0.4]]), name="F")
b = cp.Constant(10.0, name="b")
c = cp.Constant(np.array([2.0, 4.1, 3.0]), name="c")

x = cp.Variable(3, name="x")
robust = (a @ x + cp.norm(F @ x) <= b).set_label("robust capacity")
problem = cp.Problem(cp.Maximize(c @ x), [robust, (x >= 0).set_label("output")])
