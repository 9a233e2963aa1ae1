"""Global optima of integer and nonconvex problems, against enumeration, grids and calculus."""

import itertools
import json
import math
import os
import time
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import duality
from duality.paper.typeset.document import Plot
from duality.runtime.progress import _listener
from duality.search.tree import branch_and_bound
from tests.vipr_checker import checked_claim

INF, EXAMPLES = math.inf, int(os.environ.get("DUALITY_EXAMPLES", 12))
#: The minimizers of x⁴ − 3x² + x, the global one first.
LEFT, _, RIGHT = np.sort(np.roots([4, 0, -6, 1]))
QUARTIC = LEFT**4 - 3 * LEFT**2 + LEFT
k, x = cp.Variable(3, integer=True, name="k"), cp.Variable(name="x")


def least(f, *rows):
    if isinstance(f, str):
        return duality.SymbolicProblem(minimize=f, subject_to=list(rows))
    return cp.Problem(cp.Minimize(f), list(rows))


@pytest.mark.parametrize(
    ("problem", "verdict", "primal", "dual"),
    [
        (least("x^4 - 2x^2", "x == 1/2"), "gap", -7 / 16, -1),
        (least("sin(x) + x/2", "x >= 0", "x <= 6"), "gap", 0, -1),
        (least("-x^2", "x >= 0", "x <= 1"), "gap", -1, -INF),
        (least("x^3", "x^2 <= 4"), "gap", -8, -INF),
        (duality.SymbolicProblem(maximize="2x^2 - x^4", subject_to=["2x == 1"]), "gap", 7 / 16, 1),
        (least("x^4 - 3x^2 + x"), "verified", QUARTIC, QUARTIC),
        (least("1e-9 * (x^4 - 3x^2 + x)"), "verified", 1e-9 * QUARTIC, 1e-9 * QUARTIC),
        (least("x^4 - 3x^2", "x >= 2"), "verified", 4, 4),
        (least("10 + (x - 7)^2 - 10cos(2*pi*x)"), "verified", 0, 0),
        (least(x, cp.abs(x) == 1), "verified", -1, -1),
        (least(cp.sum_squares(k - [2.6, 3.7, 3.7]), cp.sum(k) == 10), "verified", 0.54, 0.54),
        (least(cp.sum_squares(k), 2 * k[0] >= 1), "gap", 1, 0.5),
        (least(cp.norm(k - [0.4, 1.3, 2.9])), "verified", 0.26**0.5, 0.26**0.5),
        (least(cp.sum(k), 2 * k[0] - 2 * k[1] == 1), "infeasible", INF, None),
        (least("x", "sin(x) + cos(x)^2 >= 2.5"), "infeasible", INF, None),
        (least("x^3 + y", "y >= 0"), "unbounded", -INF, -INF),
        (least(cp.minimum(x, 1)), "unbounded", -INF, -INF),
    ],
)
def test_both_optima_are_proved(problem, verdict, primal, dual):
    report, unit = duality.verify(problem), min(1, abs(primal)) or 1
    assert (report.verdict, report.evidence) == (verdict, "exact"), report.summary
    assert report.primal_value == pytest.approx(primal, abs=2e-6 * unit)
    assert dual is None or report.dual_value == pytest.approx(dual, abs=2e-6 * unit)
    assert report.proved.lower - 1e-14 <= primal <= report.proved.upper + 1e-14
    assert bool(report) == math.isfinite(primal)


def test_optimal_is_said_where_only_the_primal_optimum_is_known():
    """L is flat along (1, 1, 1) at the best multipliers, so no tree of boxes bounds it."""
    weights, grid = np.array([0.5, 0.3, 0]), np.array([*itertools.product(range(-3, 4), repeat=3)])
    report = duality.verify(least(cp.log_sum_exp(k) - weights @ k, k >= -3, k <= 3))
    best = np.min(np.log(np.exp(grid).sum(axis=1)) - grid @ weights)
    assert (report.verdict, report.primal_value) == ("optimal", pytest.approx(best))
    assert report.optimal and math.isnan(report.dual_value)


def test_a_local_minimum_is_refuted_with_the_better_point():
    problem = least("x^4 - 3x^2 + x")
    report = duality.check(problem, {"x": RIGHT})
    assert report.verdict == "refuted" and f"{QUARTIC:.9f}" in report.summary
    assert f"{LEFT:.4f}"[:-1] in str(report) and "at a better point" in str(report)
    assert duality.check(problem, {"x": LEFT}).verdict == "verified"


