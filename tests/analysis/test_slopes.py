"""Gradients of the optimum, against finite differences of CVXPY's own solves; and cuts."""

import pickle
import warnings

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from problems_with_duals import maximize, minimize
from research_models import V
from robust_models import data

import duality

pytestmark = pytest.mark.filterwarnings("ignore:You are solving", "ignore:Solution may be")


def parameter(value, **attributes):
    return cp.Parameter(np.shape(value), value=value, name="theta", **attributes)


def models(seed):
    """For each place where a parameter may stand: one such, and its problem."""
    A, b, x = data(6, 3, seed=seed), data(6, seed=seed + 1), V("x", 3)
    fit, weight, vector = cp.sum_squares(A @ x - b), parameter(0.7, pos=True), parameter(b[:3])
    matrix, form = parameter(A), parameter(A.T @ A + np.eye(3), PSD=True)
    power, wave, u = parameter(1.5, pos=True), parameter(b + 1j * b[::-1], complex=True), V("u", 3)
    boxed, y = V("x", 3, bounds=[-weight / 9, weight / 9]), V("y", 3, pos=True)
    worst = duality.supremum(u @ x, u, [cp.abs(u) <= weight, cp.sum(u) <= weight])
    return {
        "right side": (vector, minimize(fit, x >= vector)),
        "cost": (vector, maximize(vector @ x, cp.norm(x) <= 1)),
        "weight": (weight, minimize(fit + weight * cp.norm1(x))),
        "divisor": (weight, minimize(fit / weight + cp.norm1(x))),
        "under a kink": (vector, minimize(cp.norm1(x - vector) + fit / 9)),
        "matrix under a kink": (matrix, minimize(cp.norm1(matrix @ x - b) + cp.sum_squares(x))),
        "matrix of a constraint": (matrix, minimize(cp.sum_squares(x - 9), matrix @ x <= 1)),
        "quadratic form": (form, minimize(cp.quad_form(x, form) + b[:3] @ x)),
        "everywhere": (
            weight,
            minimize(weight**2 * fit, cp.sum(x) == cp.exp(weight), x <= 9 * weight),
        ),
        "huber": (weight, minimize(cp.sum(cp.huber(A @ x - 4 * b, weight)))),
        "exponent": (power, minimize(cp.sum(cp.power(x, power)), cp.sum(x) == 5)),
        "bounds": (weight, minimize(cp.sum_squares(boxed - b[:3]))),
        "inside an atom": (weight, minimize(cp.sum(cp.rel_entr(x, weight)) + fit)),
        "cone": (weight, minimize(b[:3] @ x, cp.SOC(weight, x))),
        "complex": (wave, minimize(cp.norm(A @ x - wave))),
        "supremum": (weight, minimize(fit + worst)),
        "geometric": (weight, minimize(cp.sum(y) + weight / cp.prod(y), y[0] * y[1] <= weight / 2)),
        "geometric exponent": (power, minimize(y[0] ** power * y[1] + 1 / y[0] + 3 / y[1])),
    }


def solved(problem):
    fresh = cp.Problem(problem.objective, problem.constraints)
    return fresh.solve("CLARABEL", gp=not problem.is_dcp(), tol_gap_abs=1e-10, tol_gap_rel=1e-10)


def assert_matches_differences(name, seed):
    theta, problem = models(seed)[name]
    prices, at, step = duality.sensitivity(problem), theta.value, 1e-3
    direction = data(*theta.shape, seed=seed + 2) * (1 + 2j if theta.is_complex() else 1)
    direction = direction + direction.T if name == "quadratic form" else direction
    direction, ends = direction / np.abs(direction).max(), []
    for sign in (1, -1):
        theta.value = at + sign * step * direction
        frozen = (
            minimize(cp.sum(cp.power(x := V("x", 3), float(theta.value))), cp.sum(x) == 5)
            if name == "exponent"
            else problem
        )
        ends.append(solved(frozen))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        slope = np.vdot(prices.gradient(theta), direction).real
    assert slope == pytest.approx((ends[0] - ends[1]) / (2 * step), rel=2e-3, abs=2e-4)


