"""Sparse matrices that we make to stand for a linear atom in the dual."""

from typing import Any

import cvxpy as cp


class Operator(cp.Constant):  # type: ignore[misc]
    """A constant that says in the legend what it does, since the user never wrote it."""

    def __init__(self, value: Any, meaning: str) -> None:
        super().__init__(value)
        self.meaning = meaning
