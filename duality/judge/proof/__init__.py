"""The trusted half of a proof: the exact translation of a model, and the checker."""
