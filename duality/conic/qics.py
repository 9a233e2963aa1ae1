"""The adapter for QICS (He, Saunderson and Fawzi), a Schur-complement interior-point solver.

It takes a `Form`: minimize ½xᵀPx + qᵀx subject to b − Ax in K, with multipliers z. The settings are
QICS's own, and three more. `start` is the size of the first iterate. If it is given, the answer is
strictly feasible where possible, and the run ends when the duality gap is at most `gap` · |optimum|
or `least_gap`.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
import qics
import scipy.sparse as sp
from qics._utils import linalg
from qics.cones import NonNegOrthant, PosSemidefinite, SecondOrder
from qics.cones.symmetric import possemidefinite

from duality.conic import presolve
from duality.conic.answer import Answer, Settings
from duality.conic.central_path import strictly_feasible
from duality.conic.cone_geometry import centre, is_inside
from duality.conic.cones.semidefinite import unpacking
from duality.conic.form import Form
from duality.conic.quadratic_epigraph import linearized
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline
from duality.runtime.global_state import one_blas_thread
from duality.runtime.numba_cache import cached_jit

_CLAIMS = {"optimal": "optimal", "near_optimal": "inaccurate", "pinfeas": "infeasible"}
_CLAIMS |= {"near_pinfeas": "infeasible", "dinfeas": "unbounded", "near_dinfeas": "unbounded"}
_STATUS_OF_DUAL = {"infeasible": "unbounded", "unbounded": "infeasible"}
#: `Answer.inner` is the best iterate whose cost exceeds the optimum by this relative amount.
_INNER_LOSS = 1e-3


def _copy_of(function: Any, **names: Any) -> Any:
    """Return a copy of one of QICS's functions, in which these global names are replaced."""
    return FunctionType(function.__code__, function.__globals__ | names)


def _serial(loop: Any) -> Any:
    """Compile one of QICS's parallel Numba loops again, for one thread."""
    twin = _copy_of(loop.py_func)
    twin.__qualname__ = f"{loop.__name__}_serial"  # Numba's cache goes by this name.
    return cached_jit(twin, fastmath=True)


_dense_dot_x = _copy_of(linalg.dense_dot_x, dense_dot_sparse=_serial(linalg.dense_dot_sparse))


class _SerialSemidefinite(PosSemidefinite):  # type: ignore[misc]
    """QICS's real semidefinite cone, with serial copies of the two parallel loops that it calls.

    Numba ends a process that enters a parallel loop after a fork, or from two threads at once.
    """

    base_congr = _copy_of(
        PosSemidefinite.base_congr,
        _sparse_congr=_serial(possemidefinite._sparse_congr),
        x_dot_dense=_copy_of(linalg.x_dot_dense, dense_dot_x=_dense_dot_x),
    )


class _WatchedSolver(qics.Solver):  # type: ignore[misc]
    """QICS's solver, which shows each iterate (x, z) to `is_done` and stops if that says so."""

    def __init__(
        self, model: Any, is_done: Callable[[Array, Array], bool], **settings: Any
    ) -> None:
        super().__init__(model, verbose=0, **settings)
        self._is_done = is_done

    def step_and_check(self) -> bool:
        is_over, point, model = super().step_and_check(), self.point, self.model
        x, z = point.x / model.c_scale / point.tau, point.z.vec / model.h_scale / point.tau
        is_done = self._is_done(x.ravel(), z.ravel())
        if is_done and not is_over:
            self.solution_status, self.exit_status = "optimal", "solved"
        return bool(is_over or is_done)


def solve(form: Form, settings: Settings, deadline: Deadline) -> Answer:
    """Solve the form or its dual with QICS, whichever has fewer variables.

    BLAS is limited to one thread. QICS alternates between NumPy's BLAS and SciPy's, whose idle
    threads would spin against each other and make it several times slower.
    """
    with one_blas_thread:
        return _presolve_and_solve(form, settings, deadline)


def _presolve_and_solve(form: Form, settings: Settings, deadline: Deadline) -> Answer:
    conic = linearized(form)
    own, other = presolve.schur_orders(conic.form)
    steps = [presolve.dual_of] if (is_flipped := other < own) else []
    steps += [presolve.without_equations, presolve.without_dependent_columns]
    form, restores, offset = conic.form, [conic.restore], 0.0
    try:
        for step in steps:
            smaller = step(form)
            form, offset = smaller.form, offset + smaller.offset
            restores.insert(0, smaller.restore)
        status, xs, zs = _solve_inequalities(form, offset, settings, deadline)
    except presolve.Contradiction as claim:
        status, xs, zs = str(claim), [np.zeros(len(form.q))], [np.zeros(len(form.b))]

    def restored(x: Array, z: Array) -> tuple[Array, Array]:
        for restore in restores:
            x, z = restore(x, z)
        return x, z

    inner = restored(xs[0], zs[0])[0] if len(zs if is_flipped else xs) > 1 else None
    status = _STATUS_OF_DUAL.get(status, status) if is_flipped else status
    return Answer(status, *restored(xs[-1], zs[-1]), inner)


