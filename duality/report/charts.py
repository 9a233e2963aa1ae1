"""Plots that every report has, and the thinning that keeps a plot small."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from duality.model.arrays import Array
from duality.paper.typeset.document import Axis, Plot, Series
from duality.report.results import ConstraintResult

#: The most points in one series.
_MOST = 800
#: With more constraints than this, they share one series.
_NAMED = 5
_THINNED = " Points that would cover each other are drawn once."


def scatter_series(
    groups: Iterable[tuple[str, Literal["points", "rings"], Array, Array]], x: Axis, y: Axis
) -> tuple[tuple[Series, ...], str]:
    """The series that have points, and a sentence for the caption if any was thinned.

    A large series keeps one point in each cell of a grid, so that a lone point is never lost.
    """
    series, is_thinned = [], False
    for label, kind, across, up in groups:
        kept = np.flatnonzero(np.isfinite(across) & np.isfinite(up))
        if len(kept) > _MOST:
            shares, is_thinned = (_shares(across[kept], x), _shares(up[kept], y)), True
            side, places = 200.0, kept
            while len(places) > _MOST:
                cells = np.round(shares[0] * side) * 1000 + np.round(shares[1] * side)
                side, places = side / 1.3, np.unique(cells, return_index=True)[1]
            kept = kept[places]
        if len(kept):
            series.append(Series(label, kind, plot_values(across[kept]), plot_values(up[kept])))
    return tuple(series), _THINNED if is_thinned else ""


def plot_values(values: Iterable[float]) -> tuple[float, ...]:
    """The values, rounded to a few more digits than a plot can show."""
    return tuple(float(f"{value:.12g}") for value in values)


def _shares(values: Array, axis: Axis) -> Array:
    """How far along the series' own extent each value is drawn."""
    drawn = values if axis.scale == "linear" else np.arcsinh(values / axis.linear_below)
    return np.asarray((drawn - drawn.min()) / (np.ptp(drawn) or 1.0))


def fitting_axis(label: str, values: Array) -> Axis:
    """Linear, unless that would press most of the values that are not 0 against 0."""
    sizes = np.abs(values[np.isfinite(values)])
    sizes = sizes[sizes > 1e-6 * sizes.max(initial=0.0)]
    if not len(sizes) or np.median(sizes) > sizes.max() / 30:
        return Axis(label)
    return Axis(label, "symlog", float(10 ** np.floor(np.log10(np.quantile(sizes, 0.1)))))


def multiplier_against_slack(constraints: Sequence[ConstraintResult]) -> list[Plot]:
    """The plot that shows complementary slackness, if any slack is finite."""
    pairs = [(c.label, c.slack.ravel(), np.abs(c.price).ravel()) for c in constraints]
    if not any(np.isfinite(slack).any() for _, slack, _ in pairs):
        return []
    slacks, multipliers = (np.concatenate([pair[i] for pair in pairs]) for i in (1, 2))
    pairs = pairs if len(pairs) <= _NAMED else [("constraint rows", slacks, multipliers)]
    x, y = fitting_axis("slack", slacks), fitting_axis("size of the multiplier", multipliers)
    series, thinning_note = scatter_series([(label, "points", s, p) for label, s, p in pairs], x, y)
    caption = (
        "Multiplier against slack, for each row. Complementary slackness holds when every point "
        "lies on an axis."
    )
    return [Plot(caption + thinning_note, x, y, series)]
