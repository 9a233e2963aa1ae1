"""The guard: checks that our rewritten model, and its dual, still describe the user's problem."""
