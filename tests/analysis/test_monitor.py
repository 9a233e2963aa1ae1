"""`Monitor`. Optima come from a plain solve, and gaps from the textbook formulas."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.optimize

import duality

RNG = np.random.default_rng(0)
A, b, B = RNG.normal(size=(30, 8)), RNG.normal(size=30), RNG.normal(size=(4, 3))
x, z, c, X = cp.Variable(8, name="x"), cp.Variable(8), cp.Variable(), cp.Variable((4, 3))
SQUARES, MARGINS = cp.sum_squares(A @ x - b), cp.multiply(np.sign(b), A @ x + c)


def least(objective, *rows):
    return cp.Problem(cp.Minimize(objective), list(rows))


LASSO = least(SQUARES / 2 + 3 * cp.norm1(x))
MODELS = {
    "lasso": LASSO,
    "unpenalized entry": least(SQUARES + 3 * cp.norm1(x[1:])),
    "box": least(SQUARES, x >= -0.05, x <= 0.1),
    "ball": least(SQUARES, cp.norm(x) <= 0.2),
    "simplex": least(SQUARES, x >= 0, cp.sum(x) == 1),
    "logistic": least(cp.sum(cp.logistic(-MARGINS)) + 2 * cp.norm1(x)),
    "nuclear norm": least(cp.sum_squares(X - B) + cp.normNuc(X)),
    "split": least(SQUARES + 3 * cp.norm1(z), x == z),
    "maximum": cp.Problem(cp.Maximize(cp.sum(cp.log(np.abs(A) @ x))), [x >= 0, cp.sum(x) == 1]),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_bound_never_passes_the_optimum_and_closes_in_on_it(name):
    problem, rng = MODELS[name], np.random.default_rng(1)
    best, monitor = problem.solve(solver="CLARABEL"), duality.Monitor(problem)
    for noise in (3, 1, 1e-1, 1e-3, 1e-7):
        near = {v: v.value * (1 + noise * rng.normal(size=v.shape)) for v in problem.variables()}
        monitor(near)
    sense = 1 if isinstance(problem.objective, cp.Minimize) else -1
    short = sense * (best - monitor.to_frame().bound) / abs(best)
    assert short.min() > -1e-7 and short.iloc[-1] < 1e-3 and short.is_monotonic_decreasing


def test_a_lasso_gets_the_textbook_gap():
    point, monitor = RNG.normal(size=8) / 10, duality.Monitor(LASSO)
    r = b - A @ point
    u = r / max(1, np.abs(A.T @ r).max() / 3)
    assert monitor(point) is None
    assert 0 < monitor.gap <= r @ r / 2 + 3 * np.abs(point).sum() - (b @ u - u @ u / 2) + 1e-9


def test_multipliers_give_an_lp_its_bound():
    monitor = duality.Monitor(least(x[0] + x[1], x[0] + 2 * x[1] >= 2, 2 * x[0] + x[1] >= 2))
    monitor(np.ones(8), [1 / 3, 1 / 3])
    assert monitor.gap == pytest.approx(2 - 4 / 3)


@pytest.mark.parametrize("method", ["L-BFGS-B", "trust-constr", "SLSQP"])
def test_it_serves_as_scipys_callback(method):
    monitor = duality.Monitor(least(SQUARES, x >= 0))
    arguments = {"method": method, "bounds": [(0, None)] * 8, "callback": monitor}
    scipy.optimize.minimize(lambda v: np.sum((A @ v - b) ** 2), np.ones(8), **arguments)
    best = scipy.optimize.nnls(A, b)[1] ** 2
    assert best - 0.1 < monitor.to_frame().bound.iloc[-1] <= best + 1e-9


@pytest.mark.parametrize(
    "problem",
    [
        duality.SymbolicProblem(minimize="x^4 - x^2"),
        duality.NonlinearProblem(lambda v: v[0] ** 4 - v[0] ** 2, start=[0.0]),
    ],
)
def test_with_no_bound_it_says_so_and_gives_the_residual(problem):
    monitor = duality.Monitor(problem)
    monitor(np.array([1.0]))
    (row,) = monitor.to_frame().itertuples()
    assert (row.value, row.bound, row.stationarity) == (0, -np.inf, pytest.approx(2, rel=1e-5))
    assert "There is no bound" in str(monitor)


def test_bad_iterates_are_named_and_a_diverged_one_is_kept():
    monitor = duality.Monitor(LASSO)
    with pytest.raises(duality.DualityError, match="shape"):
        monitor(np.ones(3))
    with pytest.raises(duality.DualityError, match="nothing to plot"):
        monitor.save("unwritten.pdf")
    monitor(np.full(8, np.inf))
    assert np.isnan(monitor.to_frame().value).all()


def test_several_methods_are_saved_together(tmp_path):
    monitor = duality.Monitor(LASSO)
    for k in range(6):
        monitor(np.ones(8) / 2**k, method=("=slow_1", "<fast>")[k % 2])
    for suffix in ("svg", "csv", "html"):
        monitor.save(tmp_path / f"gap.{suffix}")
    assert (tmp_path / "gap.csv").read_text().count("'=slow_1") == 3
    assert "&lt;fast&gt;" in (tmp_path / "gap.html").read_text()
