"""Solve what can be solved of a system by hand: factor, isolate one unknown, and substitute.

No step loses a solution. A step may add some, so each is later tested on the first equations.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import sympy as sp

from duality.analysis.kkt_points.balls import Undefined, sign_of
from duality.analysis.kkt_points.intervals import Box, Empty, Ranges
from duality.analysis.kkt_points.point import is_plainly_zero
from duality.analysis.kkt_points.polynomials import Ring, factors
from duality.analysis.kkt_points.program import Vector
from duality.runtime.deadline import Deadline, GaveUp

#: No step is taken on a system of more nodes than this, and no more periods are listed.
_MAX_NODES, _MAX_PERIODS = 1500, 100
#: The angles, in one period of 2π, at which each function has a given value.
_ANGLES: dict[object, Callable[[sp.Expr], Vector]] = {
    sp.sin: lambda z: [sp.asin(z), sp.pi - sp.asin(z)],
    sp.cos: lambda z: [sp.acos(z), -sp.acos(z)],
    sp.tan: lambda z: [sp.atan(z), sp.atan(z) + sp.pi],
}


@dataclass(frozen=True, eq=False)
class Reduced:
    """The equations that remain, in `unknowns`, and a formula in those for every other unknown."""

    equations: Vector
    unknowns: tuple[sp.Symbol, ...]
    formulas: dict[sp.Symbol, sp.Expr]
    #: The divisors that a step took to be nonzero.
    nonzero: tuple[sp.Expr, ...] = ()

    def substituted(self, x: sp.Symbol, value: sp.Expr) -> "Reduced":
        change = {x: value}
        return Reduced(
            [each.xreplace(change) for each in self.equations],
            tuple(each for each in self.unknowns if each != x),
            {y: each.xreplace(change) for y, each in self.formulas.items()} | change,
            tuple(each.xreplace(change) for each in self.nonzero),
        )


def eliminate(
    system: Reduced, box: Box, deadline: Deadline, depth: int = 0
) -> Iterator[Reduced | str]:
    """Yield systems that together have all its solutions in the box, or why some may be missing."""
    deadline.check()
    parts = [*system.equations, *system.formulas.values()]
    if 0 in system.nonzero or any(each.has(sp.nan, sp.zoo, sp.I, sp.oo) for each in parts):
        return
    if depth > 60 or _is_longer(system.equations, _MAX_NODES):
        yield system
        return
    choices = [
        own for each in system.equations if (own := _choices(each, system, deadline)) is not None
    ]
    choices.sort(key=len)
    if choices and not choices[0]:
        return
    system = replace(system, equations=list(dict.fromkeys(sp.Mul(*own) for own in choices)))
    branches: Sequence[Reduced | str] | None
    if choices and len(choices[-1]) > 1:
        rest = [sp.Mul(*own) for own in choices[:-1]]
        branches = [replace(system, equations=[*rest, each]) for each in choices[-1]]
    elif (branches := _step(system, box)) is None:
        yield system
        return
    for each in branches:
        yield from [each] if isinstance(each, str) else eliminate(each, box, deadline, depth + 1)


def _is_longer(equations: Vector, limit: int) -> bool:
    """Return whether they have more nodes than this, without visiting more."""
    every = (node for each in equations for node in sp.preorder_traversal(each))
    return next(islice(every, limit, None), None) is not None


def _choices(equation: sp.Expr, system: Reduced, deadline: Deadline) -> Vector | None:
    """Return the factors of which one must be 0, or None if the equation always holds."""
    if not equation.free_symbols:
        try:
            if sign_of(equation):
                return []
        except Undefined:
            return []
        return None if is_plainly_zero(equation) else [equation]
    try:
        ring = Ring(system.unknowns, [equation], deadline)
        above = ring.fraction(equation)[0]
        divisors = factors(*ring.divisors)
        found = [ring.expression(each) for each in factors(above) if each not in divisors]
    except GaveUp:
        return [equation]
    if above == 0 or 0 in found:
        return None
    # The base of a power whose exponent varies is positive, unless the exponent is.
    found = [u for u in found if not u.is_Pow or u.exp.is_number or u.exp.is_positive]
    found = [u.base if u.is_Pow and u.exp.is_positive else u for u in found]
    return [
        u
        for u in found
        if not (u.is_positive or u.is_negative or u in system.nonzero or -u in system.nonzero)
    ]


def _step(system: Reduced, box: Box) -> Sequence[Reduced | str] | None:
    """Return the branches of the simplest step that applies."""
    linear: list[tuple[bool, bool, int, sp.Expr, sp.Symbol, sp.Expr, sp.Expr]] = []
    for equation in sorted(system.equations, key=sp.count_ops):
        for x in (x for x in system.unknowns if equation.has(x)):
            b, rest = equation.as_independent(x, as_Add=True)
            a = sp.Add(*(term / x for term in sp.Add.make_args(rest)))
            if not a.has(x):
                linear.append(
                    (not x.is_Dummy, bool(a.free_symbols), len(linear), equation, x, a, b)
                )
    if not linear or min(linear)[:2] == (True, True):
        for equation in system.equations:
            if (options := _inverted(equation, system.unknowns, box)) is not None:
                rest = [each for each in system.equations if each != equation]
                return [
                    o if isinstance(o, str) else replace(system, equations=[*rest, o])
                    for o in options
                ]
    if not linear:
        return None
    *_, equation, x, a, b = min(linear)
    rest = [each for each in system.equations if each != equation]
    solved = replace(system, equations=rest, nonzero=(*system.nonzero, a)).substituted(x, -b / a)
    return [solved, replace(system, equations=[*rest, a, b])]


def _inverted(
    equation: sp.Expr, unknowns: Sequence[sp.Symbol], box: Box
) -> Sequence[sp.Expr | str] | None:
    """Return simpler equations of which one holds, if this is a known a·p + b·q + … = 0."""
    weights: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(equation):
        weight, core = term.as_independent(*unknowns, as_Add=False)
        weights[core] = weights.get(core, 0) + weight
    c = weights.pop(sp.S.One, sp.S.Zero)
    if not weights or not all(map(sign_of, weights.values())) or sign_of(c) is None:
        return None
    (p, a), *others = sorted(weights.items(), key=lambda pair: -pair[0].count_ops())
    if not others:
        return _preimages(p, -c / a, box)
    if all(isinstance(each, sp.log) for each in weights):
        return [p.args[0] - sp.exp(-c / a) * sp.Mul(*(q.args[0] ** (-b / a) for q, b in others))]
    if len(others) > 1:
        return None
    ((q, b),) = others
    if c == 0 and isinstance(ratio := sp.powsimp(p / q), sp.exp) and p.is_positive:
        return _preimages(ratio, -b / a, box)
    if p == q**2 and (sign := sign_of(discriminant := b**2 - 4 * a * c)) is not None:
        return [q - (s * sp.sqrt(discriminant) - b) / (2 * a) for s in (1, -1) if sign >= 0]
    return None


def _preimages(node: sp.Expr, value: sp.Expr, box: Box) -> Sequence[sp.Expr | str] | None:
    """Return equations in the node's argument, of which one holds where the node has this value."""
    sign = sign_of(value)
    if isinstance(node, sp.exp):
        return [node.args[0] - sp.log(value)] if sign == 1 else []
    if isinstance(node, sp.log):
        return [node.args[0] - sp.exp(value)]
    if node.is_Pow and node.exp.is_Rational and sign:
        root = (sign * value) ** (1 / node.exp)
        if node.exp.is_odd:
            return [node.base - sign * root]
        return [node.base - s * root for s in (1, -1)[: 1 + node.exp.is_Integer] if sign > 0]
    beyond = -1 if isinstance(node, sp.tan) else sign_of(value**2 - 1)
    if node.func not in _ANGLES or beyond is None:
        return None
    try:
        low, high = Ranges(box)(node.args[0])
    except Empty:
        return []
    if beyond > 0:
        return []
    angles = _ANGLES[node.func](value)
    missed: list[sp.Expr | str] = []
    if not high - low < 2 * math.pi * _MAX_PERIODS:
        centre = min(max(0.0, low), high)
        low, high = max(low, centre - 7), min(high, centre + 7)
        missed = ["the equations are periodic, and only a few periods were searched"]
    turns = range(math.floor(low / (2 * math.pi)) - 1, math.ceil(high / (2 * math.pi)) + 2)
    found = dict.fromkeys(angle + 2 * sp.pi * k for k in turns for angle in angles)
    slack = 1e-6 * (1 + abs(low) + abs(high))
    return missed + [node.args[0] - z for z in found if low - slack <= float(z) <= high + slack]
