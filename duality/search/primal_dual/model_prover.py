"""Run the exact prover on a convex model, and return its bounds and points for the search to use.

The *model* is our private copy of the problem. Its `sense` is +1 for a minimum, −1 for a maximum.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isclose

import cvxpy as cp
import numpy as np

from duality.judge.evidence import Bound
from duality.judge.guard.evidence_check import validate_copy
from duality.judge.points import PrimalPoint
from duality.judge.proof.checker import Vector
from duality.judge.proof.exact_bounds import Checked
from duality.judge.proof.rationals import nearest
from duality.judge.proof.translation.linear_forms import imaginary, real
from duality.model.spaces import complete
from duality.model.standard_form import Block, Model
from duality.model.trees import Substitution, is_linear_atom, nodes
from duality.model.values import Point, Values
from duality.report.proof_statement import is_lifted
from duality.runtime.deadline import Deadline
from duality.runtime.errors import DualityError
from duality.search.exact.exposed_faces import exposed_faces
from duality.search.exact.prover import ExactProblem, exact_problem, prove_program

#: The most that one proof may take, in seconds.
_MOST_SECONDS = 60.0


@dataclass(frozen=True, eq=False)
class Proved:
    """Proved bounds on sense · p*, and the witnesses for the upper one, rounded to floats."""

    lower: Bound
    upper: Bound
    point: PrimalPoint | None
    direction: Point | None

    @property
    def is_infeasible(self) -> bool:
        return self.lower.value == inf

    @property
    def is_unbounded(self) -> bool:
        return self.upper.value == -inf


class Prover:
    """One proof about a model, made when it is first asked for.

    `problem` is the user's own, which is proved in the model's place if it can be.
    """

    def __init__(self, model: Model, problem: cp.Problem | None = None) -> None:
        self._model, self._problem = model, problem
        self._known: list[Proved | None] = []

    @cached_property
    def is_polyhedral(self) -> bool:
        """Whether the model looks like an LP or a QP, whose proofs are quick."""
        model = self._model
        is_as_written = not model.inlined and not model.counterparts
        is_real = not any(root.is_complex() for root in (*model.roots, *model.variables))
        return is_as_written and is_real and not model.is_curved and bool(model.objective.is_qpwa())

    @cached_property
    def _exact(self) -> tuple[ExactProblem, bool] | None:
        """The exact convex program, and whether it is the user's problem as it was written."""
        model = self._model
        own = None if model.inlined or model.counterparts else self._problem
        for is_as_written in (True, False) if own else (False,):
            with suppress(DualityError):
                problem = own if is_as_written else _with_float_constants(model)
                if not is_as_written:
                    validate_copy(model, problem)
                exact = exact_problem(problem)
                return None if is_lifted(exact.program) else (exact, is_as_written)
        return None

    def result(self, deadline: Deadline) -> Proved | None:
        """Return what is proved by the deadline, with its points in the model's variables."""
        if not self._known:
            self._known.append(self._proved(min(deadline, Deadline.after(_MOST_SECONDS))))
        return self._known[0]

    def _proved(self, deadline: Deadline) -> Proved | None:
        if self._exact is None:
            return None
        exact, is_as_written = self._exact
        try:
            proof, found = prove_program(exact, deadline)
        except DualityError:
            return None
        values, direction = (self._values(exact, each) for each in (found.point, found.ray))
        point = None if values is None else PrimalPoint(self._model, values)
        if point is not None and not np.isfinite(point.size):
            return None
        assert isinstance(proof._checked, Checked)
        return Proved(*proof._checked.bounds(point, is_as_written), point, direction)

    def floor(self, deadline: Deadline) -> Bound | None:
        """Return a lower bound on sense · p* by facial reduction. It may be above d*."""
        if self._exact is None:
            return None
        (exact, is_as_written), deadline = self._exact, min(deadline, Deadline.after(_MOST_SECONDS))
        try:
            reduced, faces = exposed_faces(exact.program, deadline.share(0.5))
            if not faces:
                return None
            witnesses = prove_program(replace(exact, program=reduced), deadline)[0]._witnesses
        except DualityError:
            return None
        return Checked(exact.program, witnesses, faces).bounds(None, is_as_written)[0]

    def _values(self, exact: ExactProblem, witness: Vector | None) -> Point | None:
        if witness is None:
            return None

        def value(form: Vector) -> complex:
            parts = (part(form).items() for part in (real, imaginary))
            return complex(*(sum(nearest(w * witness.get(j, 0)) for j, w in p) for p in parts))

        point = {key: np.vectorize(value, [complex])(v) for key, v in exact.variables.items()}
        twins = {twin.id: point[own.id] for own, twin in self._model.originals if own.id in point}
        return complete({**point, **twins}, self._model.variables)


def _with_float_constants(model: Model) -> cp.Problem:
    """Return the model's problem, with a float for each irrational constant such as log 3."""
    values = Values({})
    curved = (n for n in nodes(*model.roots) if n.args and not is_linear_atom(n))
    fold = Substitution((n, cp.Constant(values(n))) for n in curved if n.is_constant())
    problem = model.problem()
    objective = type(problem.objective)(fold(model.objective))
    return cp.Problem(objective, [*map(fold.constraint, problem.constraints)])


def value_of(point: PrimalPoint, deadline: Deadline) -> Bound | None:
    """Return the objective's exact value at the point, if its atoms allow that."""
    model = point.model
    held = (Block.of(v == point.point[v.id]) for v in model.variables)
    found = Prover(replace(model, blocks=tuple(held))).result(deadline)
    return (
        found.upper
        if found and isclose(found.lower.value, found.upper.value) and not found.is_infeasible
        else None
    )
