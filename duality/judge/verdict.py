"""The verdicts, and the rules by which `decide` chooses one from the evidence alone.

p* and d* are the optimal values of the primal and the dual, for the objective that is minimized.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from math import inf

from duality.judge.checks import failures
from duality.judge.evidence import Basis, Bound, Evidence, weakest


class Verdict(StrEnum):
    """What was established about a problem, or about a solution of it.

    Each member is a string, and equals its name in lower case. A report has one as `verdict`, and
    gives the reason in `summary`. Below, p* and d* are the primal and the dual optimum.

    Attributes
    ----------
    VERIFIED : str
        A feasible point and a feasible dual point have values within `tol` × scale of each other,
        and the KKT checks pass.
    REFUTED : str
        A given point is infeasible or not optimal, or a dual that you wrote is wrong.
    INFEASIBLE : str
        A Farkas ray was checked against the constraints, or facial reduction or a tree of boxes
        proves that no point satisfies them.
    UNBOUNDED : str
        A feasible point and a direction of descent from it were checked.
    GAP : str
        d* differs from p*.
    OPTIMAL : str
        The point is a global optimum. Whether d* equals its value was not shown.
    STATIONARY : str
        The point is a KKT point of a nonconvex problem, and was not shown to be a global optimum.
    INCONCLUSIVE : str
        None of the above was shown. The summary gives the reason, and what to try.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import duality
    >>> x = cp.Variable()
    >>> report = duality.verify(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0]))
    >>> report.verdict is duality.Verdict.INFEASIBLE
    True
    >>> report.verdict == "infeasible"
    True
    """

    VERIFIED = "verified"
    REFUTED = "refuted"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    GAP = "gap"
    OPTIMAL = "optimal"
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
    """A verdict, the kind of evidence for it unless it is `inconclusive`, and any fault."""

    verdict: Verdict
    basis: Basis | None = None
    fault: Fault | None = None


UNDECIDED = Decision(Verdict.INCONCLUSIVE)


def decide(evidence: Evidence) -> Decision:
    """Return the first verdict that the evidence shows, in the order of the rules below.

    Small residuals alone (the basis `tolerance`) can show only `refuted` or `stationary`.
    """
    for rule in (_refuted, _no_optimum, _verified, _gap, _optimal, _stationary):
        decision = rule(evidence)
        if decision and (decision.basis is not Basis.TOLERANCE or rule in (_refuted, _stationary)):
            return decision
    return UNDECIDED


def _refuted(e: Evidence) -> Decision | None:
    """Test whether the given solution is infeasible, or has a value outside the bounds on p*."""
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
    """Test for a ray or an empty face that no feasible point of the other side contradicts."""
    if e.lower and e.lower.value == inf and (e.upper is None or e.upper.value == inf):
        return Decision(Verdict.INFEASIBLE, e.lower.basis)
    floor = e.primal_floor
    if floor and floor.value == inf and floor.basis is not Basis.SEARCH and e.upper is None:
        return Decision(Verdict.INFEASIBLE, floor.basis)
    if e.upper and e.upper.value == -inf and (e.lower is None or e.lower.value == -inf):
        return Decision(Verdict.UNBOUNDED, e.upper.basis)
    return None


def _verified(e: Evidence) -> Decision | None:
    """Test whether a feasible point's value meets the dual bound, and the KKT checks pass."""
    point = _point(e)
    if point and e.lower and _meet(e, point, e.lower) and not failures(e.checks):
        return Decision(Verdict.VERIFIED, _basis(point, e.lower))
    return None


def _gap(e: Evidence) -> Decision | None:
    """Test whether p* is bounded tightly on both sides, and is clearly above a bound on d*."""
    point, floor, ceiling = _point(e), e.primal_floor, e.dual_ceiling
    if not (floor and ceiling and floor.low - ceiling.high > 2 * e.tol * e.scale):
        return None
    if floor.value == inf and not (e.upper or e.claim):
        return Decision(Verdict.GAP, _basis(floor, ceiling))
    if point and abs(point.value - floor.value) <= e.tol * e.scale:
        return Decision(Verdict.GAP, _basis(point, floor, ceiling))
    return None


def _optimal(e: Evidence) -> Decision | None:
    """Test whether a feasible point's value meets a bound on p* itself."""
    point, floor = _point(e), e.primal_floor
    if point and floor and abs(point.value - floor.value) <= e.tol * e.scale:
        return Decision(Verdict.OPTIMAL, _basis(point, floor))
    return None


def _stationary(e: Evidence) -> Decision | None:
    """Test whether a feasible point meets the local KKT conditions."""
    point = _point(e)
    if point and e.stationary:
        return Decision(Verdict.STATIONARY, weakest(point.basis, e.stationary))
    return None


def _point(e: Evidence) -> Bound | None:
    """Return the value of the point that the verdict is about, if that point is feasible."""
    if e.claim is None:
        return e.upper
    return e.claim if e.claim.is_feasible else None


def _meet(e: Evidence, upper: Bound, lower: Bound) -> bool:
    return abs(upper.value - lower.value) + upper.error + lower.error <= e.tol * e.scale


def _basis(*bounds: Bound) -> Basis:
    return weakest(*(bound.basis for bound in bounds))


def combine_runs(decisions: Iterable[Decision]) -> Decision:
    """Combine several solvers' decisions on one problem. If they conflict, it is inconclusive."""
    made = [each for each in decisions if each.verdict is not Verdict.INCONCLUSIVE]
    for weaker in (Verdict.STATIONARY, Verdict.OPTIMAL):
        stronger = [each for each in made if each.verdict is not weaker]
        agrees = all(each.verdict in (Verdict.VERIFIED, Verdict.GAP) for each in stronger)
        made = stronger if stronger and (agrees or weaker is Verdict.STATIONARY) else made
    if len({each.verdict for each in made}) != 1:
        return UNDECIDED
    return min(made, key=lambda each: [*Basis, None].index(each.basis))


def combine_parts(decisions: Iterable[Decision]) -> Decision:
    """Combine the decisions on the parts of a solution to several independent problems."""
    parts = list(decisions)
    for verdict in (Verdict.REFUTED, Verdict.INCONCLUSIVE):
        if found := [each for each in parts if each.verdict is verdict]:
            return combine_runs(found)
    return Decision(Verdict.VERIFIED, weakest(*(each.basis for each in parts if each.basis)))
