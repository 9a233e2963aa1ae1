"""Evaluate a CVXPY problem's objective and constraints at a point, from the user's own trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.judge.original.cvxpy_values import Noise, Point, Solver, Trees, dense, unsolved
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality

_AT_MOST, _EQUAL = (Inequality, cp.NonPos, cp.NonNeg), (Equality, cp.Zero)


@dataclass(frozen=True, eq=False)
class Reading:
    """The problem's values at one point. `sides` has those of each constraint's arguments.

    For `<=` and `==` they are the smaller and the larger side, broadcast to one shape. `implied`
    has the same for the constraints that variables' attributes and atoms' domains imply.
    """

    objective: float
    sides: list[list[Array]]
    implied: list[list[Array]]


class Original:
    """The user's problem, as a function of its variables' values.

    `solver` gives the value of an atom that is itself an optimum.
    """

    def __init__(self, problem: cp.Problem, solver: Solver = unsolved) -> None:
        self.sense = 1.0 if isinstance(problem.objective, cp.Minimize) else -1.0
        self.constraints: Sequence[cp.Constraint] = problem.constraints
        self._trees = trees = Trees(solver)
        self._objective = trees.place(problem.objective.expr)
        self._own = [[*map(trees.place, each.args)] for each in self.constraints]
        self.variables = list(trees.variables.values())
        #: The constraints that were not written out, each beside its variable or atom.
        self.implied = [(v, each) for v in self.variables for each in v.domain]
        self._implied = [[*map(trees.place, each.args)] for _, each in self.implied]
        for atom, each in trees.domain:  # This list grows as an indicator's constraints are met.
            self.implied.append((atom, each))
            self._implied.append([*map(trees.place, each.args)])
        self.variables = list(trees.variables.values())

    @property
    def has_optima(self) -> bool:
        """Whether evaluating the problem takes solves, as a supremum does."""
        return self._trees.has_optima

    def at(self, point: Point, noise: Noise | None = None) -> Reading:
        """Evaluate the problem at a point. `noise` is applied to every intermediate value."""
        values = self._trees.values(point, noise)
        own = zip(self.constraints, self._own, strict=True)
        implied = zip((each for _, each in self.implied), self._implied, strict=True)
        return Reading(
            float(np.real(dense(values[self._objective]).item())),
            [_sides(each, [values[k] for k in places]) for each, places in own],
            [_sides(each, [values[k] for k in places]) for each, places in implied],
        )


def relation(constraint: cp.Constraint) -> type:
    """Return the constraint's type, with Inequality or Equality for each spelling of those."""
    if isinstance(constraint, _AT_MOST):
        return Inequality  # type: ignore[no-any-return]
    return Equality if isinstance(constraint, _EQUAL) else type(constraint)


def _sides(constraint: cp.Constraint, values: list[Any]) -> list[Array]:
    sides = [each if type(each) is np.ndarray else dense(each) for each in values]
    if not isinstance(constraint, (*_AT_MOST, *_EQUAL)):
        return sides
    if len(sides) == 1:
        sides = [sides[0], np.zeros(())][:: -1 if isinstance(constraint, cp.NonNeg) else 1]
    return sides if sides[0].shape == sides[1].shape else list(np.broadcast_arrays(*sides))


def in_its_space(
    variable: cp.Variable | cp.Parameter, value: Array, is_whole: bool = True
) -> Array:
    """Return the nearest value that is symmetric, sparse and real as the variable declares.

    With `is_whole`, its integer and boolean entries are rounded too.
    """
    given = variable.attributes
    value = 1j * np.imag(value) if given["imag"] else value
    value = np.array(value if variable.is_complex() else np.real(value))
    if given["symmetric"] or given["hermitian"] or given["PSD"] or given["NSD"]:
        value = (value + np.conj(np.swapaxes(value, -1, -2))) / 2
    if given["diag"]:
        value = np.diag(np.diag(value))
    if variable.sparse_idx is not None:
        places = tuple(variable.sparse_idx)
        value = dense(sp.coo_array((value[places], places), shape=variable.shape))
    if is_whole and (given["integer"] or given["boolean"]):
        entries = np.atleast_1d(value).astype(float)
        for places, ends in (variable.integer_idx, (-np.inf, None)), (variable.boolean_idx, (0, 1)):
            if np.size(places):
                entries[tuple(places)] = np.clip(np.round(entries[tuple(places)]), *ends)
        value = entries.reshape(variable.shape)
    return np.asarray(value)


def within_its_bounds(variable: cp.Variable | cp.Parameter, value: Array) -> Array:
    """Return a nearby value that has the declared signs, bounds and definiteness, if possible."""
    given, value = variable.attributes, in_its_space(variable, value, is_whole=False)
    if given["PSD"] or given["NSD"]:
        sizes, vectors = np.linalg.eigh(value)
        sizes = np.abs(sizes) if given["PSD"] else -np.abs(sizes)
        value = (vectors * sizes[..., None, :]) @ np.conj(np.swapaxes(vectors, -1, -2))
    elif variable.is_nonneg() or variable.is_nonpos():
        value = (int(variable.is_nonneg()) - int(variable.is_nonpos())) * np.abs(value)
    bounds = variable.bounds or ()
    if bounds and not any(isinstance(each, cp.Expression) or sp.issparse(each) for each in bounds):
        value = np.clip(value, *bounds)
    return in_its_space(variable, value)
