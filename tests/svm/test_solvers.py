"""Our own solvers, against the objectives in plain NumPy."""

import _thread
import signal
import threading
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from svm_reference import noisy, objectives, sample_of
from threadpoolctl import threadpool_info, threadpool_limits

from duality.svm import SVC, threads
from duality.svm.kernels.gram import Selection
from duality.svm.kernels.rbf import rbf
from duality.svm.problem.duplicates import first_equal_rows
from duality.svm.problem.gap import Fit
from duality.svm.solvers import cholesky, line_search, newton_system, watch
from duality.svm.solvers.augmented_lagrangian import newton
from duality.svm.solvers.dispatch import train
from duality.svm.solvers.free_row_cache import RowCache
from duality.svm.solvers.primal_dual_active_set import primal_dual_optimum
from duality.svm.solvers.smo_steps import take_steps
from duality.svm.solvers.subproblem import Subproblem, violation_of
from duality.svm.solvers.watch import Monitor


def solved(sample, solver, megabytes=200):
    clock = Monitor(1e-9, megabytes * 2**20)
    return train(sample, solver, clock), clock


def assert_optimal(K, sample, fit):
    alpha, y = fit.alpha, sample.y
    assert alpha.any() and alpha.min() >= 0 and np.all(alpha <= sample.upper_bounds)
    assert abs(y @ alpha) <= 1e-12 * alpha.sum() if sample.has_intercept else fit.b == 0
    primal, dual = objectives(K, y, alpha, fit.b - fit.shift, sample.upper_bounds)
    assert primal == pytest.approx(dual, rel=2e-9)
    return dual


@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([2, 5, 40, 300]),
    width=st.sampled_from([1, 3, 12]),
    C=st.sampled_from([0.01, 1, 100]),
    way=st.sampled_from([("linear", "NEWTON"), ("linear", "SMO"), ("rbf", "SMO")]),
    flags=st.tuples(*[st.booleans()] * 4),
)
def test_the_gap_closes(seed, size, width, C, way, flags):
    (X, y), (has_intercept, is_grid, is_sparse, is_weighted) = noisy(size, width, seed), flags
    X = np.round(X) if is_grid else X
    upper_bounds = C * (np.random.default_rng(seed).choice([0.1, 1, 3], size) if is_weighted else 1)
    sample = sample_of(
        sp.csr_array(X) if is_sparse else X, y, upper_bounds, way[0], 0.5, has_intercept
    )
    fit, clock = solved(sample, way[1])
    value = assert_optimal(X @ X.T if way[0] == "linear" else rbf_kernel(X, gamma=0.5), sample, fit)
    assert all(
        each.dual <= value * (1 + 1e-8) <= each.primal * (1 + 2e-8) for each in clock.history
    )
    assert clock.history[-1].primal == pytest.approx(clock.history[-1].dual, rel=1e-8)


@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize("megabytes", [0.3, 4, 200])
def test_working_sets_at_any_cache_size(megabytes, has_intercept):
    X, y = noisy(1500, 12)
    sample = sample_of(X, y, 3.0, "rbf", 0.2, has_intercept)
    fit, clock = solved(sample, "SMO", megabytes)
    assert_optimal(rbf_kernel(X, gamma=0.2), sample, fit)
    assert len(clock.history) > 5
    assert list(clock.methods) == ["pair steps" if has_intercept else "coordinate ascent"]


def test_memory_follows_cache_size():
    X, y = noisy(4000, 10)
    SVC().fit(X[:1000], y[:1000])
    tracemalloc.start()
    model = SVC(cache_size=4).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.duality_gap_ <= 1e-9
    assert peak < 8 * 2**20 < 8 * len(model.support_) ** 2


