"""Duality as a modelling tool: inner problems, KKT conditions, slopes and geometric programs."""
