"""Decide what a point is: infeasible, a KKT point, or one where the conditions do not apply."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from duality.analysis.kkt_points.balls import Undefined
from duality.analysis.kkt_points.cases import Case, innermost_kink, on_edges
from duality.analysis.kkt_points.linear_algebra import independent, vertices
from duality.analysis.kkt_points.point import Point
from duality.analysis.kkt_points.program import Matrix, Program, Vector

NO_MULTIPLIER, EDGE, KINK = "no multiplier", "edge of a domain", "kink"


@dataclass(frozen=True, eq=False)
class FeasiblePoint:
    """A feasible point. `active` lists the equalities, and then the inequalities that are tight."""

    program: Program
    at: Point
    case: Case
    active: tuple[int, ...]
    edges: tuple[sp.Expr, ...]

    @classmethod
    def of(cls, program: Program, case: Case, at: Point, edges: Vector) -> "FeasiblePoint | None":
        """Return a solution of the case's equations as a feasible point, unless it is none."""
        met = tuple(u for u in edges if _sign(at, u) == 0)
        for u, relation in program.domain:
            sign = _sign(at, on_edges(u, met))
            is_pole = sign == 0 and relation != ">=" and not _is_on(u, met)
            if is_pole or (sign == -1 and relation != "!="):
                return None
        try:
            if any(at.sign(each) >= 0 for each in case.signs):
                return None
            active = list(program.equalities)
            for i in program.inequalities:
                sign = 0 if i in case.active else at.sign(on_edges(program.functions[i], met))
                if sign > 0:
                    return None
                active += [i] * (sign == 0)
            at.ball(on_edges(program.objective, met))
        except Undefined:
            # The point is in the domain, so it is the arithmetic that failed.
            at.doubts += 1
            return None
        return cls(program, at, case, tuple(active), met)

    @property
    def value(self) -> sp.Expr:
        return on_edges(self.pieces[0][0], self.edges)

    @cached_property
    def pieces(self) -> list[Vector]:
        """The smooth pieces that meet here, of the objective and then of each active function."""
        functions = (self.program.objective, *(self.program.functions[i] for i in self.active))
        return [list(self._pieces(each)) for each in functions]

    def _pieces(self, function: sp.Expr) -> Iterator[sp.Expr]:
        if (kink := innermost_kink([function])) is None:
            yield function
            return
        node, options = kink
        for each in options:
            if all(self.at.sign(on_edges(other - each, self.edges)) <= 0 for other in options):
                yield from self._pieces(function.xreplace({node: each}))

    @property
    def is_at_kink(self) -> bool:
        return any(len(each) > 1 for each in self.pieces)

    @cached_property
    def gradients(self) -> Matrix | None:
        """The gradients of the objective and of the active functions, if they all exist."""
        at, found = self.at, []
        try:
            for own in self.pieces:
                first, *rest = ([*map(at.simple, self.program.gradient(f))] for f in own)
                if any(at.sign(a - b) for other in rest for a, b in zip(first, other, strict=True)):
                    return None
                found.append(first)
        except Undefined:
            at.doubts += not (self.edges or self.is_at_kink)
            return None
        return found

    @property
    def normals(self) -> Matrix:
        return (self.gradients or [])[1:]

    @cached_property
    def is_regular(self) -> bool:
        """Whether the active gradients are linearly independent."""
        return len(independent(self.at, self.normals)) == len(self.active)

    @cached_property
    def multipliers(self) -> list[Vector]:
        """The vertices of the set of multipliers of the active rows."""
        return self.multipliers_for(1)

    def multipliers_for(self, sign: int) -> list[Vector]:
        """Return those vertices, for the objective times this sign."""
        if self.gradients is None:
            return []
        own = [self.normals[self.active.index(i)] for i in self.case.active]
        # The case's equations say so, which spares a test for 0 that balls cannot pass.
        is_in_span = self.case.is_smooth and len(independent(self.at, own)) == len(own)
        target = [-sign * each for each in self.gradients[0]]
        return list(
            vertices(self.at, self.normals, len(self.program.equalities), target, is_in_span)
        )

    @cached_property
    def curved(self) -> list[int]:
        """The places, among the active rows, of those that are not affine."""
        pairs = enumerate(self.pieces[1:])
        return [k for k, own in pairs if not all(map(self.program.is_affine, own))]

    @cached_property
    def is_qualified(self) -> bool:
        """Whether Mangasarian and Fromovitz's condition holds, with affine rows exempt from it."""
        return self.is_regular or not any(map(self._is_cancelled, self.curved))

    def _is_cancelled(self, k: int) -> bool:
        """Return whether the other active rows' gradients can cancel this one's."""
        free, others = len(self.program.equalities), self.normals[:k] + self.normals[k + 1 :]
        targets = ([s * each for each in self.normals[k]] for s in (-1, 1)[: 1 + (k < free)])
        return any(True for t in targets for _ in vertices(self.at, others, free - (k < free), t))

    @cached_property
    def has_unique_multipliers(self) -> bool:
        if self.is_regular:
            return True
        first, *rest = self.multipliers
        is_other = (self.at.sign(a - b) for each in rest for a, b in zip(first, each, strict=True))
        return not any(is_other) and not any(map(self._is_cancelled, range(len(self.active))))

    @cached_property
    def obstacle(self) -> str | None:
        """Why this point, if it has no multipliers, may be an optimum all the same."""
        if self.multipliers:
            return None
        if self.edges:
            return EDGE
        if self.gradients is None:
            return KINK if self.is_at_kink else EDGE
        return None if self.is_qualified else NO_MULTIPLIER


def _sign(at: Point, expression: sp.Expr) -> int | None:
    """Return None where it has no value, for then an inner relation of the domain fails."""
    with suppress(Undefined):
        return at.sign(expression)
    return None


def _is_on(u: sp.Expr, edges: tuple[sp.Expr, ...]) -> bool:
    return bool(edges) and on_edges(sp.Pow(u, sp.S.Half, evaluate=False), edges) == 0
