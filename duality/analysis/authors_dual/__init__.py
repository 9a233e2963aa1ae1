"""Whether the author's own dual is the derived dual, in other variables and another form."""
