"""Dual functions in closed form, against formulas that were worked out by hand."""

import math
import time

import pytest
import sympy as sp

import duality
from duality.derive.closed_form import dual_function, minimize
from duality.derive.closed_form.conditions import (
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Condition,
    is_empty,
)
from duality.derive.closed_form.parts import FAR, Least


def least(f, *rows, **parameters):
    return duality.SymbolicProblem(minimize=f, subject_to=rows, parameters=parameters)


def most(f, *rows, **parameters):
    return duality.SymbolicProblem(maximize=f, subject_to=rows, parameters=parameters)


#: A problem; g in the multipliers a, b, c; and multipliers with that value, and with none.
#: Where the formula is only a limit, the value follows the multipliers after a colon.
CASES = {
    "hyperbola": (least, ["x^2 + y^2", "x*y >= 1"], "a", "0; 3/2; 2", "5/2; -1"),
    "interval": (
        least,
        ["x^2 + 1", "(x - 2)*(x - 4) <= 0"],
        "1 + 8*a - 9*a**2/(1 + a)",
        "0; 7",
        "-1",
    ),
    "exponentials": (
        least,
        ["exp(x) + exp(y)", "x + y >= 2"],
        "4*a - 2*a*log(a)",
        "0: 0; 1/2; 4",
        "-1",
    ),
    "entropy": (least, ["x*log(x) + y*log(y)", "x + y == 1"], "-a - 2*exp(-a - 1)", "-1; 2", ""),
    "no multiplier": (least, ["x", "x^2 <= 0"], "-1/(4*a)", "1/2; 3", "0"),
    "concave": (least, ["-x^2", "x >= 0", "x <= 1"], "0", "", "0, 0; 1, 2"),
    "utility": (most, ["x^(1/3) * y^(2/3)", "x + 2*y <= 6"], "6*a", "1/3; 1", "1/4; 0"),
    "wave": (least, ["sin(x) + x/2", "x >= 0", "x <= 6"], "-1 - 6*b", "1/2, 0; 3/2, 1", "1, 1"),
    "1-norm": (least, ["abs(x) + abs(y)", "x + 2*y = 1"], "-a", "-1/2; 0; 1/2", "3/5"),
    "2-norm": (least, ["sqrt((x - 1)^2 + y^2)", "3*x + 4*y <= 0"], "3*a", "0; 1/5", "1/4"),
    "maximum": (least, ["max(x, y)", "x + y = 1"], "1/2", "-1/2", "0; -1"),
    "hinge": (least, ["max(x, 0) + x^2", "x >= 1"], "a - Max(a - 1, 0)**2/4", "0; 1; 3", ""),
    "softplus": (least, ["log(1 + exp(x))", "x >= 0"], "log(2)", "0: 0; 1/2; 1: 0", "2"),
    "log-sum-exp": (
        least,
        ["log(exp(x) + exp(y))", "x >= 0", "y >= 0"],
        "log(2)",
        "1/2, 1/2; 0, 1: 0",
        "1, 1",
    ),
    "hyperbolic": (least, ["sqrt(1 + x^2)", "x >= 1"], "a + sqrt(1 - a**2)", "0; 3/5; 1", "2"),
    "cosh": (least, ["cosh(x)", "x = 0"], "sqrt(1 + a**2) - a*asinh(a)", "-2; 0", ""),
    "quartic": (least, ["x^4/4", "x = 0"], "-3*Abs(a)**(4/3)/4", "-8; 0; 1", ""),
    "reciprocal": (least, ["1/x", "x <= 1", "x >= 0"], "2*sqrt(a - b) - a", "5, 1; 1, 1", "0, 1"),
    "inverse root": (least, ["2/sqrt(x)", "x <= 1"], "3*a**(1/3) - a", "0; 8", ""),
    "affine": (
        most,
        ["log(1 + x + 2*y)", "x <= 1", "y <= 2"],
        "6*a - 1 - log(a)",
        "1, 2",
        "0, 0; 1, 1",
    ),
    "decreasing returns": (most, ["x^(1/4)*y^(1/4)", "x + y <= 2"], "2*a + 1/(8*a)", "1; 3", "0"),
    "cubic": (least, ["x^3", "x >= 1"], "0", "", "0; 3"),
    "even": (least, ["x^4 - x^2", "x^2 >= 4"], "4*a - (a + 1)**2/4", "0; 7", ""),
    "ratio": (least, ["x^2/y + y", "x >= 1", "y >= 0"], "a", "2, 0; 0, 1", "2, 1"),
    "singular": (
        least,
        ["x", "x^2 <= 1", "x >= 0"],
        "-a - (1 - b)**2/(4*a)",
        "1, 3; 0, 1: 0",
        "0, 0",
    ),
    "barrier": (least, ["x^2/2 - 2*log(x)", "x = 0"], "3/2", "1", ""),
    "binary entropy": (
        least,
        ["x*log(x) + (1 - x)*log(1 - x)", "x = 0"],
        "-log(1 + exp(-a))",
        "-1; 2",
        "",
    ),
    "largest entry": (least, ["max(abs(x), abs(y))", "x + y = 1"], "-a", "-1/2; 1/4", "1"),
    "three planes": (least, ["max(x + y, x - y, -x)", "x >= 1"], "a", "0; 1", "2"),
    "shifted root": (
        least,
        ["sqrt(x^2 + 2*x + 5)", "x >= 1"],
        "2*a + 2*sqrt(1 - a**2)",
        "3/5",
        "2",
    ),
    "squared sine": (least, ["sin(x)^2", "x = 1"], "0", "0", "1"),
    "relative entropy": (
        least,
        ["x*log(x/y)", "y <= 1", "x >= 0", "y >= 0"],
        "-a",
        "2/5, 0, 0",
        "1/3, 0, 0",
    ),
    "cubes": (least, ["x^6 - x^3", "x^3 >= 1"], "a - (a + 1)**2/4", "0; 3", ""),
    "two variables": (least, ["x^4 + y^4 - 4*x*y + z^2", "z = 0"], "-2 - a**2/4", "2", ""),
}


