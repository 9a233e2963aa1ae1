"""The built-in SVM solvers, SMO and NEWTON. `dispatch.train` runs them.

Each stops on the duality gap, recomputed from the data. All work on β = y∘α, in the dual that
`problem/general_form.py` states. An entry of β is free if it lies strictly between its bounds.
"""
