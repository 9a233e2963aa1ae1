"""The checker of trees accepts proofs that were worked by hand, and no forgery of them."""

import copy
import json
import math
import os
import random
from fractions import Fraction as F
from functools import cache

import cvxpy as cp
import pytest

import duality
from duality.judge.proof.checker import Invalid, Malformed, read_json
from duality.judge.proof.tree.program import read_program
from duality.judge.proof.tree.proof_file import WITNESSES, bound_from, combined, examine

REAL, WHOLE, NONE = ["real", [], []], ["integer", [], []], [[], []]
SQUARE = ["power", [0], ["2"]]


def program(columns, objective, *rows, domain=()):
    def listed(rows):
        return [[[[j, str(v)] for j, v in a.items()], kind, str(b)] for a, kind, b in rows]

    cost = [[j, str(v)] for j, v in objective.items()]
    parts = {"columns": columns, "objective": cost, "rows": listed(rows), "domain": listed(domain)}
    return read_program({"sense": "minimize", "constant": "0", **parts})


def within(j, low, high):
    return ({j: -1}, "<=", -low), ({j: 1}, "<=", high)


def tree(*steps, cutoff=None, columns=(), identities=()):
    parts = {"columns": list(columns), "identities": list(identities), "steps": list(steps)}
    return {**parts, "cutoff": cutoff}


def point(values, free=(), equations=(), radius="0"):
    listed = [[j, v] for j, v in values.items()]
    return {"values": listed, "free": list(free), "equations": list(equations), "radius": radius}


#: min −x² on [−1, 2], which is −4; and min k with 2k − x >= 1 for x >= 0, which is 1.
CAP = program([REAL, SQUARE], {1: -1}, *within(0, -1, 2))
ODD = program([WHOLE, REAL], {0: 1}, ({0: -2, 1: 1}, "<=", -1), ({1: -1}, "<=", 0))
#: min x with x² = 2 and x >= 0; min x⁴ − 2x² with x = 1/2; and min xy with x + y >= 3 in [1, 2]².
ROOT = program([REAL, SQUARE], {0: 1}, ({1: 1}, "=", 2), ({0: -1}, "<=", 0))
WELL = program([REAL, SQUARE, ["power", [0], ["4"]]], {2: 1, 1: -2}, ({0: 1}, "=", "1/2"))
AREA = program(
    [REAL, REAL, ["product", [0, 1], []]],
    {2: 1},
    ({0: -1, 1: -1}, "<=", -3),
    *(*within(0, 1, 2), *within(1, 1, 2)),
)
#: x⁴ − 2x² = (x² − 1)² − 1, in columns 3 and 4.
SQUARED = {
    "columns": [["sum", [1], ["1", "-1"]], ["power", [3], ["2"]]],
    "identities": [[[[4, "1"], [2, "-1"], [1, "2"]], "1"]],
}
WELL_STEPS = ["column", 4, [[4, ">=", 0.0]]], ["bound", [[[1, -1.0]], []]]
ROOT_2 = "14142135623731/10000000000000"

