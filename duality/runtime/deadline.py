"""Time limits, held as the moment at which a search must end."""

import math
import time
from dataclasses import dataclass, field
from numbers import Real

from duality.runtime.errors import InputError

#: A longer time limit than this is never reached, and may not fit in a float.
_FOREVER = 1e300


class GaveUp(Exception):
    """Raised when a search ends without an answer. The message says why."""


@dataclass(frozen=True, order=True)
class Deadline:
    """A time on the monotonic clock. The default is infinitely far away."""

    end: float = math.inf
    #: The user's own deadline, if `share` derived this one from it.
    _outer: "Deadline | None" = field(default=None, compare=False)

    @classmethod
    def after(cls, seconds: float | None) -> "Deadline":
        """Return the deadline for a time limit, after validating it. None means no limit."""
        if seconds is not None and not (isinstance(seconds, Real) and seconds > 0):
            raise InputError(f"the time limit must be a positive number of seconds, not {seconds}")
        return cls() if seconds is None or seconds > _FOREVER else cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        """The seconds that remain."""
        return max(self.end - time.monotonic(), 0.0)

    @property
    def has_passed(self) -> bool:
        return not self.left

    def share(self, fraction: float) -> "Deadline":
        """Return the deadline for a step that may use this fraction of the remaining time."""
        return Deadline(time.monotonic() + fraction * self.left, self.whole)

    @property
    def whole(self) -> "Deadline":
        """The user's own deadline, from which `share` may have derived this one."""
        return self._outer or self

    def check(self) -> None:
        """Raise GaveUp if the time is over."""
        if self.has_passed:
            raise GaveUp("the time limit was reached")
