"""An author's dual is verified only if it is the dual, in whatever form it is written."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize

import duality

pytestmark = pytest.mark.filterwarnings("ignore")
A, b, c = np.array([[2.0, 1], [1, 3]]), np.array([4.0, 7]), np.array([3.0, 4])
x, y, s = cp.Variable(2, name="x"), cp.Variable(2, name="y"), cp.Variable(2, name="s")
#: The dual is max bᵀy with Aᵀy <= c and y >= 0, and its optimum (1, 1) is positive.
LP = minimize(c @ x, A @ x >= b, x >= 0)

X = cp.Constant(np.array([[2.0, 0], [3, 1], [-1, 0], [-2, 1]]), name="X")
labels = cp.Constant(np.array([1.0, 1, -1, -1]), name="y")
w, bias, xi, a = cp.Variable(2), cp.Variable(), cp.Variable(4), cp.Variable(4, name="a")
VALUE = cp.sum(a) - cp.sum_squares(X.T @ cp.multiply(labels, a)) / 2
GRAM = (X.value @ X.value.T) * np.outer(labels.value, labels.value)
C = cp.Parameter(nonneg=True, value=10.0, name="C")


def svm(cost):
    """The classes are far apart, so that the cap α <= C is slack."""
    margins = cp.multiply(labels, X @ w + bias) >= 1 - xi
    return minimize(cp.sum_squares(w) / 2 + cost * cp.sum(xi), margins, xi >= 0)


D = np.array([[1.0, 0.2], [0.3, 1], [0.5, -0.4]])
d, u = np.array([1.0, -2, 0.5]), cp.Variable(3, name="u")
#: The weight is so large that x = 0, and the dual's ‖Dᵀu‖∞ <= 5 is slack.
LASSO = minimize(cp.sum_squares(D @ x - d) / 2 + 5 * cp.norm1(x))
FIT = d @ u - cp.sum_squares(u) / 2
M, t, Z = np.array([[2.0, 1], [1, 3]]), cp.Variable(name="t"), cp.Variable((2, 2), symmetric=True)
SDP = minimize(cp.trace(M @ Z), cp.trace(Z) == 1, Z >> 0)
positive = cp.Variable(2, nonneg=True)

RIGHT = {
    "as in the book": (LP, maximize(b @ y, A.T @ y <= c, y >= 0)),
    "with slacks": (LP, maximize(b @ y, A.T @ y + s == c, y >= 0, s >= 0)),
    "negated": (LP, maximize(-b @ y, A.T @ y >= -c, y <= 0)),
    "rescaled": (LP, maximize(2 * b @ y, 2 * A.T @ y <= c, y >= 0)),
    "reordered": (LP, maximize(b[::-1] @ y, A[::-1].T @ y <= c, y >= 0)),
    "row by row": (LP, maximize(b @ y, *(A[:, j] @ y <= c[j] for j in (1, 0)), y >= 0)),
    "with an attribute": (LP, maximize(b @ positive, A.T @ positive <= c)),
    "with an implied row": (LP, maximize(b @ y, A.T @ y <= c, y >= 0, y <= 100)),
    "svm": (svm(C), maximize(VALUE, labels @ a == 0, a >= 0, a <= C)),
    "svm in a Gram matrix": (
        svm(10),
        maximize(cp.sum(a) - cp.quad_form(a, GRAM) / 2, labels @ a == 0, cp.abs(a - 5) <= 5),
    ),
    "lasso": (LASSO, maximize(FIT, cp.norm_inf(D.T @ u) <= 5)),
    "lasso as a projection": (
        LASSO,
        maximize(d @ d / 2 - cp.sum_squares(u - d) / 2, D.T @ u <= 5, D.T @ u >= -5),
    ),
    "sdp": (SDP, maximize(t, M - t * np.eye(2) >> 0)),
}
#: name: the problem, a dual with the right value on its data, and what the summary names.
WRONG = {
    "no signs": (LP, maximize(b @ y, A.T @ y <= c), "≥ 0"),
    "a cap too many": (LP, maximize(b @ y, A.T @ y <= c, y >= 0, y[0] <= 1.2), "1.2"),
    "no cap": (svm(C), maximize(VALUE, labels @ a == 0, a >= 0), "≤ C"),
    "no cap, and no parameter": (svm(10), maximize(VALUE, labels @ a == 0, a >= 0), "≤ 10"),
    "twice the cap": (svm(C), maximize(VALUE, labels @ a == 0, a >= 0, a <= 2 * C), "≤ C"),
    "no ball": (LASSO, maximize(FIT), "≤ 5"),
    "another norm": (LASSO, maximize(FIT, cp.norm(D.T @ u) <= 5), "≤ 5"),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_dual_is_verified_in_any_form(name):
    report = duality.verify(RIGHT[name][0], dual=RIGHT[name][1])
    assert report.verdict == "verified", report.summary


@pytest.mark.parametrize("name", WRONG)
def test_the_right_value_is_not_enough(name):
    problem, dual, words = WRONG[name]
    assert dual.solve(solver="CLARABEL") == pytest.approx(problem.solve(solver="CLARABEL"), 1e-5)
    report = duality.verify(problem, dual=dual)
    assert report.verdict == "refuted" and words in report.summary, report.summary


def test_a_number_in_the_place_of_a_parameter():
    """It is the dual for C = 10, which is all that it shares with the problem."""
    dual = maximize(VALUE, labels @ a == 0, a >= 0, a <= 10)
    assert duality.verify(svm(C), dual=dual).verdict == "verified"


def test_a_dual_that_is_right_at_one_value_of_a_parameter():
    p = cp.Parameter(nonneg=True, value=1.0, name="p")
    report = duality.verify(minimize(t, t >= p), dual=maximize(p**2 * y[0], y[0] == 1))
    assert report.verdict == "refuted" and "with p at" in report.summary
    assert p.value == 1


@pytest.mark.parametrize("dual", [maximize(t, t <= 11), maximize(b @ y, A.T @ y == c, y >= 0)])
def test_a_difference_with_no_counterexample_is_inconclusive(dual):
    assert duality.verify(LP, dual=dual).verdict == "inconclusive"
