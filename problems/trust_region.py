"""An indefinite quadratic over a ball. It is not convex, yet has no duality gap (the S-lemma).

The optimum is −4, at x = (−1, 0), with multiplier 3. The point (1, 0) is a worse local minimum.
"""

import cvxpy as cp
import numpy as np

A = cp.Constant(np.diag([-2.0, 1.0]), name="A")
b = cp.Constant(np.array([2.0, 0.0]), name="b")
x = cp.Variable(2, name="x")
problem = cp.Problem(
    cp.Minimize(cp.quad_form(x, A) + b @ x), [(cp.sum_squares(x) <= 1).set_label("ball")]
)