@pytest.mark.parametrize("has_intercept", [True, False])
def test_wide_sparse_data_takes_conjugate_gradients(has_intercept):
    rng = np.random.default_rng(0)
    X = sp.csr_array(rng.random((300, 2000)) * (rng.random((300, 2000)) < 0.01))
    sample = sample_of(X, rng.choice([-1, 1], 300), has_intercept=has_intercept)
    clock = Monitor(1e-9, 2**20)
    fit = newton(sample.problem, clock, Fit.at(sample.problem, np.zeros(300)))
    assert_optimal((X @ X.T).toarray(), sample, fit)
    assert clock.factorizations == 0
    fit, clock = solved(sample, "NEWTON")
    assert_optimal((X @ X.T).toarray(), sample, fit)
    assert list(clock.methods) == ["dual coordinate ascent"]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_threads_change_nothing(kernel, monkeypatch):
    X, y = noisy(1200, 6)
    alone, names = SVC(kernel=kernel).fit(X, y), set()
    monkeypatch.setattr(threads, "_LEAST_WORK", 10)
    monkeypatch.setattr(threads.numba.config, "NUMBA_NUM_THREADS", 2)
    with threadpool_limits(2):
        before, together = threadpool_info(), SVC(kernel=kernel).fit(X, y)
        with threads.all_cores():
            threads.for_pieces(lambda _: names.add(threading.current_thread().name), 100, 1e3)
        assert threadpool_info() == before
    assert names and "MainThread" not in names
    assert together.decision_function(X) == pytest.approx(alone.decision_function(X), abs=1e-8)


def test_ctrl_c_stops_a_fit(monkeypatch):
    seen = []

    def interrupt(self, reached):
        seen.append(reached)
        if len(seen) == 2:
            _thread.interrupt_main()

    monkeypatch.setattr(Monitor, "_show", interrupt)
    # A test run in the background starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            SVC().fit(*noisy(2000, 150))
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(seen) == 2


def test_progress_shows_on_long_runs_only(monkeypatch, capsys):
    data = noisy(1200, 2)
    SVC(kernel="linear", verbose=True).fit(*data)
    monkeypatch.setattr(watch, "_PATIENCE", 0.0)
    SVC(kernel="linear").fit(*data)
    assert capsys.readouterr().err == ""
    SVC(kernel="linear", verbose=True).fit(*data)
    assert "iterations, optimum between" in capsys.readouterr().err


def block_of(size, has_equality=True):
    X, y = noisy(size, 6)
    low, high = np.minimum(y, 0), np.maximum(y, 0)
    return rbf_kernel(X), Subproblem(
        np.arange(size), low, high, np.zeros(size), y.copy(), int(has_equality)
    )


@pytest.mark.parametrize("has_equality", [True, False])
def test_a_step_is_the_textbooks(has_equality):
    K, block = block_of(30, has_equality)
    take_steps(K, block, 0.0, 7)
    before, slope, step = block.copy(), block.slope.copy(), np.zeros(30)
    up = np.where(block.beta < block.high, slope, -np.inf)
    down = np.where(block.beta > block.low, -slope, -np.inf)
    take_steps(K, block, 0.0, 1)
    if has_equality:
        i = np.argmax(up)
        curvatures = np.maximum(2 - 2 * K[i], 1e-12)
        gains, j = (
            np.maximum(slope[i] + down, 0) ** 2 / curvatures,
            np.argmin(block.beta - before.beta),
        )
        # Bits stand for logarithms to within 0.087, and the gain has three such errors.
        assert gains[j] >= gains.max() * 2 ** (-3 * 0.087)
        room = min(block.high[i] - before.beta[i], before.beta[j] - block.low[j])
        step[[i, j]] = min((slope[i] - slope[j]) / curvatures[j], room) * np.array([1, -1])
    else:
        i = np.argmax(np.maximum(up, down))
        step[i] = np.clip(before.beta[i] + slope[i], block.low[i], block.high[i]) - before.beta[i]
    assert step.any()
    assert block.beta == pytest.approx(before.beta + step)
    assert block.slope == pytest.approx(slope - K @ step)


@pytest.mark.parametrize("has_equality", [True, False])
def test_a_guess_lands_on_the_optimum(has_equality):
    K, block = block_of(200, has_equality)
    take_steps(K, block, 0.2, 10_000)
    was_free = block.free()
    block.move_to(K, primal_dual_optimum(K, block, Monitor(0, 0)))
    assert np.any(was_free & ~block.free()) and np.any(~was_free & block.free())
    assert violation_of(block) < 1e-12


