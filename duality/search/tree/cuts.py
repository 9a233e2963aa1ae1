"""Linear cuts on a column of one or two arguments, as the checker rebuilds them from the box."""

import math
from collections.abc import Sequence
from math import inf

from duality.search.tree.float_functions import MARGIN, Curve

#: a and b as the checker takes them, and then the range of the cut's linear form.
Cut = tuple[float, float, float, float]
NO_CUT: Cut = (0.0, 0.0, -inf, inf)
#: A steeper cut would only harm the LP, and a flatter one may be lost to underflow.
_STEEPEST, _FLATTEST = 1e14, 1e-100


def curve_cuts(
    curve: Curve, low: float, high: float, places: Sequence[float], is_whole: bool
) -> list[Cut]:
    """Return the chord, the tangents at the two ends, and a tangent at each of the places."""
    width, cuts = high - low, [NO_CUT] * (3 + len(places))
    if not width > 0:
        return cuts
    m, M = curve.curvature(low, high)
    is_mixed = m < 0 < M
    if is_mixed and not (M - m) * width < inf:
        return cuts
    if width < inf:
        cuts[0] = _chord(curve, low, high, m, M)
    for slot, t in enumerate((low, high, *places), 1):
        if low <= t <= high and abs(t) < 1e9 and (width < inf or not 0 < abs(t) < 1e-5):
            try:
                cuts[slot] = _tangent(curve, low, high, t, m, M, is_whole)
            except (ArithmeticError, ValueError):
                continue
    return cuts


def _tangent(
    curve: Curve, low: float, high: float, t: float, m: float, M: float, is_whole: bool
) -> Cut:
    """For a whole argument it is the line through two neighbours, which is tighter."""
    width, is_mixed = high - low, m < 0 < M
    if is_whole:
        t = min(math.floor(t), high - 1)
        value, at = curve.value(t), t + 0.5
        # The checker needs the slopes at both, and they must exist.
        slope = curve.value(t + 1) - value + 0 * curve.slope(t) * curve.slope(t + 1)
    else:
        value, slope, at = curve.value(t), curve.slope(t), t
    # Toward an infinite end, only some curvature can make up for a slope that is rounded.
    is_rounded = width == inf and abs(slope) != 1 and (m == M == 0 or (t and not slope))
    if not abs(slope) < _STEEPEST or 0 < abs(slope) < _FLATTEST or is_rounded:
        return NO_CUT
    level, error = value - slope * t, MARGIN * (abs(value) + abs(slope) * (abs(t) + is_whole))
    error += (
        1e-14 * (abs(slope) + is_mixed + is_whole * abs(value)) * width if width < inf else 1e-20
    )
    if not is_mixed:
        return slope, at, level - error if m >= 0 else -inf, level + error if M <= 0 else inf
    reach = max(t - low, high - t) ** 2 / 2
    return NO_CUT if is_whole else (slope, at, level + m * reach - error, level + M * reach + error)


def _chord(curve: Curve, low: float, high: float, m: float, M: float) -> Cut:
    try:
        first, last = curve.value(low), curve.value(high)
    except (ArithmeticError, ValueError):
        return NO_CUT
    slope, sag = (last - first) / (high - low), (high - low) ** 2 / 8
    if not abs(slope) < _STEEPEST:
        return NO_CUT
    ends = first - slope * low, last - slope * high
    error = MARGIN * (abs(first) + abs(last) + abs(slope) * max(-low, high)) + 1e-100
    # Where the curvature's sign is in doubt, the checker may use a tangent, which is weaker.
    doubt = 1e-6 * max(-m, M) if m < 0 < M else 0.0
    least = min(ends) - max(M, 0.0) * sag - error if m < -doubt or M <= 0 else -inf
    most = max(ends) - min(m, 0.0) * sag + error if doubt < M or m >= 0 else inf
    return slope, (low + high) / 2, least, most


def hypot_cuts(x: Sequence[float], y: Sequence[float], angles: Sequence[float]) -> list[Cut]:
    """Return a plane above √(x² + y²) on the box, and a tangent plane below it at each angle."""
    cuts = [NO_CUT]
    if x[1] - x[0] + y[1] - y[0] < inf:
        corners = [math.hypot(u, v) for u in x for v in y]
        a = (corners[2] + corners[3] - corners[0] - corners[1]) / 2 / (x[1] - x[0] or inf)
        b = (corners[1] + corners[3] - corners[0] - corners[2]) / 2 / (y[1] - y[0] or inf)
        most = max(math.hypot(u, v) - a * u - b * v for u in x for v in y)
        cuts = [(a, b, -inf, most + MARGIN * (1 + abs(a) + abs(b)) * max(corners))]
    inside = 1 - MARGIN
    return cuts + [(inside * math.cos(t), inside * math.sin(t), 0.0, inf) for t in angles]
