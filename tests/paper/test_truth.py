"""What is printed is true: every formula is evaluated at a random point, beside CVXPY's value."""

import cvxpy as cp
import numpy as np
import pytest
from atom_cases import CASES, RULE_CASES, pinned, sample
from compositions import random_problem
from hypothesis import assume, given
from hypothesis import strategies as st
from loop_models import LOOPS
from printed import NoInteriorError, assert_printed_truly, evaluator
from problems_with_duals import PAIRS, maximize, minimize, optimum
from research_models import CONVEX, K, V

import duality
from duality.model.values import Values
from duality.paper import atom_formulas
from duality.paper import exposition as derivation
from duality.paper.formula import constructors as sy

pytestmark = pytest.mark.filterwarnings("ignore")
WITH_DUALS = {**PAIRS, **CONVEX}


@pytest.mark.parametrize(
    ("name", "weight"),
    [(name, "varied") for name in CASES]
    + [(name, weight) for name in RULE_CASES for weight in ("parameter", "multipliers")],
)
def test_every_atom(name, weight):
    problem, value = pinned(name, weight)
    pin = sample(*CASES[name][1:], seed=len(name))[1]
    assert_printed_truly(problem, value, start=lambda v: pin if v.name() == "z" else 0)


@pytest.mark.parametrize("name", WITH_DUALS)
def test_models_against_their_duals_by_hand(name):
    primal, by_hand = WITH_DUALS[name]()
    assert_printed_truly(primal, optimum(by_hand))


@pytest.mark.parametrize("name", LOOPS)
def test_loops(name):
    assert_printed_truly(LOOPS[name](), optimum(LOOPS[name]()))


@given(st.integers(0, 10**6))
def test_random_compositions(seed):
    try:
        assert_printed_truly(random_problem(seed)[0], optimum(random_problem(seed)[0]))
    except (NoInteriorError, cp.SolverError):
        assume(False)


def with_a_budget():
    u, c = V("u", 4), K("c", np.array([3.0, -1, 2, -4]))
    return maximize(c @ u, cp.abs(u) <= 1, cp.norm1(u) <= 2.5, cp.sum(u) == 0.2), None


def with_a_constant_multiplier():
    x, t = V("x", 3), V("t")
    return minimize(t, cp.sum_squares(x - 1) <= t, cp.sum(x) <= 1), None


@pytest.mark.parametrize(
    ("rewrite", "model"),
    [
        ("substitute", CONVEX["standard_lp"]),
        ("cancel", PAIRS["kernel_svm"]),
        ("invert", CONVEX["markowitz_risk_aversion"]),
        ("tighten", CONVEX["svr"]),
        ("merge", PAIRS["quantile_in_two_parts"]),
        ("maximize out", CONVEX["elastic_net"]),
        ("maximize out", CONVEX["kl_dro"]),
        ("maximize out", PAIRS["maximum_entropy"]),
        ("maximize out", with_a_budget),
        ("orient signs", CONVEX["standard_sdp"]),
        ("fold constants", with_a_constant_multiplier),
        ("merge bounds", PAIRS["soft_margin_svm"]),
        ("drop implied", CONVEX["graphical_lasso"]),
    ],
)
def test_every_rewrite(rewrite, model):
    exposition = assert_printed_truly(model()[0], optimum(model()[0]))
    assert rewrite in [step.name for step in exposition.derivation.program.steps]


def test_an_entropy_with_the_wrong_sign_is_noticed(monkeypatch):
    """The optimum is at x = w/Σw. Only the constant Σ w log w is an entropy here."""
    w, x = np.array([1.0, 2, 3]), V("x", 3)
    problem, best = maximize(K("w", w) @ cp.log(x), cp.sum(x) <= 1), w @ np.log(w / 6)
    assert_printed_truly(problem, best)
    entropy = atom_formulas._ENTRYWISE[cp.entr]
    monkeypatch.setitem(atom_formulas._ENTRYWISE, cp.entr, lambda z: sy.scale(-1, entropy(z)))
    with pytest.raises(AssertionError):
        assert_printed_truly(problem, best)


def test_a_line_that_goes_missing_is_noticed(monkeypatch):
    joined = derivation.joined_relations
    monkeypatch.setattr(derivation, "joined_relations", lambda *args: joined(*args)[:-1])
    primal, by_hand = CONVEX["max_flow_by_edges"]()
    with pytest.raises(AssertionError):
        assert_printed_truly(primal, optimum(by_hand))


@pytest.mark.parametrize("goal", [minimize, maximize])
def test_shors_matrices_make_up_the_lagrangian(goal):
    """zᵀ(left − right)z of the printed inequality is ±(L − level), at z = (x, 1)."""
    rng, x = np.random.default_rng(0), V("x", 3)
    f = cp.quad_form(x, np.diag([1.0, -2, 3])) + x[0]
    rows = [cp.square(x) == 1, *(x[i] * x[(i + 1) % 3] <= 0.5 for i in range(3))]
    exposition = duality.dualize(goal(f, *rows))._exposition
    level, sense = exposition._shor.level, 1 if goal is minimize else -1
    point = {v.id: rng.normal(size=v.shape) for v in (*exposition.multipliers, level)}
    x.value = rng.normal(size=3)
    pairs = zip(exposition.multipliers, rows, strict=True)
    expected = sense * (f.value - point[level.id])
    expected += sum(np.vdot(point[each.id], row.expr.value) for each, row in pairs)
    ((sign, (left, right)),) = evaluator(Values(point)).relations(exposition.dual.formulas[1])
    z = np.append(x.value, 1)
    assert z @ (left - right) @ z * {"⪰": 1, "⪯": -1}[sign] == pytest.approx(expected)


@pytest.mark.parametrize(("size", "places"), [(2, [[0, 1], [0, 1]]), (1, [0, 0])])
def test_an_entry_that_is_picked_twice_is_printed_twice(size, places):
    """Each entry's 2 exp(x) − 2x is least at 0."""
    x = cp.Variable(size, name="x")
    objective = cp.sum(cp.exp(x[np.array(places)])) - 2 * cp.sum(x)
    assert_printed_truly(cp.Problem(cp.Minimize(objective)), 2 * size)


def test_forms_of_one_slice_that_is_typed_twice_keep_their_slope():
    """2‖z‖² is least at (1, 0) on the disc about (3, 0) of radius 2."""
    x, unit = cp.Variable(3), np.eye(2)
    disc = cp.quad_form(x[:2], unit) - 6 * x[0] <= -5
    assert_printed_truly(minimize(cp.quad_form(x[:2], 2 * unit) + x[2] ** 2, disc), 2)
