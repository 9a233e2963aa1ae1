"""The judge. `decide` makes every verdict, from evidence alone."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from math import inf

from duality.judge.checks import failures
from duality.judge.evidence import Basis, Bound, Evidence, weakest


class Verdict(StrEnum):
    """What was established about a problem, or about a solution of it."""

    VERIFIED = "verified"
    REFUTED = "refuted"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    GAP = "gap"
    STATIONARY = "stationary"
    INCONCLUSIVE = "inconclusive"


class Fault(Enum):
    """Why a solution is refuted."""

    INFEASIBLE = auto()
    NO_OPTIMUM = auto()
    BEATEN = auto()
    BEYOND_OPTIMUM = auto()


@dataclass(frozen=True)
class Decision:
    """A verdict, and what it rests on unless it is `inconclusive`."""

    verdict: Verdict
    basis: Basis | None = None
    fault: Fault | None = None


UNDECIDED = Decision(Verdict.INCONCLUSIVE)


def decide(evidence: Evidence) -> Decision:
    """The first of these that the evidence shows: a fault, a ray, no gap, a gap, a KKT point.

    Small residuals alone show none of the three in the middle.
    """
    for rule in (_refuted, _no_optimum, _verified, _gap, _stationary):
        decision = rule(evidence)
        if decision and (decision.basis is not Basis.TOLERANCE or rule in (_refuted, _stationary)):
            return decision
    return UNDECIDED


def _refuted(e: Evidence) -> Decision | None:
    """The given solution is infeasible, or its value lies outside the bounds on p*."""
    claim, allowed = e.claim, e.tol * e.scale
    if claim is None:
        return None
    if claim.is_feasible is False:
        return Decision(Verdict.REFUTED, claim.basis, Fault.INFEASIBLE)
    if ray := _no_optimum(e):
        return Decision(Verdict.REFUTED, ray.basis, Fault.NO_OPTIMUM)
    if e.upper and claim.low - e.upper.high > allowed:
        return Decision(Verdict.REFUTED, _basis(e.upper, claim), Fault.BEATEN)
    if e.lower and e.lower.low - claim.high > 2 * allowed and e.lower.value < inf:
        return Decision(Verdict.REFUTED, _basis(e.lower, claim), Fault.BEYOND_OPTIMUM)
    return None


def _no_optimum(e: Evidence) -> Decision | None:
    """A ray or an empty face, which no point of the other side contradicts."""
    if e.lower and e.lower.value == inf and (e.upper is None or e.upper.value == inf):
        return Decision(Verdict.INFEASIBLE, e.lower.basis)
    floor = e.primal_floor
    if floor and floor.value == inf and floor.basis is not Basis.SEARCH and e.upper is None:
        return Decision(Verdict.INFEASIBLE, floor.basis)
    if e.upper and e.upper.value == -inf and (e.lower is None or e.lower.value == -inf):
        return Decision(Verdict.UNBOUNDED, e.upper.basis)
    return None


def _verified(e: Evidence) -> Decision | None:
    """A feasible point's value meets the dual's bound, and the KKT conditions hold."""
    point = _point(e)
    if point and e.lower and _meet(e, point, e.lower) and not failures(e.checks):
        return Decision(Verdict.VERIFIED, _basis(point, e.lower))
    return None


def _gap(e: Evidence) -> Decision | None:
    """p* is known from both sides, and lies clear of all that the dual can reach."""
    point, floor, ceiling = _point(e), e.primal_floor, e.dual_ceiling
    if not (floor and ceiling and floor.low - ceiling.high > 2 * e.tol * e.scale):
        return None
    if floor.value == inf and not (e.upper or e.claim):
        return Decision(Verdict.GAP, _basis(floor, ceiling))
    if point and abs(point.value - floor.value) <= e.tol * e.scale:
        return Decision(Verdict.GAP, _basis(point, floor, ceiling))
    return None


def _stationary(e: Evidence) -> Decision | None:
    """A feasible point meets the local conditions."""
    point = _point(e)
    if point and e.stationary:
        return Decision(Verdict.STATIONARY, weakest(point.basis, e.stationary))
    return None


def _point(e: Evidence) -> Bound | None:
    """The value of the point that the verdict is about, if that point is feasible."""
    if e.claim is None:
        return e.upper
    return e.claim if e.claim.is_feasible else None


def _meet(e: Evidence, upper: Bound, lower: Bound) -> bool:
    return abs(upper.value - lower.value) + upper.error + lower.error <= e.tol * e.scale


def _basis(*bounds: Bound) -> Basis:
    return weakest(*(bound.basis for bound in bounds))


def firmest(decisions: Iterable[Decision]) -> Decision:
    """What several solvers' runs on one problem establish together. In a conflict, nothing."""
    made = [each for each in decisions if each.verdict is not Verdict.INCONCLUSIVE]
    made = [each for each in made if each.verdict is not Verdict.STATIONARY] or made
    if len({each.verdict for each in made}) != 1:
        return UNDECIDED
    return min(made, key=lambda each: [*Basis, None].index(each.basis))


def jointly(decisions: Iterable[Decision]) -> Decision:
    """The verdict on a solution that has a part for each of several independent problems."""
    parts = list(decisions)
    for verdict in (Verdict.REFUTED, Verdict.INCONCLUSIVE):
        if found := [each for each in parts if each.verdict is verdict]:
            return firmest(found)
    return Decision(Verdict.VERIFIED, weakest(*(each.basis for each in parts if each.basis)))
