"""The implementation of `audit`: reading each kind of fitted model, and judging its answer."""
