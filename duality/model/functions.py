"""A problem that is given as plain Python functions."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from duality.errors import InputError

Function = Callable[[Any], Any]


class NonlinearProblem:
    """minimize f(x)   subject to   g(x) <= 0 for each inequality,  h(x) = 0 for each equality

    Each function takes an array shaped like `start`. f returns a number, and a constraint a number
    or an array. Derivatives are optional: `gradient` is f's, and each list of Jacobians has an
    entry, or None, for each constraint.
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
    ) -> None:
        if not callable(f) or not (gradient is None or callable(gradient)):
            raise InputError("f, and any gradient, must be functions of x")
        self.f, self.gradient = f, gradient
        self.inequalities = _functions(inequalities, "inequalities")
        self.equalities = _functions(equalities, "equalities")
        self.inequality_jacobians = _jacobians(
            inequality_jacobians, self.inequalities, "inequality"
        )
        self.equality_jacobians = _jacobians(equality_jacobians, self.equalities, "equality")
        try:
            self.start = np.asarray(start).astype(float, casting="same_kind")
        except (TypeError, ValueError):
            raise InputError("start must be an array of real numbers") from None
        if not self.start.size or not np.isfinite(self.start).all():
            raise InputError("start must hold at least one number, and no NaN or inf")

    def __repr__(self) -> str:
        counts = f"{len(self.inequalities)} inequalities, {len(self.equalities)} equalities"
        return f"<NonlinearProblem: {self.start.size} variables, {counts}>"


def _functions(given: Any, name: str, may_lack: bool = False) -> tuple[Any, ...]:
    found = tuple(given) if isinstance(given, Iterable) and not callable(given) else (given,)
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
