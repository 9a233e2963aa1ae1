"""Kuhn and Tucker's cusp (1951). The minimum is at (1, 0), where the two constraints' gradients are
opposite and neither can balance the objective's. So it is a minimum, and no multiplier exists."""

import duality

problem = duality.NonlinearProblem(
    lambda x: -x[0],
    inequalities=[lambda x: x[1] - (1 - x[0]) ** 3, lambda x: -x[1]],
    start=[0.25, 0.25],
)
