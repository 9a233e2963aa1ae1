"""The readers, on small files whose contents are known."""

import gzip
import io
import json

import numpy as np
import pytest
from problems_with_duals import optimum

import duality
from duality.formats import text
from duality.formats.points.point_file import read_point_file


@pytest.fixture
def saved(tmp_path):
    def save(name, contents):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return save


# max x + 2y + 10 subject to x + y <= 4, 1 <= x − y <= 3, y <= 5: 15.5 at (2.5, 1.5).
LP = """NAME demo
* a comment
OBJSENSE
    MAX
ROWS
 N cost
 L cap
 G lead
 N unused
COLUMNS
 x cost 1 cap 1
 x lead 1 unused 7
 y cost 2 cap 1
 y lead -1
RHS
 rhs cap 4 lead 1
 rhs cost -10
RANGES
 rng lead 2
BOUNDS
 UP bnd y 5
ENDATA
"""


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("a.mps", LP),
        ("A.MPS.GZ", gzip.compress(LP.encode())),
        ("a.mps", ("\ufeff" + LP).replace("\n", "\r\n")),
        ("a.mps", LP.encode("utf-16")),
        ("a.mps", LP.lower()),
        ("a.qps", LP.replace("OBJSENSE\n    MAX", "OBJSENSE MAXIMIZE").replace(" ", "\t")),
        ("a.mps", LP.replace(" rhs ", " ").replace(" bnd ", " ").replace("cap 4", "cap 0.4D1")),
        ("a.mps", LP.replace("\n ", "\n")),
    ],
)
def test_one_lp_in_many_spellings(saved, name, contents):
    report = duality.verify(duality.read(saved(name, contents)))
    assert (report.primal_value, report.point["x"]) == (
        pytest.approx(15.5),
        pytest.approx([2.5, 1.5]),
    )
    frame = report.to_frame().query("active")
    assert dict(zip(frame["row"], frame["multiplier"], strict=True)) == pytest.approx(
        {"cap": 1.5, "lead": 0.5}
    )


def test_fixed_format_with_spaces_in_names(saved):
    lines = [
        "NAME          TWO WORDS",
        "ROWS",
        " N  THE COST",
        " G  ROW 1",
        "COLUMNS",
        "    MY X      THE COST  3.0            ROW 1     2.0",
        "RHS",
        "              ROW 1     4.0",
        "ENDATA",
    ]
    report = duality.verify(duality.read(saved("a.mps", "\n".join(lines))))
    assert report.primal_value == pytest.approx(6)
    assert report.to_frame()["row"].tolist() == ["ROW 1", "MY X"]


def one_column(row="N r", rest="", cost=1):
    return f"ROWS\n N c\n {row}\nCOLUMNS\n x c {cost} r 1\n{rest}ENDATA\n"


def interval(saved, **parts):
    problems = (duality.read(saved("a.mps", one_column(cost=c, **parts))) for c in (1, -1))
    low, high = (duality.verify(problem).primal_value for problem in problems)
    return low, -high


@pytest.mark.parametrize(
    ("kind", "reach", "ends"),
    [("L", -2, (3, 5)), ("G", -2, (5, 7)), ("E", 2, (5, 7)), ("E", -2, (3, 5))],
)
def test_ranges(saved, kind, reach, ends):
    rest = f"RHS\n s r 5\nRANGES\n s r {reach}\n"
    assert interval(saved, row=f"{kind} r", rest=rest) == pytest.approx(ends)


@pytest.mark.parametrize(
    ("bounds", "ends"),
    [
        (["LO s x -2", "UP s x 3"], (-2, 3)),
        (["FX s x 4"], (4, 4)),
        (["FR s x"], (-np.inf, np.inf)),
        (["MI x", "UP x 3"], (-np.inf, 3)),
        (["UP s x 3", "UP s x 3"], (0, 3)),
        (["UP s x -1", "MI s x"], (-np.inf, -1)),
        (["FX s x 1", "BV s x"], (1, 1)),
        (["BV s x", "UP s x 0"], (0, 0)),
        (["UP s x 5", "BV s x"], (0, 1)),
        (["SC s x 5", "LO s x 2"], (0, 5)),
        (["LO s x 2", "SI s x 5.5"], (0, 5)),
        (["LO s x -5", "SC s x -2"], (-5, 0)),
        (["UP s x 1e30"], (0, np.inf)),
        (["LO s x -5", "UP s x -1"], (-5, -1)),
    ],
)
def test_bounds(saved, bounds, ends):
    rest = "BOUNDS\n" + "".join(f" {line}\n" for line in bounds)
    assert interval(saved, rest=rest) == pytest.approx(ends)


