"""Deriving the Lagrangian dual of a convex problem in standard form.

`push` takes the Lagrangian apart, with `adjoints` for linear atoms and `rules` for the Fenchel
conjugates of the others. The result is the raw dual, which `rewrites` simplifies. `derivation` is
the entry point.
"""
