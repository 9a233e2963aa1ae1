"""A problem that is compiled to the matrix form once, and then solved as often as needed.

A *side* is the primal, the dual or an auxiliary problem. A *point* maps variables' ids to values.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import cvxpy as cp
import numpy as np

from duality.conic.answer import Answer, SolverError, failing_softly
from duality.conic.attempts import Attempt, Rescaling
from duality.conic.compilation import lower
from duality.conic.cone_geometry import hermitian_average
from duality.conic.form import Form, Scaling, equilibrate
from duality.conic.memory import require_room_for_blocks
from duality.conic.minimal_face import solve_on_face
from duality.conic.polish import EXACT, polish
from duality.conic.rescaling import FarOptimum, Shift, inward, whitened
from duality.conic.run import Run
from duality.conic.solver_process import OutOfTime, is_slow_to_factor, isolated
from duality.conic.solvers import BACKENDS
from duality.model.arrays import Array
from duality.model.internals import SOLUTION_PRESENT, Compiled, next_id
from duality.model.spaces import project
from duality.model.trees import sides
from duality.model.values import Point, dense
from duality.runtime.deadline import Deadline
from duality.runtime.errors import UnsupportedError
from duality.runtime.global_state import quietly
from duality.runtime.progress import report_step

#: Up to this many matrix entries, polishing costs next to nothing.
_SMALL = 50_000
#: Up to this many rows and entries, any solver is done in less time than a process takes to start.
_QUICK_FOR_ANY = 5_000
_Edit = Callable[[Form], Form]


@dataclass(frozen=True, eq=False)
class Solution:
    """A run's point, and each constraint's multipliers, if the solver gave them.

    `vectors` is the pair (x, z) of the matrix form. `is_exact` says that it is optimal to rounding.
    """

    run: Run
    point: dict[int, Array] | None = None
    multipliers: list[list[Array]] | None = None
    vectors: tuple[Array, Array] | None = None
    is_exact: bool = False
    #: A point well inside the cones, if the solver passed one on its way.
    inner: dict[int, Array] | None = None


def _solve_with_cvxpy(solver: str, problem: cp.Problem, free_id: int) -> Any:
    """Solve through CVXPY, and return its Solution; False if the solver refuses the problem.

    New ids start at `free_id`, since this may run in another process.
    """
    next_id(free_id)
    try:
        data, chain, inverse = problem.get_problem_data(solver, ignore_dpp=True)
    except cp.SolverError:
        return False
    with failing_softly():
        found = chain.invert(chain.solve_via_data(problem, data), inverse)
    found.attr = {}  # It may hold the solver's own objects, which cannot be pickled.
    return found


class Side:
    """The primal, the dual or an auxiliary problem, compiled into a `form` for the solvers.

    `form` is None if the problem has no variables. `name` is what its runs are recorded under. The
    real variables in `held` stay at 0 and are left out of the form; see `slopes`.
    """

    def __init__(self, name: str, problem: cp.Problem, held: Sequence[cp.Variable] = ()) -> None:
        require_room_for_blocks(problem)
        report_step(f"compiling the {name} problem")
        self.name = name
        self._constraints = problem.constraints
        self._held, ids = held, {variable.id for variable in held}
        self._variables = [each for each in problem.variables() if each.id not in ids]
        with quietly():
            self._problem = lower(problem)
            self._compiled = None
            if any(variable.size for variable in self._variables):
                try:
                    self._compiled = Compiled(self._problem)
                except (ValueError, NotImplementedError, AssertionError, cp.SolverError) as error:
                    reason = str(error).strip().split("\n")[0] or type(error).__name__
                    raise UnsupportedError(f"CVXPY cannot compile the {name}: {reason}") from error
        self.form = None if self._compiled is None else self._without_held()

    def _without_held(self) -> Form:
        assert self._compiled is not None
        whole = self._whole = Form.from_cvxpy(self._compiled.data)
        if not all(np.isfinite(each).all() for each in (whole.P.data, whole.q, whole.A.data)):
            raise UnsupportedError(
                f"a coefficient of the {self.name} problem overflows; rescale the data"
            )
        self._is_free = free = np.ones(len(whole.q), bool)
        if not self._held:
            return whole
        places = self._compiled.unpack(np.arange(len(free)) + 0.0, 0 * whole.b).primal_vars
        for variable in self._held:
            free[np.ravel(places.get(variable.id, [])).astype(int)] = False
        return Form(whole.P[free][:, free], whole.q[free], whole.A[:, free], whole.b, whole.cones)

    def _padded(self, x: Array) -> Array:
        whole = np.zeros(len(self._is_free))
        whole[self._is_free] = x
        return whole

    def _inverted(self, x: Array, z: Array) -> Any:
        assert self._compiled is not None
        return self._compiled.unpack(self._padded(x), z)

    def slopes(self, solution: Solution) -> dict[int, Array]:
        """Return the gradient of the solution's Lagrangian in each variable that is held at 0."""
        if solution.vectors is None or self._compiled is None or not self._held:
            return {}
        (x, z), whole = solution.vectors, self._whole
        gradient = whole.P @ self._padded(x) + whole.q + whole.A.T @ z
        found = self._compiled.unpack(gradient, z).primal_vars
        return {v.id: project(v, found[v.id]) for v in self._held if v.id in found}

    @property
    def is_small(self) -> bool:
        """Whether polishing costs next to nothing."""
        return self.form is None or self.form.entries <= _SMALL

    @cached_property
    def _has_complex_blocks(self) -> bool:
        return any(isinstance(c, cp.PSD) and c.args[0].is_complex() for c in self._constraints)

    @cached_property
    def _rescaled(self) -> Scaling:
        assert self.form is not None
        return equilibrate(self.form, with_data=True)

    @cached_property
    def _far(self) -> FarOptimum:
        assert self.form is not None
        return FarOptimum(self.form)

    def solve(self, attempt: Attempt, deadline: Deadline) -> Solution:
        """Run the solver once. An exception in it is recorded as a failed run."""
        return self._timed_solve(attempt, deadline, lambda form: form)

    def solve_instead(self, form: Form, attempt: Attempt, deadline: Deadline) -> Solution:
        """Run the solver once on a form that differs from `self.form` only in its numbers."""
        return self._timed_solve(attempt, deadline, lambda _: form)

    def can_shift(self, attempt: Attempt) -> bool:
        """Check that there are curved cones, and that the solver is given the matrix form."""
        return self.form is not None and bool(self.form.cones.kinds) and attempt.solver in BACKENDS

    def solve_inside(
        self, attempt: Attempt, near: Solution, shift: Shift, deadline: Deadline
    ) -> Solution:
        """Run the solver once, with each curved cone moved inward by `shift` at `near`."""
        assert self.form is not None
        x = np.zeros(len(self.form.q)) if near.vectors is None else near.vectors[0]
        if attempt.rescale is Rescaling.ITERATE:
            return self._timed_solve(attempt, deadline, lambda form: inward(form, 0 * x, shift))
        return self._timed_solve(attempt, deadline, lambda form: inward(form, x, shift))

    def _timed_solve(self, attempt: Attempt, deadline: Deadline, edit: _Edit) -> Solution:
        settings = {**attempt.settings}
        if attempt.rescale is not None:
            settings["rescaled"] = attempt.rescale.value
        run, start = Run(self.name, attempt.solver, settings, "no variables", 0.0), time.monotonic()
        if self.form is None:
            return Solution(run, {}, is_exact=True)
        report_step(f"solving the {self.name} problem with {attempt.solver}")
        try:
            with quietly():
                solution = self._solve(run, attempt, deadline, edit)
        except SolverError as error:
            solution = Solution(replace(run, status=f"failed: {error}"))
        return replace(solution, run=replace(solution.run, time=time.monotonic() - start))

    def _solve(self, run: Run, attempt: Attempt, deadline: Deadline, edit: _Edit) -> Solution:
        if attempt.solver not in BACKENDS:
            return self._solve_without_adapter(run, deadline)
        assert self.form is not None

        def solve(form: Form) -> Answer:
            return BACKENDS[attempt.solver].solve(form, attempt.settings, deadline)

        if attempt.rescale is None:
            answer = solve(edit(self.form))
        elif attempt.rescale is Rescaling.ITERATE:
            answer = self._far.solve(solve, edit, deadline)
        elif attempt.rescale is Rescaling.FACE:
            answer = solve_on_face(edit(self.form), solve, deadline)
        else:
            form = edit(self.form)
            white = whitened(form) if attempt.rescale is Rescaling.WHITEN else None
            rescaled = white or equilibrate(form, with_data=True)
            answer = solve(rescaled.form)
            answer = Answer(answer.status, *rescaled.restore(answer.x, answer.z))
        run = replace(run, status=answer.status)
        if not answer.has_point:
            return Solution(run)
        inner = None if answer.inner is None else self.point_at(answer.inner)
        z = hermitian_average(self.form, answer.z) if self._has_complex_blocks else answer.z
        return replace(self._unpack(run, answer.x, z), inner=inner)

    def _solve_without_adapter(self, run: Run, deadline: Deadline) -> Solution:
        """Run a solver that has no adapter here, at its default settings.

        It is given no time limit, so a large problem goes to a process that can be stopped.
        """
        assert self.form is not None
        problem = cp.Problem(self._problem.objective, self._problem.constraints)
        solve = partial(_solve_with_cvxpy, run.solver, problem, next_id())
        try:
            is_quick = self.form.entries + len(self.form.b) <= _QUICK_FOR_ANY
            found = solve() if is_quick else isolated(deadline, solve)
        except OutOfTime:
            return Solution(replace(run, status="stopped"))
        if found is False:
            raise UnsupportedError(f"{run.solver} cannot take the {self.name} problem")
        status = {"optimal_inaccurate": "inaccurate", "user_limit": "stopped"}.get(found.status)
        run = replace(run, status=status or found.status.split("_")[0].replace("solver", "failed"))
        if found.status not in SOLUTION_PRESENT:
            return Solution(run)
        return Solution(run, self._point(found.primal_vars), self._multipliers(found.dual_vars))

    def from_origin(self, solution: Solution) -> Solution:
        """Give a solution that has no point the vectors x = z = 0, from which to polish."""
        if solution.point is not None or self.form is None:
            return solution
        return replace(solution, vectors=(np.zeros(len(self.form.q)), np.zeros(len(self.form.b))))

    def can_polish(self, solution: Solution) -> bool:
        """Check that this is an LP or a QP, and that the solution is not yet exact."""
        is_polyhedral = self.form is not None and not self.form.cones.kinds
        return is_polyhedral and solution.vectors is not None and not solution.is_exact

    def polish(self, solution: Solution, deadline: Deadline) -> Solution:
        """Return the solution, refined on its active set."""
        assert self.form is not None and solution.vectors is not None
        start, (x, z), scaling = time.monotonic(), solution.vectors, self._rescaled
        with quietly():
            args = scaling.form, x / scaling.columns, z / scaling.rows, deadline
            try:
                is_slow = is_slow_to_factor(self.form, has_dense_blocks=False)
                result = isolated(deadline.whole, polish, *args) if is_slow else polish(*args)
            except SolverError:
                return solution
            spent = solution.run.time + time.monotonic() - start
            run = replace(solution.run, polish_steps=result.steps, time=spent)
            polished = self._unpack(run, *scaling.restore(result.x, result.z))
        return replace(polished, is_exact=result.error <= EXACT)

    def point_at(self, x: Array) -> dict[int, Array]:
        """Return the variables' values at a vector x of the form."""
        assert self._compiled is not None and self.form is not None
        return self._point(self._inverted(x, np.zeros(len(self.form.b))).primal_vars)

    def vector_at(self, point: Point) -> Array:
        """Return the form's x for these values, with 0 for any variable that CVXPY added."""
        assert self.form is not None
        x = np.zeros(1 + len(self.form.q))
        for key, labels in self.column_labels.items():
            for part in (np.real, np.imag) if np.iscomplexobj(labels) else (np.real,):
                x[np.abs(part(labels)).astype(int)] = np.sign(part(labels)) * part(point[key])
        return x[1:]

    @cached_property
    def column_labels(self) -> dict[int, Array]:
        """For each entry of each variable, ±(1 + its place in the vector), or 0 if it has none."""
        assert self.form is not None
        return self.point_at(1.0 + np.arange(len(self.form.q)))

    def row_labels(self) -> list[Array]:
        """Return ±(1 + its place in the form) for each row of each `<=` and `==`; 0 if none."""
        nothing = [np.zeros(sides(constraint)[0].shape) for constraint in self._constraints]
        if self._compiled is None or self.form is None:
            return nothing
        found = self._inverted(np.zeros(len(self.form.q)), 1.0 + np.arange(len(self.form.b)))
        labels = self._multipliers(found.dual_vars) or []
        return [parts[0] if parts else none for parts, none in zip(labels, nothing, strict=True)]

    def level_of(self, value: float) -> float:
        """Return the form's objective value where the problem's objective has this value."""
        assert self._compiled is not None and self.form is not None
        offset = self._inverted(np.zeros(len(self.form.q)), np.zeros(len(self.form.b))).opt_val
        sense = 1 if isinstance(self._problem.objective, cp.Minimize) else -1
        return float(sense * (value - offset))

    def _unpack(self, run: Run, x: Array, z: Array) -> Solution:
        found = self._inverted(x, z)
        return Solution(
            run, self._point(found.primal_vars), self._multipliers(found.dual_vars), (x, z)
        )

    def _point(self, values: Mapping[int, Any]) -> dict[int, Array]:
        point = {}
        for variable in self._variables:
            value = dense(values.get(variable.id, np.zeros(variable.shape)))
            if value.size != variable.size:
                value, entries = np.zeros(variable.shape, value.dtype), value
                value[variable.sparse_idx] = entries
            point[variable.id] = project(variable, value)
        return point

    def _multipliers(self, duals: Mapping[int, Any]) -> list[list[Array]] | None:
        """Return each constraint's multiplier. Only `<=`, `==` and `>>` get one."""
        found: list[list[Array]] = []
        for constraint in self._problem.constraints[: len(self._constraints)]:
            parts, value = sides(constraint), duals.get(constraint.id)
            if len(parts) > 1 or (value is None and constraint.variables()):
                found.append([])
            elif value is None or np.size(value) != parts[0].size:
                found.append([np.zeros(parts[0].shape)])
            else:
                found.append([np.reshape(value, parts[0].shape, order="F")])
        return found
