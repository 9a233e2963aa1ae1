"""Read the solution files of HiGHS, Gurobi, SCIP, CBC and CPLEX.

All five give a row's dual as d(optimum)/d(right side), and a column's as its reduced cost.
"""

import math
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any
from xml.etree import ElementTree

from duality.formats.points.saved_point import Prices, SavedPoint
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import shown

#: A line's number, and its text without the blanks at its ends.
_Line = tuple[int, str]
_HIGHS_COUNT = re.compile(r"# (Columns|Rows) (-?\d{1,10})( sparse)?")


class _File:
    """The lines that are not blank, with errors that name their place."""

    def __init__(self, path: PathLike, text: str) -> None:
        self.path, self.text = path, text
        numbered = enumerate(map(str.strip, text.split("\n")), start=1)
        self.lines: list[_Line] = [(number, line) for number, line in numbered if line]

    def error(self, line: int | None, message: str) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {message}")

    def no_solution(self, status: str) -> InputError:
        return self.error(None, f"the file holds no solution; the solver said: {shown(status)}")

    def number(self, line: int | None, text: Any) -> float:
        try:
            if math.isfinite(value := float(text)):
                return value
        except (TypeError, ValueError):
            pass
        raise self.error(line, f"expected a finite number, not {shown(text)}")

    def pair(self, line: int, text: str) -> tuple[str, float]:
        """Return the name and the number that a line holds."""
        if len(words := text.rsplit(None, 1)) < 2:
            raise self.error(line, f"expected a name and a number, not {shown(text)}")
        return words[0], self.number(line, words[1])

    def by_name(self, pairs: list[tuple[str, float]]) -> dict[str, float]:
        values: dict[str, float] = {}
        for name, value in pairs:
            if name in values:
                raise self.error(None, f"the variable {shown(name)} is given twice")
            values[name] = value
        return values

    def after(self, heading: str) -> Iterator[_Line]:
        """Return the lines after the first one that is this heading, or none."""
        rest = iter(self.lines)
        next((text for _, text in rest if text == heading), None)
        return rest


def read_solution(path: PathLike, text: str) -> SavedPoint | None:
    """Read a solver's solution file, recognized by its contents. Return None for any other file."""
    for start, reader in _READERS.items():
        if re.match(start, text.lstrip()[:1000]):
            return reader(_File(path, text))
    return None


def read_pairs(path: PathLike, text: str) -> SavedPoint:
    """Read the solution in a file with a name and a value on each line, like Gurobi's."""
    return _gurobi(_File(path, text))


def _highs(file: _File) -> SavedPoint:
    """Read HiGHS's default or sparse style, in which each list starts with its length."""

    def listed(lines: Iterator[_Line]) -> tuple[list[tuple[str, float]], bool]:
        heading = next((found for _, text in lines if (found := _HIGHS_COUNT.match(text))), None)
        if heading is None:
            raise file.error(file.lines[-1][0], "the file is truncated")
        count, is_sparse = abs(int(heading[2])), heading[2].startswith("-")
        entries = [line for _, line in zip(range(count), lines, strict=False)]
        if len(entries) < count:
            raise file.error(
                file.lines[-1][0], f"the file ends within {count} {heading[1].lower()}"
            )
        # A sparse entry ends with its index.
        return [
            file.pair(n, t.rsplit(None, 1)[0] if is_sparse else t) for n, t in entries
        ], is_sparse

    primal, dual = (file.after(f"# {side} solution values") for side in ("Primal", "Dual"))
    if next(primal, (0, ""))[1] == "None":
        raise file.no_solution(file.lines[1][1])
    values, is_sparse = listed(primal)
    prices = None
    if next(dual, (0, "None"))[1] != "None":
        costs = file.by_name(listed(dual)[0])
        prices = Prices(listed(dual)[0], costs)
    return SavedPoint(file.by_name(values), prices, omits_zeros=is_sparse)


def _highs_table(file: _File) -> SavedPoint:
    """Read HiGHS's pretty style: Index, [Status], Lower, Upper, Primal, [Dual], [Type], Name."""

    def table(heading: str) -> list[tuple[str, float, float | None]]:
        lines, found = file.after(heading), []
        has_type = "Type" in next(lines, (0, ""))[1]
        for line, text in takewhile(lambda each: each[1][0].isdigit(), lines):
            *cells, name = text.split()
            numbers = [cell for cell in cells[1 : -1 if has_type else None] if not cell.isupper()]
            if len(numbers) not in (3, 4):
                raise file.error(line, "expected two bounds, a value, perhaps a dual, and a name")
            dual = file.number(line, numbers[3]) if len(numbers) == 4 else None
            found.append((name, file.number(line, numbers[2]), dual))
        return found

    if "Model status" not in file.text:
        raise file.error(file.lines[-1][0], "the file is truncated")
    columns = table("Columns")
    return _with_duals(file, columns, [(name, dual) for name, _, dual in table("Rows")])


def _with_duals(
    file: _File,
    columns: list[tuple[str, float, float | None]],
    rows: list[tuple[str, float | None]],
    omits_zeros: bool = False,
) -> SavedPoint:
    """Build the solution, from each column's name, value and dual, and each row's name and dual."""
    prices = [(name, dual) for name, dual in rows if dual is not None]
    costs = {name: dual for name, _, dual in columns if dual is not None}
    values = file.by_name([(name, value) for name, value, _ in columns])
    return SavedPoint(values, Prices(prices, costs) if prices or costs else None, omits_zeros)


