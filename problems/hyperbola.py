"""The point of the region xy >= a that is nearest to the origin, typed as on paper.

The region is not convex. Yet there is no duality gap: x² + y² >= 2xy, so p* = d* = 2a.
"""

import duality

problem = duality.SymbolicProblem(
    minimize="x^2 + y^2", subject_to=["x*y >= a"], parameters={"a": 1}
)
