"""Nonconvex quadratic problems, whose dual is an SDP.

1. `matrices` writes each function as zᵀMz, and `shor` builds the dual.
2. `relaxation` verifies that SDP as a convex problem, and reads starts from its multiplier.
3. Local solves from those, or `boolean_rounding`, give the upper bound. The lower one is the SDP's
   value, or the dual function at the point's own multipliers.
"""
