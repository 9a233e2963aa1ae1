"""One small adapter for each open-source solver. Each takes a `Form`, and returns x and z for

    minimize ½xᵀPx + qᵀx   subject to   b − Ax in K,      with multipliers z in the dual of K

The status of an answer is only what the solver claims. Nothing is checked here.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.conic import interrupts
from duality.conic.answer import Answer, Settings, failing_softly
from duality.conic.form import Form
from duality.conic.highs import Highs
from duality.conic.quadratic_epigraph import linearized
from duality.conic.solver_process import OutOfTime, is_slow_to_factor, isolated
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline
from duality.runtime.global_state import muted
from duality.runtime.pipes import INSIDE_A_RUN

#: ECOS's exit flags: for Ctrl-C, and the least of those for a result of reduced accuracy.
_ECOS_INTERRUPTED, _ECOS_INACCURATE = -4, 10
#: ECOS has no time limit, so it gets a child process above this many rows and entries.
#: The first number applies if there is a deadline, and the second if there is none.
_LONG_FOR_ECOS = (10_000, 100_000)


def _csc(matrix: Any) -> sp.csc_matrix:
    """Convert to what the C libraries take: `csc_matrix`, with sorted 32-bit indices."""
    matrix = sp.csc_matrix(matrix)
    matrix.sort_indices()
    indices, pointers = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sp.csc_matrix((matrix.data, indices, pointers), shape=matrix.shape)


def _common_status(text: str) -> str:
    """Translate a solver's own status message into one of our status words."""
    text = text.lower().replace(" ", "")
    for words, status in (
        (("dualinfeasible", "unbounded"), "unbounded"),
        (("infeasible",), "infeasible"),
        (("limit", "max", "interrupt", "callback"), "stopped"),
        (("almost", "inaccurate", "closeto"), "inaccurate"),
        (("solved", "optimal"), "optimal"),
    ):
        if any(word in text for word in words):
            return status
    return "failed"


def _lower_bounds(form: Form) -> Array:
    return np.where(np.arange(len(form.b)) < form.cones.zero, form.b, -np.inf)


def _osqp(form: Form, settings: Settings, seconds: float) -> Answer:
    import osqp

    solver = osqp.OSQP()
    matrices = (_csc(sp.triu(form.P)), form.q, _csc(form.A), _lower_bounds(form), form.b)
    solver.setup(*matrices, verbose=False, time_limit=min(seconds, 1e9), **settings)
    with interrupts.own_handler(Deadline.after(seconds)):
        result = solver.solve(raise_error=False)
    if result.info.status == "interrupted":
        interrupts.pass_on()
    return Answer(_common_status(result.info.status), result.x, result.y)


def _ecos(form: Form, settings: Settings, seconds: float) -> Answer:
    import ecos

    conic = linearized(form)
    cones, height = conic.form.cones, len(conic.form.b)
    # ECOS has the last two entries of an exponential cone the other way round.
    order, first, zero = np.arange(height), height - 3 * cones.exp, cones.zero
    order[first:] = order[first:].reshape(-1, 3)[:, [0, 2, 1]].ravel()
    matrix, b, q = sp.csr_array(conic.form.A)[order], conic.form.b[order], conic.form.q
    # And it needs at least one inequality.
    slack = _csc(sp.vstack([sp.csr_array((1, len(q))), matrix[zero:]]))
    dims = {"l": cones.nonneg + 1, "q": list(cones.soc), "e": cones.exp}
    equalities = (_csc(matrix[:zero]), b[:zero]) if zero else ()
    right = np.append(1.0, b[zero:])
    run = partial(ecos.solve, q, slack, right, dims, *equalities, verbose=False, **settings)
    with interrupts.own_handler(Deadline.after(seconds)):
        info = (result := run())["info"]
        # Near the optimum, ECOS calls a run that Ctrl-C ended inaccurate. Only a second run tells.
        may_hide = info["exitFlag"] >= _ECOS_INACCURATE and INSIDE_A_RUN not in os.environ
        is_cut_short = may_hide and run()["info"]["iter"] != info["iter"]
    if is_cut_short or info["exitFlag"] == _ECOS_INTERRUPTED:
        interrupts.pass_on()
    z = np.append(result["y"], result["z"][1:])[order]
    return Answer(_common_status(result["info"]["infostring"]), *conic.restore(result["x"], z))


