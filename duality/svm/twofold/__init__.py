"""The SVM as two CVXPY problems, which a general solver solves apart and the core checks."""
