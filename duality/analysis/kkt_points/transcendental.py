"""Solve equations that are not polynomial: by elimination, and then by enclosing what is left."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

import sympy as sp

from duality.analysis.kkt_points.algebraic import UNSEARCHED
from duality.analysis.kkt_points.balls import Balls, Undefined, as_fraction
from duality.analysis.kkt_points.elimination import Reduced, eliminate
from duality.analysis.kkt_points.intervals import Box
from duality.analysis.kkt_points.krawczyk import SmoothSystem
from duality.analysis.kkt_points.point import Point, is_plainly_zero
from duality.analysis.kkt_points.program import Vector
from duality.analysis.kkt_points.solutions import Continuum, Finding, Solution
from duality.runtime.deadline import Deadline

#: The number of starts for Newton's method, for each unknown.
_STARTS = 8
#: A root is recognized if it is one of these functions of a short fraction. Each has its inverse.
_FORMS: list[tuple[Any, Any]] = [
    (lambda r: r, lambda z: z),
    (lambda r: r * sp.pi, lambda z: z / z.pi()),
    (sp.log, lambda z: z.exp()),
    (sp.exp, lambda z: z.log()),
    (lambda r: sp.sign(r) * sp.sqrt(abs(r)), lambda z: z * abs(z)),
    (lambda r: r + sp.log(2), lambda z: z - z.const_log2()),
    (lambda r: r - sp.log(2), lambda z: z + z.const_log2()),
    (lambda r: r * sp.E, lambda z: z / z.const_e()),
    (sp.atan, lambda z: z.tan()),
]


#: Solves equations exactly, or returns None if it cannot.
ExactMethod = Callable[[Vector], list[Finding] | None]


class TranscendentalSystem:
    """Equations in the box's unknowns, to be solved in the box and where all `limits` are <= 0.

    An unknown that is a Dummy is a multiplier.
    """

    def __init__(
        self, equations: Vector, limits: Vector, box: Box, exactly: ExactMethod, deadline: Deadline
    ) -> None:
        self._unknowns, self._equations, self._limits = tuple(box), equations, limits
        self._box, self._exactly, self._deadline = box, exactly, deadline

    def solutions(self, is_thorough: bool = True) -> Iterator[Finding]:
        """Yield the solutions. Unless `is_thorough`, a few runs of Newton's method must do."""
        whole = Reduced(self._equations, self._unknowns, {})
        for each in eliminate(whole, self._box, self._deadline):
            if isinstance(each, str):
                yield each
            elif (
                each.unknowns
                and (found := self._exactly([*each.equations, *_solved(each)])) is not None
            ):
                yield from found
            elif len(each.equations) < len(each.unknowns) or any(
                not any(f.has(x) for f in each.equations) for x in each.unknowns
            ):
                yield from self._sampled(each)
            elif each.unknowns:
                yield from self._enclosed(each, is_thorough)
            else:
                yield from self._solution(each, [], is_proved=False)

    def _sampled(self, system: Reduced) -> Iterator[Finding]:
        """Try a few values of the unknowns that the equations leave free."""
        for each in (each for each in system.equations if len(each.free_symbols) == 1):
            (x,) = each.free_symbols
            alone = SmoothSystem([each], [x], [], self._deadline)
            if not any(alone.search((self._box[x],))) and not alone.undecided:
                return
        yield UNSEARCHED
        used = [x for x in system.unknowns if any(f.has(x) for f in system.equations)]
        free = [x for x in system.unknowns if x not in used[: len(system.equations)]]
        continuum = None
        if not system.equations and not any(x.is_Dummy for x in free):
            continuum = Continuum(len(free), tuple(_solved(system)), is_cell=False)
        for values in islice(product(*(_inside(*self._box[x]) for x in free)), 9):
            fixed = system
            for x, value in zip(free, values, strict=True):
                fixed = fixed.substituted(x, value)
            found = (
                self._enclosed(fixed, False) if fixed.unknowns else self._solution(fixed, [], False)
            )
            yield from (Solution(f.point, continuum) for f in found if isinstance(f, Solution))

    def _enclosed(self, system: Reduced, is_thorough: bool) -> Iterator[Finding]:
        limits = [each.xreplace(system.formulas) for each in self._limits]
        smooth = SmoothSystem(system.equations, system.unknowns, limits, self._deadline)
        box = tuple(self._box[x] for x in system.unknowns)
        is_square = len(system.equations) == len(box)
        ends = []
        if is_thorough:
            for root in smooth.search(box):
                yield from self._solution(
                    _recognized(system, root, 1e-40) or system, root, is_square
                )
            if not smooth.undecided:
                return
            near = [each for each in smooth.undecided if all(b - a < 1e-3 for a, b in each)]
            ends = [
                smooth.newton([(a + b) / 2 for a, b in each])
                for each in near[:: len(near) // 8 + 1]
            ]
        is_bounded = all(math.isfinite(high - low) for low, high in box)
        yield (
            "a root may be multiple, or the search of the region was too long"
            if is_bounded
            else "the equations were not solved exactly, and the region is not known to be bounded"
        )
        seen = set()
        for root, is_certain in (
            *ends,
            *smooth.from_starts(box, _STARTS * len(box) if is_thorough else 4),
        ):
            if (key := (is_certain, *(f"{float(z):.9f}" for z in root))) not in seen:
                seen.add(key)
                exact = _recognized(system, root, 1e-40 if is_certain else 1e-5)
                if exact or is_certain:
                    yield from self._solution(exact or system, root, is_square)

    def _solution(self, system: Reduced, root: Sequence[Any], is_proved: bool) -> Iterator[Finding]:
        """Yield the point if it solves the first equations. `is_proved` says so of the system's."""
        known = dict(zip(system.unknowns, root, strict=False))
        inner = Point(known, self._deadline)
        point = inner
        try:
            balls = {x: inner.ball(value) for x, value in system.formulas.items()}
            point = Point(known | balls, self._deadline, system.formulas)
            if any(map(point.is_clearly_nonzero, self._equations)):
                return
        except Undefined:
            if inner.doubts or point.doubts:
                yield "a solution is too near the edge of a domain to tell whether it is inside"
            return
        if (is_proved or not system.equations) and not inner.doubts:
            point.zeros.update(self._equations)
        if not any(map(point.sign, self._equations)):
            yield Solution(point)


def _solved(system: Reduced) -> Vector:
    """Return the formulas of the variables, as equations."""
    return [x - value for x, value in system.formulas.items() if not x.is_Dummy]


def _inside(low: float, high: float) -> list[sp.Rational]:
    """Return a few short fractions in an interval."""
    centre = min(max(0.0, low), high)
    low, high = max(low, centre - 4), min(high, centre + 4)
    shares = (0.5, 0.25, 0.875)
    return [sp.Rational(low + s * (high - low)).limit_denominator(1000) for s in shares]


def _recognized(system: Reduced, root: Sequence[Any], tolerance: float) -> Reduced | None:
    """Return the system with exact values for the root, if substitution proves them."""
    for x, z in zip(system.unknowns, root, strict=True):
        if (value := next(_forms(z, tolerance), None)) is None:
            return None
        system = system.substituted(x, value)
    with suppress(Undefined):
        at = Balls({})
        if all(at.ball(each).contains(0) and is_plainly_zero(each) for each in system.equations):
            return Reduced([], (), system.formulas)
    return None


def _forms(z: Any, tolerance: float) -> Iterator[sp.Expr]:
    for form, inverse in _FORMS if abs(z) < 1e6 else ():
        if (inner := inverse(z)).is_finite() and abs(inner) < 1e6:
            near = as_fraction(inner) if abs(inner) > 1e-60 else sp.S.Zero
            value = form(near.limit_denominator(1000 if tolerance < 1e-20 else 12))
            with suppress(Undefined):
                if abs(Balls({}).ball(value) - z) < tolerance:
                    yield value
