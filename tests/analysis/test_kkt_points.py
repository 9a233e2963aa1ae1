"""KKT points, against those worked out by hand and those that SciPy's root finder reaches."""

import math
import time
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import sympy as sp
from flint import ctx, fmpz_mpoly_ctx
from kkt_reference import as_typed, random_problem, reference_points, sampled_kind

import duality
from duality.analysis.kkt_points import search
from duality.analysis.kkt_points.balls import PRECISION
from duality.analysis.kkt_points.groebner import groebner
from duality.analysis.kkt_points.intervals import Ranges
from duality.analysis.kkt_points.krawczyk import SmoothSystem
from duality.runtime.deadline import Deadline

MIN, MAX, SADDLE = "minimum", "maximum", "saddle"
R, E, PI, LOG2 = sp.Rational, sp.E, sp.pi, sp.log(2)
x, y = sp.symbols("x y", real=True)


def points(objective, *rows, sense="minimize", **more):
    problem = duality.SymbolicProblem(**{sense: objective}, subject_to=list(rows), **more)
    return duality.kkt(problem).points()


def table(found):
    return [([*each.point.values()], each.multipliers, each.kind) for each in found]


#: Each problem's points by increasing value: coordinates, multipliers and kind.
BY_HAND = {
    "x^2 + y^2; x*y >= 1": [([-1, -1], [2], MIN), ([1, 1], [2], MIN)],
    "x^2 + 1; (x - 2)*(x - 4) <= 0": [([2], [2], MIN)],
    "exp(x) + exp(y); x + y >= 2": [([1, 1], [E], MIN)],
    "x*log(x) + y*log(y); x + y == 1": [([R(1, 2), R(1, 2)], [LOG2 - 1], MIN)],
    "x; x^2 <= 0": [],
    "x; x >= 1; x <= 0": [],
    "x^4 - 2*x^2; x == 1/2": [([R(1, 2)], [R(3, 2)], MIN)],
    "-x^2; x >= 0; x <= 1": [([1], [0, 2], MIN), ([0], [0, 0], MAX)],
    "sin(x) + x/2; x >= 0; x <= 6": [
        ([0], [R(3, 2), 0], MIN),
        ([4 * PI / 3], [0, 0], MIN),
        ([2 * PI / 3], [0, 0], MAX),
    ],
    "x + 1/x": [([-1], [], MAX), ([1], [], MIN)],
    "(x - 1/3)^2 + (3x - y)^4": [([R(1, 3), 1], [], MIN)],
    "x^x": [([1 / E], [], MIN)],
    "x^(3/2) + x; x >= 0": [([0], [1], MIN)],
    "x^2; abs(x) <= 1": [([0], [0], MIN)],
    "max(x, 0)^2 + x^2": [([0], [], MIN)],
    "sqrt(x^2 + 1) + sqrt((3 - x)^2 + 4)": [([1], [], MIN)],
    "exp(x*y); x^3 + y^3 == 16": [([2, 2], [-(E**4) / 6], MAX)],
    "sin(x) + cos(x); 0 <= x <= 1": [
        ([0], [1, 0], MIN),
        ([1], [0, sp.sin(1) - sp.cos(1)], MIN),
        ([PI / 4], [0, 0], MAX),
    ],
}


@pytest.mark.parametrize("problem", BY_HAND)
def test_exact_points(problem):
    found = points(*problem.split("; "))
    assert table(found) == BY_HAND[problem] and found.is_complete and found.why_incomplete is None


def test_a_maximization_has_nonnegative_multipliers_and_its_own_kinds():
    found = points("x^(1/3) * y^(2/3)", "x + 2*y <= 6", sense="maximize")
    assert table(found) == [([2, 2], [R(1, 3)], MAX)] and found.is_complete
    found = points("x + y", "x^2 + y^2 == 2", sense="maximize")
    assert table(found) == [([-1, -1], [R(-1, 2)], MIN), ([1, 1], [R(1, 2)], MAX)]


def test_parameters_have_their_values():
    (found,) = points("p*x^2 + q*y^2", "x + y == c", parameters={"p": 1, "q": 3, "c": 4})
    assert (found.point[x], found.point["y"], found.multipliers, found.value) == (3, 1, [-6], 12)


def test_roots_of_a_cubic_are_exact():
    found = points("x^4 - 3*x^2 + x")
    roots = sorted(np.roots([4, 0, -6, 1]))
    assert [float(each.point["x"]) for each in found] == pytest.approx(np.take(roots, [0, 2, 1]))
    assert all(each.point["x"].has(sp.CRootOf) for each in found) and found.is_complete
    assert float(found[0].value) == pytest.approx(-3.513905039)


def test_the_can_of_least_area_is_as_high_as_it_is_wide():
    (can,) = found = points("2*pi*r^2 + 2*pi*r*h", "pi*r^2*h == 1000")
    assert can.point["h"] == 2 * can.point["r"] and sp.expand(can.point["r"] ** 3) == 500 / PI
    assert found.is_complete


def test_a_root_with_no_closed_form_is_a_float():
    (found,) = points("exp(x) + x^2")
    assert type(found.point["x"]) is float
    assert found.point["x"] == pytest.approx(-float(sp.LambertW(R(1, 2))), rel=1e-14)


