"""A fault in any rewrite may cost the answer, but must not make it wrong.

Every function that returns a form of a problem is found by its annotation, so a new one joins by
itself. It then needs a case that reaches it, or a reason in EXEMPT. Each fault is planted under one
of the cases that reach the rewrite; under all of them if DUALITY_EXAMPLES is 100 or more.
"""

import os
import tempfile
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import cvxpy as cp
import numpy as np
import pulp
import pyomo.environ as pyo
import pytest
from faults import FAULTS, plant, rewrites
from problems_with_duals import maximize, minimize

import duality
from duality.model.packing import MANY_PARTS
from duality.search import guarded_report
from duality.search.quadratic import matrices as forms
from duality.search.smooth.function_problem import FunctionProblem

pytestmark = pytest.mark.filterwarnings("ignore")
EXEMPT = {
    "only printed, and tests/printed.py evaluates what is printed": [
        "paper.*",
        "*.printed",
        "*.posynomials:*",
    ],
    "tests/svm/test_planted_faults.py has these": ["svm.*"],
    "what they read or load is the original": [
        *("formats.problems.lp:*", "formats.problems.mps:*", "formats.problems.problem_file:*"),
        *("*:parse_sdpa", "*:checked_problem", "study.*", "*.cbf:*", "*:read_mof"),
        *("*:ScalarProblem.to_cvxpy", "*:ScalarProblem._problem", "*:nonlinear_problem"),
    ],
    "they pass on what the guard has checked": [
        *("*:checked_derivation", "*Dual.problem", "*:Lagrangian._formulas"),
        *("*:_with_own_atoms", "*._with_own_atoms", "*:_joined"),
    ],
    "they name a part, and rewrite nothing": [
        *("*:Derivation.model", "*:Geometric.model", "*.attach")
    ],
    "they write a model for the user, which is then the original": [
        "*:with_stand_ins",
        "*:to_epigraph_form",
        "*:Bilevel.problem",
    ],
    "no verdict rests on them": [
        *(
            "*:lagrangian_relaxation",
            "*._lagrangian_model",
            "*._unstacked",
            "analysis.sensitivity.*",
            "*:widened",
            "*.conflict:*",
        )
    ],
}
REWRITES = [
    name
    for name in rewrites()
    if not any(fnmatch(name, pattern) for patterns in EXEMPT.values() for pattern in patterns)
]
CASES = {}
RIGHT, WRONG, OPEN = "right", "wrong", "open"


def case(function):
    CASES[function.__name__] = function
    return function


def graded(report, verdict, value):
    if report.verdict != verdict and report.verdict in ("inconclusive", "stationary"):
        return OPEN
    if report.verdict == "optimal" and verdict in ("verified", "gap"):
        return OPEN if report.primal_value == pytest.approx(value, rel=2e-6, abs=1e-5) else WRONG
    best = pytest.approx(value, rel=2e-6, abs=1e-5)
    is_right = report.verdict == verdict and report.primal_value == best
    return RIGHT if is_right else WRONG


def solved(problem, value, verdict="verified", **options):
    return graded(duality.verify(problem, time_limit=2, **options), verdict, value)


def dualized(problem, value):
    found = duality.dualize(problem).problem.solve(solver="CLARABEL")
    return RIGHT if found == pytest.approx(value, abs=1e-4) else WRONG


def rows_and_a_cube():
    """x is at its floors 1 … 6, t³ + t is 0 at the edge of its domain, and so is s."""
    x, t, s = cp.Variable(6), cp.Variable(), cp.Variable(nonneg=True)
    rows = [x[k] >= k + 1 for k in range(6)]
    box = [x <= [9, 9, 9, 9, 9, np.inf], x >= -9, s >= -1]
    return minimize(np.arange(1, 7) @ x + t**3 + t + s, *rows, *box)


def small_lp():
    """3x + 5y is 36 at (2, 6), where the multipliers are (1, 1.5, 0)."""
    x = cp.Variable(2)
    A, b = np.array([[3.0, 2], [0, 2], [1, 0]]), np.array([18.0, 12, 4])
    return maximize(np.array([3.0, 5]) @ x, A @ x <= b, x >= 0), x, A, b


def box_volume():
    """x₀x₁² under x₀ + x₁ <= 3 is greatest at (1, 2)."""
    x = cp.Variable(2, pos=True)
    return maximize(x[0] * x[1] ** 2, cp.sum(x) <= 3, x <= 5)


