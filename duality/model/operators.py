"""Sparse matrices that we make for the dual, and that remember what they stand for."""

from typing import Any

import cvxpy as cp


class Operator(cp.Constant):  # type: ignore[misc]
    """A constant that says in the legend what it does, since the user never wrote it."""

    def __init__(self, value: Any, meaning: str) -> None:
        super().__init__(value)
        self.meaning = meaning


class Transposed(cp.Constant):  # type: ignore[misc]
    """The transpose of a sparse constant. CVXPY would compile its own `.T` as a dense matrix."""

    def __init__(self, value: Any, source: cp.Expression) -> None:
        super().__init__(value)
        self.source = source


def transpose_source(node: cp.Expression) -> cp.Expression | None:
    """A, if the node is Aᵀ."""
    if isinstance(node, Transposed):
        return node.source
    return node.args[0] if isinstance(node, cp.transpose) and node.axes is None else None
