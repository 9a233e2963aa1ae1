"""The cp.Problem that the user gets for the dual."""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import DivExpression

from duality.errors import InputError
from duality.model.internals import set_value
from duality.model.trees import nodes
from duality.model.values import Values


class DualProblem(cp.Problem):  # type: ignore[misc]
    """A plain problem, but for two cases in which CVXPY would give a wrong value in silence."""

    def solve(self, *args: Any, **kwargs: Any) -> Any:
        """A textbook dual divides by a weight such as the ridge's λ, which then must not be 0."""
        sides = (arg for constraint in self.constraints for arg in constraint.args)
        for node in nodes(self.objective.expr, *sides) if self.parameters() else ():
            divisor = node.args[-1] if isinstance(node, DivExpression | cp.log) else node
            if divisor is not node and divisor.is_constant() and not Values({})(divisor).all():
                names = ", ".join(parameter.name() for parameter in divisor.parameters())
                raise InputError(f"this dual holds only while {names} is not 0; verify allows 0")
        return super().solve(*args, **kwargs)

    def unpack(self, solution: Any) -> None:
        """An optimal entropy at −1e-12 would evaluate to −inf. The solver's figure stands then."""
        with np.errstate(all="ignore"):
            super().unpack(solution)
        if solution.status in cp.settings.SOLUTION_PRESENT and not np.isfinite(self.value):
            set_value(self, solution.opt_val)
