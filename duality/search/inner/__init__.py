"""Inner problems: a supremum or an infimum inside another problem."""
