"""A floating-point solution of a QP, to show where exact points should be looked for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from duality.deadline import Deadline
from duality.model.arrays import Array
from duality.proof.checker import ZERO, Program, Vector, hessian
from duality.proof.rationals import nearest
from duality.solve.attempts import attempts_for
from duality.solve.backends import BACKENDS, SolverError
from duality.solve.form import Cones, Form, equilibrate
from duality.solve.polish import Polished, polish

#: A relative KKT error that no further attempt is needed to better.
_GOOD = 1e-11
_ATTEMPTS = 4


@dataclass(frozen=True, eq=False)
class Approximation:
    """A QP's solution in floats. `active` has the rows that seem to bind.

    `size` is that of the objective's varying part.
    """

    x: Array
    active: set[int]
    size: float


def float_matrix(rows: Sequence[Vector], width: int) -> sp.csc_array:
    """The exact rows, rounded to a sparse matrix of floats."""
    values = [nearest(entry) for row in rows for entry in row.values()]
    places = np.array([j for row in rows for j in row], dtype=np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return sp.csc_array(sp.csr_array((values, places, starts), (len(rows), width), dtype=float))


def approximate(p: Program, deadline: Deadline) -> Approximation | None:
    """The best solution that Clarabel and the polish find, or None."""
    n, curvature = p.variables, hessian(p)
    order = sorted(range(len(p.rows)), key=lambda i: p.rows[i][1] != "=")
    equalities = sum(relation == "=" for _, relation, _ in p.rows)
    form = Form(
        float_matrix([curvature.get(i, {}) for i in range(n)], n),
        np.array([nearest(p.linear.get(j, ZERO)) for j in range(n)]),
        float_matrix([p.rows[i][0] for i in order], n),
        np.array([nearest(p.rows[i][2]) for i in order]),
        Cones(equalities, len(order) - equalities),
    )
    if not all(np.isfinite(each).all() for each in (form.P.data, form.q, form.A.data, form.b)):
        return None
    scaling, best = equilibrate(form, with_data=True), Polished(form.q, form.b, np.inf)
    for attempt in attempts_for("CLARABEL", {"primal": form})[:_ATTEMPTS]:
        deadline.check()
        given = scaling.form if attempt.rescale else form
        try:
            answer = BACKENDS[attempt.solver].solve(given, attempt.settings, deadline)
        except SolverError:
            continue
        x, z = answer.x, answer.z
        if not answer.has_point:
            continue
        x, z = (x, z) if attempt.rescale else (x / scaling.columns, z / scaling.rows)
        found = polish(scaling.form, x, z, deadline.share(0.5))
        if (best := min(best, found, key=lambda each: each.error)).error <= _GOOD:
            break
    x = best.x * scaling.columns
    value = x @ (form.P @ x) / 2 + form.q @ x
    if not np.isfinite([best.error, value]).all():
        return None
    binds = best.z > scaling.form.b - scaling.form.A @ best.x
    active = {*order[:equalities], *(order[k] for k in np.flatnonzero(binds))}
    return Approximation(x, active, min(abs(value), abs(value + nearest(p.constant))))
