"""The search for a reading of the author's dual as the derived one, or for a counterexample."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from duality.convex.authors_dual.diagnosis import Wording, culprits
from duality.convex.authors_dual.features import derived_features, derived_model, features_of
from duality.convex.authors_dual.links import Link, candidates, plain_links
from duality.convex.authors_dual.probes import Difference, Probe, Reading
from duality.convex.authors_dual.program import Program
from duality.convex.search import Search
from duality.deadline import GaveUp
from duality.derive.derivation import Derivation, derive_dual
from duality.errors import DualityError
from duality.model.build import build_model
from duality.model.problem import Model
from duality.optimality.counterexamples import are_level, counterexample
from duality.optimality.evidence import Claim, Evidence
from duality.render.document import figure
from duality.solve.budget import Budget

#: So many links are probed for one reading, and so many readings are tried after one that fails.
_LINKS, _RETRIES = 60, 3
#: So many differences go to the judge, and are searched for a constraint at fault.
_DIFFERENCES = 3
#: The attempts of one checked search.
_ATTEMPTS = 4
#: A link with this much support does not hold by chance.
_FIRM = 1.0


@dataclass(frozen=True)
class Finding:
    """What a comparison found, as a sentence that starts in lower case.

    `claim` is the judge's, if there is a counterexample. Else `agrees` is True if the duals were
    seen to be the same, False if they were seen to differ, and None if neither.
    """

    text: str
    agrees: bool | None = False
    claim: Claim | None = None


def checked(model: Model, budget: Budget) -> Evidence:
    """The bounds on the optimum of an auxiliary problem."""
    own = Budget(None, budget.tol, budget.deadline)
    return Search(derive_dual(model), own, attempts=_ATTEMPTS).run().evidence


class Comparison:
    """The author's dual `own` beside the derived dual, at one value of the parameters."""

    def __init__(self, derivation: Derivation, own: Model, budget: Budget) -> None:
        self._derivation, self._own, self._budget = derivation, own, budget
        self._wording = Wording(derivation, own)

    @cached_property
    def _unlinked(self) -> Reading | None:
        model, deadline = derived_model(self._derivation), self._budget.deadline
        features = features_of(self._own), derived_features(self._derivation, model)
        if not all(features):
            return None
        own, derived = Program(self._own, features[0], deadline), Program(model, features[1], deadline)
        return Reading.of(own, derived, self._budget.tol)

    def fault(self) -> str:
        """For duals whose optima differ, the constraint at fault as a clause; or nothing."""
        with suppress(GaveUp, DualityError):
            if (start := self._unlinked) is None:
                return ""
            plain = map(start.extended, islice(plain_links(start.own, start.derived), 4))
            for reading in chain([start], plain):
                probes = reading.far() if reading.links else iter([Probe(np.zeros(0), np.zeros(0))])
                for found in islice(reading.differences(probes), 1):
                    for culprit in culprits(reading, found):
                        if not reading.links or self._agrees_everywhere(culprit.mended):
                            return self._wording.fault(reading, culprit)
        return ""

    def finding(self) -> Finding:
        """For duals with the same optimum, whether they are the same elsewhere."""
        if not self._derivation.program.variables:
            return Finding("the derived dual is a number, so its value is all there is.", True)
        start = self._unlinked
        if start is None or start.own.optimum is None:
            return Finding("its variables could not be matched to the derived dual's.", None)
        if any(_is_rigid(each, np.arange(0)) for each in (start.own, start.derived)):
            if _is_rigid(start.derived, np.arange(0)):
                return Finding("the derived dual has one feasible point, with that value.", True)
        links = candidates(start.own, start.derived)
        first, misses = _grown(start, links)
        if (finding := self._judged(first, misses)).agrees:
            return finding
        # A symmetry of the optimum can lead to a wrong reading, so others are tried.
        for banned in first.links[:_RETRIES]:
            other, missed = _grown(start, [each for each in links if each is not banned])
            if not _unexplained(other, [*first.links, *misses, *missed]):
                if _is_whole(other) and self._agrees_everywhere(other):
                    return self._agreement(other)
        return finding

    def _agrees_everywhere(self, reading: Reading) -> bool:
        return not any(reading.differences(chain(reading.near(), reading.far())))

    def _agreement(self, reading: Reading) -> Finding:
        return Finding(
            f"reading {self._wording.links(reading)}, it agrees with the derived dual at every "
            "point that was tried, near the optimum and far from it.",
            True,
        )

    def _judged(self, reading: Reading, misses: Sequence[Link]) -> Finding:
        """The finding on a reading that holds near the optimum, and the links that did not."""
        doubts = []
        if reading.links:
            is_firm = all(link.support >= 0.5 or not link.error for link in reading.links)
            doubts += self._differences(reading, reading.far(), is_firm)
        for link in _unexplained(reading, misses)[:_RETRIES]:
            if not any(each.claim for each in doubts):
                wider = reading.extended(link)
                doubts += self._differences(wider, chain(wider.far(), wider.near()), None)
        if doubts:
            return next((each for each in doubts if each.claim), doubts[0])
        if not _is_whole(reading):
            return Finding("its variables could not be matched to the derived dual's.", None)
        return self._agreement(reading)

    def _differences(
        self, reading: Reading, probes: Iterator[Probe], is_firm: bool | None
    ) -> list[Finding]:
        """The differences that a checked search does not dismiss, up to one that refutes.

        Only a reading that `is_firm` can refute. With None, it is firm if the two duals are the
        same but for one constraint.
        """
        findings: list[Finding] = []
        for found in islice(reading.differences(probes), _DIFFERENCES):
            own, derived = (
                checked(build_model(each, freeze=True), self._budget)
                for each in reading.problems(found.probe)
            )
            if are_level(own, derived, found.doubt):
                continue
            culprit = next(culprits(reading, found), None)
            may_refute = is_firm
            if is_firm is None and culprit is not None:
                may_refute = self._agrees_everywhere(culprit.mended)
            claim = counterexample(own, derived, found.doubt) if may_refute else None
            fault = "your dual differs from the derived dual in its objective or in several constraints"
            fault = self._wording.fault(reading, culprit) if culprit else fault
            findings.append(Finding(self._sentence(fault, reading, found, claim), False, claim))
            if culprit is not None or not may_refute:
                break
        return findings[::-1]

    def _sentence(self, fault: str, reading: Reading, found: Difference, claim: Claim | None) -> str:
        links = self._wording.links(reading)
        if claim is None:
            return f"reading {links}, {fault}; but no counterexample was confirmed."
        better, worse = ("your", "the derived") if found.own > found.derived else ("the derived", "your")
        return (
            f"{fault}. The optimal values agree on these data; but reading {links}, {better} dual "
            f"has a feasible point that {worse} dual excludes or gives a worse value."
        )


