"""Guessing which entries of the author's dual are which of the derived dual, from the two optima.

If a = k·d for entries a and d of the two duals, then their optimal values differ by the factor k,
and, where both are slacks, their multipliers by 1/k. A link is only a guess until it is probed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import permutations, product

import numpy as np

from duality.analysis.authors_dual.compiled_dual import Program
from duality.analysis.authors_dual.features import Feature, transposed
from duality.model.arrays import Array

#: A link with this much support does not hold by chance.
FIRM = 1.0
#: Two entries at the optimum are the same if they differ by this share of the largest.
_SAME = 2e-4
#: An entry at the optimum is 0 below this share of the largest that its dual has.
_ZERO = 1e-7
#: The least relative error of a factor that is read off two optima.
_FIT = 2e-5
#: Every order is tried for vectors of up to this length.
_SHORT = 4
#: The largest entry of one vector is tried as each of this many largest ones of a longer vector.
_TOP = 8
#: The factors that are tried where the optima tell nothing.
_PLAIN = (1.0, -1.0, 2.0, -2.0, 0.5, -0.5)


@dataclass(frozen=True, eq=False)
class Link:
    """own entries = factors · derived entries, where the factors have the relative `error`.

    `support` counts the different numbers that agree, less those that were used to fit it. It is
    negative if each entry has its own factor, and then the link can hold by construction.
    """

    features: tuple[Feature, Feature]
    own: Array
    derived: Array
    factors: Array
    support: float
    error: float = 0.0
    is_plain: bool = False

    @property
    def is_solid(self) -> bool:
        """Whether numbers bear it out, or it takes a variable or slack as another, up to sign."""
        is_one_of_many = len(self.own) == 1 and any(each.size > 1 for each in self.features)
        return (self.support >= FIRM / 2 and not is_one_of_many) or self.is_plain


@dataclass(frozen=True, eq=False)
class _Vector:
    """A feature at the optimum. Each entry has a value or a price, and the other is 0."""

    feature: Feature
    entries: Array
    values: Array
    prices: Array

    def __getitem__(self, order: Array) -> "_Vector":
        return _Vector(self.feature, self.entries[order], self.values[order], self.prices[order])

    def __len__(self) -> int:
        return len(self.entries)


def candidates(own: Program, derived: Program) -> list[Link]:
    """Return the links that are worth probing, the best supported first."""
    found: dict[tuple[bytes, ...], Link] = {}
    telling = (d for d in _vectors(derived) if not derived.is_arbitrary[d.entries].any())
    for a, d in product(_vectors(own), telling):
        for link in _links(a, d):
            order = np.argsort(link.own)
            parts = link.own, link.derived, link.factors.astype(np.float16)
            key = tuple(part[order].tobytes() for part in parts)
            if key not in found or link.support > found[key].support:
                found[key] = link
    return sorted(found.values(), key=_rank)


def _rank(link: Link) -> tuple[bool, float, int]:
    """Whole variables go first where they are well supported, since they read best."""
    is_whole = all(
        each.is_variable and len(each.parts) == 1 and each.size == len(link.own)
        for each in link.features
    )
    return not (is_whole and link.support >= FIRM), -link.support, -len(link.own)


def plain_links(own: Program, derived: Program) -> list[Link]:
    """Variables as variables of the same size or their negatives, the largest first.

    That needs no optimum.
    """
    sides = (zip(each.features, each.entries, strict=True) for each in (own, derived))
    found = {
        (factor, (own.F[i] != 0).indices.tobytes(), (derived.F[j] != 0).indices.tobytes()): Link(
            (a, d), i, j, np.full(len(i), factor), 0.0
        )
        for factor, (a, i), (d, j) in product(_PLAIN[:2], *sides)
        if a.is_variable and d.is_variable and len(i) == len(j)
    }
    return sorted(found.values(), key=lambda link: -len(link.own))


def _vectors(program: Program) -> list[_Vector]:
    """Return the features, less those that are constant or only a multiple of an earlier one."""
    optimum = program.optimum
    assert optimum is not None
    values, prices = (
        np.where(np.abs(each) > _ZERO * max(np.abs(each).max(), 1e-2), each, 0.0)
        for each in (optimum.values, optimum.prices)
    )
    sample = program.F @ np.random.default_rng(0).normal(size=program.F.shape[1]) + program.f
    fixed, seen, found = program.fixed_by(np.arange(0)), set(), []
    for feature, entries in zip(program.features, program.entries, strict=True):
        if fixed[entries].all():
            continue
        own = sample[entries]
        key = (np.round(own / own[np.argmax(np.abs(own))], 9) + 0.0).tobytes()
        if len(entries) == 1 or key not in seen:
            seen.add(key)
            v, p = values[entries], prices[entries]
            if feature.blocks:
                is_slack = v * np.abs(prices).max() > p * np.abs(values).max()
                v, p = np.where(is_slack | (p == 0), v, 0.0), np.where(is_slack, 0.0, p)
            found.append(_Vector(feature, entries, v, p))
    return found


def _links(a: _Vector, d: _Vector) -> Iterator[Link]:
    are_slacks = bool(a.feature.blocks and d.feature.blocks)
    if len(a) == len(d):
        for rank, order in enumerate(_orders(a)):
            # Of equally good links, the one in the written order goes first.
            penalty = 0.25 * bool(rank)
            yield from _with_one_factor(a[order], d, are_slacks, penalty)
            if are_slacks:
                yield from _with_one_factor(a[order], d, False, penalty)
            if len(a) > 1 and (are_slacks or not rank):
                yield from _with_own_factors(a[order], d, are_slacks, penalty)
        is_likely = are_slacks or (a.feature.is_variable and d.feature.is_variable)
        for factor in _PLAIN if is_likely else _PLAIN[:2]:
            if factor > 0 or not are_slacks:
                support = -0.1 - 0.4 * (abs(factor) != 1) - 0.1 * (not is_likely)
                features, factors = (a.feature, d.feature), np.full(len(a), factor)
                is_plain = is_likely and abs(factor) == 1
                yield Link(features, a.entries, d.entries, factors, support, 0.0, is_plain)
    if max(len(a), len(d)) > 1:
        for first, second in _pairings(a, d, are_slacks):
            yield from _with_one_factor(a[first], d[second], are_slacks, 0.4)


def _orders(a: _Vector) -> list[Array]:
    if len(a) <= _SHORT:
        return [np.array(each) for each in permutations(range(len(a)))]
    written, turned = np.arange(len(a)), transposed(a.feature)
    return [written, written[::-1], *([] if turned is None else [turned])]


def _ratios(a: _Vector, d: _Vector, with_prices: bool) -> tuple[Array, Array]:
    """Two vectors whose ratio is the factor, with values and prices each at a size of 1."""
    pairs = [(a.values, d.values), *([(d.prices, a.prices)] if with_prices else [])]
    units = [np.abs(below).max() or np.abs(above).max() or 1.0 for above, below in pairs]
    above, below = (
        np.concatenate([pair[i] / unit for pair, unit in zip(pairs, units, strict=True)])
        for i in (0, 1)
    )
    return above, below


def _with_one_factor(a: _Vector, d: _Vector, with_prices: bool, penalty: float) -> Iterator[Link]:
    above, below = _ratios(a, d, with_prices)
    if not (above.any() and below.any()):
        return
    factor = float(above @ below / (below @ below))
    residual = np.abs(above - factor * below).max() / np.abs(above).max()
    if residual > _SAME:
        return
    error, cost = max(_FIT, 10 * residual), 1.0
    is_moderate = 0.1 < abs(factor) < 10
    simple = float(Fraction(factor).limit_denominator(10) if is_moderate else f"{factor:.1g}")
    if abs(simple - factor) <= error * abs(factor):
        factor, error, cost = simple, 0.0, 0.0 if abs(simple) == 1 else 0.5
    parts = (part[np.abs(part) > 10 * _SAME] for part in np.split(below, 1 + with_prices))
    support = sum(len(np.unique(np.round(part, 3))) for part in parts) - cost - penalty
    yield Link(
        (a.feature, d.feature), a.entries, d.entries, np.full(len(a), factor), support, error
    )


def _with_own_factors(a: _Vector, d: _Vector, are_slacks: bool, penalty: float) -> Iterator[Link]:
    above, below = a.values, d.values
    if are_slacks:
        if np.any((above == 0) != (below == 0)):
            return
        above, below = np.where(above == 0, d.prices, above), np.where(above == 0, a.prices, below)
    if above.all() and below.all():
        support = -0.3 - penalty - 0.5 * (not are_slacks)
        yield Link((a.feature, d.feature), a.entries, d.entries, above / below, support, 5 * _FIT)


def _pairings(a: _Vector, d: _Vector, with_prices: bool) -> Iterator[tuple[Array, Array]]:
    """Places in the two vectors, if the entries of the shorter are among those of the longer."""
    if len(a) > len(d):
        yield from ((second, first) for first, second in _pairings(d, a, with_prices))
        return
    whole = np.arange(len(a))
    if len(a) < len(d):
        yield from ((whole, whole), (whole, whole + len(d) - len(a)))
    factors = [1.0, -1.0]
    for own, other, power in (a.values, d.values, 1), (a.prices, d.prices, -1):
        if len(a) > 1 and own.any() and (power > 0 or with_prices):
            top = other[np.argsort(-np.abs(other))[: _TOP if len(a) < len(d) else 2]]
            factors += [(own[np.argmax(np.abs(own))] / each) ** power for each in top if each]
    unit, price = np.abs(d.values).max() or 1.0, np.abs(d.prices).max() or 1.0
    targets = d.values / unit - with_prices * d.prices / price
    for factor in factors:
        marks = a.values / factor / unit - with_prices * a.prices * factor / price
        if (places := _places(marks, targets)) is not None:
            yield whole, places
            if (is_known := marks != 0).any() and not is_known.all():
                yield whole[is_known], places[is_known]


def _places(marks: Array, targets: Array) -> Array | None:
    """Return a place of its own among the targets for each mark. Equal ones keep their order."""
    marks, targets = np.round(marks, 5), np.round(targets, 5)
    first, second = (np.argsort(each, kind="stable") for each in (marks, targets))
    steps = np.arange(len(marks))
    lowest = np.searchsorted(targets[second], marks[first] - _SAME / 5)
    ranks = np.maximum.accumulate(lowest - steps) + steps
    if ranks[-1] >= len(targets) or np.any(targets[second][ranks] > marks[first] + _SAME / 5):
        return None
    return np.asarray(second[ranks][np.argsort(first)])
