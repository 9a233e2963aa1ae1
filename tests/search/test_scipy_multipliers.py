"""Multipliers as SLSQP and trust-constr return them."""

import pickle

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, OptimizeResult, minimize

import duality

pytestmark = pytest.mark.filterwarnings("ignore")
INF = np.inf
OPTIONS = {
    "SLSQP": {"ftol": 1e-15, "maxiter": 500},
    "trust-constr": {
        "gtol": 1e-12,
        "xtol": 1e-14,
        "barrier_tol": 1e-12,
        "initial_barrier_parameter": 1e-6,
    },
}


def solved(seed, method):
    """The nearest point to a far one, in a set that holds 0 and has every kind of constraint."""
    rng, n = np.random.default_rng(seed), 7
    far, (A, B), (a, b) = (
        5 * rng.normal(size=n),
        rng.normal(size=(2, 4, n)),
        rng.normal(size=(2, n)),
    )
    kinds = [
        LinearConstraint(A, [-1, 0, -INF, -0.5], [1, 0, 0.5, INF]),
        LinearConstraint(B[:2], -0.3, 0.4),
        LinearConstraint(B[2:], [-INF, -0.2], [INF, 0.2]),
        NonlinearConstraint(lambda x: x @ x, -INF, 9, jac=lambda x: 2 * x),
        {"type": "ineq", "fun": lambda x: 0.5 - a @ x, "jac": lambda x: -a},
        {"type": "eq", "fun": lambda x: b @ x, "jac": lambda x: b},
    ]
    given = {
        "constraints": [kinds[k] for k in rng.permutation(len(kinds))],
        "bounds": [Bounds(-1, 1), [(-0.7, None)] * n, None][seed % 3],
    }

    def f(x):
        return (x - far) @ (x - far)

    found = minimize(
        f, np.zeros(n), method=method, jac=lambda x: 2 * (x - far), options=OPTIONS[method], **given
    )
    return duality.NonlinearProblem(f, start=np.zeros(n), **given), found, given


def needs_multipliers(found):
    if "multipliers" not in found:
        pytest.skip("SLSQP returns multipliers from SciPy 1.16 on")


@pytest.mark.parametrize("seed", range(3))
def test_slsqp(seed):
    problem, found, _ = solved(seed, "SLSQP")
    needs_multipliers(found)
    assert duality.check(problem, found).verdict == "stationary"
    assert duality.check(problem, found.x, found.multipliers).verdict == "stationary"
    found.multipliers[np.argmax(np.abs(found.multipliers))] *= -1
    report = duality.check(problem, found)
    assert report.verdict == "inconclusive" and "SLSQP" in " ".join(report.notes)


@pytest.mark.parametrize("seed", range(3))
def test_trust_constr(seed):
    problem, found, given = solved(seed, "trust-constr")
    report = duality.check(problem, found)
    assert report.verdict == duality.check(problem, found.x, found.v).verdict == "stationary"
    assert duality.Lagrangian(problem).value(found, found) == pytest.approx(found.fun)
    ours = duality.check(problem, found.x)
    for key, v in zip([*given["constraints"], given["bounds"]], found.v, strict=False):
        assert ours.multiplier(key) == pytest.approx(v, abs=1e-5)
    max(found.v, key=lambda v: np.abs(v).max())[:] *= 1.1
    assert duality.check(problem, found).verdict == "inconclusive"


#: At (3, 1), ∇f = (6, 2) = 4·(1, 0) + 2·(1, 1).
ROWS = [{"type": "ineq", "fun": lambda x: x[0] - 3}, {"type": "eq", "fun": lambda x: sum(x) - 4}]
PLANE = duality.NonlinearProblem(lambda x: x @ x, constraints=ROWS, start=[5.0, 5.0])


@pytest.mark.parametrize(
    ("given", "verdict", "words"),
    [
        ([4, -2], "stationary", ""),
        ([2, 4], "inconclusive", "show it in the order and signs of SLSQP"),
        ([[-4], [-2]], "inconclusive", "show it in the order and signs of trust-constr"),
        ([1, 7], "inconclusive", "with the inequalities first"),
        ({"constraint 0": -4, ROWS[1]["fun"]: -2}, "stationary", ""),
        ({"constraint 0": 4}, "inconclusive", "negative at a lower one"),
    ],
)
def test_a_list_that_fits_our_order_keeps_its_meaning(given, verdict, words):
    report = duality.check(PLANE, [3, 1], given)
    assert report.verdict == verdict and words in " ".join([report.summary, *report.notes])


def test_a_signed_multiplier_for_two_limits():
    """At (1, −1), ∇f + Jᵀv = (−4, 2) + (2v₀, 3v₁)."""
    rows, v = NonlinearConstraint(lambda x: [x[0] ** 2, x[1] ** 3], -1, 1), np.array([2, -2 / 3])
    problem = duality.NonlinearProblem(
        lambda x: (x[0] - 3) ** 2 + (x[1] + 2) ** 2, constraints=rows, start=[0.5, -0.5]
    )
    for given in ([v], {rows: v}, {"constraint 0": v}):
        assert duality.check(problem, [1, -1], given).verdict == "stationary"
    assert duality.check(problem, [1, -1], {rows: -v}, convention="shadow").verdict == "stationary"
    assert duality.check(problem, [1, -1], {rows: abs(v)}).verdict == "inconclusive"
    assert duality.Lagrangian(problem).value([0, 0], {rows: v}) == pytest.approx(13 - 2 - 2 / 3)
    report = pickle.loads(pickle.dumps(duality.verify(problem)))
    assert report.multiplier("constraint 0") == pytest.approx(v)
    assert report.multiplier("constraint 0, at least") == pytest.approx([0, 2 / 3])


def test_a_result_is_judged_by_its_point_and_not_its_status():
    assert duality.check(PLANE, OptimizeResult(x=[3, 1], success=False)).verdict == "stationary"
    assert duality.check(PLANE, OptimizeResult(x=[4, 0], success=True)).verdict == "refuted"


def test_multipliers_that_do_not_fit_are_refused():
    with pytest.raises(duality.DualityError, match="do not fit"):
        duality.check(PLANE, OptimizeResult(x=[3, 1], multipliers=np.ones(3)))
    free = LinearConstraint(np.eye(2), [-INF, 1], INF)
    problem = duality.NonlinearProblem(lambda x: x @ x, constraints=free, start=[1, 1])
    with pytest.raises(duality.DualityError, match="no limit"):
        duality.check(problem, [0, 1], {free: [5, -2]})
