"""Semi-continuous variables, special ordered sets and indicators. Optima are found by hand."""

from dataclasses import replace
from itertools import product

import numpy as np
import pulp
import pyomo.environ as pyo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import duality
from duality.formats.problems import conversion, disjunctions


@pytest.fixture
def read(tmp_path):
    def save(text, name="a.lp"):
        (tmp_path / name).write_text(text)
        return duality.read(tmp_path / name)

    return save


def optimum(problem):
    report = duality.verify(problem)
    assert report.optimal, report.summary
    return report.primal_value


KILN = "min\n 2 kiln + 4 bought\nst\n need: kiln + bought >= {}\nbounds\n {}\nsemi\n kiln\nend"
SITE = (
    "min\n 10 open + flow + 3 bought\nst\n need: flow + bought >= 6\n"
    " shut: open = 0 -> flow <= 0\n{}bin\n open\nend"
)
CURVE = (
    "min\n 6 a + 10 b\nst\n o + a + b = 1\n 2 a + 6 b = 3\n{}SOS\n curve: S2 :: b:3 o:1 a:2\nend"
)
UNIT_BOX = "bounds\n o <= 1\n a <= 1\n b <= 1\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (KILN.format(3, "5 <= kiln <= 9"), 10),
        (KILN.format(2, "5 <= kiln <= 9"), 8),
        (KILN.format(3, "kiln >= 5"), 10),
        (KILN.format(3e7, "kiln >= 5"), 6e7),
        (KILN.format(3, "4.5 <= kiln <= 9\ngen\n kiln"), 10),
        (KILN.format(3, "-9 <= kiln <= -5"), 12),
        (SITE.format("bounds\n flow <= 20\n"), 16),
        (SITE.format("bounds\n flow <= 1e12\n"), 16),
        (SITE.format(""), 16),
        (SITE.format(" cap: open = 1 -> flow = 5\n"), 18),
        ("max\n x - y\nst\n b = 1 -> x <= 4\n b = 0 -> x - 2 y + b <= 1\n y <= 2\nbin\n b\nend", 4),
        (CURVE.format(""), 7),
        (CURVE.format(UNIT_BOX), 7),
    ],
)
def test_lp(read, text, value):
    assert optimum(read(text)) == pytest.approx(value)


def test_a_set_in_a_quadratic_problem(read):
    """x² − 4x is least at −4, and y² − 2y at −1."""
    text = "min\n [ x^2 + y^2 ] - 4 x - 2 y\nbounds\n x <= 5\n y <= 5\nsos\n S1:: x:1 y:2\nend"
    assert duality.verify(read(text)).primal_value == pytest.approx(-4)


EITHER = (
    "NAME\nROWS\n N c\n L total\nCOLUMNS\n{}\n a c -2 total 1\n b c -3 total 1\n{}\n"
    "RHS\n R total 8\nBOUNDS\n UP B a 4\n UP B b 5\n{}\nENDATA\n"
)


@pytest.mark.parametrize(
    "parts",
    [
        ("", "", "SOS\n S1 s0\n a 1\n b 2"),
        ("", "", "SOS\n S1 SOS s0 1\n s0 a 1\n s0 b 2"),
        ("", "", "SETS\n S1 SOS s0:1\n a:1\n b:2"),
        ("", "", "SOS\n S1\n a\n b"),
        (" S1 s0 'MARKER' 'SOSORG'", " s0 'MARKER' 'SOSEND'", ""),
    ],
)
def test_a_set_in_each_dialect_of_mps(read, parts):
    assert optimum(read(EITHER.format(*parts), "a.mps")) == pytest.approx(-15)


def test_an_indicator_and_lazy_rows_in_mps(read):
    text = (
        "NAME\nROWS\n N c\n L shut\nLAZYCONS 2\n G need\nUSERCUTS\n L cut\nCOLUMNS\n open c 10\n"
        " flow c 1 need 1\n flow shut 1 cut 1\n bought c 3 need 1\nRHS\n R need 6 cut 99\n"
        "BOUNDS\n BV B open\nINDICATORS\n IF shut open 0\nENDATA\n"
    )
    assert optimum(read(text, "a.mps")) == pytest.approx(16)
    with pytest.raises(duality.DualityError, match="line 19: flow must be binary"):
        read(text.replace("shut open", "shut flow"), "a.mps")


@pytest.mark.parametrize("bound", ["5 <= kiln <= 9", "kiln >= 5"])
def test_a_point_needs_no_switches(read, bound):
    problem = read(KILN.format(3, bound))
    assert duality.check(problem, {"kiln": 5, "bought": 0})
    assert duality.check(problem, {"x": [5, 0]})
    assert "violates" in duality.check(problem, {"kiln": 3, "bought": 0}).summary
    assert "not optimal" in duality.check(problem, {"kiln": 0, "bought": 3}).summary


