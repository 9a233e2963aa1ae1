"""Problems that are solved locally: plain functions, and formulas that are not convex.

1. `function_problem` or `graph_problem` presents the problem as one vector function.
2. `multistart` runs Ipopt on a graph. `local_solvers` runs SciPy, and finishes by Newton's method.
3. `kkt` measures the four conditions, and `saddle_test` tells a minimum from a saddle point.
   `sparse_point` does both for a large problem.
4. There is no lower bound, so the best verdict here is `stationary`. `search/tree` adds one.
"""