@pytest.mark.parametrize("name", CASES)
def test_the_function_and_its_domain(name):
    make, formulas, formula, inside, outside = CASES[name]
    problem, infinite = make(*formulas), -sp.oo if make is least else sp.oo
    dual, lagrangian = duality.dualize(problem), duality.Lagrangian(problem)
    symbols = [dual.multiplier(k) for k in range(len(formulas) - 1)]
    trials = [(each, formula) for each in inside.split(";")] + [
        (x, infinite) for x in outside.split(";")
    ]
    for text, value in (each for each in trials if each[0]):
        numbers, _, limit = text.partition(":")
        at = [*map(sp.Rational, numbers.split(","))]
        expected = float(sp.sympify(limit or value).subs(zip("abc", at, strict=False)))
        assert float(dual.function.subs(zip(symbols, at, strict=True))) == pytest.approx(expected)
        found = lagrangian.minimize([*map(float, at)])
        assert found.is_global and found.value == pytest.approx(expected)
        if math.isfinite(expected):
            reached = lagrangian.value(found.point, [*map(float, at)])
            assert reached == pytest.approx(expected, abs=1e-5)


def test_parameters_stay_symbols_under_a_printed_assumption():
    dual = duality.dualize(least("p*x^2 + q*y^2", "x + y == c", p=1, q=3, c=4))
    (p, q, c), a = sp.symbols("p q c"), dual.multiplier(0)
    assert dual.function.subs({p: 2, q: 5, c: -1}).equals(-(a**2) / 8 - a**2 / 20 + a)
    assert dual.function.subs({p: -1, q: 3, c: 4, a: 1}) is sp.nan
    assert dual.function.subs({p: 0, q: 3, c: 4, a: 1}) is sp.nan
    assert str(dual).endswith("assuming  p > 0, q > 0")


