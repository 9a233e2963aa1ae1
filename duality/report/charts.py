"""Build the plot of multipliers against slacks, and thin large scatter plots for any report."""

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from duality.model.arrays import Array
from duality.paper.typeset.document import Axis, Plot, Series
from duality.report.results import ConstraintResult

#: The most points in one series.
_MOST_POINTS = 800
#: With more constraints than this, they share one series.
_MOST_SERIES = 5
_THINNED = " Points that would cover each other are drawn once."


def scatter_series(
    groups: Iterable[tuple[str, Literal["points", "rings"], Array, Array]], x: Axis, y: Axis
) -> tuple[tuple[Series, ...], str]:
    """Return the nonempty series, and a sentence for the caption if any was thinned.

    A large series keeps one point in each cell of a grid, so that a lone point is never lost.
    """
    series, is_thinned = [], False
    for label, kind, across, up in groups:
        kept = np.flatnonzero(np.isfinite(across) & np.isfinite(up))
        if len(kept) > _MOST_POINTS:
            shares, is_thinned = (
                (_relative_positions(across[kept], x), _relative_positions(up[kept], y)),
                True,
            )
            side, places = 200.0, kept
            while len(places) > _MOST_POINTS:
                cells = np.round(shares[0] * side) * 1000 + np.round(shares[1] * side)
                side, places = side / 1.3, np.unique(cells, return_index=True)[1]
            kept = kept[places]
        if len(kept):
            series.append(Series(label, kind, plot_values(across[kept]), plot_values(up[kept])))
    return tuple(series), _THINNED if is_thinned else ""


def plot_values(values: Iterable[float]) -> tuple[float, ...]:
    """Round the values to a few more digits than a plot can show."""
    return tuple(float(f"{value:.12g}") for value in values)


def _relative_positions(values: Array, axis: Axis) -> Array:
    """Return where each value is drawn along the axis, as a fraction of the series' extent."""
    drawn = values if axis.scale == "linear" else np.arcsinh(values / axis.linear_below)
    return np.asarray((drawn - drawn.min()) / (np.ptp(drawn) or 1.0))


def fitting_axis(label: str, values: Array) -> Axis:
    """Choose a linear axis, or a symlog one if most nonzero values would crowd around 0."""
    sizes = np.abs(values[np.isfinite(values)])
    sizes = sizes[sizes > 1e-6 * sizes.max(initial=0.0)]
    if not len(sizes) or np.median(sizes) > sizes.max() / 30:
        return Axis(label)
    return Axis(label, "symlog", float(10 ** np.floor(np.log10(np.quantile(sizes, 0.1)))))


def multiplier_against_slack(constraints: Sequence[ConstraintResult]) -> list[Plot]:
    """Return the plot that shows complementary slackness, or [] if no slack is finite."""
    pairs = [(c.label, c.slack.ravel(), np.abs(c.price).ravel()) for c in constraints]
    if not any(np.isfinite(slack).any() for _, slack, _ in pairs):
        return []
    slacks, multipliers = (np.concatenate([pair[i] for pair in pairs]) for i in (1, 2))
    pairs = pairs if len(pairs) <= _MOST_SERIES else [("constraint rows", slacks, multipliers)]
    x, y = fitting_axis("slack", slacks), fitting_axis("size of the multiplier", multipliers)
    series, thinning_note = scatter_series([(label, "points", s, p) for label, s, p in pairs], x, y)
    caption = (
        "Multiplier against slack, for each row. Complementary slackness holds when every point "
        "lies on an axis."
    )
    return [Plot(caption + thinning_note, x, y, series)]
