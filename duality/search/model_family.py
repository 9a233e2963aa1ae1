"""What the families of CVXPY problems share: a model, the guard on it, and its Lagrangian.

A model is our private copy of the problem, in standard form. Its constraints are called blocks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.formats.points.name_matching import to_point
from duality.judge.feasibility import largest
from duality.judge.guard.row_comparison import Translation
from duality.judge.points import PrimalPoint
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.hashes import digest, model_digest
from duality.model.standard_form import Block, Model
from duality.model.tolerances import DEFAULT_TOL
from duality.model.values import Point, Values
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.runtime.errors import InputError
from duality.search.family import Family, Kept
from duality.search.flat_layout import Layout, flattened
from duality.search.guarded_report import guarded, require_faithful
from duality.search.primal_dual.given_point import with_auxiliaries
from duality.search.primal_dual.outcome_report import named_point
from duality.search.user_input import read_point
from duality.search.user_multipliers import (
    GivenMultipliers,
    Multipliers,
    UserMultipliers,
    read_multipliers,
)


@dataclass(eq=False)
class ModelFamily(Family):
    """A family whose methods work on `model`. `problem` is the user's own."""

    model: Model
    problem: cp.Problem

    @property
    def translation(self) -> Translation:
        """What the guard compares with the user's problem."""
        return Translation(self.model)

    def _guard(self, report: Report, budget: Budget) -> Report:
        return guarded(report, self.problem, self.translation, budget)

    def require_faithful(self) -> None:
        require_faithful(self.problem, self.translation)

    def data_hash(self) -> str:
        return digest([model_digest(self.model), [places for _, places in self.model.integers]])

    def lagrangian_value(self, point: Any, multipliers: UserMultipliers, kept: Kept) -> float:
        model = self._lagrangian_model(kept)
        point = to_point(self.problem, point) if isinstance(point, Mapping) else point
        values = with_auxiliaries(model, read_point(model, point), Budget.start(None, DEFAULT_TOL))
        given = lagrangian_multipliers(model, multipliers, kept)
        relaxed = lagrangian_relaxation(model, given, kept, convex=False)
        measured = PrimalPoint(replace(relaxed, blocks=()), values)
        is_outside = largest(measured.coarse_violations) > DEFAULT_TOL
        return model.sense * (np.inf if is_outside else measured.value)

    def _lagrangian_model(self, kept: Kept) -> Model:
        """Return a model in which each kept constraint has a block of its own."""
        return self.model

    @property
    def sense(self) -> float:
        return self.model.sense

    def _row_weights(self, multipliers: UserMultipliers, kept: Kept) -> Array:
        given = _read(self._lagrangian_model(kept), multipliers, kept)
        return np.nan_to_num(flattened([part for parts in given for part in parts]))

    def _lagrangian_rows(self, point: Point, kept: Kept) -> tuple[NamedPoint, Array]:
        model, values, unpriced = self._lagrangian_model(kept), Values(point), self._unpriced(kept)
        rows = [
            np.zeros(side.shape) if place in unpriced else block.sign * values(side)
            for place, block in enumerate(model.blocks)
            for side in block.sides
        ]
        return named_point(model, point), flattened(rows)

    def _unpriced(self, kept: Kept) -> Kept:
        """Return the places of the blocks whose multipliers the dual function ignores."""
        return kept

    def _weights_within_attributes(self, multipliers: UserMultipliers) -> Array:
        """As `_row_weights`, with NaN for an implied row that has no multiplier and restricts x."""
        pairs = zip(self.model.blocks, _read(self.model, multipliers, set()), strict=True)
        return flattened([p[0] if _restricts(b, p) else np.nan_to_num(p[0]) for b, p in pairs])

    def _flat_point(
        self, point: Any, multipliers: GivenMultipliers | None
    ) -> tuple[Array, Array | None]:
        """Return the user's point and any multipliers, each as one vector."""
        x = Layout.of(self.model).flat(read_point(self.model, point))
        if multipliers is None:
            return x, None
        return x, flattened([parts[0] for parts in read_multipliers(self.model, multipliers)])


def _read(model: Model, multipliers: UserMultipliers, kept: Kept) -> Multipliers:
    dualized = [i for i in range(len(model.constraint_ids)) if i not in kept]
    is_list = isinstance(multipliers, Sequence | np.ndarray)
    is_short = kept and is_list and len(multipliers) == len(dualized)
    given = dict(zip(dualized, multipliers, strict=True)) if is_short else multipliers
    return read_multipliers(model, GivenMultipliers(given))


def _restricts(block: Block, parts: list[Array]) -> bool:
    """Return whether the block is one that the user did not write, and gave no multiplier."""
    return block.sources[0].position is None and bool(np.isnan(parts[0]).any())


def lagrangian_multipliers(model: Model, multipliers: UserMultipliers, kept: Kept) -> Multipliers:
    """Read the multipliers of a Lagrangian. A list may skip the kept constraints."""
    found = _read(model, multipliers, kept)
    for place in kept:
        if any(np.nan_to_num(part).any() for part in found[place]):
            raise InputError(f"{model.blocks[place].label} is kept, so it has no multiplier")
    return found


def lagrangian_relaxation(
    model: Model, multipliers: Multipliers, kept: Kept, convex: bool
) -> Model:
    """Return the problem of minimizing sense · L over x.

    It keeps the blocks in `kept`, and the variables' attributes that have no multiplier. With
    `convex`, a negative multiplier on a nonlinear row is an error.
    """
    terms, left = [al.scale(model.sense, model.objective)], []
    for place, (block, parts) in enumerate(zip(model.blocks, multipliers, strict=True)):
        if place in kept or _restricts(block, parts):
            left.append(block)
            continue
        for part, side in zip(parts, block.sides, strict=True):
            weight = block.sign * np.nan_to_num(part)
            weight = as_nonnegative(weight, block) if convex and not side.is_affine() else weight
            # With a name, the constant is not folded into others, so the checks see what cancels.
            product = cp.multiply(cp.Constant(np.conj(weight), name="m"), side)
            terms.append(al.real(cp.sum(product)))
    return replace(model, objective=cp.sum(cp.hstack(terms)), sense=1.0, blocks=tuple(left))


def as_nonnegative(weight: Array, block: Block) -> Array:
    """Return the multiplier with a solver's tiny negative entries at 0. Larger ones are refused."""
    if np.min(weight) < -DEFAULT_TOL * max(1.0, np.max(weight)):
        raise InputError(f"the multiplier of {block.label} is negative, so L is not convex")
    return np.maximum(weight, 0.0)