def test_a_root_with_no_formula_is_exact_and_defined():
    dual = duality.dualize(least("x^4 - 3*x^2 + x"))
    assert float(dual.function) == pytest.approx(-3.513905039) and not dual.function.has(sp.Float)
    assert "r₁ ≈ −1.30084 is a root of 4r₁³ − 6r₁ + 1" in str(dual)


def test_a_part_with_no_closed_form_keeps_its_infimum_and_the_rest_is_reduced():
    dual = duality.dualize(least("x^4 - 2*x^2 + (y - x)^2 + z^2", "x + z == 0"))
    assert dual.function is None
    assert str(dual).startswith("maximize  −β²/4 + inf_x (βx + x⁴ − 2x²)")


def test_an_integer_variable_is_not_continuous():
    n = sp.Symbol("n", integer=True)
    dual = duality.dualize(duality.SymbolicProblem(minimize=n**2, subject_to=[2 * n >= 1]))
    for a in map(sp.Rational, ("0", "1/2", "5/4", "3")):
        expected = min(k * k + a * (1 - 2 * k) for k in range(-9, 9))
        assert dual.function.subs(dual.multiplier(0), a) == expected
    problem = duality.SymbolicProblem(minimize=sp.exp(n), subject_to=[2 * n >= 1])
    assert duality.dualize(problem).function is None


def test_an_assumption_on_a_symbol_restricts_it():
    x = sp.Symbol("x", nonnegative=True)
    dual = duality.dualize(duality.SymbolicProblem(minimize=x**3, subject_to=[sp.Eq(x, 1)]))
    assert [dual.function.subs(dual.multiplier(0), b) for b in (-3, 2)] == [1, -2]


@pytest.mark.parametrize(
    "wrong",
    [
        lambda x, a: Least(-(a**2) / 4 - sp.Rational(1, 1000), {x: a / 2}),
        lambda x, a: Least(sp.S.Zero, {x: sp.S.Zero}),
        lambda x, a: Least(-sp.oo, {x: FAR}),
        lambda x, a: Least(-sp.oo, {x: a / 2 + 1 / FAR}),
    ],
    ids=["not reached", "not least", "rises", "converges"],
)
def test_a_wrong_rule_is_never_printed(wrong, monkeypatch, request):
    def rule(part, signs, recurse):
        return wrong(*part.variables, -part.slope(*part.variables))

    monkeypatch.setattr(minimize, "RULES", (rule,))
    request.addfinalizer(dual_function._derived.cache_clear)
    dual_function._derived.cache_clear()
    dual = duality.dualize(least("x^2", "x >= 1"))
    assert dual.function is None and dual._function.open[0].is_dropped


def test_contradictions_are_found_and_none_is_invented():
    a, b = sp.Symbol("a", nonnegative=True), sp.Symbol("b", real=True)
    above = Condition(a**2 - 2, POSITIVE)
    assert is_empty((above, Condition(5 * a - 7, NEGATIVE)))
    assert not is_empty((above, Condition(7 * a - 10, NEGATIVE)))
    assert is_empty((Condition(a + b, ZERO), Condition(b, POSITIVE)))
    assert is_empty((Condition(b - a, NONNEGATIVE), Condition(a + 2 * b, NEGATIVE)))
    assert not is_empty((Condition(a + b, ZERO), Condition(b, NONZERO)))


@pytest.mark.parametrize(
    "objective",
    [
        "(x + y + z + 1)^40 + x^1000",
        "exp(exp(exp(exp(x)))) + sin(tan(x*y))^7",
        " + ".join(f"1/(1 + (x - {k})^2)" for k in range(14)),
    ],
    ids=["powers", "nested", "fractions"],
)
def test_a_nasty_formula_falls_back_quickly(objective):
    problem, start = least(objective, "x = 1"), time.process_time()
    assert "inf_" in str(duality.dualize(problem))
    assert time.process_time() - start < 2 * dual_function.SECONDS