def _solve_inequalities(
    form: Form, offset: float, settings: Settings, deadline: Deadline
) -> tuple[str, list[Array], list[Array]]:
    """Solve a form that has no equations. Return the status, a list of x and a list of z.

    A list ends with the best point. If it has two, both are strictly feasible, and the first is far
    from the boundary. `offset` is the objective's constant term.
    """
    own = {"start": None, "gap": 0.0, "least_gap": 0.0}
    start, gap, least_gap = (settings.get(name, default) for name, default in own.items())
    if not form.A.size:
        return _solve_without_variables(form, max(gap * abs(offset), least_gap))
    xs: list[Array] = []
    zs: list[Array] = []

    def target_gap(x: Array) -> float:
        return float(max(gap * abs(form.q @ x + offset), least_gap))

    def is_done(x: Array, z: Array) -> bool:
        if np.isfinite(x).all() and np.isfinite(z).all():
            xs.append(x)
            zs.append(z)
        distance = max(abs(form.q @ x + form.b @ z), abs((form.b - form.A @ x) @ z))
        return start is not None and bool(distance <= target_gap(x))

    rest = {name: value for name, value in settings.items() if name not in own}
    status = _run(form, rest | {"max_time": deadline.left}, start, is_done)
    if start is None or status in _STATUS_OF_DUAL:
        return status, xs[-1:], zs[-1:]
    strict_x, strict_z = strictly_feasible(form, xs, zs, 10 * target_gap(xs[-1]), deadline)
    loss = _INNER_LOSS * abs(form.q @ xs[-1] + offset)
    return (
        status,
        _inner_and_best(strict_x, form.q, loss) or xs[-1:],
        _inner_and_best(strict_z, form.b, loss) or zs[-1:],
    )


def _solve_without_variables(form: Form, gap: float) -> tuple[str, list[Array], list[Array]]:
    """Check whether b is in the cones. Any z in them is feasible, so take one that costs `gap`."""
    x, inward, size = np.zeros(len(form.q)), centre(form.cones), np.abs(form.b).max(initial=0.0)
    if size and not is_inside(form.cones, form.b + 1e-12 * size * inward, size * inward):
        return "infeasible", [x], [0 * inward]
    z = inward * gap / (abs(form.b @ inward) or 1.0)
    return "optimal", [x], [z / _INNER_LOSS, z]


def _inner_and_best(points: list[Array], cost: Array, loss: float) -> list[Array]:
    """Of points by falling cost, return one that costs `loss` more than the last, and the last."""
    if not points:
        return []
    inner = [each for each in points if cost @ (each - points[-1]) >= loss]
    return [inner[-1] if inner else points[0], points[-1]]


def _run(
    form: Form, settings: Settings, start: float | None, is_done: Callable[[Array, Array], bool]
) -> str:
    """Run QICS once, and return its status. `is_done` sees each iterate, and may end the run."""
    cones = form.cones
    plain = sp.eye_array(cones.nonneg + sum(cones.soc))
    unpack = sp.block_diag([plain, *map(unpacking, cones.psd)], format="csr")
    product = [NonNegOrthant(cones.nonneg)] if cones.nonneg else []
    product += [SecondOrder(n - 1) if n > 1 else NonNegOrthant(1) for n in cones.soc]
    product += map(_SerialSemidefinite, cones.psd)
    G, h = sp.csr_matrix(unpack @ form.A), (unpack @ form.b)[:, None]
    model = qics.Model(c=form.q[:, None].astype(float), G=G, h=h, cones=product)
    # QICS takes a square G for ±I if it is near that in magnitude, and then needs equations.
    model.use_G = True
    solver = _WatchedSolver(model, lambda x, z: is_done(x, unpack.T @ z), **settings)
    if start is not None:
        # The iterate is s/τ and z/τ, where s and z start at the centre of the cones.
        solver.point.tau[:], solver.point.kap[:] = 1 / start, start
    result = solver.solve()
    if result["exit_status"] in ("max_iter", "max_time"):
        return "stopped"
    return _CLAIMS.get(result["sol_status"], "inaccurate")
