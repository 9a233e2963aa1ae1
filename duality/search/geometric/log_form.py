"""A geometric program in the logarithms of its variables, where it is convex.

log(c xᵃyᵇ) = log c + a x̃ + b ỹ,    and    log(f + g) = log(exp f̃ + exp g̃)
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from duality.derive.derivation import DualProblem
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.internals import Equality, Inequality, constraint_with_args, set_value
from duality.model.multiplier_names import with_symbols
from duality.model.names import fresh_names, names_in
from duality.model.standard_form import Block, Model
from duality.model.trees import has_parameters, variables_in
from duality.model.values import Point, Values
from duality.runtime.errors import UnsupportedError
from duality.search.geometric.log_atoms import Log, Logarithm


@dataclass(frozen=True, eq=False)
class LogForm:
    """The convex `problem` that a geometric program's `model` becomes. Parameters stay symbolic.

    `logs` has the logarithm of each of the model's variables, by id. `places` has the position in
    the problem of each of the model's blocks; None for x > 0, which holds of itself.
    """

    model: Model
    problem: cp.Problem
    logs: dict[int, cp.Variable]
    places: list[int | None]

    @classmethod
    def of(cls, program: cp.Problem) -> "LogForm":
        """Return the form of a problem that follows the DGP rules."""
        model = build_model(program, freeze=False, convex=False)
        log = Logarithm()
        objective, constraints = (
            log.positive(model.objective, "the objective"),
            list[cp.Constraint](),
        )
        places: list[int | None] = []
        for block in model.blocks:
            is_kept = not _is_positivity(block)
            places.append(len(constraints) if is_kept else None)
            constraints += [_logarithmic(block, log, model)] if is_kept else []
        goal = cp.Minimize if model.sense > 0 else cp.Maximize
        logs = {variable.id: log(variable).values for variable in model.variables}
        constraints += log.constraints
        kept = {v.id for v in variables_in(objective, *(a for c in constraints for a in c.args))}
        # A variable that has cancelled, as in x/x, still needs a value.
        lost = (0 * cp.sum(each) for each in logs.values() if each.id not in kept)
        problem = cp.Problem(goal(sum(lost, objective)), constraints)
        names = model.code_names
        return cls(model, problem if names is None else names.attach(problem), logs, places)

    def with_named_multipliers(self, names: Mapping[Any, str] | None = None) -> Model:
        """The convex model, with its multipliers named so that the dual keeps Duffin's form."""
        model = with_symbols(build_model(self.problem, freeze=False), names)
        stem = next(fresh_names(("lambda", "mu", "gamma"), names_in(*model.roots)))
        sources = enumerate(source for _, source in model.sources)
        return with_symbols(model, {k: source.symbol or stem for k, source in sources})

    def exponentiated(self, convex: Model, point: Point) -> dict[int, Array]:
        """Convert a point of the convex problem's model to one of the program's own model."""
        logs = {own.id: point[twin.id] for own, twin in convex.originals}
        return {key: np.exp(logs[log.id]) for key, log in self.logs.items()}


class ExponentialProblem(DualProblem):
    """The dual of a problem in logarithms. Its `value` is exponentiated, and so is d*."""

    def unpack(self, solution: Any) -> None:
        super().unpack(solution)
        set_value(self, float(np.exp(self.value)))


def _is_positivity(block: Block) -> bool:
    """Return whether the constraint only says x > 0, which logarithms ensure."""
    low = block.constraint.args[0]
    is_number = low.is_constant() and not has_parameters(low)
    return block.sources[0].position is None and is_number and bool(np.all(Values({})(low) <= 0))


def _logarithmic(block: Block, log: Logarithm, model: Model) -> cp.Constraint:
    source = block.sources[0]
    constraint = constraint_with_args(block.constraint, _sides(block, log))
    if source.position is not None:
        constraint.id = model.constraint_ids[source.position]
    return constraint.set_label(
        source.label if source.labelled or source.position is None else None
    )


def _sides(block: Block, log: Logarithm) -> list[cp.Expression]:
    """The logarithms of a row's sides. 0 <= g becomes −inf <= log g, which the model leaves out."""
    constraint, shape = block.constraint, block.constraint.shape
    if not isinstance(constraint, Inequality | Equality):
        raise UnsupportedError(f"a geometric program cannot have a cone, as {block.label} is")
    left, right = constraint.args
    is_bound = isinstance(constraint, Inequality) and not (left.variables() or left.parameters())
    if is_bound and not np.all((floor := Values({})(left)) > 0):
        with np.errstate(divide="ignore"):
            low = Log(cp.Constant(np.log(np.maximum(floor, 0.0))), floor <= 0)
    else:
        low, is_bound = log(left), False
    high = log(right)
    zeros = np.broadcast_to(low.zeros, shape)
    if np.any(high.zeros > zeros if isinstance(constraint, Inequality) else high.zeros != zeros):
        raise UnsupportedError(
            f"{block.label} sets a positive entry against one that is always 0, so it cannot hold"
        )
    if is_bound or not zeros.any():
        return [low.values, high.values]
    if isinstance(constraint, Equality):
        return [cp.multiply(1.0 - zeros, side.values) for side in (low, high)]
    return [low.values + np.where(zeros, -np.inf, 0.0), high.values]
