"""`Report`, the result of verifying a problem or checking a point.

It is plain data, except for the printed derivation, which is computed when it is first read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from duality.conic.run import Run
from duality.judge.checks import Check
from duality.judge.evidence import Basis, Evidence
from duality.judge.verdict import Verdict
from duality.model.constraint_lookup import Directory
from duality.paper.typeset.document import Document, Plot, Section, Table
from duality.report import schema, tables
from duality.report.charts import multiplier_against_slack
from duality.report.deferred import Deferred
from duality.report.named_point import NamedPoint, series
from duality.report.output.markdown import to_markdown
from duality.report.output.saving import Savable
from duality.report.output.terminal import to_text
from duality.report.provenance import Provenance, provenance
from duality.report.results import ConstraintResult, LocalResult, SolverResult
from duality.runtime.errors import DualityError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Slater:
    """Whether Slater's condition holds: some point satisfies the nonlinear constraints strictly.

    `holds` is None if that was not decided. `point` is strictly feasible by at least `margin`. If
    all constraints are affine, nothing has to be strict, and `point` is empty.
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
    """What was established about a problem, as returned by `verify` and `check`.

    `str(report)` gives a summary, and `save(path)` writes the full report. `bool(report)` is the
    same as `optimal`.

    Attributes
    ----------
    verdict : Verdict
        The conclusion, which is also a string, such as `"verified"` or `"infeasible"`.
    summary : str
        The reason for the verdict, in a sentence.
    notes : tuple of str
        Further remarks.
    optimal : bool
        Whether `point` is shown to be a global optimum.
    evidence : {"exact", "rounding", "search", "tolerance"} or None
        What supports the verdict: an exact proof; points or rays that are feasible up to rounding;
        a bound that HiGHS's branch and bound claims; or only small residuals. None if the verdict
        is `inconclusive`, or if a saved report did not record it.
    primal_value, dual_value : float
        The objective values, recomputed from the data, with the sign of your objective. NaN if
        unknown.
    checks : mapping
        The checks by name, each with `passed`, `value` and `tolerance`. A report that is
        `infeasible` or `unbounded` has only `ray` and the feasibility checks.
    point : mapping
        The primal point. A key is a variable, its name, or the name of a column in a file. An
        indexed variable of Pyomo, or a dictionary of PuLP's, gives a pandas Series.
    constraints : tuple
        For each constraint, the slack, multiplier and activity of its rows. See also `to_frame`.
    slater : object or None
        Slater's condition: whether it `holds`, a strictly feasible `point`, and its `margin`. None
        if it was not examined.
    local : object or None
        For a smooth nonconvex problem, `licq`, `mfcq`, `second_order` and `derivative_error`.
    proved : object or None
        With `prove=True`, or after a global search, the bounds `lower` and `upper`, rounded outward
        to floats, and the `reasons` why a bound was not proved.
    solvers : tuple
        For each named solver, its `verdict`, `evidence`, `primal_value`, `dual_value` and `checks`.
    runs : tuple
        For each call of a solver, its `side` (the problem that it solved), `solver`, `settings`,
        `status` (its claim), `finding` (what the checks found), `value`, `polish_steps` and `time`.
    provenance : object or None
        The `versions`, `settings` and `data_hash` needed to reproduce the result.
    title, problems, sections
        The rest of the printed report.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import duality
    >>> x = cp.Variable(name="x")
    >>> floor = x >= 3
    >>> report = duality.verify(cp.Problem(cp.Minimize(cp.square(x)), [floor]))
    >>> print(report.verdict, round(report.primal_value, 4))
    verified 9.0
    >>> round(float(report.point["x"]), 4), round(float(report.multiplier(floor)), 4)
    (3.0, 6.0)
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
    #: The derivation can take longer than the verdict, so it is deferred. Terminals omit it.
    _sections: tuple[Section | Deferred[Sequence[Section]], ...] = ()
    _problems: Table | Deferred[Table | None] | None = None
    _constraint_ids: tuple[int, ...] = field(default=())
    #: What the verdict was decided from.
    _grounds: Evidence | None = None
    #: Tells the loader which class a saved report has.
    _KIND: ClassVar[str] = "report"

    @property
    def optimal(self) -> bool:
        """Whether `point` is a global optimum: `verified`, `optimal`, or a `gap` with a point."""
        is_gap = self.verdict is Verdict.GAP and bool(np.isfinite(self.primal_value))
        return self.verdict in (Verdict.VERIFIED, Verdict.OPTIMAL) or is_gap

    def __bool__(self) -> bool:
        """Return `optimal`, so that `assert check(...)` fails for a point that is not optimal."""
        return self.optimal

    @property
    def sections(self) -> tuple[Section, ...]:
        """The sections of the printed report, other than its tables of checks and runs."""
        groups = (each() if isinstance(each, Deferred) else [each] for each in self._sections)
        return tuple(section for group in groups for section in group)

    @property
    def problems(self) -> Table | None:
        """The primal beside the dual, if both are narrow enough."""
        return self._problems() if isinstance(self._problems, Deferred) else self._problems

    def multiplier(self, constraint: Any) -> Any:
        """Return a constraint's Lagrange multiplier.

        For an infeasible problem, this is the constraint's part of the ray that certifies
        infeasibility. With integer variables, the multipliers are those of the continuous
        relaxation.

        Parameters
        ----------
        constraint : cvxpy.Constraint, int or str
            The constraint, its position, its label, or the name of a row in a file. A constraint of
            PuLP or Pyomo will do, and a column or a variable stands for its bounds.

        Returns
        -------
        ndarray, list of ndarray, or pandas.Series
            A cone with several arguments has a list, as in CVXPY. A constraint object that is
            listed twice has the sum of both multipliers. A file's row with two limits has the upper
            limit's multiplier minus the lower limit's. An indexed constraint has a Series.
        """
        if not self.constraints:
            raise DualityError(f"a report that is {self.verdict} holds no multipliers")
        if limits := self._directory.limits_of(constraint):
            first, *rest = (self.constraints[place].parts_at(row) for place, row in limits)
            return first if len(first) > 1 else np.asarray(first[0] - sum(r[0] for r in rest))
        if members := self._directory.members(constraint):
            return series({index: self.multiplier(each) for index, each in members.items()})
        places = self._directory.find(constraint)
        listings = [self.constraints[place].multiplier for place in places]
        parts = [np.asarray(sum(part[1:], part[0])) for part in zip(*listings, strict=True)]
        return parts[0] if len(parts) == 1 else parts

    @cached_property
    def _directory(self) -> Directory:
        labels, names = ([getattr(c, key) for c in self.constraints] for key in ("label", "names"))
        return Directory(labels, self._constraint_ids, names)

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the constraints, with a line for each scalar row or whole cone.

        Returns
        -------
        pandas.DataFrame
            The columns are `constraint`, `row`, `slack`, `multiplier`, `active`, `degenerate`,
            `gap` (the row's term in the duality gap) and `gap_share`.
        """
        return tables.frame(self.constraints)

    def _plots(self) -> list[Plot]:
        return multiplier_against_slack(self.constraints)

    def _document(self, brief: bool = False) -> Document:
        """Assemble the document. `brief` omits the sections that a terminal does not show."""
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


def prepend_sections(report: R, *sections: Section) -> R:
    """Return the report with these sections put before its own."""
    return replace(report, _sections=(*sections, *report._sections))


def with_provenance(report: R, settings: Mapping[str, object], data_hash: str) -> R:
    """Return the report with the versions, settings and hash needed to reproduce it."""
    solvers = (run.solver for run in report.runs)
    return replace(report, provenance=provenance(solvers, settings, data_hash))
