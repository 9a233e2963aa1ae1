"""The search for evidence on a convex problem: solve both sides, repair the points, find rays.

`main_loop.Search` is the place to start reading. Nothing here is trusted: the judge checks it all.
"""
