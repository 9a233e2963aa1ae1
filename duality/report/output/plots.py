"""Draw a `Plot` with Matplotlib. Importing this file does not import Matplotlib."""

import io
import itertools
import math
import textwrap
import threading
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from duality.paper.typeset.characters import SUPERSCRIPTS
from duality.paper.typeset.document import Axis, Plot, Series, Surface, plain
from duality.paper.typeset.notation import numeral
from duality.report.output.svg import minified
from duality.runtime.global_state import quietly

Format = Literal["svg", "png", "pdf"]
_Floats = NDArray[np.float64]

#: Each has a counterpart for dark pages in page.css, under the same name.
NEUTRALS = {"ink": "#1f2933", "muted": "#5b6673", "rule": "#e1e5ea"}
#: Okabe and Ito's colours, which the colour-blind can tell apart, less the yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
#: Their counts share no factor with that of the colours, so 30 series all look different.
_MARKERS = "os^Dv"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)))
#: In inches. At this size the type is still readable when a phone shows the whole width.
_WIDTH, _HEIGHT, _TEXT_LINE = 5.0, 3.4, 0.21
#: About how many characters fit along the width, along the height, and in a legend's key.
_ACROSS, _UP, _KEY = 56, 36, 7
#: Beyond this, the margins and ticks that Matplotlib adds to an axis overflow.
_LARGEST = 1e100
#: The most that a plot to one scale may be wider than high, or higher than wide.
_SLIVER = 6
_STEPS = (1, 2, 5, 10)
_STYLE = {
    "font.size": 11,
    "text.parse_math": False,
    "text.color": NEUTRALS["ink"],
    "axes.labelcolor": NEUTRALS["ink"],
    "axes.edgecolor": NEUTRALS["muted"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "grid.color": NEUTRALS["rule"],
    "grid.linewidth": 0.6,
    "xtick.color": NEUTRALS["muted"],
    "ytick.color": NEUTRALS["muted"],
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    "legend.fontsize": 10,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "svg.hashsalt": "duality",
}
#: With no date and no version in it, one plot is always the same bytes.
_NO_METADATA = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}
_SETTINGS = threading.Lock()


def draw(plot: Plot, format: Format, *, in_page: bool = False) -> bytes:
    """Return the plot as the bytes of an image file, without its caption.

    An SVG `in_page` has no background, and leaves fonts to the browser.
    """
    import matplotlib

    # Matplotlib's settings are global, and it warns of each glyph that its font lacks.
    with _SETTINGS, matplotlib.rc_context(), quietly():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"svg.fonttype": "none" if in_page else "path"})
        file = io.BytesIO()
        _figure(plot).savefig(
            file, format=format, dpi=200, transparent=in_page, metadata=_NO_METADATA[format]
        )
    return minified(file.getvalue()) if format == "svg" else file.getvalue()


def _figure(plot: Plot) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(_WIDTH, _HEIGHT), layout="constrained")
    axes = figure.add_subplot()
    xs = _lay_out(axes, "x", plot.x, [series.x for series in plot.series])
    ys = _lay_out(axes, "y", plot.y, [series.y for series in plot.series])
    keys, lost = [], 0
    for series, x, y, look in zip(plot.series, xs, ys, _styles(plot.series), strict=True):
        shown = np.isfinite(x + y)
        if series.kind in ("points", "line", "steps"):
            lost += int((~shown & ~np.isnan(series.x) & ~np.isnan(series.y)).sum())
        if shown.any():
            keys += [(line, series.label) for line in axes.plot(x, y, **look) if series.label]
    if plot.surface:
        keys += _draw_surface(axes, plot.surface)
    if plot.is_to_scale:
        _to_one_scale(axes)
    if lost:
        note = f"{lost:,} {'point is' if lost == 1 else 'points are'} off the scale"
        axes.set_title(note, loc="right", fontsize=9, color=NEUTRALS["muted"])
    if keys:
        _add_legend(figure, keys)
    return figure


