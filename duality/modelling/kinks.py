"""Whether a convex problem's optimum has a kink in a parameter θ.

The optimum's one-sided slopes are extremes of ∂L/∂θ over all optimal points and multipliers
(Danskin; Gol'shtein). So it is smooth if that gradient is the same for all of them, and no function
of θ has a kink where the Lagrangian feels it. Curvature plays no part in either test.
"""

from collections.abc import Iterator, Sequence

import cvxpy as cp
import numpy as np

from duality.convex.refinement import Change, Optimum
from duality.model.arrays import Array
from duality.model.trees import variables_in
from duality.model.values import Point
from duality.modelling.derivatives import gradient, has_kink, is_near
from duality.modelling.slopes import Probe, enters_linearly, on_pins, weighed

#: The gradients at two optimal pairs are the same if they differ by less than this share.
_SAME = 1e-8


def is_smooth(
    optimum: Optimum, probes: Sequence[Probe], parameter: cp.Parameter, given: Point
) -> bool:
    """Whether the optimum is shown to be differentiable. `probes` are those of the parameter."""
    if optimum.exact is None:
        return False
    rng, point, multipliers = np.random.default_rng(0), optimum.point, optimum.multipliers
    terms = weighed(probes, optimum.model, point, multipliers)
    slope = gradient(terms, parameter, given)
    for change in _changes(optimum, probes, parameter):
        if change is None:
            return False
        # Each move goes a random part of the way, so that the moves do not cancel.
        share = rng.uniform(0.2, 0.8)
        point = {
            key: _between(point[key], x + change[0].get(key, 0.0), share)
            for key, x in optimum.point.items()
        }
        moves = zip(multipliers, optimum.multipliers, change[1], strict=True)
        multipliers = [_between(now, first + move, share) for now, first, move in moves]
        terms = weighed(probes, optimum.model, point, multipliers)
        if not is_near(slope, terms, parameter, given, _SAME):
            return False
    return not has_kink(terms, parameter, given)


def _changes(
    optimum: Optimum, probes: Sequence[Probe], parameter: cp.Parameter
) -> Iterator[Change | None]:
    """Changes that span all those of the optimal pair which could affect the gradient.

    Where the multipliers are unbounded, a move of second order can make the problem infeasible.
    That cannot happen if the parameter is a right side, since the optimum is then convex in it.
    """
    pins = on_pins(probes, optimum.model, optimum.labels)
    yield from optimum.other_multipliers(pins, may_be_unbounded=enters_linearly(probes, parameter))
    columns = optimum.side.column_labels
    used = variables_in(*(arg for probe in probes for arg in probe.args))
    yield from optimum.other_points([columns[v.id] for v in used if v.id in columns])


def _between(start: Array, end: Array, share: float) -> Array:
    return np.asarray(start + share * (end - start))
