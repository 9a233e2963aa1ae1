"""Mixed-integer linear problems, which may have piecewise-linear convex atoms.

1. `integer_problem` verifies the continuous relaxation. Its dual point is the lower bound.
2. `branch_and_bound` has HiGHS search for an integer point, after `bound_tightening` has reduced
   any big M. `matrix_check` compares HiGHS's matrices with the model.
3. `integrality` rounds and fixes the integers, and the rest is repaired. That is the upper bound.
4. HiGHS's own bound has no certificate. For a small problem, `search/tree` then proves one.
"""
