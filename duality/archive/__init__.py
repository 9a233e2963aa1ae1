"""Loading what was saved as JSON."""
