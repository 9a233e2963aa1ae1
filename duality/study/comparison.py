"""`Comparison`, the result of `compare`: plain data, with a row for each problem and solver."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from duality.paper.typeset.document import Document
from duality.report.output import saving
from duality.report.output.markdown import to_markdown
from duality.report.output.saving import Savable
from duality.report.output.serialization import from_data
from duality.report.output.spreadsheet import to_csv
from duality.report.output.terminal import to_text
from duality.report.provenance import Provenance
from duality.runtime.errors import InputError
from duality.study import summary
from duality.study.row import Row

if TYPE_CHECKING:
    import pandas as pd


#: What a comparison can be saved as, beyond the formats of every document.
SUFFIXES = (".json", ".csv")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Savable):
    """The results of several solvers on several problems, as returned by `compare`.

    `str(comparison)` gives a summary, with the worst runs first.

    Attributes
    ----------
    rows : tuple
        A record for each problem and, within that, each solver. Its fields are the columns of
        `to_frame`.
    defaults : bool
        Whether the solvers ran at their own default settings.
    tol, time_limit : float
        The relative tolerance, and the seconds allowed for each run.
    provenance : object
        The `versions`, `settings` and `data_hash` needed to reproduce the comparison.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import duality
    >>> x = cp.Variable()
    >>> problems = {"empty": cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])}
    >>> duality.compare(problems, "CLARABEL").to_frame()[["problem", "solver", "verdict"]]
      problem    solver     verdict
    0   empty  CLARABEL  infeasible
    """

    rows: tuple[Row, ...]
    defaults: bool
    tol: float
    time_limit: float
    provenance: Provenance

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Comparison":
        """Rebuild a saved comparison. To read a file, use `duality.load`.

        Parameters
        ----------
        data : mapping
            The parsed JSON.

        Returns
        -------
        Comparison
        """
        try:
            comparison = from_data(data, cls)
        except InputError as error:
            raise InputError(f"the comparison is malformed: {error}") from None
        runs = {(row.problem, row.solver) for row in comparison.rows}
        if not runs or len(runs) < len(comparison.rows):
            raise InputError("the comparison is malformed: it needs one row for each run")
        return comparison

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the runs, with a row for each problem and solver.

        Returns
        -------
        pandas.DataFrame
            The columns are `problem` and `solver`; `verdict`, `reason` and `evidence`; the solver's
            claims `primal_status` and `dual_status`, and `false_claim`; `primal_value` and
            `dual_value`; the relative errors `gap`, `primal_residual`, `dual_residual`,
            `stationarity` and `complementarity`; and the seconds `primal_time`, `dual_time` and
            `time`; and `notes`, a line for each. A run that failed has the verdict `unreadable`,
            `unsupported`, `timeout` or `crashed`.
        """
        import pandas as pd

        return pd.DataFrame(map(_cells, self.rows), columns=[each.name for each in fields(Row)])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the comparison to a file.

        Parameters
        ----------
        path : str or path-like
            Its suffix chooses the format: `.csv`, `.html`, `.md`, `.tex`, `.txt` or `.json`.
        """
        path = saving.require_writable(path, SUFFIXES)
        if path.suffix.lower() == ".csv":
            headers = (each.name for each in fields(Row))
            saving.write_atomically(path, to_csv(headers, map(_cells, self.rows)).encode())
        else:
            super().save(path)

    def _document(self) -> Document:
        lead = summary.lead(self.rows, self.defaults, self.tol)
        sections = (*summary.sections(self.rows), self.provenance.section())
        return Document("Solver comparison", lead, sections)

    def _data(self) -> dict[str, Any]:
        return {"kind": "comparison", **vars(self)}

    def __str__(self) -> str:
        return to_text(self._document().brief())

    def __repr__(self) -> str:
        verified = sum(row.verdict == "verified" for row in self.rows)
        return f"<Comparison: {verified} of {len(self.rows)} runs verified>"

    def _repr_markdown_(self) -> str:
        return to_markdown(self._document().brief())


def _cells(row: Row) -> list[Any]:
    """Return the row as a table has it, with its notes as one text."""
    return [*{**vars(row), "notes": "\n".join(row.notes)}.values()]
