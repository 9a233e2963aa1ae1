"""Expand the nodes of an expression graph that are polynomials of degree two at most."""

from collections.abc import Container, Mapping
from fractions import Fraction

from duality.model.graph.graph import Graph, Number

#: The coefficient of each monomial. A monomial is a sorted tuple of inputs, and () is the constant.
Polynomial = dict[tuple[int, ...], Number]


def degree(polynomial: Polynomial) -> int:
    return max((len(monomial) for monomial, a in polynomial.items() if a), default=0)


class Expansion:
    """Expands nodes, once each. Nodes that hold one of the `opaque` inputs are not polynomials.

    `constants` has the value of each node that holds no input, and `values` that of some inputs.
    """

    def __init__(
        self,
        graph: Graph,
        constants: Mapping[int, float],
        opaque: Container[int] = (),
        values: Mapping[int, float] = {},
    ) -> None:
        self._values = values
        self._graph, self._constants, self._opaque = graph, constants, opaque
        self._found: dict[int, Polynomial | None] = {}

    def __call__(self, root: int) -> Polynomial | None:
        """Return the node's polynomial, or None if it is no polynomial or has a higher degree."""
        if root not in self._found:
            for node in self._graph.below([root]):
                if node not in self._found:
                    self._found[node] = self._expand(node)
        return self._found[root]

    def _expand(self, node: int) -> Polynomial | None:
        operation, args, data = self._graph.nodes[node]
        if node in self._values:
            return {(): self._values[node]}
        if operation == "input":
            return None if data in self._opaque else {(data,): Fraction(1)}
        parts = [each for arg in args if (each := self._found[arg]) is not None]
        if len(parts) < len(args):
            return None
        if operation == "sum":
            return combination([*parts, {(): Fraction(1)}], data)
        if operation == "product":
            return _product(*parts)
        if operation == "quotient" and set(parts[1]) == {()} and parts[1][()]:
            return combination(parts[:1], [1 / parts[1][()]])
        if operation == "number" or node in self._constants:
            exact = self._graph.literal(node)
            return {(): self._constants[node] if exact is None else exact}
        exponent = self._constants.get(args[1]) if operation == "power" else None
        if exponent in (0, 1, 2):
            return _product(*([parts[0]] * int(exponent) + [{(): Fraction(1)}] * 2)[:2])
        return None


def combination(parts: list[Polynomial], weights: list[Number]) -> Polynomial:
    """Return Σ weightₖ · partₖ."""
    total: Polynomial = {}
    for part, weight in zip(parts, weights, strict=True):
        for monomial, a in part.items():
            total[monomial] = total.get(monomial, 0) + weight * a
    return total


def _product(left: Polynomial, right: Polynomial) -> Polynomial | None:
    if max(map(len, left)) + max(map(len, right)) > 2:
        return None
    total: Polynomial = {}
    for one, a in left.items():
        for other, b in right.items():
            monomial = tuple(sorted(one + other))
            total[monomial] = total.get(monomial, 0) + a * b
    return total
