"""Deciding whether a convex problem's optimum has a kink in a parameter θ.

The optimum's one-sided slopes are extremes of ∂L/∂θ over all optimal points and multipliers
(Danskin; Gol'shtein). So it is smooth if that gradient is the same for all of them, and no function
of θ has a kink in a term with a nonzero weight. Curvature plays no part in either test.
"""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from duality.analysis.sensitivity.envelope_theorem import (
    Probe,
    enters_linearly,
    on_pins,
    weighted_nodes,
)
from duality.analysis.sensitivity.refined_optimum import Change, Optimum
from duality.derive.derivatives import gradient, has_kink, is_near
from duality.judge.feasibility import largest
from duality.model.arrays import Array
from duality.model.trees import variables_in
from duality.model.values import Point, Values

#: The gradients at two optimal pairs are the same if they differ by less than this share.
_SAME = 1e-8


def is_smooth(
    optimum: Optimum, probes: Sequence[Probe], parameter: cp.Parameter, given: Point
) -> bool:
    """Whether the optimum is shown to be differentiable. `probes` are those of the parameter."""
    if optimum.exact is None:
        return False
    rng, point, multipliers = np.random.default_rng(0), optimum.point, optimum.multipliers
    terms = weighted_nodes(probes, optimum.model, point, multipliers)
    slope = gradient(terms, parameter, given)
    columns = optimum.side.column_labels
    used = [columns[v.id] for v in variables_in(*_factors(probes)) if v.id in columns]
    for change in optimum.changes(on_pins(probes, optimum.model, optimum.labels), used):
        if change is None or (
            change.is_ray and not _is_harmless(change, optimum, probes, parameter)
        ):
            return False
        # Each move goes a random part of the way, so that the moves do not cancel.
        share = rng.uniform(0.2, 0.8)
        point = {
            key: _between(point[key], x + change.point.get(key, 0.0), share)
            for key, x in optimum.point.items()
        }
        moves = zip(multipliers, optimum.multipliers, change.multipliers, strict=True)
        multipliers = [_between(now, first + move, share) for now, first, move in moves]
        terms = weighted_nodes(probes, optimum.model, point, multipliers)
        if not is_near(slope, terms, parameter, given, _SAME):
            return False
    return not has_kink(terms, parameter, given)


def _factors(probes: Sequence[Probe]) -> list[cp.Expression]:
    """Return the expressions of which the parameter is a coefficient."""
    return [arg for probe in probes for arg in probe.args]


def _is_harmless(
    ray: Change, optimum: Optimum, probes: Sequence[Probe], parameter: cp.Parameter
) -> bool:
    """Whether no move of second order can make the problem infeasible or unbounded along the ray.

    For multipliers that is so if the parameter is a right side, since the optimum is convex in it.
    For points it is so if the ray leaves alone all that the parameter multiplies.
    """
    if any(map(np.any, ray.multipliers)):
        return enters_linearly(probes, parameter)
    here = Values(optimum.point)
    there = Values({key: x + ray.point.get(key, 0.0) for key, x in optimum.point.items()})
    size = largest(ray.point.values())
    return all(largest([there(each) - here(each)]) <= _SAME * size for each in _factors(probes))


def _between(start: Array, end: Array, share: float) -> Array:
    return np.asarray(start + share * (end - start))
