"""The largest box with limits on the areas of its walls and floor, and on its proportions."""

import cvxpy as cp

h, w, d = (cp.Variable(pos=True, name=name) for name in "hwd")
walls, floor = cp.Constant(80.0, name="A"), cp.Constant(12.0, name="B")
constraints = [
    (2 * (h * w + h * d) <= walls).set_label("walls"),
    (w * d <= floor).set_label("floor"),
    h / w <= 3,
    w / h <= 3,
]
problem = cp.Problem(cp.Maximize(h * w * d), constraints)
