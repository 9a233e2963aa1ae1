"""Printed formulas as trees: their algebra, their indices and their layout."""
