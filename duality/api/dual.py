"""`dualize`, and the Dual that it returns."""

from functools import cached_property

import cvxpy as cp
import numpy as np

from duality.api.display import Displayed
from duality.api.inputs import model_of
from duality.checks.describe import named
from duality.checks.primal_point import recover
from duality.checks.report import NamedPoint
from duality.derive.derivation import Derivation, derive_dual
from duality.derive.exposition import Exposition
from duality.derive.program import Step
from duality.errors import DualityError
from duality.model import algebra as al
from duality.model.problem import Source
from duality.model.trees import building
from duality.render.document import Display, Document
from duality.render.legend import Legend


@building()
def dualize(problem: cp.Problem) -> "Dual":
    """Derive the dual of a DCP problem. Nothing is solved, and parameters stay symbolic."""
    return Dual(derive_dual(model_of(problem, freeze=False)))


class Dual(Displayed):
    """An explicit dual problem, with the maps back to the primal. `dualize` makes one."""

    def __init__(self, derivation: Derivation) -> None:
        self._derivation = derivation
        self._problem = derivation.problem()

    @property
    def problem(self) -> cp.Problem:
        """The dual in fresh variables. Its optimal value is d*, in the primal's own sense."""
        return self._problem

    @property
    def fallbacks(self) -> tuple[str, ...]:
        """The names of the atoms that went through their conic form, for want of a rule."""
        return self._derivation.raw.fallbacks

    @property
    def steps(self) -> tuple[Step, ...]:
        """The rewrites that simplified the dual, in order. Each has a `name` and a `reason`."""
        return self._derivation.program.steps

    def multiplier(
        self, constraint: cp.Constraint | int | str
    ) -> cp.Expression | list[cp.Expression]:
        """The multiplier of a constraint (or its position or label), in the dual's variables.

        A cone with several arguments has a list of them, as in CVXPY.
        """
        model, raw = self._derivation.model, self._derivation.raw
        listings = [
            [self._share(part, source) for part in raw.multipliers[block].parts]
            for block, source in (model.sources[i] for i in model.directory.find(constraint))
        ]
        parts = [al.add(*each) for each in zip(*listings, strict=True)]
        return parts[0] if len(parts) == 1 else parts

    def _share(self, part: cp.Variable, source: Source) -> cp.Expression:
        whole = self._derivation.express(part)
        if source.rows is None:
            return whole
        picked = al.flat(whole)[np.maximum(source.rows, 0).ravel(order="F")]
        picked = al.reshape(picked, source.shape)
        return picked if np.all(source.rows >= 0) else cp.multiply(1.0 * (source.rows >= 0), picked)

    def primal_point(self) -> NamedPoint:
        """The primal solution that goes with the solved dual, by variable or by name."""
        if self._problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            state = self._problem.status or "not solved yet"
            raise DualityError(f"primal_point needs a solved dual, and dual.problem is {state}")
        return named(self._derivation.model, recover(self._derivation, self._problem))

    @cached_property
    def _exposition(self) -> Exposition:
        return Exposition(self._derivation)

    def _display(self) -> tuple[Display, Legend]:
        return self._exposition.dual, self._exposition.show.legend

    def _remarks(self) -> tuple[str, ...]:
        return self._exposition.fallback_note()

    def _document(self, title: str) -> Document:
        return Document(title, (), tuple(self._exposition.sections()))
