"""The minimum of a Lagrangian at fixed multipliers: as a family finds it, and as a user gets it."""

from dataclasses import dataclass
from math import nan
from typing import Any, NamedTuple

from duality.judge.points import PrimalPoint, scale_of
from duality.model.tolerances import DEFAULT_TOL
from duality.report.named_point import NamedPoint


class Infimum(NamedTuple):
    """The least value of sense · L over x, and a point that reaches it, in the family's own form.

    `point` is None if there is no such point. Without `is_global`, the value is only a local
    minimum, or NaN if none was found.
    """

    value: float
    point: Any = None
    is_global: bool = True


def reaches(point: PrimalPoint, value: float) -> bool:
    """Return whether the point is feasible and has this value, both to the tolerance."""
    is_close = abs(point.value - value) <= DEFAULT_TOL * scale_of(point, value)
    return is_close and point.coarse_error <= DEFAULT_TOL


@dataclass(frozen=True, eq=False)
class LagrangianMinimum:
    """The result of `Lagrangian.minimize`.

    Attributes
    ----------
    value : float
        The dual function g, in the problem's own sense. It is −inf where L is unbounded, and +inf
        if no point meets the kept constraints; a maximization has the opposite signs. It is NaN
        unless `is_global`.
    point : Mapping or None
        A minimizer, by variable or by name; any one, if there are several. L there is within 1e-6
        of g, relatively, so for an infimum that is not attained it is a point far out. It is None
        if `value` is infinite, or if no such point was found.
    subgradient : list, mapping, array or None
        The constraints' values at `point`, in the form in which the multipliers were given. So
        `m + step * subgradient` moves toward a tighter bound. It is a supergradient of g for a
        minimization, and of −g for a maximization. It is None if `point` is.
    is_global : bool
        False if L was minimized only locally, which gives no bound on the optimum.
    local_value : float
        The value of a local minimum, or NaN if none was found. If `is_global`, it equals `value`.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x = cp.Variable(name="x")
    >>> least = duality.Lagrangian(cp.Problem(cp.Minimize((x - 3) ** 2), [x <= 1])).minimize([2])
    >>> print(round(least.value, 4), least.point[x].round(4), round(least.subgradient[0], 4))
    3.0 2.0 1.0
    """

    value: float
    point: NamedPoint | None = None
    subgradient: Any = None
    is_global: bool = True
    local_value: float = nan
