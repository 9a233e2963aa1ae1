"""Solve one case's equations, by the best method that applies."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp

from duality.analysis.kkt_points.algebraic import UNSEARCHED, PolynomialSystem
from duality.analysis.kkt_points.balls import Undefined
from duality.analysis.kkt_points.cases import Case, dependence, minors, subsets, without_repeats
from duality.analysis.kkt_points.intervals import WHOLE, bounding_box
from duality.analysis.kkt_points.linear_algebra import dot, transposed
from duality.analysis.kkt_points.point import Point
from duality.analysis.kkt_points.polynomials import Ring
from duality.analysis.kkt_points.program import Matrix, Program, Vector
from duality.analysis.kkt_points.solutions import Finding, Solution
from duality.analysis.kkt_points.transcendental import ExactMethod, TranscendentalSystem
from duality.runtime.deadline import Deadline, GaveUp


@dataclass(frozen=True, eq=False)
class CaseSolver:
    """Unless `is_thorough`, it seeks no root that Newton's method missed."""

    program: Program
    case: Case
    deadline: Deadline
    is_thorough: bool

    def solutions(self) -> Iterator[Finding]:
        gradient = self.program.gradient
        normals, slope = [*map(gradient, self.case.equations)], gradient(self.case.objective)
        is_infinite = False
        for each in self._solutions(normals, slope):
            is_infinite |= each == UNSEARCHED or (
                isinstance(each, Solution) and bool(each.continuum)
            )
            yield each
        # Where the equalities' gradients are dependent on a whole curve, some can be left out.
        count = len(self.program.equalities)
        curved = [k for k in range(count) if not self.program.is_affine(self.case.equations[k])]
        for dropped in filter(None, subsets(range(count) if is_infinite and curved else [])):
            yield from self._solutions(
                [g for k, g in enumerate(normals) if k not in dropped], slope
            )

    def _solutions(self, normals: Matrix, slope: Vector) -> Iterator[Finding]:
        own, variables = list(self.case.equations), self.program.variables
        normals, equations = without_repeats(normals, self.deadline), None
        with suppress(GaveUp):
            equations = [*own, *dependence(normals, slope, self.deadline)]
        if equations is not None and self._is_algebraic(*equations):
            try:
                yield from self._algebraic(equations, normals, slope)
                return
            except GaveUp:
                self.deadline.check()

        def exactly(rest: Vector) -> list[Finding] | None:
            """Solve what elimination has left, if that is algebraic and the whole was not."""
            if equations is None or self._is_algebraic(*equations) or not self._is_algebraic(*rest):
                return None
            with suppress(GaveUp):
                found = self._algebraic(rest, normals, slope)
                return [f for f in found if isinstance(f, str) or _solves(f.point, equations)]
            return None

        if equations is not None and len(equations) <= len(variables):
            yield from self._transcendental(equations, [], exactly)
            return
        # With multipliers as unknowns, there are as many equations as unknowns.
        names = [sp.Dummy(real=True) for _ in normals]
        stationarity = [dot([sp.S.One, *names], row) for row in transposed([slope, *normals])]
        yield from self._transcendental([*own, *stationarity], names, exactly)
        if not all(map(self.program.is_affine, own)):
            yield from self._transcendental([*own, *minors(normals, len(normals))], [], exactly)

    def _is_algebraic(self, *expressions: sp.Expr) -> bool:
        return Ring(self.program.variables, expressions, self.deadline).is_algebraic

    @property
    def _limits(self) -> Vector:
        """The expressions that are at most 0 at any point of the case."""
        edges = (-u for u, relation in self.program.domain if relation != "!=")
        return [*self.case.inactive, *self.case.signs, *edges]

    def _algebraic(self, equations: Vector, normals: Matrix, slope: Vector) -> Iterator[Finding]:
        variables, deadline = self.program.variables, self.deadline.share(0.5)
        system = PolynomialSystem(variables, equations, [], deadline)
        if system.is_finite:
            yield from system.solutions()
            return
        # The multipliers are quotients of these minors.
        walls = [*minors([*normals, slope], len(normals)), *slope, *self._limits]
        walls = [
            each for each in (*walls, *(u for u, _ in self.program.domain)) if each.free_symbols
        ]
        usable = [*filter(self._is_algebraic, walls)]
        limits = [each for each in self._limits if each in usable]
        for each in PolynomialSystem(variables, equations, usable, deadline).solutions():
            if isinstance(each, str) or not each.continuum or len(usable) == len(walls):
                yield each
            elif not any(each.point.sign(limit) > 0 for limit in limits):
                yield UNSEARCHED
                yield replace(each, continuum=replace(each.continuum, is_cell=False))

    def _transcendental(
        self, equations: Vector, multipliers: list[sp.Symbol], exactly: ExactMethod
    ) -> Iterator[Finding]:
        variables, limits = self.program.variables, self._limits
        both = [side for each in self.case.equations for side in (each, -each)]
        box = dict.fromkeys(multipliers, WHOLE) | bounding_box(variables, [*limits, *both])
        system = TranscendentalSystem(equations, limits, box, exactly, self.deadline)
        return system.solutions(self.is_thorough)


def _solves(point: Point, equations: Vector) -> bool:
    with suppress(Undefined):
        return not any(map(point.sign, equations))
    return False
