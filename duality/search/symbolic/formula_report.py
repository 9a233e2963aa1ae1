"""The derivation in formulas, as sections of a report. Nothing is derived until they are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from duality.judge.verdict import Verdict
from duality.paper.typeset.document import Section, Table
from duality.report.deferred import Deferred
from duality.report.report import Report
from duality.runtime.global_state import quietly
from duality.search.family import Family
from duality.search.model_family import ModelFamily
from duality.search.symbolic.formula_family import formulas_of, has_formulas, is_typed

if TYPE_CHECKING:
    from duality.derive.closed_form.dual_function import DualFunction

#: The titles of the conic derivation and of Shor's, which ours replaces.
_REPLACED = {
    "Primal", "Lagrangian", "Conjugates", "Stationarity conditions", "Simplification", "Dual",
    "KKT conditions", "Recovering the primal point", "Symbols", "The dual function",
}  # fmt: skip


def with_formulas(report: Report, family: Family) -> Report:
    """Return the report with the derivation in the problem's own formulas, if it has them."""
    if not has_formulas(family):
        return report
    assert isinstance(family, ModelFamily)
    brief = [s for s in report._sections if isinstance(s, Section) and not s.detail]
    rest = tuple(s for s in report._sections if not isinstance(s, Section) or s.detail)
    values = {p.name(): p.value for p in family.problem.parameters()}
    derivation = _Derivation(replace(report, _sections=rest), family, values)
    return replace(
        report,
        _sections=(*brief, Deferred(derivation.sections)),
        _problems=Deferred(derivation.side_by_side),
    )


@dataclass(eq=False)
class _Derivation:
    """`values` are those that the parameters had at the verdict, since they may change later."""

    report: Report
    family: ModelFamily
    values: dict[str, float]

    @cached_property
    def _function(self) -> "DualFunction | None":
        family = self.family
        is_same = all(
            np.array_equal(p.value, self.values[p.name()]) for p in family.problem.parameters()
        )
        if not is_same and is_typed(family.problem):
            return None
        if (found := formulas_of(family, frozen=not is_same)) is None:
            return None
        from duality.derive.closed_form.dual_function import dual_function

        return dual_function(found[1])

    @quietly()
    def side_by_side(self) -> Table | None:
        if self._function is None:
            return self.report.problems
        from duality.search.symbolic.printed_dual import PrintedDual

        return PrintedDual(self._function).side_by_side()

    @quietly()
    def sections(self) -> Sequence[Section]:
        if self._function is None:
            return self.report.sections
        from duality.search.symbolic.printed_dual import PrintedDual

        kept = [each for each in self.report.sections if each.title not in _REPLACED]
        return [*self._plots(self._function), *PrintedDual(self._function).sections(), *kept]

    def _plots(self, function: "DualFunction") -> list[Section]:
        """A point's value is a bound on g only if the point is feasible."""
        from duality.search.symbolic.formula_infimum import noise_for
        from duality.search.symbolic.function_plots import function_plots

        report, feasibility = self.report, self.report.checks.get("primal_feasibility")
        if not (report.optimal or (feasibility is not None and feasibility.passed)):
            return []
        own = report.constraints[: len(self.family.problem.constraints)]
        start = np.concatenate([[], *(np.ravel(each.multiplier[0], "F") for each in own)])
        if is_unknown := len(start) != len(function.multipliers) or not np.isfinite(start).all():
            start = np.zeros(len(function.multipliers))
        level = ("p*" if report.optimal else "the point's value", report.primal_value)
        is_best = report.verdict is Verdict.VERIFIED and not is_unknown
        return function_plots(function, start, level, is_best, noise_for(self.family))
