"""LP files as people write them, and the conventions on which readers could go wrong in silence."""

import bz2
import lzma

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import duality
from duality.formats import text
from duality.formats.datasets.training_file import read_dataset


@pytest.fixture
def saved(tmp_path):
    def save(name, contents):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return save


def optimum(path):
    problem = duality.read(path)
    return problem.solve(solver="HIGHS" if problem.is_mixed_integer() else "CLARABEL")


@pytest.mark.parametrize(
    ("contents", "value"),
    [
        ("MAXIMIZE p: 3x+2y\nSUCH THAT c:x+y=<4 d: x<1\nEND", 9),
        ("min\n x + x - -1 \\ a remark\nst\n x + 3 >= 5\nend", 5),
        ("min\n x\nst\n 2 <= x - y <= 3\n 1 <= y\nend", 3),
        ("min\n x\nst\n c: x >= 1\n c: x >= 2\nend", 2),
        ("min\n x\nbounds\n -infinity <= x\n x >= -1e30\n -4 <= x <= +Inf\nend", -4),
        ("max\n 1e1x + 2 e1\nbounds\n 1 >= x\n e1 = 3\nend", 16),
        ("max\n x\nst\n 1e-12 x <= 1e-12\nLazy Constraints\n x <= 0.5\nend", 0.5),
        ("max\n x + y\nbounds\n x <= 0\n y free\nbinary\n x y\nend", 1),
        ("max\n st + gen\nst\n st + gen <= 2.5\n gen + st <= 9\ngen\n st\n gen\nend", 2),
        ("min\n a + 2 b\nst\n unused: <= 5\n a + b >= 3\nend", 3),
        ("min\n a + 2 b\nst\n true: 0 >= -5\n a + b >= 3\nend", 3),
        ("max\n a\nst\n a <= 6\nLazy Constraints 2\n a <= 2\nUser Cuts\n a <= 3\nend", 2),
        ("max\n x + y\nst\n r-1: x-y = 1\n x <= 3\nend", 5),
        ("\\* Problem: m *\\\nmax\n x\nbounds\n x <= 1\nend", 1),
        ("max\n x[a-b] - [ x[a-b]^2 ]\nend", 0.25),
        ("min\n t\nst\n [ x^2 + 4 y^2 - t^2 ] <= 0\nbounds\n x = 3\n y = 2\nend", 5),
        ("min\n y + z\nst\n [ y * z - x^2 ] >= 0\nbounds\n x = 3\nend", 6),
    ],
)
def test_lp_spellings(saved, contents, value):
    assert optimum(saved("a.lp", contents)) == pytest.approx(value, abs=1e-6)


def test_highs_writes_names_that_are_numbers(saved):
    rows = (
        "\\ File written by HiGHS .lp file handler\nmax\n obj: +1 1 +2\n 2X +1 3.5 +7\nst\n"
        " 9: +1 1 +1 2X <= +10\nbounds\n 2X <= 4\n -2 <= 1\n 1 <= 3.5 <= 2.5\ngen\n 3.5\nend\n"
    )
    assert optimum(saved("a.lp", rows)) == 6 + 8 + 2 + 7
    with pytest.raises(duality.DualityError, match=r"line 9: in 3\.5 <= 1, either number could be"):
        duality.read(saved("a.lp", rows.replace("-2 <= 1", "3.5 <= 1")))


GUROBI = "\\ Model m\n\\ LP format - for model browsing. Use MPS format.\nMaximize\n  {}\nEnd\n"
SCIP = "\\ SCIP STATISTICS\nMaximize\n Obj: {}\nEnd\n"


@pytest.mark.parametrize(
    "name", ["lot-a", "a+b", "2x", "a*b", "a<b", "-a", "st", "[a]", "a\\b", "End"]
)
def test_gurobi_and_scip_write_names_as_they_are(saved, name):
    rows = "\nSubject To\n r-1: {1}{0} + {1}c <= 6\nBounds\n {0} <= 2"
    for head, one in (GUROBI, ""), (SCIP, "1 "):
        problem = duality.read(
            saved("a.lp", head.format(f"4 {name} + 3 c" + rows.format(name, one)))
        )
        assert duality.verify(problem).point[name] == pytest.approx(2)


def test_what_a_writer_could_not_say_is_refused(saved):
    with pytest.raises(duality.DualityError, match="line 4: for Gurobi, 12 is a name"):
        duality.read(saved("a.lp", GUROBI.format("a + 12")))
    left_out = "+1 a\nSubject to\n\\   [bounddisjunction] <s>: (<a> <= 0, <a> >= 2);"
    with pytest.raises(duality.DualityError, match="line 5: SCIP could not write"):
        duality.read(saved("a.lp", SCIP.format(left_out)))


