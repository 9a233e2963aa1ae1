"""The cones, with one class for each. `cone.Cone` says what a cone must provide.

The functions here take a CVXPY constraint and the values of its *sides*: lhs − rhs for `<=` and
`==`, and otherwise the arguments of the cone. They return one number for each *row*, which is an
entry of `<=` or `==`, or one whole cone. Verdicts depend on them, so no solver is imported here.
"""

from collections.abc import Sequence

import cvxpy as cp

from duality.conic.cones.cone import Cone
from duality.conic.cones.exponential import Exponential
from duality.conic.cones.linear import Nonnegative, Zero
from duality.conic.cones.power import GeneralizedPower, Power
from duality.conic.cones.second_order import SecondOrder
from duality.conic.cones.semidefinite import Semidefinite
from duality.model.arrays import Array
from duality.runtime.errors import UnsupportedError

#: The cones that are not polyhedral, by name, in the order of their rows in the matrix form.
CURVED: dict[str, type[Cone]] = {
    cone.name: cone for cone in (SecondOrder, Semidefinite, Exponential, Power)
}
_ALL: tuple[type[Cone], ...] = (Zero, Nonnegative, *CURVED.values(), GeneralizedPower)
_BY_CONSTRAINT = {cone.constraint_type: cone for cone in _ALL}


def cone_of(constraint: cp.Constraint) -> type[Cone]:
    """Return the class of the cone in which the constraint holds its sides."""
    for kind in type(constraint).__mro__:
        if kind in _BY_CONSTRAINT:
            return _BY_CONSTRAINT[kind]
    raise UnsupportedError(f"constraints of type {type(constraint).__name__} are not supported")


def by_row(constraint: cp.Constraint, arrays: Sequence[Array]) -> Array:
    """Join arrays that are shaped like the sides, so that the last axis runs over one row."""
    return cone_of(constraint).by_row(constraint, arrays)


def violation(constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
    """Return an upper bound on each row's distance from the cone."""
    return cone_of(constraint).violation(constraint, sides)


def slack(constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
    """Return each row's margin: positive inside the cone, and negative outside."""
    return cone_of(constraint).slack(constraint, sides)


def pairing(
    constraint: cp.Constraint, multipliers: Sequence[Array], sides: Sequence[Array]
) -> tuple[Array, Array]:
    """Return each row's term of the duality gap, and its size with no cancellation."""
    return cone_of(constraint).pairing(constraint, multipliers, sides)
