"""A proof's witnesses in the user's terms: a point, multipliers, and their weighted sum."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq

from duality.judge.proof import checker
from duality.judge.proof.checker import ZERO, Program, Vector, fraction
from duality.model.arrays import Array
from duality.model.constraint_lookup import Directory
from duality.model.names import entry_names
from duality.paper.typeset.document import Section, Table
from duality.report.named_point import NamedPoint
from duality.report.results import row_name
from duality.runtime.errors import UnsupportedError

#: A sum is written out if it has at most so many terms, so many variables or matrix rows in each,
#: and numbers of at most so many bits.
_TERMS, _WIDTH, _BITS = 30, 12, 40


@dataclass(frozen=True, eq=False)
class Owner:
    """One of the user's constraints, with the program's row for each entry, or its cones."""

    label: str
    id: int
    names: Sequence[str] | None
    rows: Array | None
    cones: range
    shapes: tuple[tuple[int, ...], ...]
    #: For second-order cones, whether each is a row of the second argument.
    by_row: bool


class Names:
    """Where a problem's variables and constraints are in its exact program."""

    def __init__(
        self, problem: Any, forms: Mapping[int, Array], places: Sequence[Array | range | None] = ()
    ) -> None:
        self._variables = [
            (each.id, each.name(), entry_names(each), forms[each.id])
            for each in problem.variables()
        ]
        self.owners = [
            Owner(
                *(each.label or f"constraint {i}", each.id, entry_names(each)),
                place if isinstance(place, np.ndarray) else None,
                place if isinstance(place, range) else range(0),
                tuple(arg.shape for arg in each.args),
                getattr(each, "axis", 0) == 1,
            )
            for i, (each, place) in enumerate(zip(problem.constraints, places, strict=False))
        ]

    def point(self, x: Vector) -> NamedPoint:
        """Return the variables' values, as arrays of fractions."""
        values, keys, columns = dict[str, Any](), dict[int | str, str](), {}
        for key, name, names, forms in self._variables:
            name += "′" * sum(each.rstrip("′") == name for each in values)
            if not all(isinstance(form, dict) and min(form, default=0) >= 0 for form in forms.flat):
                raise UnsupportedError(f"{name} is complex, and has no fractions")
            own = [fraction(checker.dot(form, x)) for form in forms.flat]
            values[name], keys[key], columns[name] = _shaped(own, forms.shape), name, names or ()
        return NamedPoint(values, keys, columns)

    @cached_property
    def columns(self) -> dict[int, str]:
        """The name of each of the program's variables that is one of the user's."""
        found: dict[int, str] = {}
        for _, name, names, forms in self._variables:
            for place, form in enumerate(forms.flat):
                if len(form) == 1 and min(form) not in found:
                    found[min(form)] = row_name(name, forms.shape, place, names)
        return found

    def multiplier(self, key: Any, p: Program, y: Vector) -> Any:
        """Return the multiplier of a constraint, or of a row of a file."""
        owners = self.owners
        directory = Directory(*([getattr(o, k) for o in owners] for k in ("label", "id", "names")))
        if limits := directory.limits_of(key):
            first, *rest = (np.ravel(_own(owners[k], p, y))[row] for k, row in limits)
            return first - sum(rest)
        first, *rest = (_own(owners[place], p, y) for place in directory.find(key))
        return first if isinstance(first, list) else sum(rest, first)


def _shaped(values: Any, shape: tuple[int, ...]) -> Any:
    return np.array(values, object).reshape(shape)[()]


def _by_cone(p: Program, y: Vector) -> list[list[fmpq]]:
    starts = np.cumsum([len(p.rows), *(len(cone.rows) for cone in p.cones)]).tolist()
    return [[y.get(i, ZERO) for i in range(*ends)] for ends in pairwise(starts)]


def _matrix(y: list[fmpq]) -> list[list[Fraction]]:
    return [[*map(fraction, line)] for line in checker.symmetric(y, fmpq(1, 2)).tolist()]


def _own(owner: Owner, p: Program, y: Vector) -> Any:
    if owner.rows is not None:
        return _shaped([fraction(y.get(i, ZERO)) for i in owner.rows.flat], owner.rows.shape)
    if not owner.cones:
        raise UnsupportedError(f"{owner.label} has no multiplier of its own in this proof")
    parts, kind = _by_cone(p, y)[owner.cones.start : owner.cones.stop], p.cones[owner.cones[0]].kind
    if kind == "semidefinite":
        return _shaped([*map(_matrix, parts)], owner.shapes[0])
    table = np.array([[*map(fraction, each)] for each in parts], object)
    body = table[:, 1:] if owner.by_row else table[:, 1:].T
    pieces = table.T if kind == "exponential" else [table[:, 0], body]
    return [_shaped(*pair) for pair in zip(pieces, owner.shapes, strict=True)]


