"""A real point, at which the sign of an expression is decided and not estimated."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import sympy as sp
from flint import arb

from duality.analysis.kkt_points.balls import Balls, Undefined
from duality.analysis.kkt_points.number_field import NotInField, NumberField
from duality.runtime.deadline import Deadline, GaveUp

#: SymPy expands an expression only up to this many operations, and simplifies up to that many.
_EXPANDED, _SIMPLIFIED = 300, 30


class Point(Balls):
    """A ball around each coordinate, and what is known of it exactly.

    That is its value in a number `field`, or one of the `formulas`, which may hold coordinates that
    have only a ball. `zeros` are expressions that are known to be 0 here. `doubts` counts the times
    that a value was taken as 0 with no proof, because its ball holds 0.
    """

    def __init__(
        self,
        balls: Mapping[sp.Expr, Any],
        deadline: Deadline,
        formulas: Mapping[sp.Expr, sp.Expr] = {},
        field: NumberField | None = None,
    ) -> None:
        super().__init__(balls)
        self._symbols, self._given, self._field = list(balls), formulas, field
        self.deadline, self.doubts = deadline, 0
        self.zeros: set[sp.Expr] = set()

    @cached_property
    def _formulas(self) -> dict[sp.Expr, sp.Expr]:
        if (field := self._field) is None:
            return dict(self._given)
        numbers = {x: field.number(field.element(x)) for x in self._symbols}
        return {x: number for x, number in numbers.items() if number is not None}

    def _computed(self, node: sp.Expr) -> Any:
        """A ball around the edge of a domain reaches beyond it, so test for that edge exactly."""
        if node.is_Pow and not (node.exp.is_Integer and node.exp > 0) and not self.sign(node.base):
            return arb(0) if self.sign(node.exp) > 0 else arb.nan()
        if isinstance(node, sp.asin | sp.acos | sp.acosh) and not self.sign(node.args[0] ** 2 - 1):
            return self.ball(node.func(self.sign(node.args[0])))
        return super()._computed(node)

    def is_clearly_nonzero(self, expression: sp.Expr) -> bool:
        return bool(expression if expression.is_Rational else not self.ball(expression).contains(0))

    def sign(self, expression: sp.Expr) -> int:
        """Return −1, 0 or 1. Raises Undefined if the expression has no value here."""
        if expression.is_Rational:
            return int(expression.p > 0) - int(expression.p < 0)
        self.deadline.check()
        value = self.ball(expression)
        if not value.contains(0):
            return 1 if value > 0 else -1
        if not (value.is_zero() or expression in self.zeros):
            if self._is_zero(expression):
                self.zeros.add(expression)
            else:
                self.doubts += 1
        return 0

    def _is_zero(self, expression: sp.Expr) -> bool:
        if (element := self._element(expression)) is not None:
            return bool(element.is_zero())
        return is_plainly_zero(expression.xreplace(self._formulas))

    def _element(self, expression: sp.Expr) -> Any:
        with suppress(NotInField):
            return self._field and self._field.element(expression)
        return None

    def simple(self, expression: sp.Expr) -> sp.Expr:
        """Return an expression with the same value here: a rational, if that is plain to see."""
        if expression.is_Rational:
            return expression
        self.deadline.check()
        self.ball(expression)
        element = self._element(expression)
        if element is not None and element.degree() < 1:
            return sp.Rational(int(element[0].p), int(element[0].q))
        return expression

    def number(self, expression: sp.Expr) -> sp.Expr | float:
        """Return the value as an exact number if there is a short one, and else as a float."""
        value = self.ball(expression)
        if value.is_zero() or (value.contains(0) and self._is_zero(expression)):
            return sp.S.Zero
        if self._field and (element := self._element(expression)) is not None:
            exact = self._field.number(element)
            return float(value) if exact is None else exact
        exact = expression.xreplace(self._formulas)
        if (
            exact.free_symbols
            or exact.has(sp.CRootOf, sp.Float, sp.nan)
            or exact.count_ops() > _EXPANDED
        ):
            return 0.0 if value.contains(0) else float(value)
        for each in sorted([sp.expand(exact), *_simplified(exact), exact], key=sp.count_ops):
            with suppress(Undefined, GaveUp):
                if Balls({}).ball(each).overlaps(value):
                    return each
        return float(value)

    def is_at(self, other: "Point", variables: Iterable[sp.Symbol]) -> bool:
        return all(self.ball(x).overlaps(other.ball(x)) for x in variables)


def _simplified(expression: sp.Expr) -> list[sp.Expr]:
    return [sp.simplify(expression)] if 3 < expression.count_ops() <= _SIMPLIFIED else []


def is_plainly_zero(expression: sp.Expr) -> bool:
    """Return whether a bounded amount of algebra shows that the expression is 0."""
    if expression == 0 or expression.count_ops() > _EXPANDED:
        return bool(expression == 0)
    if any(p.exp.is_Rational and abs(p.exp) > 12 for p in expression.atoms(sp.Pow)):
        return False
    above = sp.expand_log(sp.expand(expression.as_numer_denom()[0]), factor=True)
    return above == 0 or 0 in _simplified(expression)
