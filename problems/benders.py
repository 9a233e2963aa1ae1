"""Benders decomposition: build capacity, and then ship. `problem` is the last master problem."""

import cvxpy as cp
import numpy as np

import duality

building, demand = np.array([3.0, 2, 4]), np.array([4.0, 3, 5])
shipping = np.array([[1.0, 4, 5], [6, 2, 6], [4, 3, 1]])

capacity, flow = cp.Parameter(3, name="capacity"), cp.Variable((3, 3), nonneg=True)
subproblem = cp.Problem(
    cp.Minimize(cp.sum(cp.multiply(shipping, flow))),
    [cp.sum(flow, axis=1) <= capacity, cp.sum(flow, axis=0) >= demand],
)

x, cost = cp.Variable(3, nonneg=True, name="x"), cp.Variable(nonneg=True, name="t")
cuts = []
while True:
    problem = cp.Problem(cp.Minimize(building @ x + cost), list(cuts))
    master = duality.verify(problem).point
    capacity.value = master[x]
    prices = duality.sensitivity(subproblem)
    if prices.report.verdict == "infeasible":
        cuts.append(prices.cut({capacity: x}) <= 0)
    elif prices.report.primal_value > master[cost] + 1e-6:
        cuts.append(prices.cut({capacity: x}) <= cost)
    else:
        break
