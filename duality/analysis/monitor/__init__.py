"""A bound on the optimum from any iterate, with no solve.

1. `derive.tangents` puts each conjugate variable at its atom's gradient.
2. `stationarity` makes the dual's equations hold, by the variables that stand alone in them.
   `least_squares` moves the others where that is not enough.
3. `dual_points` fits the remaining multipliers, and shrinks the point until it is feasible.
4. The judge checks that point like any other, so a fault here can only lose a bound.
"""
