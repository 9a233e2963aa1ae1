"""`ConvexFunction`: a function with a name and no formula, for duals in terms of conjugates."""

from typing import Any

import cvxpy as cp

from duality.model.abstract_functions import Applied, head_of
from duality.runtime.errors import InputError


class ConvexFunction:
    """A closed, proper, convex function f, of which nothing else is known.

    `f(x)` is a convex scalar expression of CVXPY. The arguments must be affine, and may have any
    shapes; with several, f is convex in them jointly. `dualize` prints the dual in terms of the
    conjugate f*. A problem that uses f cannot be solved or checked.

    Parameters
    ----------
    name
        The function's symbol. Functions with the same name are the same function.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> f, g = duality.ConvexFunction("f"), duality.ConvexFunction("g")
    >>> x, A = cp.Variable(3, name="x"), cp.Parameter((2, 3), name="A")
    >>> print(duality.dualize(cp.Problem(cp.Minimize(f(x) + g(A @ x)))))
    maximize  −f*(−Aᵀu) − g*(u)
    where ...
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not any(map(str.isalpha, name)):
            raise InputError(
                f"a function's name must be a string with a letter in it, not {name!r}"
            )
        self._head = head_of(name)

    def __call__(self, *args: Any) -> cp.Expression:
        """Return the function's value at these expressions."""
        if not args:
            raise InputError(f"{self._head.name()} needs at least one argument")
        if any(isinstance(arg, list | tuple) for arg in args):
            raise InputError(f"{self._head.name()} takes expressions and arrays, and not a list")
        return Applied(self._head, *args)

    def __repr__(self) -> str:
        return f"ConvexFunction({self._head.name()!r})"
