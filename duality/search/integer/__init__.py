"""Piecewise-linear problems with integer variables."""
