"""Smooth problems that are solved locally: plain functions, and CVXPY problems that are not DCP.

1. `function_problem` or `expression_problem` presents the problem as one vector function.
2. `local_solvers` solves it with SciPy, and finishes with Newton's method.
3. `kkt` measures the four conditions, and `saddle_test` tells a minimum from a saddle point.
4. There is no lower bound, so the best verdict is `stationary`.
"""
