"""A derivation as a paper would print it: with indices, named operators and closed forms."""
