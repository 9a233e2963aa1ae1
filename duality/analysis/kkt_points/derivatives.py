"""Gradients of SymPy's expressions, within a time limit."""

from collections.abc import Sequence

import sympy as sp

from duality.runtime.deadline import Deadline


class Derivatives:
    """Returns gradients in these variables, and remembers them."""

    def __init__(self, variables: Sequence[sp.Symbol], deadline: Deadline) -> None:
        self._variables, self._deadline = variables, deadline
        self._gradients: dict[sp.Expr, list[sp.Expr]] = {}

    def __call__(self, function: sp.Expr) -> list[sp.Expr]:
        """Differentiate each node once for all variables, which SymPy's `diff` does not."""
        if function not in self._gradients:
            self._deadline.check()
            terms = [[sp.Integer(int(x == function))] for x in self._variables]
            for k, arg in enumerate(function.args):
                if not arg.is_number:
                    outer = _partial(function, k)
                    for own, inner in zip(terms, self(arg), strict=True):
                        own += [outer * inner] if inner != 0 else []
            self._gradients[function] = [sp.Add(*own) for own in terms]
        return self._gradients[function]


def _partial(node: sp.Expr, k: int) -> sp.Expr:
    """Return the derivative in argument k."""
    if node.is_Add or node.is_Mul:
        return sp.Mul(*node.args[:k], *node.args[k + 1 :]) if node.is_Mul else sp.S.One
    if node.is_Pow:
        lower = node.base ** (node.exp - 1) if node.exp.is_number else node / node.base
        return node * sp.log(node.base) if k else node.exp * lower
    return sp.sign(node.args[0]) if isinstance(node, sp.Abs) else node.fdiff(k + 1)
