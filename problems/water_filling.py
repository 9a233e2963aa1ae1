"""Sharing power among noisy channels. The budget's multiplier is 1 over the water level, 0.9."""

import cvxpy as cp
import numpy as np

a = cp.Constant(np.array([0.4, 0.5, 0.8, 1.2]), name="a")

x = cp.Variable(4, name="x")
problem = cp.Problem(
    cp.Maximize(cp.sum(cp.log(a + x))),
    [(x >= 0).set_label("power"), (cp.sum(x) == 1).set_label("budget")],
)
