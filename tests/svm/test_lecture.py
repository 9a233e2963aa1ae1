"""Each formula of an SVM's derivation is read from the report, and evaluated at the optimum."""

import re

import numpy as np
import pytest

import duality
from duality.paper.typeset.document import Display, Table

RNG = np.random.default_rng(0)
X = RNG.normal(size=(24, 2)) + 1
NOISY, WEIGHTS = np.sign(X[:, 0] - 1 + RNG.normal(size=24) / 2), RNG.uniform(1, 2, 24)
KINDS = {
    "hard": (np.sign(X[:, 0] - 1), {"C": np.inf}),
    "soft": (NOISY, {"C": 2.0}),
    "weighted": (NOISY, {"C": 2.0, "sample_weight": WEIGHTS}),
    "no intercept": (NOISY, {"C": 2.0, "fit_intercept": False}),
    "squared": (NOISY, {"C": 2.0, "loss": "squared_hinge"}),
    "nu": (NOISY, {"kind": "nu-svc", "nu": 0.55}),
    "one class": (None, {"kind": "one-class", "nu": 0.8, "sample_weight": WEIGHTS}),
    "regression": (X @ [1, 2] + RNG.normal(size=24), {"kind": "svr", "C": 2.0, "epsilon": 0.3}),
}
FACTOR = r"K\(x(.),x(.)\)|wᵀxᵢ|‖w‖²|(\d|½)|([^\W\dΣ])([ᵢⱼₖₗ]?)"


def value(text, names):
    """Evaluate a sum of products. `names` has the symbols' values, and the indices'."""
    text, total = text.replace(" ", ""), 0.0
    if text[0] == "|":
        return abs(value(text[1:-1], names))
    for sign, term in terms_of(text):
        total = total + sign * product(term, names)
    return total


def terms_of(text):
    depth = np.cumsum([(c == "(") - (c == ")") for c in text])
    cuts = [0, *(k for k, c in enumerate(text) if c in "+−" and k and not depth[k]), len(text)]
    pieces = (text[start:end] for start, end in zip(cuts, cuts[1:], strict=False))  # noqa: RUF007
    return [(-1 if each[0] == "−" else 1, each.lstrip("+−")) for each in pieces]


def product(text, names):
    if not text:
        return 1.0
    if text[0] == "Σ":
        return sum(product(text[2:], names | {text[1]: k}) for k in range(len(X)))
    if text[0] == "/":
        return 1 / product(text[1:], names)
    if text[0] == "(":
        end = np.argmin(np.cumsum([(c == "(") - (c == ")") for c in text]) > 0)
        return value(text[1:end], names) * product(text[end + 1 :], names)
    found = re.match(FACTOR, text)
    if found[1]:
        factor = X[names[found[1]]] @ X[names[found[2]]]
    elif found[3]:
        factor = 0.5 if found[3] == "½" else int(found[3])
    elif found[4]:
        factor = names[found[4]][names[found[5]]] if found[5] else names[found[4]]
    else:
        factor = names["w"] @ (names["w"] if found[0] == "‖w‖²" else X[names["ᵢ"]])
    rest = text[found.end() :]
    return factor ** (1 + rest.startswith("²")) * product(rest.removeprefix("²"), names)


def holds(text, names, room=1e-6):
    sides = re.split(r" ([=≤≥<>]) ", text)
    values = [value(each, names) for each in sides[::2]]
    tests = {"=": lambda d: np.all(abs(d) <= room), "≤": lambda d: d <= room}
    tests |= {"≥": lambda d: d >= -room, "<": lambda d: d < -room, ">": lambda d: d > room}
    return all(tests[sign](values[k] - values[k + 1]) for k, sign in enumerate(sides[1::2]))


@pytest.mark.parametrize("kind", KINDS)
def test_every_formula_holds_at_the_optimum(kind):
    y, settings = KINDS[kind]
    report = duality.svm.verify(X, y, solver="CLARABEL", **settings)
    weights = settings.get("sample_weight", 1.0)
    names = {
        "x": X,
        "y": y,
        "C": settings.get("C", 1) * weights,
        "n": np.sum(weights * np.ones(24)),
    }
    names |= {"ν": settings.get("nu"), "ε": settings.get("epsilon"), "L": report.primal_value}
    names |= {{"rho": "ρ", "xi": "ξ", "zeta": "ζ"}.get(k, k): v for k, v in report.point.items()}
    multipliers = (each.price for each in report.constraints)
    names |= dict(zip("αλμη" if kind == "regression" else "αμ", multipliers, strict=False))
    free = (names["α"] > 1e-6) & ((names["α"] < names["C"] - 1e-6) | (kind == "squared"))
    names["ₖ"] = np.argmax(free & (y > 0) if kind == "nu" else free)
    names["ₗ"] = np.argmax(free & (y < 0)) if kind == "nu" else None
    parts = {each.title: each.parts for each in report.sections}
    assert "Conjugates" not in parts
    checked = 0
    for line in (
        n for own in parts.values() for p in own if isinstance(p, Display) for n in p.lines
    ):
        text = line.math.text.split(" ⇒ ")[-1]
        if line.lead in ("minimize", "maximize"):
            assert value(text, names) == pytest.approx(report.primal_value, rel=1e-6), text
        elif line.lead not in ("with", "where") and not text.startswith("f(x)"):
            assert all(
                holds(text, names | {"ᵢ": i}) for i in range(24 if "Σ" not in text else 1)
            ), text
            checked += 1
    (cases,) = (part for part in parts["KKT conditions"] if isinstance(part, Table))
    for at in (names | {"ᵢ": i} for i in range(24)):
        (then,) = (then for case, then, _ in cases.rows if holds(case.text, at))
        assert holds(then.text, at), then.text
    assert checked >= 7


def test_a_kernel_is_named_in_the_dual_and_in_b():
    report = duality.svm.verify(X, NOISY, kernel="rbf", solver="CLARABEL")
    shown = (p for each in report.sections for p in each.parts if isinstance(p, Display))
    text = "".join(line.math.text for each in shown for line in each.lines).replace(" ", "")
    for formula in ("w=Σᵢαᵢyᵢφ(xᵢ)", "Σᵢαᵢ−½ΣᵢΣⱼαᵢαⱼyᵢyⱼK(xᵢ,xⱼ)", "b=yₖ−ΣᵢαᵢyᵢK(xᵢ,xₖ)"):
        assert formula in text
    assert report.boundary.is_to_scale


@pytest.mark.parametrize("columns", [[0], [0, 1], [0, 1, 2]])
def test_classes_that_overlap_get_their_hulls_and_a_shared_point(columns):
    square = np.array([[0, 0, 0], [2, 2, 1], [0, 2, 0], [2, 0, 1.0]])[:, columns]
    report = duality.svm.verify(square, [0, 0, 1, 1], C=np.inf, solver="CLARABEL")
    series = {each.label: np.array([each.x, each.y]) for each in report.boundary.series}
    if len(columns) > 1:
        for label in ("hull of class 0", "hull of class 1"):
            assert series[label][:, :2].mean(axis=1) == pytest.approx(series["in both hulls"][:, 0])
    assert report.verdict == "infeasible" and "hulls" in report.boundary.caption