def trust_region():
    """−x₀² + x₀ + x₁ on the unit disc is least on the circle, which a fine grid covers."""
    x, angles = cp.Variable(2), np.linspace(0, 2 * np.pi, 100_001)
    best = np.min(-(np.cos(angles) ** 2) + np.cos(angles) + np.sin(angles))
    return minimize(-(x[0] ** 2) + x[0] + x[1], cp.norm(x) <= 1, cp.sum_squares(x) <= 4), best


@case
def stacked_rows():
    return solved(rows_and_a_cube(), 91)


@case
def stacked_rows_dual():
    return dualized(rows_and_a_cube(), 91)


@case
def lp():
    return solved(small_lp()[0], 36)


@case
def wrong_point():
    problem, x, *_ = small_lp()
    return graded(duality.check(problem, {x: [4, 3]}), "refuted", 27)


@case
def right_point():
    problem, x, *_ = small_lp()
    return graded(duality.check(problem, {x: [2, 6]}, [[1, 1.5, 0], [0, 0]]), "verified", 36)


@case
def own_dual():
    """Without its signs the dual is right on these data, and wrong on others."""
    y, A, b, c = cp.Variable(2), np.array([[2.0, 1], [1, 3]]), np.array([4.0, 7]), np.array([3, 4])
    x = cp.Variable(2)
    right, wrong = (maximize(b @ y, A.T @ y <= c, *signs) for signs in ([y >= 0], []))
    problem = minimize(c @ x, A @ x >= b, x >= 0)
    grades = solved(problem, 11, dual=right), solved(problem, 11, "refuted", dual=wrong)
    return WRONG if WRONG in grades else OPEN if OPEN in grades else RIGHT


@case
def closed_forms_dual():
    """The entropy's least value is at equal shares, and the elastic net's at (1, 0)."""
    p, w, z = cp.Variable(2), cp.Variable(2), cp.Variable(2)
    net = cp.sum_squares(np.eye(2) @ w - [4, 1]) / 2 + 2 * cp.norm1(w) + cp.sum_squares(w) / 2
    grades = (
        dualized(minimize(-cp.sum(cp.entr(p)), cp.sum(p) == 1), -np.log(2)),
        dualized(minimize(net), 7.5),
        dualized(minimize(cp.sum_squares(z - [3, 1]), z <= 2, z >= -2), 1),
    )
    return WRONG if WRONG in grades else RIGHT


@case
def infeasible():
    x = cp.Variable(2)
    problem = minimize(x[0] + 2 * x[1], cp.norm(x) <= 1, x[0] >= 2, x <= 5)
    return solved(problem, np.inf, "infeasible")


@case
def unbounded():
    x = cp.Variable(2)
    return solved(minimize(x[0] - 2 * x[1], cp.square(x[0]) <= x[1]), -np.inf, "unbounded")


