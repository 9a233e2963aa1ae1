"""Taylor series of expressions along a path through a point."""

from collections.abc import Mapping
from functools import reduce

import sympy as sp

from duality.analysis.kkt_points.linear_algebra import dot
from duality.analysis.kkt_points.point import Point
from duality.analysis.kkt_points.program import Vector


class Series:
    """The coefficients of 1, t, … up to t^order, given the first few for each symbol."""

    def __init__(self, at: Point, path: Mapping[sp.Expr, Vector], order: int) -> None:
        self._at, self._size = at, order + 1
        self._known = {x: self._padded(own) for x, own in path.items()}

    def _padded(self, first: Vector) -> Vector:
        return [*map(self._at.simple, first), *[sp.S.Zero] * (self._size - len(first))]

    def __call__(self, node: sp.Expr) -> Vector:
        if node not in self._known:
            self._known[node] = self._padded(self._computed(node))
        return self._known[node]

    def _times(self, a: Vector, b: Vector) -> Vector:
        self._at.deadline.check()
        return self._padded([dot(a[: k + 1], b[k::-1]) for k in range(self._size)])

    def _computed(self, node: sp.Expr) -> Vector:
        if not node.free_symbols:
            return [node]
        if node.is_Add:
            return [sp.Add(*terms) for terms in zip(*map(self, node.args), strict=True)]
        if node.is_Mul:
            return reduce(self._times, map(self, node.args))
        u = sp.Dummy(real=True)
        if node.is_Pow and node.exp.free_symbols:
            outer, inner = sp.exp(u), node.exp * sp.log(node.base)
        else:
            outer, inner = node.func(u, *node.args[1:]), node.args[0]
        # f(a + d) = Σ f⁽ᵏ⁾(a) dᵏ / k!
        start, *rest = self(inner)
        total, power = self._padded([]), self._padded([sp.S.One])
        for k in range(1, self._size + 1):
            weight = self._at.simple(outer.xreplace({u: start}))
            total = [a + weight * b for a, b in zip(total, power, strict=True)]
            if (outer := outer.diff(u) / k) == 0:
                break
            power = self._times(power, [sp.S.Zero, *rest])
        return total
