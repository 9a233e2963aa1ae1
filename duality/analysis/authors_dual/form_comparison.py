"""Deciding whether the author's dual is the derived dual in other variables.

A *link* is a guess that some entries of one dual are a multiple of some entries of the other, and a
*reading* is a set of links. This file looks for a reading under which the two duals agree at every
test point (see `envelopes.py`), or else for a counterexample that the judge accepts.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import cvxpy as cp
import numpy as np

from duality.analysis.authors_dual.compiled_dual import Program
from duality.analysis.authors_dual.diagnosis import Wording, culprit_of
from duality.analysis.authors_dual.envelopes import Probe, Reading
from duality.analysis.authors_dual.features import derived_features, derived_model, features_of
from duality.analysis.authors_dual.variable_matching import FIRM, Link, candidates, plain_links
from duality.conic.budget import Budget
from duality.derive.derivation import Derivation, derive_dual
from duality.judge.counterexamples import counterexample, optima_agree
from duality.judge.evidence import Claim, Evidence
from duality.judge.guard.dual_check import validate_dual
from duality.judge.guard.probes import seeded_values
from duality.judge.guard.row_comparison import Mismatch, Translation
from duality.judge.points import PrimalPoint
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.spaces import complete
from duality.model.standard_form import Model
from duality.model.tolerances import CERTAIN
from duality.runtime.deadline import GaveUp
from duality.runtime.errors import DualityError
from duality.search.primal_dual.main_loop import Search

#: So many links are probed for one reading, and so many readings are tried after one that fails.
_LINKS, _RETRIES = 60, 3
#: The clearest of so many differences goes to the judge, and the next if that one is dismissed.
_DIFFERENCES = 3
#: The attempts of one checked search.
_ATTEMPTS = 4


@dataclass(frozen=True)
class Finding:
    """What a comparison found, as a sentence that starts in lower case.

    `claim` is the judge's, if there is a counterexample. Else `agrees` is True if the duals were
    seen to be the same, False if they were seen to differ, and None if neither.
    """

    text: str
    agrees: bool | None = False
    claim: Claim | None = None


_SINGLE = Finding("the derived dual leaves nothing to choose, so it is only that value.", True)
_UNMATCHED = Finding("its variables could not be matched to those of the derived dual.", None)


def checked(model: Model, budget: Budget) -> Evidence:
    """Return the bounds on the optimum of an auxiliary problem."""
    own = Budget(None, budget.tol, budget.deadline)
    return Search(derive_dual(model), own, attempts=_ATTEMPTS).run().evidence


class FormComparison:
    """The author's dual `own` beside the derived dual, at one value of the parameters."""

    def __init__(self, derivation: Derivation, own: Model, budget: Budget) -> None:
        self._derivation, self._own, self._budget = derivation, own, budget
        self._wording = Wording(derivation, own)

    @cached_property
    def _unlinked(self) -> Reading | None:
        model, deadline = derived_model(self._derivation), self._budget.deadline
        primal = self._derivation.model
        anywhere = PrimalPoint(primal, seeded_values(primal.variables))
        validate_dual(model.problem(), self._derivation, anywhere, {})
        features = features_of(self._own), derived_features(self._derivation, model)
        if not all(features):
            return None
        own, derived = (
            Program(self._own, features[0], deadline),
            Program(model, features[1], deadline),
        )
        return Reading.of(own, derived, self._budget.tol)

    def fault(self) -> str:
        """For duals whose optima differ, what is at fault as a clause; or nothing."""
        with suppress(GaveUp, DualityError):
            if (start := self._unlinked) is None:
                return ""
            for reading in map(start.extended, plain_links(start.own, start.derived)[:_RETRIES]):
                found = next(reading.differences(), None)
                if found and (culprit := culprit_of(reading, found)) and culprit.is_all:
                    links = self._wording.links(reading)
                    return f"reading {links}, {self._wording.fault(reading, culprit)}"
            found = start.at(Probe(np.zeros(0), np.zeros(0)))
            if found and (culprit := culprit_of(start, found)):
                return self._wording.fault(start, culprit)
        return ""

    def finding(self) -> Finding:
        """For duals with the same optimum, whether they are the same elsewhere."""
        if not self._derivation.program.variables:
            return _SINGLE
        start = self._unlinked
        if start is None or start.own.optimum is None:
            return _UNMATCHED
        if _fixed(start)[1].all():
            return _SINGLE
        links = candidates(start.own, start.derived)
        first, misses = _grown(start, links)
        if (finding := self._judged(first, misses)).agrees:
            return finding
        # A symmetry of the optimum can lead to a wrong reading, so others are tried.
        for banned in first.links[:_RETRIES]:
            other, missed = _grown(start, [each for each in links if each is not banned])
            is_rival = not _unexplained(other, [*first.links, *misses, *missed])
            if is_rival and _is_whole(other) and other.agrees():
                return self._agreement(other)
        return finding

    def _agreement(self, reading: Reading) -> Finding:
        return Finding(
            f"reading {self._wording.links(reading)}, it agrees with the derived dual at every "
            "point that was tried, near the optimum and far from it.",
            True,
        )

    def _judged(self, reading: Reading, misses: Sequence[Link]) -> Finding:
        """The finding on a reading that holds near the optimum, and the links that it refused."""
        first = self._difference(reading, holds_nearby=True) if reading.links else None
        for link in _unexplained(reading, misses)[:_RETRIES]:
            if not (first and first.claim):
                found = self._difference(reading.extended(link), holds_nearby=False)
                first = found if found and (found.claim or not first) else first
        return first or (self._agreement(reading) if _is_whole(reading) else _UNMATCHED)

    def _envelope(self, program: Program, problem: cp.Problem) -> Evidence:
        """Return the bounds on an envelope, whose point must be feasible for the dual itself."""
        model = build_model(problem, freeze=True)
        evidence = checked(model, self._budget)
        if evidence.upper and isinstance(best := evidence.upper.witness, PrimalPoint):
            point = complete(
                Translation(model).to_original(model, best.point), program.model.variables
            )
            if PrimalPoint(program.model, point).coarse_error > self._budget.tol:
                raise Mismatch("the constraints of a dual")
        return evidence

    def _difference(self, reading: Reading, holds_nearby: bool) -> Finding | None:
        """Return the first difference that a checked search does not dismiss.

        It refutes only if the reading is beyond doubt: its links are solid, and the two duals are
        the same either near the optimum, or everywhere but for one constraint or the objective.
        """
        differences = chain(
            reading.differences(), () if holds_nearby else reading.near_differences()
        )
        for found in sorted(islice(differences, _DIFFERENCES), key=reading.clarity, reverse=True):
            programs = reading.own, reading.derived
            own, derived = map(self._envelope, programs, reading.problems(found.probe))
            if not optima_agree(own, derived, found.doubt):
                break
        else:
            return None
        culprit = culprit_of(reading, found)
        fault, links = self._wording.fault(reading, culprit), self._wording.links(reading)
        is_sure = (holds_nearby and _is_whole(reading)) or bool(culprit and culprit.is_all)
        claim = None
        if is_sure and reading.is_solid:
            claim = counterexample(own, derived, CERTAIN * found.doubt)
        if claim is None:
            return Finding(f"reading {links}, {fault}; but no counterexample was confirmed.")
        sides = ("your", "the derived")[:: 1 if found.own.value > found.derived.value else -1]
        text = (
            f"{fault}. The optimal values agree on these data; but reading {links}, {sides[0]} "
            f"dual has a feasible point that {sides[1]} dual excludes or gives a worse value."
        )
        return Finding(text, False, claim)


