"""The public functions. Each checks its arguments, picks the problem's family, and calls it."""
