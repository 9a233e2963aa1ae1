"""`prove`, `recheck` and `svm --prove` as a user runs them, and proofs for SVMs."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal, localcontext
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

import duality
from duality.judge.proof.checker import check
from duality.svm.svm_proofs import exact_svm, prove_svm

INF = math.inf
MODEL = "import cvxpy as cp\nx = cp.Variable()\nproblem = cp.Problem(cp.Minimize(x), [{} * x >= 1])"
XOR = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, 0, 0]


def test_a_proof_is_saved_and_rechecked(run):
    status, out, _ = run("prove", "m.py", "-o", "p.json", m_py=MODEL.format(3))
    assert status == 0 and "optimum = 1/3" in out and "exact values" in " ".join(out.split())
    assert run("prove", "m.py", "--json")[1] == Path("p.json").read_text()
    assert run("prove", "m.py", "-o", "p.html")[0] == 0 and "1/3" in Path("p.html").read_text(
        "utf-8"
    )
    for model in ((), ("m.py",), ("--model", "m.py")):
        status, out, _ = run("recheck", "p.json", *model)
        assert (status, "exactly those of m.py" in out) == (0, bool(model))
        assert out.startswith("VALID: optimum = 1/3.")
    status, out, _ = run("recheck", "p.json", "n.py", n_py=MODEL.format(math.nextafter(3, 4)))
    assert (status, out) == (1, "INVALID: the proof holds, but it is not about n.py.\n")
    false = Path("p.json").read_text().replace('"lower":"1/3"', '"lower":"1/2"')
    assert run("recheck", "f.json", f_json=false)[0] == 1
    assert run("prove", "m.py", "--time-limit", "1e-9")[0] == 1

    command = [sys.executable, "-X", "importtime", "-m", "duality", "recheck", "p.json"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "flint" in loaded
    for name in (
        "cvxpy",
        "numpy",
        "highspy",
        "clarabel",
        "duality.derive",
        "duality.judge.proof.translation",
    ):
        assert name not in loaded


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("recheck", "m.py"), "not JSON"),
        (("recheck", "none.json"), "no such file"),
        (("recheck", "p.json", "m.py", "--model", "m.py"), "once"),
        (("prove", "m.py", "--time-limit", "0"), "positive"),
        (("svm", "--prove", "--kernel", "sigmoid"), "not a sigmoid"),
        (("svm", "--prove", "--kernel", "poly", "--coef0", "-1"), "coef0"),
        (("svm", "--proof", "p.json"), "one SVM"),
        (("svm", "--hard", "--proof", "p.txt"), ".json"),
        (("svm", "--hard", "--proof", "p.json", "-o", "p.json"), "both"),
    ],
)
def test_bad_input_gets_one_line(run, args, words):
    status, out, err = run(*args, m_py=MODEL.format(3))
    assert (status, out, err.count("\n")) == (2, "", 1) and words in err


def test_an_svms_report_has_its_proved_bounds(run):
    """The nearest points are 3 apart, so w = 2/3 and the optimum is 2/9."""
    data, start = (
        "x,y\n0,a\n?,b\n1,a\n4,b\n",
        ("svm", "d.csv", "--solver", "CLARABEL", "--skip-incomplete"),
    )
    status, out, _ = run(*start, "--hard", "--proof", "p.json", "-o", "r.json", d_csv=data)
    assert status == 0 and "Proved bounds" in out and "the data is separable" in out
    report = duality.load("r.json")
    assert report.proved.lower < F(2, 9) < report.proved.upper < report.proved.lower + 1e-12
    assert "Proved bounds" in str(report)
    assert run("recheck", "p.json", "d.csv")[0] == 0
    assert run("recheck", "p.json", "d.csv", "--standardize")[0] == 1
    assert run("recheck", "p.json", "e.csv", e_csv=data.replace("4", "4.000000000000001"))[0] == 1
    assert run(*start, "--C", "1,2", "--prove")[1].count("PROVED") == 2
    status, out, _ = run(*start, "--hard", "--prove", "--json", d_csv=data + "5,a\n")
    assert (status, json.loads(out)["proved"]["lower"]) == (1, "inf")


def proved(X, y, spoil=lambda report: report, **options):
    report = spoil(duality.svm.verify(X, y, solver="CLARABEL", **options))
    proof = prove_svm(exact_svm(X, y, options), report)
    assert check(proof._json().encode())[1:] == (proof.lower, proof.upper)
    return proof


with localcontext(prec=60):
    RBF = 1 / (1 - F(Decimal.from_float(-0.1).exp()))
SQUARE = {"C": INF, "kernel": "poly", "degree": 2, "gamma": 1}
OPTIMA = {
    "far from 0": (
        [[1e6 + 0.1], [1e6 + 0.4]],
        [0, 1],
        {"C": INF},
        2 / F(1e6 + 0.4 - (1e6 + 0.1)) ** 2,
    ),
    "soft": ([[0], [1]], [0, 1], {"C": 0.1}, 2 * F(0.1) - F(0.1) ** 2 / 2),
    "weights": ([[0], [9], [1]], [0, 0, 1], {"sample_weight": [0.5, 0, 3]}, F(7, 8)),
    "sparse": (sp.csr_array([[0, 0, 0], [0, 0, 3.0]]), [0, 1], {"C": INF}, F(2, 9)),
    "no intercept": ([[-1], [3]], [0, 1], {"C": INF, "fit_intercept": False}, F(1, 2)),
    "one against the rest": ([[0], [1], [4]], [0, 1, 2], {"C": INF, "positive": 2}, F(2, 9)),
    "poly": (*XOR, SQUARE, F(1, 4)),
    "rbf": ([[0], [1]], [0, 1], {"C": INF, "kernel": "rbf", "gamma": 0.1}, RBF),
    "soft rbf": ([[0], [1]], [0, 1], {"C": 99, "kernel": "rbf", "gamma": 0.1}, RBF),
    "xor": (*XOR, {"C": INF}, INF),
    "poly overlap": ([[-1], [1], [2]], [0, 1, 1], SQUARE, INF),
    "rbf overlap": ([[1], [2], [1]], [0, 0, 1], {"C": INF, "kernel": "rbf"}, INF),
}


@pytest.mark.parametrize("name", OPTIMA)
def test_an_svms_optimum_is_enclosed(name):
    X, y, options, optimum = OPTIMA[name]
    proof = proved(X, y, **options)
    assert proof.lower <= optimum <= proof.upper <= proof.lower * (1 + 1e-8) and not proof.reasons


def test_data_that_is_separable_by_one_ulp_is_proved_so():
    X = [[0, 0], [2, 2], [1, math.nextafter(1, 2)]]
    assert proved(X, [0, 0, 1], C=INF).upper < INF
    assert proved([*X[:2], [1, 1]], [0, 0, 1], C=INF).lower == INF


@pytest.mark.parametrize("options", [{"C": 1}, {"C": INF}, SQUARE | {"degree": 1}])
def test_a_wrong_answer_gives_a_wide_proof_and_not_a_false_one(options):
    def spoil(report):
        return replace(report, svm=replace(report.svm, b=9.0, alpha=np.array([7.0, -1, 3])))

    proof = proved([[0], [1], [4]], [0, 0, 1], spoil, **options)
    assert proof.lower <= F(2, 9) <= proof.upper < INF


SAVED = Path(__file__).parents[1] / "saved"


@pytest.mark.parametrize(
    ("proof", "model", "words"),
    [
        ("proof-1-symmetric.json", "symmetric.py", "optimum = 13/3"),
        ("proof-2.json", "cones.py", "0.7071067811"),
    ],
)
def test_a_saved_proof_of_each_version_is_still_about_its_model(run, proof, model, words):
    """huber(2) + 4/3, and 1/√2."""
    status, out, _ = run("recheck", str(SAVED / proof), str(SAVED / model))
    assert status == 0 and words in out and ("decimals" in out) == ("2" in proof)


def test_an_sdpa_file_is_proved_as_it_was_written(run):
    """min x subject to [x, 0.1; 0.1, x] ⪰ 0"""
    text = "1\n1\n2\n1\n0 1 1 2 -0.1\n1 1 1 1 1\n1 1 2 2 1\n"
    Path("a.dat-s").write_text(text)
    status, out, _ = run("prove", "a.dat-s", "--reading", "decimal", "-o", "p.json")
    assert (
        status == 0 and "optimum = 1/10" in out and "1 semidefinite cone" in " ".join(out.split())
    )
    assert run("recheck", "p.json", "a.dat-s")[0] == 0
    as_floats = Path("p.json").read_text().replace('"decimal"', '"float"')
    assert run("recheck", "f.json", "a.dat-s", f_json=as_floats)[0] == 1
    status, out, _ = run("verify", "a.dat-s", "--prove", "--json")
    proved = json.loads(out)["proved"]
    assert status == 0 and proved["lower"] <= 0.1 <= proved["upper"] < proved["lower"] + 1e-9


def test_an_svm_is_proved_from_python():
    """The points 1 and 3 are separated by w = 1, so the optimum is ½."""
    proof = duality.svm.prove([[1], [3]], [0, 1], C=INF, tol=1e-9)
    assert proof.lower <= F(1, 2) <= proof.upper < proof.lower + 1e-8
    assert duality.svm.prove(*XOR, C=INF).lower == INF
    with pytest.raises(duality.DualityError, match="feature_map"):
        duality.svm.prove(*XOR, feature_map=np.square)
