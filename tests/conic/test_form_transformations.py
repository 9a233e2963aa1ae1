"""The matrix form and its transformations, on problems whose optimal pair is planted."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

from duality.conic import cone_geometry, presolve, rescaling
from duality.conic.form import Cones, Form, equilibrate, regularized
from duality.conic.least_change import Rows
from duality.conic.minimal_face import minimal_face, solve_on_face
from duality.conic.polish import EXACT, polish
from duality.conic.quadratic_epigraph import linearized
from duality.conic.solvers import BACKENDS
from duality.runtime.deadline import Deadline

ROOT2 = np.sqrt(2)
#: For each cone, a slack and a multiplier that are complementary.
PAIRS = {
    "zero": ([0], [-1.5]),
    "nonneg": ([0, 2], [1, 0]),
    "soc": ([5, 3, 4], [1, -0.6, -0.8]),
    "psd": ([1, ROOT2, 1], [1, -ROOT2, 1]),
    "exp": ([0, 1, 1], [-1, -1, 1]),
    "power": ([1, 1, 1], [0.25, 0.75, -1]),
}
EVERY_CONE = Cones(1, 2, (3,), (2,), 1, (0.25,))


def form_of(q, A, b, cones):
    q, b = np.array(q, float), np.array(b, float)
    return Form(sp.csc_array((len(q),) * 2), q, sp.csc_array(np.array(A, float)), b, cones)


def planted(cones=EVERY_CONE, width=5, curvature=0.0, A=None):
    """A form, with an x and a z that meet its KKT conditions."""
    rng = np.random.default_rng(0)
    s, z = np.hstack([pair for name, pair in PAIRS.items() if getattr(cones, name)])
    A = rng.normal(size=(len(s), width)) if A is None else A
    x, P = rng.normal(size=A.shape[1]), curvature * sp.eye_array(A.shape[1], format="csc")
    return replace(form_of(-P @ x - A.T @ z, A, A @ x + s, cones), P=sp.csc_array(P)), x, z


def solve(form):
    settings = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11)
    return BACKENDS["CLARABEL"].solve(form, settings, Deadline())


def assert_optimal(form, best, x, z):
    """x has the planted value, and with z it is stationary, complementary and feasible."""
    s, room = form.b - form.A @ x, 1e-6 * cone_geometry.centre(form.cones)
    values = [each @ form.P @ each / 2 + form.q @ each for each in (x, best)]
    assert values[0] == pytest.approx(values[1], abs=1e-6)
    assert np.abs(form.P @ x + form.q + form.A.T @ z).max() < 1e-4
    assert abs(s @ z) < 1e-4 and np.abs(s[: form.cones.zero]).max(initial=0) < 1e-7
    assert cone_geometry.is_inside(form.cones, s + room, np.abs(s) + 1)


def test_the_factors_of_a_product_cover_its_rows_in_order():
    cones = Cones(1, 2, (3, 4), (3,), 2, (0.25,))
    factors = list(cones.factors())
    assert [rows.stop for _, rows in factors] == [1, 3, 6, 10, 16, 19, 22, 25]
    assert cones.sizes == [1, 1, 1, 3, 4, 6, 3, 3, 3]
    assert [parameter for *_, parameter in cones.curved()] == [0, 0, 3, 0, 0, 0.25]
    assert Cones.of(1, 2, [cone for cone, _ in factors[2:]]) == cones
    assert Cones(1, 2, psd=(2,)).kinds == {"semidefinite"}


def test_the_regularized_matrix_is_the_quasidefinite_one():
    top, rows = np.array([[2.0, 1], [1, 3]]), np.array([[4.0, 5]])
    found = regularized(sp.csc_array(top), sp.csc_array(rows), 0.5).toarray()
    assert found.tolist() == [[2.5, 1, 4], [1, 3.5, 5], [4, 5, -0.5]]


def test_equilibration_brings_every_row_and_column_near_one():
    rng = np.random.default_rng(0)
    A = np.outer(np.logspace(-6, 6, 7), np.logspace(-4, 4, 5)) * rng.uniform(1, 2, (7, 5))
    scaled = equilibrate(form_of(np.ones(5), A, np.ones(7), Cones(0, 7)), with_data=False).form
    for axis in (0, 1):
        assert abs(scaled.A).max(axis=axis).toarray() == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    ("change", "curvature"),
    [
        (lambda form: equilibrate(form, with_data=True), 0.0),
        (lambda form: equilibrate(form, with_data=True), 1.0),
        (lambda form: rescaling.at_scale(form, np.geomspace(0.1, 10, 5)), 0.0),
        (lambda form: rescaling.at_scale(form, np.geomspace(0.1, 10, 5)), 1.0),
        (rescaling.whitened, 1.0),
        (presolve.without_equations, 0.0),
        (linearized, 1.0),
    ],
)
def test_a_changed_form_gives_back_the_optimal_pair(change, curvature):
    form, best, _ = planted(curvature=curvature)
    changed = change(form)
    answer = solve(changed.form)
    assert_optimal(form, best, *changed.restore(answer.x, answer.z))


def test_the_dual_form_has_the_opposite_value_and_gives_back_the_pair():
    A = np.random.default_rng(1).normal(size=(9, 5))
    A[3:6] = -2 * np.eye(3, 5)  # The multipliers of these rows are solved for.
    form, best, _ = planted(Cones(1, 2, (3,), (2,)), A=A)
    dual = presolve.dual_of(form)
    answer = solve(dual.form)
    assert len(dual.form.q) == 6
    assert dual.form.q @ answer.x + dual.offset == pytest.approx(-form.q @ best)
    assert_optimal(form, best, *dual.restore(answer.x, answer.z))


def test_dependent_columns_are_dropped():
    A = np.random.default_rng(1).normal(size=(15, 4))
    form, best, _ = planted(A=np.column_stack([A, 3 * A[:, 0], A[:, 1] - A[:, 2]]))
    smaller = presolve.without_dependent_columns(form)
    answer = solve(smaller.form)
    assert len(smaller.form.q) == 4
    assert_optimal(form, best, *smaller.restore(answer.x, answer.z))


def test_equations_that_contradict_each_other_are_noticed():
    with pytest.raises(presolve.Contradiction):
        presolve.without_equations(form_of([0, 0], [[1, 1], [2, 2]], [1, 3], Cones(2, 0)))


@pytest.mark.parametrize(("gap", "expected"), [(1e-11, True), (1e-3, False), (0.0, False)])
def test_only_columns_that_differ_in_their_last_digits_are_nearly_collinear(gap, expected):
    form = form_of([0, 0], [[1, 1], [1, 1 + gap]], [0, 0], Cones(0, 2))
    assert rescaling.is_nearly_collinear(form) is expected


def test_a_shift_moves_only_the_curved_cones_inward():
    form, best, _ = planted()
    moved = rescaling.inward(form, best, rescaling.Shift(1e-3, 0.0))
    assert moved.b[:3].tolist() == form.b[:3].tolist()
    s = form.b - form.A @ solve(moved).x
    for cone, rows in list(form.cones.factors())[2:]:
        assert cone.contains(s[rows], np.full(cone.size, 1e-5))


def test_repeated_rescaling_reaches_a_far_optimum():
    """exp(x) <= t with x >= 40."""
    form = form_of([0, 1], [[-1, 0], [-1, 0], [0, 0], [0, -1]], [-40, 0, 1, 0], Cones(0, 1, exp=1))
    answer = rescaling.FarOptimum(form).solve(solve, lambda each: each, Deadline())
    assert answer.x == pytest.approx([40, np.exp(40)], rel=1e-6)


@pytest.mark.parametrize("noise", [1e-4, 10.0])
def test_the_polish_finds_the_projection_onto_a_simplex(noise):
    """The nearest point to (0.9, 0.5, −1) is (0.7, 0.3, 0). Large noise hides the active set."""
    A = np.vstack([np.ones(3), -np.eye(3)])
    form = form_of([-0.9, -0.5, 1], A, [1, 0, 0, 0], Cones(1, 3))
    form, rng = replace(form, P=sp.eye_array(3, format="csc")), np.random.default_rng(0)
    x, z = np.array([0.7, 0.3, 0]), np.array([0.2, 0, 0, 1.2])
    found = polish(form, x + noise * rng.normal(size=3), z + noise * rng.normal(size=4), Deadline())
    assert found.error <= EXACT
    assert np.append(found.x, found.z) == pytest.approx(np.append(x, z), abs=1e-13)


@pytest.mark.parametrize("shape", [(4, 10), (150, 400)], ids=["dense", "sparse"])
def test_the_least_change_is_relative_to_each_entry(shape):
    rng = np.random.default_rng(0)
    A = sp.csr_array(sp.random_array(shape, density=4 / shape[1], rng=rng) + sp.eye_array(*shape))
    exact = 10.0 ** rng.uniform(-3, 3, shape[1]) * (np.arange(shape[1]) < shape[1] - 1)
    rows = Rows(A, A @ exact, np.arange(shape[0]) % 2 == 0)
    x = rows.projected(exact * (1 + 1e-8 * rng.normal(size=shape[1])), np.inf, Deadline())
    excess = (A @ x - rows.b) / rows.b
    assert excess.max() < 2e-14 and excess[::2].min() > -2e-14
    assert x == pytest.approx(exact, rel=1e-6, abs=0)


def test_rows_with_no_solution_have_no_correction():
    rows = Rows(sp.csr_array([[1.0], [-1.0]]), np.array([1.0, -2.0]), np.zeros(2, bool))
    assert rows.projected(np.array([1.5]), np.inf, Deadline()) is None


def test_a_projection_onto_equations_follows_the_scales():
    """Each entry moves in proportion to its scale squared."""
    x = cone_geometry.projected(
        sp.csr_array([[1.0, 1.0]]), np.array([5.0]), np.zeros(2), np.array([1.0, 2.0])
    )
    assert x == pytest.approx([1, 4])


def test_blending_stops_within_a_quarter_decade_of_the_edge():
    x = cone_geometry.blended(np.zeros(1), np.ones(1), lambda point: point[0] >= 2e-7)
    assert 2e-7 <= x[0] <= 2e-7 * 10**0.25


@pytest.mark.parametrize(
    ("A", "b", "cones", "smaller"),
    [
        # x <= 0 and x >= 0, beside y >= 0.
        ([[1, 0], [-1, 0], [0, -1]], [0, 0, 0], Cones(0, 3), Cones(0, 1)),
        # ‖(x, y)‖ <= x is the ray y = 0.
        ([[-1, 0], [-1, 0], [0, -1]], [0, 0, 0], Cones(0, 0, (3,)), Cones(0, 1)),
        # [0, x; x, y] ⪰ 0 has x = 0.
        ([[0, 0], [-ROOT2, 0], [0, -1]], [0, 0, 0], Cones(0, 0, psd=(2,)), Cones(0, 0, psd=(1,))),
        # (x, 0, y) in the exponential cone is the quadrant x <= 0 <= y.
        ([[-1, 0], [0, 0], [0, -1]], [0, 0, 0], Cones(0, 0, exp=1), Cones(0, 2)),
    ],
)
def test_the_minimal_face_of_a_form_with_no_interior(A, b, cones, smaller):
    assert minimal_face(form_of([0, 0], A, b, cones), Deadline()).cones == smaller


def test_a_form_with_an_interior_has_no_smaller_face():
    assert minimal_face(form_of([0], [[0], [-1]], [1, 0], Cones(0, 0, (2,))), Deadline()) is None


def test_the_face_gives_the_optimum_where_there_is_a_duality_gap():
    """min x with [x + 1, 0, 0; 0, y, x; 0, x, 0] ⪰ 0 has p* = 0 and d* = −1."""
    A = -np.array([[1, 0], [0, 0], [0, 0], [0, 1], [ROOT2, 0], [0, 0]])
    form = form_of([1, 0], A, [1, 0, 0, 0, 0, 0], Cones(0, 0, psd=(3,)))
    answer = solve_on_face(form, solve, Deadline())
    assert (answer.x[0], form.b @ answer.z) == pytest.approx((0, 0), abs=1e-9)
    assert form.A.T @ answer.z == pytest.approx(-form.q, abs=1e-8)
