"""The model: a private copy of the user's CVXPY problem in standard form, and tools for its trees.

Start with `standard_form`, which defines it, and `build`, which makes it.
"""
