"""Bounds from exact witnesses that the proof checker accepts, perhaps after facial reduction.

A program with no interior may have no dual point that reaches its optimum. Then a multiplier z in
the dual cone with Aᵀz = 0 and bᵀz = 0 *exposes a face*: every feasible slack s has zᵀs = 0, and so
meets some equations (Borwein and Wolkowicz, 1981). With those added, the dual bounds p* itself.

Bounds depend on these faces being right, so they are derived here in rationals, and share no code
with the approximate faces in `conic/cones`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from flint import fmpq

from duality.judge.evidence import Basis, Bound
from duality.judge.points import PrimalPoint
from duality.judge.proof import checker
from duality.judge.proof.checker import ZERO, Cone, Program, Svm, Vector, combination, dot

#: A weight for each of a cone's slacks, and whether their sum is = 0 or <= 0.
_Condition = tuple[Mapping[int, fmpq | int], str]


@dataclass(frozen=True, eq=False)
class Exposing:
    """Multipliers that expose a face, with the evidence that their matrices are PSD."""

    multipliers: Vector
    bases: dict[int, checker.Basis]


class Checked:
    """lower <= optimum <= upper in the problem's own sense, as the checker finds it.

    The witnesses are for the program on the face that `faces` expose in turn.
    """

    def __init__(
        self, problem: Program | Svm, witnesses: Any, faces: Sequence[Exposing] = ()
    ) -> None:
        for each in faces:
            assert isinstance(problem, Program)
            problem = on_face(problem, each)
        self.lower, self.upper = checker.bounds(problem, witnesses)
        self._is_maximized = isinstance(problem, Program) and problem.sense == "maximize"
        self._is_relaxed = bool(faces)

    def bounds(
        self, point: PrimalPoint | None = None, is_as_written: bool = True
    ) -> tuple[Bound, Bound]:
        """Return the lower and the upper bound on the minimized objective.

        `point` is the upper bound's witness, in floats. Unless the program was translated from the
        user's own expressions (`is_as_written`), its data is rounded, and the bounds are not exact.
        """
        low, high = (-self.upper, -self.lower) if self._is_maximized else (self.lower, self.upper)
        if self._is_relaxed:
            high = float("inf")
        if any(isinstance(end, Fraction) and abs(end) > 1e308 for end in (low, high)):
            low, high = -float("inf"), float("inf")
        basis = Basis.EXACT if is_as_written else Basis.ROUNDING
        return Bound(float(low), basis), Bound(float(high), basis, 0.0, point)


def on_face(p: Program, z: Exposing) -> Program:
    """Restrict p to the face that z exposes, which keeps every feasible point.

    Raises Invalid unless z exposes a face.
    """
    with checker.in_balls():
        slopes, right = checker.combined(p, z.multipliers, z.bases)
    if slopes or right != 0:
        raise checker.Invalid("the multipliers expose no face")
    rows = [(a, "=" if z.multipliers.get(i) else kind, b) for i, (a, kind, b) in enumerate(p.rows)]
    cones, start = [], len(p.rows)
    for cone in p.cones:
        own = [z.multipliers.get(start + i, ZERO) for i in range(len(cone.rows))]
        start += len(own)
        if not any(own):
            cones.append(cone)
            continue
        if cone.kind == "semidefinite":
            conditions, rest = _matrix_face(cone, own)
            cones += [rest] if rest.rows else []
        else:
            conditions = list(_small_face(cone, own))
        constants = {k: b for k, (_, b) in enumerate(cone.rows)}
        for weights, kind in conditions:
            a = combination((-w, cone.rows[k][0]) for k, w in weights.items())
            rows.append((a, kind, -dot({k: fmpq(w) for k, w in weights.items()}, constants)))
    return replace(p, rows=rows, cones=tuple(cones))


def _matrix_face(cone: Cone, z: list[fmpq]) -> tuple[list[_Condition], Cone]:
    """Return Su = 0 for each u in the range of Z, and the cone of S without their pivots."""
    echelon, rank = checker.symmetric(z, fmpq(1, 2)).rref()
    kernel, n = echelon.tolist()[:rank], checker.order_of(len(z))
    cells = [(i, j) for i in range(n) for j in range(i, n)]
    place = {cell: k for k, (i, j) in enumerate(cells) for cell in ((i, j), (j, i))}
    equations: list[_Condition] = [
        ({place[i, j]: entry for j, entry in enumerate(u) if entry}, "=")
        for u in kernel
        for i in range(n)
    ]
    pivots = {next(j for j, entry in enumerate(u) if entry) for u in kernel}
    kept = [row for cell, row in zip(cells, cone.rows, strict=True) if pivots.isdisjoint(cell)]
    return equations, cone._replace(rows=kept)


def _small_face(cone: Cone, z: list[fmpq]) -> Iterator[_Condition]:
    """Yield the conditions for any other cone's face: a quadrant, a ray, or 0.

    The face is 0 if z is inside the dual cone. Interval arithmetic cannot show equality, so the
    checker accepts a z on a curved edge only where no exponential or logarithm is left to round.
    """
    signs: dict[int, int] = {}
    ray: list[fmpq] | None = None
    if cone.kind == "second-order":
        is_edge = z[0] ** 2 == sum((each**2 for each in z[1:]), ZERO)
        ray = [fmpq(1), *(-each / z[0] for each in z[1:])] if is_edge else None
    elif cone.kind == "exponential" and z[0] == 0:
        signs = {0: 1} if z[2] else {0: 1, 2: -1}
    elif cone.kind == "exponential":
        ray = [ZERO, fmpq(1), fmpq(1)] if z[0] == z[1] == -z[2] else None
    elif z[2] == 0:
        signs = {k: -1 for k in (0, 1) if z[k] == 0}
    elif z[0] / cone.share == z[1] / (1 - cone.share) == abs(z[2]):
        ray = [fmpq(1), fmpq(1), -z[2] / abs(z[2])]
    if ray is None:
        for k in range(len(z)):
            yield {k: signs.get(k, 1)}, "<=" if k in signs else "="
        return
    lead = ray.index(fmpq(1))
    yield {lead: -1}, "<="
    for k in sorted(set(range(len(z))) - {lead}):
        yield {k: fmpq(1), lead: -ray[k]}, "="
