"""Comparing two duals at test points, in the entries that are taken to correspond.

The same quadratic penalty, called a probe, is subtracted from both objectives. If the duals are the
same, so are the two optima, which are values of their Moreau envelopes. A `Reading` says which
entries correspond, as a set of links (see `variable_matching.py`).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import cvxpy as cp
import numpy as np
from scipy.spatial import KDTree

from duality.analysis.authors_dual.compiled_dual import Envelope, Program
from duality.analysis.authors_dual.variable_matching import Link
from duality.model.arrays import Array

#: Each probe's distance from the optimum, and its pull, both in units of the optimum's own size.
_NEAR = ((0.01, 30.0), (0.01, 1000.0))
_MIDDLE = ((0.3, 3.0), (1.0, 30.0), (5.0, 30.0))
_FAR = ((1.0, 1.0), (30.0, 30.0), (1000.0, 1000.0))
#: So many of each dual's inequalities get a probe of their own; fewer in a large dual, so that
#: their number times its matrix entries is at most the second figure.
_ROWS, _ROW_ENTRIES = 40, 100_000
#: Two inequalities are the same if the directions of their slacks over some probes are this close.
_SAME_ROW = 1e-5
#: The share of an envelope that an unchecked solve may be off by.
_NOISE = 1e-6


@dataclass(frozen=True, eq=False)
class Probe:
    """A penalty ½ Σ weights · (s − centre)², where s is in the derived dual's units."""

    centre: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Difference:
    """The two envelopes at a probe. Errors in the links' factors may account for `doubt`."""

    probe: Probe
    own: Envelope
    derived: Envelope
    doubt: float


