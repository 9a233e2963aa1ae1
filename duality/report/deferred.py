"""A part of a report that is worked out only if someone asks for it."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Deferred(Generic[T]):
    """Calling it gives the result of `compute`, which runs once. It is pickled as that result."""

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute

    def __call__(self) -> T:
        value = self._compute()
        # This lets go of the model that the computation held.
        self._compute = lambda: value
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return _known, (self(),)


def _known(value: T) -> Deferred[T]:
    return Deferred(lambda: value)
