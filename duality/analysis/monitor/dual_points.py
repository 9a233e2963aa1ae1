"""From an iterate to a feasible point of the dual.

A *lever* is a multiplier that is no absorber, such as that of Σx = 1 or of a
ball. It is set where the dual's constraints just hold, which for a simplex picks the best vertex.
If constraints still fail, the point is shrunk toward a feasible *anchor*, which for a lasso
rescales the residual.
"""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import hstack
from scipy.sparse.linalg import lsqr

from duality.analysis.monitor.least_squares import LeastSquares, add
from duality.analysis.monitor.stationarity import DualValues, Selection, Stationarity, selection
from duality.conic import cones
from duality.derive.raw_dual import RawDual
from duality.derive.tangents import Tangents
from duality.judge.evidence import Bound
from duality.judge.points import DualPoint
from duality.model.arrays import Array
from duality.model.internals import Equality
from duality.model.trees import sides, variables_in
from duality.model.values import Point, Values

#: A point is moved this share further than it must be, so that rounding leaves it feasible.
_ROOM = 1e-13
#: A lever that no constraint limits is searched entry by entry, if it has no more than these.
_SEARCHED = 3
#: From a lever and a change in it, to the dual point with its residual absorbed.
Closing = Callable[[int, Array], DualValues]


class DualPoints:
    """Builds dual points for one problem."""

    def __init__(self, raw: RawDual) -> None:
        self._raw, self._tangents, self._system = raw, Tangents(raw), Stationarity(raw)
        parts = [part.id for each in raw.multipliers for part in each.parts]
        self._multipliers = [key for key in parts if key not in self._system.absorbers]
        self._levers = [key for key in self._multipliers if self._system.selections[key]]
        self._cones = [each for each in raw.constraints if not isinstance(each, Equality)]
        self._tight = dict[int, Selection | None]()
        self._squares, self._anchors = LeastSquares(self._system), list[tuple[DualValues, Array]]()
        self._seek_anchor(dict(self._system.zero))
        if self._pull_inside(y := dict(self._system.zero)):
            self._seek_anchor(y)

    def bound(self, primal: Values, given: Mapping[int, Array], best: Bound | None) -> Bound | None:
        """Return the judge's bound from this iterate, if there is one that beats the `best`."""
        system = self._system
        held = {
            key: np.clip(given[key], *system.limits[key])
            for key in self._multipliers
            if key in given
        }
        y, x = self._tangents.at(primal, held), self._system.coordinates(primal)
        stiffness = self._stiffness(primal, y, x)
        if system.guessed and not held:
            self._squares.fit_kinks(y, x, np.zeros(len(x)) if stiffness is None else stiffness)
        if not self._anchors:
            self._squares.move_inside(inner := dict(y))
            self._seek_anchor(inner)
        y = self._fitted(y, self._squares.meet_free_rows(y, set(held)), x, stiffness)
        if (y := self._shrunk(y)) is None:  # type: ignore[assignment]
            return None
        if system.guessed and best is not None and isinstance(best.witness, DualPoint):
            y = self._best_between(dict(best.witness.point), y)
        point = DualPoint(self._raw, y)
        return None if best is not None and not point.value > best.value else point.bound()

    def imbalance(self, primal: Values, given: Mapping[int, Array]) -> float:
        """Return the largest entry of the Lagrangian's gradient that nothing can take up."""
        system, y = self._system, self._tangents.at(primal, given)
        system.absorb(y, system.residual(y), self._system.coordinates(primal))
        r = system.residual({key: np.clip(value, *system.limits[key]) for key, value in y.items()})
        return float(np.abs(r).max(initial=0.0))

    def _stiffness(self, primal: Values, y: DualValues, x: Array) -> Array | None:
        """Return how fast each row's smooth absorber moves with x, if others compete with it."""
        system, found = self._system, np.zeros(len(x))
        if not ((system.is_shared or system.guessed) and system.smooth):
            return None
        moved = Values(
            {key: value + 1e-6 * (1 + np.abs(value)) for key, value in primal.point.items()}
        )
        step, there = self._system.coordinates(moved) - x, self._tangents.at(moved, {})
        for key in system.smooth:
            own = system.absorbers[key]
            change = (there[key] - y[key]).ravel()[own.entries] * own.slopes
            found[own.rows] += np.abs(change / step[own.rows])
        return found

    def _slacks(self, y: DualValues) -> Array:
        values = Values(y)
        rows = (cones.slack(each, [*map(values, sides(each))]) for each in self._cones)
        return np.concatenate([[], *map(np.ravel, rows)])

    def _value(self, y: DualValues) -> float:
        return float(np.nan_to_num(Values(y)(self._raw.objective), nan=-np.inf, neginf=-np.inf))

    def _fitted(self, y: DualValues, r: Array, x: Array, stiffness: Array | None) -> DualValues:
        """Return y with its levers set, and with the residual absorbed."""

        def with_change(key: int | None, step: Array) -> tuple[DualValues, Array]:
            moved, left = dict(y), r.copy()
            if key is not None and (own := self._system.selections[key]) is not None:
                moved[key] = y[key] + step
                left[own.rows] += own.slopes * step.ravel()[own.entries]
            return moved, left

        def closed(key: int | None, step: Array) -> DualValues:
            moved, left = with_change(key, step)
            self._system.absorb(moved, left, x, stiffness)
            return moved

        for key in (k for k in self._levers if not self._is_pinned(k)):
            y, r = with_change(key, self._step(key, y, np.abs(r).max(initial=0.0) or 1.0, closed))
        return closed(None, r)

    def _is_pinned(self, key: int) -> bool:
        """Return whether the lever is in a row with no absorber, which has fixed it already."""
        own = self._system.selections[key]
        return own is None or bool(
            len(self._system.free) > 0 and np.isin(own.rows, self._system.free).any()
        )

    def _step(self, key: int, y: DualValues, unit: float, closed: Closing) -> Array:
        """Return the best change in a lever. `closed` gives the whole point for any change."""
        step, (low, high) = np.zeros(y[key].shape), self._system.limits[key] - y[key]
        slacks, unit = (
            self._slacks(closed(key, step)),
            max(unit, *(np.abs(v).max() for v in y.values())),
        )
        if key not in self._tight:
            self._tight[key] = self._limiting(key, slacks, unit, closed)
        if (tight := self._tight[key]) is not None:
            needed = np.full(step.size, -np.inf)
            way = np.sign(tight.slopes[0])
            np.maximum.at(needed, tight.entries, -slacks[tight.rows] / np.abs(tight.slopes))
            needed = np.where(needed > -np.inf, needed + _ROOM * (np.abs(needed) + unit), 0.0)
            return np.asarray(np.clip(way * needed.reshape(step.shape), low, high))
        for place in np.ndindex(step.shape) if step.size <= _SEARCHED else ():

            def loss(t: float, place: tuple[int, ...] = place) -> float:
                step[place] = np.clip(unit * np.sinh(t), low[place], high[place])
                found = closed(key, step)
                outside = -float(self._slacks(found).min(initial=0.0))
                return 1e9 * unit * outside - max(self._value(found), -1e300)

            least = np.arcsinh(max(low[place] / unit, -1e6))
            loss(minimize_scalar(loss, bounds=(least, 15.0), options={"xatol": 1e-12}).x)
        return step

    def _limiting(self, key: int, slacks: Array, unit: float, closed: Closing) -> Selection | None:
        """Return how the lever moves the slacks, if they limit it and its cost is linear.

        Then the best value is the least at which they hold.
        """
        system, labels = self._system, self._system.labels[key]
        own = system.selections[key]
        if own is None or (len(own.rows) and (system.has_choice or system.smooth)):
            return None
        if any(key == v.id for t in self._raw.terms for v in variables_in(t.conjugate.penalty)):
            return None
        found = selection(
            lambda step: (self._slacks(closed(key, unit * step)) - slacks) / unit, labels
        )
        if found is None or not len(found.rows):
            return None
        # Of the lever's own sign and the constraints that it loosens, the second count.
        way = np.sign(found.slopes[-1])
        kept = np.sign(found.slopes) == way
        return Selection(found.rows[kept], found.entries[kept], found.slopes[kept])

    def _shrunk(self, y: DualValues) -> DualValues | None:
        """Return the point nearest to y, on the way to the anchor, at which the slacks are >= 0.

        A slack is concave, so it is at least the blend of its values at the two ends.
        """
        if np.all((slacks := self._slacks(y)) >= 0):
            return y
        if not self._anchors or np.isnan(slacks).any():
            return None
        anchor, room = self._anchors[0]
        share = np.min(room[slacks < 0] / (room - slacks)[slacks < 0]) * (1 - _ROOM)
        return _blend(anchor, y, float(share))

    def _seek_anchor(self, y: DualValues) -> None:
        """Complete y, and keep it if it is feasible. The anchor is the one with most slack rows."""
        r = self._squares.meet_free_rows(y, set())
        y = self._fitted(y, r, np.zeros(len(r)), None)
        if np.all((slacks := self._slacks(y)) >= 0) and DualPoint(self._raw, y).bound():
            self._anchors.append((y, slacks))
            self._anchors.sort(key=lambda each: -np.count_nonzero(each[1]))

    def _pull_inside(self, y: DualValues) -> bool:
        """Choose the other variables so that each multiplier of a bound comes out near 1."""
        system, target = self._system, -self._system.residual(y)
        signed = [k for k in system.absorbers if np.isinf(system.limits[k]).sum() == y[k].size]
        keys = [k for k in (system.blocks if signed else ()) if np.isinf(system.limits[k]).all()]
        if not keys:
            return False
        for own in (system.absorbers[key] for key in signed):
            target[own.rows] -= own.slopes
        solved = lsqr(hstack([system.blocks[key] for key in keys]), target, iter_lim=200)[0]
        add(y, keys, solved)
        return True

    def _best_between(self, old: DualValues, new: DualValues) -> DualValues:
        """Return the best point of the segment, by a parabola through three."""
        first, middle, last = (self._value(_blend(old, new, t)) for t in (0.0, 0.5, 1.0))
        bend, slope = 2 * (first + last - 2 * middle), 4 * middle - 3 * first - last
        is_curved = bend < 0 and np.isfinite(bend)
        return (
            _blend(old, new, float(np.clip(-slope / (2 * bend), 0, 1 - _ROOM)))
            if is_curved
            else new
        )


def _blend(start: Point, end: Point, share: float) -> DualValues:
    return {key: start[key] + share * (value - start[key]) for key, value in end.items()}
