"""The Lagrangian as a function that can be evaluated, and minimized."""

from dataclasses import replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from duality.api.display import Displayed
from duality.api.inputs import (
    Multipliers,
    UserMultipliers,
    UserPoint,
    model_of,
    read_multipliers,
    read_point,
)
from duality.checks.budget import Budget
from duality.checks.dual_function import infimum
from duality.checks.given import with_auxiliaries
from duality.checks.measure import PrimalPoint
from duality.checks.tolerances import DEFAULT_TOL, LENIENT_FLOOR
from duality.derive.derivation import derive_dual
from duality.derive.exposition import Exposition
from duality.errors import InputError
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.problem import Block, Model
from duality.render.document import Display
from duality.render.legend import Legend


class Lagrangian(Displayed):
    """L(x, α, β) = f(x) + Σ αᵢgᵢ(x) + Σ βⱼhⱼ(x), in the user's sense and with CVXPY's signs.

    Multipliers are a list in the order of the constraints, or a mapping from constraints, where
    one that is left out is 0. Variable attributes are not priced: they restrict x.
    """

    def __init__(self, problem: cp.Problem) -> None:
        self._problem = problem
        self._symbolic = model_of(problem, freeze=False)

    def _model(self) -> Model:
        """With the parameters' values as they are now."""
        return (
            model_of(self._problem, freeze=True) if self._problem.parameters() else self._symbolic
        )

    def value(self, point: UserPoint, multipliers: UserMultipliers) -> float:
        """L at a point. Outside the domain of an atom it is +inf, or −inf for a maximization."""
        model = self._model()
        values = with_auxiliaries(model, read_point(model, point), Budget.start(None, DEFAULT_TOL))
        relaxed = _relaxed(model, read_multipliers(model, multipliers), convex=False)
        measured = PrimalPoint(replace(relaxed, blocks=()), values, DEFAULT_TOL, LENIENT_FLOOR)
        is_outside = any(np.any(each > DEFAULT_TOL) for each in measured.outside)
        return model.sense * (np.inf if is_outside else measured.value)

    def dual_function(self, multipliers: UserMultipliers) -> float:
        """The infimum of L over x, or −inf. For a maximization, the supremum, or +inf."""
        model = self._model()
        return model.sense * infimum(
            _relaxed(model, read_multipliers(model, multipliers), convex=True)
        )

    @cached_property
    def _exposition(self) -> Exposition:
        return Exposition(derive_dual(self._symbolic))

    def _display(self) -> tuple[Display, Legend]:
        return self._exposition.lagrangian, self._exposition.show.legend


def _relaxed(model: Model, multipliers: Multipliers, convex: bool) -> Model:
    """Minimize sense · L, subject only to the attributes that were given no multiplier."""
    terms, kept = [al.scale(model.sense, model.objective)], []
    for block, parts in zip(model.blocks, multipliers, strict=True):
        if block.sources[0].position is None and np.isnan(parts[0]).any():
            kept.append(block)
            continue
        for part, side in zip(parts, block.sides, strict=True):
            weight = block.sign * np.nan_to_num(part)
            weight = _nonnegative(weight, block) if convex and not side.is_affine() else weight
            # With a name, the constant is not folded into others, so the checks see what cancels.
            product = cp.multiply(cp.Constant(np.conj(weight), name="m"), side)
            terms.append(al.real(cp.sum(product)))
    return replace(model, objective=cp.sum(cp.hstack(terms)), sense=1.0, blocks=tuple(kept))


def _nonnegative(weight: Array, block: Block) -> Array:
    if np.min(weight) < -DEFAULT_TOL * max(1.0, np.max(weight)):
        raise InputError(f"the multiplier of {block.label} is negative, so L is not convex")
    return np.maximum(weight, 0.0)
