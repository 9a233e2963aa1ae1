"""Duals in terms of conjugates: their text, their truth, and the refusal of every number."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from printed import assert_printed_truly, solve

import duality
from duality import ConvexFunction, DualityError
from duality.derive.rules import RULES
from duality.model.abstract_functions import Applied, Conjugated, standing_in
from duality.report.output.terminal import to_text

f, g, *fs = map(ConvexFunction, ("f", "g", "f1", "f2", "f3"))
x, y, t = cp.Variable(3, name="x"), cp.Variable(2, name="y"), cp.Variable(name="t")
X = cp.Variable((2, 2), PSD=True, name="X")
A = cp.Constant(np.array([[1.0, 2, -1], [0, 1, 3]]), name="A")
b = cp.Constant(np.array([1.0, -2]), name="b")
weight = cp.Parameter(nonneg=True, name="lambda", value=0.7)


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), constraints)


CASES = {
    "−f*(−Aᵀu) − g*(u)": least(f(x) + g(A @ x)),
    "f*(−Aᵀu) + g*(u)": cp.Problem(cp.Maximize(-f(x) - g(A @ x))),
    "bᵀν − f*(Aᵀν)": least(f(x), A @ x == b),
    "−bᵀα − f*(−Aᵀα)": least(f(x), A @ x <= b),
    "bᵀu − 2f*(½Aᵀu) − λg*(−u/λ)": least(2 * f(x) + weight * g(A @ x - b)),
    "−f*(−u)": least(f(x) + cp.norm1(x)),
    "−Σᵢ₌₁³ fᵢ*(uᵢ)": least(sum(each(x) for each in fs)),
    "−2f*(u)": least(f(x) + f(-x)),
    "−α − f*(−u) − αg*(u/α)": least(f(x), g(x) <= 1),
    "−f*(−Aᵀβ, β)": least(f(x, y), A @ x == y),
    "ν − f*(U)": least(f(X), cp.trace(X) == 1),
}


@pytest.mark.filterwarnings("ignore:You are solving a parameterized problem")
@pytest.mark.parametrize("objective", CASES)
def test_the_dual_reads_as_by_hand_and_is_true(objective):
    """With a quadratic for each function, the printed dual has the primal's optimum."""
    problem = CASES[objective]
    assert str(duality.dualize(problem)).splitlines()[0].split(None, 1)[1] == objective
    sense = 1 if isinstance(problem.objective, cp.Minimize) else -1
    optimum, _ = solve(problem.objective.expr, sense, problem.constraints)
    with standing_in():
        assert_printed_truly(problem, optimum)


def test_the_conjugate_and_the_assumption_are_stated():
    dual = duality.dualize(least(f(x), g(x) <= t, t <= 1))
    document = " ".join(to_text(dual._document("")).partition("KKT")[0].split()).replace(" :", ":")
    for text in str(dual), document:
        assert "f*: the conjugate of f" in text and "g: a closed, proper, convex function" in text
        assert "at t = 0, t·g*(y/t) is the supremum" in text
    assert "f^{*}" in dual.latex() and r"\text{the conjugate of } f" in dual.latex()
    assert "fᵢ*: the conjugate of fᵢ" in str(duality.dualize(CASES["−Σᵢ₌₁³ fᵢ*(uᵢ)"]))


@pytest.mark.parametrize("fault", ["sign", "weight", "function"])
def test_the_guard_catches_a_wrong_conjugate(fault, monkeypatch):
    def wrong(atom, w, rule=RULES[Applied]):
        found = rule(atom, w)
        head, w, u = found.penalty.args
        args = {"sign": (head, w, -u), "weight": (head, 1, u), "function": (g(x).args[0], w, u)}
        return replace(found, penalty=Conjugated(*args[fault]))

    monkeypatch.setitem(RULES, Applied, wrong)
    with pytest.raises(DualityError, match="the conjugate of f"):
        duality.dualize(least(2 * f(x), A @ x == b))


def test_no_number_comes_from_the_stand_in():
    problem, point = least(f(x), x >= 1, x <= 3), {x: np.ones(3)}
    L = duality.Lagrangian(problem, keep=[1])
    assert str(L).startswith("L(x, α) = f(x) + αᵀ(1 − x)")
    for attempt in (
        problem.solve,
        duality.dualize(problem).problem.solve,
        lambda: f(b).value,
        lambda: duality.verify(problem),
        lambda: duality.check(problem, point),
        lambda: duality.prove(problem),
        lambda: duality.sensitivity(problem),
        lambda: duality.compare(problem),
        lambda: L.value(point, [np.ones(3)]),
        lambda: L.dual_function([np.ones(3)]),
        lambda: L.minimize([np.ones(3)]),
        L.maximize,
    ):
        with pytest.raises(DualityError, match="f is an abstract function, with no formula"):
            attempt()


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: duality.dualize(cp.Problem(cp.Maximize(f(x)))), r"f\(x\) is convex"),
        (lambda: duality.dualize(least(f(cp.abs(x)))), "neither convex nor concave"),
        (lambda: duality.dualize(least(0 * f(x) + g(x))), "f has the weight 0"),
        (lambda: ConvexFunction(""), "a letter in it"),
        (f, "at least one argument"),
        (lambda: f([t, t]), "not a list"),
    ],
)
def test_refusals(attempt, words):
    with pytest.raises(DualityError, match=words):
        attempt()
