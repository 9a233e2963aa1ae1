"""Each cone's class, against the textbook definitions of the cone and of its dual."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

from duality.conic import cones
from duality.conic.cones.cone import Cone
from duality.conic.cones.exponential import Exponential
from duality.conic.cones.linear import Nonnegative, Zero
from duality.conic.cones.power import GeneralizedPower, Power
from duality.conic.cones.second_order import SecondOrder
from duality.conic.cones.semidefinite import Semidefinite, simple_kernel, unpacked
from duality.model.trees import sides
from duality.runtime.errors import UnsupportedError

ROOT2 = np.sqrt(2)
WEIGHTS = np.array([0.2, 0.3, 0.5])


def matrix(s):
    """The symmetric matrix of order 3 whose scaled upper triangle is s."""
    a, b, c = s[1] / ROOT2, s[2] / ROOT2, s[4] / ROOT2
    return [[s[0], a, b], [a, s[3], c], [b, c, s[5]]]


def has_positive_minors(s):
    return all(np.linalg.det(np.array(matrix(s))[:k, :k]) > 0 for k in (1, 2, 3))


def is_below_mean(w, z, weights):
    return min(w) > 0 and np.exp(weights @ np.log(w)) > abs(z)


@dataclass
class Case:
    """A cone, the tests for its interior and its dual's, and a vector as a constraint's sides."""

    cone: Cone
    holds: Callable
    dual_holds: Callable
    constraint: Callable
    split: Callable


CASES = {
    "nonnegative": Case(
        Nonnegative(2),
        lambda s: min(s) > 0,
        lambda z: min(z) > 0,
        lambda v: v >= 0,
        lambda s: [s],
    ),
    "second-order": Case(
        SecondOrder(3),
        lambda s: s[0] > np.hypot(s[1], s[2]),
        lambda z: z[0] > np.hypot(z[1], z[2]),
        lambda v: cp.SOC(v[0], v[1:]),
        lambda s: [s[:1], s[1:]],
    ),
    "semidefinite": Case(
        Semidefinite(6),
        has_positive_minors,
        has_positive_minors,
        lambda v: cp.bmat(matrix(v)) >> 0,
        lambda s: [np.array(matrix(s))],
    ),
    "exponential": Case(
        Exponential(3),
        lambda s: min(s[1:]) > 0 and s[0] < s[1] * np.log(s[2] / s[1]),
        lambda z: z[0] < 0 < z[2] and np.log(-z[0]) + z[1] / z[0] < 1 + np.log(z[2]),
        lambda v: cp.ExpCone(v[0], v[1], v[2]),
        list,
    ),
    "power": Case(
        Power(3, 0.25),
        lambda s: is_below_mean(s[:2], s[2], np.array([0.25, 0.75])),
        lambda z: is_below_mean(z[:2] / [0.25, 0.75], z[2], np.array([0.25, 0.75])),
        lambda v: cp.PowCone3D(v[0], v[1], v[2], 0.25),
        list,
    ),
    "generalized power": Case(
        GeneralizedPower(4),
        lambda s: is_below_mean(s[:3], s[3], WEIGHTS),
        lambda z: is_below_mean(z[:3] / WEIGHTS, z[3], WEIGHTS),
        lambda v: cp.PowConeND(v[:3], v[3], WEIGHTS),
        lambda s: [s[:3], s[3:]],
    ),
}
in_constraints = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
in_the_form = pytest.mark.parametrize("case", [*CASES.values()][:-1], ids=[*CASES][:-1])


def samples(case, count=200):
    """Seeded vectors, of which some are inside the cone and some outside, and so for its dual."""
    middle = np.array([1, 1, 1, 0]) if case is CASES["generalized power"] else case.cone.centre()
    points = middle + 0.7 * np.random.default_rng(0).normal(size=(count, case.cone.size))
    for holds in case.holds, case.dual_holds:
        assert 0 < sum(map(holds, points)) < count
    return points


def at(case, s):
    """The case's constraint, and the values of its sides at the vector s."""
    v = cp.Variable(len(s))
    v.value, constraint = s, case.constraint(v)
    return constraint, values_of(constraint)


def values_of(constraint):
    return [np.asarray(side.value) for side in sides(constraint)]


def as_parts(case, constraint, z):
    pairs = zip(case.split(z), sides(constraint), strict=True)
    return [np.reshape(part, side.shape) for part, side in pairs]


