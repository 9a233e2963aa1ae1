"""Running solvers. Nothing that comes back from here is trusted."""
