"""MathOptFormat, CBF, and cones in MPS. Each optimum follows from the cone's definition."""

import gzip
import json
import math

import pytest

import duality


@pytest.fixture
def read(tmp_path):
    def save(name, text):
        data = (text if isinstance(text, str) else json.dumps(text)).encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
        return duality.read(tmp_path / name)

    return save


def optimum(problem):
    report = duality.verify(problem)
    assert report.optimal, report.summary
    return report.primal_value


def affine(constant=0, **terms):
    listed = [{"coefficient": a, "variable": name} for name, a in terms.items()]
    return {"type": "ScalarAffineFunction", "terms": listed, "constant": constant}


def vector(*entries):
    """A name stands for that variable, and a number for itself."""
    named = [(k, each) for k, each in enumerate(entries, 1) if isinstance(each, str)]
    terms = [
        {"output_index": k, "scalar_term": {"coefficient": 1, "variable": v}} for k, v in named
    ]
    constants = [0 if isinstance(each, str) else each for each in entries]
    return {"type": "VectorAffineFunction", "terms": terms, "constants": constants}


def on(function, kind, name=None, **fields):
    function = {"type": "Variable", "name": function} if isinstance(function, str) else function
    return {"function": function, "set": {"type": kind, **fields}} | (
        {"name": name} if name else {}
    )


def mof(sense, objective, *constraints, variables="t"):
    return {
        "version": {"major": 1, "minor": 7},
        "variables": [{"name": name} for name in variables],
        "objective": {"sense": sense, "function": objective},
        "constraints": list(constraints),
    }


@pytest.mark.parametrize(
    ("sense", "entries", "kind", "fields", "value"),
    [
        ("min", ("t", 3, 4), "SecondOrderCone", {}, 5),
        ("min", ("t", 2, 3, 1), "RotatedSecondOrderCone", {}, 2.5),
        ("min", (1, 2, "t"), "ExponentialCone", {}, 2 * math.exp(0.5)),
        ("min", (-2, 1, "t"), "DualExponentialCone", {}, 2 * math.exp(-1.5)),
        ("max", (16, 1, "t"), "PowerCone", {"exponent": 0.25}, 2),
        ("max", (4, 0.75, "t"), "DualPowerCone", {"exponent": 0.25}, 2),
        ("max", ("t", 1, 3, 9), "GeometricMeanCone", {}, 3),
        ("min", ("t", 3, -4), "NormOneCone", {}, 7),
        ("min", ("t", 3, -4), "NormInfinityCone", {}, 4),
        ("min", ("t", 1, -2), "NormCone", {"p": 3}, 9 ** (1 / 3)),
        ("min", ("t", 1, 5, 2, 5), "RelativeEntropyCone", {}, 2 * math.log(2)),
        ("min", (1, 0, 4, 0, 6, "t"), "PositiveSemidefiniteConeTriangle", {"side_dimension": 3}, 9),
        ("max", (1, "t", 2, 9), "PositiveSemidefiniteConeSquare", {"side_dimension": 2}, 2),
        ("max", ("t", 1), "HyperRectangle", {"lower": [None, 0], "upper": [6, 2]}, 6),
        ("max", ("t", -1), "Nonpositives", {"dimension": 2}, 0),
    ],
)
def test_each_set_of_mof(read, sense, entries, kind, fields, value):
    model = mof(sense, affine(t=1), on(vector(*entries), kind, **fields))
    assert optimum(read("a.mof.json", model)) == pytest.approx(value, abs=1e-5)


def test_quadratic_terms_of_mof_are_half_of_a_symmetric_matrix(read):
    """x² + xy + y² − 3x − 3y + 1 with x + y <= 1 is −1.25 at (½, ½), with the price 1.5."""
    entries = ("x", "x", 2), ("x", "y", 1), ("y", "y", 2)
    objective = {
        "type": "ScalarQuadraticFunction",
        "affine_terms": affine(x=-3, y=-3)["terms"],
        "quadratic_terms": [
            {"variable_1": i, "variable_2": j, "coefficient": q} for i, j, q in entries
        ],
        "constant": 1,
    }
    row = on(affine(2, x=1, y=1), "LessThan", "room", upper=3)
    report = duality.verify(read("a.mof.json.gz", mof("min", objective, row, variables="xy")))
    found = report.primal_value, report.multiplier("room"), report.point["y"]
    assert found == pytest.approx((-1.25, 1.5, 0.5))


