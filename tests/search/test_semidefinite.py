"""Semidefinite problems of some size: the choice of solver, faces, and memory."""

import cvxpy as cp
import numba
import numpy as np
import pytest
import scipy.sparse as sp
from sdp_models import assignment, bisection, cycle, largest_cut

import duality
from duality.conic import memory, newton_steps
from duality.conic.compiled_problem import Side
from duality.conic.cone_geometry import centre
from duality.conic.minimal_face import minimal_face
from duality.conic.pivots import pivots
from duality.runtime.deadline import Deadline

RANDOM = np.random.default_rng(0)


def as_inequality(n=41):
    y = cp.Variable(n)
    return cp.Problem(cp.Minimize(cp.sum(y)), [cp.diag(y) >> cycle(n) / 4]), largest_cut(n)[1]


def hermitian(n=12):
    """The largest eigenvalue."""
    G = RANDOM.normal(size=(n, n)) + 1j * RANDOM.normal(size=(n, n))
    X, C = cp.Variable((n, n), hermitian=True), G + G.conj().T
    goal = cp.Maximize(cp.real(cp.trace(C @ X)))
    return cp.Problem(goal, [X >> 0, cp.real(cp.trace(X)) == 1]), np.linalg.eigvalsh(C)[-1]


def lyapunov(n=21):
    """The dual has a single point. With a symmetric A, the least P is −A⁻¹/2."""
    A, P = -cycle(n) - np.eye(n), cp.Variable((n, n), symmetric=True)
    problem = cp.Problem(cp.Minimize(cp.trace(P)), [A @ P + P @ A << -np.eye(n)])
    return problem, -np.trace(np.linalg.inv(A)) / 2


@pytest.mark.parametrize("model", [largest_cut, as_inequality, hermitian, lyapunov])
def test_one_solve_gives_both_certificates_and_slaters_point(model):
    problem, optimum = model()
    report = duality.verify(problem)
    assert (report.verdict, report.evidence, report.slater.holds) == ("verified", "rounding", True)
    assert report.primal_value == pytest.approx(optimum, rel=1e-7)
    assert [run.solver for run in report.runs if run.side != "Slater"] == ["QICS"]


def test_a_problem_with_no_interior_is_settled_on_its_face():
    problem, optimum = bisection()
    report = duality.verify(problem)
    assert (report.verdict, report.primal_value) == ("verified", pytest.approx(optimum, abs=1e-6))
    assert report.slater.holds is False


def test_the_minimal_face_is_found_in_simple_fractions():
    """The rows and columns of an n × n assignment sum to 1, which is 2n − 1 equations."""
    dual = duality.dualize(assignment(3)[0]).problem
    face = minimal_face(Side("dual", dual).form, Deadline())
    assert face.cones.psd == (10 - 5,) and set(np.abs(face.equations.data)) <= {0, 0.5, 1, 2}
    assert minimal_face(Side("primal", largest_cut(5)[0]).form, Deadline()) is None


x, v = cp.Variable(), cp.Variable(3)


@pytest.mark.parametrize(
    ("objective", "constraints", "verdict", "value"),
    [
        (cp.sum(v), [v >= 1, v[0] == 2, 2 * v[0] == 4], "verified", 4),
        (cp.sum_squares(v - 1), [cp.norm(v) <= 1], "verified", (3**0.5 - 1) ** 2),
        (cp.lambda_max(cp.diag(v) + 1), [cp.sum(v) == 0], "verified", 3),
        (x, [x * np.eye(2) >> np.eye(2), x <= 0], "infeasible", np.inf),
        (x, [x == 1, x == 2, cp.diag(v) >> 0], "infeasible", np.inf),
        (-x, [x * np.eye(2) >> np.ones((2, 2))], "unbounded", -np.inf),
    ],
)
def test_qics_by_name_solves_both_sides(objective, constraints, verdict, value):
    report = duality.verify(cp.Problem(cp.Minimize(objective), constraints), solver="qics")
    assert (report.verdict, report.primal_value) == (verdict, pytest.approx(value, abs=1e-6))
    assert [(run.side, run.solver) for run in report.runs[:2]] == [
        ("primal", "QICS"),
        ("dual", "QICS"),
    ]


def test_careful_steps_reach_the_optimum_and_stay_feasible():
    problem, optimum = as_inequality(7)
    form = Side("primal", problem).form
    points = newton_steps.steps(form, np.full(7, 5.0), 2 * centre(form.cones))
    y, z = next((y, z) for y, z in points if (form.b - form.A @ y) @ z < 1e-11)
    assert (form.q @ y, -form.b @ z) == pytest.approx((optimum, optimum), rel=1e-11)
    assert np.abs(form.A.T @ z + form.q).max() < 1e-13


def test_pivots_have_the_rank_of_the_matrix():
    base = sp.random_array((12, 30), density=0.2, rng=0).toarray() + np.eye(12, 30)
    matrix = np.vstack([base, -3 * base[:4], base[5] + base[6], np.zeros(30)])
    rows, columns = pivots(sp.csr_array(matrix))
    assert len(rows) == len(columns) == np.linalg.matrix_rank(matrix[np.ix_(rows, columns)]) == 12


def test_what_does_not_fit_in_memory_is_refused_before_it_is_tried(monkeypatch):
    monkeypatch.setattr(memory, "available", lambda: 4e9)
    with pytest.raises(duality.DualityError, match=r"order 190 .* CLARABEL.* GB.*QICS takes it"):
        duality.verify(as_inequality(190)[0], solver="CLARABEL")
    huge = cp.Problem(cp.Minimize(x), [x * sp.eye_array(2100) >> 0])
    with pytest.raises(duality.DualityError, match=r"order 2,100 needs about 4\.4 GB"):
        duality.verify(huge)


def test_an_open_problem_has_the_bound_that_is_certain():
    report = duality.verify(largest_cut(5)[0], solver="SCS", tol=1e-15)
    least, most = (float(w.strip(",")) for w in report.notes[0].split() if w[0].isdigit())
    assert report.verdict == "inconclusive" and least <= largest_cut(5)[1] <= most < least + 1e-3


def test_the_largest_complex_modulus_is_curved():
    z = cp.Variable(2, complex=True)
    report = duality.verify(
        cp.Problem(cp.Maximize(cp.real(z @ [3 + 4j, 1j])), [cp.norm_inf(z) <= 1])
    )
    assert report.primal_value == pytest.approx(6) and report.slater.margin == pytest.approx(1)


def test_no_parallel_loop_is_entered_since_a_fork_would_not_survive_it():
    duality.verify(largest_cut(101)[0])
    with pytest.raises(ValueError, match="not initialized"):
        numba.threading_layer()
