"""Naming what is wrong in the author's dual: the constraint without which the two duals agree."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product

import cvxpy as cp
import numpy as np

from duality.analysis.authors_dual.envelopes import Difference, Reading
from duality.analysis.authors_dual.features import Feature
from duality.analysis.authors_dual.variable_matching import Link
from duality.derive.derivation import Derivation
from duality.model.internals import given_name, rename
from duality.model.names import fresh_names, names_in
from duality.model.standard_form import Model
from duality.paper.primal import introduce_data
from duality.paper.printed_model import PaperModel
from duality.paper.relations import joined_relations
from duality.paper.writer import Writer
from duality.runtime.messages import abridged, one_line

#: Each constraint that is left out costs a compilation, so at most this many are, on each side.
_MOST = 12


@dataclass(frozen=True)
class Culprit:
    """The place of the constraint in either dual or in both. With neither, it is the objective.

    It `is_all` if the two duals are seen to be the same without it.
    """

    own: int | None
    derived: int | None
    is_all: bool


def culprit_of(reading: Reading, found: Difference) -> Culprit | None:
    """What accounts for the difference: one constraint, the objective, or a pair of constraints."""
    own, derived = cache(reading.own.without), cache(reading.derived.without)
    mine, theirs = (range(len(each.constraints))[:_MOST] for each in (reading.own, reading.derived))

    def without(i: int | None, j: int | None) -> Reading:
        mended = reading if i is None else replace(reading, own=own(i))
        return mended if j is None else replace(mended, derived=derived(j))

    @cache
    def envelopes(i: int | None, j: int | None) -> Difference | None:
        return without(i, j).at(found.probe)

    def closes(i: int | None, j: int | None) -> bool:
        first, second = envelopes(i, None), envelopes(None, j)
        return bool(
            first and second and not reading.is_visible(replace(first, derived=second.derived))
        )

    is_too_high = found.own.value > found.derived.value
    singles = product([None], theirs) if is_too_high else product(mine, [None])
    single = next((each for each in singles if closes(*each)), None)
    if not reading.links:
        # Equal optima alone would be too weak a sign for a pair.
        return single and Culprit(single[0], single[1], False)
    if single and without(*single).agrees():
        return Culprit(single[0], single[1], True)
    sets = replace(
        reading, own=reading.own.without_objective(), derived=reading.derived.without_objective()
    )
    if (
        not single
        and (there := sets.at(found.probe))
        and not sets.is_visible(there)
        and sets.agrees()
    ):
        return Culprit(None, None, True)
    for pair in product(mine, theirs):
        if closes(*pair) and without(*pair).agrees():
            return Culprit(*pair, True)
    return single and Culprit(single[0], single[1], False)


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
        # The author's unnamed variables were given letters with no regard for the primal's.
        letters = fresh_names("zvws", names_in(*paper.model.roots, *self._own.roots, *dual))
        for original, twin in self._own.originals:
            if given_name(original) is None:
                rename(twin, next(letters))
        own = Writer([*paper.model.roots, *self._own.roots], paper.roster, {})
        introduce_data(own, paper)
        return own, derived

    def _constraint(self, side: int, constraint: cp.Constraint) -> str:
        writer = self._writers[side]
        lines = writer.lines(joined_relations(writer.write, [constraint])).display.lines
        return one_line(abridged([line.math.text for line in lines], 3), 120)

    def _feature(self, side: int, feature: Feature) -> str:
        text = abridged([self._writers[side].show(part).text for part in feature.parts[:4]], 3)
        return one_line(text if len(feature.parts) == 1 else f"({text})", 60)

    def fault(self, reading: Reading, culprit: Culprit | None) -> str:
        """Return what is wrong with the author's dual, as a clause."""
        if culprit is None:
            return "your dual differs from the derived one in its objective or in several places"
        if culprit.own is None and culprit.derived is None:
            objective = one_line(self._writers[1].show(self._derivation.objective).text, 120)
            return f"your dual's objective differs from that of the derived dual, {objective}"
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
        """Return how the author's dual was read, as in "your x as α"."""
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
