"""Checks that a rewritten model, and its dual, still describe the user's problem."""
