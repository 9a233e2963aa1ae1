"""The checker, against changed proofs. The truth comes from enumeration in Python's Fractions."""

import itertools
import json
import math
from decimal import Decimal, localcontext
from fractions import Fraction as F
from functools import cache
from unittest import mock

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mutations import changed, changes

import duality
from duality.judge.proof.checker import Invalid, Malformed, check
from duality.search.exact.iterative_refinement import vertex
from duality.search.exact.simplex import simplex
from duality.svm.svm_proofs import exact_svm, prove_svm

INF = math.inf


def solutions(matrix, right):
    """The one solution of a square system, or none."""
    rows = [[*map(F, line), F(b)] for line, b in zip(matrix, right, strict=True)]
    for k in range(len(rows)):
        rows[k:] = sorted(rows[k:], key=lambda line: line[k] == 0)
        if rows[k][k] == 0:
            return []
        top = [entry / rows[k][k] for entry in rows[k]]
        rows = [[a - line[k] * b for a, b in zip(line, top, strict=True)] for line in rows]
        rows[k] = top
    return [[line[-1] for line in rows]]


def least_in_box(H, c, rows, reach):
    """The global minimum of ½xᵀHx + c·x, convex or not: it is stationary on some face."""
    n, best = len(c), INF
    rows = rows + [(s * np.eye(n, dtype=object)[j], "<=", reach) for j in range(n) for s in (1, -1)]
    for face in (f for size in range(n + 1) for f in itertools.combinations(rows, size)):
        matrix = [[*H[j], *(a[j] for a, _, _ in face)] for j in range(n)]
        matrix += [[*a, *[0] * len(face)] for a, _, _ in face]
        for found in solutions(matrix, [*-c, *(b for _, _, b in face)]):
            x = np.array(found[:n], dtype=object)
            if all(a @ x == b if relation == "=" else a @ x <= b for a, relation, b in rows):
                best = min(best, x @ H @ x / 2 + c @ x)
    return best


def infimum(H, c, rows):
    """The boxes are far beyond any vertex that the tests' numbers can make."""
    near, far = (least_in_box(H, c, rows, F(10) ** digits) for digits in (150, 160))
    return near if near == far else -INF


def dense(pairs, n):
    return np.array([F(dict(pairs).get(j, 0)) for j in range(n)], dtype=object)


def program_optimum(p):
    n, sign = p["variables"], 1 if p["sense"] == "minimize" else -1
    terms = np.array([dense(dict(p["quadratic"]).get(i, []), n) for i in range(n)])
    rows = [(dense(a, n), relation, F(b)) for a, relation, b in p["rows"]]
    lowest = infimum(sign * (terms + terms.T), sign * dense(p["linear"], n), rows)
    return sign * lowest + F(p["constant"])


def svm_optimum(p):
    """By the dual, which has the same optimum. RBF values are taken to 100 digits."""
    X, y, gamma = [dense(x, 9) for x in p["points"]], p["labels"], F(p["gamma"])

    def kernel(a, b):
        if p["kernel"] != "rbf":
            return (
                a @ b if p["kernel"] == "linear" else (gamma * a @ b + F(p["coef0"])) ** p["degree"]
            )
        with localcontext(prec=100):
            power = gamma * (a - b) @ (a - b)
            return F((-Decimal(power.numerator) / power.denominator).exp())

    n, unit = len(y), np.eye(len(y), dtype=object)
    H = np.array([[y[i] * y[j] * kernel(X[i], X[j]) for j in range(n)] for i in range(n)])
    rows = [(-unit[i], "<=", 0) for i in range(n)] + [(np.array(y, object), "=", 0)] * p[
        "intercept"
    ]
    rows += [(unit[i], "<=", F(price)) for i, price in enumerate(p["prices"] or [])]
    return -infimum(H, -np.ones(n, dtype=object), rows)


@cache
def optimum(text):
    problem = json.loads(text)
    return (svm_optimum if problem["kind"] == "svm" else program_optimum)(problem)


