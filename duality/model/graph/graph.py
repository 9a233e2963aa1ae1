"""A directed acyclic graph of scalar operations, in which equal subexpressions are one node.

A node is known by its position, and comes after its arguments. The first nodes are the inputs.

| operation | arguments | data |
| --- | --- | --- |
| input | none | its position |
| number | none | a Fraction or a float, or "pi" |
| sum | any | a coefficient for each argument, and then the constant |
| product, quotient, power, max | two | |
| a name in `functions.FUNCTIONS` | one | |

Nothing is simplified, so the graph is the formula as it was written, with the same domain.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

Number: TypeAlias = Fraction | float
#: The operation, the arguments and the data.
Node: TypeAlias = tuple[str, tuple[int, ...], Any]


class Graph:
    """The nodes so far. Each method that builds one returns its position."""

    def __init__(self, inputs: int) -> None:
        self.inputs = inputs
        self.nodes: list[Node] = [("input", (), j) for j in range(inputs)]
        #: The length of the longest path from each node down to an input or a number.
        self.depths = [0] * inputs
        self._places: dict[Node, int] = {}

    def copy(self) -> "Graph":
        """Return a graph with the same nodes, to which more can be added."""
        other = Graph(0)
        other.inputs, other.nodes, other.depths = self.inputs, self.nodes[:], self.depths[:]
        return other

    def add(self, operation: str, args: tuple[int, ...], data: Any = None) -> int:
        """Return the node for an operation on these arguments."""
        node, count = (operation, args, data), len(self.nodes)
        if (place := self._places.setdefault(node, count)) == count:
            self.nodes.append(node)
            self.depths.append(1 + max(map(self.depths.__getitem__, args)) if args else 0)
        return place

    def number(self, value: Number | str) -> int:
        return self.add("number", (), value)

    def sum(self, args: Sequence[int], weights: Sequence[Number], constant: Number = 0) -> int:
        """Return constant + Σ weightₖ · argₖ."""
        if not args:
            return self.number(constant)
        if len(args) == 1 and weights[0] == 1 and constant == 0:
            return args[0]
        return self.add("sum", tuple(args), (*weights, constant))

    def total(self, args: Sequence[int]) -> int:
        return self.sum(args, [1] * len(args))

    def scaled(self, weight: Number, arg: int) -> int:
        return self.sum([arg], [weight])

    def difference(self, left: int, right: int) -> int:
        return self.sum([left, right], [1, -1])

    def product(self, left: int, right: int) -> int:
        """Return the product. With a plain number as a factor, it is a sum of one term."""
        for weight, other in (self.literal(left), right), (self.literal(right), left):
            if weight is not None:
                return self.scaled(weight, other)
        return self.add("product", (left, right))

    def power(self, base: int, exponent: Number) -> int:
        return self.add("power", (base, self.number(exponent)))

    def call(self, name: str, *args: int) -> int:
        """Apply a function by its name in `NAMES`. Some are written in terms of others."""
        if name == "sqrt":
            return self.power(args[0], Fraction(1, 2))
        if name in ("log10", "log2"):
            base = self.add("log", (self.number(Fraction(name[3:])),))
            return self.add("quotient", (self.add("log", args), base))
        if name == "min":
            return self.scaled(-1, self.call("max", *(self.scaled(-1, each) for each in args)))
        if name == "max" and len(args) != 2:
            half = len(args) // 2
            parts = (args[:half], args[half:]) if half else ()
            return self.add("max", tuple(self.call("max", *p) for p in parts)) if half else args[0]
        return self.add(name, args)

    def literal(self, node: int) -> Number | None:
        """Return the node's value if it is a plain number, and else None."""
        operation, _, data = self.nodes[node]
        return data if operation == "number" and data != "pi" else None

    def below(self, roots: Iterable[int]) -> list[int]:
        """Return the roots and all the nodes under them, arguments first."""
        found, waiting = set[int](), list(roots)
        while waiting:
            if (node := waiting.pop()) not in found:
                found.add(node)
                waiting += self.nodes[node][1]
        return sorted(found)

    def include(self, other: "Graph", inputs: Sequence[int]) -> list[int]:
        """Add another graph, with these nodes for its inputs. Returns where each node went."""
        places = list(inputs)
        for operation, args, data in other.nodes[other.inputs :]:
            places.append(self.add(operation, tuple(places[each] for each in args), data))
        return places


def float_of(data: Number | str) -> float:
    """Return the value of a number node."""
    return math.pi if data == "pi" else float(data)
