"""SciPy's Bounds, LinearConstraint and NonlinearConstraint, as functions that are <= 0 or = 0."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.runtime.errors import InputError

#: The label of the bounds on x.
BOUNDS = "bounds"


@dataclass(frozen=True, eq=False)
class Limit:
    """The rows of lb <= function(x) <= ub that have one kind of limit, as a function of x.

    It is function − limit for an equality or an upper limit, whose `direction` is −1, and
    limit − function for a lower one. `rows` is None if every row has the same limit.
    """

    label: str
    function: Callable[[Array], Any]
    derivative: Callable[[Array], Any] | None
    rows: Array | None
    limits: Array
    direction: float
    is_equality: bool
    #: How many rows the limits were given for.
    count: int

    def __call__(self, x: Array) -> Array:
        values = np.ravel(self.function(x))
        if self.rows is not None and len(values) != self.count:
            raise ValueError(f"there are {len(values)} values, for {self.count} limits")
        return np.asarray(self.direction * (self.limits - self._picked(values)))

    def jacobian(self, x: Array) -> Array:
        """Return the Jacobian of these rows at x."""
        assert self.derivative is not None
        matrix = self.derivative(x)
        matrix = matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)
        return np.asarray(-self.direction * self._picked(matrix.reshape(-1, x.size)))

    @property
    def names(self) -> tuple[str, ...] | None:
        """The rows by their numbers in SciPy's constraint, if some are left out."""
        if self.rows is None or len(self.rows) == self.count:
            return None
        return tuple(f"row {i}" for i in self.rows)

    def _picked(self, values: Array) -> Array:
        return values if self.rows is None else values[self.rows]


@dataclass(frozen=True, eq=False)
class Converted:
    """One of SciPy's constraints, or the bounds, as it was `given`, with its Limits."""

    label: str
    given: Any
    limits: tuple[Limit, ...]


def is_from_scipy(given: object) -> bool:
    """Check whether this is one of SciPy's three classes of constraint."""
    return hasattr(given, "lb") and hasattr(given, "ub")


def bound_limits(bounds: Any) -> Iterator[Limit]:
    """Convert a Bounds, or a (low, high) for each entry with None for no limit, to Limits."""
    if is_from_scipy(bounds):
        return limits_of(bounds, BOUNDS)
    try:
        pairs = [(-np.inf if a is None else a, np.inf if b is None else b) for a, b in bounds]
        low, high = np.array(pairs, float).T
    except (TypeError, ValueError, OverflowError):
        raise InputError("bounds must be a Bounds, or a (low, high) for each entry") from None
    return _limits(BOUNDS, np.ravel, _identity, low, high)


def limits_of(given: Any, label: str) -> Iterator[Limit]:
    """Convert one of SciPy's constraints, or a dictionary with `type` and `fun`, to Limits."""
    if isinstance(given, Mapping) and given.get("type") in ("eq", "ineq") and "fun" in given:
        args, jac = given.get("args", ()), given.get("jac")
        derivative = (lambda x: jac(x, *args)) if callable(jac) else None
        high = 0.0 if given["type"] == "eq" else np.inf
        return _limits(label, lambda x: given["fun"](x, *args), derivative, 0.0, high)
    if not is_from_scipy(given):
        raise InputError(
            f"{label} must be one of SciPy's constraints, not a {type(given).__name__}"
        )
    if hasattr(given, "A"):
        return _limits(label, lambda x: given.A @ x.ravel(), lambda _: given.A, given.lb, given.ub)
    if hasattr(given, "fun"):
        return _limits(
            label, given.fun, given.jac if callable(given.jac) else None, given.lb, given.ub
        )
    return _limits(label, np.ravel, _identity, given.lb, given.ub)


def _identity(x: Array) -> Array:
    return np.eye(x.size)


def _limits(label: str, function: Any, derivative: Any, lb: Any, ub: Any) -> Iterator[Limit]:
    try:
        low, high = np.broadcast_arrays(*(np.asarray(each, float).ravel() for each in (lb, ub)))
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the limits of {label} must be numbers, as many low as high") from None
    if np.any(np.isnan(low) | np.isnan(high) | (low == np.inf) | (high == -np.inf)):
        raise InputError(f"a limit of {label} is NaN, or infinite on the wrong side")
    for kind, is_present, limits, direction in (
        ("equal", low == high, high, -1.0),
        ("at most", (low != high) & (high < np.inf), high, -1.0),
        ("at least", (low != high) & (low > -np.inf), low, 1.0),
    ):
        if is_present.any():
            rows, name = np.flatnonzero(is_present) if len(low) > 1 else None, f"{label}, {kind}"
            yield Limit(
                name,
                function,
                derivative,
                rows,
                limits[is_present],
                direction,
                kind == "equal",
                len(low),
            )
