"""The semidefinite relaxation of max-cut on a cycle of five, whose value is (25 + 5√5)/8."""

import cvxpy as cp
import numpy as np

cycle = np.roll(np.eye(5), 1, axis=0)
Q = cp.Constant((2 * np.eye(5) - cycle - cycle.T) / 4, name="Q")  # A quarter of the Laplacian.

X = cp.Variable((5, 5), PSD=True, name="X")
problem = cp.Problem(cp.Maximize(cp.trace(Q @ X)), [(cp.diag(X) == 1).set_label("unit vectors")])
