"""A problem that is given as plain Python functions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from duality.model.scipy_constraints import (
    BOUNDS,
    Converted,
    Limit,
    bound_limits,
    is_from_scipy,
    limits_of,
)
from duality.runtime.errors import InputError

Function = Callable[[Any], Any]


class NonlinearProblem:
    """A smooth problem given as plain Python functions, for `verify`, `check` and `Lagrangian`.

        minimize f(x)   subject to   g(x) <= 0 for each inequality,  h(x) = 0 for each equality

    Each function takes an array shaped like `start`. A derivative that is not given is computed
    numerically, and one that is given is first compared with differences.

    Parameters
    ----------
    f : callable
        The objective, which returns a number.
    inequalities, equalities : callable or iterable of callables, optional
        The functions g and h. Each returns a number or an array. Constraints are numbered with the
        inequalities first.
    start : array_like
        The starting point, of finite real numbers.
    gradient : callable, optional
        The gradient of f.
    inequality_jacobians, equality_jacobians : iterable, optional
        One entry for each constraint function: a function that returns its Jacobian, or None.
    constraints, bounds : optional
        As `scipy.optimize.minimize` takes them: `LinearConstraint`, `NonlinearConstraint` or
        dictionaries, and `Bounds` or pairs. Each becomes up to three constraints, for its
        equalities and its upper and lower limits, which follow the others of their kind.

    Attributes
    ----------
    start : numpy.ndarray
        The starting point, as floats.
    inequalities, equalities : tuple of callables
        All the constraint functions, with those that `constraints` and `bounds` became.

    Examples
    --------
    The nearest point to the origin on the line x₀ + x₁ = 2:

    >>> import duality
    >>> problem = duality.NonlinearProblem(
    ...     lambda x: x @ x, equalities=[lambda x: x.sum() - 2], start=[3, 0]
    ... )
    >>> report = duality.verify(problem)
    >>> print(report.verdict, f"{report.primal_value:.4f}")
    stationary 2.0000
    """

    def __init__(
        self,
        f: Function,
        *,
        inequalities: Iterable[Function] | Function = (),
        equalities: Iterable[Function] | Function = (),
        start: Any,
        gradient: Function | None = None,
        inequality_jacobians: Iterable[Function | None] | None = None,
        equality_jacobians: Iterable[Function | None] | None = None,
        constraints: Any = (),
        bounds: Any = None,
    ) -> None:
        if not callable(f) or not (gradient is None or callable(gradient)):
            raise InputError("f, and any gradient, must be functions of x")
        self.f, self.gradient = f, gradient
        listed = [_listed(inequalities), _listed(equalities)]
        constraints = _listed(constraints)
        from_scipy = [*filter(is_from_scipy, chain(*listed)), *constraints]
        bounds = list(bounds) if isinstance(bounds, Iterator) else bounds
        #: The constraints as the user gave them, so that their conversion can be checked.
        self.as_given = {
            "inequalities": listed[0],
            "equalities": listed[1],
            "constraints": constraints,
            "bounds": () if bounds is None else (bounds,),
        }
        plain = ([each for each in given if not is_from_scipy(each)] for given in listed)
        self.inequalities, self.equalities = map(_functions, plain, ("inequalities", "equalities"))
        self.inequality_jacobians = _jacobians(
            inequality_jacobians, self.inequalities, "inequality"
        )
        self.equality_jacobians = _jacobians(equality_jacobians, self.equalities, "equality")
        #: SciPy's constraints in order, and then any bounds, each with what it became.
        self.from_scipy = [
            Converted(f"constraint {place}", each, tuple(limits_of(each, f"constraint {place}")))
            for place, each in enumerate(from_scipy)
        ]
        if bounds is not None:
            self.from_scipy.append(Converted(BOUNDS, bounds, tuple(bound_limits(bounds))))
        for each in self.from_scipy:
            self._add(each.limits)
        try:
            self.start = np.asarray(start).astype(float, casting="same_kind")
        except (TypeError, ValueError, OverflowError):
            raise InputError("start must be an array of real numbers") from None
        if not self.start.size or not np.isfinite(self.start).all():
            raise InputError("start must hold at least one number, and no NaN or inf")

    def _add(self, limits: Iterable[Limit]) -> None:
        for limit in limits:
            jacobian = None if limit.derivative is None else limit.jacobian
            if limit.is_equality:
                self.equalities += (limit,)
                self.equality_jacobians += (jacobian,)
            else:
                self.inequalities += (limit,)
                self.inequality_jacobians += (jacobian,)

    def __repr__(self) -> str:
        counts = f"{len(self.inequalities)} inequalities, {len(self.equalities)} equalities"
        return f"<NonlinearProblem: {self.start.size} variables, {counts}>"


def _listed(given: Any) -> tuple[Any, ...]:
    is_several = isinstance(given, Iterable) and not callable(given)
    return tuple(given) if is_several and not isinstance(given, Mapping) else (given,)


def _functions(given: Any, name: str, may_lack: bool = False) -> tuple[Any, ...]:
    found = _listed(given)
    for place, each in enumerate(found):
        if not callable(each) and not (may_lack and each is None):
            raise InputError(
                f"{name}[{place}] must be a function of x, not a {type(each).__name__}"
            )
    return found


def _jacobians(given: Any, functions: tuple[Any, ...], kind: str) -> tuple[Function | None, ...]:
    name = f"{kind}_jacobians"
    found = (None,) * len(functions) if given is None else _functions(given, name, may_lack=True)
    if len(found) != len(functions):
        raise InputError(f"{name} has {len(found)} entries, for {len(functions)} constraints")
    return found
