"""A problem's KKT points, and their table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from duality.model.graph.symbolic_form import SymbolicRow
from duality.paper.kkt_formulas import Entry, assignment
from duality.paper.sympy_math import relation, typeset
from duality.paper.typeset.boxes import WIDE
from duality.paper.typeset.document import Document, Part, Section, Table
from duality.paper.typeset.notation import Math, joined, row, words
from duality.report.named_point import NamedPoint
from duality.report.output.markdown import to_markdown
from duality.report.output.terminal import to_text


class ExactPoint(Mapping[str, Any]):
    """Values by variable or by name. A scalar's is a number, and any other's an array of them."""

    def __init__(self, arrays: NamedPoint) -> None:
        self._arrays = arrays

    def __getitem__(self, key: Any) -> Any:
        value = self._arrays[key]
        return value[()] if isinstance(value, np.ndarray) else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return repr(dict(self))


class PrintedRow(NamedTuple):
    """A point's row of the table: its active inequalities, and its numbers."""

    active: Sequence[SymbolicRow]
    coordinates: Sequence[Entry]
    multipliers: Sequence[Entry]
    value: Entry


@dataclass(frozen=True, eq=False)
class KKTPoint:
    """A KKT point, or a feasible point where the conditions do not apply.

    Numbers are SymPy's exact ones where possible, and otherwise floats. `float()` takes both.

    Attributes
    ----------
    point : Mapping
        The values, by name, by CVXPY variable or by SymPy symbol.
    multipliers : list or None
        A number or an array for each constraint, in order. None if there are no multipliers.
    value : number
        The objective's value.
    kind : str
        "minimum" or "maximum" for a local one, "saddle" for neither, or "undecided".
    active : tuple of str
        The names of the constraints that hold with equality.
    has_unique_multipliers : bool
        If not, `multipliers` is one choice of many.
    dimension : int
        0, unless the point stands for a continuum of this dimension.
    equations : tuple of sympy.Eq
        The equations that hold on that continuum.
    reason : str or None
        Why the conditions do not apply: "no multiplier", "edge of a domain" or "kink".

    Examples
    --------
    >>> import duality
    >>> problem = duality.SymbolicProblem(minimize="exp(x) + exp(y)", subject_to=["x + y >= 2"])
    >>> (best,) = duality.kkt(problem).points()
    >>> best.point, best.multipliers, best.value, best.kind
    ({'x': 1, 'y': 1}, [E], 2*E, 'minimum')
    """

    point: Mapping[Any, Any]
    multipliers: list[Any] | None
    value: Any
    kind: str
    active: tuple[str, ...]
    has_unique_multipliers: bool = field(repr=False)
    dimension: int = field(repr=False)
    equations: tuple[Any, ...] = field(repr=False)
    reason: str | None = field(repr=False)
    _printed: PrintedRow = field(repr=False)


class KKTPoints(list[KKTPoint]):
    """The KKT points by increasing value, in a list that prints as a table.

    Attributes
    ----------
    is_complete : bool
        Whether it is shown that there are no other KKT points.
    why_incomplete : str or None
        The reasons, if it is not.
    irregular : list of KKTPoint
        The feasible points that may be optimal though they are not KKT points. Each has a `reason`.

    Examples
    --------
    >>> import duality
    >>> problem = duality.SymbolicProblem(minimize="x", subject_to=["x^2 <= 0"])
    >>> points = duality.kkt(problem).points()
    >>> len(points), points.is_complete, points.irregular[0].point, points.irregular[0].reason
    (0, True, {'x': 0}, 'no multiplier')
    """

    def __init__(
        self, points: Sequence[KKTPoint], irregular: Sequence[KKTPoint], reasons: Sequence[str]
    ) -> None:
        super().__init__(points)
        self.irregular = list(irregular)
        self.is_complete, self.why_incomplete = not reasons, "; ".join(reasons) or None

    def _summary(self) -> str:
        count = f"{len(self) or 'No'} KKT point{'s' * (len(self) > 1)}"
        if self.is_complete:
            return f"{count}. The list is complete."
        verb = "is not" if any(each.dimension for each in self) else "may not be"
        return f"{count} found. The list {verb} complete: {self.why_incomplete}."

    def _sections(self) -> list[Section]:
        sections = [Section(self._summary(), (_table(self),) if self else ())]
        if self.irregular:
            title = (
                "The KKT conditions do not apply at these feasible points, which may be optimal."
            )
            sections.append(Section(title, (_table(self.irregular),)))
        return sections

    def _parts(self) -> tuple[Part, ...]:
        return tuple(part for each in self._sections() for part in (each.title, *each.parts))

    def __str__(self) -> str:
        return (
            to_text(Document("", (), (Section("", self._parts()),))).replace("\n  ", "\n").strip()
        )

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        return to_markdown(Document("KKT points", (), (Section("Cases", self._parts()),)))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def _table(points: Sequence[KKTPoint]) -> Table:
    """Return a row for each point, case by case, without the columns that would be empty."""

    def case(point: KKTPoint) -> tuple[int, list[tuple[int, int]]]:
        return len(point._printed.active), [(r.block, r.place) for r in point._printed.active]

    rows = [_cells(each) for each in sorted(points, key=case)]
    last = "reason" if points[0].reason else "kind"
    headers = "active", "point", "multipliers", "value", last, "remark"
    kept = [k for k in range(len(headers)) if any(own[k] for own in rows)]
    cells = tuple(tuple(own[k] or ("" if k == 5 else "none") for k in kept) for own in rows)
    return Table(tuple(headers[k] for k in kept), cells)


def _cells(point: KKTPoint) -> tuple[Math | str, ...]:
    def listed(parts: list[Math]) -> Math | str:
        return joined(row(",", WIDE), parts) if parts else ""

    printed, remarks = point._printed, []
    if point.dimension:
        equations = listed([*map(typeset, point.equations)])
        where = row(words(" with "), equations) if equations else ""
        remarks.append(row(words("one of infinitely many"), where))
    if point.multipliers and not point.has_unique_multipliers:
        remarks.append(words("other multipliers work too"))
    return (
        listed([relation(r.left, r.relation, r.right) for r in printed.active]),
        listed([*map(assignment, printed.coordinates)]),
        listed([*map(assignment, printed.multipliers)]),
        assignment(printed.value),
        point.reason or point.kind,
        listed(remarks),
    )