def test_verify_leaves_a_start_in_the_wrong_valley():
    t = cp.Variable(name="t", value=RIGHT)
    report = duality.verify(problem := least(t**4 - 3 * t**2 + t))
    assert report.optimal and report.point[t] == pytest.approx(LEFT)
    assert duality.verify(problem, solver="SLSQP").verdict == "stationary"


def test_wrong_multipliers_are_not_forgiven_at_a_global_optimum():
    problem = least("x^4 - 2x^2", "x == 1/2")
    assert duality.check(problem, {"x": 0.5}, [1.5]).optimal
    report = duality.check(problem, {"x": 0.5}, [1.0])
    assert report.verdict == "inconclusive" and "itself is a global optimum" in report.summary


def test_a_point_of_a_problem_with_kinks_is_judged():
    v = cp.Variable(2, name="v")
    problem = least(v[0] + 2 * v[1], cp.norm1(v) >= 1, v >= 0)
    found = [duality.check(problem, {v: at}) for at in ([1 - 1e-9, 0], [0, 1], [0.9, 0])]
    assert [each.optimal for each in found] == [True, False, False]
    assert "not optimal" in found[1].summary and "infeasible" in found[2].summary
    with pytest.raises(duality.DualityError, match="cannot be given"):
        duality.check(problem, {v: [1, 0]}, [1, [0, 1]])


def test_check_names_the_rows_that_a_tree_shows_in_conflict():
    problem = least("x", "x <= 9", "x^4 + y^4 <= 1", "x*y >= 1")
    report = duality.check(problem, {"x": 1, "y": 1})
    assert report.verdict == "refuted" and "the problem is infeasible" in report.summary
    assert "conflict are constraint 1, constraint 2." in report.summary


def test_a_variable_that_needs_a_bound_is_named():
    problem = least("x*sin(x) + y^2")
    proof = duality.prove(problem, time_limit=20)
    assert proof.lower == -INF and "x needs a bound" in proof.reasons[0]


def test_a_lagrangian_with_no_closed_form_is_minimized_globally():
    """eᵏ − 2k is least at k = 1, among whole numbers."""
    found = duality.Lagrangian(least(cp.sum(cp.exp(k)), cp.sum(k) >= 0)).minimize([2])
    assert found.is_global and found.value == pytest.approx(3 * (math.e - 2))
    assert found.point[k].tolist() == [1, 1, 1] and found.subgradient == [-3]


def box_qp(n):
    Q, v = np.random.default_rng(0).normal(size=(n, n)), cp.Variable(n)
    return least(cp.quad_form(v, Q + Q.T), cp.abs(v) <= 1), Q + Q.T


def test_an_open_tree_gives_its_bounds_and_says_why(monkeypatch):
    (problem, Q), steps = box_qp(14), []
    corners = np.array([*itertools.product((-1, 1), repeat=14)])
    monkeypatch.setattr(branch_and_bound, "MAX_BYTES", 100_000)
    token = _listener.set(steps.append)
    report = duality.verify(problem)
    _listener.reset(token)
    assert report.verdict == "inconclusive" and "limit on memory" in report.summary
    assert -INF < report.proved.lower <= np.sum(corners @ Q * corners, axis=1).min()
    assert "It is proved that" in report.summary and any("≤ optimum ≤" in s for s in steps)


def test_a_search_that_cannot_finish_ends_at_its_time_limit():
    began = time.monotonic()
    proof = duality.prove(box_qp(30)[0], time_limit=1)
    assert "time limit" in proof.reasons[0] and time.monotonic() < began + 60


def test_best_subset_regression():
    rng, w, z = np.random.default_rng(1), cp.Variable(6), cp.Variable(6, boolean=True)
    A, b = rng.normal(size=(12, 6)), rng.normal(size=12)
    best = min(np.linalg.lstsq(A[:, s], b)[1][0] for s in itertools.combinations(range(6), 2))
    report = duality.verify(least(cp.sum_squares(A @ w - b), cp.abs(w) <= 9 * z, cp.sum(z) <= 2))
    assert report.optimal and report.primal_value == pytest.approx(best)


def test_the_perturbation_function_is_plotted_with_its_envelope():
    report = duality.verify(least("x^4 - 2x^2", "x == 1/2"))
    (section,) = (s for s in report.sections if s.title == "The perturbation function")
    (plot,) = section.parts
    value, envelope = plot.series[:2]
    assert isinstance(plot, Plot) and np.interp(0, envelope.x, envelope.y) == pytest.approx(
        -1, 1e-2
    )
    at = np.add(value.x, 0.5)
    assert value.y == pytest.approx(at**4 - 2 * at**2, abs=1e-3)