def test_disjunctions_of_mof(read):
    need = on(affine(x=1, y=1), "GreaterThan", lower=3), on("y", "GreaterThan", lower=0)
    semi = on("x", "Semicontinuous", lower=5, upper=9)
    shut = on(
        vector("z", "x"), "Indicator", activate_on="zero", set={"type": "LessThan", "upper": 0}
    )
    either = on({"type": "VectorOfVariables", "variables": ["y", "z"]}, "SOS1", weights=[1, 2])
    for more, value in (
        ([], 11),
        ([on("x", "LessThan", upper=4)], 12),
        ([on("y", "EqualTo", value=1)], math.inf),
    ):
        rows = shut, semi, either, *need, on("z", "ZeroOne"), *more
        problem = read("a.mof.json", mof("min", affine(x=2, y=4, z=1), *rows, variables="xyz"))
        assert duality.verify(problem).primal_value == pytest.approx(value)


def test_like_cones_are_one_constraint_and_keep_their_names(read):
    cones = [
        on(vector(v, 3 * k, 4 * k), "SecondOrderCone", f"ball {v}") for k, v in enumerate("ab", 1)
    ]
    problem = read("a.mof.json", mof("min", affine(a=1, b=2), *cones, variables="ab"))
    report, dual = duality.verify(problem), duality.dualize(problem)
    assert len(problem.constraints) == 1 and report.primal_value == pytest.approx(25)
    dual.problem.solve()
    for t, z in report.multiplier("ball b"), [each.value for each in dual.multiplier("ball b")]:
        assert [t, *z] == pytest.approx([2, -1.2, -1.6], abs=1e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"constraints": [on("s", "Integer")]}, "constraint 1: the variable s was not declared"),
        ({"constraints": [on("t", "LessThan")]}, "constraint 1: the key upper is missing"),
        ({"constraints": [on("t", "LessThan", upper="1")]}, "expected a finite number, not 1"),
        ({"constraints": [on(vector("t", 1), "ExponentialCone")]}, "no exponential cone has"),
        ({"constraints": [on(vector("t", 1), "AllDifferent")]}, "AllDifferent is not supported"),
        ({"constraints": [on({"type": "ScalarNonlinearFunction"}, "EqualTo")]}, "only affine"),
        ({"constraints": [3]}, "constraint 1: an entry has the wrong type"),
        ({"objective": {"sense": "min", "function": vector("t")}}, "several objectives"),
        ({"variables": [{"name": "t"}] * 2}, "two variables are named t"),
        ({"version": {"major": 2}}, "version 2"),
    ],
)
def test_malformed_mof(read, change, message):
    with pytest.raises(duality.DualityError, match=message):
        read("a.mof.json", mof("min", affine(t=1)) | change)


