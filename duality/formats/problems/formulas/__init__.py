"""Problems that are given as formulas: typed as text, or written in SymPy."""
