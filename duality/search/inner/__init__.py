"""Inner problems: a supremum or an infimum inside another problem.

1. `model.outer_variables` replaces the outer variables by parameters, and `saddle_rules` tests the
   curvature.
2. `inner_problem` derives the dual as for any problem, and `outer_substitution` puts them back.
3. `model.counterpart` carries that dual's constraints through CVXPY as atoms, so every family takes
   the outer problem as it would a robust counterpart that was written by hand.
4. `analysis.inner_checks` then solves each inner problem again at the reported point.
"""
