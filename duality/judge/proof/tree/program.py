"""A factorable program: linear rows on columns, each a variable or an operation on earlier ones.

| kind of column | arguments | numbers | its value |
| --- | --- | --- | --- |
| real, integer | | | a variable |
| sum | any | a weight for each, and a constant | Σ weight · argument + constant |
| product, hypot | x, y | | xy, or √(x² + y²) |
| power | x | p | xᵖ |
| a name in `FUNCTIONS` | x | | f(x) |

A point is feasible if every column is defined there, and all rows hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import Any, NamedTuple, cast

from flint import fmpq

from duality.judge.proof.checker import (
    MAX_DEGREE,
    ZERO,
    Vector,
    combination,
    expect,
    read_choice,
    read_fields,
    read_index,
    read_list,
    read_number,
    read_tuples,
    read_vector,
)
from duality.judge.proof.tree.intervals import FUNCTIONS, ONE, Function, power

VARIABLES = ("real", "integer")
#: a·z <= b, or a·z = b.
Row = tuple[Vector, str, fmpq]
#: The coefficient of each monomial, which lists its columns in order, with repeats.
Polynomial = dict[tuple[int, ...], fmpq]
#: A limit on the multiplications of terms that a small file can ask for.
_MAX_TERMS = 2_000_000
_SHAPES = dict.fromkeys(VARIABLES, (0, 0)) | {"product": (2, 0), "hypot": (2, 0), "power": (1, 1)}


class Column(NamedTuple):
    kind: str
    args: tuple[int, ...] = ()
    numbers: tuple[fmpq, ...] = ()

    @property
    def is_polynomial(self) -> bool:
        """Whether it is a polynomial in its arguments, and so is defined everywhere."""
        if self.kind == "power":
            return bool(self.numbers[0].q == 1 and 0 <= self.numbers[0] <= MAX_DEGREE)
        return self.kind in ("sum", "product")


@dataclass(frozen=True)
class Factorable:
    """Optimize constant + objective·z. `rows` have multipliers in the dual, and `domain` none."""

    sense: str
    constant: fmpq
    objective: Vector
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    domain: tuple[Row, ...] = ()

    @cached_property
    def functions(self) -> dict[int, Function]:
        """The function of each column that has one argument, and is not a sum."""
        return {
            k: power(*numbers) if kind == "power" else FUNCTIONS[kind]
            for k, (kind, _, numbers) in enumerate(self.columns)
            if kind == "power" or kind in FUNCTIONS
        }

    @cached_property
    def is_whole(self) -> list[bool]:
        """For each column, whether it takes only whole values."""
        found: list[bool] = []
        for column in self.columns:
            keeps = column.is_polynomial or column.kind == "abs"
            keeps = keeps and all(each.q == 1 for each in column.numbers)
            found.append(column.kind == "integer" or (keeps and all(found[j] for j in column.args)))
        return found

    def grid(self, a: Vector) -> fmpq:
        """A number of which a·z is always a whole multiple, or 0 if none is known."""
        step = ZERO
        for entry in a.values() if all(self.is_whole[j] for j in a) else ():
            step = step.gcd(entry)
        return step

    def minimizing(self) -> "Factorable":
        """Maximizing f is minimizing −f."""
        if self.sense == "minimize":
            return self
        objective = combination([(-1, self.objective)])
        return replace(self, sense="minimize", constant=-self.constant, objective=objective)


class Expansion:
    """Writes out columns as polynomials in the variables, and in the columns that are not."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns, self._known, self._work = columns, dict[int, Polynomial](), 0

    def __call__(self, a: Vector, constant: fmpq = ZERO) -> Polynomial:
        """a·z + constant"""
        needed, waiting = set[int](), list(a)
        while waiting:
            if (k := waiting.pop()) not in needed and k not in self._known:
                needed.add(k)
                waiting += self._columns[k].args if self._columns[k].is_polynomial else ()
        for k in sorted(needed):
            self._known[k] = self._column(k)
        return self._sum([(ONE, {(): constant}), *((a[k], self._known[k]) for k in a)])

    def _column(self, k: int) -> Polynomial:
        column, one = self._columns[k], Polynomial({(): ONE})
        if not column.is_polynomial:
            return {(k,): ONE}
        args = [self._known[j] for j in column.args]
        if column.kind == "sum":
            return self._sum([*zip(column.numbers, [*args, one], strict=True)])
        for factor in args * int(column.numbers[0].p) if column.kind == "power" else args:
            shifted = (
                (a, {tuple(sorted(m + n)): b for n, b in one.items()}) for m, a in factor.items()
            )
            self._spend(len(one) * len(factor))
            one = self._sum([*shifted])
        is_small = all(len(m) <= MAX_DEGREE and a.height_bits() < 10**5 for m, a in one.items())
        expect(is_small, "a polynomial is too large")
        return one

    def _sum(self, terms: list[tuple[fmpq, Any]]) -> Polynomial:
        self._spend(sum(len(each) for _, each in terms))
        return cast(Polynomial, combination(terms))

    def _spend(self, work: int) -> None:
        self._work += work
        expect(self._work <= _MAX_TERMS, "a polynomial is too large")


# Reading. Nothing below does mathematics.


def number(data: Any) -> fmpq:
    """A fraction in a string, or the exact value of a float."""
    if type(data) is float and isfinite(data):
        return fmpq(*data.as_integer_ratio())
    return read_number(data)


def read_columns(data: Any, start: int = 0) -> tuple[Column, ...]:
    """Columns whose places begin at `start`."""
    columns = []
    for k, (kind, args, numbers) in enumerate(read_tuples(data, 3), start):
        kind = read_choice(kind, "sum", *_SHAPES, *FUNCTIONS)
        args = tuple(read_index(j, k) for j in read_list(args))
        numbers = tuple(map(read_number, read_list(numbers)))
        shape = (len(args), len(args) + 1) if kind == "sum" else _SHAPES.get(kind, (1, 0))
        expect(shape == (len(args), len(numbers)), f"column {k} has the wrong arguments")
        expect(len(set(args)) == len(args), f"column {k} has an argument twice")
        expect(kind != "power" or abs(numbers[0]) < 2**20, f"column {k} has too high a power")
        columns.append(Column(kind, args, numbers))
    return tuple(columns)


def read_program(data: Any) -> Factorable:
    keys = "sense constant objective columns rows domain"
    sense, constant, objective, listed, *groups = read_fields(data, keys)
    n = len(columns := read_columns(listed))
    rows, domain = (
        tuple(
            (read_vector(a, n), read_choice(relation, "<=", "="), read_number(b))
            for a, relation, b in read_tuples(group, 3)
        )
        for group in groups
    )
    sense = read_choice(sense, "minimize", "maximize")
    return Factorable(
        sense, read_number(constant), read_vector(objective, n), columns, rows, domain
    )
