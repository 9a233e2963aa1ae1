"""The trusted part: measuring points, and deciding what they show. Nothing here searches."""
