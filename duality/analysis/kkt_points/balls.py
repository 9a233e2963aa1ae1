"""Evaluate SymPy's expressions in ball arithmetic, whose results enclose the true values."""

import math
from collections.abc import Mapping
from typing import Any

import sympy as sp
from flint import arb, fmpq

from duality.runtime.deadline import GaveUp

#: The working precision in bits.
PRECISION = 256


class Undefined(ArithmeticError):
    """An expression has no finite value, or cannot be shown to have one."""


class Balls:
    """The values of expressions, given a ball for each symbol."""

    def __init__(self, values: Mapping[sp.Expr, Any]) -> None:
        self._balls = dict(values)

    def ball(self, expression: sp.Expr) -> Any:
        if (found := self._balls.get(expression)) is None:
            found = self._computed(expression)
            if not found.is_finite():
                raise Undefined
            self._balls[expression] = found
        return found

    def _computed(self, node: sp.Expr) -> Any:
        if node.is_Rational:
            return arb(fmpq(node.p, node.q))
        if node.is_Float:
            return self.ball(sp.Rational(node))
        if node in (sp.pi, sp.E):
            return arb.pi() if node is sp.pi else arb.const_e()
        args = [*map(self.ball, node.args)]
        if node.is_Add or node.is_Mul:
            return sum(args) if node.is_Add else math.prod(args)
        if node.is_Pow:
            return _power(args[0], int(node.exp)) if node.exp.is_Integer else args[0] ** args[1]
        if isinstance(node, sp.Max):
            return max(a.lower() for a in args).union(max(a.upper() for a in args))
        if isinstance(node, sp.Abs):
            return abs(args[0])
        if not args:
            raise Undefined
        if not hasattr(arb, type(node).__name__):
            raise GaveUp(f"the function {type(node).__name__} cannot be evaluated")
        return getattr(args[0], type(node).__name__)()


def _power(base: Any, exponent: int) -> Any:
    """Flint's own power is NaN for a ball that holds 0, even with a whole exponent."""
    if exponent < 1 or not base.contains(0):
        return base**exponent
    size = base.abs_upper() ** exponent
    return size.union(-size if exponent % 2 else arb(0))


def sign_of(constant: sp.Expr) -> int | None:
    """Return the sign of an expression with no symbol, or None if it is too near 0 to tell."""
    value = Balls({}).ball(constant)
    return 1 if value > 0 else -1 if value < 0 else 0 if value.is_zero() else None


def as_fraction(exact: Any) -> Any:
    """Return the centre of a ball as a rational number of SymPy's."""
    mantissa, exponent = exact.mid().man_exp()
    return sp.Integer(int(mantissa)) * sp.Integer(2) ** int(exponent)
