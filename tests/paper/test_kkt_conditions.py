"""The printed KKT conditions, against hand derivations and difference quotients."""

import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from printed import evaluator
from typeset import assert_all_typeset

import duality
from duality.api.conditions import kkt_document
from duality.model.build import build_model
from duality.model.values import Values
from duality.paper.kkt_matrices import SmoothConditions
from duality.paper.steps import DERIVATIVE
from duality.report.output.terminal import to_text

x, X = cp.Variable(2, name="x"), cp.Variable((2, 2), name="X")
P = cp.Constant(np.array([[1.0, 3], [3, -2]]), name="P")
b = cp.Constant(np.array([1.0, 2]), name="b")
TYPED = duality.SymbolicProblem(
    maximize="p*log(x) + x*y", subject_to=["x + y^2 <= 3", "x == 2y"], parameters={"p": 2}
)


def lines(conditions):
    return [" ".join(line.split()) for line in str(conditions).splitlines()]


def test_a_typed_problem_is_written_in_its_own_formulas():
    assert lines(duality.kkt(TYPED)) == [
        "Lagrangian L(x, y, α, β) = p log(x) + xy − α(x + y² − 3) − β(x − 2y)",
        "stationarity ∂L/∂x: p/x + y − α − β = 0",
        "∂L/∂y: x − 2αy + 2β = 0",
        "primal feasibility x + y² ≤ 3 (multiplier α)",
        "x = 2y (multiplier β)",
        "domain x > 0",
        "dual feasibility α ≥ 0",
        "complementary slackness α(x + y² − 3) = 0",
    ]
    assert r"\partial" in duality.kkt(TYPED)._repr_latex_()


@pytest.mark.parametrize(
    ("objective", "rows", "expected"),
    [
        (cp.quad_form(x, P) + b @ x, [cp.sum_squares(x) <= 1], "∂L/∂x: 2Px + 2αx + b = 0"),
        (cp.norm1(x), [P @ x == b], "‖u‖∞ ≤ 1"),
        (b @ x, [cp.SOC(cp.Constant(1), x)], "‖u‖₂ ≤ α"),
        (cp.trace(P @ X), [X >> 0], "⟨Λ, X⟩ = 0"),
        (-cp.norm1(x), [x <= 1], "away from the kinks"),
    ],
)
def test_cvxpy_problems(objective, rows, expected):
    assert expected in " ".join(lines(duality.kkt(cp.Problem(cp.Minimize(objective), rows))))


@pytest.mark.parametrize(
    "objective",
    [
        x[0] * x[1] + x[0] / x[1] + 9 * b @ x,
        x @ (P @ x) - 3 * cp.sum_squares(P @ x - b),
        cp.sum(cp.multiply(x, cp.exp(P @ x))) + b @ cp.square(cp.log(x)),
        cp.quad_form(cp.entr(x), P) - cp.sum(b / x),
        cp.trace(X @ (P @ X)) + cp.sum(X[0, 1] * X),
    ],
)
def test_a_printed_gradient_is_the_difference_quotient(objective):
    model = build_model(cp.Problem(cp.Minimize(objective)), freeze=False, convex=False)
    (v,), rng = model.variables, np.random.default_rng(0)
    at, step = rng.uniform(0.5, 1, v.shape), 1e-6 * rng.normal(size=v.shape)
    value, formulas = evaluator(Values({v.id: at})), SmoothConditions(model).conditions().formulas
    sides = [f.args[1].args for f in formulas if f.data is DERIVATIVE]
    gradient = np.reshape([value(left) - value(right) for left, right in sides], v.shape)
    ends = [Values({v.id: at + each})(model.objective) for each in (step, -step)]
    # An equation may be printed with both sides negated. Split ones here have positive slopes.
    signs = np.sign(gradient) if len(sides) > 1 else 1
    assert abs(np.sum(signs * gradient * step)) == pytest.approx(
        abs(ends[0] - ends[1]) / 2, rel=1e-6
    )


def test_a_nonconvex_problem_has_no_conditions_as_cvxpy_objects():
    conditions = duality.kkt(cp.Problem(cp.Maximize(cp.sum_squares(x)), [x <= 1]))
    for use in (lambda c: c.constraints, lambda c: c.multiplier(0), lambda c: c.with_binaries(9)):
        with pytest.raises(duality.DualityError, match="concave"):
            use(conditions)
    with pytest.raises(duality.DualityError, match="cannot be written: it has a cone"):
        str(duality.kkt(cp.Problem(cp.Maximize(cp.lambda_max(X)), [X << np.eye(2)])))


def test_the_document_has_the_conditions_and_the_points_or_why_it_has_none():
    assert_all_typeset(kkt_document(TYPED))
    assert "x + y² ≤ 3  x = 2, y = 1  α = 3/2, β = 1/2" in to_text(kkt_document(TYPED))
    cone = to_text(kkt_document(cp.Problem(cp.Minimize(cp.trace(X)), [X >> 0])))
    assert "Λ ⪰ 0" in cone and "cannot be listed: it has a cone constraint" in cone


def test_a_bilevel_model_needs_no_sympy():
    code = (
        "import sys, cvxpy as cp, duality; y = cp.Variable();"
        "duality.kkt(cp.Problem(cp.Minimize(y), [y >= 1])).with_binaries(9);"
        "assert 'sympy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