@cache
def proof(name):
    x, twice = cp.Variable(2), np.array([[1, 2], [2, 5]])
    programs = {
        "lp": (cp.Maximize(x[0] + 2 * x[1] + 1), [x >= 0, x[0] + 3 * x[1] <= 2, x[0] == 1]),
        "qp": (cp.Minimize(cp.quad_form(x, twice) - x[0]), [x[1] >= 1]),
        "singular": (cp.Minimize(cp.quad_form(x, np.array([[1, 2], [2, 4]]))), [x >= 1]),
        "infeasible": (cp.Minimize(x[0]), [x >= 1, cp.sum(x) <= 1]),
        "unbounded": (cp.Minimize(x[0] ** 2 - x[1]), [x[1] >= x[0]]),
    }
    if name in programs:
        return duality.prove(cp.Problem(*programs[name]))._json()
    X, y, options = {
        "soft": ([[1], [2]], [0, 1], {"C": 1.0}),
        "hard": ([[1], [3]], [0, 1], {"C": INF}),
        "overlap": ([[1], [2]], [0, 1], {"C": INF, "fit_intercept": False}),
        "poly": ([[1], [2]], [0, 1], {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}),
        "rbf": ([[1], [2]], [0, 1], {"C": INF, "kernel": "rbf", "gamma": 0.5}),
    }[name]
    report = duality.svm.verify(X, y, solver="CLARABEL", **options)
    return prove_svm(exact_svm(X, y, options), report)._json()


NAMES = [
    "lp",
    "qp",
    "singular",
    "infeasible",
    "unbounded",
    "soft",
    "hard",
    "overlap",
    "poly",
    "rbf",
]


def is_accepted(data):
    """And if it is, its claim must be true."""
    try:
        check(json.dumps(data).encode())
    except (Invalid, Malformed):
        return False
    lower, upper = (float(b) if "inf" in b else F(b) for b in (data["lower"], data["upper"]))
    assert lower <= optimum(json.dumps(data["problem"])) <= upper, data
    return True


@pytest.mark.parametrize("name", NAMES)
def test_every_single_change_is_rejected_or_still_true(name):
    data = json.loads(proof(name))
    assert is_accepted(data) and (data["lower"], data["upper"]) != ("-inf", "inf")
    assert {is_accepted(changed(data, *change)) for change in changes(data)} == {True, False}


@given(st.sampled_from(NAMES), st.integers(2, 4), st.randoms(use_true_random=False))
def test_several_changes_are_rejected_or_still_true(name, count, random):
    """Most changes are fatal, so each is chosen among a few for one that the checker accepts."""
    data = json.loads(proof(name))
    for _ in range(count):
        tried = [changed(data, *change) for change in random.sample(list(changes(data)), 4)]
        data = next(filter(is_accepted, tried), tried[0])


