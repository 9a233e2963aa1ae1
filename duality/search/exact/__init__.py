"""Bounds on an optimum that depend neither on floating point nor on any solver."""
