"""Geometric programs, against optima by hand and CVXPY's `gp=True`."""

import cvxpy as cp
import numpy as np
import pytest
from printed import assert_printed_truly
from problems_with_duals import maximize, minimize
from research_models import K, V, gp_box
from robust_models import data

import duality
from duality.search.geometric.log_form import LogForm

pytestmark = pytest.mark.filterwarnings("ignore")
VOLUME = 40 * 3**0.5


def programs():
    x, y, v, X = V("x", pos=True), V("y", pos=True), V("v", 3, pos=True), V("X", (2, 2), pos=True)
    G, c, boxed = (
        K("G", 0.1 + abs(data(3, 3))),
        K("c", np.arange(1.0, 4)),
        V("b", 2, pos=True, bounds=[np.array([0, 2.0]), 5]),
    )
    return {
        "box": gp_box()[0],
        "product": maximize(x * y, x + y <= 2),
        "huge": maximize(1e30 * x * y, x + y <= 2),
        "tiny": minimize(1e-30 * (x + y), x * y >= 4),
        "power control": minimize(cp.max((G @ v + 0.1) / v), c @ v <= 6),
        "equality": minimize(x / y + y, x * y == 2, cp.sqrt(x) >= 0.5),
        "vectors": maximize(cp.prod(v), cp.sum(cp.multiply(c, v)) <= 3, v + 1 / v <= 4),
        "norms": minimize(cp.norm(v, 3) + 1 / cp.geo_mean(v) + v[0] * v[1]),
        "matrices": minimize(cp.trace(X @ X) + cp.sum(1 / X)),
        "perron": minimize(cp.pf_eigenvalue(X), X[0, 0] == 1, X[0, 1] * X[1, 0] >= 2, X[1, 1] >= 3),
        "one minus": maximize(cp.one_minus_pos(x * y) * x, y >= 0.5),
        "bounds": minimize(boxed[0] * boxed[1] + 1 / boxed[0]),
        "quadratic form": minimize(cp.quad_form(v, G.value + G.value.T) + 1 / cp.prod(v)),
        "exponents": minimize(cp.sum(cp.gmatmul(np.vstack([np.eye(3), -np.ones(3)]), v))),
    }


@pytest.mark.parametrize("name", programs())
def test_the_verdict_the_dual_and_cvxpys_solution_agree(name):
    problem = programs()[name]
    report, dual = duality.verify(problem), duality.dualize(problem)
    best = pytest.approx(problem.solve(gp=True, solver="CLARABEL"), rel=2e-6, abs=0)
    assert (report.verdict, report.primal_value, report.dual_value) == ("verified", best, best)
    duality.assert_optimal(problem)
    assert dual.problem.solve(solver="CLARABEL") == best
    for variable in problem.variables():
        variable.value = dual.primal_point()[variable]
    assert problem.objective.value == pytest.approx(report.primal_value, rel=1e-4)
    assert "Geometric program" in [section.title for section in report.sections]


def test_the_box_has_its_volume_and_multipliers_in_the_users_variables():
    """With h = 40/(w + d), w = d = √12: ∂V/∂80 = V/80, and ∂V/∂12 = V/24."""
    problem = gp_box()[0]
    report = duality.verify(problem)
    assert report.primal_value == pytest.approx(VOLUME, rel=1e-8)
    assert report.point["w"] == pytest.approx(12**0.5, rel=1e-4)
    right = [VOLUME / 80, VOLUME / 24, 0, 0]
    assert [report.multiplier(c) for c in problem.constraints] == pytest.approx(right, abs=1e-4)
    prices = duality.sensitivity(problem).to_frame().shadow_price
    assert list(prices) == pytest.approx(right, abs=1e-3)
    point = {"h": 20 / 12**0.5, "w": 12**0.5, "d": 12**0.5}
    assert duality.check(problem, point, right).verdict == "verified"
    assert duality.check(problem, point, right[::-1]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("point", "words"),
    [
        ((1, 1, 1), "its value is 1, and a feasible point has 69.28"),
        ((9, 4, 3), "violates constraint 0 by 46"),
        ((-1, -1, 1), "h is not positive"),
    ],
)
def test_a_wrong_point_is_refuted(point, words):
    report = duality.check(gp_box()[0], dict(zip("hwd", point, strict=True)))
    assert report.verdict == "refuted" and words in report.summary


def test_the_tolerance_is_relative_to_the_value_and_not_to_its_logarithm():
    problem = programs()["huge"]
    assert duality.check(problem, {"x": 1, "y": 1}).verdict == "verified"
    assert duality.check(problem, {"x": 1, "y": 1 - 2e-5}).verdict == "refuted"


def test_the_printed_dual_is_duffins():
    x, y = V("x", pos=True), V("y", pos=True)
    problem = minimize(K("a", 2.0) * x * y + K("b", 3.0) / x + K("c", 4.0) / y)
    assert_printed_truly(LogForm.of(problem).problem, np.log(3 * 24 ** (1 / 3)))
    assert str(duality.dualize(problem)).splitlines()[:5] == [
        "maximize    u₁ log a + u₂ log b + u₃ log c − Σᵢ uᵢ log uᵢ",
        "subject to  u₁ − u₂ = 0",
        "            u₁ − u₃ = 0",
        "            1ᵀu = 1",
        "            u ≥ 0",
    ]
    assert_printed_truly(LogForm.of(gp_box()[0]).problem, np.log(VOLUME), {(0, 1, 2, 3): "lambda"})


def test_no_optimum():
    x, y = V("x", pos=True), V("y", pos=True)
    assert duality.verify(minimize(x * y, x * y >= 4, x + y <= 3)).verdict == "infeasible"
    assert duality.verify(maximize(x * y, x / y <= 1)).primal_value == np.inf
    report = duality.verify(minimize(x / y, x * y <= 1))
    assert (report.verdict, report.primal_value) == ("unbounded", 0)


