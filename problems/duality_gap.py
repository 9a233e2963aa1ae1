"""A convex problem with a true gap. The constraint forces x = 0, so p* = 1; yet d* = 0."""

import cvxpy as cp

x, y = cp.Variable(name="x"), cp.Variable(name="y")
problem = cp.Problem(cp.Minimize(cp.exp(-x)), [cp.quad_over_lin(x, y) <= 0])
