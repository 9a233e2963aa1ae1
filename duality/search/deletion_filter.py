"""Finding an irreducible infeasible set of rows by Chinneck's deletion filter.

It serves integer and nonlinear problems, which have no Farkas ray to name the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from duality.model.arrays import Array
from duality.paper.typeset.document import Section, Table
from duality.report.results import row_name
from duality.report.tables import SHOWN
from duality.runtime.deadline import Deadline
from duality.runtime.messages import abridged
from duality.search.flat_layout import Layout

#: The search for a conflict gets at most this many seconds.
SECONDS = 20.0


@dataclass(frozen=True, eq=False)
class Conflict:
    """Rows that cannot all hold. If it `is_irreducible`, a point was found without each one."""

    rows: Array
    is_irreducible: bool

    def names(self, layout: Layout) -> list[str]:
        """Return the user's names for the rows."""
        sources = (group.source for group in layout.groups)
        return [
            row_name(source.label, source.shape, int(place), source.names)
            for source, rows in zip(sources, layout.split(self.rows), strict=True)
            for place in np.flatnonzero(source.extract(rows))
        ]

    def sentence(self, layout: Layout) -> str:
        """Return the first few rows, for a summary."""
        return f"The rows in conflict are {abridged(self.names(layout), 4)}."

    def section(self, layout: Layout, title: str, finding: str) -> Section:
        """Return the section that lists the rows, after the `finding` on them."""
        names = self.names(layout)
        parts = [
            finding,
            "Without any one of them, a point was found."
            if self.is_irreducible
            else "Fewer of them may be enough for a conflict.",
        ]
        if len(names) > 2 * SHOWN:
            parts.append(f"The first {2 * SHOWN} of {len(names):,} are shown.")
        table = Table(("row",), tuple((name,) for name in names[: 2 * SHOWN]))
        return Section(title, (" ".join(parts), table))


def deletion_filter(
    rows: Array, is_feasible: Callable[[Array], bool | None], deadline: Deadline
) -> Conflict:
    """Shrink a set of rows that conflict, by dropping each row that the conflict does not need.

    `is_feasible` tests a subset, and may not know. Rows are tried in halves, so that k rows among n
    take about 2k log n tests.
    """
    rows, is_irreducible = rows.copy(), True
    waiting = np.array_split(np.flatnonzero(rows), 2)
    while waiting and not deadline.has_passed:
        if not len(tried := waiting.pop()):
            continue
        rows[tried] = False
        if (found := is_feasible(rows) if rows.any() else True) is False:
            continue
        rows[tried] = True
        if len(tried) > 1:
            waiting += np.array_split(tried, 2)
        elif found is None:
            is_irreducible = False
    return Conflict(rows, is_irreducible and not waiting)
