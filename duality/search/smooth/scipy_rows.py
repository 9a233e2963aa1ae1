"""Where the rows of SciPy's constraints lie among ours, and reports that take them as keys.

A row lb <= c(x) <= ub becomes an equality, or an inequality for each finite limit. Its *signed*
multiplier v adds v·c(x) to the Lagrangian, as in trust-constr: it is the upper limit's multiplier
less the lower limit's.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from duality.model.arrays import Array
from duality.model.nonlinear_problem import NonlinearProblem
from duality.report.report import Report
from duality.search.flat_layout import Layout, flattened

#: The place of a limit that a row does not have.
ABSENT = -1


@dataclass(frozen=True, eq=False)
class ScipyRows:
    """One of SciPy's constraints. The arrays give, for each of its rows, a place among our rows.

    `ids` are those of the user's objects that name it. A dictionary is named by its `fun` too.
    """

    label: str
    ids: tuple[int, ...]
    equal: Array
    upper: Array
    lower: Array

    def is_named_by(self, key: object) -> bool:
        """Return whether the key is this constraint's label, or the user's object for it."""
        return key == self.label if isinstance(key, str) else id(key) in self.ids

    def signed(self, multipliers: Array) -> Array:
        """Return each row's signed multiplier, from the multipliers of all our rows."""
        padded = np.append(multipliers, 0.0)
        return np.asarray(padded[self.equal] + padded[self.upper] - padded[self.lower])


def scipy_rows(problem: NonlinearProblem, layout: Layout) -> list[ScipyRows]:
    """Return the problem's constraints from SciPy in their order, and then its bounds."""
    places = dict(zip(layout.ids, layout.split(np.arange(len(layout.is_equality))), strict=True))
    found = []
    for each in problem.from_scipy:
        sizes = (len(places[id(c)]) if c.rows is None else c.count for c in each.limits)
        equal, upper, lower = np.full((3, max(sizes, default=0)), ABSENT)
        for limit in each.limits:
            kind = equal if limit.is_equality else upper if limit.direction < 0 else lower
            kind[slice(None) if limit.rows is None else limit.rows] = places[id(limit)]
        names = [each.given, *([each.given["fun"]] if isinstance(each.given, Mapping) else [])]
        found.append(ScipyRows(each.label, tuple(map(id, names)), equal, upper, lower))
    return found


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _KeyedReport(Report):
    """A report whose `multiplier` also takes one of SciPy's constraints, and is then signed."""

    _scipy: tuple[ScipyRows, ...] = ()

    def multiplier(self, constraint: Any) -> Any:
        named = [each for each in self._scipy if each.is_named_by(constraint)]
        if not named or not self.constraints:
            return super().multiplier(constraint)
        ours = flattened([each.multiplier[0] for each in self.constraints])
        return np.asarray(sum(each.signed(ours) for each in named))


def with_scipy_keys(report: Report, constraints: list[ScipyRows]) -> Report:
    """Return the report, with these constraints as further keys of `multiplier`."""
    if not constraints:
        return report
    parts = {each.name: getattr(report, each.name) for each in fields(Report)}
    return _KeyedReport(**parts, _scipy=tuple(constraints))
