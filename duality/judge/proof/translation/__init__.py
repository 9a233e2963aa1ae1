"""A user's model as the checker's Program, with no rounding anywhere."""
