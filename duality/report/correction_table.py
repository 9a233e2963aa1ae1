"""List the wrong multipliers that a user gave beside correct ones, in the user's sign convention.

A *row* is one entry of a constraint. A `Source` is a constraint as the user wrote it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from duality.model.arrays import Array
from duality.paper.typeset.document import Section, Table
from duality.report.report import Report, prepend_sections
from duality.report.results import row_name
from duality.report.tables import SHOWN
from duality.runtime.messages import abridged

if TYPE_CHECKING:
    from duality.model.standard_form import Source

#: A row is named if its error is at least this share of the largest error.
_NOTABLE = 1e-3


@dataclass(frozen=True)
class Correction:
    """A row's Lagrange multiplier as `given`, and a correct (`right`) one.

    `direction` is the sign that, with the problem's sense, turns the multiplier into a shadow
    price.
    """

    row: str
    given: float
    right: float
    direction: float


def corrections(
    constraints: Sequence[tuple["Source", Array, Array]], tol: float
) -> list[Correction]:
    """Return the rows whose given multiplier is wrong, the worst first.

    Each item of `constraints` is (source, given, correct). A given value of NaN means "not given".
    """
    errors = [np.nan_to_num(np.abs(given - right)) for _, given, right in constraints]
    least = _NOTABLE * max((error.max(initial=0.0) for error in errors), default=0.0)
    found = [
        Correction(
            row_name(source.label, np.shape(given), int(i), source.names),
            np.ravel(given)[i],
            np.ravel(right)[i],
            source.direction,
        )
        for (source, given, right), error in zip(constraints, errors, strict=True)
        for i in np.flatnonzero(error > np.maximum(least, tol * np.abs(right)))
    ]
    return sorted(found, key=lambda each: -abs(each.given - each.right))


def with_corrections(
    report: Report, wrong: Sequence[Correction], sense: float, as_prices: bool
) -> Report:
    """Add a note and a table of the wrong multipliers, as shadow prices if `as_prices`."""
    if not wrong:
        return report

    def cells(each: Correction) -> tuple[str, str, str]:
        sign = sense * each.direction if as_prices else 1.0
        return each.row, f"{sign * each.given + 0.0:.8g}", f"{sign * each.right + 0.0:.8g}"

    rows, kind = tuple(map(cells, wrong[:SHOWN])), "shadow price" if as_prices else "multiplier"
    first = [f"{row} is given as {given}, where {right} is right" for row, given, right in rows]
    note = f"The {kind} of {abridged(first, 2, len(wrong))}."
    remark = (
        "Where several values are right, these fit together and lie near those that were given."
    )
    table = Table(("row", "given", "right"), rows, numeric=(1, 2))
    section = Section(f"Wrong {kind}s", (remark, table))
    return prepend_sections(replace(report, notes=(note, *report.notes)), section)
