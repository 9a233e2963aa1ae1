"""A term keeps its domain when it has no weight, and an extremum's unused entry has none."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize

import duality
from duality.model.build import build_model
from duality.model.packing import MANY_PARTS, packed

pytestmark = pytest.mark.filterwarnings("ignore")


def assert_verified(problem, best):
    report = duality.verify(problem)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(best, rel=1e-6))


#: Each is 0 for x >= 0, and is not defined elsewhere. x[1] is a spare entry.
IDLE = {
    "weight": lambda x: -0.0 * cp.sqrt(x[0]),
    "entropy": lambda x: 0 * cp.entr(x[0]),
    "vector of weights": lambda x: np.zeros(2) @ cp.power(x, 1.5),
    "entry not picked": lambda x: cp.hstack([-cp.sqrt(x[0]), 0])[1],
    "inside an atom": lambda x: cp.abs(0 * cp.sqrt(x[0])),
}


@pytest.mark.parametrize("name", IDLE)
def test_a_term_with_no_weight_keeps_its_domain(name):
    x = cp.Variable(2)
    for problem in (
        minimize(cp.square(x[0] + 1) + IDLE[name](x)),
        minimize(cp.square(x[0] + 1), IDLE[name](x) <= 1),
    ):
        assert_verified(problem, 1)
        assert duality.dualize(problem).problem.solve() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["weight", "entry not picked", "inside an atom"])
def test_so_it_does_in_a_long_loop(name):
    X = cp.Variable((MANY_PARTS, 2))
    rows = [IDLE[name](x) <= 1 for x in X]
    problem = minimize(cp.sum_squares(X[:, 0] + 1), *rows)
    if name == "inside an atom":
        assert packed(build_model(problem, freeze=True)) is None
    else:
        assert_verified(problem, MANY_PARTS)


def test_so_it_does_in_a_packed_objective():
    xs = [cp.Variable() for _ in range(MANY_PARTS // 2)]
    problem = minimize(sum(cp.square(x + 1) - 0.0 * cp.sqrt(x) for x in xs))
    assert packed(build_model(problem, freeze=True)) is not None
    assert_verified(problem, len(xs))


@pytest.mark.parametrize("shape", [(), (2,)])
def test_so_it_does_in_a_supremum(shape):
    """With u >= 0 the supremum of −ux is 0, and with x >= 0 that of ux is x."""
    x, u = cp.Variable(shape), cp.Variable(shape)
    box, count = [cp.abs(u) <= 1], x.size
    inner = duality.supremum(0 * cp.sqrt(u) - cp.multiply(u, x), over=u, subject_to=box)
    assert_verified(minimize(cp.sum(inner) + 1, x >= 1), 1)
    outer = duality.supremum(cp.multiply(u, x) - 0 * cp.sqrt(x), over=u, subject_to=box)
    assert_verified(minimize(cp.sum(outer) + cp.sum_squares(x + 3)), 9 * count)


FIRST = {
    "entry": lambda worst: worst[0],
    "slice": lambda worst: cp.sum(worst[:1]),
    "mask": lambda worst: cp.sum(worst[np.array([True, False])]),
    "after arithmetic": lambda worst: ((2 * worst + 2) / 2)[0] - 1,
    "after moves": lambda worst: cp.vstack([worst, worst]).T[0, 1],
}


@pytest.mark.parametrize("name", FIRST)
def test_an_unused_entry_of_an_extremum_may_be_infinite(name):
    """Entry 0 is ±|x₀|, so x = (2.5, 3). Entry 1 is finite only at x₁ = 0."""
    x, u = cp.Variable(2), cp.Variable(2)
    inner = cp.multiply(u, x), u, [cp.abs(u[0]) <= 1]
    assert_verified(minimize(FIRST[name](duality.supremum(*inner)) + cp.sum_squares(x - 3)), 2.75)
    assert_verified(maximize(FIRST[name](duality.infimum(*inner)) - cp.sum_squares(x - 3)), -2.75)


def test_an_entry_of_a_supremum_is_a_supremum():
    x, u = cp.Variable(2), cp.Variable(2)
    first = duality.supremum(cp.multiply(u, x), over=u, subject_to=[cp.abs(u[0]) <= 1])[0]
    assert minimize(first + cp.sum_squares(x - 3)).solve() == pytest.approx(2.75)
    assert first.worst_case()[u][0] == pytest.approx(1)
