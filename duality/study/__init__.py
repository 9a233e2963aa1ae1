"""Comparisons and sweeps over many problems and solvers."""
