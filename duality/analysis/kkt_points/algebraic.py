"""Solve equations that become polynomial once denominators are cleared and roots are named.

The q-th root t of u adds the equation t^q = u. The spare variable s adds s·d = 1, where d is the
product of the roots and the divisors, which removes the solutions at which one of them is 0.
"""

import math
from collections.abc import Iterator, Sequence

import sympy as sp
from flint import ctx

from duality.analysis.kkt_points.cells import project, samples
from duality.analysis.kkt_points.groebner import components, is_finite, remainder, univariate_form
from duality.analysis.kkt_points.number_field import NumberField, precision_for, real_roots
from duality.analysis.kkt_points.point import Point
from duality.analysis.kkt_points.polynomials import Polynomial, Ring, factors
from duality.analysis.kkt_points.solutions import Continuum, Finding, Solution
from duality.runtime.deadline import Deadline

UNSEARCHED = "the equations have infinitely many solutions, which could only be sampled"


class PolynomialSystem:
    """The equations, with `walls`: expressions whose signs matter on a continuum of solutions."""

    def __init__(
        self,
        variables: Sequence[sp.Symbol],
        equations: Sequence[sp.Expr],
        walls: Sequence[sp.Expr],
        deadline: Deadline,
    ) -> None:
        self._deadline = deadline
        self._ring = ring = Ring(variables, [*equations, *walls], deadline)
        system = [ring.fraction(each)[0] for each in equations]
        self._walls = [part for each in walls for part in ring.fraction(each)]
        for base, index in ring.roots.items():
            above, below = ring.fraction(base)
            system.append(ring.root_of[base] ** index * below - above)
        divisors = factors(*ring.divisors, *ring.root_of.values())
        for divisor in divisors:
            system = [_without(each, divisor) for each in system]
        system.append(math.prod(divisors, start=ring.context.gen(0)) - 1)
        self._seen: set[frozenset[str]] = set()
        self._bases = list(components(system, deadline, set()))
        self.is_finite = all(map(is_finite, self._bases))

    def solutions(self) -> Iterator[Finding]:
        """Yield each isolated solution, and one in each cell of a continuum."""
        for basis in sorted(self._bases, key=is_finite, reverse=True):
            # Splitting by factors may give a part of another component, whose search covers it.
            others = (each for each in self._bases if each is not basis and not is_finite(each))
            if not any(all(remainder(p, basis) == 0 for p in each) for each in others):
                yield from self._solutions(basis, ())

    def _solutions(
        self, basis: list[Polynomial], within: tuple[Continuum, ...]
    ) -> Iterator[Finding]:
        if is_finite(basis):
            yield from (Solution(point, None, within) for point in self._points(basis))
            return
        ring, deadline = self._ring, self._deadline
        projection = project(basis, self._walls, deadline)
        if not projection.is_exact:
            yield UNSEARCHED
        shown = (ring.expression(p) for p in basis if p.degrees()[0] < 1)
        equations = sorted({each for each in shown if each != 0}, key=sp.default_sort_key)
        continuum = Continuum(len(projection.free), tuple(equations), projection.is_exact)
        for sample in samples(projection.cuts, projection.free, deadline):
            fixed = [ring.context.gen(j) * value.q - value.p for j, value in sample.items()]
            for fibre in filter(is_finite, components([*basis, *fixed], deadline, set())):
                for point in self._points(fibre):
                    yield Solution(point, continuum, within)
        for cut in projection.cuts:
            for part in components([*basis, cut], deadline, self._seen):
                yield from self._solutions(part, (*within, continuum))

    def _points(self, basis: list[Polynomial]) -> Iterator[Point]:
        ring = self._ring
        minimal, coordinates = univariate_form(basis, self._deadline)
        for modulus, _ in minimal.factor()[1]:
            self._deadline.check()
            own = [each % modulus for each in coordinates]
            with ctx.workprec(precision_for(modulus, *own)):
                thetas = real_roots(modulus)
            roots = {u: (q, t) for (u, q), t in zip(ring.roots.items(), own[1:], strict=False)}
            elements = dict(zip(ring.variables, own[1 + len(roots) :], strict=True))
            for theta in thetas:
                field = NumberField(modulus, theta, dict(elements), roots)
                if not any(field.ball(t) < 0 for _, t in roots.values()):
                    balls = {x: field.ball(each) for x, each in elements.items()}
                    yield Point(balls, self._deadline, field=field)


def _without(polynomial: Polynomial, divisor: Polynomial) -> Polynomial:
    while polynomial != 0 and not polynomial.gcd(divisor).is_constant():
        polynomial = polynomial / divisor
    return polynomial
