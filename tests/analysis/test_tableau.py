"""Ranges from one basis, and whether the optimum is unique."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog

import duality
from duality.analysis.sensitivity.polyhedron import Polyhedron
from duality.analysis.sensitivity.tableau import Tableau
from duality.runtime.deadline import Deadline

a, b = cp.Variable(name="a", nonneg=True), cp.Variable(name="b", nonneg=True)


@pytest.mark.parametrize("seed", range(12))
def test_extents_are_those_of_an_lp_for_each_end(seed):
    rng = np.random.default_rng(seed)
    M = rng.integers(-1, 3, (12, 5)) * (rng.random((12, 5)) < 0.5)
    is_fixed = np.arange(12) < 2 + seed % 5
    room, free = np.where(is_fixed, 0, rng.integers(0, 4, 12)) * 1.0, np.full(5, np.inf)
    limits = np.where(is_fixed, 0, -np.inf), room
    tableau = Tableau(
        Polyhedron(sp.csr_array(M * 1.0), limits, (-free, free), Deadline()), Deadline()
    )

    def least(cost, fixed):
        rows = {
            "A_ub": M[~is_fixed],
            "b_ub": room[~is_fixed],
            "A_eq": M[fixed],
            "b_eq": room[fixed],
        }
        found = linprog(cost, **rows, bounds=(None, None), options={"presolve": False})
        return pytest.approx(found.fun if found.status == 0 else -np.inf, abs=1e-9)

    for sign in (1, -1):
        for i in np.flatnonzero(is_fixed):
            assert -tableau.reach(i, sign) == least(-sign * M[i], is_fixed & (np.arange(12) != i))
        for j in range(5):
            assert tableau.least(12 + j, sign) == least(sign * np.eye(5)[j], is_fixed)


def test_an_edge_of_optima_is_given_and_its_unique_prices_are_not_doubted():
    rows = [a + 2 * b <= 8, a <= 6]
    found = duality.sensitivity(cp.Problem(cp.Maximize(2 * a + 4 * b), rows))
    ranges = found.reduced_costs()[["value_low", "value_high"]].to_numpy()
    assert found.is_unique is False and ranges == pytest.approx(np.array([[0, 6], [1, 4]]))
    assert "The optimum is not unique" in found.notes[0] and "may not be" not in str(found.report)
    assert duality.sensitivity(cp.Problem(cp.Maximize(a + 4 * b), rows)).is_unique is True


@pytest.mark.parametrize(
    ("objective", "rows", "is_unique"),
    [
        ((a + b - 1) ** 2, [], False),
        ((a - 1) ** 2 + b, [], True),
        (cp.abs(a - 1) + cp.abs(a - 3), [], False),
        (-a - b, [cp.norm(cp.hstack([a, b])) <= 1], True),
        (cp.exp(a), [cp.exp(b) <= 3], None),
        (a + cp.Variable(boolean=True), [], None),
    ],
)
def test_uniqueness_is_claimed_only_where_it_is_shown(objective, rows, is_unique):
    assert duality.sensitivity(cp.Problem(cp.Minimize(objective), rows)).is_unique is is_unique


@pytest.mark.parametrize(("cost", "is_doubted"), [(0, False), (1, True)])
def test_dependent_rows_are_doubted_only_if_their_prices_can_move(cost, is_doubted):
    report = duality.verify(cp.Problem(cp.Minimize(a**2 + b**2 + cost * (a + b)), [a + b >= 0]))
    assert ("may not be unique" in str(report)) is is_doubted
