"""What `audit` is made of: reading each kind of fitted model, and judging what was read."""
