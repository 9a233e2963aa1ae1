"""Solution files as their solvers mean them: their digits, names and stated objective."""

import highspy
import numpy as np
import pytest

import duality

#: The optimum is 500/97 at a = 100/97, with the price 5/97.
OVEN = "Maximize\n gain: 5 a + b\nSubject To\n oven: 97 a + 40 b <= 100\nEnd\n"
PLAN = "Maximize\n 5 a + 4 b\nSubject To\n first: a <= 3\n both: a + b <= 5\nEnd\n"


@pytest.fixture
def check(tmp_path):
    def run(model, solution):
        (tmp_path / "a.lp").write_text(model)
        (tmp_path / "a.sol").write_text(solution)
        return duality.check(duality.read(tmp_path / "a.lp"), tmp_path / "a.sol")

    return run


def by_highs(folder, model, style):
    (folder / "h.lp").write_text(model)
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(folder / "h.lp"))
    highs.run()
    highs.writeSolution(str(folder / "h.sol"), style)
    return (folder / "h.sol").read_text()


@pytest.mark.parametrize("style", range(5))
@pytest.mark.parametrize("more", ["", "Generals\n b\n"])
def test_each_style_of_highs_is_accepted(tmp_path, check, style, more):
    """Two of them are GLPK's. The styles 1 and 3 print a as 1.03093, which is infeasible."""
    model = OVEN.replace("End", f"{more}End")
    report = check(model, by_highs(tmp_path, model, style))
    assert report.optimal and report.primal_value == pytest.approx(500 / 97, rel=1e-9)
    assert any("6 digits" in note for note in report.notes) == (style in (1, 3))


@pytest.mark.parametrize("style", [1, 3])
@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("1.03093", "1.03094", "refuted"),
        ("1.03093", "1.03091", "refuted"),
        ("0.0515464", "0.0525464", "inconclusive"),
    ],
)
def test_few_digits_forgive_only_rounding(tmp_path, check, style, old, new, verdict):
    text = by_highs(tmp_path, OVEN, style)
    assert old in text and check(OVEN, text.replace(old, new)).verdict == verdict


def test_a_file_that_was_cut_short_is_blamed(check):
    whole = "objective value: 23\na 3 (obj:5)\nb 2 (obj:4)\n"
    assert check(PLAN, whole)
    report = check(PLAN, whole.removesuffix("b 2 (obj:4)\n"))
    assert not report and report.summary.startswith(
        "the file states the objective 23, but its values give 15, so it is cut short"
    )


def test_a_wrong_stated_objective_is_not_verified(check):
    report = check(PLAN, "# Objective value = 24\na 3\nb 2\n")
    assert report.verdict == "inconclusive" and not report.checks["stated_objective"].passed


@pytest.mark.parametrize("stated", [30, 23, -23, -30])
def test_a_stated_objective_may_lack_its_constant_or_its_sign(check, stated):
    assert check(PLAN.replace("4 b", "4 b + 7"), f"# Objective value = {stated}\na 3\nb 2\n")


def test_highs_splits_a_range_in_two(tmp_path):
    """min −3a − 2b with 2 <= a + b <= 6 and a, b <= 4 is −16."""
    highs = highspy.Highs()
    highs.silent()
    highs.addVars(2, np.zeros(2), np.full(2, 4.0))
    highs.changeColsCost(2, np.arange(2), np.array([-3.0, -2.0]))
    highs.addRow(2, 6, 2, np.arange(2), np.ones(2))
    highs.run()
    highs.writeModel(str(tmp_path / "band.lp"))
    highs.writeSolution(str(tmp_path / "band.sol"), 0)
    report = duality.check(duality.read(tmp_path / "band.lp"), tmp_path / "band.sol")
    assert (report.verdict, report.primal_value) == ("verified", -16)


def cplex(names, level=1, dual=-2):
    row, a, b = (f'name="{name}"' if name else "" for name in names)
    return (
        f'<CPLEXSolution><header objectiveValue="-16" writeLevel="{level}"/><linearConstraints>'
        f'<constraint {row} index="0" dual="{dual}"/></linearConstraints><variables>'
        f'<variable {a} index="0" value="4"/><variable {b} index="1" value="2"/>'
        "</variables></CPLEXSolution>"
    )


BAND = "min\n - 3 {1} - 2 {2}\nst\n {0}: {1} + {2} - Rg{0} = 2\nbounds\n {1} <= 4\n Rg{0} <= 4\nend"


@pytest.mark.parametrize(
    ("written", "own"),
    [
        (("band", "a", "b"),) * 2,
        (("c1", "x1", "x2"), ("", "", "")),
        (("band#0", "lotma#0", "lotmb#1"), ("band", "lot-a", "lot-b")),
    ],
)
def test_cplex_changes_names_and_adds_a_column_for_a_range(check, written, own):
    assert check(BAND.format(*written), cplex(own)).verdict == "verified"
    assert check(BAND.format(*written), cplex(own, dual=-1)).verdict == "inconclusive"


@pytest.mark.parametrize("level", [2, 4])
def test_cplex_may_leave_out_the_continuous_variables(check, level):
    model, text = BAND.format(*"rab"), cplex("rab", level)
    assert check(model.replace("end", "gen\n a b\nend"), text)
    with pytest.raises(duality.DualityError, match="write levels 2 and 4"):
        check(model.replace("end", "gen\n a\nend"), text)


#: As glpsol 5.0 writes it for a GNU MathProg model, whose objective is the first row.
GLPK = (
    "c Problem:    m\nc Rows:       3\nc Objective:  o = 23 (MAXimum)\nc\ns bas 3 2 f f 23\n"
    "i 1 b 23 0\ni 2 u 3 1\ni 3 u 5 4\nj 1 b 3 0\nj 2 b 2 0\ne o f\n"
)


def test_glpks_plain_style_goes_by_position(check):
    assert check(PLAN, GLPK).verdict == "verified"
    assert "price of first" in check(PLAN, GLPK.replace("u 3 1", "u 3 2")).notes[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("e o f\n", "", "line 10: the file is truncated"),
        ("j 2 b 2 0\n", "", "line 5: the file does not hold 3 rows and 2 columns"),
        ("j 2 b 2 0", "j 2 b two 0", "line 10: expected a finite number"),
        ("i 2 u", "i 4 u", "line 7: expected the next row"),
        ("f f 23", "n i 23", "holds no solution"),
        ("MAXimum", "MINimum", "whether the objective is maximized"),
    ],
)
def test_malformed_glpk(check, old, new, message):
    with pytest.raises(duality.DualityError, match=message):
        check(PLAN, GLPK.replace(old, new))
