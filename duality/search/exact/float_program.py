"""Round an exact program to floats, and solve a QP there, to guide the search for exact points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from duality.conic import cones
from duality.conic.answer import SolverError
from duality.conic.attempts import attempts_for
from duality.conic.cone_geometry import packing_factors
from duality.conic.cones.cone import Cone as FloatCone
from duality.conic.form import Cones, Form, equilibrate, scaled_by
from duality.conic.polish import Polished, polish
from duality.conic.solvers import BACKENDS
from duality.judge.proof.checker import ZERO, Cone, Program, Vector, hessian
from duality.judge.proof.rationals import nearest
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline, GaveUp

#: Below this relative KKT error, no further attempt is made.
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
    """Round the exact rows to a sparse matrix of floats."""
    values = [nearest(entry) for row in rows for entry in row.values()]
    places = np.array([j for row in rows for j in row], dtype=np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return sp.csc_array(sp.csr_array((values, places, starts), (len(rows), width), dtype=float))


@dataclass(frozen=True, eq=False)
class FloatProgram:
    """A program's matrix form. `rows` has each of its rows' place in `Program.all_rows()`."""

    form: Form
    rows: Array


def float_cone(cone: Cone) -> FloatCone:
    """Return the cone in floats. A `products` cone is relaxed to a semidefinite one."""
    name = "semidefinite" if cone.kind == "products" else cone.kind
    return cones.CURVED[name](len(cone.rows), nearest(cone.share))


def float_program(p: Program) -> FloatProgram:
    """Return the matrix form of a program to minimize."""
    n, curvature, rows = p.variables, hessian(p), p.all_rows()
    order = sorted(range(len(p.rows)), key=lambda i: p.rows[i][1] != "=")
    equalities = sum(relation == "=" for _, relation, _ in p.rows)
    starts = np.cumsum([len(p.rows), *(len(cone.rows) for cone in p.cones)]).tolist()
    curved, names = [*map(float_cone, p.cones)], list(cones.CURVED)
    places = sorted(range(len(curved)), key=lambda k: names.index(curved[k].name))
    order += [i for k in places for i in range(starts[k], starts[k + 1])]
    product = Cones.of(equalities, len(p.rows) - equalities, [curved[k] for k in places])
    factors = packing_factors(product)
    form = Form(
        float_matrix([curvature.get(i, {}) for i in range(n)], n),
        np.array([nearest(p.linear.get(j, ZERO)) for j in range(n)]),
        scaled_by(float_matrix([rows[i][0] for i in order], n), factors, np.ones(n)),
        factors * np.array([nearest(rows[i][1]) for i in order]),
        product,
    )
    if not all(np.isfinite(each).all() for each in (form.P.data, form.q, form.A.data, form.b)):
        raise GaveUp("a coefficient is beyond the range of floats")
    return FloatProgram(form, np.array(order, int))


def approximate(p: Program, deadline: Deadline) -> Approximation | None:
    """Return the best solution of a QP that Clarabel and the polish find, or None."""
    try:
        floats = float_program(p)
    except GaveUp:
        return None
    form, order, equalities = floats.form, floats.rows.tolist(), floats.form.cones.zero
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
