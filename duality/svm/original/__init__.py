"""The problem as the user gave it, and the comparison of every answer with it.

The solvers work on a rewritten problem: rows of weight 0 are dropped, labels recoded, features
and targets centred, and so on. This package imports none of that, and uses plain NumPy and SciPy.
"""
