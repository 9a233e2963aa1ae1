"""The rule for verdicts, on evidence that is written by hand; and what feasible means."""

import re
from math import inf
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from problems_with_duals import minimize

import duality
from duality.judge.checks import Check
from duality.judge.evidence import Basis, Bound, Claim, Evidence
from duality.judge.feasibility import Residuals
from duality.judge.verdict import Decision, Verdict, combine_parts, combine_runs, decide
from duality.model.quadratic_forms import is_psd

EXACT, ROUNDING, SEARCH, TOLERANCE = Basis
FAILED = {"stationarity": Check(1.0, 1e-6)}


def at(value, basis=ROUNDING, error=0.0):
    return Bound(value, basis, error)


def claim(value, is_feasible=True, error=0.0):
    return Claim(value, ROUNDING, error, is_feasible)


GAP = {"primal_floor": at(5, SEARCH), "dual_ceiling": at(3)}
RULINGS = [
    ({}, "inconclusive", None),
    ({"upper": at(1, EXACT), "lower": at(1, EXACT)}, "verified", "exact"),
    ({"upper": at(1, EXACT), "lower": at(1 - 9e-7)}, "verified", "rounding"),
    ({"upper": at(1), "lower": at(1, TOLERANCE)}, "inconclusive", None),
    ({"lower": at(inf, TOLERANCE)}, "inconclusive", None),
    ({"upper": at(-inf, TOLERANCE)}, "inconclusive", None),
    ({"upper": at(5), **GAP, "dual_ceiling": at(3, TOLERANCE)}, "optimal", "search"),
    ({"primal_floor": at(inf, EXACT)}, "infeasible", "exact"),
    ({"upper": at(1), "lower": at(1 - 2e-6)}, "inconclusive", None),
    ({"upper": at(1), "lower": at(1 + 2e-6)}, "inconclusive", None),
    ({"upper": at(1, error=2e-6), "lower": at(1)}, "inconclusive", None),
    ({"upper": at(1), "lower": at(1), "checks": FAILED}, "inconclusive", None),
    ({"lower": at(inf)}, "infeasible", "rounding"),
    ({"lower": at(inf), "upper": at(1)}, "inconclusive", None),
    ({"upper": at(-inf, EXACT)}, "unbounded", "exact"),
    ({"upper": at(-inf), "lower": at(1)}, "inconclusive", None),
    ({"upper": at(5), **GAP}, "gap", "search"),
    ({"upper": at(6), **GAP}, "inconclusive", None),
    ({"upper": at(4), **GAP}, "inconclusive", None),
    ({"upper": at(5), **GAP, "dual_ceiling": at(5 - 1e-6)}, "optimal", "search"),
    ({"upper": at(5, EXACT), "primal_floor": at(5 - 9e-7, EXACT)}, "optimal", "exact"),
    ({"upper": at(5), "primal_floor": at(5 - 2e-6, EXACT)}, "inconclusive", None),
    ({"claim": claim(5, None), "primal_floor": at(5, EXACT)}, "inconclusive", None),
    ({**GAP, "primal_floor": at(inf, SEARCH)}, "gap", "search"),
    ({"upper": at(1), "stationary": TOLERANCE}, "stationary", "tolerance"),
    ({"stationary": TOLERANCE}, "inconclusive", None),
    ({"claim": claim(1), "lower": at(1, EXACT)}, "verified", "rounding"),
    ({"claim": claim(1, None), "lower": at(1)}, "inconclusive", None),
    ({"claim": claim(1, False), "lower": at(1)}, "refuted", "rounding"),
    ({"claim": claim(2), "upper": at(1)}, "refuted", "rounding"),
    ({"claim": claim(2, error=1.0), "upper": at(1)}, "inconclusive", None),
    ({"claim": claim(0), "lower": at(1)}, "refuted", "rounding"),
    ({"claim": claim(0), "upper": at(-inf, EXACT)}, "refuted", "exact"),
]


@pytest.mark.parametrize(("known", "verdict", "basis"), RULINGS)
def test_the_rule(known, verdict, basis):
    decision = decide(Evidence(tol=1e-6, **known))
    assert (decision.verdict, decision.basis) == (verdict, basis)


def test_several_solvers_and_several_parts():
    exact, rough = Decision(Verdict.VERIFIED, EXACT), Decision(Verdict.VERIFIED, TOLERANCE)
    unsettled, refuted = Decision(Verdict.INCONCLUSIVE), Decision(Verdict.REFUTED, ROUNDING)
    assert combine_runs([rough, unsettled, exact]) == exact
    assert combine_runs([exact, Decision(Verdict.INFEASIBLE, ROUNDING)]) == unsettled
    assert combine_parts([exact, rough]) == rough
    assert combine_parts([exact, unsettled]) == unsettled
    assert combine_parts([unsettled, refuted]) == refuted


