"""Problems as formulas in SymPy: the dual function in closed form, and the KKT points."""
