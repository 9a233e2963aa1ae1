"""Files that the real tools wrote. written/write.py states each model and its optimum."""

import warnings
from pathlib import Path

import pytest

import duality

WRITTEN = Path(__file__).parent / "written"
OPTIMA = {"plants": 36, "disc": -2, "knapsack": 7.5}
SOLVED = {"plants": "plants-pulp.lp", "knapsack": "knapsack-pyomo.lp"}


def names(*patterns):
    return sorted(path.name for pattern in patterns for path in WRITTEN.glob(pattern))


def spoiled(tmp_path, name, old, new):
    text = (WRITTEN / name).read_text()
    assert old in text
    (tmp_path / name).write_text(text.replace(old, new, 1))
    return tmp_path / name


@pytest.fixture(scope="module")
def plants():
    return duality.read(WRITTEN / SOLVED["plants"])


@pytest.mark.parametrize("name", names("*.lp", "*.mps"))
def test_each_tools_file_has_its_models_optimum(name):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        problem = duality.read(WRITTEN / name)
    assert len(said) == (name == "plants-pulp.mps")
    # CVXPY's own solve keeps this a test of the reader alone.
    optimum = problem.solve(solver="HIGHS" if problem.is_mixed_integer() else "CLARABEL")
    assert optimum == pytest.approx(OPTIMA[name.split("-")[0]], abs=1e-6)


@pytest.mark.parametrize("name", ["plants-highs.lp", "disc-gurobi.lp", "disc-cplex.mps"])
def test_a_tools_file_is_verified(name):
    report = duality.verify(duality.read(WRITTEN / name))
    assert report.verdict == "verified"
    assert report.primal_value == pytest.approx(OPTIMA[name.split("-")[0]], abs=1e-6)


@pytest.mark.parametrize("name", [n for n in names("*.sol", "*.json", "*.attr") if "box" not in n])
def test_each_solvers_solution_is_accepted(name):
    model = name.split("-")[0]
    report = duality.check(duality.read(WRITTEN / SOLVED[model]), WRITTEN / name)
    assert report.verdict == ("verified" if model == "plants" else "gap")
    assert report.primal_value == OPTIMA[model]


@pytest.mark.parametrize(
    "name",
    [
        *("plants-highs.sol", "plants-highs-pretty.sol", "plants-cplex.sol", "plants-cbc-all.sol"),
        *("plants-gurobi.json", "plants-gurobi.attr"),
    ],
)
def test_a_spoiled_dual_is_named_with_its_right_value(plants, tmp_path, name):
    old, new = (" 1.5", " 1.25") if name != "plants-cplex.sol" else ('dual="1.5', 'dual="1.25')
    report = duality.check(plants, spoiled(tmp_path, name, old, new))
    assert report.verdict == "inconclusive"
    assert (
        report.notes[0] == "The shadow price of two (at most) is given as 1.25, where 1.5 is right."
    )


def test_a_spoiled_value_is_refuted(plants, tmp_path):
    report = duality.check(plants, spoiled(tmp_path, "plants-highs.sol", "a 2\n", "a 2.1\n"))
    assert report.verdict == "refuted" and "violates three (at most) by 0.3" in report.summary


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("plants-highs.sol", "a 2\n", "a two\n", "line 8: expected a finite number, not two"),
        ("plants-highs.sol", "values\nFeasible", "values\nNone", "holds no solution"),
        ("plants-highs.sol", "two 1.5", "four 1.5", "a dual for four, and the problem has no such"),
        ("plants-gurobi.sol", "b 6", "", "no value for b"),
        ("plants-gurobi.sol", "b 6", "a 6", "a is given twice"),
        ("plants-gurobi.json", '"X"', '"Y"', "needs a name and a value"),
        ("plants-scip.sol", "b  ", "c  ", "no variable c; it has a, b"),
        ("plants-cbc.sol", " 6 ", " ", "line 3: expected an index"),
        ("plants-cplex.sol", "</variables>", "", r"line \d+: the XML is malformed"),
    ],
)
def test_malformed_solutions(plants, tmp_path, name, old, new, message):
    with pytest.raises(duality.DualityError, match=message):
        duality.check(plants, spoiled(tmp_path, name, old, new))


def test_highs_may_number_the_columns_and_rows(plants, tmp_path):
    text = (WRITTEN / "plants-highs.sol").read_text()
    for old, new in {"a": "c0", "b": "c1", "one": "r0", "three": "r1", "two": "r2"}.items():
        text = text.replace(f"\n{old} ", f"\n{new} ")
    (tmp_path / "numbered.sol").write_text(text)
    assert duality.check(plants, tmp_path / "numbered.sol").verdict == "verified"


def test_a_long_run_of_blanks_is_refused_like_any_other_fault(plants, tmp_path):
    (tmp_path / "a.sol").write_text("objective value: 1\na" + " " * 10**6 + "1 x\n")
    with pytest.raises(duality.DualityError, match="line 2: expected a finite number"):
        duality.check(plants, tmp_path / "a.sol")


def test_a_cut_solution_of_highs_is_noticed(plants, tmp_path):
    text = (WRITTEN / "plants-highs.sol").read_text()
    (tmp_path / "cut.sol").write_text(text[: text.index("b 6")])
    with pytest.raises(duality.DualityError, match="ends within 2 columns"):
        duality.check(plants, tmp_path / "cut.sol")


def test_duals_of_unnamed_and_two_sided_rows_go_by_place_and_sign(tmp_path):
    # min 2x + 3y, x + y >= 4, −1 <= x − y <= 2 has x = 3, y = 1, and the prices 2.5 and −0.5.
    (tmp_path / "a.lp").write_text("min\n2x + 3y + z\nst\nx + y >= 4\n-1 <= x - y <= 2\nend\n")
    rows = "Optimal - objective value 9\n0 cons0 4 2.5\n1 cons1 2 {}\n0 x 3 0\n1 y 1 0\n"
    verdicts = []
    for price in (-0.5, 0.5):
        (tmp_path / "a.txt").write_text(rows.format(price))
        verdicts.append(duality.check(duality.read(tmp_path / "a.lp"), tmp_path / "a.txt").verdict)
    assert verdicts == ["verified", "inconclusive"]