@dataclass(frozen=True, eq=False)
class Reading:
    """The author's dual read as the derived one, through links. With none, it compares optima.

    `optimum` has the derived dual's features at its optimum, and `size` is its objective's.
    """

    own: Program
    derived: Program
    optimum: Array
    size: float
    tol: float
    links: tuple[Link, ...] = ()

    @classmethod
    def of(cls, own: Program, derived: Program, tol: float) -> "Reading | None":
        """Return the reading with no links, if the derived dual could be solved."""
        if (best := derived.optimum) is None:
            return None
        size = best.size if best.size > _NOISE * min(np.abs(best.x).max() + 1, 1) else 1.0
        return cls(own, derived, best.values, size, max(tol, _NOISE))

    @property
    def is_solid(self) -> bool:
        return all(link.is_solid for link in self.links)

    def extended(self, link: Link) -> "Reading":
        return replace(self, links=(*self.links, link))

    def _joined(self, parts: Sequence[Array], kind: type = float) -> Array:
        return np.concatenate([np.zeros(0, kind), *parts])

    @property
    def own_entries(self) -> Array:
        return self._joined([link.own for link in self.links], int)

    @property
    def derived_entries(self) -> Array:
        return self._joined([link.derived for link in self.links], int)

    @property
    def _factors(self) -> Array:
        return self._joined([link.factors for link in self.links])

    @property
    def _units(self) -> Array:
        """For each entry, the size of its link's entries at the optimum; or 1 if all are 0."""
        sizes = (np.abs(self.optimum[link.derived]).max() for link in self.links)
        floor = _NOISE * max(np.abs(self.optimum).max(), 1e-2)
        counts = [len(link.derived) for link in self.links]
        return np.repeat([size if size > floor else 1.0 for size in sizes], counts)

    def _around(self, steps: Array, pull: float) -> Probe:
        """Return the probe at these steps from the optimum, which are in each entry's unit."""
        radius, units = np.abs(steps).max(initial=0.0), self._units
        weights = pull * self.size / np.clip(radius, 1e-3, 1.0) / units**2
        return Probe(self.optimum[self.derived_entries] + steps * units, weights)

    def _scattered(self, plan: Sequence[tuple[float, float]]) -> Iterator[Probe]:
        """Probes in seeded directions, each followed by the opposite one."""
        random = np.random.default_rng(0)
        for radius, pull in plan:
            count = len(self.derived_entries)
            steps = radius * random.uniform(0.3, 1, count) * random.choice([-1, 1], count)
            yield from (self._around(steps, pull), self._around(-steps, pull))

    def at(self, probe: Probe) -> Difference | None:
        """Return the two envelopes, if both could be found."""
        k = self._factors
        own = self.own.envelope(self.own_entries, k * probe.centre, probe.weights / k**2)
        derived = self.derived.envelope(self.derived_entries, probe.centre, probe.weights)
        if own is None or derived is None:
            return None
        errors = self._joined([np.full(len(link.own), link.error) for link in self.links])
        s = own.values / k
        doubt = np.abs(probe.weights * (s - probe.centre) * s) @ errors
        return Difference(probe, own, derived, float(doubt))

    def clarity(self, found: Difference) -> float:
        """The distance between the envelopes, over what inexact solves and factors explain."""
        own, derived = found.own.value, found.derived.value
        allowed = self.tol * (self.size + max(abs(own), abs(derived))) + found.doubt
        return abs(own - derived) / allowed

    def is_visible(self, found: Difference) -> bool:
        return self.clarity(found) > 1

    def _at_each(self, probes: Iterable[Probe]) -> Iterator[Difference]:
        return filter(None, map(self.at, probes))

    def agrees_nearby(self) -> bool:
        """Return whether the two are seen to be the same around the optimum."""
        seen = 0
        for found in self._at_each(self._scattered(_NEAR)):
            if self.is_visible(found):
                return False
            seen += 1
        return seen >= len(_NEAR)

    def near_differences(self) -> Iterator[Difference]:
        return filter(self.is_visible, self._at_each(self._scattered(_NEAR)))

    def differences(self) -> Iterator[Difference]:
        """Return the visible differences away from the optimum, at all distances.

        Each linear inequality that only one dual seems to have gets a probe just beyond it.
        """
        agreed = []
        for found in self._at_each(self._scattered(_MIDDLE)):
            if self.is_visible(found):
                yield found
            else:
                agreed.append(found)
        probes = chain(self._beyond_rows(agreed), self._scattered(_FAR))
        yield from filter(self.is_visible, self._at_each(probes))

    def agrees(self) -> bool:
        """Whether the two are seen to be the same around the optimum, and differ at no probe."""
        return self.agrees_nearby() and not any(self.differences())

    def _beyond_rows(self, agreed: Sequence[Difference]) -> Iterator[Probe]:
        own, derived = [each.own for each in agreed], [each.derived for each in agreed]
        for program, entries, factors, traces in (
            (self.derived, self.derived_entries, 1.0, (derived, own)),
            (self.own, self.own_entries, self._factors, (own, derived)),
        ):
            rows = _unmatched(*traces) if len(agreed) > 2 else np.arange(program.form.cones.nonneg)
            most = int(np.clip(_ROW_ENTRIES / (program.form.entries + 1), 3, _ROWS))
            for row in np.random.default_rng(0).permutation(rows)[:most]:
                if (values := program.beyond(row)) is not None:
                    move = values[entries] / factors - self.optimum[self.derived_entries]
                    yield self._around(move / self._units, 100.0)

    def problems(self, probe: Probe) -> tuple[cp.Problem, cp.Problem]:
        """Return the author's envelope and the derived one, as problems for a checked search."""

        def penalized(program: Program, entries: Array, factors: Array | float) -> cp.Problem:
            root = np.sqrt(probe.weights / 2)
            misses = cp.multiply(root / factors, program.vector[entries]) - root * probe.centre
            objective = program.objective - cp.sum_squares(misses)
            return cp.Problem(cp.Maximize(objective), program.constraints)

        own = penalized(self.own, self.own_entries, self._factors)
        return own, penalized(self.derived, self.derived_entries, 1.0)


def _unmatched(first: Sequence[Envelope], second: Sequence[Envelope]) -> Array:
    """The rows of one dual whose slacks at some probes are no multiple of a row's of the other."""
    own, other = (np.column_stack([each.slacks for each in side]) for side in (first, second))
    if not (len(own) and len(other)):
        return np.arange(len(own))
    own, other = (
        each / np.maximum(np.linalg.norm(each, axis=1, keepdims=True), np.finfo(float).tiny)
        for each in (own, other)
    )
    # A row that has room at only one of the probes looks like any other such row.
    is_vague = np.count_nonzero(own > 1e-3, axis=1) < 2
    return np.flatnonzero((KDTree(other).query(own)[0] > _SAME_ROW) | is_vague)
