"""Our own SVM solvers. Each stops on the duality gap, recomputed from the data."""