def test_a_number_that_is_nearly_a_known_one_is_not_taken_for_it():
    """The slope exp(x) + x − 1 − 10⁻⁵⁰ has its root at 5·10⁻⁵¹."""
    (found,) = points("exp(x) + x^2/2 - x - 1e-50*x")
    assert found.point["x"] == pytest.approx(5e-51, rel=1e-4, abs=0)


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        ("x^3", SADDLE),
        ("x^3; x >= 0", MIN),
        ("x^3; x <= 0", MAX),
        ("x^2*(cos(x) - 1); -1 <= x <= 1", MAX),
        ("x^3 - 3*x*y^2", SADDLE),
        ("(y - x^2)*(y - 2*x^2)", SADDLE),
        ("x^4 + y^4 - x^5", MIN),
        ("y - x^2; y == x^2 + x^4", MIN),
        ("y - x^2; y >= x^2 - x^4", SADDLE),
        ("x^2 + 3*x*y + y^2; x >= 0; y >= 0", MIN),
        ("x^2 - 3*x*y + y^2; x >= 0; y >= 0", SADDLE),
        ("x - y^2; x >= 0", SADDLE),
        ("x^4 - x^2*y^2 + y^4", "undecided"),
    ],
)
def test_the_kind_at_the_origin(problem, kind):
    found = points(*problem.split("; "))
    assert [each.kind for each in found if not any(each.point.values())] == [kind]


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        ("x; x^2 <= 0", [([0], "no multiplier")]),
        ("-x; y <= (1 - x)^3; y >= 0", [([1, 0], "no multiplier")]),
        ("y; (x - 1)^2 + y^2 <= 1; (x + 1)^2 + y^2 <= 1", [([0, 0], "no multiplier")]),
        ("abs(x) + (y - 1)^2", [([0, 1], "kink")]),
        ("sqrt(x) + x", [([0], "edge of a domain")]),
        ("x*log(x)", [([0], "edge of a domain")]),
        ("-x; x >= 0; 2*x >= 0; x <= 1", []),
    ],
)
def test_points_where_the_conditions_do_not_apply(problem, expected):
    found = points(*problem.split("; "))
    assert [([*each.point.values()], each.reason) for each in found.irregular] == expected
    assert found.is_complete and all(reason in str(found) for _, reason in expected)


def test_a_degenerate_vertex_is_listed_once_with_one_of_its_multipliers():
    (found,) = points("x^2 + y^2", "x + y >= 2", "x >= 1", "y >= 1")
    a, b, c = found.multipliers
    assert (a + b, a + c) == (2, 2) and min(a, b, c) >= 0 and len(found.active) == 3
    assert not found.has_unique_multipliers
    assert points("x + y", "x >= 0", "y >= 0", "x - y <= 1")[0].has_unique_multipliers
    assert not points("x^2 + y^2", "x + y == 1", "2x + 2y == 2")[0].has_unique_multipliers


@pytest.mark.parametrize(
    ("problem", "equations"),
    [
        ("(x^2 + y^2 - 1)^2", {"Eq(x**2 + y**2, 1)"}),
        ("-x - y; x + y <= 1; x >= 0; y >= 0", {"Eq(x + y, 1)"}),
        ("x^2*y^2", {"Eq(x, 0)", "Eq(y, 0)"}),
        ("(x - y)^2; x >= 7; x <= 7.001", {"Eq(x - y, 0)"}),
    ],
)
def test_a_continuum_is_described_and_is_never_complete(problem, equations):
    found = points(*problem.split("; "))
    assert not found.is_complete and "infinitely many KKT points" in found.why_incomplete
    assert {str(e) for each in found if each.dimension == 1 for e in each.equations} == equations
    assert found[0].kind == MIN


def test_a_line_of_solutions_with_multipliers_of_the_wrong_sign_leaves_the_list_complete():
    found = points("x*y*z", "x + y + z == 1", "x >= 0", "y >= 0", "z >= 0", sense="maximize")
    assert [(each.value, each.kind) for each in found] == [(0, MIN)] * 3 + [(R(1, 27), MAX)]
    assert found.is_complete


@pytest.mark.parametrize(("objective", "reason"), [("sin(x)", "periodic"), ("x*sin(x)", "bounded")])
def test_infinitely_many_isolated_points_are_not_called_complete(objective, reason):
    found = duality.kkt(duality.SymbolicProblem(minimize=objective)).points(time_limit=0.4)
    assert found and not found.is_complete
    assert reason in found.why_incomplete or "time limit" in found.why_incomplete


def test_a_cvxpy_problem_has_arrays_of_values_and_of_multipliers():
    u = cp.Variable(2, name="u", nonneg=True)
    rows = [np.array([[1, 2], [3, 1]]) @ u <= [4, np.inf], u[0] == 2 * u[1]]
    problem = cp.Problem(cp.Maximize(cp.sum(cp.log(1 + u))), rows)
    (found,) = duality.kkt(problem).points()
    assert found.point[u].tolist() == [2, 1] and found.value == LOG2 + sp.log(3)
    # 1/3 = α + β and 1/2 = 2α − 2β.
    alpha, beta, bounds = found.multipliers
    assert (alpha.tolist(), beta, bounds.tolist()) == ([R(7, 24), 0], R(1, 24), [0, 0])


