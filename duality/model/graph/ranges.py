"""What the bounds on a graph's inputs say about the signs of its nodes.

1/z is convex for z > 0, and √(uv) is concave for u, v >= 0. Where the bounds keep every feasible
point on that side, the function is taken on that side only. That changes no feasible point.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from duality.model.graph.graph import Graph
from duality.model.graph.tape import Tape

Range = tuple[Fraction | float, Fraction | float]
_ALL: Range = (-math.inf, math.inf)
_NONNEGATIVE = ("exp", "abs", "cosh", "acos", "acosh")


def constants_of(tape: Tape) -> dict[int, float]:
    """Return the value of each node that holds no input."""
    places = np.flatnonzero(~tape.is_variable)
    return dict(
        zip(places.tolist(), tape.values(np.zeros(tape.inputs))[places].tolist(), strict=True)
    )


def node_ranges(graph: Graph, box: Sequence[Range], constants: Mapping[int, float]) -> list[Range]:
    """Return a range for each node. Sums and products are exact, and the rest give only a sign."""
    found = [(_exact(low), _exact(high)) for low, high in box]
    for node, (operation, args, data) in enumerate(graph.nodes[graph.inputs :], graph.inputs):
        parts = [found[arg] for arg in args]
        if node in constants:
            literal = graph.literal(node)
            found.append((_exact(constants[node] if literal is None else literal),) * 2)
        elif operation == "sum":
            terms = [_times((_exact(a),) * 2, part) for a, part in zip(data, parts, strict=False)]
            found.append(tuple(_exact(data[-1]) + sum(ends) for ends in zip(*terms, strict=True)))  # type: ignore[arg-type]
        elif operation == "product":
            found.append(_times(*parts))
        elif operation == "quotient":
            found.append(_times(*map(_side, parts)))
        elif operation == "power":
            is_odd = constants.get(args[1], 0.0) % 2 == 1
            found.append(_side(parts[0]) if is_odd or args[1] not in constants else (0, math.inf))
        else:
            found.append((0, math.inf) if operation in _NONNEGATIVE else _ALL)
    return found


def _exact(value: Fraction | float) -> Fraction | float:
    return Fraction(value) if math.isfinite(value) else value


def _times(left: Range, right: Range) -> Range:
    ends = [a * b if a and b else 0 for a in left for b in right]
    return min(ends), max(ends)


def _side(given: Range) -> Range:
    return (0 if given[0] >= 0 else -math.inf), (0 if given[1] <= 0 else math.inf)


def sign_of(given: Range) -> int:
    """Return +1 if the range has no negative number, −1 if it has no positive one, and else 0."""
    return 1 if given[0] >= 0 else -1 if given[1] <= 0 else 0


def factors_of(graph: Graph, node: int, constants: Mapping[int, float]) -> list[tuple[int, float]]:
    """Return the node as a product of powers: each base, with its exponent."""
    operation, args, _ = graph.nodes[node]
    if operation in ("product", "quotient"):
        left, right = (factors_of(graph, arg, constants) for arg in args)
        return [*left, *((base, p if operation == "product" else -p) for base, p in right)]
    if operation == "power" and args[1] in constants and node not in constants:
        return [(args[0], constants[args[1]])]
    return [(node, 1.0)]


def sided_nodes(
    graph: Graph, roots: Sequence[int], ranges: Sequence[Range], constants: Mapping[int, float]
) -> dict[int, int]:
    """Return the sign of each divisor, and of each factor under a root or a logarithm, if known."""
    found: list[int] = []
    for node in graph.below(roots):
        operation, args, _ = graph.nodes[node]
        exponent = constants.get(args[1], 0.5) if operation == "power" else 1.0
        if operation == "quotient" or exponent < 0:
            found += [
                base for base, _ in factors_of(graph, args[operation == "quotient"], constants)
            ]
        elif operation == "log" or exponent % 1:
            factors = factors_of(graph, args[0], constants)
            found += [base for base, _ in factors] if len(factors) > 1 else []
    return {n: sign for n in found if n not in constants and (sign := sign_of(ranges[n]))}
