"""The rules for the infimum of one part. Each returns None for a part of another shape."""
