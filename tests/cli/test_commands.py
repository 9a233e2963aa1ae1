"""The commands, as a user runs them."""

import json
import math
import subprocess
import sys
from pathlib import Path

import pytest

PROBLEMS = Path(__file__).parents[2] / "problems"


def test_help_does_not_load_cvxpy():
    command = [sys.executable, "-X", "importtime", "-m", "duality", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "verify" in result.stdout
    assert "typer" in result.stderr
    assert "cvxpy" not in result.stderr
    assert "numpy" not in result.stderr


def test_svm_with_no_data_runs_both_margins_with_both_solvers(run):
    status, out, _ = run("svm", "-o", "report.md")
    assert status == 0
    for words in ("Hard-margin", "Soft-margin", "OSQP", "ECOS", "0.7480579265", "48.87572571"):
        assert words in out
        assert words in Path("report.md").read_text(encoding="utf-8")


def test_svm_on_a_table_as_people_have_it(run):
    """Standardized by the training rows, x is −1 and 1, and the test rows fall either side of 0."""
    status, out, err = run(
        *("svm", "d.csv", "--drop", "id", "--standardize", "--positive", "cat", "--hard"),
        *("--test", "t.csv", "--json", "--skip-incomplete"),
        d_csv="id;x;kind\n7;?;cat\n8;10,5;cat\n9;20,5;dog\n",
        t_csv="id;x;kind\n1;15,4;cat\n2;15,6;cat\n3;16,5;dog\n4;99,5;dog\n",
    )
    data = json.loads(out)
    assert (status, data["svm"]["support"], data["svm"]["classes"]) == (0, [1, 2], ["dog", "cat"])
    assert (data["svm"]["w"], data["features"]) == (pytest.approx([-1]), ["x"])
    assert data["test_accuracy"] == 0.75
    assert "warning: d.csv" in err


def test_svm_with_a_kernel_and_smo(run):
    flags = "--kernel rbf --gamma 1 --C 10 --solver smo --json"
    data = json.loads(run("svm", "d.csv", *flags.split(), d_csv="0,a\n1,b\n")[1])
    assert data["primal_value"] == pytest.approx(1 / (1 - math.exp(-1)))
    assert [each["solver"] for each in data["runs"]] == ["SMO"]
    assert data["history"][0] == {"iteration": 0, "primal": 20, "dual": 0}


def test_svm_along_C_and_its_report_again(run):
    """Two points at distance 2 have α = min(C, ½), and the optimum 2α − 2α²."""
    status, out, _ = run(
        *("svm", "d.csv", "--C", "1,0.1,inf", "--solver", "SMO", "-o", "r.json"), d_csv="0,a\n2,b\n"
    )
    rows = [line.split()[:6] for line in out.splitlines() if " verified " in line][1:]
    assert (status, rows) == (
        0,
        [
            ["0.1", "verified", "0.18", "0.18", "5", "2"],
            ["1", "verified", "0.5", "0.5", "1", "2"],
            ["inf", "verified", "0.5", "0.5", "1", "2"],
        ],
    )
    assert run("report", "r.json")[:2] == (0, out)
    assert run("report", "r.json", "-o", "r.html")[:2] == (0, "")
    assert "The margin along C" in Path("r.html").read_text("utf-8")


def test_a_model_file_of_plain_functions(run):
    model = (
        "import duality\nproblem = duality.NonlinearProblem(lambda x: (x @ x - 4) ** 2, start=[1])"
    )
    status, out, _ = run("verify", "m.py", "--json", m_py=model)
    data = json.loads(out)
    assert (status, data["verdict"], data["dual_value"]) == (1, "stationary", None)
    assert data["point"]["x"] == pytest.approx([2])
    assert "a local maximum" in run("check", "m.py", "--point", "p.csv", p_csv="x[0],0\n")[1]
    assert run("dual", "m.py")[0] == 2


def test_svm_json(run):
    status, out, _ = run("svm", "d.csv", "--hard", "--json", d_csv="0,a\n2,b\n5,b\n")
    data = json.loads(out)
    assert (status, data["schema"], data["verdict"]) == (0, 1, "verified")
    assert (data["primal_value"], data["svm"]["support"]) == (pytest.approx(0.5), [0, 1])
    assert [each["solver"] for each in data["solvers"]] == ["OSQP", "ECOS", "SMO", "NEWTON"]
    assert data["checks"]["support_vectors"]["passed"] is True


def test_another_verdict_exits_with_1(run):
    status, out, _ = run("svm", "d.csv", "--hard", "--json", d_csv="0,1\n1,0\n2,1\n")
    data = json.loads(out)
    assert (status, data["verdict"], data["primal_value"]) == (1, "infeasible", "inf")
    assert data["overlap"] == [0, 1, 2]


@pytest.mark.parametrize(
    ("args", "contents", "words"),
    [
        (["svm", "nowhere.csv"], "", "no such file"),
        (["svm", "."], "", "directory"),
        (["svm", "d.csv"], "", "empty"),
        (["svm", "d.csv"], "1,0\n2,1\n3,0\ninf,1\n", "line 4"),
        (["svm", "d.csv"], "1,0.5\n2,1.5\n3,2\n", "--kind svr"),
        (["svm", "d.csv", "--kernel", "sigmoid", "--gamma", "1"], "1,0\n2,1\n", "eigenvalue"),
        (["svm", "d.csv", "--gamma", "wide"], "1,0\n2,1\n", "gamma must be"),
        (["svm", "d.csv", "--test", "nowhere.csv"], "1,0\n2,1\n", "no such file"),
        (["svm", "--C", "1,,2"], "", "commas between"),
        (["report", "d.csv"], "1,0", "not JSON"),
        (["svm", "--drop", "1"], "", "needs a data file"),
        (["svm", "d.csv"], "1,0\n2,0\n", "one class"),
        (["svm", "d.csv", "--C", "-1"], "1,0\n2,1\n", "C must be"),
        (["svm", "--C", "1", "--hard"], "", "not both"),
        (["svm", "--C", "much"], "", "--C"),
        (["svm", "--solver", "SCIPY"], "", "cannot take"),
        (["svm", "-o", "r.docx"], "", "suffix"),
        (["svm", "-o", "no/r.md"], "", "no folder"),
        (["verify", PROBLEMS / "max_cut.py", "--solver", "ecos"], "", "semidefinite"),
        (["verify"], "", "FILE"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, args, contents, words):
    status, out, error = run(*args, d_csv=contents)
    assert (status, out, error.count("\n")) == (2, "", 1)
    assert words.lower() in error.lower()


def test_dual_shows_the_whole_derivation(run):
    status, out, _ = run("dual", PROBLEMS / "svm_soft_margin.py")
    titles = ["Primal", "Lagrangian", "Stationarity", "Dual", "KKT", "Recovering"]
    places = [out.index(f"\n{title}") for title in titles]
    assert (status, places) == (0, sorted(places))
    for line in ("w − Xᵀ(y∘α) = 0", "0 ≤ α ≤ C", "μ∘ξ = 0", "w = Xᵀ(y∘α)"):
        assert line in out


def test_a_models_prints_stay_out_of_the_json(run):
    model = (
        "import os\nprint('hello')\nos.write(1, b'there')\n"
        + (PROBLEMS / "linear_program.py").read_text()
    )
    status, out, error = run("verify", "m.py", "--json", "--time-limit", 30, m_py=model)
    assert (status, json.loads(out)["dual_value"]) == (0, pytest.approx(36))
    assert "hello" in error
    assert "there" in error


def test_check_reads_a_point_and_a_saved_report(run):
    model = PROBLEMS / "linear_program.py"
    status, out, _ = run("check", model, "--point", "p.json", p_json='{"x": [4, 3]}')
    assert (status, "REFUTED" in out) == (1, True)
    run("verify", model, "-o", "r.json")
    assert run("check", model, "--point", "r.json")[0] == 0


def test_dual_takes_the_names_in_the_file(tmp_path, capsys):
    from duality.cli.commands import dual

    (tmp_path / "fit.py").write_text(
        "import cvxpy as cp, numpy as np\n"
        "F, sites, z = np.array([[1.0, 2], [3, 5]]), np.array([[1.0, 0], [7, 2]]), cp.Variable(2)\n"
        "problem = cp.Problem(cp.Minimize(cp.norm(F.T @ z - sites[1])))\n"
    )
    dual(tmp_path / "fit.py")
    assert "minimize  ‖Fᵀz − sites_1‖₂" in capsys.readouterr().out