def _gurobi(file: _File) -> SavedPoint:
    pairs = [file.pair(line, text) for line, text in file.lines if not text.startswith("#")]
    return SavedPoint(file.by_name(pairs))


def _gurobi_attributes(file: _File) -> SavedPoint:
    def section(name: str) -> list[tuple[str, float]]:
        lines = takewhile(lambda each: each[1][:8] != "SECTION ", file.after(f"SECTION {name}"))
        return [file.pair(line, text) for line, text in lines if not text.startswith("#")]

    if not (values := section("SOLUTION")):
        raise file.error(None, "the file has no SECTION SOLUTION")
    rows = section("PI")
    return SavedPoint(file.by_name(values), Prices(rows, {}) if rows else None)


def from_gurobi_json(path: PathLike, data: dict[str, Any]) -> SavedPoint:
    """Read the solution in Gurobi's JSON, which has duals if JSONSolDetail was 1."""
    file = _File(path, "")

    def optional(entry: dict[str, Any], key: str) -> float | None:
        return file.number(None, entry[key]) if key in entry else None

    try:
        if "ObjVal" not in data["SolutionInfo"]:
            raise file.no_solution(f"status {data['SolutionInfo']['Status']}")
        columns = [
            (str(each["VarName"]), file.number(None, each["X"]), optional(each, "RC"))
            for each in data.get("Vars", ())
        ]
        rows = [(str(each["ConstrName"]), optional(each, "Pi")) for each in data.get("Constrs", ())]
    except (KeyError, TypeError):
        raise file.error(None, "in Gurobi's JSON, each entry needs a name and a value") from None
    return _with_duals(file, columns, rows, omits_zeros=True)


def _scip(file: _File) -> SavedPoint:
    pairs = []
    for line, text in file.lines:
        if text == "no solution available":
            raise file.no_solution(file.lines[0][1].removeprefix("solution status:"))
        if not text.startswith(("solution status:", "objective value:")):
            pairs.append(file.pair(line, text.partition("(obj:")[0]))
    return SavedPoint(file.by_name(pairs), omits_zeros=True)


def _cbc(file: _File) -> SavedPoint:
    """Read CBC's lines of index, name, value and dual.

    With `printingOptions all`, the rows come before the columns. Both are numbered from 0.
    """
    lists: list[list[tuple[str, float, float | None]]] = [[]]
    is_optimal, previous = file.lines[0][1].startswith("Optimal"), -1
    for line, text in file.lines[1:]:
        # Two stars mark an entry that is infeasible.
        words = text.removeprefix("**").split()
        if len(words) < 4 or not re.fullmatch("[0-9]{1,10}", words[0]):
            raise file.error(line, "expected an index, a name, a value and a dual")
        index, *name, value, dual = words
        if int(index) <= previous:
            lists.append([])
        previous, price = int(index), file.number(line, dual) if is_optimal else None
        lists[-1].append((" ".join(name), file.number(line, value), price))
    rows = [(name, dual) for each in lists[:-1] for name, _, dual in each]
    return _with_duals(file, lists[-1], rows, omits_zeros=True)


def _cplex(file: _File) -> SavedPoint:
    """Read CPLEX's XML. From a pool of solutions, take the first."""
    try:
        solution = next(ElementTree.fromstring(file.text.lstrip()).iter("CPLEXSolution"), None)
    except ElementTree.ParseError as error:
        raise file.error(error.position[0], "the XML is malformed or truncated") from None
    if solution is None:
        raise file.error(None, "the XML holds no CPLEXSolution")

    def optional(entry: ElementTree.Element, key: str) -> float | None:
        return file.number(None, entry.get(key)) if key in entry.attrib else None

    columns = [
        (each.get("name", ""), file.number(None, each.get("value")), optional(each, "reducedCost"))
        for each in solution.iter("variable")
    ]
    linear = solution.iterfind("linearConstraints/constraint")
    rows = [(each.get("name", ""), optional(each, "dual")) for each in linear]
    header = solution.find("header")
    # At the write levels 3 and 4, CPLEX leaves out what is zero.
    omits_zeros = header is not None and header.get("writeLevel") in ("3", "4")
    return _with_duals(file, columns, rows, omits_zeros)


def _glpk(file: _File) -> SavedPoint:
    raise file.error(None, "GLPK's styles of solution are not read; have HiGHS write its default")


#: The reader for each pattern that a file may start with.
_READERS: dict[str, Callable[[_File], SavedPoint]] = {
    r"Model status\s*\n": _highs,
    r"Columns\s+Index\s": _highs_table,
    r"# Attribute file": _gurobi_attributes,
    r"# (Solution for model|Objective value =)": _gurobi,
    r"solution status:|objective value:|no solution available": _scip,
    r"[^\n]* - objective value ": _cbc,
    r"<\?xml|<CPLEXSolution": _cplex,
    r"(c )?Problem: [^\n]*\n(c )?Rows: ": _glpk,
}
