"""Choosing the best strictly feasible points among an interior-point method's iterates.

The problem is to minimize qᵀx subject to b − Ax in K, with no equations, and z is its multiplier.
Started from a point much larger than the solution, the method becomes feasible long before it is
optimal. In its last steps rounding spoils Aᵀz + q = 0 again, so each z is projected onto those
equations, and the last one that stays inside the cones is kept. If the gap is then too wide, the
last steps are repeated with the more accurate method of `newton_steps`.
"""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from duality.conic import cone_geometry, newton_steps
from duality.conic.form import Form
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline

#: Steps are repeated from where the gap is _EARLIER times the target, at most _MOST_STEPS times.
_EARLIER, _MOST_STEPS = 300, 8
#: Where the gap is this many times the target, an iterate is well inside the cones.
_WELL_INSIDE = 1e5
_Test = Callable[[Array], bool]


def strictly_feasible(
    form: Form, xs: Sequence[Array], zs: Sequence[Array], gap: float, deadline: Deadline
) -> tuple[list[Array], list[Array]]:
    """Return strictly feasible primal points and dual points, each from the worst to the best.

    `xs` and `zs` are the iterates, and `gap` is the duality gap that is small enough.
    """
    sizes = abs(form.A)

    def is_primal(x: Array) -> bool:
        terms = sizes @ np.abs(x) + np.abs(form.b)
        return cone_geometry.is_inside(form.cones, form.b - form.A @ x, terms)

    def is_dual(z: Array) -> bool:
        terms = sizes.T @ cone_geometry.row_scales(form.cones, z) + np.abs(form.q)
        is_met = np.abs(form.A.T @ z + form.q) <= 1e-14 * terms
        return bool(is_met.all()) and cone_geometry.is_inside(form.cones, z, np.abs(z))

    def projected(z: Array) -> Array:
        return cone_geometry.projected(
            form.A.T, -form.q, z, cone_geometry.row_scales(form.cones, z)
        )

    def is_close(z: Array) -> bool:
        return is_dual(z) and bool(form.b @ z + form.q @ primals[-1] <= gap)

    def last_with_gap(width: float) -> tuple[Array, Array] | None:
        """Return the last iterate that has a feasible x and a gap of at least `width`."""
        pairs = zip(reversed(xs), reversed(zs), strict=True)
        wide = ((x, z) for x, z in pairs if (form.b - form.A @ x) @ z >= width)
        return next((pair for pair in wide if is_primal(pair[0])), None)

    primals, duals = list(xs), []
    for z in reversed(zs):
        duals.append(projected(z))
        if is_dual(duals[-1]) or deadline.has_passed:
            break
    if (
        newton_steps.can_step(form)
        and not is_close(duals[-1])
        and (start := last_with_gap(_EARLIER * gap))
    ):
        for x, z in islice(newton_steps.steps(form, *start), _MOST_STEPS):
            primals.append(x)
            duals.append(projected(z))
            if is_close(duals[-1]) or deadline.has_passed:
                break
    if central := last_with_gap(_WELL_INSIDE * gap):
        duals.append(projected(central[1]))
    return _feasible_by_cost(primals, form.q, is_primal, [xs[-1]]), _feasible_by_cost(
        duals, form.b, is_dual, duals
    )


def _feasible_by_cost(
    points: list[Array], cost: Array, is_feasible: _Test, edge: list[Array]
) -> list[Array]:
    """Return the feasible points by falling cost.

    A point in `edge` may be just outside the cones. If it costs less than the best feasible point,
    it is moved toward that one until it is feasible, and is included.
    """
    found = sorted(filter(is_feasible, points), key=lambda point: -cost @ point)
    if found:
        better = (point for point in edge if cost @ (point - found[-1]) < 0)
        found += [cone_geometry.blended(point, found[-1], is_feasible) for point in list(better)]
    return sorted(found, key=lambda point: -cost @ point)
