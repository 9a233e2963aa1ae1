"""Properties of seeded random problems."""

import cvxpy as cp
import numpy as np
import pytest
from atom_cases import FALLBACK_CASES, LINEAR_CASES, RULE_CASES, sample
from compositions import random_problem
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import duality
from duality.derive.raw_dual import derive
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.model.build import build_model
from duality.model.spaces import project

pytestmark = pytest.mark.filterwarnings("ignore")
#: For the tests that make several verdicts on each example.
fewer = settings(max_examples=settings().max_examples // 3)
seeds = st.integers(0, 10**6)


def reference(problem):
    """The optimum by CVXPY and Clarabel alone."""
    try:
        problem.solve(solver="CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    except cp.SolverError:
        assume(False)
    assume(problem.status == "optimal" and np.isfinite(problem.value))
    return problem.value


@given(seeds)
def test_the_derived_dual_reaches_the_optimum(seed):
    problem, _ = random_problem(seed)
    dual = duality.dualize(problem).problem
    assert reference(dual) == pytest.approx(reference(problem), rel=1e-5, abs=1e-5)


def assert_gap_identity(problem, value_of, seed):
    model, rng = build_model(problem, freeze=True), np.random.default_rng(seed)
    raw = derive(model)

    def anything(v):
        # Small and positive, with a heavy diagonal, so that every conjugate is finite.
        value = rng.uniform(0.1, 0.3, v.shape) * np.exp(0.1j * rng.normal(size=v.shape))
        is_square = v.ndim == 2 and v.shape[0] == v.shape[1]
        return project(v, value + (np.eye(v.shape[0]) if is_square else 0))

    x = PrimalPoint(model, {twin.id: value_of(v) for v, twin in model.originals})
    balance = PrimalDualPair(x, DualPoint(raw, {v.id: anything(v) for v in raw.variables}))
    terms = [*balance.fenchel_young, *map(np.sum, balance.complementarity + balance.stationarity)]
    if np.isfinite(balance.gap):
        assert sum(terms) == pytest.approx(balance.gap, abs=1e-11 * (1 + np.abs(terms).sum()))
    return np.isfinite(balance.gap)


@given(seeds)
def test_the_gap_identity_holds_at_random_points(seed):
    point = np.random.default_rng(seed).uniform(-0.5, 0.5, 4)
    assume(assert_gap_identity(random_problem(seed)[0], lambda _: point, seed))


@pytest.mark.parametrize("name", RULE_CASES | FALLBACK_CASES | LINEAR_CASES)
def test_the_gap_identity_holds_for_every_atom(name):
    function, shape, kind = (RULE_CASES | FALLBACK_CASES | LINEAR_CASES)[name]
    z, value = sample(shape, kind, 0)
    atom = function(z)
    weights = np.random.default_rng(0).uniform(1, 2, atom.shape)
    goal = cp.Minimize if atom.is_convex() else cp.Maximize
    problem = cp.Problem(goal(cp.sum(cp.multiply(weights, atom))), [2 * z == value])
    assert assert_gap_identity(problem, lambda _: value, 0)


@fewer
@given(seeds)
def test_check_verifies_an_optimum_and_refutes_a_point_one_percent_worse(seed):
    problem, x = random_problem(seed)
    best, optimal = reference(problem), x.value
    assert duality.check(problem, {x: optimal}).verdict == "verified"
    # The segment from the optimum to 0 is feasible.
    for share in np.geomspace(1e-3, 1, 40):
        x.value = (1 - share) * optimal
        if abs(problem.objective.value - best) >= 0.01 * max(abs(best), 0.01):
            assert duality.check(problem, {"x": x.value}).verdict == "refuted"
            break


def assert_mostly_settled(verdicts):
    """So that `inconclusive` cannot pass for right."""
    assert len(verdicts) >= 4 and verdicts.count("inconclusive") <= len(verdicts) / 4, verdicts


def test_scaling_never_gives_a_wrong_verdict():
    verdicts, scales = [], [(1e6, 1), (1e-6, 1), (1, 1e6), (1, 1e-6), (1e-6, 1e6), (1e6, 1e-6)]

    @fewer
    @given(seeds, st.sampled_from(scales))
    def run(seed, scales):
        best = reference(random_problem(seed)[0])
        report = duality.verify(random_problem(seed, *scales)[0], time_limit=5)
        verdicts.append(report.verdict)
        assert report.verdict in ("verified", "inconclusive")
        if report.verdict == "verified":
            assert report.primal_value / scales[0] == pytest.approx(best, rel=1e-5, abs=1e-5)

    run()
    assert_mostly_settled(verdicts)


def random_qp(seed, scaled):
    """Feasible, infeasible or unbounded; with its objective, rows and columns rescaled or not."""
    rng = np.random.default_rng(seed)
    m, n = rng.integers(2, 9), rng.integers(2, 6)
    A, b, c = (rng.integers(-3, 4, shape).astype(float) for shape in ((m, n), m, n))
    root, is_quadratic = rng.integers(-2, 3, (2, n)), rng.integers(2)
    rows, columns, unit = (
        10.0 ** (scaled * rng.integers(-k, k + 1, s)) for k, s in ((6, m), (3, n), (6, ()))
    )
    x = cp.multiply(columns, cp.Variable(n))
    objective = c @ x + (cp.sum_squares(root @ x) if is_quadratic else 0)
    constraints = [(rows[:, None] * A) @ x <= rows * (b + 1), x[::2] >= 0]
    return cp.Problem(cp.Minimize(unit * objective), constraints), unit


def test_badly_scaled_qps_never_get_a_wrong_verdict():
    verdicts = []

    @given(seeds, st.sampled_from([None, "OSQP", "ECOS", "SCS", "CLARABEL"]))
    def run(seed, solver):
        plain, feasibility = random_qp(seed, False)[0], random_qp(seed, False)[0].constraints
        is_feasible = cp.Problem(cp.Minimize(0), feasibility).solve(solver="HIGHS") == 0
        best = plain.solve(solver="CLARABEL") if is_feasible else np.inf
        expected = {np.inf: "infeasible", -np.inf: "unbounded"}.get(best, "verified")
        problem, unit = random_qp(seed, True)
        report = duality.verify(problem, solver=solver, time_limit=3)
        verdicts.append(report.verdict)
        assert report.verdict in (expected, "inconclusive")
        if report.verdict == "verified":
            assert report.primal_value / unit == pytest.approx(best, rel=1e-5, abs=1e-5)

    run()
    assert_mostly_settled(verdicts)
