"""The conic matrix form, its cones and transformations, and the solvers that take it.

No solver's answer is trusted. Of this folder, the judge uses only `cones`.
"""