@case
def packed_loop():
    """Each term is 4 + 1: at the floor x = 1, and at the edge of the cube's domain."""
    pairs = [(cp.Variable(), cp.Variable()) for _ in range(MANY_PARTS // 4)]
    objective = sum(cp.square(x + 1) + t**3 + cp.square(t + 1) for x, t in pairs)
    return solved(minimize(objective, *(x >= 1 for x, _ in pairs)), 5 * len(pairs))


@case
def packed_cones():
    """Each point is in a unit disc about (k, 0), so its first coordinate is at least k − 1."""
    points = [cp.Variable(2) for _ in range(MANY_PARTS // 2)]
    discs = [cp.SOC(cp.Constant(1), p - np.array([k, 0])) for k, p in enumerate(points)]
    return solved(minimize(sum(p[0] for p in points), *discs), sum(range(-1, len(points) - 1)))


@case
def geometric():
    return solved(box_volume(), 4)


@case
def geometric_dual():
    return dualized(box_volume(), 4)


@case
def supremum():
    """The worst case is x₀ + 2x₁, so (1, 1.5) is projected onto x₀ + 2x₁ <= 1."""
    x, u = cp.Variable(2), cp.Variable(2)
    worst = duality.supremum(u @ x, u, [u <= [1, 2], cp.abs(u) <= 3, cp.sum(u) >= 0])
    return solved(minimize(cp.sum_squares(x - [1, 1.5]), worst <= 1), 1.8)


@case
def outer_variables_dual():
    """The worst case is x₀ + 2x₁."""
    x, u = cp.Variable(2), cp.Variable(2)
    dual = duality.dualize(maximize(u @ x, u <= [1, 2], cp.sum(u) >= 0), outer=[x]).problem
    found = minimize(dual.objective.expr, *dual.constraints, x == [3, 1]).solve(solver="CLARABEL")
    return RIGHT if found == pytest.approx(5, abs=1e-4) else WRONG


@case
def knapsack():
    z = cp.Variable(3, boolean=True)
    return solved(maximize(np.array([5, 4, 3]) @ z, np.array([4, 3, 2]) @ z <= 6.5), 8, "gap")


@case
def big_m():
    """One site costs 3 + 4 or 1 + 8, and both cost 4 + 8/3."""
    z, x = cp.Variable(2, boolean=True), cp.Variable(2, nonneg=True)
    cost = np.array([3, 1]) @ z + cp.max(cp.multiply([1, 2], x))
    return solved(minimize(cost, cp.sum(x) >= 4, x <= 1e9 * z), 20 / 3, "gap")


@case
def quadratic():
    return solved(*trust_region())


@case
def quadratic_dual():
    return dualized(*trust_region())


@case
def smooth():
    """x₀e^x₁ is least at the corner (1, 0), and t³ + t at the edge of its domain."""
    x, t = cp.Variable(2), cp.Variable()
    return solved(minimize(x[0] * cp.exp(x[1]) + t**3 + t, x >= [1, 0], t >= -2), 1, "gap")


@case
def gap():
    x, y = cp.Variable(), cp.Variable()
    return solved(minimize(x, cp.bmat([[x + 3, 0, 0], [0, y, x], [0, x, 0]]) >> 0), 0, "gap")


@case
def no_interior():
    """X is a multiple of (1, −1)(1, −1)ᵀ."""
    X = cp.Variable((2, 2), symmetric=True)
    problem = minimize(X[0, 0] + 2 * X[1, 1], cp.trace(X) == 2, cp.sum(X) == 0, X >> 0)
    return solved(problem, 3, solver="QICS")


@case
def far_optimum():
    x = cp.Variable()
    return solved(minimize(x / 1e4 - cp.sqrt(x), x >= 1e4), -2500)


@case
def far_origin():
    x, centre = cp.Variable(2), np.array([1e7, 1e7])
    rows = cp.norm(x - centre) <= 0.49, cp.norm(x - centre - [1, 0]) <= 0.49
    return solved(minimize(x[1], *rows), np.inf, "infeasible")


def read(name, text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / name).write_text(text)
        return duality.read(path)


@case
def lp_file():
    rows = "a: 3 x + 2 y <= 18\nb: 2 y <= 12\nc: x <= 4\nd: z >= -1"
    return solved(read("a.lp", f"Maximize\n3 x + 5 y - z\nSubject To\n{rows}\nEnd\n"), 36)


@case
def semicontinuous():
    """x is 0 or at least 3, so 3x + 5y is 9 at x = 3, or 10 at y = 2."""
    text = "Minimize\n3 x + 5 y\nSubject To\nx + y >= 2\nBounds\n3 <= x <= 8\nSemi\nx\nEnd\n"
    return solved(read("a.lp", text), 9, "gap")


@case
def nl_file():
    """(x − 3)² + 2y² is 6 at (1, 1), on x − y <= 0."""
    header = "g3 1 1 0\n2 1 1 0 0\n0 1\n0 0\n0 2 0\n0 0 0 1\n0 0 0 0 0\n2 2\n0 0\n0 0 0 0 0\n"
    goal = "O0 0\no0\no5\no0\nv0\nn-3\nn2\no2\nn2\no5\nv1\nn2\n"
    rest = "r\n1 0\nb\n3\n3\nJ0 2\n0 1\n1 -1\nG0 2\n0 0\n1 0\n"
    return solved(read("a.nl", f"{header}C0\nn0\n{goal}{rest}"), 6)


@case
def sdpa_file():
    """min x + 4y with xy >= 1 is 4."""
    return solved(read("a.dat-s", "2\n1\n2\n1 4\n0 1 1 2 -1\n1 1 1 1 1\n2 1 2 2 1\n"), 4)


@case
def pulp_model():
    model = pulp.LpProblem("plants", pulp.LpMaximize)
    x, y, z = (pulp.LpVariable(name, 0) for name in "xyz")
    model += 3 * x + 5 * y - z
    for row in (3 * x + 2 * y <= 18, 2 * y <= 12, x <= 4, z >= -1):
        model += row
    return solved(model, 36)


@case
def pyomo_model():
    model = pyo.ConcreteModel()
    model.v = pyo.Var(range(3), within=pyo.NonNegativeReals)
    x, y, z = model.v.values()
    model.goal = pyo.Objective(expr=3 * x + 5 * y - z, sense=pyo.maximize)
    model.rows = pyo.ConstraintList()
    for row in (3 * x + 2 * y <= 18, 2 * y <= 12, x <= 4, z >= -1):
        model.rows.add(row)
    return solved(model, 36)


def functions():
    problem = duality.NonlinearProblem(
        lambda x: x[0] ** 2 + 2 * x[1] ** 2, start=[3, 3], inequalities=[lambda x: 3 - x[0] - x[1]]
    )
    return solved(problem, 6, "stationary")


@case
def typed_dual():
    """g(α) = 4α − 2α log α"""
    typed = duality.SymbolicProblem(minimize="e^x + e^y", subject_to="x + y >= 2")
    dual = duality.dualize(typed)
    return RIGHT if dual.function.subs(dual.multiplier(0), 1) == 4 else WRONG


def under_a_fault(run):
    """A refusal or a crash is no verdict."""
    try:
        return run()
    except Exception:
        return OPEN


@cache
def reaching():
    """For each rewrite, the cases that call it."""
    found = {name: [] for name in REWRITES}
    for name, run in CASES.items():
        with pytest.MonkeyPatch.context() as patch:
            calls = {each: plant(patch, each, None) for each in REWRITES}
            run()
        for rewrite in filter(calls.get, calls):
            found[rewrite].append(name)
    return found


@pytest.mark.parametrize("name", CASES)
def test_with_no_fault_each_case_is_right(name):
    assert CASES[name]() == RIGHT


@pytest.mark.parametrize("rewrite", REWRITES)
def test_no_fault_gives_a_wrong_answer(rewrite):
    names = reaching()[rewrite]
    assert names, "add a case that reaches this rewrite"
    wrong, is_long = [], int(os.environ.get("DUALITY_EXAMPLES", 0)) >= 100
    for turn, fault in enumerate(FAULTS, REWRITES.index(rewrite)):
        with pytest.MonkeyPatch.context() as patch:
            plant(patch, rewrite, fault)
            own = names if is_long else [names[turn % len(names)]]
            wrong += [(fault, name) for name in own if under_a_fault(CASES[name]) == WRONG]
    assert not wrong


@pytest.mark.parametrize("fault", FAULTS)
def test_without_the_guard_each_fault_does(monkeypatch, fault):
    plant(monkeypatch, "model.build:build_with", fault)
    assert stacked_rows() == OPEN
    monkeypatch.setattr(guarded_report, "validate", lambda *_: None)
    assert stacked_rows() == WRONG


@pytest.mark.parametrize(
    ("rewrite", "name"),
    [("model.packing:packed", "packed_loop"), ("model.stacking:stack", "stacked_rows")],
)
def test_a_rewrite_that_can_be_left_out_costs_nothing(monkeypatch, rewrite, name):
    plant(monkeypatch, rewrite, "sign in a row")
    assert CASES[name]() == RIGHT


def test_the_report_names_the_row(monkeypatch):
    plant(monkeypatch, "model.build:build_with", "dropped row")
    problem, *_ = small_lp()
    problem.constraints[0].set_label("plants")
    report = duality.verify(minimize(-problem.objective.expr, *problem.constraints))
    assert "differs from the problem in plants" in report.summary
    assert not report.checks["original"].passed and np.isnan(report.primal_value)
    with pytest.raises(duality.DualityError, match="no prices"):
        duality.sensitivity(problem).to_frame()


@pytest.mark.parametrize("factors", [(-1, 1), (1, -1), (1, 0)])
def test_a_fault_in_a_vector_function(monkeypatch, factors):
    """These two rewrites give arrays: the objective's entry first, and then the rows'."""
    assert functions() == RIGHT
    evaluate, matrices = FunctionProblem.evaluate, forms.quadratic_forms
    monkeypatch.setattr(FunctionProblem, "evaluate", lambda *args: evaluate(*args) * factors)
    monkeypatch.setattr(
        "duality.search.quadratic.family.quadratic_forms",
        lambda model: matrices(model).multiply(np.array([*factors, 1])[:, None]).tocsr(),
    )
    assert [*map(under_a_fault, (functions, quadratic, quadratic_dual))] == [OPEN] * 3
