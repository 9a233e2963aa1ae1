"""A geometric program in the logarithms of its variables, where it is convex.

log(c xᵃyᵇ) = log c + a x̃ + b ỹ,    and    log(f + g) = log(exp f̃ + exp g̃)
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from duality.derive.derivation import DualProblem
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.internals import (
    DivExpression,
    constraint_with_args,
    log_form,
    set_value,
    with_args,
)
from duality.model.names import fresh_names, names_in
from duality.model.problem import Block, Model
from duality.model.spaces import is_self_adjoint
from duality.model.symbols import with_symbols
from duality.model.trees import has_parameters, is_linear_atom, literal, unwrapped
from duality.model.values import Point, Values
from duality.render.notation import letter

#: The atoms that commute with the logarithm, besides those that only move entries.
_ORDERING = (cp.max, cp.min, cp.maximum, cp.minimum)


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
        """The form of a problem that follows the DGP rules."""
        model = build_model(program, freeze=False, convex=False)
        log = _Logarithm()
        objective, constraints = log(model.objective), list[cp.Constraint]()
        places: list[int | None] = []
        for block in model.blocks:
            is_kept = not _is_positivity(block)
            places.append(len(constraints) if is_kept else None)
            constraints += [_logarithmic(block, log, model)] if is_kept else []
        goal = cp.Minimize if model.sense > 0 else cp.Maximize
        logs = {variable.id: log(variable) for variable in model.variables}
        return cls(
            model, cp.Problem(goal(objective), [*constraints, *log.constraints]), logs, places
        )

    def with_named_multipliers(self, names: Mapping[Any, str] | None = None) -> Model:
        """The convex model, with its multipliers named so that the dual keeps Duffin's form."""
        model = with_symbols(build_model(self.problem, freeze=False), names)
        stem = next(fresh_names(("lambda", "mu", "gamma"), names_in(*model.roots)))
        sources = enumerate(source for _, source in model.sources)
        return with_symbols(model, {k: source.symbol or stem for k, source in sources})

    def exponentiated(self, convex: Model, point: Point) -> dict[int, Array]:
        """The point of the program's model, from one of a model of the convex problem."""
        logs = {own.id: point[twin.id] for own, twin in convex.originals}
        return {key: np.exp(logs[log.id]) for key, log in self.logs.items()}


class ExponentialProblem(DualProblem):
    """The dual of a logarithm. Its `value` is the exponential of its objective's, and so is d*."""

    def unpack(self, solution: Any) -> None:
        super().unpack(solution)
        set_value(self, float(np.exp(self.value)))


def _is_positivity(block: Block) -> bool:
    low = block.constraint.args[0]
    is_number = low.is_constant() and not has_parameters(low)
    return block.sources[0].position is None and is_number and bool(np.all(Values({})(low) <= 0))


def _logarithmic(block: Block, log: "_Logarithm", model: Model) -> cp.Constraint:
    source = block.sources[0]
    constraint = constraint_with_args(block.constraint, [*map(log, block.constraint.args)])
    if source.position is not None:
        constraint.id = model.constraint_ids[source.position]
    return constraint.set_label(
        source.label if source.labelled or source.position is None else None
    )


class _Logarithm:
    def __init__(self) -> None:
        self.constraints: list[cp.Constraint] = []
        self._known: dict[int, tuple[cp.Expression, cp.Expression]] = {}

    def __call__(self, node: cp.Expression) -> cp.Expression:
        node = unwrapped(node)
        if id(node) not in self._known:
            self._known[id(node)] = node, al.fit(self._log(node), node.shape)
        return self._known[id(node)][1]

    def _log(self, node: cp.Expression) -> cp.Expression:
        if isinstance(node, cp.Variable):
            return cp.Variable(node.shape, name=_name(node.name()), symmetric=is_self_adjoint(node))
        if node.is_constant():
            return _log_of_data(node)
        logs = [*map(self, node.args)]
        match node:
            case cp.multiply():
                return al.add(*logs)
            case DivExpression():
                return al.subtract(*logs)
            case cp.Power():
                return al.times(node.p, logs[0])
            case cp.Prod():
                return cp.sum(logs[0], axis=node.axis, keepdims=node.keepdims)
            case cp.Sum():
                return cp.log_sum_exp(logs[0], axis=node.axis, keepdims=node.keepdims)
            case cp.AddExpression() if node.size == 1:
                return cp.log_sum_exp(cp.hstack([al.fit(each, ()) for each in logs]))
            case cp.AddExpression():
                rows = al.rows(al.fit(each, node.shape) for each in logs)
                return al.reshape(cp.log_sum_exp(rows, axis=0), node.shape)
            case cp.MulExpression(args=[left, right]) if right.ndim == 1 and left.ndim <= 2:
                terms = al.add(logs[0], al.fit(logs[1], left.shape))
                return cp.log_sum_exp(terms, axis=1 if left.ndim == 2 else None)
        is_product = isinstance(node, cp.MulExpression | cp.Trace)
        if isinstance(node, _ORDERING) or (is_linear_atom(node) and not is_product):
            return with_args(node, logs)
        expression, constraints = log_form(node, logs)
        self.constraints += constraints
        return expression


def _log_of_data(data: cp.Expression) -> cp.Expression:
    """A bound of 0 on some entries becomes one of −inf, which the model leaves out."""
    scalar = al.uniform(data)
    if scalar is not None and literal(scalar) == 1:
        return al.number(0.0)
    if not has_parameters(data) and not np.all(Values({})(data) > 0):
        with np.errstate(divide="ignore"):
            return cp.Constant(np.log(np.maximum(Values({})(data), 0.0)))
    return cp.log(data if scalar is None else scalar)


def _name(name: str) -> str:
    """x̃₁ for x1, and log_height for height."""
    parts = re.fullmatch(r"([^\W\d_]+)_?(\w*)", name)
    if parts is None or letter(parts[1]) is None:
        return f"log_{name}"
    return "_".join(filter(None, [parts[1], "tilde", parts[2]]))