def test_a_local_solver_may_still_be_named():
    report = duality.verify(gp_box()[0], solver="SLSQP")
    assert (report.verdict, report.primal_value) == ("stationary", pytest.approx(VOLUME))


FLOOR, ROW = np.array([[1.0, 2, 3], [4, 5, 6], [2, 1, 3]]), np.array([1.0, 2, 3])
BATCH = np.stack([FLOOR, FLOOR.T])
#: Each increases in X, and is written once for NumPy and for CVXPY.
RISING = {
    "diag": lambda m, X: m.sum(m.diag(X[0], 1)),
    "diag in a sum": lambda m, X: m.diag(X[0]) + X,
    "diag in products": lambda m, X: m.diag(X[0]) @ X @ m.diag(ROW),
    "diag times diag": lambda m, X: m.trace(m.diag(X[0]) @ m.diag(X[1])),
    "diag by entries": lambda m, X: m.sum(m.multiply(m.diag(X[0]), X) ** 2 / FLOOR, axis=0),
    "diag in a maximum": lambda m, X: m.maximum(m.diag(X[0]), 0.5),
    "largest of a diag": lambda m, X: m.max(m.diag(X[0] / 9), axis=1, keepdims=True),
    "exp of a diag": lambda m, X: m.exp(m.diag(X[0] / 3)),
    "stacked diagonals": lambda m, X: m.vstack([m.diag(X), X]) @ ROW,
    "batched product": lambda m, X: BATCH @ X,
    "batched vector": lambda m, X: m.stack([X, X.T]) @ X[0],
    "several axes": lambda m, X: m.sum(m.multiply(BATCH, X), axis=(0, 2), keepdims=True),
    "cumprod": lambda m, X: m.cumprod(X, axis=1),
}
BY_HAND = {
    "squares by column": (lambda X: cp.sum_squares(X, axis=0), (FLOOR**2).sum(0)),
    "squares by row": (lambda X: cp.quad_over_lin(X, 2, 1, True), (FLOOR**2).sum(1)[:, None] / 2),
    "norm of a diag": (lambda X: cp.norm(cp.diag(X[0]), "fro"), 14**0.5),
    "batched trace": (lambda X: cp.trace(cp.stack([X, 2 * X])), np.array([9, 18])),
    "upper_tri": (cp.upper_tri, np.array([[2], [3], [6]])),
    "parameter": (lambda X: cp.diag(cp.Parameter(3, pos=True, value=ROW)) @ X[0], ROW**2),
    "resolvent": (lambda X: cp.eye_minus_inv(X / 20), np.linalg.inv(np.eye(3) - FLOOR / 20)),
}
BY_HAND |= {name: (lambda X, f=f: f(cp, X), f(np, FLOOR)) for name, f in RISING.items()}


@pytest.mark.parametrize("name", BY_HAND)
def test_an_increasing_objective_is_least_at_the_floor(name):
    """Each entry has an exponent of its own, so that none can take another's place."""
    (function, value), X = BY_HAND[name], V("X", (3, 3), pos=True)
    exponents = np.linspace(0.1, 0.3, np.size(value))
    entries = cp.vec(function(X), order="F")
    powers = cp.hstack([entries[k] ** p for k, p in enumerate(exponents)])
    objective = X[0, 0] * X[0, 1] * cp.prod(powers)
    report = duality.verify(minimize(objective, X >= FLOOR))
    best = 2 * np.prod(np.ravel(value, "F") ** exponents)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(best, rel=1e-6))


def test_rows_with_entries_that_are_always_zero():
    x, y = V("x", 3, pos=True), V("y", 3, pos=True)
    for problem, best in [
        (minimize(cp.sum(cp.diag(x)), cp.prod(x) >= 8), 6),
        (maximize(cp.prod(x), cp.diag(x) <= FLOOR), 15),
        (maximize(cp.prod(x), cp.diag(x) <= cp.diag(y), y <= ROW), 6),
        (maximize(cp.prod(x), cp.diag(x) == cp.diag(y), y <= ROW), 6),
        (minimize(x[0] * x[1] * y[0] / y[0], x >= ROW), 2),
    ]:
        report = duality.verify(problem)
        assert (report.verdict, report.primal_value) == ("verified", pytest.approx(best))


def test_a_zero_that_has_no_logarithm_is_refused_by_name():
    x = V("x", 3, pos=True)
    with pytest.raises(
        duality.DualityError, match=r"[pP]rod cannot take an entry that is always 0"
    ):
        duality.dualize(minimize(cp.prod(cp.diag(x)) + x[0] * x[1]))
    with pytest.raises(duality.DualityError, match="constraint 0 sets a positive entry against"):
        duality.dualize(minimize(cp.prod(x), cp.diag(x) >= FLOOR))


def test_a_loop_prints_duffins_dual_with_a_matrix_of_exponents():
    """Each qᵢ = 2 + Σⱼ aᵢⱼqⱼ at the optimum, which is a linear system."""
    use = (0.02 + 0.08 * np.random.default_rng(0).random((5, 5))) * (1 - np.eye(5))
    q = cp.Variable(5, pos=True, name="q")
    rows = [(2 + sum(use[i, j] * q[j] for j in range(5) if j != i)) / q[i] <= 1 for i in range(5)]
    dual = duality.dualize(cp.Problem(cp.Minimize(cp.sum(q)), rows))
    best = np.linalg.solve(np.eye(5) - use, np.full(5, 2.0)).sum()
    assert dual.problem.solve(solver="CLARABEL") == pytest.approx(best, rel=1e-6)
    assert "exponents" in str(dual) and "and so on" not in str(dual)
