"""What a verdict rests on, and how far the repairs and the prover reach."""

import json

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize

import duality
from duality.conic.budget import Budget
from duality.model.build import build_model
from duality.search.primal_dual.candidates import primal_candidates

x, y, v = cp.Variable(name="x"), cp.Variable(name="y"), cp.Variable(300, name="v")
k, X = cp.Variable(integer=True, name="k"), cp.Variable((3, 3), PSD=True)
LP = minimize(3 * x, x >= 2)
ON_AN_EDGE = minimize(cp.trace(np.diag([1, 2, 3]) @ X), X @ np.ones(3) == 0, cp.trace(X) == 1)


@pytest.mark.parametrize(
    ("problem", "verdict", "evidence"),
    [
        (LP, "verified", "exact"),
        (minimize(cp.square(x - 3) + cp.abs(y), x <= 1), "verified", "exact"),
        (minimize(x, x >= 1, x <= 0), "infeasible", "exact"),
        (minimize(x, x <= 0), "unbounded", "exact"),
        (minimize(cp.sum(v), v >= 1), "verified", "rounding"),
        (minimize(x, cp.square(x) <= 4), "verified", "rounding"),
        (minimize(cp.trace(X), X[0, 0] == 0, X[1, 2] == 1), "verified", "rounding"),
        (minimize(x, cp.square(x) <= 1, x >= 2), "infeasible", "rounding"),
        (minimize(x * y, x**2 + y**2 <= 1), "verified", "rounding"),
        (minimize(k, k >= 1), "verified", "rounding"),
        (minimize(k, 2 * k >= 1), "gap", "exact"),
        (minimize(cp.sum(many := cp.Variable(400, integer=True)), 2 * many >= 1), "gap", "search"),
        (ON_AN_EDGE, "verified", "rounding"),
        (duality.NonlinearProblem(lambda x: (x - 1) ** 2, start=0), "stationary", "tolerance"),
        (maximize(cp.log(x), x >= 1), "inconclusive", None),
    ],
)
def test_each_kind_of_evidence(problem, verdict, evidence):
    report = duality.verify(problem, time_limit=5)
    assert (report.verdict, report.evidence) == (verdict, evidence)
    assert report.solvers[0].evidence == evidence
    assert ("small residuals alone" in report.summary) == (evidence == "tolerance")


@pytest.mark.parametrize("suffix", ["txt", "md", "tex", "html"])
def test_every_format_shows_the_evidence(suffix, tmp_path):
    duality.verify(LP).save(path := tmp_path / f"report.{suffix}")
    assert "evidence" in (text := path.read_text("utf-8")) and "exact" in text


def test_the_evidence_is_saved_and_compared(tmp_path):
    duality.verify(LP).save(path := tmp_path / "report.json")
    assert json.loads(path.read_text("utf-8"))["evidence"] == duality.load(path).evidence == "exact"
    comparison = duality.compare({"lp": LP}, "OSQP")
    comparison.save(table := tmp_path / "runs.csv")
    assert comparison.to_frame()["evidence"].tolist() == ["exact"]
    assert '"exact"' in table.read_text("utf-8") and "exact" in str(comparison)


def test_rounding_in_the_data_stands_against_a_proof_with_a_note():
    report = duality.verify(minimize(x, x >= 0.1 + 0.2, x <= 0.3))
    assert (report.verdict, report.evidence) == ("verified", "rounding")
    assert "In exact arithmetic the problem is infeasible" in report.notes[0]
    assert duality.verify(minimize(x, x >= 0.3 + 3e-15, x <= 0.3)).verdict == "infeasible"


def test_the_prover_settles_what_no_solver_can_and_gives_multipliers():
    """Adding the rows gives 1 <= 2⁻⁴⁴ x."""
    report = duality.verify(minimize(x, y >= x + 1, y <= (1 + 2.0**-44) * x))
    assert (report.verdict, report.evidence, report.primal_value) == ("verified", "exact", 2.0**44)
    assert [report.multiplier(0), report.multiplier(1)] == pytest.approx([2.0**44] * 2)


def test_discs_that_barely_miss_each_other_are_not_verified():
    discs = (cp.norm(cp.hstack([x - centre, y])) <= 1 for centre in (-1, 1 + 1e-11))
    assert duality.verify(minimize(x, *discs), time_limit=5).verdict != "verified"


M, z = cp.Variable((2, 2), hermitian=True), cp.Variable((2, 3))