def _to_one_scale(axes: Any) -> None:
    """Give both axes one scale, or else say that the plot would be a sliver."""
    width, height = (np.ptp(limits) for limits in (axes.get_xlim(), axes.get_ylim()))
    if 1 / _SLIVER < width / height < _SLIVER:
        axes.set_aspect("equal")
    else:
        note = "the axes have different scales"
        axes.set_title(note, loc="left", fontsize=9, color=NEUTRALS["muted"])


def _lay_out(axes: Any, name: str, axis: Axis, columns: list[tuple[float, ...]]) -> list[_Floats]:
    """Set up one axis. Return the columns, with NaN for values that its scale cannot show."""
    from matplotlib import ticker

    values = [_finite(column) for column in columns]
    every = np.concatenate([[], *values])
    side, set_scale = getattr(axes, f"{name}axis"), getattr(axes, f"set_{name}scale")
    side.set_label_text(_wrapped(axis.label, _ACROSS - 5 if name == "x" else _UP, 2))
    # A phone has room for few labels side by side.
    most = 5 if name == "x" else 7
    if axis.scale == "log" and (positive := every[every > 1 / _LARGEST]).size:
        set_scale("log")
        decades = np.ptp(np.log10(positive))
        powers = ticker.LogLocator(subs=(1, 2, 5) if decades < 2 else (1,), numticks=most + 2)
        side.set_major_locator(
            powers if decades > 0.7 else ticker.MaxNLocator(most - 1, steps=_STEPS)
        )
        values = [np.where(column > 1 / _LARGEST, column, np.nan) for column in values]
    elif axis.scale == "symlog" and 0 < axis.linear_below < np.nanmax(abs(every), initial=0) / 10:
        ticks, stride = _symlog_ticks(every, max(axis.linear_below, 1 / _LARGEST), most)
        # The linear range grows with the step between ticks, so that 0 has room for its label.
        set_scale("symlog", linthresh=max(axis.linear_below, 1 / _LARGEST), linscale=0.7 * stride)
        side.set_major_locator(ticker.FixedLocator(ticks))
    else:
        is_whole = every.size > 0 and bool(np.all(every == np.round(every)))
        side.set_major_locator(ticker.MaxNLocator(most, steps=_STEPS, integer=is_whole))
        return values
    side.set_major_formatter(lambda value, _: _tick_label(value))
    side.set_minor_locator(ticker.NullLocator())
    return values


def _finite(values: Any) -> _Floats:
    array = np.asarray(values, dtype=float)
    return np.where(abs(array) <= _LARGEST, array, np.nan)


def _symlog_ticks(values: _Floats, linear_below: float, most: int) -> tuple[list[float], int]:
    """Return ticks at 0 and about `most` powers of ten, and the decades between two ticks."""
    first = math.ceil(math.log10(linear_below))
    reach = {sign: np.nanmax(sign * values) for sign in (-1, 1)}
    last = {sign: math.ceil(math.log10(far)) for sign, far in reach.items() if far > 0}
    decades = sum(max(end - first, 0) for end in last.values())
    stride = max(1, math.ceil(decades / (most + 1 - len(last))))
    powers = [sign * 10.0**k for sign, end in last.items() for k in range(first, end + 1, stride)]
    return sorted([0.0, *powers]), stride


def _tick_label(value: float) -> str:
    if value == 0 or 0.01 <= abs(value) < 1e4:
        return f"{value:g}".replace("-", "−")
    mantissa, exponent = f"{value:e}".split("e")
    if abs(float(mantissa)) != 1:
        return numeral(value).text
    return "−" * int(value < 0) + "10" + str(int(exponent)).translate(SUPERSCRIPTS)


