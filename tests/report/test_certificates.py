"""A proof's witnesses in the user's terms. Each is checked here in fractions."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
import sympy

import duality

a, b = cp.Variable(name="a"), cp.Variable(name="b")


def gradient_descent(N):
    """The worst f(x_N) − f* of N unit steps, as Drori and Teboulle's SDP. It is 1/(4N + 2)."""
    unit, values = np.eye(N + 2, dtype=int), np.eye(N + 2, N + 1, dtype=int)
    g = [*unit[1:], 0 * unit[0]]
    x = [unit[0] - sum(g[:k], 0 * unit[0]) for k in range(N + 1)] + [0 * unit[0]]
    G, F = cp.Variable((N + 2, N + 2), PSD=True, name="G"), cp.Variable(N + 1, name="F")
    pairs = [(i, j) for i in range(N + 2) for j in range(N + 2) if i != j]
    twice = [2 * np.outer(g[j], x[i] - x[j]) + np.outer(g[i] - g[j], g[i] - g[j]) for i, j in pairs]
    slopes = [values[j] - values[i] for i, j in pairs]
    rows = [s @ F + cp.trace(M @ G) / 2 <= 0 for s, M in zip(slopes, twice, strict=True)]
    return cp.Problem(cp.Maximize(F[N]), [*rows, G[0, 0] <= 1]), slopes, twice


@pytest.mark.parametrize("N", [1, 2, 3])
def test_the_rate_of_gradient_descent_is_read_off_exactly(N):
    problem, slopes, twice = gradient_descent(N)
    proof = duality.prove(problem)
    *weights, rate = map(proof.multiplier, problem.constraints)
    assert proof.lower == proof.upper == rate == proof.point["F"][N] == Fraction(1, 4 * N + 2)
    assert all(each >= 0 and each.denominator < 1000 for each in weights)
    assert list(np.dot(weights, np.array(slopes, object))) == [0] * N + [1]
    rest = sum(w * (M + M.T).astype(object) / 4 for w, M in zip(weights, twice, strict=True))
    rest[0, 0] += rate
    assert sympy.Matrix(rest).is_positive_semidefinite
    assert sympy.Matrix(proof.point["G"]).is_positive_semidefinite
    assert f"The sum is 1/{4 * N + 2} − objective ≥ 0" in " ".join(str(proof).split())


def test_the_written_lines_add_up_to_the_bound():
    rows = [a + 2 * b == 1, a >= 1]
    proof = duality.prove(cp.Problem(cp.Minimize(a**2 + b**2 + b), rows))
    (table,) = [part for part in proof._section().parts if not isinstance(part, str)]
    read = {"−": "-", "²": "^2", "·": "*"}
    lines = (
        (w + "*(" + line[:-4] + ")").translate(str.maketrans(read)) for w, _, line in table.rows
    )
    total = sum(sympy.parse_expr(each.replace("^", "**"), transformations="all") for each in lines)
    assert sympy.expand(total) == sympy.sympify("a**2 + b**2 + b - 1")
    assert [*map(proof.multiplier, rows)] == [Fraction(-1, 2), Fraction(3, 2)]
    assert (proof.point[a], proof.point["b"]) == (1, 0)


def test_cones_have_cvxpys_multipliers():
    x, S = cp.Variable(2), cp.bmat([[a, 1], [1, a]])
    rows = [cp.SOC(b, x), x == np.array([3, 4]), S >> 0]
    proof = duality.prove(cp.Problem(cp.Minimize(a + 5 * b), rows))
    head, body = proof.multiplier(rows[0])
    assert (proof.lower, proof.upper, head.tolist(), body.tolist()) == (26, 26, [5], [-3, -4])
    assert (2 * proof.multiplier(2)).tolist() == [[1, -1], [-1, 1]]


def test_a_contradiction_is_written_out():
    proof = duality.prove(cp.Problem(cp.Minimize(a), [a >= 2, 3 * a <= 3]))
    assert proof.multiplier(0) == 3 * proof.multiplier(1) > 0 and not proof.point
    assert "no point is feasible" in " ".join(str(proof).split())


def test_a_tree_has_a_point_and_no_multipliers():
    n = cp.Variable(integer=True)
    proof = duality.prove(cp.Problem(cp.Minimize(n + a), [2 * n >= 3, 3 * a >= 1]))
    assert (proof.point[n], proof.point[a]) == (2, Fraction(1, 3))
    with pytest.raises(duality.DualityError, match="no multipliers"):
        proof.multiplier(0)
