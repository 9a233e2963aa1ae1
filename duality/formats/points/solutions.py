"""Read the solution files of HiGHS, Gurobi, SCIP and CBC, and recognize those of the other solvers.

All give a row's dual as d(optimum)/d(right side), and a column's as its reduced cost.
"""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

from duality.formats.points.ampl import read_ampl
from duality.formats.points.cplex import read_cplex
from duality.formats.points.glpk import read_glpk_plain, read_glpk_report
from duality.formats.points.saved_point import Prices, SavedPoint
from duality.formats.points.solution_lines import Line, SolutionFile
from duality.formats.text import PathLike

_HIGHS_COUNT = re.compile(r"# (Columns|Rows) (-?\d{1,10})( sparse)?")


def read_solution(path: PathLike, text: str) -> SavedPoint | None:
    """Read a solver's solution file, recognized by its contents. Return None for any other file."""
    for start, reader in _READERS.items():
        if re.match(start, text.lstrip()[:1000], re.MULTILINE):
            return reader(SolutionFile(path, text))
    return None


def read_pairs(path: PathLike, text: str) -> SavedPoint:
    """Read the solution in a file with a name and a value on each line, like Gurobi's."""
    return _gurobi(SolutionFile(path, text))


def _highs(file: SolutionFile) -> SavedPoint:
    """Read HiGHS's default or sparse style, in which each list starts with its length."""

    def listed(lines: Iterator[Line]) -> tuple[list[tuple[str, float]], bool]:
        heading = next((found for _, text in lines if (found := _HIGHS_COUNT.match(text))), None)
        if heading is None:
            raise file.truncated()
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
    return SavedPoint(file.by_name(values), prices, is_sparse, objective=file.stated("Objective "))


def _highs_table(file: SolutionFile) -> SavedPoint:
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
        raise file.truncated()
    rows, objective = (
        [(name, dual) for name, _, dual in table("Rows")],
        file.stated("Objective value:"),
    )
    return file.solution(table("Columns"), rows, objective=objective, digits=6)


def _gurobi(file: SolutionFile) -> SavedPoint:
    pairs = [file.pair(line, text) for line, text in file.lines if not text.startswith("#")]
    return SavedPoint(file.by_name(pairs), objective=file.stated("# Objective value ="))


def _gurobi_attributes(file: SolutionFile) -> SavedPoint:
    def section(name: str) -> list[tuple[str, float]]:
        lines = takewhile(lambda each: each[1][:8] != "SECTION ", file.after(f"SECTION {name}"))
        return [file.pair(line, text) for line, text in lines if not text.startswith("#")]

    if not (values := section("SOLUTION")):
        raise file.error(None, "the file has no SECTION SOLUTION")
    rows = section("PI")
    return SavedPoint(file.by_name(values), Prices(rows, {}) if rows else None)


def from_gurobi_json(path: PathLike, data: dict[str, Any]) -> SavedPoint:
    """Read the solution in Gurobi's JSON, which has duals if JSONSolDetail was 1."""
    file = SolutionFile(path, "")

    def optional(entry: dict[str, Any], key: str) -> float | None:
        return file.number(None, entry[key]) if key in entry else None

    try:
        if "ObjVal" not in data["SolutionInfo"]:
            raise file.no_solution(f"status {data['SolutionInfo']['Status']}")
        objective = optional(data["SolutionInfo"], "ObjVal")
        columns = [
            (str(each["VarName"]), file.number(None, each["X"]), optional(each, "RC"))
            for each in data.get("Vars", ())
        ]
        rows = [(str(each["ConstrName"]), optional(each, "Pi")) for each in data.get("Constrs", ())]
    except (KeyError, TypeError):
        raise file.error(None, "in Gurobi's JSON, each entry needs a name and a value") from None
    return file.solution(columns, rows, omits_zeros=True, objective=objective)


def _scip(file: SolutionFile) -> SavedPoint:
    pairs = []
    for line, text in file.lines:
        if text == "no solution available":
            raise file.no_solution(file.lines[0][1].removeprefix("solution status:"))
        if not text.startswith(("solution status:", "objective value:")):
            pairs.append(file.pair(line, text.partition("(obj:")[0]))
    return SavedPoint(
        file.by_name(pairs), omits_zeros=True, objective=file.stated("objective value:")
    )


def _cbc(file: SolutionFile) -> SavedPoint:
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
    objective = file.stated(".* - objective value")
    return file.solution(lists[-1], rows, omits_zeros=True, objective=objective, digits=8)


#: The reader for each pattern that a file may start with.
_READERS: dict[str, Callable[[SolutionFile], SavedPoint]] = {
    r"Model status\s*\n": _highs,
    r"Columns\s+Index\s": _highs_table,
    r"# Attribute file": _gurobi_attributes,
    r"# (Solution for model|Objective value =)": _gurobi,
    r"solution status:|objective value:|no solution available": _scip,
    r"[^\n]* - objective value ": _cbc,
    r"<\?xml|<CPLEXSolution": read_cplex,
    r"c Problem:[^\n]*\n+c Rows: |s (bas|ipt|mip) [0-9]": read_glpk_plain,
    r"Problem:[^\n]*\n+Rows: ": read_glpk_report,
    r"(?s:.*?)^Options\s*\n\s*[0-9]+\s*\n": read_ampl,
}
