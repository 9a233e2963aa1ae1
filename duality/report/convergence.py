"""The iterates that a `Monitor` has recorded, as tables and plots."""

import os
from math import inf, isfinite
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from duality.paper.typeset.document import Axis, Document, Plot, Section, Series, Table, figure
from duality.report.charts import plot_values
from duality.report.output import plots, saving
from duality.report.output.spreadsheet import to_csv
from duality.report.output.terminal import to_text
from duality.runtime.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

#: A line of a plot has at most about this many points.
_DRAWN = 1000
_PICTURES = (".pdf", ".svg", ".png")
_CAPTIONS = {
    "gap": "The duality gap: each iterate's value against the best bound so far.",
    "infeasibility": "The largest violation of a constraint.",
    "stationarity": "The largest entry of the Lagrangian's gradient.",
}


class Iterate(NamedTuple):
    value: float
    bound: float
    gap: float
    infeasibility: float
    stationarity: float


class History:
    """The iterates of each method. `reason` says why one may have no bound."""

    def __init__(self, reason: str) -> None:
        self._reason, self._methods = reason, dict[str, list[Iterate]]()
        self.last: Iterate | None = None

    def add(self, method: str, iterate: Iterate) -> None:
        self._methods.setdefault(method, []).append(iterate)
        self.last = iterate

    def _records(self) -> tuple[list[str], list[tuple[Any, ...]]]:
        rows: list[Any] = [
            (name, k, *it) for name, own in self._methods.items() for k, it in enumerate(own)
        ]
        has_bounds = all(isfinite(own[0].bound) for own in self._methods.values())
        shown = slice(not any(self._methods), -1 if has_bounds else None)
        return ["method", "iteration", *Iterate._fields][shown], [row[shown] for row in rows]

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        headers, rows = self._records()
        return pd.DataFrame(rows, columns=headers)

    def _plot(self, measure: str) -> Plot | None:
        """Return the plot of the measure's positive values, if it has any."""
        series = []
        for name, own in self._methods.items():
            values = np.array([getattr(each, measure) for each in own])
            places = np.flatnonzero((values > 0) & (values < inf))
            places = np.union1d(places[:: 1 + len(places) // _DRAWN], places[-1:])
            if len(places):
                kind: Any = "line" if len(places) > 1 else "points"
                series.append(
                    Series(
                        str(name) or measure, kind, plot_values(places), plot_values(values[places])
                    )
                )
        axes = Axis("iteration"), Axis("duality gap" if measure == "gap" else measure, "log")
        return Plot(_CAPTIONS[measure], *axes, tuple(series)) if series else None

    def _document(self) -> Document:
        lead = ["No iterate has been recorded."] * (not self._methods)
        if missing := [name for name, own in self._methods.items() if not isfinite(own[-1].bound)]:
            whose = f" for {', '.join(map(str, missing))}" if any(missing) else ""
            lead.append(f"There is no bound{whose}, since {self._reason}. The residuals are shown.")
        headers = ("method", "iterates", *Iterate._fields[: None if missing else -1])
        rows = tuple(
            (
                str(name) or "–",
                f"{len(own):,}",
                *map(figure, own[-1][:2]),
                *map(_short, own[-1][2:]),
            )[: len(headers)]
            for name, own in self._methods.items()
        )
        table = Table(headers, rows, tuple(range(1, len(headers))))
        drawn = tuple(filter(None, map(self._plot, _CAPTIONS)))
        sections = (
            Section("The last iterates", (table,) * bool(rows)),
            Section("Plots", drawn, detail=True),
        )
        return Document("Convergence", tuple(lead), tuple(each for each in sections if each.parts))

    def text(self) -> str:
        return to_text(self._document().brief())

    def save(self, path: str | os.PathLike[str]) -> None:
        suffix = saving.require_writable(path, (".csv", *_PICTURES)).suffix.lower()
        if suffix == ".csv":
            saving.write_atomically(path, to_csv(*self._records()))
        elif suffix not in _PICTURES:
            saving.save_document(path, self._document())
        elif plot := self._plot("gap") or self._plot("stationarity") or self._plot("infeasibility"):
            saving.write_atomically(path, plots.draw(plot, suffix[1:]))  # type: ignore[arg-type]
        else:
            raise InputError("there is nothing to plot: no iterate has a positive gap or residual")


def _short(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.2e}"
