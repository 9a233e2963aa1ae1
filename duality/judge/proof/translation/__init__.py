"""Translate a CVXPY problem into the proof checker's Program, with no rounding anywhere."""