def _grown(start: Reading, links: Sequence[Link]) -> tuple[Reading, list[Link]]:
    """The links that hold together near the optimum, and the well supported ones that do not."""
    reading, misses, tried = start, [], 0
    waiting = _unexplained(start, links)
    while waiting and tried < _LINKS:
        link, tried = waiting.pop(0), tried + 1
        if (wider := reading.extended(link)).agrees_nearby():
            reading, waiting = wider, _unexplained(wider, waiting)
        elif link.support >= _FIRM:
            misses.append(link)
    return reading, misses


def _unexplained(reading: Reading, links: Sequence[Link]) -> list[Link]:
    """The links whose entries the reading determines on neither side."""
    own = reading.own.fixed_by(reading.own_entries)
    derived = reading.derived.fixed_by(reading.derived_entries)
    return [each for each in links if not (own[each.own].all() or derived[each.derived].all())]


def _is_rigid(program: Program, entries: np.ndarray) -> bool:
    return bool(program.fixed_by(entries).all())


def _is_whole(reading: Reading) -> bool:
    """Whether the links determine one of the duals, or all but whole variables of both."""
    sides = (reading.own, reading.own_entries), (reading.derived, reading.derived_entries)
    if not reading.links:
        return False
    if any(_is_rigid(*each) for each in sides):
        return True
    for program, entries in sides:
        fixed = program.fixed_by(entries)
        for feature, own in zip(program.features, program.entries, strict=True):
            if feature.is_variable and len(feature.parts) == 1 and 0 < fixed[own].sum() < len(own):
                return False
    return any(link.support >= _FIRM for link in reading.links)
