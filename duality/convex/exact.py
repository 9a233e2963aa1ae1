"""The exact prover, as a source of evidence on LPs and QPs."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import inf

import cvxpy as cp
import numpy as np

from duality.deadline import Deadline
from duality.errors import DualityError
from duality.model.problem import Model
from duality.model.spaces import complete
from duality.model.values import Point
from duality.proof.checker import Vector
from duality.proof.programs import exact_problem, prove_program
from duality.proof.rationals import nearest

#: The most that one proof may take, in seconds.
_PATIENCE = 60.0


@dataclass(frozen=True, eq=False)
class Proved:
    """Proved bounds on sense · p*, and the witnesses for the upper one, all rounded to floats."""

    lower: float
    upper: float
    point: Point | None
    direction: Point | None

    @property
    def is_infeasible(self) -> bool:
        return self.lower == inf

    @property
    def is_unbounded(self) -> bool:
        return self.upper == -inf


def proved(problem: cp.Problem, deadline: Deadline) -> Proved | None:
    """What can be proved in this time. None if the problem is not an LP or a QP."""
    try:
        exact = exact_problem(problem)
        if exact.program.cones:
            return None
        proof, found = prove_program(exact, min(deadline, Deadline.after(_PATIENCE)))
    except DualityError:
        return None

    def values(witness: Vector | None) -> Point | None:
        if witness is None:
            return None
        entry = np.vectorize(lambda form: sum(nearest(witness.get(j, 0.0)) for j in form), [float])
        return {key: entry(forms) for key, forms in exact.variables.items()}

    bounds = proof.lower, proof.upper
    if any(isinstance(each, Fraction) and np.isinf(nearest(each)) for each in bounds):
        return None  # The optimum is finite, but beyond the range of floats.
    lower, upper = map(nearest, bounds)
    if exact.program.sense == "maximize":
        lower, upper = -upper, -lower
    return Proved(lower, upper, values(found.point), values(found.ray))


class Prover:
    """One proof about a model, made when it is first asked for.

    `problem` is the user's own, where the model's rows were stacked in floating point.
    """

    def __init__(self, model: Model, problem: cp.Problem | None = None) -> None:
        self._model, self._problem = model, problem
        self._known: list[Proved | None] = []

    @cached_property
    def applies(self) -> bool:
        """Whether the model looks like an LP or a QP."""
        model = self._model
        is_as_written = not model.inlined and not model.counterparts
        is_real = not any(root.is_complex() for root in (*model.roots, *model.variables))
        return is_as_written and is_real and not model.is_curved and bool(model.objective.is_qpwa())

    def result(self, deadline: Deadline) -> Proved | None:
        """What can be proved by the deadline, with its points in the model's own variables."""
        if not self._known:
            found = proved(self._problem or self._model.problem(), deadline)
            if found is not None:
                points = map(self._on_twins, (found.point, found.direction))
                found = Proved(found.lower, found.upper, *points)
            self._known.append(found)
        return self._known[0]

    def _on_twins(self, point: Point | None) -> Point | None:
        if point is None:
            return None
        twins = {twin.id: point[own.id] for own, twin in self._model.originals if own.id in point}
        return complete({**point, **twins}, self._model.variables)
