"""What CVXPY compiles wrongly or not at all, on each route into its compiler."""

import cvxpy as cp
import numpy as np
import pytest
from problems_with_duals import maximize, minimize

import duality
from duality.model.internals import coefficients

pytestmark = pytest.mark.filterwarnings("ignore")
rng = np.random.default_rng(0)
A, B, Z = rng.normal(size=(3, 3)), rng.normal(size=(2, 2)), rng.normal(size=(2, 3, 2)) @ [1, 1j]
FLOOR, Q = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([1.0, 2, 3])
HERMITIAN = np.array([[2, 1j], [-1j, 2]])  # Its eigenvalues are 1 and 3.


def assert_solved(problem, best, verdicts=("verified",)):
    """The verdict, and the dual as a user solves it."""
    report = duality.verify(problem)
    assert report.verdict in verdicts, report.summary
    assert report.primal_value == pytest.approx(best, rel=1e-6, abs=1e-7)
    dual = duality.dualize(problem).problem.solve(solver="CLARABEL")
    assert dual == pytest.approx(best, rel=1e-5, abs=1e-6)


#: Each is written once, for NumPy and for CVXPY.
DIAGONALS = {
    "vstack": lambda m, X: m.vstack([m.diag(X), -m.diag(X.T) + X[0]]),
    "on a matrix": lambda m, X: m.vstack([m.diag(X), X]),
    "concatenate": lambda m, X: m.concatenate([m.diag(X, 1), X[0]]),
    "broadcast": lambda m, X: m.multiply(B, m.diag(X, 1)) + m.diag(X, -1),
    "product": lambda m, X: m.diag(X, 1) @ B,
    "scalar along an axis": lambda m, X: m.sum(X[0, 0], axis=0),
}


@pytest.mark.parametrize("name", DIAGONALS)
def test_coefficients_of_a_diagonal(name):
    X = cp.Variable((3, 3))
    matrix, offset = coefficients([DIAGONALS[name](cp, X)], [X])
    assert matrix @ A.ravel("F") + offset == pytest.approx(np.ravel(DIAGONALS[name](np, A), "F"))


def stacked_diagonals(**attributes):
    X, Y = cp.Variable((3, 3), **attributes), cp.Variable((3, 3))
    return X, Y, cp.vstack([cp.diag(X), cp.diag(Y)])


def test_stacked_diagonals_row_by_row_and_at_once():
    """The diagonals are at their floors."""
    X, Y, both = stacked_diagonals()
    rows = [both[i, j] >= FLOOR[i, j] for i in range(2) for j in range(3)]
    assert_solved(minimize(cp.trace(X) + 2 * cp.trace(Y), *rows), 6 + 2 * 15)
    lengths = cp.norm(cp.diag(X)) + 2 * cp.norm(cp.diag(Y))
    assert_solved(minimize(lengths, both >= FLOOR), 14**0.5 + 2 * 77**0.5)
    on_a_matrix = cp.vstack([cp.diag(X), Y]) >= np.arange(12).reshape(4, 3)
    assert_solved(minimize(cp.trace(X), on_a_matrix), 0 + 1 + 2)


def test_stacked_diagonals_with_integers():
    X, Y, both = stacked_diagonals(integer=True)
    report = duality.verify(minimize(cp.trace(X) + 2 * cp.trace(Y), both >= FLOOR - 0.5))
    assert (report.verdict, report.primal_value) == ("gap", pytest.approx(6 + 2 * 13.5))


def test_a_diagonal_that_only_the_dual_has():
    """The adjoint of diag(x) is a diagonal, and that of a reshape or a product then takes it."""
    x = cp.Variable(2)
    matrix = np.array([[1.0, 2], [0, 1]])
    problem = minimize(cp.sum(matrix @ x), cp.diag(matrix @ x) >> np.array([[1, 2], [2, 3]]))
    assert_solved(problem, 1 + 3 + 2 * 2)
    dual = duality.dualize(problem)
    dual.problem.solve(solver="CLARABEL")
    assert matrix @ dual.primal_point()[x] == pytest.approx([3, 5], abs=1e-3)


def test_stacked_diagonals_in_a_counterpart_and_in_other_atoms():
    X, Y, both = stacked_diagonals()
    u = cp.Variable((2, 3))
    worst = duality.supremum(cp.sum(cp.multiply(u, both)), over=u, subject_to=[u >= 0, u <= FLOOR])
    problem = minimize(worst, cp.diag(X) >= Q, cp.diag(Y) >= 1)
    assert problem.solve(solver="CLARABEL") == pytest.approx(14 + 15)
    s = cp.Variable(nonneg=True)
    scaled = cp.perspective(cp.sum_squares(both - FLOOR), s)
    assert_solved(minimize(scaled, s == 1, cp.diag(X) == Q, cp.diag(Y) == 4), 0 + 1 + 4)