def test_an_outer_variable_has_its_present_value():
    u, v = cp.Variable(name="u"), cp.Variable(name="v")
    conditions = duality.kkt(cp.Problem(cp.Minimize(cp.square(u)), [u >= v]), outer=v)
    with pytest.raises(duality.DualityError, match="outer variable v has no value"):
        conditions.points()
    v.value = 3.0
    assert table(conditions.points()) == [([3], [6], MIN)]


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 5, 7, 8])
def test_random_problems_agree_with_a_root_finder(seed):
    variables, *functions = random_problem(seed)
    found = duality.kkt(as_typed(*functions)).points()
    ours = [np.array([*each.point.values(), *each.multipliers], float) for each in found]
    theirs = reference_points(variables, *functions, starts=60)
    assert found.is_complete and len(ours) == len(theirs) > 0
    for each, numbers in zip(found, ours, strict=True):
        assert any(np.allclose(numbers, other, atol=1e-6) for other in theirs)
        assert each.kind == sampled_kind(variables, *functions, numbers[: len(variables)])


@pytest.mark.parametrize(
    "fault",
    [
        lambda form: replace(form, objective=form.objective + 1),
        lambda form: replace(form, objective=form.objective + (x - 1) / 100),
        lambda form: replace(form, rows=(replace(form.rows[0], right=R(999, 1000)),)),
    ],
)
def test_a_wrong_translation_is_caught_on_the_problem_as_written(fault, monkeypatch):
    form_of = search.form_of
    monkeypatch.setattr(search, "form_of", lambda p: (form_of(p)[0], fault(form_of(p)[1])))
    found = points("x^2", "x >= 1")
    assert not found and not found.is_complete and "as it was written" in found.why_incomplete


def test_the_time_limit_returns_an_incomplete_list():
    hard = duality.SymbolicProblem(
        minimize="x^7*y^3 + y^6*z^2 + z^9 + x*w^5 + x*y*z*w - w",
        subject_to=["x^4 + y^4 + z^4 + w^4 + x*y <= 3"],
    )
    start = time.process_time()
    found = duality.kkt(hard).points(time_limit=0.3)
    assert "time limit" in found.why_incomplete and time.process_time() - start < 2


@pytest.mark.parametrize(
    ("rows", "limit", "message"),
    [
        (lambda u: [u >= 0, u <= 1], 5, "more than 5,000 cases"),
        (lambda u: [cp.SOC(u[0], u[1:])], 5, "cone constraint"),
        (lambda u: [], 0, "positive number"),
    ],
)
def test_what_is_refused(rows, limit, message):
    u = cp.Variable(30)
    with pytest.raises(duality.DualityError, match=message):
        duality.kkt(cp.Problem(cp.Minimize(cp.sum(u)), rows(u))).points(time_limit=limit)


def test_the_groebner_basis_is_sympys():
    def system(a, b, c):
        return [a * a + b * c - 2, a * b * c - a + 3, b * b - 2 * c * a + c]

    symbols = sp.symbols("a b c")
    basis = groebner(system(*fmpz_mpoly_ctx.get(("z", 3), "degrevlex").gens()), Deadline())
    ours = [{tuple(map(int, m)): int(a) for m, a in p.terms()} for p in basis]
    theirs = sp.groebner(system(*symbols), *symbols, order="grevlex").polys
    assert {sp.Poly(p, *symbols).monic() for p in ours} == {p.monic() for p in theirs}


@pytest.mark.parametrize(
    "function",
    [x**3 * y - 1 / x**2, sp.sqrt(x) * sp.log(y), sp.tan(x) + sp.cosh(y), sp.acos(x / 4) / y, x**y],
)
def test_ranges_enclose_the_values(function):
    rng, value = np.random.default_rng(0), sp.lambdify([x, y], function)
    for sides in np.sort(rng.uniform(-2, 3, (30, 2, 2))):
        sides[:, 1] = np.maximum(sides[:, 1], 0.1)
        low, high = Ranges({x: tuple(sides[0]), y: tuple(sides[1])})(function)
        with np.errstate(all="ignore"):
            values = value(*(rng.uniform(*side, 50) for side in sides))
        assert not np.any((values < low) | (values > high))


@ctx.workprec(PRECISION)
def test_krawczyks_method_separates_close_roots_and_does_not_certify_a_double_one():
    close = SmoothSystem([sp.cosh(x) - 1 - R(1, 10**8)], [x], [], Deadline())
    roots = {round(float(root), 12) for (root,) in close.search(((-1.0, 2.0),))}
    assert sorted(roots) == pytest.approx([-math.sqrt(2e-8), math.sqrt(2e-8)], rel=1e-6)
    double = SmoothSystem([sp.cosh(x) - 1], [x], [], Deadline())
    assert not close.undecided and not list(double.search(((-1.0, 2.0),))) and double.undecided