def test_of_two_sets_for_the_same_entries_the_first_counts(saved):
    with pytest.warns(UserWarning, match="line 8: RHS has a second set, t, .* not used"):
        assert interval(saved, row="L r", rest="RHS\n s r 3\n t r 7\n") == pytest.approx((0, 3))


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("BOUNDS\n UP s x -1\n", "line 7: x has a negative upper bound and no lower one"),
        ("BOUNDS\n UI s x -1\n", "line 7: x has a negative upper bound"),
        ("BOUNDS\n UP s x 3\n PL s x\n", "line 8: x already has another upper bound"),
        ("BOUNDS\n LO s x 3\n FR s x\n", "line 8: x already has another lower bound"),
        ("BOUNDS\n BV s x\n UP s x 5\n", "line 8: x already has another upper bound"),
        ("BOUNDS\n LO s x 2\n SC s x 0\n", "line 8: .* the upper bound 0"),
        (" y c 1\nBOUNDS\n UP s x 3\n LO t y 1\n", "line 9: BOUNDS has a second set, t, after s"),
        ("RHS\n s r 3\n t c 1\n", "line 8: RHS has a second set, t"),
        ("RANGES\n s r 3\n t c 1\n", "line 8: RANGES has a second set, t"),
        ("RHS\n s r 3\n s r 1\n", "line 8: the row r already has another value in RHS"),
    ],
)
def test_what_solvers_read_in_different_ways_is_refused(saved, rest, message):
    with pytest.raises(duality.DualityError, match=message):
        duality.read(saved("a.mps", one_column(row="L r", rest=rest)))


@pytest.mark.parametrize(
    "contents",
    [
        one_column(rest="BOUNDS\n UI s x 2.5\n", cost=-1),
        one_column(rest="BOUNDS\n BV s x\n", cost=-2),
        one_column(row="L r", rest="RHS\n s r 2.5\nBOUNDS\n PL s x\n", cost=-1).replace(
            "COLUMNS\n", "COLUMNS\n M 'MARKER' 'INTORG'\n"
        ),
    ],
)
def test_integer_columns_are_read(saved, contents):
    problem = duality.read(saved("a.mps", contents))
    assert problem.solve(solver="HIGHS") == pytest.approx(-2)
    report = duality.verify(problem)
    assert report.primal_value == pytest.approx(-2)
    assert report.verdict == ("verified" if "BV" in contents else "gap")


@pytest.mark.parametrize(
    "section",
    [
        "QUADOBJ\n x x 2\n x y 1\n y y 2",
        "QUADOBJ\n x x 2\n y x 1\n y y 2",
        "QMATRIX\n x x 2\n x y 1\n y x 1\n y y 2",
    ],
)
def test_quadratic_objectives(saved, section):
    """x² + xy + y² − 3x − 3y is −3 at (1, 1)."""
    contents = f"ROWS\n N c\nCOLUMNS\n x c -3\n y c -3\n{section}\nENDATA"
    assert duality.verify(duality.read(saved("a.qps", contents))).primal_value == pytest.approx(-3)


# min x + y subject to [[x, 1], [1, y]] ⪰ 0 and x >= 2: 2.5.
SDP = """"a title
2 = mDIM
2 = nBLOCK
(2, -1) = bLOCKsTRUCT
{1.0,
 1.0}
0 1 1 2 -1
0 2 1 1 2
1 1 1 1 1
1 2 1 1 1
2 1 2 2 1
"""


