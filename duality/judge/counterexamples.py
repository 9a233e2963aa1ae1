"""Whether two problems that should have the same optimum are shown not to.

They are the author's dual and the derived one, or the primal: on the given data, at other values of
the parameters, or with the same penalty taken from both objectives. Each comes as the evidence of
its own search, in which its objective is minimized.
"""

from math import inf, nan

from duality.judge.evidence import Basis, Claim, Evidence, negated, weakest

#: The claim of a dual that was shown neither right nor wrong. It withholds `verified`.
UNSETTLED = Claim(nan, Basis.TOLERANCE, 0.0, None)


def as_its_dual(primal: Evidence) -> Evidence:
    """What a primal's bounds show of its dual's optimum: −d* lies between −upper and −lower."""
    upper, lower = negated(primal.lower), negated(primal.upper)
    # A Farkas ray makes the dual unbounded only if it has a feasible point, which is not known.
    upper = None if upper and upper.value == -inf else upper
    return Evidence(tol=primal.tol, scale=primal.scale, upper=upper, lower=lower)


def counterexample(own: Evidence, right: Evidence, doubt: float = 0.0) -> Claim | None:
    """The refuted claim, if a feasible point of either problem passes a bound on the other.

    Each optimum may be off by the tolerance, and the two problems by `doubt` from each other.
    """
    for point, bound in (own.upper, right.lower), (right.upper, own.lower):
        if not (point and bound) or Basis.TOLERANCE in (point.basis, bound.basis):
            continue
        if bound.low - point.high > _allowed(own, right, doubt):
            return Claim(nan, weakest(point.basis, bound.basis), 0.0, False)
    return None


def are_level(own: Evidence, right: Evidence, doubt: float = 0.0) -> bool:
    """Whether both optima are enclosed, and within the tolerance of each other."""
    bounds = [each for e in (own, right) for each in (e.upper, e.lower) if each]
    values = [each.value for each in bounds]
    return len(bounds) == 4 and max(values) - min(values) <= _allowed(own, right, doubt)


def _allowed(own: Evidence, right: Evidence, doubt: float) -> float:
    return 2 * right.tol * max(own.scale, right.scale) + doubt
