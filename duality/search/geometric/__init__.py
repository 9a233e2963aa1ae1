"""Geometric programs, which are convex in the logarithms of their variables."""