def weighted_sum(
    names: Names, program: Program, y: Vector, v: Vector | None, bound: object
) -> list[Section]:
    """Write out how the multipliers y prove the bound, if that is short enough to read.

    `v` is where the Lagrangian is least. It is None if y shows the problem infeasible.
    """
    p = checker.minimizing(program)
    if len(y) > _TERMS * _WIDTH or len(p.quadratic) > _WIDTH:
        return []
    used: list[int] = []

    def name(j: int) -> str:
        used.extend([j] * (j not in names.columns and j not in used))
        return names.columns.get(j) or f"t{1 + used.index(j)}"

    def linear(a: Vector, b: fmpq = ZERO, sign: int = 1) -> str:
        terms = [(sign * a[j], name(j)) for j in sorted(a)]
        return _sum([(b, ""), *terms] if b > 0 else [*terms, (b, "")])

    try:
        rows = [*_row_terms(names, p, y, linear), *_cone_terms(names, p, y, linear)]
        if v is not None and p.quadratic:
            moves = {j: linear({j: fmpq(1)}, -v.get(j, ZERO)) for j in checker.hessian(p)}
            moves = {j: f"({text})" if " " in text else text for j, text in moves.items()}
            squares = [
                (a, f"{moves[i]}²" if i == j else f"{moves[i]}·{moves[j]}")
                for i, line in p.quadratic.items()
                for j, a in line.items()
            ]
            rows.append(("1", "a convex quadratic", f"{_sum(squares)} ≥ 0"))
    except OverflowError:
        return []
    if not 0 < len(rows) <= _TERMS:
        return []
    if v is None:
        total = _number(checker.dot(y, {i: b for i, (_, b) in enumerate(p.all_rows()) if i in y}))
        result = f"Every variable cancels, and {total} ≥ 0 is left, so no point is feasible."
    else:
        sides = "objective", f"({bound})" if str(bound).startswith("-") else str(bound)
        left, right = sides if program.sense == "minimize" else sides[::-1]
        result = f"The sum is {left} − {right} ≥ 0.".replace("-", "−")
    remarks = ["Each line holds at every feasible point. Multiply it by its weight, and add."]
    remarks += ["A cone's weight is paired with it entry by entry."] * (
        max(y, default=0) >= len(p.rows)
    )
    remarks += ["Each t stands for a term of the problem, at that term's value."] * bool(used)
    table = Table(("weight", "from", "line"), tuple(rows))
    return [Section("The proof of the bound", (" ".join(remarks), table, result))]


def _row_terms(names: Names, p: Program, y: Vector, linear: Any) -> Iterator[tuple[str, str, str]]:
    labels = {
        int(i): row_name(each.label, each.rows.shape, place, each.names)
        for each in names.owners
        if each.rows is not None
        for place, i in enumerate(each.rows.flat)
        if i in y
    }
    for i in sorted(i for i in y if i < len(p.rows)):
        a, relation, b = p.rows[i]
        other = "a variable's bound" if a.keys() <= names.columns.keys() else "a term's value"
        line = f"{linear(a, b, -1)} {'≥' if relation == '<=' else '='} 0"
        yield _number(y[i]), labels.get(i, other), line


def _cone_terms(names: Names, p: Program, y: Vector, linear: Any) -> Iterator[tuple[str, str, str]]:
    labels = {k: each.label for each in names.owners for k in each.cones}
    for k, (cone, own) in enumerate(zip(p.cones, _by_cone(p, y), strict=True)):
        if not any(own):
            continue
        if len(own) > 3 * _WIDTH:
            raise OverflowError
        slacks, label = [linear(a, b, -1) for a, b in cone.rows], labels.get(k, "a cone")
        if cone.kind in ("semidefinite", "products"):
            n = checker.order_of(len(own))
            cells = np.empty((n, n), object)
            cells[np.triu_indices(n)] = cells.T[np.triu_indices(n)] = slacks
            weights = [map(_number, line) for line in checker.symmetric(own, fmpq(1, 2)).tolist()]
            first, second = (f"[{'; '.join(map(', '.join, each))}]" for each in (weights, cells))
            yield first, label, f"{second} ⪰ 0"
        else:
            weight = f"({', '.join(map(_number, own))})"
            yield weight, label, f"({', '.join(slacks)}) is in the {cone.kind} cone"


def _number(value: fmpq) -> str:
    """Write a fraction. OverflowError says that it is too long to read."""
    if value.height_bits() > _BITS:
        raise OverflowError
    return str(value).replace("-", "−")


def _sum(terms: Sequence[tuple[fmpq, str]]) -> str:
    if len(terms) > 2 * _WIDTH:
        raise OverflowError
    parts = [
        ("− " if a < 0 else "+ ") + (name if abs(a) == 1 and name else f"{_number(abs(a))} {name}")
        for a, name in terms
        if a
    ]
    text = " ".join(each.strip() for each in parts).removeprefix("+ ")
    return "−" + text[2:] if text.startswith("− ") else text or "0"
