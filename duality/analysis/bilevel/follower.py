"""A convex problem's KKT conditions as CVXPY objects, in its own variables and new multipliers."""

from collections.abc import Iterable, Iterator

import cvxpy as cp

from duality.analysis.bilevel.big_m import Complementary
from duality.derive.raw_dual import derive
from duality.derive.variable_names import name_dual_variables
from duality.model import algebra as al
from duality.model.epigraph_form import to_epigraph_form
from duality.model.internals import constraint_with_args
from duality.model.outer_variables import stand_ins
from duality.model.standard_form import Block
from duality.model.trees import Substitution, variables_in
from duality.paper.writer import expression_text
from duality.runtime.global_state import gc_paused
from duality.search.user_input import inner_model


class FollowerModel:
    """Stationarity and feasibility as `constraints`, and the complementary `pairs`."""

    @gc_paused()
    def __init__(self, follower: cp.Problem) -> None:
        inner_model(follower)
        raw = derive(inner_model(to_epigraph_form(follower, keep_squares=True)))
        if not all(term.conjugate.tangents for term in raw.terms):
            raw = derive(inner_model(to_epigraph_form(follower, keep_squares=False)))
        name_dual_variables(raw, raw.program())
        self.raw, model = raw, raw.model
        users = [(twin, own) for own, twin in model.originals]
        self._restore = Substitution([*users, *((s, s.outer) for s in stand_ins(*model.roots))])
        tangents = (pair for term in raw.terms for pair in term.conjugate.tangents)
        gradient = Substitution(tangents, al.rebuild)
        self.constraints = [
            self._labelled(
                al.tidy(gradient(e.residual)) == 0, f"stationarity in {expression_text(e.target)}"
            )
            for e in raw.equations
        ]
        self.pairs: list[Complementary] = []
        for block, multiplier in zip(model.blocks, raw.multipliers, strict=True):
            label = f"the follower's {block.label}"
            self.constraints.append(self._labelled(block.constraint, label))
            if not variables_in(*block.sides):
                self.constraints += [part == 0 for part in multiplier.parts]
            elif multiplier.cone is not None:
                self.constraints.append(self._labelled(multiplier.cone, f"multiplier of {label}"))
                slack = self._restore(_joined(_slacks(block)))
                self.pairs.append(Complementary(_joined(multiplier.parts), slack, label))
        self.complementarity = [(pair.multiplier, pair.slack) for pair in self.pairs]

    def _labelled(self, constraint: cp.Constraint, label: str) -> cp.Constraint:
        args = [*map(self._restore, constraint.args)]
        return constraint_with_args(constraint, args).set_label(label)


def _slacks(block: Block) -> Iterator[cp.Expression]:
    return (al.tidy(al.scale(-block.sign, side)) for side in block.sides)


def _joined(parts: Iterable[cp.Expression]) -> cp.Expression:
    """Return the one argument of a cone, or all of them as a vector."""
    first, *rest = parts
    return cp.hstack([*map(al.flat, (first, *rest))]) if rest else first
