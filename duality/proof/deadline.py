"""Ending a search for witnesses."""

import time


class GaveUp(Exception):
    """Why a witness was not found."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return max(self.end - time.monotonic(), 0.0)

    def check(self) -> None:
        if not self.left:
            raise GaveUp("the time limit was reached")