@pytest.mark.parametrize("method", [vertex, simplex])
@settings(max_examples=settings.default.max_examples // 2)
@given(st.lists(st.integers(-3, 3), min_size=14, max_size=14), st.booleans(), st.booleans())
def test_prove_finds_the_optimum_that_enumeration_does(method, numbers, is_quadratic, has_equality):
    x, rows = cp.Variable(2), np.reshape(numbers[2:], (4, 3)) / 10
    sides = [(row[:2] @ x, row[2]) for row in rows]
    constraints = [a == b if has_equality and not i else a <= b for i, (a, b) in enumerate(sides)]
    objective = np.array(numbers[:2]) @ x + is_quadratic * x[0] ** 2
    with mock.patch("duality.search.exact.qp_witnesses.vertex", method):
        found = duality.prove(cp.Problem(cp.Minimize(objective), constraints))
    true = optimum(json.dumps(json.loads(found._json())["problem"]))
    assert found.lower <= true <= found.upper and not found.reasons
    assert found.lower == found.upper or (is_quadratic and found.upper - found.lower < 1e-9)


def program(lower="-inf", upper="inf", linear=(), quadratic=(), rows=(), **witnesses):
    problem = {"kind": "program", "sense": "minimize", "variables": 2, "constant": "0"}
    problem |= {"linear": linear, "quadratic": quadratic, "rows": rows}
    witnesses = dict.fromkeys(("point", "ray", "dual", "farkas")) | witnesses
    head = {"format": "duality-proof", "version": 1, "lower": lower, "upper": upper}
    return head | {"problem": problem, "witnesses": witnesses}


def dual(multipliers=(), scales=(), squares=()):
    return {"point": [], "multipliers": multipliers, "scales": scales, "squares": squares}


def svm(name, lower="-inf", problem=(), upper="inf", **witnesses):
    data = json.loads(proof(name)) | {"lower": lower, "upper": upper}
    data["problem"].update(problem)
    data["witnesses"] = {"weights": None, "intercept": "0", "alpha": None, "overlap": None}
    data["witnesses"] |= witnesses
    return data


def pairs(*values):
    return [[j, str(value)] for j, value in enumerate(values)]


X, MINUS, SADDLE = pairs(1), pairs(-1), [[0, pairs(0, 1)]]
#: Each makes a false claim, and passes every test but the one that is named.
FORGERIES = {
    "violates row 0": lambda: program(upper="0", rows=[[X, "=", "1"]], point=[]),
    "needs a feasible": lambda: program(upper="-inf", linear=MINUS, rows=[[[], "=", "1"]], ray=X),
    "leaves row 0": lambda: program("-inf", "-inf", MINUS, rows=[[X, "<=", "1"]], point=[], ray=X),
    "bounded on the ray": lambda: program("-inf", "-inf", MINUS, [[0, X]], point=[], ray=X),
    "objective is bounded": lambda: program(upper="-inf", point=[], ray=X),
    "row 0 is negative": lambda: program("1", linear=X, rows=[[X, "<=", "1"]], dual=dual(MINUS)),
    "not stationary": lambda: program("0", linear=X, dual=dual()),
    "convexity": lambda: program("0", quadratic=SADDLE, dual=dual()),
    "scale": lambda: program("0", quadratic=SADDLE, dual=dual(scales=pairs(-1, -1))),
    "weight": lambda: program("0", quadratic=[[0, MINUS]], dual=dual(squares=[[["-2", X]]])),
    "no contradiction": lambda: program("inf", rows=[[X, "<=", "-1"]], farkas=X),
    "Farkas": lambda: program("inf", farkas=[]),
    "no intercept": lambda: svm("overlap", upper="2", weights=pairs(2), intercept="-3"),
    "inside the hard": lambda: svm("hard", upper="0", weights=[]),
    "above C": lambda: svm("soft", "2", alpha=pairs(2, 2)),
    "is not 0": lambda: svm("hard", "2", alpha=pairs(3, 1)),
    "multiplier is negative": lambda: svm(
        "hard", "inf", {"labels": [1, 1], "intercept": False}, overlap=pairs(3, -1)
    ),
    "soft margin": lambda: svm("overlap", "inf", {"prices": ["1", "1"]}, overlap=pairs(2, 1)),
    "does not cancel": lambda: svm("rbf", "inf", {"gamma": f"1/{10**80}"}, overlap=pairs(1, 1)),
    "overlap does not": lambda: svm("hard", "inf", overlap=[]),
}


@pytest.mark.parametrize("words", FORGERIES)
def test_each_test_stops_a_forgery(words):
    with pytest.raises(Invalid, match=words):
        check(json.dumps(FORGERIES[words]()).encode())


GOOD = json.dumps(program("0", "0", X, rows=[[MINUS, "<=", "0"]], point=[], dual=dual(X)))
DAMAGE = [
    *(
        ('"version": 1', f'"version": {v}')
        for v in ("2", "3", "true", "1.0", '"1"', "NaN", "9" * 5000)
    ),
    *(('"lower": "0"', f'"lower": {v}') for v in ("0", '"nan"', '"1/0"', '"1/-2"', '"0.5"', "[]")),
    *(('"lower": "0"', f'"lower": "{v}"') for v in ("1e999999999", "٣", "1\\n", "1" * 300_000)),
    *(("[[0, ", f"[[{v}, ") for v in ("-1", "2", "false", '"0"', "1e9", '0, "1"], [0')),
    ('"lower": "0"', '"lower": "5", "lower": "0"'),
    ('"lower": "0"', '"lower": "0", "remark": "optimal"'),
    ('"constant": "0"', '"constant": "inf"'),
    ('"<="', '">="'),
    ('"ray": null, ', ""),
    *((GOOD, text) for text in ("", "[]", "[" * 100_000, GOOD[:-1], "\0\udcff")),
]


@pytest.mark.parametrize(("old", "new"), DAMAGE, ids=range(len(DAMAGE)))
def test_a_malformed_file_is_told_from_a_false_one(old, new):
    assert check(GOOD.encode())[1:] == (0, 0)
    with pytest.raises(Malformed):
        check(GOOD.replace(old, new, 1).encode(errors="surrogateescape"))


def test_sizes_cost_nothing_until_they_are_used():
    assert check(GOOD.replace('"variables": 2', f'"variables": {10**17}').encode())[1:] == (0, 0)
    long = GOOD.replace('"upper": "0"', f'"upper": "1{"0" * 5000}"')
    assert check(long.encode())[2] == 10**5000
    wide = program(dual=dual(squares=[[["1", pairs(*[1] * 5000)]]]))
    wide["problem"]["variables"] = 5000
    with pytest.raises(Malformed, match="too large"):
        check(json.dumps(wide).encode())


@pytest.mark.parametrize("change", [{"coef0": "-1"}, {"gamma": "-1"}, {"degree": 10**9}])
def test_a_kernel_that_may_not_be_one_is_malformed(change):
    with pytest.raises(Malformed):
        check(json.dumps(svm("poly", problem=change)).encode())
