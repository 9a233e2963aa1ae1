"""Geometric programs, which are convex in the logarithms of their variables.

`log_form` writes the convex problem, with a rule for each atom in `log_atoms`. `geometric_program`
solves it, and has the judge exponentiate the bounds and decide again.
"""