def _clarabel(form: Form, settings: Settings, seconds: float) -> Answer:
    import clarabel

    cones = form.cones
    # Clarabel stacks a matrix's upper triangle by columns, and SCS its lower one.
    order, start = np.arange(len(form.b)), cones.zero + cones.nonneg + sum(cones.soc)
    for n in cones.psd:
        place = np.zeros((n, n), dtype=int)
        place[np.triu_indices(n)] = np.arange(n * (n + 1) // 2)
        order[start : start + n * (n + 1) // 2] = start + place.T[np.tril_indices(n)]
        start += n * (n + 1) // 2
    product = [
        clarabel.ZeroConeT(cones.zero),
        clarabel.NonnegativeConeT(cones.nonneg),
        *map(clarabel.SecondOrderConeT, cones.soc),
        *map(clarabel.PSDTriangleConeT, cones.psd),
        *(clarabel.ExponentialConeT() for _ in range(cones.exp)),
        *map(clarabel.PowerConeT, cones.power),
    ]
    options = clarabel.DefaultSettings()
    for name, value in {"verbose": False, "time_limit": seconds, **settings}.items():
        setattr(options, name, value)
    matrix = _csc(sp.csr_array(form.A)[order] if cones.psd else form.A)
    solver = clarabel.DefaultSolver(
        _csc(sp.triu(form.P)), form.q, matrix, form.b[order], product, options
    )
    with interrupts.deferred() as is_interrupted:
        solver.set_termination_callback(lambda _: is_interrupted())
        result = solver.solve()
    z = np.empty(len(order))
    z[order] = result.z
    return Answer(_common_status(str(result.status)), np.array(result.x), z)


def _scs(form: Form, settings: Settings, seconds: float) -> Answer:
    import scs

    cones = form.cones
    data = {"P": _csc(sp.triu(form.P)), "A": _csc(form.A), "b": form.b, "c": form.q}
    product = {"z": cones.zero, "l": cones.nonneg, "ep": cones.exp}
    lists = {"q": list(cones.soc), "s": list(cones.psd), "p": list(cones.power)}
    if not len(form.b):
        data |= {"A": _csc((1, len(form.q))), "b": np.ones(1)}
        product["l"] = 1
    limit = min(seconds, 1e9)
    with interrupts.own_handler(Deadline.after(seconds)):
        result = scs.solve(data, product | lists, verbose=False, time_limit_secs=limit, **settings)
    if (status := result["info"]["status"]) == "interrupted":
        interrupts.pass_on()
    claim = "stopped" if "reached" in status else _common_status(status)
    return Answer(claim, result["x"], result["y"][: len(form.b)])


def _highs(form: Form, settings: Settings, seconds: float) -> Answer:
    highs = Highs(form.q, form.A, (_lower_bounds(form), form.b), P=form.P, settings=settings)
    status = _common_status(highs.run(seconds))
    if (x := highs.point()) is None:
        return Answer(status, np.full(len(form.q), np.nan), np.full(len(form.b), np.nan))
    return Answer(status, x, -np.array(highs.native.getSolution().row_dual))


def _qics(form: Form, settings: Settings, seconds: float) -> Answer:
    from duality.conic.qics import solve

    return solve(form, settings, Deadline.after(seconds))


@dataclass(frozen=True, eq=False)
class IntegerAnswer:
    """HiGHS's best point, and the lower bound that it claims, which is inf if infeasible."""

    status: str
    x: Array | None
    bound: float


def search_integers(
    form: Form,
    is_integer: Array,
    bounds: tuple[Array, Array],
    offset: float,
    settings: Settings,
    seconds: float,
) -> IntegerAnswer:
    """Run HiGHS's branch and bound on a linear form, whose objective has the constant `offset`."""
    rows = _lower_bounds(form), form.b
    highs = Highs(
        form.q, form.A, rows, bounds, is_integer=is_integer, offset=offset, settings=settings
    )
    status, info = _common_status(highs.run(seconds)), highs.native.getInfo()
    if status not in ("optimal", "stopped"):
        return IntegerAnswer(status, None, np.inf if status == "infeasible" else -np.inf)
    bound = info.objective_function_value if status == "optimal" else -np.inf
    return IntegerAnswer(status, highs.point(), info.mip_dual_bound if is_integer.any() else bound)


@dataclass(frozen=True)
class Backend:
    """A solver: its adapter, its Python module, and the non-polyhedral cones that it supports."""

    adapter: Callable[[Form, Settings, float], Answer]
    module: str
    cones: frozenset[str] = frozenset()

    def solve(self, form: Form, settings: Settings, deadline: Deadline) -> Answer:
        """Return the solver's answer, or raise SolverError if it fails."""
        if not self._needs_own_process(form, deadline):
            return self._solve_here(form, settings, deadline)
        try:
            return isolated(deadline, self._solve_here, form, settings, deadline)
        except OutOfTime:
            return Answer("stopped", np.full(len(form.q), np.nan), np.full(len(form.b), np.nan))

    def _solve_here(self, form: Form, settings: Settings, deadline: Deadline) -> Answer:
        # OSQP and SCS print remarks whatever `verbose` says, which would corrupt JSON output.
        with failing_softly(), muted():
            return self.adapter(form, settings, max(deadline.left, 1e-3))

    def _needs_own_process(self, form: Form, deadline: Deadline) -> bool:
        """Check whether a run could ignore Ctrl-C or the deadline for long.

        QICS cannot, since it is Python, and neither can HiGHS, which is run in a thread.
        """
        if self.module == "ecos":
            return form.entries + len(form.b) > _LONG_FOR_ECOS[deadline.left == np.inf] or (
                is_slow_to_factor(form, False)
            )
        factors = self.module in ("osqp", "scs", "clarabel")
        return factors and is_slow_to_factor(form, self.module == "clarabel")


_ALL = frozenset({"second-order", "semidefinite", "exponential", "power"})
BACKENDS = {
    "OSQP": Backend(_osqp, "osqp"),
    "ECOS": Backend(_ecos, "ecos", frozenset({"second-order", "exponential"})),
    "CLARABEL": Backend(_clarabel, "clarabel", _ALL),
    "SCS": Backend(_scs, "scs", _ALL),
    "HIGHS": Backend(_highs, "highspy"),
    "QICS": Backend(_qics, "qics", frozenset({"second-order", "semidefinite"})),
}
