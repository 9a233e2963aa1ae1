"""The Report: plain data, but for a derivation that is written out on demand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from duality.conic.run import Run
from duality.judge.checks import Check
from duality.judge.evidence import Basis, Evidence
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.constraint_lookup import BOUND_LABELS, Directory
from duality.paper.typeset.document import Document, Plot, Section, Table
from duality.report import schema, tables
from duality.report.charts import multiplier_against_slack
from duality.report.deferred import Deferred
from duality.report.output.markdown import to_markdown
from duality.report.output.saving import Savable
from duality.report.output.terminal import to_text
from duality.report.provenance import Provenance, provenance
from duality.report.results import ConstraintResult, LocalResult, SolverResult
from duality.runtime.errors import DualityError

if TYPE_CHECKING:
    import cvxpy as cp
    import pandas as pd


class NamedPoint(Mapping[str, Array]):
    """Values by variable name. The user's variables work as keys too, as do a file's columns."""

    def __init__(
        self,
        values: Mapping[str, Array],
        names: Mapping[int | str, str] = {},
        columns: Mapping[str, Sequence[str]] = {},
    ) -> None:
        """`columns` has the names of a variable's entries."""
        self._values, self._names = dict(values), dict(names)
        self._columns = {c: (name, j) for name in columns for j, c in enumerate(columns[name])}

    def __getitem__(self, key: "str | cp.Variable") -> Array:
        if isinstance(key, str) and key not in self._values and key in self._columns:
            name, place = self._columns[key]
            return np.asarray(self._values[name][place])
        if isinstance(key, str):
            return self._values[key if key in self._values else self._names[key]]
        return self._values[self._names[getattr(key, "id", -1)]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


@dataclass(frozen=True, eq=False)
class Slater:
    """The finding on Slater's condition.

    `holds` is None when it was not settled. `point` is strictly feasible, by `margin` at least.
    With only affine constraints there is nothing to be strict about, and `point` is empty.
    """

    holds: bool | None
    margin: float
    point: NamedPoint


@dataclass(frozen=True)
class ProvedBounds:
    """A proof's bounds, rounded outward to floats. `reasons` says why a side is not proved."""

    lower: float
    upper: float
    reasons: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report(Savable):
    """What was established about a problem. Values are in the user's sense, and NaN if unknown.

    `evidence` is what the verdict rests on: exact, rounding, search or tolerance. It is None if the
    verdict is inconclusive, or if a saved report did not record it.
    """

    verdict: Verdict
    summary: str
    primal_value: float
    dual_value: float
    checks: Mapping[str, Check]
    point: NamedPoint
    evidence: Basis | None = None
    constraints: tuple[ConstraintResult, ...] = ()
    runs: tuple[Run, ...] = ()
    solvers: tuple[SolverResult, ...] = ()
    slater: Slater | None = None
    local: LocalResult | None = None
    proved: ProvedBounds | None = None
    notes: tuple[str, ...] = ()
    title: str = "Duality report"
    provenance: Provenance | None = None
    #: The derivation can take longer than the verdict, so it is deferred. It is all detail.
    _sections: tuple[Section | Deferred[Sequence[Section]], ...] = ()
    _problems: Table | Deferred[Table | None] | None = None
    _constraint_ids: tuple[int, ...] = field(default=())
    #: What the verdict was decided from.
    _grounds: Evidence | None = None
    #: Tells the loader which class a saved report has.
    _KIND: ClassVar[str] = "report"

    @property
    def optimal(self) -> bool:
        """Whether `point` is shown to be a global optimum: `verified`, or a `gap` with a point."""
        is_gap = self.verdict is Verdict.GAP and bool(np.isfinite(self.primal_value))
        return self.verdict is Verdict.VERIFIED or is_gap

    def __bool__(self) -> bool:
        """The same as `optimal`, so that `assert check(...)` fails for a point that is not."""
        return self.optimal

    @property
    def sections(self) -> tuple[Section, ...]:
        """The parts of the printed report, but for its tables of checks and runs."""
        groups = (each() if isinstance(each, Deferred) else [each] for each in self._sections)
        return tuple(section for group in groups for section in group)

    @property
    def problems(self) -> Table | None:
        """The primal beside the dual, if both are narrow enough."""
        return self._problems() if isinstance(self._problems, Deferred) else self._problems

    def multiplier(self, constraint: "cp.Constraint | int | str") -> Array | list[Array]:
        """The multiplier of a constraint, position or label; if infeasible, its part of the ray.

        A cone with several arguments has a list of arrays, as in CVXPY. An object that the problem
        lists twice has the sum of its two multipliers. A file's row may be given by its name; if it
        has two limits, its multiplier is the upper one's less the lower one's. With integer
        variables, the multipliers are the continuous relaxation's.
        """
        if not self.constraints:
            raise DualityError(f"a report that is {self.verdict} holds no multipliers")
        if isinstance(constraint, str) and (limits := self._named_rows.get(constraint)):
            return np.asarray(limits[0] - sum(limits[1:]))
        places = self._directory.find(constraint)
        listings = [self.constraints[place].multiplier for place in places]
        parts = [np.asarray(sum(part[1:], part[0])) for part in zip(*listings, strict=True)]
        return parts[0] if len(parts) == 1 else parts

    @cached_property
    def _directory(self) -> Directory:
        return Directory([each.label for each in self.constraints], self._constraint_ids)

    @cached_property
    def _named_rows(self) -> dict[str, list[float]]:
        """The multipliers of each named row's limits, the upper one first. A label hides a row."""
        labels = {each.label for each in self.constraints}
        rows: dict[str, list[float]] = {}
        for each in self.constraints:
            names = () if each.label in BOUND_LABELS else each.names or ()
            for name, multiplier in zip(names, each.price.flat, strict=False):
                if name not in labels:
                    rows.setdefault(name, []).append(multiplier)
        return rows

    def to_frame(self) -> "pd.DataFrame":
        """A row for each row of each constraint."""
        return tables.frame(self.constraints)

    def _plots(self) -> list[Plot]:
        return multiplier_against_slack(self.constraints)

    def _document(self, brief: bool = False) -> Document:
        """`brief` leaves out the detail, which a terminal does not show."""
        lead = (f"{self.verdict.upper()}: {self.summary}", *self.notes)
        own = [s for s in self._sections if isinstance(s, Section)] if brief else self.sections
        problems = None if brief else self.problems
        sections = (
            *tables.side_by_side(self.solvers),
            Section("The two problems", (problems,) if problems else (), detail=True),
            *tables.checks(self.solvers),
            *(section for section in own if not section.detail),
            Section("Plots", () if brief else tuple(self._plots()), detail=True),
            *(section for section in own if section.detail),
            *tables.runs(self.runs),
            *tables.settings(self.runs),
            *([self.provenance.section()] if self.provenance else []),
        )
        document = Document(self.title, lead, tuple(s for s in sections if s.parts))
        return document.brief() if brief else document

    def _data(self) -> dict[str, Any]:
        return schema.report_data(self._KIND, self)

    def __str__(self) -> str:
        return to_text(self._document(brief=True))

    def __repr__(self) -> str:
        return (
            f"<Report {self.verdict}: primal {self.primal_value:.10g}, dual {self.dual_value:.10g}>"
        )

    def _repr_markdown_(self) -> str:
        return to_markdown(self._document(brief=True))


R = TypeVar("R", bound=Report)


def led_by(report: R, *sections: Section) -> R:
    """The report, with these sections before its own."""
    return replace(report, _sections=(*sections, *report._sections))


def with_provenance(report: R, settings: Mapping[str, object], data_hash: str) -> R:
    """The report, with what is needed to reproduce it."""
    solvers = (run.solver for run in report.runs)
    return replace(report, provenance=provenance(solvers, settings, data_hash))
