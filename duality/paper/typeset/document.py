"""The document model: sections of text, formulas, tables and plots, in no particular format.

Everything in it is plain data. Every string is text and never markup, so writers must escape it.
"""

from dataclasses import dataclass
from typing import Literal

from duality.paper.typeset.notation import Math
from duality.runtime.messages import printable


@dataclass(frozen=True)
class Line:
    """One displayed formula, with a few words before it and a remark after it."""

    math: Math
    lead: str = ""
    note: str = ""


@dataclass(frozen=True)
class Display:
    """Formulas that are set one under another."""

    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Table:
    """A table of text and formulas. `numeric` lists the columns that are aligned to the right."""

    headers: tuple[str, ...]
    rows: tuple[tuple[str | Math, ...], ...]
    numeric: tuple[int, ...] = ()


@dataclass(frozen=True)
class Axis:
    """A plot's axis. On a symlog scale, values within `linear_below` of 0 are spaced evenly."""

    label: str
    scale: Literal["linear", "log", "symlog"] = "linear"
    linear_below: float = 1.0


@dataclass(frozen=True)
class Series:
    """One set of points or one line in a plot.

    `rings` circle points of other series, `steps` holds each y until the next x, and a `guide` is a
    faint reference line.
    """

    label: str
    kind: Literal["points", "rings", "line", "steps", "guide"]
    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class Surface:
    """A decision function on a grid, with `values[i][j]` at (x[j], y[i]).

    It is drawn as its level 0, the boundary, and its levels ±1, the margins.
    """

    x: tuple[float, ...]
    y: tuple[float, ...]
    values: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Plot:
    """A plot's data. The caller must thin it to few enough points to draw and to save."""

    caption: str
    x: Axis
    y: Axis
    series: tuple[Series, ...]
    surface: Surface | None = None
    #: Whether a unit is as long on both axes, so that angles are true.
    is_to_scale: bool = False


Part = str | Display | Table | Plot


@dataclass(frozen=True)
class Section:
    """A titled part of a document. A `detail` is saved, but left out on a terminal."""

    title: str
    parts: tuple[Part, ...]
    detail: bool = False


@dataclass(frozen=True)
class Document:
    """A title, the opening sentences and the sections."""

    title: str
    lead: tuple[str, ...]
    sections: tuple[Section, ...]

    def brief(self) -> "Document":
        """Return the document without its details."""
        return Document(self.title, self.lead, tuple(s for s in self.sections if not s.detail))

    def without_plots(self) -> "Document":
        """Return the document without its plots, and without sections that held nothing else."""
        kept = (
            Section(s.title, tuple(p for p in s.parts if not isinstance(p, Plot)), s.detail)
            for s in self.sections
        )
        return Document(self.title, self.lead, tuple(s for s in kept if s.parts))


def plain(cell: str | Math) -> str:
    """Return a cell's text, without control characters."""
    return printable(cell if isinstance(cell, str) else cell.text)


def figure(value: float | None, digits: int = 10) -> str:
    """Format a number for a table or a sentence. None and NaN become a dash."""
    return "–" if value is None or value != value else f"{value + 0.0:.{digits}g}"
