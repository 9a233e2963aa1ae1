"""Points and multipliers that another program saved."""
