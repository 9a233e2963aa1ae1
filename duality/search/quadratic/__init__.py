"""Nonconvex quadratic problems, whose dual is an SDP."""