def test_the_constant_of_glpk(saved):
    head = "* Problem:    m\n* Class:      LP\n* Rows:       1\n"
    rows = "NAME\nROWS\n N c\nCOLUMNS\n x c 1\nRHS\n R c 7\nENDATA\n"
    assert [optimum(saved("a.mps", h + rows)) for h in (head, "")] == pytest.approx(
        [7, -7], abs=1e-6
    )
    with pytest.warns(UserWarning, match="line 3: .* GLPK's comment"):
        path = saved("a.lp", "min\n x\n\\* constant term = 7 *\\\nend")
        assert optimum(path) == pytest.approx(7)


def test_a_blank_name_continues_the_one_above(saved):
    """min 2a + 3b with a >= 5 and b >= 7."""
    rows = "NAME\nROWS\n N  COST\n G  ONE\n G  TWO\nCOLUMNS\n{}RHS\n{}ENDATA\n"
    line = "    {:10}{:10}{:>12}\n".format
    columns = line("A", "COST", 2) + line("", "ONE", 1) + line("B", "COST", 3) + line("", "TWO", 1)
    text = rows.format(columns, line("NEEDS", "ONE", 5) + line("", "TWO", 7))
    assert optimum(saved("a.mps", text)) == pytest.approx(31)


def test_a_readers_warning_is_in_every_report(saved):
    with pytest.warns(UserWarning, match="line 4: a column under Integers"):
        problem = duality.read(saved("a.lp", "max\n x\nIntegers\n x\nst\n x <= 2\nend"))
    results = (
        duality.verify(problem),
        duality.check(problem, {"x": 2}),
        duality.sensitivity(problem),
    )
    for each in (*results, duality.Lagrangian(problem).maximize()):
        assert any(note.startswith("In a.lp, line 4: a column") for note in each.notes)


def test_a_tiny_coefficient_is_kept(saved):
    proof = duality.prove(duality.read(saved("a.lp", "max\n x\nst\n 1e-13 x <= 2e-13\nend")))
    assert proof.lower == proof.upper == 2


def test_a_cone_needs_its_sign(saved):
    """With t free, x² <= t² has two nappes, and t = −3 is feasible."""
    rows = "min\n t\nst\n [ x^2 - t^2 ] <= 0\nbounds\n x = 1\n -3 <= t <= 3\nend"
    assert duality.verify(duality.read(saved("a.lp", rows))).primal_value == pytest.approx(-3)


def test_a_negative_upper_bound_keeps_the_lower_one(saved):
    with pytest.warns(UserWarning, match="keeps the lower bound 0"):
        assert optimum(saved("a.lp", "max\n x\nbounds\n x <= -1\nend")) == -np.inf


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("max: 3x + 2y;\nc1: x + y <= 4;", "line 1: an LP file in CPLEX's format starts with"),
        ("min\n x\nst\n c: x >= 1\n", "line 4: the file ends without End"),
        ("min\n x y\nend", "line 2: expected a sign"),
        ("min\n x\nst\n c: x >= y\nend", "line 4: expected a number, not y"),
        ("min\n x\nst\n c: x >= 2 y\n + z >= 1\nend", "line 4: a right side is one number"),
        ("min\n x\nst\n c: x\n d: x >= 1\nend", "line 5: expected a sign, <="),
        ("min\n 1e999 x\nend", "line 2: expected a finite number"),
        ("min\n nan x\nend", "line 2: expected a finite term"),
        ("min\n x + inf\nend", "line 2: a term is infinite"),
        ("min\n [ x^3 ] / 2\nend", "line 2: the exponent must be 2"),
        ("min\n x\nst\n b = 1 -> x >= 1\nend", "line 4: b must be binary"),
        ("min\n x\nst\n b >= 1 -> x >= 1\nbin\n b\nend", "line 4: an indicator starts with"),
        ("min\n x\nst\n b = 2 -> x >= 1\nbin\n b\nend", "line 4: .* the value 0 or 1"),
        ("min\n x\nSOS\n s: S3 :: x:1 y:2\nend", "line 4: expected S1 :: or S2 ::"),
        ("min\n x\nSOS\n s: S2 :: x:1 y:1 z:2\nend", "line 4: two members of the set s have one"),
        ("min\n x\nSOS\n S1:: x:1 x:2\nend", "line 4: the set sos1 lists a variable twice"),
        ("min\n x\nbounds\n x <= 5\n x free\nend", "line 5: .* solvers differ on whether free"),
        ("max\n 4 lot-a + 3 lot-b\nend", "line 2: lot-a could be one name with a hyphen"),
        ("max\n y\nst\n y + w-1 <= 4\nend", "line 4: w-1 could be one name"),
        ("min\n x\nGeneral Constraints\n g: x = MAX ( y )\nend", "line 3: the section General Con"),
        (
            "Minimize multi-objectives\n a: Priority=1\n x\nend",
            "line 1: the section Minimize multi",
        ),
    ],
)
def test_malformed_lp_files(saved, contents, message):
    with pytest.raises(duality.DualityError, match=message):
        duality.read(saved("a.lp", contents))


