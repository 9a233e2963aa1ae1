"""A part of a report that is computed only when it is first needed."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """A lazy value. Calling it runs `compute` once, and pickling it stores the result."""

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute

    def __call__(self) -> T:
        value = self._compute()
        # Dropping the closure frees the model that it refers to.
        self._compute = lambda: value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return _known, (self(),)


def _known(value: T) -> Deferred[T]:
    return Deferred(lambda: value)