TERMS = (
    *("{a}*{b}", "{a}^2", "{a}^3", "{a}^2*{b}", "exp({a}*{b}/2)", "sin(3*{a} + {b})"),
    *("abs({a} - {b}/2)", "cos({a}*{b})", "log(3 + {a})", "{a}/(3 + {b})"),
    *("sqrt(2 + {a})", "(2 + {a})^1.5"),
)  # fmt: skip


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_no_bound_passes_a_fine_grid(seed):
    rng = np.random.default_rng(seed)
    names = list("xyz"[: (n := 1 + seed % 3)])

    def formula(count):
        picks = ((rng.choice(TERMS), rng.choice(names, 2)) for _ in range(count))
        terms = (term.format(a=a, b=b) for term, (a, b) in picks)
        return " + ".join(f"({rng.choice([-2, -1, 1, 3])})*{term}" for term in terms)

    f, g = formula(3), formula(2)
    axes = np.meshgrid(*[np.linspace(-2, 2, (20_001, 501, 81)[n - 1])] * n)
    scope = vars(np) | dict(zip(names, axes, strict=True))
    values, row = (eval(text.replace("^", "**"), scope) for text in (f, g))
    limit = round(float(np.median(row)), 2) + 0.01
    proof = duality.prove(least(f, f"{g} <= {limit}", *(f"-2 <= {v} <= 2" for v in names)))
    best = values[row <= limit - 1e-12].min()
    assert proof.lower <= best + 1e-12 and proof.upper <= best + 1e-6 * max(1, abs(best))
    assert proof.upper - proof.lower <= 1e-6 * max(1, abs(best)), (f, g, limit, proof.reasons)


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_an_integer_optimum_is_exact_and_its_vipr_file_holds(seed, tmp_path):
    """For whole k, the best x is the least that its row allows."""
    rng, sign = np.random.default_rng(seed), (-1) ** seed
    A, b, c = rng.integers(-9, 10, (4, 3)), rng.integers(-12, 12, 4), rng.integers(-9, 10, 3) * 2
    price, shift = seed % 3 > 0, 7 * (seed % 4 > 1)
    rows = [A[1:] @ k <= b[1:], 3 * x >= A[0] @ k - b[0], x >= 0, k >= -3, k <= 4]
    goal = sign * (c @ k + price * x + shift)
    problem = cp.Problem((cp.Minimize if sign > 0 else cp.Maximize)(goal), rows)
    grid = (p for p in itertools.product(range(-3, 5), repeat=3) if np.all(A[1:] @ p <= b[1:]))
    values = (int(c @ p) + price * Fraction(max(int(A[0] @ p - b[0]), 0), 3) + shift for p in grid)
    best, proof = min(values, default=INF), duality.prove(problem)
    assert proof.lower == proof.upper == sign * best
    proof.save(path := tmp_path / "proof.vipr")
    assert checked_claim(path.read_text()) == (
        ["infeas"] if best == INF else ["range", *[str(best)] * 2]
    )


def test_the_checker_of_vipr_files_can_fail(tmp_path):
    duality.prove(least(k[0], 2 * k[0] - x >= 1, x >= 0)).save(path := tmp_path / "proof.vipr")
    with pytest.raises(AssertionError):
        checked_claim(path.read_text().replace("RTP range 1 1", "RTP range 2 2"))


@pytest.mark.parametrize("problem", [least("x^4 - 3x^2 + x"), least(x, x >= 1)])
def test_vipr_is_refused_for_other_problems(problem, tmp_path):
    with pytest.raises(duality.DualityError, match=r"VIPR holds only|suffix must be"):
        duality.prove(problem).save(tmp_path / "proof.vipr")
    assert not list(tmp_path.iterdir())


def test_recheck_takes_a_tree(run, tmp_path):
    model, path = tmp_path / "model.lp", tmp_path / "proof.json"
    model.write_text("Minimize\nk\nSubject To\n2 k - x >= 1\nGeneral\nk\nEnd\n")
    assert run("prove", model, "-o", path)[0] == 0
    status, said, _ = run("recheck", path, model)
    assert status == 0 and "VALID: optimum = 1. For the dual, d* = 1/2" in said
    model.write_text(model.read_text().replace(">= 1", ">= 2"))
    assert run("recheck", path, model)[0] == 1
    path.write_text(json.dumps(json.loads(path.read_text()) | {"lower": "2"}))
    assert run("recheck", path)[0] == 1
