"""Whether a KKT point is a local minimum, a local maximum or neither.

Each test answers "is this a local minimum of sign · f?" with True, False or None for "cannot tell".
"""

import math
from contextlib import suppress
from itertools import islice, product

import sympy as sp

from duality.analysis.kkt_points.balls import Undefined
from duality.analysis.kkt_points.examination import FeasiblePoint
from duality.analysis.kkt_points.linear_algebra import (
    Cone,
    combination,
    cone,
    dot,
    least_sign,
    null_space,
    transposed,
)
from duality.analysis.kkt_points.program import Matrix, Vector
from duality.analysis.kkt_points.series import Series

#: The highest derivative that is tried, the most lines, and the most terms of a polynomial.
_MAX_ORDER, _MAX_LINES, _MAX_TERMS = 10, 30, 500


def kind_of(point: FeasiblePoint, sense: int, dimension: int) -> str:
    """Return the kind, for the user's objective. The point is on a continuum of this dimension."""
    answers, doubts = list[bool | None](), point.at.doubts
    for sign, name in (1, "minimum"), (-1, "maximum"):
        answers.append(None)
        with suppress(Undefined):
            answers[-1] = _is_minimum(point, sign, dimension)
        if point.at.doubts > doubts:
            break
        if answers[-1]:
            return name if sense > 0 else {"minimum": "maximum", "maximum": "minimum"}[name]
    return "saddle" if answers == [False, False] and point.at.doubts == doubts else "undecided"


def is_strict_minimum(point: FeasiblePoint) -> bool:
    """Return whether the second-order sufficient conditions hold."""
    with suppress(Undefined):
        tests = (SecondOrder(point, 1, each) for each in point.multipliers)
        return not point.is_at_kink and any(each.least > 0 for each in tests)
    return False


def _is_minimum(point: FeasiblePoint, sign: int, dimension: int) -> bool | None:
    if sign > 0 and point.program.is_convex:
        return True
    multipliers = point.multipliers if sign > 0 else point.multipliers_for(-1)
    # A descent direction proves nothing on an edge, since it may leave the domain.
    is_inside = not point.edges
    if not multipliers:
        return False if is_inside and point.is_qualified else None
    if point.is_at_kink:
        return None
    tests = [SecondOrder(point, sign, each) for each in multipliers]
    if any(each.least > 0 for each in tests):
        return True
    if not is_inside or (point.curved and not point.is_regular):
        return None
    test = tests[0]
    if test.least < 0:
        return False
    if point.is_regular and not test.weak and test.flat == dimension > 0:
        # The Hessian is positive across a smooth set of KKT points, on which f is constant.
        return True
    if test.is_quadratic or test.has_only_positive_terms():
        return True
    if point.is_regular and (answer := test.along_the_flat_direction()) is not None:
        return answer
    return False if not point.curved and test.descends_on_a_line() else None


