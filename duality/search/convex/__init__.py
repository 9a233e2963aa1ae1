"""Convex problems, which follow the DCP rules."""
