"""Smooth problems that are solved locally: plain functions, and CVXPY that is not DCP."""
