"""The lines of a solver's solution file, with errors that name their place."""

import math
import re
from collections.abc import Iterator
from typing import Any

from duality.formats.points.saved_point import Prices, SavedPoint
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import shown

#: A line's number, and its text without the blanks at its ends.
Line = tuple[int, str]


class SolutionFile:
    """The lines that are not blank."""

    def __init__(self, path: PathLike, text: str) -> None:
        self.path, self.text = path, text
        numbered = enumerate(map(str.strip, text.split("\n")), start=1)
        self.lines: list[Line] = [(number, line) for number, line in numbered if line]

    def error(self, line: int | None, message: str) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {message}")

    def truncated(self) -> InputError:
        return self.error(self.lines[-1][0], "the file is truncated")

    def no_solution(self, status: str) -> InputError:
        return self.error(None, f"the file holds no solution; the solver said: {shown(status)}")

    def number(self, line: int | None, text: Any) -> float:
        try:
            if math.isfinite(value := float(text)):
                return value
        except (TypeError, ValueError, OverflowError):
            pass
        raise self.error(line, f"expected a finite number, not {shown(text)}")

    def stated(self, before: str) -> float | None:
        """Return the number after the pattern, on the first line that starts with it."""
        pattern = re.compile(before + r"\s*(\S+)")
        found = ((line, pattern.match(text)) for line, text in self.lines)
        return next((self.number(line, match[1]) for line, match in found if match), None)

    def pair(self, line: int, text: str) -> tuple[str, float]:
        """Return the name and the number that a line holds."""
        if len(words := text.rsplit(None, 1)) < 2:
            raise self.error(line, f"expected a name and a number, not {shown(text)}")
        return words[0], self.number(line, words[1])

    def by_name(self, pairs: list[tuple[str, float]]) -> dict[str, float]:
        values: dict[str, float] = {}
        for name, value in pairs:
            if name in values:
                lines = [line for line, text in self.lines if name in text.split()]
                raise self.error(
                    lines[1] if lines[1:] else None, f"the variable {shown(name)} is given twice"
                )
            values[name] = value
        return values

    def after(self, heading: str) -> Iterator[Line]:
        """Return the lines after the first one that is this heading, or none."""
        rest = iter(self.lines)
        next((text for _, text in rest if text == heading), None)
        return rest

    def solution(
        self,
        columns: list[tuple[str, float, float | None]],
        rows: list[tuple[str, float | None]],
        **facts: Any,
    ) -> SavedPoint:
        """Build it from each column's name, value and dual, and each row's name and dual."""
        prices = [(name, dual) for name, dual in rows if dual is not None]
        costs = {name: dual for name, _, dual in columns if dual is not None}
        values = self.by_name([(name, value) for name, value, _ in columns])
        return SavedPoint(values, Prices(prices, costs) if prices or costs else None, **facts)
