"""Choose test points, evaluate the user's original problem at them, and estimate its rounding.

A *probe* is such a point, and its *reading* is the values of the objective and constraints there.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.conic import cones
from duality.judge.feasibility import units
from duality.judge.original.cvxpy_problem import (
    Original,
    Reading,
    in_its_space,
    relation,
    within_its_bounds,
)
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality
from duality.model.names import atom_name
from duality.model.tolerances import AGREEMENT
from duality.model.values import Point

#: The sizes of the steps to the two probes, against each entry's own size plus 1.
_NEAR, _FAR = 1e-3, 3.0
#: The size of a point that is to lie outside the variables' bounds.
_OUTSIDE = 1e12
#: Rounding is estimated from at most so many noisy readings, in opposite pairs.
_DRAWS = 6


@dataclass(frozen=True, eq=False)
class Probe:
    """The original problem at one point.

    With a `leeway`, each coordinate is uncertain by that share of max(|x|, 1), besides rounding.
    """

    original: Original
    point: Point
    leeway: float = 0.0
    meets_attributes: bool = True

    @cached_property
    def reading(self) -> Reading:
        return self.original.at(self.point)

    def allowance(self, measure: Callable[[Reading], Array], excess: Array) -> Array:
        """Estimate how far rounding may move each entry of `measure`, until that covers `excess`.

        The problem is evaluated again, with a random relative change of about AGREEMENT in every
        intermediate value.
        """
        exact, spread = measure(self.reading), np.zeros(excess.shape)
        for draw in range(_DRAWS):
            if not np.any(excess > spread):
                break
            change = np.abs(measure(self._noisy(draw // 2, (-1) ** draw)) - exact)
            spread = np.fmax(spread, change)
        return spread

    def _noisy(self, seed: int, sign: int) -> Reading:
        rng = np.random.default_rng(seed)

        def noise(value: Any, doubt: Any) -> Any:
            if sp.issparse(value):
                value = sp.csr_array(value, copy=True)
                value.data = noise(value.data, 0.0)
                return value
            shares = sign * rng.normal(size=np.shape(value))
            return np.asarray(value * (1 + AGREEMENT * shares) + sign * doubt)

        point = dict(self.point)
        for each in self.original.variables if self.leeway else ():
            step = sign * self.leeway * units(point[each.id]) * normal(rng, each)
            point[each.id] = in_its_space(each, point[each.id] + step, is_whole=False)
        return self.original.at(point, noise)

    def violated(self, with_rows: bool = True) -> str | None:
        """Name a constraint, an attribute or a domain that the point violates, if there is one."""
        original = self.original
        for each in original.variables:
            x = self.point[each.id]
            if np.any(np.abs(in_its_space(each, x) - x) > (self.leeway + AGREEMENT) * units(x)):
                return f"the attributes of {each.name()}"
        constraints = [each for _, each in original.implied] + [*original.constraints] * with_rows

        def sides(reading: Reading) -> list[list[Array]]:
            return reading.implied + reading.sides * with_rows

        def misses(reading: Reading) -> Array:
            return flat([*map(_excess, constraints, sides(reading))])

        excess = misses(self.reading)
        if np.any(excess > 0):
            excess = excess - AGREEMENT * flat([*map(_size, constraints, sides(self.reading))])
        if not (is_missed := excess > self.allowance(misses, excess)).any():
            return None
        ends = np.cumsum([np.size(each) for each in map(_excess, constraints, sides(self.reading))])
        place = int(np.searchsorted(ends, np.argmax(is_missed), side="right"))
        if place >= len(original.implied):
            return label_of(original, place - len(original.implied))
        owner = original.implied[place][0]
        if isinstance(owner, cp.Variable):
            return f"the attributes of {owner.name()}"
        return f"the domain of {atom_name(type(owner))}"

    def distance_outside(self) -> float:
        """Return the total violation of the attributes, and of domains with affine arguments."""
        total = 0.0
        for (_, each), sides in zip(self.original.implied, self.reading.implied, strict=True):
            if isinstance(each, Inequality | cp.PSD) and all(a.is_affine() for a in each.args):
                own = [_excess(each, sides)] if isinstance(each, Inequality) else sides
                total += cones.violation(each, own).sum()
        for v in self.original.variables:
            if np.size(v.boolean_idx):
                entries = np.atleast_1d(self.point[v.id])[tuple(v.boolean_idx)]
                total += np.abs(entries - np.clip(entries, 0, 1)).sum()
        return total


def _excess(constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
    """Return each row's violation. An inequality's is signed, so that noise shows both ways."""
    kind = relation(constraint)
    if kind is Inequality:
        return np.asarray(np.real(sides[0] - sides[1]))
    if kind is Equality:
        return np.asarray(np.abs(sides[0] - sides[1]))
    return -cones.slack(constraint, sides)


def _size(constraint: cp.Constraint, sides: Sequence[Array]) -> Array:
    if relation(constraint) in (Inequality, Equality):
        return np.asarray(np.nan_to_num(np.abs(sides[0]) + np.abs(sides[1]), posinf=0.0))
    return np.asarray(np.abs(cones.by_row(constraint, sides)).max(axis=-1))


def flat(arrays: Sequence[Array | float]) -> Array:
    """Join the arrays into one vector, each in column-major order."""
    return np.concatenate([np.empty(0), *(each.ravel("F") for each in map(np.asarray, arrays))])


def label_of(original: Original, position: int) -> str:
    """Return the user's name for a constraint."""
    return str(original.constraints[position].label or f"constraint {position}")


