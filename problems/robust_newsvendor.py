"""A newsvendor, against every demand distribution within a Wasserstein distance of the sample."""

import cvxpy as cp
import numpy as np

import duality

grid, sample = np.arange(8.0), np.array([1.0, 2, 2, 4])
demand = cp.Constant(grid, name="d")
distance = cp.Constant(abs(np.subtract.outer(sample, grid)), name="D")
radius = cp.Parameter(nonneg=True, value=0.3, name="epsilon")

order, plan = cp.Variable(name="x"), cp.Variable(distance.shape, nonneg=True, name="Pi")
loss = cp.maximum(order - demand, 3 * (demand - order))
ball = [cp.sum(plan, axis=1) == 1 / len(sample), cp.sum(cp.multiply(distance, plan)) <= radius]
worst_loss = duality.supremum(cp.sum(plan, axis=0) @ loss, over=plan, subject_to=ball)
problem = cp.Problem(cp.Minimize(worst_loss))
