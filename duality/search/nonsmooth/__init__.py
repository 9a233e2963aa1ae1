"""Nonconvex problems that no local solver takes: those with kinks, and integer conic ones."""