@in_constraints
def test_violation_slack_and_strict_membership_follow_the_definition(case):
    for s in samples(case, 60):
        constraint, values = at(case, s)
        assert cones.cone_of(constraint) is type(case.cone)
        assert (not cones.violation(constraint, values).any()) == case.holds(s)
        assert (cones.slack(constraint, values).min() > 0) == case.holds(s)
        assert case.cone.is_inside(constraint, values, [*map(np.abs, values)]) == case.holds(s)


@in_constraints
def test_the_violation_bounds_the_distance_to_a_supporting_plane(case):
    """For z in the dual cone, s is at least −z·s/‖z‖₁ from the cone in every norm."""
    duals = np.array([z / np.abs(z).sum() for z in samples(case) if case.dual_holds(z)])
    for s in samples(case, 40) - 1:
        assert cones.violation(*at(case, s)).max() >= np.max(-duals @ s)


@in_constraints
def test_the_dual_constraint_is_the_dual_cone(case):
    constraint, _ = at(case, np.ones(case.cone.size))
    for z in samples(case, 60):
        parts = [*map(cp.Constant, as_parts(case, constraint, z))]
        dual = case.cone.dual_constraint(constraint, parts)
        assert (not cones.violation(dual, values_of(dual)).any()) == case.dual_holds(z)


@in_constraints
def test_the_pairing_is_the_inner_product_and_is_not_negative(case):
    points = samples(case)
    for s, z in zip(
        filter(case.holds, points), filter(case.dual_holds, points[::-1]), strict=False
    ):
        constraint, values = at(case, s)
        signed, size = cones.pairing(constraint, as_parts(case, constraint, z), values)
        assert signed.sum() == pytest.approx(s @ z) == size.sum()
        assert signed.min() > 0


@in_constraints
def test_tightening_by_a_margin_moves_the_cone_along_its_centre(case):
    middle = np.array([1, 1, 1, 0]) if case is CASES["generalized power"] else case.cone.centre()
    for s in samples(case, 40):
        tight = case.cone.tightened(at(case, s)[0], cp.Constant(0.2))
        assert (not cones.violation(tight, values_of(tight)).any()) == case.holds(s - 0.2 * middle)


@in_constraints
def test_nan_is_infinitely_far_outside(case):
    constraint, values = at(case, np.ones(case.cone.size))
    values = [np.full(np.shape(each), np.nan) for each in values]
    assert np.all(cones.violation(constraint, values) == np.inf)


@pytest.mark.parametrize(
    ("name", "s"),
    [
        ("second-order", [5, 3, 4]),
        ("semidefinite", [1, ROOT2, 0, 1, 0, 1]),
        ("exponential", [0, 1, 1]),
        ("power", [1, 1, 1]),
        ("generalized power", [1, 1, 1, 1]),
    ],
)
def test_a_point_on_a_curved_edge_is_not_strictly_inside(name, s):
    case, s = CASES[name], np.array(s, float)
    constraint, values = at(case, s)
    assert cones.violation(constraint, values).max() < 1e-15
    assert not case.cone.is_inside(constraint, values, [*map(np.abs, values)])


def test_a_singular_matrix_is_inside_the_face_of_its_own_kernel_only():
    S = np.array([[1.0, -1, 0], [-1, 1, 0], [0, 0, 2]])
    constraint, kernel = cp.Variable((3, 3)) >> 0, simple_kernel(S + 1e-12 * np.eye(3))
    assert kernel.tolist() == [[1, 1, 0]]
    assert Semidefinite.is_inside(constraint, [S], [np.abs(S)], kernel)
    assert not Semidefinite.is_inside(constraint, [S], [np.abs(S)], np.array([[1.0, 0, 1]]))
    assert simple_kernel(S + np.eye(3)) is None


def test_an_equation_has_a_free_multiplier_and_is_missed_on_both_sides():
    constraint = cp.Variable(3) == 0
    assert cones.cone_of(constraint) is Zero
    assert cones.violation(constraint, [np.array([-2, 0, 3 + 4j])]).tolist() == [2, 0, 5]
    assert Zero.dual_constraint(constraint, [cp.Variable(3)]) is None


def test_a_constraint_with_no_cone_is_refused():
    with pytest.raises(UnsupportedError, match="FiniteSet"):
        cones.cone_of(cp.FiniteSet(cp.Variable(), [1, 2]))


@in_the_form
def test_the_centre_is_inside_the_cone_and_its_dual(case):
    assert case.holds(case.cone.centre()) and case.dual_holds(case.cone.centre())


