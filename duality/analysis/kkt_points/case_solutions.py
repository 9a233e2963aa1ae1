"""Solve one case's equations, by the best method that applies."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp

from duality.analysis.kkt_points.algebraic import UNSEARCHED, PolynomialSystem
from duality.analysis.kkt_points.cases import Case, dependence, minors, subsets
from duality.analysis.kkt_points.intervals import bounding_box
from duality.analysis.kkt_points.linear_algebra import dot, transposed
from duality.analysis.kkt_points.polynomials import Ring
from duality.analysis.kkt_points.program import Matrix, Program, Vector
from duality.analysis.kkt_points.solutions import Finding, Solution
from duality.analysis.kkt_points.transcendental import TranscendentalSystem
from duality.runtime.deadline import Deadline, GaveUp


@dataclass(frozen=True, eq=False)
class CaseSolver:
    """Unless `is_thorough`, it does not search a region for the roots that Newton's method missed."""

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
        equations = None
        with suppress(GaveUp):
            equations = [*own, *dependence(normals, slope)]
        if equations is not None and Ring(variables, equations).is_algebraic:
            try:
                yield from self._algebraic(equations, normals, slope)
                return
            except GaveUp:
                self.deadline.check()
        if equations is not None and len(equations) <= len(variables):
            yield from self._transcendental(equations, [])
            return
        # With multipliers as unknowns, there are as many equations as unknowns.
        names = [sp.Dummy(real=True) for _ in normals]
        stationarity = [dot([sp.S.One, *names], row) for row in transposed([slope, *normals])]
        yield from self._transcendental([*own, *stationarity], names)
        if not all(map(self.program.is_affine, own)):
            yield from self._transcendental([*own, *minors(normals, len(normals))], [])

    def _algebraic(self, equations: Vector, normals: Matrix, slope: Vector) -> Iterator[Finding]:
        variables, deadline = self.program.variables, self.deadline.share(0.5)
        system = PolynomialSystem(variables, equations, [], deadline)
        is_exact = True
        if not system.is_finite:
            # The multipliers are quotients of these minors.
            walls = [*minors([*normals, slope], len(normals)), *slope, *self.case.signs]
            walls += [*self.case.inactive, *(u for u, _ in self.program.domain)]
            usable = [each for each in walls if Ring(variables, [each]).is_algebraic]
            is_exact = all(each in usable or not each.free_symbols for each in walls)
            system = PolynomialSystem(variables, equations, usable, deadline)
        if not is_exact:
            yield UNSEARCHED
        for each in system.solutions():
            if isinstance(each, Solution) and each.continuum and not is_exact:
                each = replace(each, continuum=replace(each.continuum, is_cell=False))
            yield each

    def _transcendental(self, equations: Vector, multipliers: list[sp.Symbol]) -> Iterator[Finding]:
        program, case = self.program, self.case
        limits = [*case.inactive, *case.signs, *(-u for u, sign in program.domain if sign != "!=")]
        both = [side for each in case.equations for side in (each, -each)]
        box = bounding_box(program.variables, [*limits, *both])
        unknowns = [*multipliers, *program.variables]
        system = TranscendentalSystem(unknowns, equations, limits, box, self.deadline)
        return system.solutions(self.is_thorough)
