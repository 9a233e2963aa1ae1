"""Move one distribution on a line to another, at a cost of the distance squared (Kantorovich)."""

import cvxpy as cp
import numpy as np

sources, targets = np.arange(4.0), np.linspace(0.5, 4.5, 5)
C = cp.Constant(np.subtract.outer(sources, targets) ** 2, name="C")
a = cp.Constant(np.array([4, 2, 1, 1]) / 8, name="a")
b = cp.Constant(np.array([1, 1, 2, 3, 1]) / 8, name="b")

P = cp.Variable(C.shape, nonneg=True, name="P")
marginals = [cp.sum(P, axis=1) == a, cp.sum(P, axis=0) == b]
problem = cp.Problem(cp.Minimize(cp.sum(cp.multiply(C, P))), marginals)
