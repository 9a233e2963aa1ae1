"""Convex problems: searching for points and rays, and repairing them into certificates."""