def _styles(all_series: tuple[Series, ...]) -> Iterator[dict[str, Any]]:
    """Yield each series' style.

    Markers or dashes vary with colour; rings and guides are neutral.
    """
    coloured, rings, guides = itertools.count(), itertools.count(), itertools.count(1)
    crowd = sum(len(series.x) for series in all_series if series.kind == "points")
    size = float(np.interp(crowd, (50, 500, 4000), (5.5, 4, 2.6)))
    for series in all_series:
        if series.kind == "guide":
            dash = _DASHES[next(guides) % len(_DASHES)]
            yield {"color": NEUTRALS["muted"], "linewidth": 0.9, "linestyle": dash, "zorder": 1.8}
            continue
        turn = next(rings if series.kind == "rings" else coloured)
        colour, marker = COLOURS[turn % len(COLOURS)], _MARKERS[turn % len(_MARKERS)]
        dots = {"marker": marker, "markersize": size, "markeredgewidth": 0, "color": colour}
        if series.kind == "points":
            yield dots | {"linestyle": "", "alpha": 0.85 if crowd < 500 else 0.65}
        elif series.kind == "rings":
            # Many rings would hide the points that they circle.
            width = float(np.interp(len(series.x), (30, 500), (0.8, 0.3)))
            ring = {"markersize": 1.9 * size, "markeredgewidth": width, "fillstyle": "none"}
            yield dots | ring | {"linestyle": "", "color": NEUTRALS["ink"], "zorder": 1.9}
        else:
            yield dots | {
                "linestyle": _DASHES[turn % len(_DASHES)],
                "linewidth": 1.7,
                "drawstyle": "steps-post" if series.kind == "steps" else "default",
                "markersize": 4.5,
                "marker": marker if len(series.x) <= 20 else "",
            }


def _draw_surface(axes: Any, surface: Surface) -> list[tuple[Any, str]]:
    """Draw the decision boundary and margins that cross the grid. Return their legend entries."""
    from matplotlib.lines import Line2D

    values = np.ma.masked_invalid(_finite(surface.values))
    is_placed = np.isfinite(_finite([*surface.x, *surface.y])).all()
    if min(len(surface.x), len(surface.y)) < 2 or not is_placed or not values.count():
        return []
    axes.grid(False)
    grid, ink, keys = (surface.x, surface.y, values), NEUTRALS["ink"], []
    axes.contourf(*grid, levels=[-1, 1], colors=[NEUTRALS["rule"]], alpha=0.6, zorder=0)
    for label, levels, width, dash in (("boundary", [0], 1.6, "-"), ("margins", [-1, 1], 1, "--")):
        if crossed := [level for level in levels if values.min() < level < values.max()]:
            axes.contour(*grid, crossed, colors=[ink], linewidths=width, linestyles=dash, zorder=3)
            keys.append((Line2D([], [], color=ink, linewidth=width, linestyle=dash), label))
    return keys


def _add_legend(figure: Any, keys: list[tuple[Any, str]]) -> None:
    """Add the legend below the axes, where it covers nothing. The figure grows to make room."""
    labels = [_wrapped(label, _ACROSS - _KEY, 2) for _, label in keys]

    def columns(count: int) -> list[list[str]]:
        return [list(column) for column in np.array_split(labels, count)]

    def fits(count: int) -> bool:
        return sum(max(map(len, column)) + _KEY for column in columns(count)) <= _ACROSS + 4

    count = max(filter(fits, range(1, len(keys) + 1)), default=1)
    lines = max(len("\n".join(column).split("\n")) for column in columns(count))
    figure.set_figheight(_HEIGHT + _TEXT_LINE * lines)
    # Labels are set afterwards: older versions leave out any that starts with an underscore.
    legend = figure.legend(
        [handle for handle, _ in keys], ["?"] * len(keys), loc="outside lower center", ncols=count
    )
    for text, handle, label in zip(legend.get_texts(), legend.legend_handles, labels, strict=True):
        text.set_text(label)
        handle.set(markersize=max(handle.get_markersize(), 5.5), alpha=1)
        handle.set_markeredgewidth(0.8 if handle.get_markeredgewidth() else 0)


def _wrapped(label: str, width: int, lines: int) -> str:
    """Wrap a label and truncate it, within a word if need be, since it may be one long word."""
    rows = textwrap.wrap(plain(label), width)
    return "\n".join(rows[:lines]) + ("…" if len(rows) > lines else "")
