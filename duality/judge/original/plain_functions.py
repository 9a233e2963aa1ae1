"""Evaluate a NonlinearProblem at a point, by calling the user's own functions."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from duality.model.arrays import Array


def rows_at(problem: Any, x: Array) -> tuple[float, Array, Array]:
    """Return the objective, the sorted rows that must be <= 0, and those that must be 0."""
    x = x.reshape(problem.start.shape)
    below, equal = [np.empty(0)], [np.empty(0)]
    for values, low, high in _ranges(problem.as_given, x):
        values, low, high = np.broadcast_arrays(*map(np.ravel, (values, low, high)))
        equal.append((values - high)[low == high])
        below += [
            excess[(low != high) & (excess > -np.inf)] for excess in (values - high, low - values)
        ]
    objective = np.asarray(problem.f(x.copy()), float).item()
    return objective, np.sort(np.concatenate(below)), np.sort(np.concatenate(equal))


def _ranges(given: Mapping[str, Any], x: Array) -> Iterator[tuple[Any, Any, Any]]:
    """Yield each constraint's values, with their lower and their upper limits."""
    for kind in ("inequalities", "equalities", "constraints", "bounds"):
        for each in given[kind]:
            if hasattr(each, "lb") and hasattr(each, "fun"):
                yield each.fun(x.copy()), each.lb, each.ub
            elif hasattr(each, "lb"):
                yield each.A @ x.ravel() if hasattr(each, "A") else x, each.lb, each.ub
            elif kind == "bounds":
                low, high = np.array(each, float).T  # None becomes NaN.
                yield x, np.fmax(low, -np.inf), np.fmin(high, np.inf)
            elif kind == "constraints":
                high = 0.0 if each["type"] == "eq" else np.inf
                yield each["fun"](x.copy(), *each.get("args", ())), 0.0, high
            else:
                yield each(x.copy()), 0.0 if kind == "equalities" else -np.inf, 0.0
