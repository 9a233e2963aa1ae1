"""Print a derivation as a paper would: with indices, named operators and closed forms.

The steps, which `exposition` runs:

- `printed_model` derives the dual again, from the constraints as the user wrote them.
- `formula_builder` turns each CVXPY expression into a formula tree (`formula/tree.py`).
- `formula/indexed_sums.py` gives repeated terms and constraints an index.
- `formula/to_boxes.py` lays the tree out, and `typeset/` writes it as text or LaTeX.
"""