def test_sdpa(saved):
    problem = duality.read(saved("a.DAT-S.gz", gzip.compress(SDP.encode())))
    assert optimum(problem) == pytest.approx(2.5)
    assert duality.verify(problem).multiplier("block 2") == pytest.approx([0.75], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("a.mps", LP.replace("ENDATA\n", ""), "line 21: .* truncated"),
        ("a.mps", LP.replace("y lead -1", "y led -1"), "line 14: the row led was not declared"),
        ("a.mps", LP.replace("cap 4", "cap four"), "line 16: expected a number, not four"),
        ("a.mps", LP.replace("cap 4", "cap nan"), "line 16: expected a finite"),
        ("a.mps", LP.replace("y lead -1", "y cap -1"), "line 14: .* two entries"),
        ("a.mps", LP.replace("UP bnd y", "UP bnd z"), "line 21: the column z"),
        ("a.mps", LP.replace("UP bnd", "SC bnd"), "line 21: the semi-continuous y has no lower"),
        ("a.mps", LP.replace("G lead", "G cap"), "line 8: .* twice"),
        ("a.mps", LP.replace("BOUNDS", "CSECTION cap"), "line 20: CSECTION needs a name"),
        ("a.mps", "hello there world", "line 1: expected a section"),
        ("a.mps", " \n", "is empty"),
        ("a.mps", bytes(range(256)), "not a text file"),
        ("a.mps.gz", gzip.compress(LP.encode())[:60], "truncated or damaged"),
        ("a.gms", LP, "suffix"),
        ("a.dat-s", "1\n1\n900000\n1\n", "line 3: the blocks must hold"),
        ("a.dat-s", "99999999999\n", "line 1: the number of variables"),
        ("a.dat-s", "2\n1\n2\n1.0\n", "line 4: .* truncated"),
        ("a.dat-s", SDP.removesuffix("2 1 2 2 1\n"), "line 10: .* truncated"),
        ("a.dat-s", SDP[:-4], "line 11: an entry is five numbers"),
        ("a.dat-s", SDP + "1 1 3 1 1", "line 12: a row or column"),
        ("a.dat-s", SDP + "0 1 2 1 5", "line 12: .* another value"),
        ("a.py", "problem = (", "line 1"),
        ("a.py", "\n1 / 0", "line 2: ZeroDivisionError"),
        ("a.py", "raise SystemExit(0)", "line 1: SystemExit"),
        ("a.mps", LP.encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        ("a.py", "# größe\nname = 'é'".encode("cp1252"), "line [12]: .*utf-8"),
        ("a.py", "x = 1", "must define `problem`"),
    ],
)
def test_malformed_files(saved, name, contents, words):
    with pytest.raises(duality.DualityError, match=words):
        duality.read(saved(name, contents))


def test_a_gzip_that_expands_past_the_limit(saved, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 2**20)
    with pytest.raises(duality.DualityError, match="limit of 1 MiB"):
        duality.read(saved("a.mps.gz", gzip.compress(b" " * 2**22)))


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("p.json", '{"x": [2.5, 1.5]}'),
        ("p.json", '{"y": 1.5, "x": 2.5}'),
        ("p.json", "[2.5, 1.5]"),
        ("p.json", json.dumps({"point": {"x": [2.5, 1.5]}, "multipliers": {"at least": [0.5]}})),
        ("p.npz", npz(**{"x": [2.5, 1.5], "multiplier:1": [0.5]})),
        ("p.csv", "name,value\ny,1.5\nx,2.5\n"),
        ("p.csv", "x;2,5;1,5\n"),
        ("p.csv", "x\n2.5\n1.5\n"),
        ("p.csv", "x,y\n2.5,1.5\n"),
        ("p.csv", "x[1],1.5\nx[0],2.5\n"),
        ("p.txt", "2.5\n1.5\n"),
    ],
)
def test_one_point_in_many_spellings(saved, name, contents):
    report = duality.check(duality.read(saved("a.mps", LP)), saved(name, contents))
    assert (report.verdict, report.point["x"].tolist()) == ("verified", [2.5, 1.5])


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("p.json", '{"x": [1,', "line 1"),
        ("p.json", "", "empty"),
        ("p.json", '{"größe": 1}'.encode("cp1252"), "must be UTF-8"),
        ("p.json", "[" * 10**5, "nested too deeply"),
        ("p.json", '{"y": 1}', "no value for x"),
        ("p.json", '{"x": 1, "x": 2}', "twice"),
        ("p.json", '{"x[7]": 1}', "an entry of x"),
        ("p.npz", npz(x=np.array([{}], object)), "numeric arrays"),
        ("p.npz", b"PK", "numeric arrays"),
        ("p.csv", "x,1\ny,two\n", "line 2: two is not a number"),
        ("p.xml", "<x/>", "must be one of"),
    ],
)
def test_malformed_points(saved, name, contents, words):
    with pytest.raises(duality.DualityError, match=words):
        duality.check(duality.read(saved("a.mps", LP)), saved(name, contents))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Ö", "ÉTÉ", "€½µ"])
def test_a_short_file_keeps_its_letters(saved, encoding, name):
    path = saved("p.csv", f"{name},1.5\r\n".encode(encoding))
    assert read_point_file(path).values == {name: [1.5]}


def test_a_model_file_may_declare_its_encoding(saved):
    source = "# coding: cp1252\nimport cvxpy as cp\nx = cp.Variable(name='größe')\n"
    source += "problem = cp.Problem(cp.Minimize(x))"
    assert duality.read(saved("a.py", source.encode("cp1252"))).variables()[0].name() == "größe"
