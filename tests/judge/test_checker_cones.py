"""The checker's cones, against changed proofs. The truth is in Fractions and 80-digit Decimals."""

import itertools
import json
from decimal import Decimal, localcontext
from fractions import Fraction as F
from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from flint import fmpq
from mutations import KINDS, changed, changes

from duality.judge.proof.checker import Cone, Invalid, Malformed, check, is_in_cone, is_in_dual
from duality.runtime.deadline import Deadline
from duality.search.exact.prover import exact_problem, prove_program


def log(value):
    with localcontext(prec=80):
        return F((Decimal(value.numerator) / value.denominator).ln())


def contains(kind, s, share):
    if kind == "second-order":
        return s[0] >= 0 and s[0] ** 2 >= sum(each**2 for each in s[1:])
    if kind == "exponential":
        x, y, z = s
        return z > 0 and x / y <= log(z / y) if y > 0 else y == 0 and x <= 0 <= z
    if kind == "power":
        x, y, z = s
        if min(x, y) <= 0 or z == 0:
            return min(x, y) >= 0 and z == 0
        return share * log(x / abs(z)) + (1 - share) * log(y / abs(z)) >= 0
    a, b, c = s
    if kind == "products":
        return c == 1 and a == b * b
    return a >= 0 and c >= 0 and a * c >= b * b


def is_feasible(p, x):
    def slack(a, b):
        return F(b) - sum(F(entry) * x.get(j, 0) for j, entry in a)

    rows = all(slack(a, b) == 0 if r == "=" else slack(a, b) >= 0 for a, r, b in p["rows"])
    return rows and all(
        contains(kind, [slack(*row) for row in own], F(share)) for kind, own, share in p["cones"]
    )


def value(p, x):
    return F(p["constant"]) + sum(F(entry) * x.get(j, 0) for j, entry in p["linear"])


def probes(p, claims):
    """Points of one variable: a grid, and those whose values just pass a claimed bound."""
    slope = F(dict(p["linear"]).get(0, 0)) or 1
    near = [(c - F(p["constant"])) / slope + s * F(1, 10**40) for c in claims for s in (-1, 1)]
    for x in (*near, *(F(k, 2) for k in range(-8, 9)), F(10**6), F(-(10**6))):
        yield {0: x, 1: x * x}


def is_accepted(data):
    """And if it is, its claim must be true."""
    try:
        check(json.dumps(data).encode())
    except (Invalid, Malformed):
        return False
    p, witnesses = data["problem"], data["witnesses"]
    lower, upper = (float(b) if "inf" in b else F(b) for b in (data["lower"], data["upper"]))
    sign = 1 if p["sense"] == "minimize" else -1
    floor, reached = (lower, upper) if sign > 0 else (-upper, -lower)
    claims = [each for each in (lower, upper) if isinstance(each, F)]
    for x in probes(p, claims):
        assert sign * value(p, x) >= floor or not is_feasible(p, x), data
    if reached < np.inf:
        x = {j: F(entry) for j, entry in witnesses["point"]}
        if witnesses["ray"]:
            x = {j: x.get(j, 0) + 10**50 * F(dict(witnesses["ray"]).get(j, 0)) for j in range(3)}
        assert is_feasible(p, x) and sign * value(p, x) <= max(reached, -(10**15)), data
    return True


@cache
def proof(name):
    x, one = cp.Variable(), cp.Constant(1)
    matrix = cp.bmat([[x, 1], [1, 2 * x]])
    goal, constraints = {
        "second-order": (cp.Minimize(x), [cp.SOC(x, cp.Constant(np.ones(2)))]),
        "exponential": (cp.Maximize(x), [cp.ExpCone(x, one, 2 * one)]),
        "power": (cp.Minimize(x), [cp.PowCone3D(x, 2 * one, 3 * one, 0.25)]),
        "semidefinite": (cp.Minimize(x), [matrix >> 0]),
        "singular": (cp.Minimize(x), [x * np.array([[1, 2], [2, 4]]) >> 0, x >= 1]),
        "infeasible": (cp.Minimize(x), [matrix >> 0, x <= 0]),
        "unbounded": (cp.Maximize(x), [x * np.array([[1, 2], [2, 5]]) >> np.eye(2)]),
        "products": (cp.Minimize(x), [x * x == 1]),
    }[name]
    problem, guess = cp.Problem(goal, constraints), {x.id: -1.0}
    return prove_program(exact_problem(problem), Deadline(), guess)[0]._json()


@pytest.mark.parametrize("name", [*KINDS, "singular", "infeasible", "unbounded"])
def test_every_single_change_is_rejected_or_still_true(name):
    data = json.loads(proof(name))
    assert is_accepted(data) and (data["lower"], data["upper"]) != ("-inf", "inf")
    assert {is_accepted(changed(data, *change)) for change in changes(data)} == {True, False}


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_accepted_is_in_the_cone_and_pairs_with_its_dual(kind):
    cone = Cone(kind, [], fmpq(1, 4) if kind == "power" else fmpq(0))
    grid = list(itertools.product((-3, -1, 0, 1, 2, 5), repeat=3))
    bases = [None, [{0: fmpq(1)}, {0: fmpq(-1), 1: fmpq(2)}], [{0: fmpq(1)}, {0: fmpq(1)}]]
    inside, dual = (
        [s for s in grid if any(test(cone, [*map(fmpq, s)], basis) for basis in bases)]
        for test in (is_in_cone, is_in_dual)
    )
    assert len(inside) > 2 and all(contains(kind, [*map(F, s)], F(1, 4)) for s in inside)
    assert len(dual) > 10 and (np.array(inside) @ np.array(dual).T).min() >= 0


def test_a_nonconvex_set_has_no_rays():
    """The point and the direction are both of the form uuᵀ, but their sum does not end in 1."""
    data = json.loads(proof("products")) | {"lower": "-inf", "upper": "-inf"}
    rows = [[[[1, "-1"]], "0"], [[[0, "-1"]], "0"], [[[2, "-1"]], "0"]]
    data["problem"] |= {"variables": 3, "linear": [[2, "-1"]], "rows": []}
    data["problem"]["cones"] = [["products", rows, "0"]]
    data["witnesses"] |= {"point": [[2, "1"]], "ray": [[2, "1"]], "dual": None}
    with pytest.raises(Invalid, match="leaves cone 0"):
        check(json.dumps(data).encode())


@pytest.mark.parametrize(
    ("name", "path", "wrong", "words"),
    [
        ("power", ("problem", "cones", 0, 2), "1", "wrong share"),
        ("exponential", ("problem", "cones", 0, 2), "1/2", "wrong share"),
        ("semidefinite", ("problem", "cones", 0, 1), [[[], "1"]] * 2, "wrong size"),
        ("second-order", ("problem", "cones", 0, 1), [], "wrong size"),
        ("semidefinite", ("witnesses", "bases", "point"), [[0, [[[0, "1"]]]]], "each row"),
        ("semidefinite", ("reading",), "exact", '"float" or "decimal"'),
        ("semidefinite", ("version",), 1, "expected just"),
    ],
)
def test_a_misshapen_cone_is_malformed(name, path, wrong, words):
    with pytest.raises(Malformed, match=words):
        check(json.dumps(changed(json.loads(proof(name)), path, wrong)).encode())
