"""Evaluate an expression graph one node at a time, with Python's own arithmetic."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

_OPERATIONS: dict[str, Callable[..., float]] = {
    "product": operator.mul,
    "quotient": operator.truediv,
    "power": math.pow,
    "max": lambda a, b: math.nan if math.isnan(a + b) else max(a, b),
    "abs": abs,
}


def node_values(nodes: Sequence[Any], x: Iterable[float], noise: float = 0.0) -> list[float]:
    """Return each node's value, or NaN where it is undefined or overflows.

    With `noise`, each sum is moved by that share of its terms, to show what rounding can do.
    """
    values = [float(each) for each in x]
    for operation, places, data in nodes[len(values) :]:
        args = [values[place] for place in places]
        try:
            if operation == "number":
                value = math.pi if data == "pi" else float(data)
            elif operation == "sum":
                terms = [*map(operator.mul, data, args), float(data[-1])]
                value = math.fsum(terms) + (noise and noise * sum(map(abs, terms)))
            else:
                value = (_OPERATIONS.get(operation) or getattr(math, operation))(*args)
        except (ArithmeticError, ValueError):
            value = math.nan
        values.append(value if math.isfinite(value) else math.nan)
    return values
