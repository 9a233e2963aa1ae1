"""What a saved report holds, and loading it again."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from sklearn import datasets, svm
from svm_reference import noisy

import duality
from duality.paper.printed_model import PaperModel
from duality.paper.typeset.document import Axis, Plot
from duality.report.charts import scatter_series

RAGGED = {"caption": "", "x": {"label": ""}, "y": {"label": ""}}
RAGGED["series"] = [{"label": "", "kind": "line", "x": [1], "y": []}]
PROBLEMS = Path(__file__).parents[2] / "problems"


def small(level=1.0):
    x = cp.Variable(2, name="x")
    return cp.Problem(cp.Minimize(cp.sum_squares(x)), [(x >= [level, -3]).set_label("floor")])


def cones():
    x, Z = cp.Variable(2, name="x"), cp.Variable((2, 2), hermitian=True, name="Z")
    goal = cp.Minimize(cp.sum(x) + cp.real(cp.trace(Z)))
    return cp.Problem(goal, [cp.SOC(cp.Constant(1), x), Z >> np.array([[1, 1j], [-1j, 1]])])


def clash():
    x = cp.Variable(name="x")
    return cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])


def iris_audit():
    X, y = datasets.load_iris(return_X_y=True)
    return duality.svm.audit(svm.SVC().fit(X, y), X, y)


MAKERS = {
    "two solvers": lambda: duality.verify(small(), solver=["OSQP", "ECOS"]),
    "cones": lambda: duality.verify(cones()),
    "infeasible": lambda: duality.verify(clash()),
    "unbounded": lambda: duality.verify(cp.Problem(cp.Minimize(cp.Variable()))),
    "refuted": lambda: duality.check(small(), {"x": [2, 2]}),
    "kernel": lambda: duality.svm.verify(*noisy(40, 2), kernel="rbf", solver=["OSQP", "SMO"]),
    "a class named inf": lambda: duality.svm.verify(
        [[0], [2], [9]], ["inf", "nan", "inf"], sample_weight=[1, 1, 0], solver="NEWTON"
    ),
    "overlap": lambda: duality.svm.verify([[0], [1], [2]], [0, 1, 0], C=np.inf, solver="SMO"),
    "audit": iris_audit,
    "functions": lambda: duality.verify(
        duality.NonlinearProblem(np.cos, inequalities=np.negative, start=2)
    ),
    "quadratic": lambda: duality.verify(duality.read(PROBLEMS / "trust_region.py")),
    "integer": lambda: duality.verify(duality.read(PROBLEMS / "knapsack.py")),
}


def plots_of(report):
    return [p for s in report._document().sections for p in s.parts if isinstance(p, Plot)]


@pytest.mark.parametrize("name", MAKERS)
def test_a_saved_report_loads_whole(name, tmp_path):
    report = MAKERS[name]()
    report.save(tmp_path / "a.json")
    loaded = duality.load(tmp_path / "a.json")
    loaded.save(tmp_path / "b.json")
    assert type(loaded) is type(report) and loaded.verdict is report.verdict
    assert json.loads((tmp_path / "b.json").read_text()) == json.loads(
        (tmp_path / "a.json").read_text()
    )
    assert loaded._document() == report._document()
    assert loaded.to_frame().equals(report.to_frame())


def test_a_loaded_report_answers_as_the_first_did(tmp_path):
    MAKERS["two solvers"]().save(tmp_path / "a.json")
    loaded = duality.load(tmp_path / "a.json")
    assert [*loaded.multiplier("floor"), *loaded.point["x"]] == pytest.approx([2, 0, 1, 0])
    MAKERS["a class named inf"]().save(tmp_path / "a.json")
    loaded = duality.load(tmp_path / "a.json").svm
    assert (loaded.classes.tolist(), loaded.w) == (["inf", "nan"], pytest.approx([1]))
    with pytest.raises(duality.DualityError, match="cannot predict"):
        loaded.predict([[1]])


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: "{\n1", "line 2: this is not JSON"),
        (lambda data: "[" * 100_000, "nested too deeply"),
        (lambda data: [1], "not a report"),
        (lambda data: data | {"schema": 2}, "schema 2"),
        (lambda data: data | {"kind": "poem"}, "no kind of report 'poem'"),
        (lambda data: data | {"verdict": "fine"}, r"damaged.*\$\.verdict"),
        (lambda data: data | {"title": 7}, r"damaged.*\$\.title"),
        (lambda data: {k: v for k, v in data.items() if k != "checks"}, r"missing.*\$\.checks"),
        (lambda data: data | {"problems": {"headers": ["a"], "rows": [["b", "c"]]}}, "do not fit"),
        (lambda data: data | {"sections": [{"title": "a", "parts": [RAGGED]}]}, "differ in number"),
    ],
)
def test_a_damaged_report_is_refused_by_place(damage, words, tmp_path):
    duality.verify(small()).save(path := tmp_path / "a.json")
    damaged = damage(json.loads(path.read_text()))
    path.write_text(damaged if isinstance(damaged, str) else json.dumps(damaged))
    with pytest.raises(duality.DualityError, match=words):
        duality.load(path)


@pytest.mark.parametrize("name", ["two solvers", "kernel", "a class named inf"])
def test_the_order_of_a_report(name):
    document = MAKERS[name]()._document()
    wanted = [
        *("Primal and dual", "The two problems", "Checks (relative errors)", "Lagrangian"),
        *("Where the gap comes from", "Solver runs", "To reproduce this"),
    ]
    assert [s.title for s in document.sections if s.title in wanted] == wanted
    assert document.lead[0].startswith("VERIFIED: ") and ". " not in document.lead[0]


def test_provenance():
    found = duality.verify(small(), solver="osqp", tol=1e-7).provenance
    assert found.settings == {"solver": "OSQP", "tol": "1e-07"}
    assert (found.versions["cvxpy"], "osqp" in found.versions) == (cp.__version__, True)
    code = (
        "import duality, test_reports as t; print(duality.verify(t.small()).provenance.data_hash)"
    )
    code = f"import sys; sys.path[:0] = {sys.path!r}; {code}"
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert other.stdout.strip() == found.data_hash


def test_the_hash_follows_the_data():
    x = cp.Variable(3)
    goals = [cp.norm(x - 1, 3), cp.norm(x - 1, 4), cp.abs(x[0]), cp.abs(x[1]), cp.norm(x - 2, 3)]
    reports = [duality.verify(cp.Problem(cp.Minimize(goal))) for goal in goals]
    reports += [duality.verify(small(level)) for level in (1, 1 + 1e-15)]
    reports += [duality.check(small(), {"x": [k, 0]}) for k in (1, 2)]
    reports += [duality.svm.verify([[0], [k]], y) for k in (1, 2) for y in ([0, 1], [1, 0])]
    assert len({report.provenance.data_hash for report in reports}) == len(reports)


def test_multiplier_against_slack():
    ((series,),) = (plot.series for plot in plots_of(duality.verify(small())))
    assert (series.label, series.x, series.y) == (
        "floor",
        pytest.approx((0, 3), abs=1e-9),
        pytest.approx((2, 0), abs=1e-9),
    )


def test_an_svms_plots():
    """The boundary is x₁ = 1."""
    report = duality.svm.verify([[0, 0], [2, 0], [3, 1]], [0, 1, 1], C=10, solver="NEWTON")
    boundary, alpha, _, values, gaps = plots_of(report)
    surface, rings = boundary.surface, boundary.series[-1]
    assert surface.values[7] == pytest.approx(np.subtract(surface.x, 1), abs=1e-3)
    assert (rings.kind, rings.x, rings.y) == ("rings", (0, 2), (0, 0))
    assert {s.label: (s.x, s.y) for s in alpha.series[:2]} == {
        "outside": (pytest.approx((2,)), (0,)),
        "free": (pytest.approx((1, 1)), pytest.approx((0.5, 0.5))),
    }
    assert [each.y[-1] for each in values.series] == pytest.approx([0.5, 0.5])
    assert gaps.series[0].y[-1] < 1e-9


def test_thinning_keeps_the_lone_point():
    x, y = np.random.default_rng(0).random((2, 100_000))
    x[777], y[777] = 1.5, 1.5
    (series,), note = scatter_series([("all", "points", x, y)], Axis("x"), Axis("y"))
    assert "drawn once" in note and 300 < len(series.x) <= 800
    assert (1.5, 1.5) in zip(series.x, series.y, strict=True)


def test_the_derivation_is_written_only_when_it_is_asked_for(monkeypatch):
    made, make = [], PaperModel.of
    monkeypatch.setattr(PaperModel, "of", lambda *args: made.append(args) or make(*args))
    x, bound = cp.Variable(name="x"), cp.Parameter(value=1.0, name="b")
    report = duality.verify(cp.Problem(cp.Minimize(cp.square(x)), [x >= bound]))
    assert "VERIFIED" in str(report) and not made
    titles = [section.title for section in pickle.loads(pickle.dumps(report)).sections]
    assert "Lagrangian" in titles and report.problems is not None and len(made) == 1