def _grown(start: Reading, links: Sequence[Link]) -> tuple[Reading, list[Link]]:
    """Return the links that hold together near the optimum, and the likely ones that were refused.

    One that is not solid may hold there by construction, so it must hold everywhere.
    """
    reading, misses, tried = start, [], 0
    waiting = _unexplained(start, links)
    while waiting and tried < _LINKS:
        link, tried = waiting.pop(0), tried + 1
        holds = (wider := reading.extended(link)).agrees_nearby()
        if holds and (link.is_solid or not any(wider.differences())):
            reading, waiting = wider, _unexplained(wider, waiting)
        elif holds or link.support >= FIRM:
            misses.append(link)
    return reading, misses


def _fixed(reading: Reading) -> tuple[Array, Array]:
    """For the entries of each dual, whether the links leave nothing to be compared in them."""
    own, derived = reading.own, reading.derived
    return (
        own.fixed_by(reading.own_entries),
        derived.fixed_by(reading.derived_entries) | derived.is_arbitrary,
    )


def _unexplained(reading: Reading, links: Sequence[Link]) -> list[Link]:
    """Return the links whose entries the reading determines on neither side."""
    own, derived = _fixed(reading)
    return [each for each in links if not (own[each.own].all() or derived[each.derived].all())]


def _is_whole(reading: Reading) -> bool:
    """Whether the links determine one of the duals, or all of both but some whole variables."""
    masks = _fixed(reading)
    if reading.links and any(each.all() for each in masks):
        return True
    for program, fixed in zip((reading.own, reading.derived), masks, strict=True):
        for feature, own in zip(program.features, program.entries, strict=True):
            if feature.is_variable and len(feature.parts) == 1 and 0 < fixed[own].sum() < len(own):
                return False
    return any(link.support >= FIRM for link in reading.links)