def probes_around(original: Original, centre: Point, is_positive: bool = False) -> Iterator[Probe]:
    """Yield a probe near the centre, which meets the variables' attributes, and one far off.

    If evaluating the problem takes solves, there are two near ones instead, on opposite sides.
    Integers do not move in a short step, so they get two more that are far off and meet the
    attributes. With `is_positive`, the steps are in logarithms.
    """
    rng = np.random.default_rng(0)
    near, far = ({v.id: normal(rng, v) for v in original.variables} for _ in range(2))
    plan = [
        (_NEAR, near, True),
        (-_NEAR, near, True) if original.has_optima else (_FAR, far, False),
    ]
    if any(v.attributes["boolean"] or v.attributes["integer"] for v in original.variables):
        plan += [(_FAR, far, True), (-_FAR, far, True)]
    for size, steps, is_inside in plan:
        point = dict(centre)
        for each in original.variables:
            x, step = centre[each.id], size * steps[each.id]
            moved = x * np.exp(step) if is_positive else x + (np.abs(x) + 1) * step
            point[each.id] = (
                within_its_bounds(each, moved) if is_inside else in_its_space(each, moved, False)
            )
        yield Probe(original, point, meets_attributes=is_inside)


def far_probes(original: Original, centre: Point) -> Iterator[Probe]:
    """Yield two opposite probes, so far out that one or the other violates any usual bound."""
    rng = np.random.default_rng(0)
    far = {v.id: in_its_space(v, _OUTSIDE * normal(rng, v), False) for v in original.variables}
    for sign in (1, -1):
        yield Probe(original, {**centre, **{key: sign * x for key, x in far.items()}})


def seeded_values(leaves: Sequence[cp.Variable | cp.Parameter]) -> Mapping[int, Array]:
    """Return a value for each leaf that meets its attributes, and is positive where it can be."""
    rng = np.random.default_rng(1)
    return {v.id: within_its_bounds(v, np.abs(normal(rng, v)) + 0.1) for v in leaves}


def normal(rng: np.random.Generator, leaf: cp.Expression) -> Array:
    """Return standard normal entries in the leaf's shape, complex if the leaf is."""
    real = rng.normal(size=leaf.shape)
    return np.asarray(real + 1j * rng.normal(size=leaf.shape) if leaf.is_complex() else real)
