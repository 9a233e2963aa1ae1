"""Turn what others assert into evidence: an optimal point, a solver's status, a search's bound.

A *given* point is one from another program. It counts as feasible if a point that is feasible to
rounding lies within `tol` of it (see `feasibility.py`). The functions `by_…` are tests of that, and
return None where they cannot tell.
"""

from dataclasses import dataclass
from math import inf, nan

import cvxpy as cp
import numpy as np

from duality.conic.cones import cone_of
from duality.judge.evidence import Basis, Bound, Claim, Evidence
from duality.judge.feasibility import distance, largest
from duality.judge.local_units import Variation, extent, local_variation, local_violation
from duality.judge.points import DualPoint, PrimalPoint, scale_of
from duality.model.tolerances import CONSTANT_SHARE, EPSILON, GROSS, ZERO_OPTIMUM
from duality.model.trees import sides


@dataclass(frozen=True, eq=False)
class Nearness:
    """Whether a feasible point lies within `tol` of a given one. `is_feasible` is None if unknown.

    If one does, `distance` is its distance and `bound` its value. If none does, no feasible point
    is nearer than `distance`.
    """

    is_feasible: bool | None
    distance: float
    basis: Basis = Basis.ROUNDING
    bound: Bound | None = None


def nearness_from_rows(given: PrimalPoint, tol: float) -> Nearness | None:
    """Decide from the rows: all hold to rounding, or one that no move of `tol` can satisfy."""
    if bound := given.bound():
        return Nearness(True, given.error, bound.basis, bound)
    rows = (given.least_distance(each) for each in given.constraints if _bounds_distance(each))
    if (least := largest(rows)) > tol:
        return Nearness(False, least)
    return nearness_from_local_units(given, tol)


def nearness_from_local_units(given: PrimalPoint, tol: float) -> Nearness | None:
    """Reject a point whose violation is small only relative to its distance from the origin."""
    violation = local_violation(given, given.model.objective)
    return Nearness(False, violation) if violation > tol else None


def _bounds_distance(constraint: cp.Constraint) -> bool:
    """Check that the violation changes no faster than the sides, and that those are affine."""
    is_affine = all(side.is_affine() for side in sides(constraint))
    return is_affine and cone_of(constraint).has_lipschitz_violation


def nearness_from_neighbour(given: PrimalPoint, bound: Bound | None, tol: float) -> Nearness | None:
    """Accept the point if the feasible point that gave this bound lies within `tol` of it."""
    if bound is None or not isinstance(bound.witness, PrimalPoint):
        return None
    apart = distance(given.point, bound.witness.point)
    return Nearness(True, apart, bound.basis, bound) if apart <= tol else None


def nearness_from_residuals(given: PrimalPoint, tol: float) -> Nearness:
    """As a last resort, reject the point if its violation is gross, and else leave it open."""
    if given.coarse_error > GROSS * tol:
        return Nearness(False, given.coarse_error, Basis.TOLERANCE)
    return Nearness(None, inf)


def claim_scale(given: PrimalPoint, known: Evidence, dual: DualPoint | None) -> float:
    """Return the unit for errors in a given point's value, in view of the `known` bounds."""
    upper, lower = known.upper, known.lower
    scale = scale_of(given, given.value if lower is None else lower.value, dual)
    if upper and lower and isinstance(best := upper.witness, PrimalPoint):
        own = scale_of(best, lower.value, dual)
        # A value below the bound says nothing of the optimum's size.
        scale = own if given.value < lower.value else scale
        if own < 1:
            scale = min(scale, max(own, min(1.0, given.objective_size(0.0))))
        elif nearness_from_neighbour(given, upper, known.tol):
            # An optimum of 0 has no size, so a large objective must not refute a point beside it.
            length = extent(best, best.model.objective) if best.size > GROSS else GROSS
            steps = {key: np.minimum(np.abs(x), length) + 1 for key, x in best.point.items()}
            unit = best.variation(Variation(best.values, steps))
            scale = max(scale, unit) if abs(upper.value) < ZERO_OPTIMUM * unit < inf else scale
    if (local := local_variation(given, given.model.objective)) is not None:
        scale = min(scale, max(given.variation(local), CONSTANT_SHARE * abs(given.value)) or scale)
    return scale


def claim_of(given: PrimalPoint, near: Nearness, exact: Bound | None = None) -> Claim:
    """Return the claim that the point is optimal. `exact` is its value, if that was proved."""
    if exact is not None:
        return Claim(exact.value, near.basis, 0.0, near.is_feasible, given)
    return Claim(given.value, near.basis, EPSILON * given.value_terms, near.is_feasible, given)


def claim_of_dual(point: DualPoint, tol: float, scale: float) -> Claim:
    """Return the claim that a solver's dual point is optimal."""
    if largest(point.coarse_violations) > tol:
        return Claim(point.value, Basis.TOLERANCE, 0.0, False)
    return Claim(point.value, Basis.ROUNDING, tol * scale)


def claim_of_status(status: str) -> Claim:
    """Return what a solver's status claims of the optimum: that it is +inf, −inf, or finite."""
    return Claim({"infeasible": inf, "unbounded": -inf}.get(status, 0.0), Basis.EXACT)


def outside_the_domain() -> Claim:
    """Return the claim for a point at which the problem is not defined."""
    return Claim(nan, Basis.ROUNDING, 0.0, False)


def unverified_bound(value: float) -> Bound:
    """Return a bound that a branch and bound reports with no witness. Its basis is `search`."""
    return Bound(value, Basis.SEARCH)
