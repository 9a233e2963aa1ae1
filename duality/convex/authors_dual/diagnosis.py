"""Naming the constraint at fault: the one without which the two duals agree at a probe."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

import cvxpy as cp
import numpy as np

from duality.convex.authors_dual.features import Feature
from duality.convex.authors_dual.links import Link
from duality.convex.authors_dual.probes import Difference, Reading
from duality.derive.derivation import Derivation
from duality.exposition.paper import PaperModel
from duality.exposition.problems import introduce_data
from duality.exposition.relations import chained
from duality.exposition.roster import Roster
from duality.exposition.writer import Writer
from duality.model.problem import Model
from duality.model.trees import variables_in
from duality.wording import abridged, one_line

#: Each constraint that is left out costs a compilation, so at most this many are, on each side.
_MOST = 12


@dataclass(frozen=True, eq=False)
class Culprit:
    """The place of the constraint in either dual or in both, and the reading without it."""

    own: int | None
    derived: int | None
    mended: Reading


def culprits(reading: Reading, found: Difference) -> Iterator[Culprit]:
    """The constraints that account for the difference: single ones first, and then pairs."""
    own, derived = cache(reading.own.without), cache(reading.derived.without)

    @cache
    def own_value(i: int | None) -> Difference | None:
        return found if i is None else replace(reading, own=own(i)).at(found.probe)

    @cache
    def derived_value(j: int | None) -> Difference | None:
        return found if j is None else replace(reading, derived=derived(j)).at(found.probe)

    mine, theirs = (range(len(each.constraints))[:_MOST] for each in (reading.own, reading.derived))
    singles = product([None], theirs) if found.own > found.derived else product(mine, [None])
    for i, j in (*singles, *product(mine, theirs)):
        first, second = own_value(i), derived_value(j)
        if first and second and not reading.is_visible(replace(first, derived=second.derived)):
            without = replace(reading, own=reading.own if i is None else own(i))
            yield Culprit(i, j, without if j is None else replace(without, derived=derived(j)))


class Wording:
    """Sentences on the two duals. The derived one's data have the letters that the report gives."""

    def __init__(self, derivation: Derivation, own: Model) -> None:
        self._derivation, self._own = derivation, own

    @cached_property
    def _writers(self) -> tuple[Writer, Writer]:
        paper, program = PaperModel.of(self._derivation.model), self._derivation.program
        dual = [program.objective, *(a for c in program.conditions for a in c.constraint.args)]
        derived = Writer([*paper.model.roots, *dual], paper.roster, {})
        introduce_data(derived, paper)
        own = Writer([*paper.model.roots, *self._own.roots], paper.roster, {})
        introduce_data(own, paper)
        return own, derived

    def _constraint(self, side: int, constraint: cp.Constraint) -> str:
        writer = self._writers[side]
        lines = writer.lines(chained(writer.write, [constraint])).display.lines
        return one_line(abridged([line.math.text for line in lines], 3), 120)

    def _feature(self, side: int, feature: Feature) -> str:
        text = abridged([self._writers[side].show(part).text for part in feature.parts[:4]], 3)
        return one_line(text if len(feature.parts) == 1 else f"({text})", 60)

    def fault(self, reading: Reading, culprit: Culprit) -> str:
        """What is wrong with the author's dual, as a clause."""
        own = derived = ""
        if culprit.own is not None:
            own = self._constraint(0, reading.own.constraints[culprit.own])
        if culprit.derived is None:
            return f"your dual has the constraint {own}, which the derived dual does not imply"
        derived = self._constraint(1, reading.derived.constraints[culprit.derived])
        if own:
            return f"your dual has {own} where the derived dual has {derived}"
        return f"your dual does not enforce {derived}, a constraint of the derived dual"

    def links(self, reading: Reading) -> str:
        """How the author's dual was read, as in "your x as α"."""
        return abridged([self._link(link) for link in reading.links[:5]], 4, len(reading.links))

    def _link(self, link: Link) -> str:
        own, derived = (self._feature(side, each) for side, each in enumerate(link.features))
        factor, remarks = link.factors[0], []
        if np.any(link.factors != factor):
            remarks.append("rescaled")
        elif factor != 1:
            remarks.append("negated" if factor == -1 else f"times {factor:.4g}")
        if any(len(link.own) < each.size for each in link.features):
            remarks.append("in part")
        elif np.any(np.diff(link.own) != np.diff(link.derived)):
            remarks.append("reordered")
        return f"your {own} as {derived}" + (f" ({', '.join(remarks)})" if remarks else "")