WORDS = ["x", "y", "1", "+", "-", "<=", "=", "[", "]", "^", "2", "*", "c:", "inf", "free", "\n"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*WORDS, "\nst\n", "\nbounds\n", "\ngen\n"]), max_size=12))
def test_any_lp_text_is_a_problem_or_a_clear_error(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "any.lp"
    path.write_text(f"min\n x {' '.join(words)}\nend")
    try:
        assert isinstance(duality.read(path), cp.Problem)
    except duality.DualityError as error:
        assert "line" in str(error) or "infinite bound" in str(error)


PICK = """NAME
ROWS
 N cost
 L weight
COLUMNS
 M 'MARKER' 'INTORG'
 a cost -3 weight 1
 b cost -2 weight 1
 M 'MARKER' 'INTEND'
RHS
 RHS weight 5
ENDATA
"""
SQUARES = "NAME\nROWS\n N c\n E s\nCOLUMNS\n x s 1\n y s 1\nRHS\n R s 2\n{}\nENDATA\n"


@pytest.mark.parametrize(
    ("contents", "value", "warning"),
    [
        (PICK, -5, r"line 7: .* \[0, 1\].*: a, b"),
        (PICK.replace("ENDATA", "BOUNDS\n LO B b 0\nENDATA"), -11, r"\[0, 1\].*: a$"),
        ("*SENSE:Maximize\n" + SQUARES.format("").replace("y s 1", "y s 1 c 3"), 6, "PuLP's"),
        (SQUARES.format("QUADOBJ\n x x 4\n x y 1\n y x 1\n y y 4"), 6, "line 13: .* added up"),
    ],
    ids=["integer default", "any entry cancels it", "sense in a comment", "both halves"],
)
def test_where_mps_readers_differ_the_majority_is_followed(saved, contents, value, warning):
    with pytest.warns(UserWarning, match=warning):
        assert optimum(saved("a.mps", contents)) == pytest.approx(value)


def test_objname_may_follow_the_rows(saved):
    rows = "NAME\nROWS\n N a\n N b\nOBJNAME b\nCOLUMNS\n x a 1 b 2\nBOUNDS\n FX B x 3\nENDATA\n"
    assert optimum(saved("a.mps", rows)) == pytest.approx(6)


def test_objsense_outranks_the_comment(saved):
    rows = "*SENSE:Maximize\nOBJSENSE\n MIN\n" + SQUARES.format("").replace("y s 1", "y s 1 c 3")
    assert optimum(saved("a.mps", rows)) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("name", ["x", "$x", "x y"])
def test_a_dollar_starts_a_comment_unless_it_starts_a_name(saved, name):
    rows = (
        "NAME\nROWS\n N  cost      $Total cost\n G  need\nCOLUMNS\n"
        f"    {name:10}cost      2              need      1\n"
        "RHS\n    RHS       need      3              $Demand\n"
        f"BOUNDS\n LO B         {name:10}4\nENDATA\n"
    )
    assert optimum(saved("a.mps", rows)) == pytest.approx(8)


def test_qsection_of_a_row_is_halved(saved):
    rows = "NAME\nROWS\n N c\n L q\nCOLUMNS\n x c -1\nRHS\n R q 9\nQSECTION q\n x x 2\nENDATA\n"
    assert optimum(saved("a.mps", rows)) == pytest.approx(-3)


SDPA = "1\n1\n-1\n1\n0 1 1 1 0.5\n1 1 1 1 1\n"
DENSE = "1 = mDIM\n1 = nBLOCK\n2 = bLOCKsTRUCT\n{1}\n{ {0, 1}, {1, 0} }\n{ {1, 0}, {0, 1} }\n"


def test_sdpa_with_integers_and_dense(saved):
    assert optimum(saved("a.dat-s", SDPA + "*INTEGER\n*1\n")) == 1
    assert optimum(saved("a.dat", DENSE)) == pytest.approx(1)
    for name, contents, message in (
        ("a.dat-s", SDPA + "*RANK1\n*1\n", r"line 7: SCIP-SDP's section \*RANK1"),
        ("a.dat-s", SDPA + "*INTEGER\n*2\n", "line 8: an integer variable must be"),
        ("a.dat", SDPA, "a sparse one is named .dat-s"),
        ("a.dat", DENSE.replace("{1, 0} }", "{2, 0} }"), "line 5: .* not symmetric"),
        ("a.dat", DENSE[:-10], "ends inside matrix 1"),
    ):
        with pytest.raises(duality.DualityError, match=message):
            duality.read(saved(name, contents))


def test_logic_atoms_are_refused_by_name():
    a, b = cp.Variable(boolean=True), cp.Variable(boolean=True)
    with pytest.raises(duality.DualityError, match="logic atom Or"):
        duality.verify(cp.Problem(cp.Minimize(a + 2 * b), [cp.logic.Or(a, b) == 1]))
    assert duality.verify(cp.Problem(cp.Minimize(a + 2 * b), [~a <= b])).primal_value == 1


@pytest.mark.parametrize(("ending", "module"), [("bz2", bz2), ("xz", lzma)])
def test_compressed_files(saved, monkeypatch, ending, module):
    packed = module.compress(b"max\n x\nbounds\n x <= 4\nend" + b" " * 2**21)
    assert optimum(saved(f"a.lp.{ending}", packed)) == pytest.approx(4)
    with pytest.raises(duality.DualityError, match="truncated or damaged"):
        duality.read(saved(f"b.lp.{ending}", packed[:-20]))
    monkeypatch.setattr(text, "MAX_BYTES", 2**20)
    with pytest.raises(duality.DualityError, match="limit of 1 MiB"):
        duality.read(saved(f"a.lp.{ending}", packed))


@pytest.mark.parametrize("delimiter", [",", " "])
def test_the_header_of_savetxt_is_a_header(tmp_path, delimiter):
    table = [[1, 1, 0], [1, 1, 1], [0, 0, 1], [0, 1, 0]]
    np.savetxt(tmp_path / "a.csv", table, delimiter=delimiter, header="label,smoker,fever")
    data = read_dataset(tmp_path / "a.csv")
    assert data.features == ("smoker", "fever") and list(data.y) == [1, 1, 0, 0]


def test_libsvms_precomputed_kernel(saved):
    """The points 2, 3 and −1, in the order of the rows 3, 1, 2."""
    data = read_dataset(
        saved("a.svm", "-1 0:3 1:-2 2:-3 3:1\n1 0:1 1:4 2:6 3:-2\n1 0:2 1:6 2:9 3:-3")
    )
    assert data.is_kernel and np.array_equal(data.X, np.outer([-1, 2, 3], [-1, 2, 3]))
    assert data.read_test(saved("b.svm", "1 0:? 1:10 2:15 3:-5")).X.tolist() == [[-5, 10, 15]]
    assert not read_dataset(saved("c.svm", "1 0:1 1:4 2:6\n-1 0:2 1:7 2:9")).is_kernel


TARGET = np.array([[1.0, 2, 3], [4, 5, 6]])


def nearest(target):
    return cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(target.shape, name="X") - target)))


