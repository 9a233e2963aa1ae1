"""GLPK's two styles of solution, which HiGHS writes too: plain text (-w), and a report (-o)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from duality.formats.points.saved_point import SavedPoint
from duality.formats.points.solution_lines import SolutionFile

#: The statuses of a point that is feasible: in the plain text, and in the report.
_FEASIBLE = ("f", "o")
_HAS_POINT = re.compile(r"(INTEGER )?(OPTIMAL|NON-OPTIMAL|FEASIBLE)")
#: A line's words after its index, by the kind of solution: basic, interior or integer.
_WORDS = {"bas": 3, "ipt": 2, "mip": 1}
#: Where a line of the report has the value, and the dual.
_VALUE, _DUAL = slice(23, 36), slice(65, None)
_REPORT_DIGITS = 6


def _facts(file: SolutionFile) -> dict[str, Any]:
    sense = re.search(r"^(?:c )?Objective: .*\((MAX|MIN)imum\)", file.text, re.MULTILINE)
    return {"is_maximized": None if sense is None else sense[1] == "MAX"}


def read_glpk_plain(file: SolutionFile) -> SavedPoint:
    """Read the lines `s` (the status), `i` (a row) and `j` (a column). They have no names."""
    lines = [(line, text.split()) for line, text in file.lines if text.split()[0] != "c"]
    if not lines or lines[-1][1][0] != "e":
        raise file.truncated()
    (first, head), entries = lines[0], lines[1:-1]
    if len(head) < 6 or head[0] != "s" or head[1] not in _WORDS:
        raise file.error(first, "expected s, the kind of solution, its size, status and objective")
    if head[4] not in _FEASIBLE:
        raise file.no_solution(f"status {head[4]}")
    found: dict[str, list[tuple[str, float, float | None]]] = {"i": [], "j": []}
    for line, words in entries:
        own = found.get(words[0])
        if own is None or words[1:2] != [str(len(own) + 1)] or len(words) != 2 + _WORDS[head[1]]:
            raise file.error(line, "expected the next row or column, with its value")
        value, *dual = (file.number(line, word) for word in words[2 + (head[1] == "bas") :])
        own.append((words[1], value, dual[0] if dual else None))
    if [str(len(found[key])) for key in "ij"] != head[2:4]:
        raise file.error(first, f"the file does not hold {head[2]} rows and {head[3]} columns")
    objective, rows = file.number(first, head[-1]), found["i"]
    saved = file.solution(found["j"], [(name, dual) for name, _, dual in rows], **_facts(file))
    # GLPK may list the objective as the first row, and HiGHS lists it as the last.
    ends = sorted(rows[:1] + rows[-1:], key=lambda row: (bool(row[2]), abs(row[1] - objective)))
    return replace(
        saved, objective=objective, by_position=True, objective_row=ends[0][0] if ends else None
    )


def read_glpk_report(file: SolutionFile) -> SavedPoint:
    """Read the two tables of a report, whose numbers have six digits."""
    if file.lines[-1][1] != "End of output":
        raise file.truncated()
    status = next((text[7:].strip() for _, text in file.lines if text.startswith("Status:")), "")
    if not _HAS_POINT.fullmatch(status):
        raise file.no_solution(status)
    has_duals = status == "OPTIMAL"
    rows = [(name, dual) for name, _, dual in _table(file, "Row name", has_duals)]
    objective = file.stated(r"Objective:\s+(?:\S+ = )?")
    columns = [*_table(file, "Column name", has_duals)]
    return file.solution(columns, rows, objective=objective, digits=_REPORT_DIGITS, **_facts(file))


def _table(
    file: SolutionFile, title: str, has_duals: bool
) -> Iterator[tuple[str, float, float | None]]:
    """Yield each entry's name, value and dual. A long name has a line of its own."""
    lines = ((line, text) for line, text in enumerate(file.text.split("\n"), 1) if text.strip())
    if not any(re.match(rf"\s+No\.\s+{title}", text) for _, text in lines):
        raise file.error(None, f"the report has no table with the title {title}")
    next(lines, None)
    for line, text in lines:
        if not text.split()[0].isdigit():
            return
        name = text[7:19].strip()
        if text[19:20].strip():
            name, (line, text) = text[7:].strip(), next(lines, (line, ""))
        dual = text[_DUAL].strip().replace("< eps", "") or "0"
        yield (
            name,
            file.number(line, text[_VALUE].strip()),
            file.number(line, dual) if has_duals else None,
        )
