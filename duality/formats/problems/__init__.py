"""Problems from Python, LP, MPS and SDPA files, and from the models of Pyomo and PuLP."""
