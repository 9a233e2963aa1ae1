"""Exact arithmetic in Q(θ), for a real root θ of an irreducible polynomial."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any

import sympy as sp
from flint import ctx, fmpq, fmpq_mat, fmpq_poly

from duality.analysis.kkt_points.balls import PRECISION

#: Beyond this degree, or this many bits in a coefficient, SymPy is too slow with a root.
_MAX_DEGREE, _MAX_BITS = 24, 128


class NotInField(Exception):
    """An expression is not a rational function of the elements that are known."""


def real_roots(polynomial: Any) -> list[Any]:
    """Return disjoint balls around the real roots, in increasing order."""
    roots = (root.real for root, _ in polynomial.complex_roots() if root.imag.is_zero())
    return sorted(roots, key=lambda root: root.mid())


def precision_for(*polynomials: Any) -> int:
    """Return a precision at which these polynomials can be evaluated despite cancellation."""
    return PRECISION + 4 * max(int(p.numer().height_bits() + p.degree()) for p in polynomials)


@dataclass(frozen=True, eq=False)
class NumberField:
    """`elements` has the values of symbols as polynomials in θ, and gains those of expressions.

    `roots` gives, for a base u, an index q and the value of the q-th root of u.
    """

    modulus: Any
    theta: Any
    elements: dict[sp.Expr, Any]
    roots: dict[sp.Expr, tuple[int, Any]]

    def element(self, node: sp.Expr) -> Any:
        if node not in self.elements:
            self.elements[node] = self._computed(node)
        return self.elements[node]

    def _computed(self, node: sp.Expr) -> Any:
        if node.is_Rational:
            return fmpq_poly([fmpq(node.p, node.q)])
        if node.is_Add:
            return sum(map(self.element, node.args))
        if node.is_Mul:
            return reduce(self._times, map(self.element, node.args))
        if not (node.is_Pow and node.exp.is_Rational):
            raise NotInField
        index, base = self.roots.get(node.base, (1, None))
        if node.exp.is_Integer:
            index, base = 1, self.element(node.base)
        if index % node.exp.q or (node.exp < 0 and base.is_zero()) or abs(node.exp) > 1000:
            raise NotInField
        base = base.xgcd(self.modulus)[1] if node.exp < 0 else base
        return reduce(self._times, [base] * abs(int(node.exp * index)))

    def _times(self, left: Any, right: Any) -> Any:
        return left * right % self.modulus

    def ball(self, element: Any) -> Any:
        with ctx.workprec(precision_for(element, self.modulus)):
            value = 0 * self.theta
            for coefficient in reversed(element.coeffs()):
                value = value * self.theta + coefficient
            return value

    def number(self, element: Any) -> sp.Expr | None:
        """Return the element as a rational, in radicals or as a root, unless it is too long."""
        if element.degree() < 1:
            return sp.Rational(int(element[0].p), int(element[0].q))
        size, rows = self.modulus.degree(), [element]
        if size > 2 * _MAX_DEGREE:
            return None
        while len(rows) < size:
            rows.append(rows[-1].left_shift(1) % self.modulus)
        minimal = fmpq_mat([[row[j] for j in range(size)] for row in rows]).minpoly()
        return _root([int(a) for a in minimal.numer().coeffs()], self.ball(element))


def _root(coefficients: list[int], near: Any) -> sp.Expr | None:
    """Return the root in this ball of an irreducible polynomial, whose constant comes first."""
    step = math.gcd(*(k for k, a in enumerate(coefficients) if a))
    inner, bits = coefficients[::step], max(abs(a) for a in coefficients).bit_length()
    if len(inner) > 3:
        step, inner = 1, coefficients
    if len(inner) > _MAX_DEGREE + 1 or bits > (_MAX_BITS if len(inner) > 3 else 4 * _MAX_BITS):
        return None
    places = [k for k, root in enumerate(real_roots(fmpq_poly(inner))) if root.overlaps(near**step)]
    if len(places) != 1:
        return None
    if len(inner) > 3:
        return sp.CRootOf(sp.Poly(inner[::-1], sp.Symbol("t")), places[0])
    if len(inner) == 2:
        power = sp.Rational(-inner[0], inner[1])
    else:
        c, b, a = inner
        power = (-b + (2 * places[0] - 1) * sp.sqrt(b * b - 4 * a * c)) / (2 * a)
    if step == 1:
        return power
    size = sp.root(power if near**step > 0 else -power, step)
    return size if near > 0 else -size
