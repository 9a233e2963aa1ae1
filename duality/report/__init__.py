"""The results that users get (`Report`, `Proof`, `Sensitivity`), and their output formats.

Nothing here imports CVXPY.
"""
