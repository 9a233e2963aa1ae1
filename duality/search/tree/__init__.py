"""Branch and bound in floating point, which leaves a proof for `judge/proof/tree` to check.

1. `identities` adds equations that make convexity and leading terms visible.
2. `incumbents` finds good points, and `exact_point` proves one feasible.
3. `branch_and_bound` splits boxes. In each, `propagation` narrows the bounds, and `relaxation`
   solves an LP whose multipliers bound the objective.
4. `dual_bounds` bounds d* from both sides.
5. `prover` runs these and the checker, and `family` adds the result to a report.

Every number that goes into a step is moved outward by more than its rounding error.
"""
