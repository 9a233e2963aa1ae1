"""The dual function of a problem in SymPy's formulas, in closed form where it has one.

1. `parts` splits sense · L into parts that share no variable.
2. `minimize` applies the `rules` to a part. A rule asks `signs` for the sign of a coefficient, and
   is run again for each answer that is possible. Each run is a *branch*.
3. `numerical_test` compares each branch with a numerical minimum, at seeded multipliers.
4. `cases` merges the branches that have one formula, and `dual_function` adds up the parts.

`at_multipliers` finds the infimum at given numbers, which is possible for more functions.
"""