@in_the_form
def test_membership_in_the_matrix_form_follows_the_definition(case):
    for s in samples(case):
        assert case.cone.contains(s, 1e-15 * np.abs(s)) == case.holds(s)
    assert not case.cone.contains(case.cone.centre(), np.full(case.cone.size, 2.0))


@in_the_form
def test_the_rational_map_takes_the_dual_cone_onto_the_cone(case):
    """The exact program has no √2, so its multiplier is the form's times the packing factors."""
    cone = case.cone
    lines = cone.rational_dual_map(cone.size, Fraction(cone.exponent))
    for z in samples(case):
        y = z * cone.packing_factors()
        image = np.array([sum(entry * y[k] for k, entry in line.items()) for line in lines])
        assert case.holds(image * cone.packing_factors()) == case.dual_holds(z)


@in_the_form
def test_balancing_maps_the_cone_onto_itself(case):
    def as_matrix(entries):
        result = np.eye(case.cone.size)
        for place, entry in entries.items():
            result[place] = entry
        return result

    factors, unmixing = case.cone.balancing(np.geomspace(0.01, 30, case.cone.size))
    change = as_matrix(unmixing) @ np.diag(factors) @ as_matrix(case.cone.mixing())
    assert np.linalg.cond(change) > 10
    assert all(case.holds(change @ s) == case.holds(s) for s in samples(case))


def test_packing_keeps_inner_products():
    s, z = np.random.default_rng(0).normal(size=(2, 6))
    assert unpacked(s) == pytest.approx(np.array(matrix(s)))
    assert np.trace(unpacked(s) @ unpacked(z)) == pytest.approx(s @ z)


@pytest.mark.parametrize(
    ("cone", "z", "spanning", "signed"),
    [
        (Nonnegative(3), [0, 1, 0], [[1, 0, 0], [0, 0, 1]], [(0, 1), (2, 1)]),
        (SecondOrder(3), [1, -0.6, -0.8], [[5, 3, 4]], [(0, 1)]),
        (SecondOrder(3), [1, 0, 0], [], []),
        (Exponential(3), [-1, -1, 1], [[0, 1, 1]], [(1, 1)]),
        (Exponential(3), [0, 1, 0], [[-1, 0, 0], [0, 0, 1]], [(0, -1), (2, 1)]),
        (Exponential(3), [0, 1, 1], [[-1, 0, 0]], [(0, -1)]),
        (Power(3, 0.25), [0.25, 0.75, -1], [[1, 1, 1]], [(1, 1)]),
        (Power(3, 0.25), [1, 0, 0], [[0, 1, 0]], [(1, 1)]),
    ],
)
def test_a_polyhedral_face_is_spanned_by_the_points_orthogonal_to_z(cone, z, spanning, signed):
    z, spanning = np.array(z, float), np.array(spanning, float).reshape(-1, 3)
    assert not (spanning @ z).round(12).any()
    face = cone.face(z, spanning.sum(axis=0) + 1e-9 * np.array([1, 2, -1]))
    equations = face.equations.toarray()
    assert np.linalg.matrix_rank(equations) == 3 - len(spanning)
    assert np.abs(spanning @ equations.T).max(initial=0) < 1e-15
    assert (list(face.signed), face.cone) == (signed, None)


def test_the_face_of_a_matrix_is_a_smaller_semidefinite_cone():
    """Z = uuᵀ with u = (1, 1, 0) leaves the S with Su = 0: a cone of order 2."""
    cone, S = Semidefinite(6), np.array([1.0, -1, 0.5, 1, -0.5, 2])
    factors = cone.packing_factors()
    face = cone.face(np.array([1.0, 1, 0, 1, 0, 0]) * factors + 1e-8, S * factors)
    assert face.cone == Semidefinite(3) and np.linalg.matrix_rank(face.equations.toarray()) == 3
    assert not (face.equations @ S).any()
    assert np.abs(S[face.kept]).tolist() == [1, 0.5, 2]


@pytest.mark.parametrize("cone", [SecondOrder(3), Semidefinite(3), Exponential(3), Power(3, 0.3)])
def test_a_multiplier_of_zero_exposes_the_whole_cone(cone):
    face = cone.face(np.full(3, 1e-9), cone.centre())
    assert (face.equations, face.cone, face.kept.tolist()) == (None, cone, [0, 1, 2])
