"""All that a verdict trusts: measuring points, and deciding what they show.

Nothing here searches or calls a solver. `verdict.decide` is the place to start reading.
"""
