"""The numbers and fields in one line of an MPS file."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise

from duality.formats.problems.named_program import NamedProgram, ProgramError, as_limit

#: Where the six fields lie in fixed format.
_FIELDS = ((1, 3), (4, 12), (14, 22), (24, 36), (39, 47), (49, 61))


def number(text: str, infinite: bool = False) -> float:
    """Parse a number, which may have Fortran's exponent D. A limit may be `infinite`."""
    try:
        value = float(text.lower().replace("d", "e").replace("_", "?"))
    except ValueError:
        raise ProgramError(f"expected a number, not {text[:30] or 'nothing'}") from None
    if infinite and not math.isnan(value):
        return as_limit(value)
    if not math.isfinite(value):
        raise ProgramError(f"expected a finite number, not {text[:30]}")
    return value


def declared_column(program: NamedProgram, name: str) -> int:
    """Return the index of a column that COLUMNS has declared."""
    if name not in program.columns:
        raise ProgramError(f"the column {name[:30]} was not declared in COLUMNS")
    return program.columns[name]


def free_fields(line: str, words: list[str], is_comment: Callable[[str], bool]) -> list[str]:
    """Return the line's words, up to any comment."""
    if "$" not in line:
        return words
    return words[: next((i for i, word in enumerate(words) if i > 1 and is_comment(word)), None)]


def fixed_fields(line: str, is_comment: Callable[[str], bool]) -> list[str]:
    """Return the line's fields, up to the last one that is not blank."""
    for start, end in (_FIELDS[2], _FIELDS[4]):
        if is_comment(line[start:end].rstrip()):
            line = line[:start]
    gaps = (line[end:start] for (_, end), (start, _) in pairwise(_FIELDS))
    if "".join(gaps).strip() or line[0] != " ":
        raise ProgramError("the fields do not fit the fixed columns")
    fields = [line[start:end].strip() for start, end in _FIELDS]
    while fields and not fields[-1]:
        fields.pop()
    return fields


class NamedSets:
    """The sets of RHS, RANGES or BOUNDS. A blank name continues the set above.

    By the format, the first set counts and the others are alternatives to it. But Gurobi and HiGHS
    apply them all, so a later set is passed over only if it plainly is an alternative.
    """

    def __init__(self, section: str) -> None:
        self._section, self._name = section, ""
        #: For each set, its first line, and the rows or columns that it has entries for.
        self._sets: dict[str, tuple[int, set[str]]] = {}

    def is_first(self, name: str, subject: str, line: int) -> bool:
        """Record an entry for a row or a column, and return whether it is in the first set."""
        if name and "" in self._sets:
            self._sets[name] = self._sets.pop("")
        self._name = name or self._name
        if self._name not in self._sets:
            self._sets[self._name] = line, set()
        self._sets[self._name][1].add(subject)
        return self._name == next(iter(self._sets))

    def notes(self) -> Iterator[str]:
        """Yield a note on each later set. Raise if most of one is not about the same entries."""
        first, *later = self._sets or [""]
        for name in later:
            line, own = self._sets[name]
            which = f"{self._section} has a second set, {name[:30]}, after {first[:30]}"
            if 2 * len(own & self._sets[first][1]) <= len(own):
                raise ProgramError(
                    f"{which}. Some solvers ignore it and others apply it; keep one set, or give "
                    "both one name",
                    line,
                )
            yield f"line {line}: {which}. It is an alternative, and is not used"