@pytest.mark.parametrize("contents", ["1,4\n2,5\n3,6\n", "X,1,4\nX,2,5\nX,3,6\n"])
def test_a_table_of_another_shape_is_refused(saved, contents):
    with pytest.raises(duality.DualityError, match=r"shape \(3, 2\), where \(2, 3\) is needed"):
        duality.check(nearest(TARGET), saved("p.csv", contents))


@pytest.mark.parametrize(
    ("target", "table"),
    [
        (TARGET, pd.DataFrame(TARGET)),
        (TARGET, pd.DataFrame(TARGET).iloc[::-1, ::-1]),
        (TARGET[0], pd.Series(TARGET[0]).sort_values(ascending=False)),
        (TARGET[0], pd.Series(TARGET[0], name="X")),
        (TARGET[0], pd.Series(TARGET[0], ["X[0]", "X[1]", "X[2]"])),
    ],
)
def test_what_pandas_writes(saved, target, table):
    assert duality.check(nearest(target), saved("p.csv", table.to_csv())).verdict == "verified"


def test_a_nan_from_pandas_is_refused_at_its_line(saved):
    table = pd.DataFrame(np.where(TARGET == 6, np.nan, TARGET)).to_csv()
    with pytest.raises(duality.DualityError, match="line 3: an empty cell"):
        duality.check(nearest(TARGET), saved("p.csv", table))


def test_a_comment_names_a_points_columns_only_if_they_are_names(saved):
    problem = duality.read(saved("a.lp", "max\n a + b\nbounds\n a <= 1\n b <= 2\nend"))
    for contents in ("# b a\n2 1\n", "# my answer\n1 2\n"):
        assert duality.check(problem, saved("p.txt", contents)).verdict == "verified"