@pytest.mark.parametrize(
    "rows",
    [
        [cp.sum(z, axis=0) == 1, z >= 0, z[0, 0] <= 0],
        [cp.norm1(z, axis=1) <= 1.5, cp.sum(z) == 3],
        [cp.max(z, axis=0) + cp.norm_inf(z[0]) <= 1, cp.minimum(z, 2) >= 0.5],
        [cp.sum_largest(z, 2) <= 1, z >= 0.5],
        [cp.cumsum(z, axis=1)[:, 2] == 1.5, cp.cumsum(z[0]) >= 0.5],
        [M[0, 1] == 0.5 + 0.5j, cp.real(cp.trace(M)) == 1],
    ],
    ids=["signs", "norm1", "extremes", "sum_largest", "cumsum", "hermitian"],
)
def test_a_noisy_point_is_repaired_to_rounding(rows):
    problem = minimize(0, *rows)
    z.value = M.value = None
    problem.solve(solver="CLARABEL")
    model, rng = build_model(problem, freeze=True), np.random.default_rng(0)
    ((own, twin),) = model.originals
    noise = rng.uniform(1e-9, 2e-9, own.shape) * (-1) ** np.arange(own.shape[1])
    noisy = {twin.id: own.value + (noise + noise.T if own is M else noise)}
    candidates = primal_candidates(model, Budget.start(None, 1e-6))
    assert not candidates.repair.measure(noisy).is_feasible
    own.value = candidates.add(noisy).point[twin.id]
    assert max(np.max(row.violation()) for row in rows) <= 1e-15
    assert own.value == pytest.approx(noisy[twin.id], abs=1e-7)


def test_the_row_that_defeats_a_solver_is_named():
    flow, is_open = (
        cp.Variable(2, nonneg=True, name="flow"),
        cp.Variable(2, boolean=True, name="open"),
    )
    rows = cp.sum(flow) >= 10, (flow <= cp.multiply([20, 1e10], is_open)).set_label("site")
    report = duality.verify(minimize(cp.sum(flow) + np.array([100, 20]) @ is_open, *rows))
    assert (report.verdict, report.primal_value) == ("gap", pytest.approx(30))
    assert "site[1] has coefficients from 1 to 1e+10, the largest on open[1]" in str(report.notes)


@pytest.mark.parametrize("big_m", [1e3, 1e7, 1e11])
def test_a_big_m_that_no_bound_implies(big_m):
    """One entry may be nonzero. The first alone leaves a miss of 8, and the second of 3."""
    u, is_used = cp.Variable(2), cp.Variable(2, boolean=True)
    misses = cp.hstack([u[0] + u[1] - 4, u[0] - u[1] + 1, u[0] - 2 * u[1] + 4])
    report = duality.verify(
        minimize(cp.norm1(misses), cp.abs(u) <= big_m * is_used, cp.sum(is_used) <= 1)
    )
    assert report.primal_value == pytest.approx(3)


def test_a_miss_cannot_hide_in_the_terms_of_a_big_m_that_is_off():
    first = cp.Variable(boolean=True)
    problem = minimize(y, x + 1 <= y + 1e14 * (1 - first), x >= 0, first >= 1)
    assert duality.check(problem, {x: 0, y: 0, first: 1}).verdict == "refuted"


def test_an_error_in_the_derivatives_forbids_stationary():
    def verdict(offset):
        problem = duality.NonlinearProblem(lambda t: offset + np.cos(t), start=3.0)
        return duality.check(problem, np.pi).verdict

    assert (verdict(10), verdict(1e13)) == ("stationary", "inconclusive")


@pytest.mark.parametrize("axis", [0, 1])
def test_a_second_order_cone_on_complex_entries(axis):
    Z, t = cp.Variable((2, 2), complex=True), cp.Variable(2)
    entries = np.array([[3j, 4], [0, 3j]])
    report = duality.verify(minimize(t[0] + 2 * t[1], cp.SOC(t, Z, axis=axis), entries == Z))
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx([13, 11][axis]))


def test_a_failure_of_lapack_costs_only_the_diagnostic(monkeypatch):
    def fail(*args, **options):
        raise np.linalg.LinAlgError

    problem = minimize(x, x >= 1, 2 * x >= 2, x + y >= 1, y == 0)
    monkeypatch.setattr(np.linalg, "svd", fail)
    report = duality.verify(problem)
    assert (report.verdict, report.to_frame()["active"].all()) == ("verified", True)


def test_a_proved_point_overrules_a_ray_that_holds_only_to_rounding():
    """Adding the rows gives x >= 3 · 2⁴⁶."""
    rows = y >= x + 3, y <= (1 + 2.0**-46) * x
    report = duality.verify(minimize(x + 2.0**-46 * cp.square(x), *rows))
    assert (report.verdict, report.primal_value) == ("verified", 12 * 2.0**46)