HONEST = {
    "chord": (CAP, "tree", tree(["column", 1, [[1, "<=", 4.0]]], ["bound", NONE]), -4),
    "McCormick": (AREA, "tree", tree(["bound", [[[1, -1.0]], [[2, 1.0, 1.0, 1.0]]]]), 2),
    "whole split": (
        ODD,
        "tree",
        tree(["split", 0, 0.0], ["infeasible", [[[1, -1.0]], []]], ["bound", NONE]),
        1,
    ),
    "rounded limit": (
        ODD,
        "tree",
        tree(["rows", [[[1, -1.0]], []], [[0, ">=", 1.0]]], ["bound", NONE]),
        1,
    ),
    "cutoff": (
        CAP,
        "tree",
        tree(["rows", [[[0, -1.0]], []], [[1, ">=", 5.0]]], ["empty", 1], cutoff="-5"),
        -5,
    ),
    "point": (CAP, "point", point({0: "2"}), -4),
    "box": (ROOT, "point", point({0: ROOT_2}, [0], [0], "1/1000000000"), 2**0.5),
    "multipliers": (WELL, "dual", {"multipliers": [], "tree": tree(*WELL_STEPS, **SQUARED)}, -1),
    "mixture": (WELL, "mixture", {"points": [[[0, "-1"]], [[0, "1"]]], "equations": [0]}, -1),
    "ray": (CAP, "ray", {"start": [], "direction": [[0, "1"]]}, -math.inf),
    "descent": (
        program([REAL, SQUARE], {1: -1}),
        "descent",
        {"start": [], "direction": [[0, "1"]]},
        -math.inf,
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_a_proof_by_hand_gives_its_bound(name):
    p, kind, witness, bound = HONEST[name]
    assert bound_from(p, kind, witness) == pytest.approx(bound, abs=2e-9)


FORGED = {
    "leaves a box open": (CAP, "tree", tree(["split", 0, 0.0], ["bound", NONE])),
    "after the last box": (CAP, "tree", tree(["bound", NONE], ["bound", NONE])),
    "column 1 does not follow": (
        CAP,
        "tree",
        tree(["column", 1, [[1, "<=", 3.99]]], ["bound", NONE]),
    ),
    "column 0 does not follow": (
        ODD,
        "tree",
        tree(["rows", [[[1, -1.0]], []], [[0, ">=", 2.0]]], ["bound", NONE]),
    ),
    "no contradiction": (
        ODD,
        "tree",
        tree(["split", 0, 1.0], ["infeasible", [[[1, -1.0]], []]], ["bound", NONE]),
    ),
    "has a value": (CAP, "tree", tree(["empty", 1])),
    "has no cut": (CAP, "tree", tree(["bound", [[], [[0, 1.0, 1.0, 1.0]]]])),
    "identity is false": (
        WELL,
        "tree",
        tree(["bound", NONE], identities=[[[[2, "1"], [1, "-2"]], "0"]]),
    ),
    "not a polynomial": (CAP, "tree", tree(["bound", NONE], columns=[["log", [0], []]])),
    "violates row 1": (CAP, "point", point({0: "2000000001/1000000000"})),
    "violates row 0": (ROOT, "point", point({0: ROOT_2})),
    "not whole": (ODD, "point", point({0: "1/2"})),
    "not real": (ODD, "point", point({0: "1"}, [0], [0], "1")),
    "undefined": (program([REAL, ["log", [0], []]], {1: 1}), "point", point({})),
    "not shown to hold a point": (ROOT, "point", point({0: "7/5"}, [0], [0], "1/1000")),
    "no regular Jacobian": (ROOT, "point", point({}, [0], [0], "2")),
    "multiplier is negative": (
        CAP,
        "dual",
        {"multipliers": [[0, "-1"]], "tree": tree(["bound", NONE])},
    ),
    "weight is negative": (WELL, "mixture", {"points": [[[0, "2"]], [[0, "1"]]], "equations": [0]}),
    "mixture violates": (WELL, "mixture", {"points": [[[0, "1"]]], "equations": []}),
    "do not determine": (WELL, "mixture", {"points": [[[0, "1"]], [[0, "1"]]], "equations": [0]}),
    "outside the domain": (
        program([REAL], {0: 1}, domain=within(0, 0, 1)),
        "mixture",
        {"points": [[[0, "-1"]]], "equations": []},
    ),
    "does not fall": (WELL, "ray", {"start": [], "direction": [[0, "1"]]}),
    "a row stops": (ROOT, "ray", {"start": [], "direction": [[0, "-1"]]}),
    "row stops the ray": (CAP, "descent", {"start": [], "direction": [[0, "1"]]}),
}


@pytest.mark.parametrize("complaint", FORGED)
def test_a_forged_witness_is_rejected(complaint):
    with pytest.raises(Invalid, match=complaint):
        bound_from(*FORGED[complaint])


def test_a_cut_is_rebuilt_from_the_box():
    """xy >= 2x + 2y − 4 holds in the box, and gives 2. With the slopes 1.5 the range gives less."""
    for slope, bound in (2.0, 2), (1.5, 2), (3.0, 1):
        steps = tree(["bound", [[[1, -slope]], [[2, 1.0, slope, slope]]]])
        assert bound_from(AREA, "tree", steps) == bound


def typed(f, *rows):
    return duality.SymbolicProblem(minimize=f, subject_to=list(rows))


def knapsack():
    z = cp.Variable(4, boolean=True)
    return cp.Problem(cp.Maximize([8, 11, 6, 4] @ z), [[5, 7, 4, 3] @ z <= 14])


#: Each with p* and d*, from a calculation by hand.
KNOWN = {
    "well": (lambda: typed("x^4 - 2x^2", "x == 1/2"), F(-7, 16), -1),
    "wave": (lambda: typed("sin(x) + x/2", "x >= 0", "x <= 6"), 0, -1),
    "hyperbola": (lambda: typed("x^2 + y^2", "x*y >= 1"), 2, 2),
    "bilinear": (lambda: typed("-x*y", "x + 2y <= 4", "x >= 0", "y >= 0"), -2, -math.inf),
    "curves": (
        lambda: typed(
            "log(x) + sqrt(y) + abs(x - 1)*exp(y)", "1 <= x <= 3", "x + y >= 2", "0 <= y <= 1"
        ),
        1,
        -math.inf,
    ),
    "circle": (lambda: typed("x^3", "x^2 + y^2 == 4", "y^2 == 3"), -1, -math.inf),
    "knapsack": (knapsack, 21, 22),
}


@cache
def saved(name):
    return duality.prove(KNOWN[name][0]())._json()


@pytest.mark.parametrize("name", KNOWN)
def test_a_saved_proof_encloses_the_optimum(name):
    _, primal, dual = KNOWN[name]
    _, _, bounds = examine(read_json(saved(name).encode()))
    assert bounds.lower <= primal <= bounds.upper < bounds.lower + 1e-6
    assert bounds.dual_lower <= dual <= bounds.dual_upper


@pytest.mark.parametrize("key", ["lower", "upper", "dual_lower", "dual_upper"])
def test_a_file_may_claim_no_more_than_its_witnesses_show(key):
    data = json.loads(saved("well"))
    data[key] = str(F(data[key]) + F(1 if key.endswith("lower") else -1, 10**30))
    with pytest.raises(Invalid, match=f"establish the {key.replace('_', ' ')} bound"):
        examine(data)


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, list | dict):
            yield from places(child)


def edit(rng, node, key):
    value = node[key]
    if isinstance(value, list) and value:
        k = rng.randrange(len(value))
        value[k : k + 1] = rng.choice([[], [value[k]] * 2, [copy.deepcopy(rng.choice(value))]])
    elif isinstance(value, int):
        node[key] = value + rng.choice([-1, 1])
    elif value in ("<=", ">="):
        node[key] = "<=" if value == ">=" else ">="
    elif isinstance(value, float) or (isinstance(value, str) and value[-1].isdigit()):
        step = rng.choice([-1, 1]) * F(10) ** rng.randint(-9, 1)
        node[key] = str(rng.choice([F(value) * (1 + step), F(value) + step, -F(value), 0]))
    else:
        node[key] = rng.choice([None, "0", "bound", "infeasible", "empty", "product", []])


@pytest.mark.parametrize("name", KNOWN)
def test_no_edit_of_a_real_proof_gives_a_false_bound(name):
    """With DUALITY_EXAMPLES at 100 or more, there are 3,500 edits in all."""
    (_, primal, dual), data, rng = KNOWN[name], json.loads(saved(name)), random.Random(name)
    p, outcomes = read_program(data["problem"]), set()
    kinds = [kind for kind in WITNESSES if data["witnesses"][kind]]
    for _ in range(500 if int(os.environ.get("DUALITY_EXAMPLES", 0)) >= 100 else 40):
        witness = copy.deepcopy(data["witnesses"][kind := rng.choice(kinds)])
        for _ in range(rng.randint(1, 2)):
            edit(rng, *rng.choice([*places(witness)]))
        try:
            bounds = combined({kind: bound_from(p.minimizing(), kind, witness)}, p.sense)
        except (Invalid, Malformed):
            outcomes.add("rejected")
            continue
        outcomes.add("accepted")
        assert bounds.lower <= primal <= bounds.upper, witness
        assert bounds.dual_lower <= dual <= bounds.dual_upper, witness
    assert len(outcomes) == 2
