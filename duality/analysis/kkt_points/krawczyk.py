"""Enclose the roots of smooth equations F(x) = 0, and show that a box has no others.

For a box X with centre c, and any matrix Y, every root in X is in Krawczyk's box

    K = c − Y F(c) + (I − Y F′(X))(X − c).

If K is in the interior of X, then X has exactly one root.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, arb_mat
from scipy.linalg import qr

from duality.analysis.kkt_points.balls import Balls, Undefined
from duality.analysis.kkt_points.derivatives import Derivatives
from duality.analysis.kkt_points.intervals import Empty, Interval, Ranges, as_ball, ends
from duality.analysis.kkt_points.program import Vector
from duality.runtime.deadline import Deadline

#: The most boxes that are examined: in a bounded region, and in one that may never be finished.
_MAX_BOXES, _MAX_UNBOUNDED = 20_000, 1200
#: A box is not split once it is this narrow, relative to its place, or this far away.
_NARROW, _FAR = 1e-9, 1e9
#: The relative radius of the ball in which a root is certified.
_RADIUS = 2.0**-190
Sides = tuple[Interval, ...]


class SmoothSystem:
    """At least as many equations as unknowns. Only roots where all `limits` are <= 0 are wanted."""

    def __init__(
        self, equations: Vector, unknowns: Sequence[sp.Symbol], limits: Vector, deadline: Deadline
    ) -> None:
        self._equations, self._unknowns, self._limits = equations, unknowns, limits
        self._jacobian = [*map(Derivatives(unknowns, deadline), equations)]
        self._deadline = deadline
        #: The boxes that `search` could not decide.
        self.undecided: list[Sides] = []

    def _at(self, x: Sequence[Any]) -> Balls:
        return Balls(dict(zip(self._unknowns, x, strict=True)))

    def _linearized(self, x: Sequence[Any]) -> tuple[list[int], Any, Any]:
        """Return n independent equations at x, their values, and their Jacobian's inverse."""
        at, rows = self._at(x), list(range(len(x)))
        slopes = [[at.ball(a).mid() for a in row] for row in self._jacobian]
        if len(slopes) > len(x):
            floats = np.nan_to_num(np.array([[*map(float, row)] for row in slopes]))
            rows = qr(floats.T, pivoting=True)[2][: len(x)].tolist()
        try:
            inverse = arb_mat([slopes[i] for i in rows]).inv().mid()
        except ZeroDivisionError:
            raise Undefined from None
        return rows, arb_mat([[at.ball(self._equations[i])] for i in rows]), inverse

    def _image(self, box: Sequence[Any]) -> list[Any]:
        centre, over = [each.mid() for each in box], self._at(box)
        rows, values, inverse = self._linearized(centre)
        for each in self._equations:
            over.ball(each)
        slopes = arb_mat([[*map(over.ball, self._jacobian[i])] for i in rows])
        offsets = arb_mat([[a - c] for a, c in zip(box, centre, strict=True)])
        identity = arb_mat(np.eye(len(box)).tolist())
        moves = (identity - inverse * slopes) * offsets - inverse * values
        return [c + move for c, move in zip(centre, moves.entries(), strict=True)]

    def _is_unique_in(self, box: Sequence[Any]) -> bool:
        return all(a.contains_interior(k) for a, k in zip(box, self._image(box), strict=True))

    def newton(self, start: Sequence[float]) -> tuple[list[Any], bool]:
        """Return where Newton's method ends, and whether those balls hold exactly one root."""
        x, before = [arb(each) for each in start], None
        for _ in range(50):
            self._deadline.check()
            try:
                _, values, inverse = self._linearized(x)
            except Undefined:
                if before is None:
                    break
                x = [((a + b) / 2).mid() for a, b in zip(x, before, strict=True)]
                continue
            steps, before = (inverse * values).mid().entries(), x
            size = max(abs(float(d)) / (1 + abs(float(a))) for a, d in zip(x, steps, strict=True))
            if not size < 1e30:
                break
            x = [(a - d / max(1.0, size / 2)).mid() for a, d in zip(x, steps, strict=True)]
            if size < _RADIUS / 1000:
                box = [arb(a, _RADIUS * (1 + abs(float(a)))) for a in x]
                with suppress(Undefined):
                    return box, self._is_unique_in(box)
                break
        return x, False

    def from_starts(self, box: Sides, count: int) -> Iterator[tuple[list[Any], bool]]:
        """Yield the results of Newton's method from seeded points of the box."""
        rng = np.random.default_rng(0)
        for k in range(count):
            reach = 2.0 * 3 ** (k % 4)
            near = ((min(max(0.0, low), high), low, high) for low, high in box)
            yield self.newton(
                [rng.uniform(max(a, c - reach), min(b, c + reach)) for c, a, b in near]
            )

    def search(self, whole: Sides) -> Iterator[list[Any]]:
        """Yield balls around the roots in the box, except those in the boxes left `undecided`."""
        waiting = deque([whole])
        is_bounded = all(math.isfinite(high - low) for low, high in whole)
        for _ in range(_MAX_BOXES if is_bounded else _MAX_UNBOUNDED):
            self._deadline.check()
            if not waiting or len(self.undecided) > 50:
                break
            if self._is_excluded(box := waiting.popleft()):
                continue
            if all(math.isfinite(high - low) for low, high in box):
                # A wider box is tested, since a root may be on a side of this one.
                wide = [arb(b.mid(), 1.1 * b.rad() + 1e-12) for b in map(as_ball, box)]
                with suppress(Undefined):
                    image = self._image(wide)
                    pairs = zip(box, map(ends, image), strict=True)
                    box = tuple((max(a, c), min(b, d)) for (a, b), (c, d) in pairs)
                    if any(low > high for low, high in box):
                        continue
                    if all(a.contains_interior(k) for a, k in zip(wide, image, strict=True)):
                        root, is_certain = self.newton([*map(float, image)])
                        if is_certain and all(map(arb.contains, wide, root)):
                            yield root
                            continue
            if halves := _halves(box):
                waiting += halves
            else:
                self.undecided.append(box)
        self.undecided += waiting

    def _is_excluded(self, box: Sides) -> bool:
        sides = dict(zip(self._unknowns, box, strict=True))
        ranges = Ranges(sides)
        try:
            if any(low > 0 or high < 0 for low, high in map(ranges, self._equations)):
                return True
            is_continuous = ranges.is_continuous
            if any(ranges(each)[0] > 0 for each in self._limits):
                return True
        except Empty:
            return True
        if not is_continuous or all(math.isfinite(high - low) for low, high in box):
            return False
        rows = zip(self._equations, self._jacobian, strict=True)
        return any(self._keeps_sign(f, row, sides, s) for f, row in rows for s in (1, -1))

    def _keeps_sign(self, f: sp.Expr, slopes: Vector, box: dict[Any, Interval], sign: int) -> bool:
        """Check sign · f > 0, on the lowest face in each variable in which f is monotone."""
        ranges, face = Ranges(box), dict(box)
        with suppress(Empty):
            for x, slope in zip(self._unknowns, slopes, strict=True):
                low, high = ranges(sign * slope)
                end = box[x][0] if low >= 0 else box[x][1] if high <= 0 else math.inf
                face[x] = (end, end) if math.isfinite(end) else box[x]
            return Ranges(face)(sign * f)[0] > 0
        return False


def _halves(box: Sides) -> list[Sides]:
    """Split the side that is widest for its distance from 0. Return nothing if none is worth it."""

    def width(side: Interval) -> float:
        nearest = max(side[0], -side[1], 0.0)
        if math.isinf(side[1] - side[0]):
            return 0.0 if nearest > _FAR else 8 / (1 + math.log1p(nearest))
        return (side[1] - side[0]) / (1 + nearest)

    j = max(range(len(box)), key=lambda j: width(box[j]))
    low, high = box[j]
    if width(box[j]) < _NARROW:
        return []
    if math.isfinite(high - low):
        middle = (low + high) / 2
    else:
        middle = 0.0 if low < 0 < high else 4 * low + 1 if low >= 0 else 4 * high - 1
    return [(*box[:j], side, *box[j + 1 :]) for side in ((low, middle), (middle, high))]
