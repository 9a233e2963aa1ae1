"""Bilevel problems, in which a follower's KKT conditions are written with a big M.

1. `big_m` writes the mixed-integer rows, and takes them out again.
2. `branching` searches the problem without them, by branching on complementarity. `node_lp` bounds
   its nodes quickly if the problem is linear.
3. `bound_check` keeps a verdict only if that search shows that the big M loses nothing.
"""
