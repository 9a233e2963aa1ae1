"""Steer a double integrator to rest with a bounded force. The dual is in the costates."""

import cvxpy as cp
import numpy as np

steps = 10
A = cp.Constant(np.array([[1.0, 0.5], [0.0, 1.0]]), name="A")
B = cp.Constant(np.array([[0.125], [0.5]]), name="B")
start = cp.Constant(np.array([4.0, 0.0]), name="s")

x = [cp.Variable(2, name=f"x{t}") for t in range(steps + 1)]
u = [cp.Variable(1, name=f"u{t}") for t in range(steps)]
cost, constraints = 0, [x[0] == start]
for t in range(steps):
    cost += cp.sum_squares(x[t + 1]) + cp.sum_squares(u[t])
    constraints += [x[t + 1] == A @ x[t] + B @ u[t], cp.abs(u[t]) <= 1]
problem = cp.Problem(cp.Minimize(cost), constraints)