def cbf(sense, cone, *entries, head=""):
    """One variable, which takes the place of the entry that is None."""
    constants = [f"{k} {b}" for k, b in enumerate(entries) if b is not None]
    return (
        f"# a comment\nVER\n3\n\n{head}OBJSENSE\n{sense}\n\nVAR\n1 1\nF 1\n\n"
        f"CON\n{len(entries)} 1\n{cone} {len(entries)}\n\nOBJACOORD\n1\n0 1\n\n"
        f"ACOORD\n1\n{entries.index(None)} 0 1\n\nBCOORD\n{len(constants)}\n" + "\n".join(constants)
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (cbf("MIN", "Q", None, 3, 4), 5),
        (cbf("MIN", "QR", None, 2, 3, 1), 2.5),
        (cbf("MIN", "EXP", None, 2, 1), 2 * math.exp(0.5)),
        (cbf("MIN", "EXP*", None, 1, -2), 2 * math.exp(-1.5)),
        (cbf("MAX", "@0:POW", 16, 1, None, head="POWCONES\n1 2\n2\n1\n3\n"), 2),
        (cbf("MAX", "@0:POW*", 4, 0.75, None, head="POW*CONES\n1 2\n2\n1\n3\n"), 2),
        (cbf("MAX", "@0:POW", 1, 5, 25, 3, None, head="POWCONES\n1 3\n3\n1\n1\n1\n"), 4),
        (cbf("MAX", "L-", None, -1) + "\nOBJBCOORD\n7\n", 7),
    ],
)
def test_each_cone_of_cbf(read, text, value):
    assert optimum(read("a.cbf", text)) == pytest.approx(value, abs=1e-5)


#: min X₀₀ + 4X₁₁ + x with 2X₁₀ = 2, and [[x, 3], [3, 1]] ⪰ 0: 4 + 9.
MATRICES = (
    "VER\n1\nOBJSENSE\nMIN\nPSDVAR\n1\n2\nVAR\n1 1\nL+ 1\nPSDCON\n1\n2\nCON\n1 1\nL= 1\n"
    "OBJFCOORD\n2\n0 0 0 1\n0 1 1 4\nOBJACOORD\n1\n0 1\nFCOORD\n1\n0 0 1 0 1\nBCOORD\n1\n0 -2\n"
    "HCOORD\n1\n0 0 0 0 1\nDCOORD\n2\n0 1 0 3\n0 1 1 1\n"
)


def test_matrices_of_cbf(read):
    report = duality.verify(read("a.cbf.gz", MATRICES))
    assert (report.primal_value, report.point["X0[1,0]"]) == pytest.approx((13, 1), abs=1e-5)


def test_integers_of_cbf(read):
    text = cbf("MAX", "L-", None, -1).replace("1\n1 -1", "1\n0 -2.5") + "\nINT\n1\n0\n"
    assert optimum(read("a.cbf", text)) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATRICES.removeprefix("VER\n1\n"), "line 1: a CBF file starts with VER"),
        (MATRICES.removesuffix("0 1 1 1\n"), "line 35: the file ends within a list"),
        (MATRICES[: MATRICES.index("OBJFCOORD")], "line 16: .* looks truncated"),
        (MATRICES.replace("0 1 1 1\n", "0 0 1 1\n"), "line 36: DCOORD gives this coordinate twice"),
        (
            MATRICES.replace("0 1 1 4", "0 2 1 4"),
            "line 20: an index must be a whole number below 2",
        ),
        (MATRICES.replace("0 -2", "0 two"), "line 29: expected a number"),
        (MATRICES.replace("L= 1", "GMEAN 1"), "line 16: the cone GMEAN is not supported"),
        (MATRICES.replace("L= 1", "L= 2"), "line 16: the sizes of the cones in CON"),
        (MATRICES.replace("PSDCON\n1\n2", "PSDCON\n1\n900000"), "line 13: .* past the limit"),
        (MATRICES + "CHANGE\n", "line 37: CHANGE starts a second problem"),
    ],
)
def test_malformed_cbf(read, text, message):
    with pytest.raises(duality.DualityError, match=message):
        read("a.cbf", text)


@pytest.mark.parametrize(
    ("kind", "value"),
    [("0 QUAD", 5), ("0 RQUAD", 16 / 6), ("0 PEXP", 3 * math.exp(4 / 3)), ("0.5 PPOW", 16 / 3)],
)
def test_cones_of_mps(read, kind, value):
    text = (
        "NAME\nROWS\n N c\nCOLUMNS\n t c 1\n y c 0\n z c 0\nBOUNDS\n FX B y 3\n FX B z 4\n"
        f"CSECTION cone {kind}\n t\n y\n z\nENDATA\n"
    )
    assert optimum(read("a.mps", text)) == pytest.approx(value, abs=1e-5)
