"""Plots of a dual function of one or two multipliers, beside the primal value."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
import sympy as sp

from duality.derive.closed_form.at_multipliers import infimum_at
from duality.derive.closed_form.conditions import solved
from duality.derive.closed_form.dual_function import DualFunction
from duality.derive.closed_form.evaluation import floats
from duality.derive.closed_form.signs import Allowance
from duality.model.arrays import Array
from duality.paper.sympy_math import relation, typeset
from duality.paper.typeset.document import Axis, Plot, Section, Series, figure
from duality.report.charts import plot_values

_SAMPLES, _HALVINGS, _WIDENINGS = 41, 8, 3
#: The seconds of processor time for all plots. A curve that is not finished by then is left out.
_SECONDS = 4.0
#: A curve is cut off this many times further from the level than its middle value is.
_DEPTH = 6.0


def function_plots(
    function: DualFunction, start: Array, level: tuple[str, float], is_best: bool, noise: float
) -> list[Section]:
    """Return a section of plots near the multipliers `start`, which maximize g if `is_best`.

    `level` is the name and the value of the line that g cannot cross.
    """
    symbols, allowance = function.multipliers, Allowance.of(_SECONDS)
    if len(symbols) not in (1, 2) or function.is_nowhere_finite or not np.isfinite(level[1]):
        return []

    @cache
    def g(at: tuple[float, ...]) -> float:
        numbers = dict(zip(symbols, at, strict=True))
        found = None if allowance.is_spent else infimum_at(function, numbers, noise)
        return np.nan if found is None else found[0]

    domain = tuple(
        c._replace(expression=c[0].xreplace(function.form.parameters)) for c in function.domain
    )
    tied, at, plots = solved(domain)[0], dict(zip(symbols, map(float, start), strict=True)), []
    for m in [m for m in symbols if m not in tied] or symbols[:1]:
        others = {s: tied.get(s, sp.Float(at[s])) for s in symbols if s != m}

        def along(x: float, m: sp.Symbol = m, others: dict[sp.Symbol, sp.Expr] = others) -> float:
            return g(tuple(float(floats(others.get(s, m), {m: x})) for s in symbols))

        centre = float(tied[m]) if m in tied else at[m]
        xs, ys = _curve(along, centre, bool(m.is_nonnegative), is_best)
        if np.isfinite(ys).any() and not allowance.is_spent:
            at[m] = (
                centre if is_best and np.isfinite(along(centre)) else float(xs[np.nanargmax(ys)])
            )
            plots.append(
                _plot(function, m, others, (xs, ys), (at[m], along(at[m])), level, is_best)
            )
    return [Section("The dual function", tuple(plots), detail=True)] if plots else []


def _curve(
    g: Callable[[float], float], centre: float, is_signed: bool, is_best: bool
) -> tuple[Array, Array]:
    """Sample g on a range that holds its highest point, and more closely at its domain's edge."""
    width = 1.5 * abs(centre) if abs(centre) > 1e-3 else 2.0
    for _ in range(_WIDENINGS):
        low = max(centre - width, 0.0) if is_signed else centre - width
        xs = np.union1d(
            np.linspace(low, centre + width, _SAMPLES), [centre, np.clip(0.0, low, centre + width)]
        )
        ys = np.nan_to_num([*map(g, xs)], nan=-np.inf, neginf=-np.inf)
        is_inner = (ys.argmax() > 0 or (is_signed and low == 0)) and ys.argmax() < len(xs) - 1
        if np.isfinite(ys).any() and (is_best or is_inner):
            break
        width *= 4
    more = []
    for a, b in pairwise(xs):
        if np.isfinite(g(a)) != np.isfinite(g(b)):
            inside, outside = (a, b) if np.isfinite(g(a)) else (b, a)
            for _ in range(_HALVINGS):
                more.append(middle := (inside + outside) / 2)
                inside, outside = (middle, outside) if np.isfinite(g(middle)) else (inside, middle)
    if not is_best:
        near = xs[max(ys.argmax() - 1, 0) : ys.argmax() + 2]
        more += [*np.linspace(near[0], near[-1], 11)]
    xs = np.union1d(xs, more)
    return xs, np.array([*map(g, xs)])


def _plot(
    function: DualFunction,
    m: sp.Symbol,
    others: dict[sp.Symbol, sp.Expr],
    curve: tuple[Array, Array],
    best: tuple[float, float],
    level: tuple[str, float],
    is_best: bool,
) -> Plot:
    (xs, ys), (name, value), sense = curve, level, function.form.sense
    is_finite, even = np.isfinite(ys), np.linspace(xs[0], xs[-1], _SAMPLES)
    depths = sense * value - np.interp(even, xs[is_finite], ys[is_finite], np.nan, np.nan)
    middle = np.nanmedian(depths) if np.isfinite(depths).sum() > 2 else np.inf
    shown = is_finite & (sense * value - ys <= (_DEPTH * middle if middle > 1e-6 else np.inf))
    series = (
        Series("dual function", "line", plot_values(xs[shown]), plot_values(sense * ys[shown])),
        Series(name, "guide", plot_values(xs[[0, -1]]), (value,) * 2),
        Series("d*" if is_best else "best bound drawn", "points", best[:1], (sense * best[1],)),
    )
    caption = f"The dual function stays {'below' if sense > 0 else 'above'} {name}."
    for s, x in others.items():
        held = (
            f"{typeset(s).text} = {figure(float(x), 4)}"
            if x.is_number
            else relation(s, "==", x).text
        )
        caption += f" Here {held}."
    reasons = {
        "infinite": (ys == -np.inf).any(),
        "off the scale": (is_finite & ~shown).any(),
        "not known": np.isnan(ys).any(),
    }
    if any(reasons.values()):
        caption += (
            f" Where it is not drawn, it is {' or '.join(k for k, v in reasons.items() if v)}."
        )
    return Plot(caption, Axis(f"multiplier {typeset(m).text}"), Axis("value"), series)
