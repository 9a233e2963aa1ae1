"""A constant, an origin or a unit never makes a wrong point verified, nor a right one refuted.

Each problem is in y = x − origin, and its points are worked out by hand in y.
"""

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import duality

pytestmark = pytest.mark.filterwarnings("ignore")
#: name: the objective, the functions that are at most 0, the optimum, and points that are not.
#: The first of those is feasible, and the second is not.
PROBLEMS = {
    "linear": (
        lambda y: 3 * y[0] + y[1],
        lambda y: [600 - y[0] - y[1], -y[0], y[1] - 400],
        *([200, 400], [500, 100], [0, 400]),
    ),
    "quadratic": (
        lambda y: cp.sum_squares(y - 300) / 100,
        lambda y: [y[0] + y[1] - 400],
        *([200, 200], [300, 0], [300, 300]),
    ),
    "conic": (
        lambda y: -3 * y[0] - 4 * y[1],
        lambda y: [cp.norm(y) - 500],
        *([300, 400], [400, 0], [600, 400]),
    ),
    "exponential": (
        lambda y: 100 * cp.sum(cp.exp(y / 100)),
        lambda y: [200 - y[0] - y[1]],
        *([100, 100], [200, 0], [0, 0]),
    ),
    "integer": (
        lambda y: 3 * y[0] + y[1],
        lambda y: [599.5 - y[0] - y[1], -y[0], y[1] - 400],
        *([200, 400], [500, 100], [0, 400]),
    ),
    "nonconvex": (
        lambda y: -y[0] * y[1] / 100,
        lambda y: [y[0] + y[1] - 400, -y[0], -y[1]],
        *([200, 200], [350, 50], [400, 400]),
    ),
}
constants = st.sampled_from([0, 1e3, -1e6, 1e9, -1e10])
origins = st.sampled_from([0, 1e3, -1e5, 1e7, 1.7e9])
factors = st.sampled_from([1, 1e-9, 1e-4, 1e4, 1e9])


def checked(name, point, constant=0, origin=0, row=1, unit=1):
    objective, rows, *_ = PROBLEMS[name]
    x = cp.Variable(2, integer=name == "integer")
    first, *others = rows(x - origin)
    constraints = [each <= 0 for each in (row * first, *others)]
    problem = cp.Problem(cp.Minimize(unit * (objective(x - origin) + constant)), constraints)
    return duality.check(problem, {x: origin + np.array(point, float)}, time_limit=5)


@pytest.mark.parametrize("name", PROBLEMS)
def test_in_plain_units_each_point_gets_its_verdict(name):
    right, *wrong = (checked(name, point) for point in PROBLEMS[name][2:])
    assert right.optimal or right.verdict == "stationary"
    assert [each.verdict for each in wrong] == ["refuted"] * 2


@given(st.sampled_from([*PROBLEMS]), constants, origins, factors, factors)
@example("linear", 1e9, 1.7e9, 1, 1)
@example("quadratic", 0, 1.7e9, 1, 1e9)
@example("conic", 0, 1e7, 1e-9, 1e9)
def test_so_it_does_in_any_others_or_else_none(name, constant, origin, row, unit):
    right, *wrong = (checked(name, p, constant, origin, row, unit) for p in PROBLEMS[name][2:])
    assert right.verdict != "refuted", right.summary
    assert not any(each.optimal or each.verdict == "stationary" for each in wrong)
    if name in ("linear", "quadratic"):
        assert [each.verdict for each in (right, *wrong)] == ["verified", "refuted", "refuted"]


def test_the_summary_gives_the_gap_in_the_objectives_units():
    start = cp.Variable()
    rows = [start >= 1e6, start <= 2e6]
    report = duality.check(cp.Problem(cp.Minimize(start), rows), {start: 1e6 + 0.25})
    assert report.verdict == "verified" and "a gap of 0.25" in report.summary


def test_a_job_cannot_end_when_it_starts_however_late_that_is():
    start, end, now = cp.Variable(), cp.Variable(), 1.7e9
    problem = cp.Problem(cp.Minimize(start - now), [start >= now, end >= start + 600])
    assert duality.check(problem, {start: now, end: now}).verdict == "refuted"
    assert duality.check(problem, {start: now, end: now + 600}).verdict == "verified"


def test_a_tiny_optimum_is_not_zero():
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(cp.square(x)), [x >= 1e-5])
    assert [duality.check(problem, {x: v}).verdict for v in (1e-5, 5e-4)] == ["verified", "refuted"]


def test_nearly_dependent_columns_give_no_false_bound():
    """The residual is orthogonal to 1 and t, exactly, so this is the minimizer."""
    k, slope, level = np.arange(24), cp.Variable(), cp.Variable()
    t, b = 2.0**31 + k / 16, k + np.tile([1, -1, -1, 1], 6)
    problem = cp.Problem(cp.Minimize(cp.norm(slope * t + level - b)))
    assert duality.check(problem, {slope: 16, level: -(2.0**35)}).verdict != "refuted"
    report = duality.verify(problem)
    assert not report.dual_value > 24**0.5 * (1 + 1e-6)


def test_a_tiny_ball_and_two_far_discs():
    x, centre = cp.Variable(2), np.array([1e7, 1e7])
    report = duality.verify(cp.Problem(cp.Minimize(cp.sum(x)), [cp.norm(x) <= 1e-8]))
    assert report.verdict == "verified"
    assert report.primal_value == pytest.approx(-(2**0.5) * 1e-8, rel=1e-5, abs=0)
    rows = [cp.norm(x - centre) <= 0.49, cp.norm(x - centre - [1, 0]) <= 0.49]
    assert duality.verify(cp.Problem(cp.Minimize(x[1]), rows)).verdict == "infeasible"