def test_only_the_judge_makes_a_bound_or_a_verdict_and_only_the_builder_a_report():
    source = Path(duality.__file__).parent

    def files_with(pattern):
        found = (
            path for path in source.rglob("*.py") if re.search(pattern, path.read_text("utf-8"))
        )
        return {path.relative_to(source).as_posix() for path in found}

    assert files_with(r"(Decision\(|verdict=|return |= )Verdict\.") == {"judge/verdict.py"}
    assert files_with(r"(?<!class )\b(Svm|Audit)?Report\(") == set()
    makers = files_with(r"(?<!class )\b(Bound|Claim)\(")
    assert makers and all(name.startswith("judge/") for name in makers), makers


x, y, S = cp.Variable(name="x"), cp.Variable(name="y"), cp.Variable((2, 2), symmetric=True)


@pytest.mark.parametrize(
    ("constraint", "values", "is_feasible"),
    [
        (x + y <= 0.3, (0.1, 0.2), True),
        (x + y <= 0.3, (0.1, 0.2 + 1e-13), False),
        (x >= 0, (-1e-300, 1e9), False),
        (x <= 1e8 * y, (1e-9, 0), False),
        (cp.square(x) <= y, (1, 1), False),
        (cp.square(x) <= y, (1, 1 + 1e-13), True),
        (cp.square(x) <= y, (0, 0), True),
        (cp.bmat([[x, 1], [1, y]]) >> 0, (1e30, 0), False),
        (cp.bmat([[x, 1], [1, y]]) >> 0, (1e30, 2e-30), True),
        (cp.bmat([[x, 0], [0, y]]) >> 0, (1e30, -1e-30), False),
        (cp.bmat([[x, 0], [0, y]]) >> 0, (1, 0), True),
        (cp.SOC(x, cp.hstack([y, 1])), (1e9, 1e9), False),
        (cp.SOC(x, cp.hstack([y, 0])), (1e9, 1e9), True),
        (cp.ExpCone(x, 1, y), (0, 1), False),
        (cp.ExpCone(x, 1, y), (0, 1 + 1e-13), True),
        (cp.PowCone3D(x, y, 1, 0.5), (2, 0.5), False),
        (cp.PowCone3D(x, y, 1, 0.5), (2, 0.5 + 1e-13), True),
    ],
)
def test_feasible_to_rounding(constraint, values, is_feasible):
    point = {v.id: np.array(value, float) for v, value in zip((x, y), values, strict=True)}
    assert Residuals([constraint], point).is_feasible == is_feasible


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([[1, 1 + 1e-15], [1 + 1e-15, 1]], True),
        ([[1, 1 + 1e-13], [1 + 1e-13, 1]], False),
        ([[1e20, 1], [1, 1e-20]], True),
        ([[1, 0], [0, -1e-30]], False),
        ([[1, 1e-30], [1e-30, 0]], False),
        ([[1, 0], [0, 0.0]], True),
    ],
)
def test_a_quadratic_is_convex_to_rounding(matrix, expected, form):
    assert is_psd(form(matrix)) == expected


def routes(A, b, z):
    """The same rows, in a convex, a quadratic, an integer, a smooth and a plain problem."""
    v, k = cp.Variable(len(z)), cp.Variable(boolean=True)
    rows = [A @ v <= b, cp.sum(v) == z.sum()]
    yield minimize(cp.sum_squares(v), *rows), lambda p: {v: p}
    yield minimize(cp.norm(v - 1), *rows, cp.norm(v - z) <= 1e3), lambda p: {v: p}
    yield minimize(v[0] * v[1], *rows), lambda p: {v: p}
    yield minimize(cp.norm1(v) + k, *rows), lambda p: {v: p, k: 0}
    yield minimize(cp.exp(v[0] / 1e3) * cp.exp(v[1] / 1e3), *rows), lambda p: {v: p}
    functions = {"inequalities": lambda p: A @ p - b, "equalities": lambda p: p.sum() - z.sum()}
    yield duality.NonlinearProblem(lambda p: p @ p, start=z, **functions), lambda p: p


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([1e-12, 1e-8, 4e-7, 3e-6, 1e-4, 0.1]))
def test_one_point_gets_the_same_feasibility_verdict_on_every_route(seed, step):
    """The set lies in p₀ <= z₀, and holds z. So z + step · unit · e₀ is that far from it."""
    rng = np.random.default_rng(seed)
    z = rng.integers(-3, 4, 3) * 10.0 ** rng.integers(-1, 3, 3)
    A = np.vstack([np.eye(1, 3), rng.integers(-3, 4, (2, 3))]) * 2.0 ** rng.integers(
        -20, 20, (3, 1)
    )
    point = z + step * max(1, abs(z[0])) * np.eye(3)[0]
    for problem, as_point in routes(A, A @ z, z):
        report = duality.check(problem, as_point(point), time_limit=5)
        assert report.checks["primal_feasibility"].passed == (step < 1e-6), report
        assert step < 1e-6 or "the point is infeasible" in report.summary
