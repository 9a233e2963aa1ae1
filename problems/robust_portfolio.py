"""The portfolio with the best worst return, when the mean returns lie in an ellipsoid."""

import cvxpy as cp
import numpy as np

import duality

mu = cp.Constant(np.array([0.03, 0.06, 0.08, 0.12]), name="mu")
P = cp.Constant(np.diag([0.01, 0.04, 0.06, 0.12]) + 0.002, name="P")

x, u = cp.Variable(4, nonneg=True, name="x"), cp.Variable(4, name="u")
worst_return = duality.infimum((mu + P @ u) @ x, over=u, subject_to=[cp.norm(u) <= 1])
problem = cp.Problem(cp.Maximize(worst_return), [(cp.sum(x) == 1).set_label("budget")])