@pytest.mark.parametrize("name", models(0))
def test_a_parameter_anywhere(name):
    assert_matches_differences(name, 0)


@settings(max_examples=settings().max_examples // 2)
@given(
    st.sampled_from(["right side", "cost", "weight", "matrix under a kink"]), st.integers(0, 999)
)
def test_gradients_match_differences_on_random_data(name, seed):
    assert_matches_differences(name, seed)


def kinks():
    x, theta = V("x"), parameter(1.0)
    return theta, {
        "two rows bind": (minimize(x, x >= theta, x >= 1), 0, 1),
        "two optima": (minimize((theta - 1) * x, cp.abs(x) <= 1), -1, 1),
        "the edge of feasibility": (minimize(x, x >= theta, x <= 1), 1, np.inf),
    }


@pytest.mark.parametrize("name", kinks()[1])
def test_a_subgradient_says_so(name):
    theta, cases = kinks()
    problem, low, high = cases[name]
    prices = duality.sensitivity(problem)
    with pytest.warns(UserWarning, match="only a subgradient"):
        assert low - 1e-6 <= prices.gradient("theta") <= high + 1e-6
    assert not prices.is_differentiable(theta)
    theta.value = 0.99
    assert duality.sensitivity(problem).is_differentiable(theta)


def test_an_infinite_bound_has_the_slope_0():
    x, theta = V("x", 2), parameter(np.array([1, np.inf]))
    prices = duality.sensitivity(minimize(cp.sum_squares(x - 2), x <= theta))
    assert prices.gradient(theta) == pytest.approx([-2, 0]) and prices.is_differentiable(theta)


def test_integers_are_fixed():
    x, k, theta = V("x"), V("k", integer=True), parameter(2.5)
    prices = duality.sensitivity(minimize(3 * x + 2 * k, x + k >= theta, x >= 0, k <= 2))
    assert prices.gradient(theta) == pytest.approx(3)


def test_a_nonconvex_problem_has_the_slope_of_its_kkt_point():
    """The optimum is −θ², on the sphere of radius θ."""
    x, theta = V("x", 2), parameter(3.0)
    problem = minimize(cp.quad_form(x, np.diag([-1.0, 2])), cp.norm(x) <= theta)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert duality.sensitivity(problem).gradient(theta) == pytest.approx(-6, rel=1e-5)


@pytest.mark.parametrize(("goal", "sign"), [(minimize, 1), (maximize, -1)])
def test_a_strict_local_optimum_is_differentiable_in_either_sense(goal, sign):
    """The least of exp x + exp y on the circle of radius √θ is 2 exp(−√(θ/2))."""
    x, theta = V("x", 2, value=[-1.0, -0.5]), parameter(2.0)
    prices = duality.sensitivity(goal(sign * cp.sum(cp.exp(x)), cp.sum_squares(x) == theta))
    assert prices.is_differentiable(theta)
    assert prices.gradient(theta) == pytest.approx(-sign / 2 / np.e, rel=1e-5)


def test_prices_can_be_pickled_after_the_problem_was_solved():
    x, theta = V("x"), parameter(2.0)
    (problem := minimize(cp.square(x), x >= theta)).solve(solver="OSQP")
    (prices := duality.sensitivity(problem)).gradient(theta)
    assert pickle.loads(pickle.dumps(prices)).gradient("theta") == pytest.approx(4)


def test_an_exponent_gives_no_cut():
    x, theta = V("x"), parameter(2.0)
    prices = duality.sensitivity(minimize(x, x >= -cp.power(cp.Constant(3.0), theta)))
    with pytest.raises(duality.DualityError, match="other than linearly"):
        prices.cut({theta: x})


def supply(capacity):
    y = V("y", 2, nonneg=True)
    return minimize(np.array([1, 3]) @ y, cp.sum(y) >= 4, y <= capacity)


def test_an_optimality_cut_is_the_tangent():
    capacity, x = parameter(np.array([1.0, 9])), V("x", 2)
    cut = duality.sensitivity(supply(capacity)).cut({capacity: x})
    x.value = np.array([2.0, 5])
    assert cut.value == pytest.approx(12 - 2 * 2)


def test_a_feasibility_cut_comes_from_the_ray():
    """It is x₁ + x₂ ≥ 4, scaled to be missed by 1 at (1, 1)."""
    capacity, x = parameter(np.ones(2)), V("x", 2)
    prices = duality.sensitivity(supply(capacity))
    assert prices.report.verdict == "infeasible"
    slope = prices.gradient(capacity)
    for x.value in np.array([[4.0, 0], [0, 4], [3, 3]]):
        assert prices.cut({capacity: x}).value == pytest.approx(1 + slope @ (x.value - 1))
        assert prices.cut({capacity: x}).value <= 1e-9


def test_what_is_refused():
    x, theta = V("x"), parameter(2.0)
    prices = duality.sensitivity(minimize(theta * x, x >= 1))
    for call, message in [
        (lambda: prices.cut({theta: x}), "is a coefficient"),
        (lambda: prices.gradient(cp.Parameter(name="other")), "no parameters other"),
        (lambda: duality.sensitivity(minimize(x, x >= theta)).cut({theta: V("v", 2)}), "shape"),
        (lambda: duality.sensitivity(minimize(theta * x)).gradient(theta), "there are no prices"),
        (
            lambda: duality.sensitivity(minimize(x, theta * x >= 1, x <= 0)).gradient(theta),
            "right sides",
        ),
    ]:
        with pytest.raises(duality.DualityError, match=message):
            call()


def closed_forms():
    """For each name: the parameter's value, a problem in it, and its optimum's slope there.

    A pair is the slopes to the two sides of a kink.
    """
    x, y, v, z = V("x"), V("y"), V("v", 2), V("z", integer=True)
    on, g, X = V("on", 2, boolean=True), V("g", 2, pos=True), V("X", (2, 2), PSD=True)

    def bounded(p):
        return maximize(V("k", integer=True, bounds=[0, p]) + x, x <= p)

    return {
        "near zero": (1e-12, lambda p: minimize(x, x >= cp.exp(p)), 1),
        "near a pole": (1 - 2**-20, lambda p: maximize(x, x <= cp.log(1 - p)), -(2**20)),
        "curved": (0, lambda p: minimize(x, x >= p + 1e8 * p**2), 1),
        "a kink beside curvature": (0, lambda p: minimize(x, x >= cp.abs(p) + 1e8 * p**2), (-1, 1)),
        "beside a kink": (1e-9, lambda p: minimize(x, x >= cp.abs(p)), 1),
        "a kink in a slack row": (0, lambda p: minimize(x, x >= cp.abs(p), x >= 1), 0),
        "a kink in one of two rows": (0, lambda p: minimize(x, x >= cp.abs(p), x >= 0), (-1, 1)),
        "a kink beside a constant": (
            0,
            lambda p: minimize(cp.exp(x) + 1e9, x >= p, x >= 0),
            (0, 1),
        ),
        "a nearly binding row": (1e-6, lambda p: minimize(cp.exp(x), x >= p, x >= 0), np.exp(1e-6)),
        "twin rows": (1, lambda p: minimize(x**2, x >= p, 2 * x >= 2 * p), 2),
        "twin equations": (1, lambda p: minimize(x, x == p, 3 * x == 3 * p), 1),
        "infeasible to second order": (0, lambda p: minimize(x, x == p**2, x == 0), (0, 0)),
        "unbounded to second order": (0, lambda p: minimize(p**2 * x + y, y >= 0), (0, 0)),
        "many points, one slope": (2, lambda p: minimize(p * cp.sum(v), cp.sum(v) >= 3), 3),
        "a row that loses its multiplier": (0, lambda p: minimize(x**2, x >= p), 0),
        "a tangent": (1, lambda p: maximize(v[0], cp.norm(v) <= 1, v[0] <= p), (0, 1)),
        "a norm of 0": (0, lambda p: minimize(cp.norm(v), v == p), (-(2**0.5), 2**0.5)),
        "an eigenvalue": (0.5, lambda p: minimize(p * X[0, 0] + X[1, 1], cp.trace(X) == 1), 1),
        "two eigenvalues": (1, lambda p: minimize(p * X[0, 0] + X[1, 1], cp.trace(X) == 1), (0, 1)),
        "an integer's cost": (3, lambda p: maximize(p * z - x, z <= 2.5, x >= 1), 2),
        "an integer's bound": (3.5, bounded, 1),
        "an integer at its bound": (3, bounded, (1, np.inf)),
        "two integer optima": (
            2,
            lambda p: minimize(p * on[0] + 2 * on[1] + 1e6, cp.sum(on) == 1),
            (0, 1),
        ),
        "beside two integer optima": (
            2.0001,
            lambda p: minimize(p * on[0] + 2 * on[1], cp.sum(on) == 1),
            0,
        ),
        "two integer optima, one slope": (
            2,
            lambda p: minimize(p * cp.sum(on), cp.sum(on) >= 1),
            1,
        ),
        "two global optima": (0, lambda p: minimize(p * x - x**2, x**2 <= 1), (-1, 1)),
        "one global optimum": (0.1, lambda p: minimize(p * x - x**2, x**2 <= 1), -1),
        "mirrored optima": (4, lambda p: maximize(x**2, x**2 <= p), 1),
        "a local optimum": (
            1e-12,
            lambda p: minimize(cp.exp(p) * cp.nlp.sin(V("t", value=-1.0))),
            -1,
        ),
        "a local kink": (0, lambda p: minimize(-cp.exp(x), x <= cp.abs(p), x >= -1), (-1, 1)),
        "the edge of a domain": (1, lambda p: minimize(x + (x - p) ** 3 - cp.exp(-(y**2))), 1),
        "a geometric program": (4, lambda p: minimize(cp.sum(g), cp.prod(g) >= p), 0.5),
    }


@pytest.mark.parametrize("name", closed_forms())
def test_slopes_and_kinks_against_closed_forms(name):
    at, build, slope = closed_forms()[name]
    theta = parameter(float(at), pos="geometric" in name)
    prices = duality.sensitivity(build(theta))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        found = prices.gradient(theta)
    assert len(caught) == isinstance(slope, tuple)
    if caught:
        assert slope[0] - 1e-7 <= found <= slope[1] + 1e-7
    else:
        assert found == pytest.approx(slope, rel=1e-7, abs=1e-9)


def test_a_slope_that_is_not_known_exactly_is_refused():
    """The first optimum is θ, though its row's multiplier is 0."""
    x, s, theta = V("x"), V("s", nonneg=True), parameter(0.0, nonneg=True)
    prices = duality.sensitivity(minimize(x**2, x >= cp.sqrt(theta)))
    with pytest.raises(duality.DualityError, match="no finite derivative"):
        prices.gradient(theta)
    assert not prices.is_differentiable(theta)
    theta.value = 0.5
    prices = duality.sensitivity(minimize(x, cp.PowCone3D(x, s, cp.Constant(1), theta), s <= theta))
    with pytest.raises(duality.DualityError, match="exponent of a power cone"):
        prices.gradient(theta)


def test_the_notes_on_a_problem_reach_its_prices():
    z = cp.Variable()
    assert "for z ≥ 0 only" in str(duality.sensitivity(minimize(z, z**3 <= 8, z >= 1)))
