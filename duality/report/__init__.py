"""The Report, its sections and its saved form. Nothing here imports CVXPY."""