@pytest.mark.parametrize("bounds", ["", UNIT_BOX])
def test_a_point_off_the_broken_line_is_refuted(read, bounds):
    problem = read(CURVE.format(bounds))
    assert duality.check(problem, {"o": 0, "a": 0.75, "b": 0.25})
    assert "infeasible" in duality.check(problem, {"o": 0.5, "a": 0, "b": 0.5}).summary


def test_with_no_bound_there_is_no_big_m(read):
    problem = read(SITE.format(""))
    assert "No bounds on the variables justify a big M for shut" in str(duality.verify(problem))
    with pytest.raises(duality.DualityError, match="big M for shut; give them bounds"):
        duality.Lagrangian(problem).minimize({})
    with pytest.raises(duality.DualityError, match="big M for shut; give them bounds"):
        duality.dualize(problem)
    assert duality.sensitivity(problem).report.primal_value == pytest.approx(16)


def test_an_unbounded_branch_gives_no_optimum(read):
    report = duality.verify(read("max\n x - b\nst\n b = 0 -> x <= 4\nbin\n b\nend"))
    assert report.verdict in ("unbounded", "inconclusive")


def test_conditional_rows_may_be_the_conflict(read):
    rows = " far: x >= 5\n off: b = 0 -> x <= 1\n on: b = 1 -> x <= 2\n other: x + y >= 1\n"
    problem = read(f"min\n x\nst\n{rows}bin\n b\nend")
    report, checked = duality.verify(problem), duality.check(problem, {"x": 5, "y": 0, "b": 0})
    assert not report and report.primal_value == np.inf
    assert checked.verdict == "refuted" and checked.summary.startswith("the problem is infeasible")
    assert "off (conditional)" in str(checked) and "other" not in checked.summary


def test_sets_of_pulp_and_pyomo():
    """The broken line through (0, 0), (2, 6), (6, 10) and (8, 10), at 3."""
    xs, ys = (0, 2, 6, 8), (0, 6, 10, 10)
    model = pulp.LpProblem("curve")
    w = [model.add_variable(f"w{k}", 0) for k in range(4)]
    model += pulp.lpDot(ys, w)
    model += pulp.lpSum(w) == 1
    model += pulp.lpDot(xs, w) == 3
    model.sos2["line"] = {w[k]: k for k in (2, 0, 3, 1)}
    assert optimum(model) == pytest.approx(7)
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(4), bounds=(0, 1))
    m.cost = pyo.Objective(expr=sum(y * m.w[k] for k, y in enumerate(ys)))
    m.sum = pyo.Constraint(expr=sum(m.w.values()) == 1)
    m.at = pyo.Constraint(expr=sum(x * m.w[k] for k, x in enumerate(xs)) == 3)
    m.line = pyo.SOSConstraint(var=m.w, sos=2)
    assert optimum(m) == pytest.approx(7)
    # A member that is fixed at 0 still separates its neighbours.
    m.w[1].fix(0)
    assert duality.verify(m).primal_value == np.inf


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.booleans())
def test_random_sets_agree_with_enumeration(tmp_path_factory, seed, is_bounded):
    rng, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "sets.lp"
    c, A = rng.integers(-9, 10, 6), rng.integers(1, 9, (2, 6))
    line = lambda a: " ".join(f"{v:+} x{j}" for j, v in enumerate(a))  # noqa: E731
    bounds = "bounds\n" + "".join(f" x{j} <= 40\n" for j in range(6)) if is_bounded else ""
    path.write_text(
        f"min\n {line(c)}\nst\n {line(A[0])} <= 20\n {line(A[1])} <= 30\n{bounds}"
        "sos\n S1:: x0:1 x1:2\n S2:: x2:1 x3:2 x4:3 x5:4\nend"
    )
    best = min(
        linprog(c, A, [20, 30], bounds=[(0, 40 * (j in (i, k, k + 1))) for j in range(6)]).fun
        for i, k in product((0, 1), (2, 3, 4))
    )
    assert optimum(duality.read(path)) == pytest.approx(best, abs=1e-6)


def halved(row):
    return replace(row, linear={j: a / 2 if abs(a) > 1 else a for j, a in row.linear.items()})


@pytest.mark.parametrize(
    "text",
    [
        KILN.format(3, "5 <= kiln <= 9"),
        SITE.format("bounds\n flow <= 20\n"),
        EITHER,
        SITE.format(""),
    ],
    ids=["semi-continuous", "indicator", "set", "conditional"],
)
@pytest.mark.parametrize("fault", ["a dropped row", "a small M"])
def test_a_faulty_formulation_is_caught(read, monkeypatch, text, fault):
    def faulty(program):
        program, (own,) = disjunctions.with_switches(program)
        if fault == "a dropped row":
            own.rows, own.conditional = own.rows[:-1], []
        else:
            own.rows = [*map(halved, own.rows), *(each.row for each in own.conditional)]
        return program, [own]

    monkeypatch.setattr(conversion, "with_switches", faulty)
    given = (text.format("", "", "SOS\n S1\n a\n b"), "a.mps") if text is EITHER else (text,)
    with pytest.raises(duality.DualityError, match="differs from the problem"):
        read(*given)
