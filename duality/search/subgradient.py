"""A subgradient of the dual function, in the form in which the multipliers were given.

If x minimizes L = f + wᵀr(x), then the rows r(x) are a supergradient in the weights w. A reader
turns the user's numbers m into w: each goes to one row, perhaps negated. That map is found by
reading 1, 2, 3, … in place of m, so every form that a reader accepts is covered.

A row with two limits has one number, whose sign picks the limit. So the map is found for negative
numbers too. At 0 any slope between the two is a supergradient, and the smallest is taken.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from duality.model.arrays import Array
from duality.model.values import dense
from duality.runtime.errors import InputError

#: From multipliers in the user's form to a weight for each row.
Reader = Callable[[Any], Array]


def subgradient(given: Any, read: Reader, rows: Array) -> Any:
    """Return the slope of wᵀ`rows` in each of the `given` multipliers, where w = `read(given)`."""
    if isinstance(given, OptimizeResult):
        given = OptimizeResult({k: given[k] for k in ("v", "multipliers") if k in given})
    numbers = np.concatenate([[], *_arrays(given)])

    def slopes(side: int, entries: Array) -> Array:
        tags, found = np.zeros(len(numbers)), np.zeros(len(numbers) + 1, rows.dtype)
        tags[entries] = side * (entries + 1)
        try:
            weights = np.real(read(_filled(given, tags)))
        except InputError:
            # Some entry must be 0, as on a row that has no limit. Its slope is 0 too.
            halves = np.array_split(entries, 2) if len(entries) > 1 else []
            return sum((slopes(side, half) for half in halves), found[1:])
        used = np.flatnonzero(weights)
        owners = np.abs(weights[used]).astype(int)
        np.add.at(found, owners, side * np.sign(weights[used]) * rows[used])
        return found[1:]

    right, left = (slopes(side, np.arange(len(numbers))) for side in (1, -1))
    at_zero = np.where(right == left, right, right.real.clip(min=0) + left.real.clip(max=0))
    return _filled(given, np.select([numbers.real > 0, numbers.real < 0], [right, left], at_zero))


def _parts(given: Any, is_outermost: bool) -> list[Any] | None:
    """Return the members of a container, or None for one number or array of numbers."""
    if isinstance(given, Mapping):
        return list(given.values())
    if isinstance(given, list | tuple):
        return None if not is_outermost and _is_table(given) else list(given)
    is_mixed = getattr(given, "dtype", None) == np.dtype(object) and np.ndim(given) > 0
    return list(given) if is_mixed else None


def _is_table(given: Any) -> bool:
    """Return whether nested lists hold only numbers, in rows of equal length."""
    return all(map(np.isscalar, np.array(given, object).flat)) if _is_nested(given) else False


def _is_nested(given: Any) -> bool:
    return all(map(_is_nested, given)) if isinstance(given, list | tuple) else np.isscalar(given)


def _arrays(given: Any, is_outermost: bool = True) -> Iterator[Array]:
    """Yield the numbers, as a flat array for each innermost part."""
    if (parts := _parts(given, is_outermost)) is not None:
        for part in parts:
            yield from _arrays(part, is_outermost=False)
    elif given is not None:
        yield dense(given).astype(complex).ravel()


def _filled(given: Any, numbers: Array) -> Any:
    """Return the same containers, with these numbers in the order of `_arrays`."""
    used = 0

    def fill(part: Any, is_outermost: bool = False) -> Any:
        nonlocal used
        if part is None:
            return None
        if (members := _parts(part, is_outermost)) is not None:
            return like(part, [*map(fill, members)])
        shape = dense(part).shape
        start, used = used, used + int(np.prod(shape))
        own = numbers[start:used].reshape(shape) + 0.0
        own = own if own.imag.any() else own.real
        return own.item() if np.isscalar(part) else like(part, own) if _is_series(part) else own

    return fill(given, is_outermost=True)


def _is_series(given: Any) -> bool:
    return hasattr(given, "iloc") and given.ndim == 1


def like(container: Any, members: Any) -> Any:
    """Return a container of this kind, with the same keys and other members."""
    if _is_series(container):
        return type(container)(members, index=container.index)
    if isinstance(container, Mapping):
        pairs = list(zip(container, members, strict=True))
        is_plain = all(type(key).__hash__ for key in container)
        # Pyomo has a mapping of its own for keys that have no hash.
        kind: Any = dict if is_plain and type(container) is not OptimizeResult else type(container)
        return kind(pairs)
    if isinstance(container, np.ndarray):
        return np.fromiter(members, object if container.dtype == object else float, len(members))
    return tuple(members) if isinstance(container, tuple) else members