def test_a_guess_between_points_that_nearly_coincide():
    X, y = noisy(30, 6)
    K, y = rbf_kernel(np.vstack([X, X[:3] + 1e-4]), gamma=1), np.append(y, y[:3])
    block = Subproblem(np.arange(33), 99 * y.clip(max=0), 99 * y.clip(0), 0 * y, y.copy(), 1)
    take_steps(K, block, 0.01, 10_000)
    shared = block.beta.copy()
    shared[:3] = shared[30:] = (shared[:3] + shared[30:]) / 2
    block.move_to(K, shared)
    block.move_to(K, primal_dual_optimum(K, block, Monitor(0, 0)))
    assert violation_of(block) < 1e-12


@pytest.mark.parametrize(("width", "form"), [(3, np.array), (40, np.array), (5000, sp.csr_array)])
def test_a_square_matrix_from_its_triangle(width, form):
    rng = np.random.default_rng(0)
    X = form(rng.normal(size=(700, width)) * (rng.random((700, width)) < 50 / width))
    rows = rng.permutation(700)[:650]
    assert np.abs(rbf(X, X, 0.02).square(rows) - rbf_kernel(X[rows], gamma=0.02)).max() < 1e-13


def test_pinning_a_row_of_a_factor():
    K, _ = block_of(9)
    R = np.linalg.cholesky(K).T.copy()
    cholesky.pin(R, 3)
    K[3], K[:, 3] = np.eye(9)[3], np.eye(9)[3]
    assert np.allclose(R.T @ R, K, atol=1e-14)


@pytest.mark.parametrize("fall", [0.01, 5, 4000])
def test_the_line_search_finds_the_root(fall):
    u, s = np.random.default_rng(0).normal(size=(2, 500))
    box = np.zeros(500), np.ones(500)
    t = line_search.step_length(u, s, box, fall, 0.5, np.empty(501, dtype=np.int64))
    assert 0.5 * t + s @ (u.clip(0, 1) - (u - t * s).clip(0, 1)) == pytest.approx(fall, rel=1e-3)


@pytest.mark.parametrize("kind", [newton_system.Factored, newton_system.Iterative])
def test_the_newton_system_follows_the_band(kind):
    X, descent = noisy(60, 4)[0], np.arange(5.0)
    system = kind(X, True, Monitor(0, 0))
    for band in (np.arange(60) < 40, (np.arange(60) > 2) & (np.arange(60) < 43)):
        A = np.c_[X[band], np.ones(band.sum())]
        matrix = np.diag([1, 1, 1, 1, 0]) + 3 * A.T @ A
        assert matrix @ system.solve(band, 3.0, descent) == pytest.approx(descent, abs=1e-2)


@pytest.mark.parametrize("memory", [0, 40_000, 10**7])
@pytest.mark.parametrize("points", [np.arange(200), np.arange(200) % 90 * 2])
def test_cached_rows_as_the_block_shrinks(memory, points):
    (X, y), rng = noisy(200, 3), np.random.default_rng(0)
    gram, rows, X = sample_of(X, y, kernel="rbf").problem.gram, np.arange(200), X[points]
    gram.cost, cache = 1e9, RowCache(Selection(gram, points), memory)
    for _ in range(12):
        rows = rows[rng.random(len(rows)) < 0.88]
        beta, moved = rng.choice([0, 0.5, 0.5], len(rows)), rng.permutation(rows)[:25]
        block, change = Subproblem(rows, 0 * beta, 0 * beta + 1, beta, beta, 1), rng.random(25)
        expected = rbf_kernel(X[rows], X[moved], gamma=0.5) @ change
        assert cache.times(block, moved, change) == pytest.approx(expected)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_twins_are_exactly_equal(form):
    X = form([[1e20, 1], [1e20, 2], [0, 0], [1e20, 1], [0, 0]])
    assert first_equal_rows(X).tolist() == [0, 1, 2, 0, 2]


def test_alpha_alone_closes_the_gap_where_many_points_tie():
    rng = np.random.default_rng(0)
    codes = rng.integers(4, size=(1500, 8))
    X, y = scale(np.eye(4)[codes].reshape(1500, -1)), np.sign(codes[:, 0] + codes[:, 1] - 3.5)
    model = SVC(kernel="linear", C=100).fit(X, y)
    w = model.dual_coef_[0] @ model.support_vectors_
    primal = w @ w / 2 + 100 * np.maximum(1 - y * (X @ w + model.intercept_), 0).sum()
    assert primal == pytest.approx(np.abs(model.dual_coef_).sum() - w @ w / 2, rel=1e-9)