class SecondOrder:
    """The Hessian of the Lagrangian on the critical cone, and what to try where it is singular."""

    def __init__(self, point: FeasiblePoint, sign: int, multipliers: Vector) -> None:
        self._point, self._at, self._x = point, point.at, point.program.variables
        objective, *functions = (own[0] for own in point.pieces)
        self._objective, program = sign * objective, point.program
        free = len(program.equalities)
        is_strong = [k < free or self._at.sign(m) > 0 for k, m in enumerate(multipliers)]
        strong = [k for k, flag in enumerate(is_strong) if flag]
        #: The gradients of the active inequalities whose multipliers are 0.
        self.weak = [row for row, flag in zip(point.normals, is_strong, strict=True) if not flag]
        self._normals = [point.normals[k] for k in strong]
        self._functions = [functions[k] for k in strong]
        self._multipliers = [multipliers[k] for k in strong]
        self._cone = cone(self._at, self._normals, self.weak, len(self._x))
        self.least, self.flat, self._hessian = 1, 0, Matrix()
        if self._cone.lines or self._cone.rays:
            parts = [program.hessian(each) for each in (objective, *self._functions)]
            weights = [sp.Integer(sign), *self._multipliers]
            self._hessian = [
                [self._at.simple(dot(weights, entries)) for entries in zip(*rows, strict=True)]
                for rows in zip(*parts, strict=True)
            ]
            self.least, self.flat = least_sign(self._at, self._hessian, self._cone)

    @property
    def is_quadratic(self) -> bool:
        """Whether it is a QP near the point, for which the necessary conditions suffice."""
        program = self._point.program
        slopes = program.gradient(self._point.pieces[0][0])
        return not self._point.curved and all(map(program.is_affine, slopes))

    def has_only_positive_terms(self) -> bool:
        """Return whether L is a polynomial whose lowest terms about the point cannot be negative.

        Any other term must be a multiple of one of those. Where the rows are affine and regular,
        only the critical cone matters, and the coordinates along its rays are nonnegative.
        """
        is_flat = self._point.is_regular and not self._point.curved
        lines, rays = self._cone if is_flat else (sp.eye(len(self._x)).tolist(), [])
        steps = [sp.Dummy(real=True) for _ in (*lines, *rays)]
        columns = zip(self._x, transposed([*lines, *rays]), strict=True)
        shift = {x: self._at.simple(x) + dot(steps, own) for x, own in columns}
        own = [self._objective, *self._functions]
        if not all(f.is_polynomial(*self._x) for f in own):
            return False
        if math.comb(len(self._x) + max(map(_degree, own)), len(self._x)) > _MAX_TERMS:
            return False
        shifted = dot([sp.S.One, *self._multipliers], [f.xreplace(shift) for f in own])
        signs = {m: self._at.sign(a) for m, a in sp.Poly(shifted, *steps).terms() if sum(m) > 1}
        good = [m for m, s in signs.items() if s > 0 and not any(k % 2 for k in m[: len(lines)])]
        return all(any(all(map(int.__le__, g, m)) for g in good) for m, s in signs.items() if s)

    def descends_on_a_line(self) -> bool:
        """Try some directions of the critical cone, which are feasible if the rows are affine."""
        lines, rays = self._cone
        choices = product(*[(0, 1, -1)] * len(lines), *[(0, 1)] * len(rays))
        columns = transposed([*lines, *rays])
        for weights in islice(choices, 1, _MAX_LINES):
            path = {x: [x, dot(weights, own)] for x, own in zip(self._x, columns, strict=True)}
            higher = Series(self._at, path, _MAX_ORDER)(self._objective)[2:]
            if next(filter(None, map(self._at.sign, higher)), 0) < 0:
                return True
        return False

    def along_the_flat_direction(self) -> bool | None:
        """Decide by higher derivatives, if the Hessian is singular in just one tangent direction z.

        Let v(t) be the least f where zᵀ(x − x*) = t and the strong rows are 0. The multiplier of
        the new equation is −v′(t), and its series in t comes term by term from the KKT equations.
        """
        at, n, normals = self._at, len(self._x), self._normals
        if least_sign(at, self._hessian, Cone(null_space(at, normals, n), [])) != (0, 1):
            return None
        blank = [sp.S.Zero] * len(normals)
        bordered = [[*row, *(g[j] for g in normals)] for j, row in enumerate(self._hessian)]
        bordered += [[*row, *blank] for row in normals]
        (first,) = null_space(at, bordered, len(bordered))
        z = first[:n]
        border = [*z, *blank]
        columns = [
            *([*row, a] for row, a in zip(bordered, border, strict=True)),
            [*border, sp.S.Zero],
        ]
        names = [sp.Dummy(real=True) for _ in normals]
        slopes = transposed(
            [*map(self._point.program.gradient, (self._objective, *self._functions))]
        )
        equations = [*(dot([sp.S.One, *names], own) for own in slopes), *self._functions]
        starts = zip((*self._x, *names), (*self._x, *self._multipliers), first, strict=True)
        path = {name: [start, slope] for name, start, slope in starts}
        for order in range(2, _MAX_ORDER):
            series = Series(at, path, order)
            terms = (series(each)[order] for each in equations)
            step = combination(
                at, columns, [*(-each for each in terms), sp.S.Zero], is_in_span=True
            )
            if step is None:
                return None
            if slope := -at.sign(step[-1]):
                return self._is_blocked([s for s in (1, -1) if slope * s ** (order + 1) < 0], z)
            path = {name: [*path[name], a] for name, a in zip(path, step, strict=False)}
        return None

    def _is_blocked(self, sides: list[int], z: Vector) -> bool | None:
        """Return whether a weak row forbids each of these multiples of z, along which f falls."""
        signs = [self._at.sign(dot(row, z)) for row in self.weak]
        worst = [max((side * each for each in signs), default=-1) for side in sides]
        return False if -1 in worst else None if 0 in worst else True


def _degree(polynomial: sp.Expr) -> int:
    """Return a bound on the total degree, without expanding."""
    if polynomial.is_Symbol or not polynomial.free_symbols:
        return int(polynomial.is_Symbol)
    if polynomial.is_Pow:
        return int(polynomial.exp) * _degree(polynomial.base)
    degrees = [*map(_degree, polynomial.args)]
    return max(degrees) if polynomial.is_Add else sum(degrees)
