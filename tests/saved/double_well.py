"""A double well, whose dual sees only its convex envelope: p* = −7/16, and d* = −1."""

import duality

problem = duality.SymbolicProblem(minimize="x^4 - 2x^2", subject_to=["x == 1/2"])
