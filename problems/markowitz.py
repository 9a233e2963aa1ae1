"""The long-only portfolio of least variance that reaches a target return, on synthetic assets."""

import cvxpy as cp
import numpy as np

rng = np.random.default_rng(0)
factors = rng.normal(scale=0.1, size=(8, 3))
Sigma = cp.Constant(factors @ factors.T + np.diag(rng.uniform(0.01, 0.04, 8)), name="Sigma")
mu = cp.Constant(np.linspace(0.02, 0.12, 8), name="mu")
r = cp.Parameter(value=0.1, name="r")

x = cp.Variable(8, name="x")
problem = cp.Problem(
    cp.Minimize(cp.quad_form(x, Sigma) / 2),
    [
        (mu @ x >= r).set_label("return"),
        (cp.sum(x) == 1).set_label("budget"),
        (x >= 0).set_label("long only"),
    ],
)