def test_an_upper_triangle_is_a_column():
    X = cp.Variable((3, 3))
    problem = minimize(cp.sum(cp.multiply(Q[:, None], cp.upper_tri(X))), X >= A)
    assert_solved(problem, Q @ A[np.triu_indices(3, 1)])


@pytest.mark.parametrize("atom", [cp.kl_div, cp.rel_entr])
@pytest.mark.parametrize("shape", [(3,), (2, 1), (1, 3), (2, 1, 1)])
def test_a_relative_entropy_broadcasts(atom, shape):
    X, y, value = cp.Variable((2, 3)), cp.Variable(shape), rng.uniform(1, 2, shape)
    best = np.sum(FLOOR * np.log(FLOOR / value) + (atom is cp.kl_div) * (value - FLOOR))
    assert_solved(minimize(cp.sum(atom(X, value)), X == FLOOR), best)
    assert_solved(minimize(cp.sum(atom(X, y)), X == FLOOR, y == value), best)


@pytest.mark.parametrize(("atom", "p"), [(cp.norm1, 1), (cp.norm_inf, np.inf), (cp.pnorm, 2)])
@pytest.mark.parametrize("axis", [None, 1])
def test_keepdims_survives_cvxpys_copies(atom, p, axis):
    """CVXPY copies each atom of a problem that has a symmetric variable."""
    X, value = cp.Variable((3, 3), symmetric=True), A + A.T
    norms = np.linalg.norm(value.ravel() if axis is None else value, p, axis, keepdims=True)
    total = cp.sum(cp.multiply(abs(A), atom(X, axis=axis, keepdims=True)))
    assert_solved(minimize(total, value == X), np.sum(abs(A) * norms))


SQUARES, SINGULAR = abs(Z) ** 2, np.linalg.svd(Z)[1]
ON_COMPLEX = {
    "squared modulus": (lambda z: cp.abs(z) ** 2, 1 + 1j, 2),
    "squares of a scalar": (cp.sum_squares, 1 + 1j, 2),
    "squares by column": (lambda z: Q @ cp.sum_squares(z, axis=0), Z, SQUARES.sum(0) @ Q),
    "squares of an imaginary": (lambda z: cp.sum_squares(1j * cp.real(z)), 2 + 1j, 4),
    "nuclear": (cp.normNuc, Z, SINGULAR.sum()),
    "spectral": (cp.sigma_max, Z, SINGULAR[0]),
    "tr_inv": (cp.tr_inv, HERMITIAN, 1 + 1 / 3),
    "log_det": (lambda H: -cp.log_det(H), HERMITIAN, -np.log(3)),
    "lambda_max of a batch": (lambda H: cp.sum(cp.lambda_max(cp.stack([H, -H]))), HERMITIAN, 2),
    "lambda_sum_largest": (lambda H: cp.lambda_sum_largest(H, 1.5), HERMITIAN, 3.5),
    "more eigenvalues than there are": (lambda H: cp.lambda_sum_largest(H, 3), HERMITIAN, 4),
    "matrix_frac": (lambda H: cp.matrix_frac(np.array([1, 1j]), H), HERMITIAN, 2),
    "entropy": (lambda H: -cp.von_neumann_entr(H), HERMITIAN, 3 * np.log(3)),
    "psd_wrap": (lambda H: cp.lambda_max(cp.psd_wrap(H)), HERMITIAN, 3),
}


@pytest.mark.parametrize("name", ON_COMPLEX)
def test_an_atom_of_a_complex_argument(name):
    function, value, best = ON_COMPLEX[name]
    z = cp.Variable(np.shape(value), **{"hermitian" if value is HERMITIAN else "complex": True})
    assert_solved(minimize(function(z), z == value), best)


def test_tr_inv_of_a_free_hermitian_matrix():
    """tr H⁻¹ >= n² / tr H, and the least trace under tr H⁻¹ <= 2 is at H = I too."""
    H = cp.Variable((2, 2), hermitian=True)
    assert_solved(minimize(cp.tr_inv(H), cp.real(cp.trace(H)) <= 2), 2)
    assert_solved(maximize(-cp.real(cp.trace(H)), cp.tr_inv(H) <= 2), -2)


def test_scalar_atoms_stack_and_more_entries_than_there_are_sum():
    X = cp.Variable((2, 2), symmetric=True)
    parts = cp.hstack([cp.tr_inv(X), cp.dotsort(X[0], [1, 2]), cp.sum_largest(X, 5)])
    assert_solved(minimize(cp.sum(parts), np.diag([1, 2]) == X), 1.5 + 2 + 3)
