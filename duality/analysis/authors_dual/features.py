"""The *features* of a dual: its variables, slacks and affine subexpressions.

Two duals are matched by their features, since those survive a change of variables.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from duality.derive.derivation import Derivation
from duality.model import algebra as al
from duality.model.internals import Inequality
from duality.model.standard_form import Block, Model
from duality.model.trees import is_linear_atom, nodes, unwrapped, variables_in

#: Each feature of one dual is tried against each of the other, so only the largest few are kept.
_MOST = 30


@dataclass(frozen=True, eq=False)
class Feature:
    """Affine expressions whose entries are read as one real vector.

    `blocks` has their places in the model, if they are the slacks of its inequalities.
    """

    parts: tuple[cp.Expression, ...]
    blocks: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return sum(part.size * (1 + part.is_complex()) for part in self.parts)

    @property
    def vector(self) -> cp.Expression:
        reals = (real for part in self.parts for real in al.real_parts(part))
        return cp.hstack([cp.vec(real, order="F") for real in reals])

    @property
    def is_variable(self) -> bool:
        return all(isinstance(unwrapped(part), cp.Variable) for part in self.parts)


def derived_model(derivation: Derivation) -> Model:
    """Return the simplified dual as a model. It maximizes a lower bound on sense · f."""
    conditions = (each for each in derivation.program.conditions if each.variables)
    blocks = tuple(Block.of(each.constraint) for each in conditions)
    return Model(derivation.program.objective, -1.0, blocks)


def derived_features(derivation: Derivation, model: Model) -> list[Feature]:
    """The features of the simplified dual, with the multipliers that were eliminated from it."""
    return features_of(model, *map(derivation.express, derivation.raw.variables))


def features_of(model: Model, *more: cp.Expression) -> list[Feature]:
    """Slacks, variables and affine subexpressions; then all slacks and all variables as one."""
    variables = variables_in(*model.roots)
    rows = [
        Feature((al.tidy(al.scale(-1, block.constraint.expr)),), (i,))
        for i, block in enumerate(model.blocks)
        if isinstance(block.constraint, Inequality) and _varies_linearly(block.constraint.expr)
    ]
    known, everything = {each.id for each in variables}, nodes(*model.roots)
    arguments = [arg for node in everything if not is_linear_atom(node) for arg in node.args]
    others = {
        id(node): Feature((node,))
        for node in (*more, *arguments, *(each for each in everything if each.size > 1))
        if _varies_linearly(node) and all(each.id in known for each in variables_in(node))
    }
    groups = rows, [Feature((each,)) for each in variables], list(others.values())
    found = [each for group in groups for each in sorted(group, key=lambda f: -f.size)[:_MOST]]
    for group in groups[:2]:
        if len(group) > 1:
            blocks = tuple(i for each in group for i in each.blocks)
            found.append(Feature(tuple(each.parts[0] for each in group), blocks))
    return found


def _varies_linearly(node: cp.Expression) -> bool:
    return bool(node.size and node.is_affine() and not node.is_constant())


def transposed(feature: Feature) -> np.ndarray | None:
    """Return the order of the entries of a real matrix's transpose."""
    (part, *others) = feature.parts
    if others or part.ndim != 2 or part.is_complex() or min(part.shape) == 1:
        return None
    return np.arange(part.size).reshape(part.shape, order="F").ravel()
