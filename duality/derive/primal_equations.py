"""Equations from which the primal point can be recovered, once the dual is solved."""

from collections.abc import Sequence
from dataclasses import dataclass

import cvxpy as cp

from duality.derive.derivation import Derivation
from duality.model import algebra as al
from duality.model.internals import Equality


@dataclass(frozen=True, eq=False)
class PrimalEquation:
    """An equation that holds at the optimum: the affine primal expression `unknown` = `known`.

    `known` is an expression in the dual's variables. Or it is a constraint of the dual, and then
    stands for `sign` times that constraint's multiplier.
    """

    unknown: cp.Expression
    known: cp.Expression | cp.Constraint
    sign: float = 1.0


def primal_equations(derivation: Derivation) -> Sequence[PrimalEquation]:
    """Collect equations from smooth conjugates, the dual's multipliers and primal equalities."""
    found = [
        PrimalEquation(z, derivation.express(value))
        for term in derivation.raw.terms
        for z, value in term.conjugate.arguments
        if z.is_affine()
    ]
    for condition in derivation.program.conditions:
        if condition.reveals is not None and condition.variables:
            factor, _ = al.split(condition.reveals)
            unknown = al.scale(-1, condition.reveals) if factor < 0 else condition.reveals
            found.append(
                PrimalEquation(al.tidy(unknown), condition.constraint, -1.0 if factor < 0 else 1.0)
            )
    equations = (
        b.constraint for b in derivation.model.blocks if isinstance(b.constraint, Equality)
    )
    return [*found, *(PrimalEquation(each.expr, al.number(0.0, each.shape)) for each in equations)]
