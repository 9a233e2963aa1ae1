"""Compare the bounds on two problems that should have the same optimum.

One is a dual that the user wrote. The other is the derived dual, or the primal. They are compared
on the given data, at other values of the parameters, or with the same penalty subtracted from both
objectives. Each comes as the evidence from its own search, in which its objective is minimized:
`own` for the user's dual, and `right` for the reference.
"""

from math import inf, nan

from duality.judge.evidence import Basis, Claim, Evidence, negated, weakest

#: The claim of a dual that was shown neither right nor wrong. It prevents the verdict `verified`.
UNSETTLED = Claim(nan, Basis.TOLERANCE, 0.0, None)


def dual_evidence(primal: Evidence) -> Evidence:
    """Turn a primal's bounds into bounds on its dual: −d* lies between −upper and −lower."""
    upper, lower = negated(primal.lower), negated(primal.upper)
    # A Farkas ray makes the dual unbounded only if it has a feasible point, which is not known.
    upper = None if upper and upper.value == -inf else upper
    return Evidence(tol=primal.tol, scale=primal.scale, upper=upper, lower=lower)


def counterexample(own: Evidence, right: Evidence, doubt: float = 0.0) -> Claim | None:
    """Return a refuted claim, if a feasible point of one problem violates a bound on the other.

    Each optimum may be off by the tolerance, and the two may differ by a further `doubt`.
    """
    for point, bound in (own.upper, right.lower), (right.upper, own.lower):
        if not (point and bound) or Basis.TOLERANCE in (point.basis, bound.basis):
            continue
        if bound.low - point.high > _allowed(own, right, doubt):
            return Claim(nan, weakest(point.basis, bound.basis), 0.0, False)
    return None


def optima_agree(own: Evidence, right: Evidence, doubt: float = 0.0) -> bool:
    """Check that both optima are bounded on both sides, and agree within the tolerance."""
    bounds = [each for e in (own, right) for each in (e.upper, e.lower) if each]
    values = [each.value for each in bounds]
    return len(bounds) == 4 and max(values) - min(values) <= _allowed(own, right, doubt)


def _allowed(own: Evidence, right: Evidence, doubt: float) -> float:
    return 2 * right.tol * max(own.scale, right.scale) + doubt
