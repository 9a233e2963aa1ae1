"""The memoized walk over CVXPY's expression trees, which copies, rewrites and evaluations subclass.

One subexpression may be an argument of many atoms, so plain recursion can take exponential time.
`==` on an expression builds a constraint, so nodes are keyed and compared by identity.
"""

import operator
from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

import cvxpy as cp

T = TypeVar("T")


class Walk(Generic[T]):
    """A function of a node that is computed at most once for each node.

    A subclass defines `visit`, and calls `self(arg)` there for the results that it needs. `known`
    pairs nodes with results that are fixed beforehand. Those nodes are never visited.
    """

    def __init__(self, known: Iterable[tuple[cp.Expression, T]] = ()) -> None:
        # Each node is stored beside its result, so that Python cannot reuse its id.
        self._results = {id(node): (node, result) for node, result in known}

    def __call__(self, node: cp.Expression) -> T:
        known = self._results.get(id(node))
        if known is None:
            known = self._results[id(node)] = node, self.visit(node)
        return known[1]

    def visit(self, node: cp.Expression) -> T:
        """Compute the result for a node that has none yet."""
        raise NotImplementedError

    def remember(self, node: cp.Expression, result: T) -> None:
        """Record a result, for a `visit` that will meet its own node again before it returns."""
        self._results[id(node)] = node, result


def are_same(first: Sequence[object], second: Sequence[object]) -> bool:
    """Check that two lists of one length, such as old and new arguments, hold the same objects."""
    return all(map(operator.is_, first, second))
