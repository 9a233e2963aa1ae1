"""Shadow prices with their intervals and ranges, and the slopes of the optimum in parameters."""
