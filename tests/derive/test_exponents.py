"""Exponents near 0, 1 and 2, and large ones, for which CVXPY's nearest fraction will not do."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize

import duality

pytestmark = pytest.mark.filterwarnings("ignore")
EXPONENTS = [1.0004, 1.001, 1.02, 0.9996, 0.98, 1e-4, -1e-4, 2.0001, 1.9999, 50.5, 1500, -300]


def assert_verified(problem, best):
    report = duality.verify(problem, time_limit=5)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(best, rel=2e-6))


@pytest.mark.parametrize("p", EXPONENTS)
def test_a_power_is_least_at_its_bound(p):
    x, t, at = cp.Variable(), cp.Variable(), 1.001 if abs(p) > 10 else 2.0
    if 0 < p < 1:
        assert_verified(maximize(3 * x**p, x <= at), 3 * at**p)
        assert_verified(maximize(t, x**p >= t, x <= at), at**p)
    else:
        bound = x >= at if p > 0 else x <= at
        assert_verified(minimize(3 * x**p, bound), 3 * at**p)
        assert_verified(minimize(t, x**p <= t, bound), at**p)


@pytest.mark.parametrize("p", [1.0004, 1.001, 2.0001, 1500, 0.9996, -300])
def test_a_norm_is_least_where_its_entries_are_equal(p):
    x = cp.Variable(3)
    goal = minimize if p > 1 else maximize
    assert_verified(goal(5 * cp.pnorm(x, p), cp.sum(x) == 6), 10 * 3 ** (1 / p))


@pytest.mark.parametrize("weights", [(1, 1e-4), (1, np.pi), (1e-3, 1, 1e3)], ids=str)
def test_a_geometric_mean_is_greatest_at_its_weights(weights):
    x, shares = cp.Variable(len(weights)), np.divide(weights, sum(weights))
    assert_verified(maximize(cp.geo_mean(x, weights), cp.sum(x) <= 1), np.prod(shares**shares))
