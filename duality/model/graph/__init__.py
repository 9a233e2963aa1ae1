"""The expression graph: scalar formulas of any kind, for problems outside CVXPY's rules.

Text, SymPy, Pyomo and `.nl` files are read into a `graph.Graph`. An `atom.GraphAtom` carries its
formulas inside a CVXPY problem, and `from_cvxpy` turns any smooth CVXPY model into a graph again.
From a graph come values and derivatives (`tape`), signs (`ranges`), convex CVXPY expressions
(`to_cvxpy`), and SymPy's expressions (`symbolic_form`).
"""
