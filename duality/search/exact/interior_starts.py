"""Find floating-point points near a conic form's optimum, and strictly inside its cones.

An accurate answer lies on the edge of the cones. It is moved toward an *anchor*, which is the
answer with every cone shifted inward, by the least share of the way that brings it inside by more
than rounding.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from duality.conic import cone_geometry
from duality.conic.answer import Answer, SolverError
from duality.conic.attempts import Attempt, interior_point_attempts
from duality.conic.form import Form, equilibrate
from duality.conic.solvers import BACKENDS
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline

#: The shares of |A||x| + |b| by which the cones are shifted for an anchor, in the order tried.
_SHIFTS = (1e-6, 1e-9, 1e-3)
#: If a point fails the exact test, it is moved on toward the anchor by these shares of the way.
_RETREATS = (1e-8, 1e-5, 1e-2, 1.0)


@dataclass(frozen=True, eq=False)
class Guess:
    """Points from one solve, each further inside the cones and worse than the one before.

    `bound` is the optimum according to the solver's multipliers.
    """

    points: list[Array]
    bound: float


def guesses(form: Form, deadline: Deadline) -> Iterator[Guess]:
    """Yield a Guess for each attempt that gives a point. Stop after two answers with none."""
    anchor, denials = None, 0
    for attempt in interior_point_attempts(form):
        deadline.check()
        if (answer := _solved(form, attempt, deadline)) is None:
            continue
        if not answer.has_point:
            if (denials := denials + 1) == 2:
                return
            continue
        x = _project_onto_equations(form, answer.x)
        if answer.inner is not None and _is_inside(
            form, inner := _project_onto_equations(form, answer.inner)
        ):
            anchor = inner
        bound = float(-form.b @ answer.z - answer.x @ (form.P @ answer.x) / 2)
        if anchor is None and attempt.solver != "QICS":
            if _is_inside(form, x):
                yield Guess([x], bound)
            anchor = _anchor(form, x, attempt, deadline)
        points = [x]
        if anchor is not None:
            x = cone_geometry.blended(x, anchor, lambda point: _is_inside(form, point))
            points = [x, *(x + share * (anchor - x) for share in _RETREATS)]
        yield Guess(points, bound)


def _solved(form: Form, attempt: Attempt, deadline: Deadline) -> Answer | None:
    scaling = equilibrate(form, with_data=True) if attempt.rescale else None
    try:
        given = form if scaling is None else scaling.form
        answer = BACKENDS[attempt.solver].solve(given, attempt.settings, deadline.share(0.5))
    except SolverError:
        return None
    return (
        answer if scaling is None else Answer(answer.status, *scaling.restore(answer.x, answer.z))
    )


def _anchor(form: Form, near: Array, attempt: Attempt, deadline: Deadline) -> Array | None:
    terms = abs(form.A) @ (np.abs(near) + _least_size(near)) + np.abs(form.b)
    inward = cone_geometry.centre(form.cones) * cone_geometry.row_scales(form.cones, terms)
    for shift in _SHIFTS:
        deadline.check()
        answer = _solved(replace(form, b=form.b - shift * inward), attempt, deadline)
        if (
            answer
            and answer.has_point
            and _is_inside(form, x := _project_onto_equations(form, answer.x))
        ):
            return x
    return None


def _least_size(x: Array) -> float:
    """Return the size that is assumed of an entry which is near 0."""
    return 1e-3 * float(np.abs(x).max(initial=0.0)) + 1e-6


def _is_inside(form: Form, x: Array) -> bool:
    slacks, sizes = form.b - form.A @ x, abs(form.A)
    is_met = np.abs(slacks) <= 1e-13 * (sizes @ (np.abs(x) + freedom(form, x)) + np.abs(form.b))
    terms = sizes @ np.abs(x) + np.abs(form.b)
    return bool(is_met[: form.cones.zero].all()) and cone_geometry.is_inside(
        form.cones, slacks, terms
    )


def _project_onto_equations(form: Form, x: Array) -> Array:
    zero = form.cones.zero
    return cone_geometry.projected(sp.csr_array(form.A)[:zero], form.b[:zero], x, freedom(form, x))


def freedom(form: Form, x: Array) -> Array:
    """Return how far each entry of x can move within the cones, up to a common small factor."""
    A, scales = sp.csr_array(form.A), np.abs(x) + _least_size(x)
    rows = np.flatnonzero(np.diff(A.indptr) == 1)
    rows = rows[rows >= form.cones.zero]
    room = cone_geometry.row_scales(form.cones, form.b - A @ x)[rows] / np.abs(
        A.data[A.indptr[rows]]
    )
    np.minimum.at(scales, A.indices[A.indptr[rows]], room)
    return np.asarray(np.maximum(scales, 1e-20 * _least_size(x)))
