"""The plot of a dual function of one multiplier, beside the primal value."""

from collections.abc import Callable

import numpy as np

from duality.paper.typeset.document import Axis, Plot, Section, Series
from duality.report.charts import plot_values

_SAMPLES = 41


def dual_curve(
    function: Callable[[float], float],
    best: float,
    is_signed: bool,
    sense: float,
    ceiling: tuple[str, float],
) -> list[Section]:
    """Return a section that plots the dual function under a named level, if it is ever finite.

    `function` and `ceiling` are for the objective that is minimized. `best` maximizes the function.
    """
    width, (name, level) = abs(best) or 1.0, ceiling
    low = max(best - width, 0.0) if is_signed else best - width
    multipliers = np.union1d(np.linspace(low, best + width, _SAMPLES), [best])
    values = np.array([function(float(multiplier)) for multiplier in multipliers])
    shown = np.isfinite(values)
    if not shown.any() or not np.isfinite(level):
        return []
    ends = plot_values(multipliers[[0, -1]])
    series = (
        Series(
            "dual function",
            "line",
            plot_values(multipliers[shown]),
            plot_values(sense * values[shown]),
        ),
        Series(name, "guide", ends, (sense * level,) * 2),
        Series("d*", "points", (best,), (sense * function(best),)),
    )
    side, end = ("below", "highest") if sense > 0 else ("above", "lowest")
    caption = f"The dual function stays {side} {name}. What is left at its {end} point is the gap."
    if not shown.all():
        caption += " Where it is not drawn, it is infinite."
    plot = Plot(caption, Axis("multiplier"), Axis("value"), series)
    return [Section("The dual function", (plot,), detail=True)]
