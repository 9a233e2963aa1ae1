"""Build a factorable program, in which each nonlinear operation is a column with exactly its value.

Nothing is relaxed, so any curvature will do. Equal operations share a column.
"""

from collections.abc import Iterable, Sequence
from functools import reduce

from flint import fmpq

from duality.judge.proof.checker import MAX_DEGREE, ZERO, combination
from duality.judge.proof.translation.builder import Builder
from duality.judge.proof.translation.linear_forms import (
    HALF,
    ONE,
    UNIT,
    LinearForm,
    Refusal,
    constant,
    difference,
    form_sum,
    negated,
    scaled,
    value_of,
)
from duality.judge.proof.tree.program import Column, Row

#: The search for a tree is hopeless long before this.
MAX_COLUMNS = 50_000


class ColumnBuilder(Builder):
    """`columns` has the variables and the operations. `domain` has the rows with no multiplier."""

    discrete_kinds = ("boolean", "integer")

    def __init__(self, columns: Iterable[Column] = ()) -> None:
        super().__init__()
        self.columns, self.domain = list(columns), list[Row]()
        self._places = {each: k for k, each in enumerate(self.columns) if each.args}

    def variable(self) -> LinearForm:
        return {self._append(Column("real")): UNIT}

    def _append(self, column: Column) -> int:
        if len(self.columns) == MAX_COLUMNS:
            raise Refusal(f"brings the variables and operations to more than {MAX_COLUMNS:,}")
        self.columns.append(column)
        return len(self.columns) - 1

    def _defined(self, kind: str, args: Iterable[int], numbers: Iterable[fmpq] = ()) -> int:
        if (column := Column(kind, tuple(args), tuple(numbers))) not in self._places:
            self._places[column] = self._append(column)
        return self._places[column]

    def column_of(self, form: LinearForm) -> int:
        """Return a column that equals the form."""
        self._require_finite(form)
        if list(form.values()) == [1] and ONE not in form:
            return min(form)
        args = sorted(form.keys() - {ONE})
        return self._defined("sum", args, [*(form[j] for j in args), form.get(ONE, ZERO)])

    def _as_term(self, form: LinearForm) -> tuple[int, fmpq]:
        self._require_finite(form)
        is_single = len(form) == 1 and ONE not in form
        return next(iter(form.items())) if is_single else (self.column_of(form), UNIT)

    def to_domain(self, start: int) -> None:
        """Move the rows from this place on into the domain."""
        self.domain += self._rows[start:]
        del self._rows[start:]

    def within_domain(self, form: LinearForm) -> LinearForm:
        """Return the form, which is now confined to values of at least 0."""
        start = self.row_count
        self.constrain(negated(form), "<=")
        self.to_domain(start)
        return form

    def call(self, name: str, form: LinearForm) -> LinearForm:
        """Return a function of the form, by its name in the checker's table."""
        return {self._defined(name, [self.column_of(form)]): UNIT}

    def power(self, form: LinearForm, p: fmpq) -> LinearForm:
        """Return formᵖ, which is defined for a negative form only if p is whole."""
        value, is_whole = value_of(form), p.q == 1 and abs(p) <= MAX_DEGREE
        if p in (0, 1):
            return form if p == 1 else constant(UNIT)
        if abs(p) >= 2**20 or (value == 0 and p < 0):
            raise Refusal("divides by 0" if value == 0 else "has too high a power")
        if value is not None and is_whole and value.height_bits() < 10_000:
            return constant(value ** int(p.p))
        j, factor = self._as_term(form) if is_whole else (self.column_of(form), UNIT)
        return {self._defined("power", [j], [p]): factor ** int(p.p) if is_whole else UNIT}

    def quotient(self, top: LinearForm, bottom: LinearForm) -> LinearForm:
        return self.product(top, self.power(bottom, -UNIT))

    def _bilinear(self, left: LinearForm, right: LinearForm) -> LinearForm:
        (i, a), (j, b) = sorted(map(self._as_term, (left, right)))
        (base, m), (other, n) = self._as_power(i), self._as_power(j)
        if base == other:
            return scaled(a * b, self.power({base: UNIT}, m + n))
        if self.columns[j] == Column("log", (i,)):
            return scaled(a * b, self.call("xlogx", {i: UNIT}))
        return {self._defined("product", [i, j]): a * b}

    def _as_power(self, j: int) -> tuple[int, fmpq]:
        column = self.columns[j]
        is_power = column.kind == "power" and column.is_polynomial
        return (column.args[0], column.numbers[0]) if is_power else (j, UNIT)

    def square(self, form: LinearForm) -> LinearForm:
        return self.power(form, fmpq(2))

    def quadratic(
        self, forms: Sequence[LinearForm], entries: Iterable[tuple[int, int, fmpq]]
    ) -> LinearForm:
        return combination((a, self.product(forms[i], forms[j])) for i, j, a in entries if a)

    def magnitude(self, form: LinearForm) -> LinearForm:
        return self.call("abs", form) if (x := value_of(form)) is None else constant(abs(x))

    def maximum(self, forms: Sequence[LinearForm]) -> LinearForm:
        """max(a, b) = (a + b + |a − b|)/2"""
        return reduce(
            lambda a, b: scaled(HALF, form_sum([a, b, self.magnitude(difference(a, b))])), forms
        )

    def length(self, forms: Iterable[LinearForm]) -> LinearForm:
        parts = [form for form in forms if form]
        if len(parts) < 2:
            return self.magnitude(form_sum(parts))
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        i, j = (self.column_of(self.length(h) if len(h) > 1 else h[0]) for h in halves)
        if i == j:
            j = self._defined("sum", [i], [-UNIT, ZERO])
        return {self._defined("hypot", [i, j]): UNIT}

    def huber(self, form: LinearForm, width: fmpq) -> LinearForm:
        beyond = self.maximum([difference(self.magnitude(form), constant(width)), {}])
        return difference(self.square(form), self.square(beyond))

    def cone(self, kind: str, forms: Iterable[LinearForm], share: fmpq = ZERO) -> None:
        first, *rest = forms
        if kind == "second-order":
            self.constrain(difference(self.length(rest), first), "<=")
        elif kind == "exponential" and (y := value_of(rest[0])) and y > 0:
            curve = scaled(y, self.call("exp", scaled(1 / y, first)))
            self.constrain(difference(curve, rest[1]), "<=")
        elif kind == "power":
            mean = self.product(self.power(first, share), self.power(rest[0], 1 - share))
            self.constrain(difference(self.magnitude(rest[1]), mean), "<=")
        else:
            raise Refusal(f"needs a cone of the kind {kind}, which a tree of boxes cannot take")
