"""The public functions and classes of the generic core."""
