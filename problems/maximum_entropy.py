"""The most even die whose mean is 4.5. The dual minimizes a log-partition function."""

import cvxpy as cp
import numpy as np

a = cp.Constant(np.arange(1.0, 7.0), name="a")
m = cp.Parameter(value=4.5, name="m")

p = cp.Variable(6, name="p")
problem = cp.Problem(
    cp.Maximize(cp.sum(cp.entr(p))),
    [(a @ p == m).set_label("mean"), (cp.sum(p) == 1).set_label("total")],
)
