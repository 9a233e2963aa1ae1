"""All the KKT points of a problem in a few variables.

1. `cases` lists the active sets, with the kinks and the edges of domains, and their equations.
2. `algebraic` solves the equations exactly if they are polynomial, or become so. Otherwise
   `elimination` solves what it can by substitution, and `krawczyk` encloses the remaining roots.
3. `examination` decides what each solution is from the problem alone: infeasible, a KKT point with
   its multipliers, or a point where the conditions do not apply. `kinds` classifies a KKT point.
4. `original_check` tests each point on the problem as the user wrote it.

`search` runs these steps. The list is complete only if no step gave a reason to doubt it.
"""
