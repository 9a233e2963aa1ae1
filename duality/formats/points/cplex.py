"""CPLEX's solution files, which are XML."""

from xml.etree import ElementTree

from duality.formats.points.saved_point import SavedPoint
from duality.formats.points.solution_lines import SolutionFile


def read_cplex(file: SolutionFile) -> SavedPoint:
    """Read a solution. From a pool of solutions, take the first."""
    try:
        solution = next(ElementTree.fromstring(file.text.lstrip()).iter("CPLEXSolution"), None)
    except ElementTree.ParseError as error:
        raise file.error(error.position[0], "the XML is malformed or truncated") from None
    if solution is None:
        raise file.error(None, "the XML holds no CPLEXSolution")
    header = next(solution.iter("header"), ElementTree.Element("header"))
    # The levels are: 1 all, 2 discrete variables, 3 all that are not 0, and 4 such discrete ones.
    level = header.get("writeLevel")

    def optional(entry: ElementTree.Element, key: str) -> float | None:
        return file.number(None, entry.get(key)) if key in entry.attrib else None

    def named(path: str, letter: str) -> list[tuple[str, int, ElementTree.Element]]:
        """Return each entry with its name and position. CPLEX calls unnamed ones x1, x2, …."""
        places = ((int(optional(each, "index") or 0), each) for each in solution.iterfind(path))
        return [(each.get("name") or f"{letter}{k + 1}", k, each) for k, each in places]

    columns, rows = named("variables/variable", "x"), named("linearConstraints/constraint", "c")
    return file.solution(
        [(n, file.number(None, e.get("value")), optional(e, "reducedCost")) for n, _, e in columns],
        [(name, optional(each, "dual")) for name, _, each in rows],
        objective=optional(header, "objectiveValue"),
        omits_zeros=level in ("3", "4"),
        omits_continuous=level in ("2", "4"),
        column_places={name: k for name, k, _ in columns},
        row_places={name: k for name, k, _ in rows},
    )
