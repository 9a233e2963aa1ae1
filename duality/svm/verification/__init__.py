"""From a solver's answer to a verdict: its bounds, its checks, and the report on it."""
