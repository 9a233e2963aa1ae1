"""The search for exact witnesses: rational points and rays, for the proof checker to verify.

Solvers in floats guide the search. Nothing here is trusted.
"""
