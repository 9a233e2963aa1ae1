"""ARFF files, against SciPy's reader and against tables whose contents are known."""

import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io.arff import loadarff

from duality.formats.datasets import arff
from duality.formats.datasets.training_file import read_dataset
from duality.runtime.errors import InputError


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="data"):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return save


def relation(attributes, rows):
    """A file whose attributes start on line 2."""
    declared = "".join(f"@attribute {each}\n" for each in attributes)
    return f"@relation r\n{declared}@data\n{rows}\n"


ATTRIBUTES = ["size numeric", "doors {4,2}", "class {no,yes}"]
ROWS = "1.5,2,no\n0,4,yes\n-3,4,no"
CARS = relation(ATTRIBUTES, ROWS)
X = [[1.5, 1, 0], [0, 0, 1], [-3, 0, 1]]


@pytest.mark.parametrize(
    "contents",
    [
        CARS,
        "% Cars, by size\n%\n\n" + CARS.replace("\n", " % it's a {remark}, 50%\n% another\n\n"),
        "% a long comment\n" * 10_000 + CARS,
        CARS.replace("@r", "@R").replace("@attribute", "@ATTRIBUTE").replace("@data", "@Data"),
        *(CARS.replace("numeric", kind) for kind in ("REAL", "Integer", "real [-3, 1.5]")),
        CARS.replace("@relation r\n", ""),
        CARS.replace(" ", "\t"),
        CARS.replace(" {", "{"),
        *(CARS.replace(",", separator) for separator in (" , ", "\t", " ", ",\t")),
        CARS.replace("\n", "  \n  "),
        CARS.replace("no", "'no'").replace("size", '"size"').replace("1.5", "'1.5'"),
        CARS.replace("{4,2}", "string"),
        "\ufeff" + CARS.replace("\n", "\r\n"),
        CARS.encode("utf-16"),
        gzip.compress(CARS.encode()),
        relation(ATTRIBUTES, ROWS.replace("\n", ",\n") + "\n,,"),
        relation(ATTRIBUTES, "{0 1.5, 1 2}\n{2 yes}\n{0 -3}"),
        relation(ATTRIBUTES, "{ 1\t'2' , 0 1.5 } % a remark\n0,4,yes\n{0 -3,2 \"no\"}"),
    ],
    ids=lambda _: "",
)
def test_one_relation_in_many_spellings(saved, contents):
    data = read_dataset(saved(contents))
    assert (data.X.tolist(), data.y.tolist()) == (X, ["no", "yes", "no"])
    assert data.features == ("size", "doors=2", "doors=4")
    assert data.notes == ("1 text column one-hot encoded as 2 features: doors",)


def test_dense_rows_are_those_of_scipy(saved, monkeypatch):
    monkeypatch.setattr(arff, "_BATCH_CELLS", 100)
    random = np.random.default_rng(0)
    cells = [random.normal(size=200).astype(str), random.choice(["7", "8", "ab"], 200)]
    cells = np.array([*cells, random.choice(["p", "q"], 200)]).T
    cells[random.random(cells.shape) < 0.05] = "?"
    contents = relation(["u real", "v {7,8,ab}", "w {p,q}"], "\n".join(map(",".join, cells)))
    data, (expected, _) = read_dataset(saved(contents)), loadarff(io.StringIO(contents))
    is_whole = ~np.isnan(expected["u"]) & (expected["v"] != b"?") & (expected["w"] != b"?")
    assert data.kept.tolist() == is_whole.tolist() and not is_whole.all()
    expected = expected[is_whole]
    columns = [expected["u"], *(expected["v"] == value for value in (b"7", b"8", b"ab"))]
    assert np.array_equal(data.X[data.kept], np.transpose(columns))
    assert data.y[data.kept].tolist() == expected["w"].astype(str).tolist()


@pytest.mark.parametrize(
    ("written", "value"),
    [
        (r"'it\'s'", "it's"),
        (r"'\'(-inf-5.55]\''", "'(-inf-5.55]'"),
        (r'"say \"a\""', 'say "a"'),
        (r"'a\\b\tc\%'", "a\\b\tc%"),
        ("'1,5 {x} 50%'", "1,5 {x} 50%"),
        ("O'Neil", "O'Neil"),
        ("New York", "New York"),
        ("'?'", "?"),
        *((word, word) for word in ("NA", "None", "null", "-")),
    ],
)
def test_any_value_can_be_declared(saved, written, value):
    kind = f"{{z,{written}}}"
    contents = relation([rf"'the \'a\'' {kind}", f"y {kind}"], f"{written},{written}\nz,z\n?,z")
    data = read_dataset(saved(contents))
    assert (data.kept.tolist(), data.y[0]) == ([True, True, False], value)
    assert data.X[0, data.features.index(f"the 'a'={' '.join(value.split())}")] == 1
    assert data.read_test(saved(contents)).kept.tolist() == [True, True, False]


def test_dates_and_strings_are_text_and_missing_if_omitted(saved):
    attributes = ["day date 'yyyy-MM-dd HH:mm'", "code string", "y {a,b}"]
    rows = "'2024-05-01 10:30',7,a\n2024-05-02 11:00,'1,234',b\n{1 7}\n{0 '2024-05-01 10:30'}"
    data = read_dataset(saved(relation(attributes, rows)))
    assert data.features == ("day=2024-05-01 10:30", "day=2024-05-02 11:00", "code=1,234", "code=7")
    assert data.kept.tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("kind", "labels", "expected"),
    [
        ("{0,1}", "1 0", [1, 0]),
        ("{-1,+1}", "-1 +1", [-1, 1]),
        ("{1,2,U}", "1 2 2 U", ["1", "2", "2", "U"]),
        ("{1,01}", "1 01", ["1", "01"]),
        ("{TRUE,FALSE}", "TRUE FALSE", ["TRUE", "FALSE"]),
        ("numeric", "1.0 2", [1, 2]),
    ],
)
def test_labels(saved, kind, labels, expected):
    rows = "\n".join(f"1,{label}" for label in [*labels.split(), "?"])
    data = read_dataset(saved(relation(["a real", f"y {kind}"], rows)))
    assert repr(data.y[data.kept].tolist()) == repr(expected)


def test_the_label_is_last_unless_another_is_named(saved):
    path = saved(relation(["class {a,b}", "1 real", "2 real"], "a,1,2\nb,3,4"))
    with pytest.raises(InputError, match="give --label class or --label 2"):
        read_dataset(path)
    data = read_dataset(path, "CLASS")
    assert (data.y.tolist(), data.X.tolist(), data.notes) == (["a", "b"], [[1, 2], [3, 4]], ())
    assert read_dataset(path, drop=["class"]).y.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (relation(["bag relational", "a real"], ""), "line 2: bag is a relational attribute"),
        (relation(["a real {0.5}"], ""), "line 2: a has an attribute weight"),
        (relation(["a b real"], ""), "line 2: the type of a, b real, is not"),
        (relation(["a"], ""), "line 2: an @attribute needs a name and a type"),
        (relation(["a {x,y"], ""), "line 2: the values of a do not end"),
        (relation(["'a real"], ""), "line 2: a quotation mark is never closed"),
        (relation([], "1,2"), "line 2: there is no @attribute"),
        ("Cars\n" + CARS, "line 1: expected @attribute, @data or a % comment, not Cars"),
        (CARS.replace("@data\n", ""), "line 5: expected .* not 1.5,2,no"),
        (CARS.replace("@data\n", "@data "), "line 5: the rows must start on the line below"),
        (CARS.partition("@data")[0], "line 4: the file ends here, with no @data"),
        (relation(ATTRIBUTES, ""), "no data"),
        (CARS + "1,2,no,{5}", r"line 9: \{5\} is an instance weight"),
        (CARS + "{0 1}, {0.5}", r"line 9: \{0.5\} is an instance weight"),
        (CARS + "1,2", "line 9: 2 values, where there are 3 attributes"),
        (CARS + "1 2 no 4", "line 9: 4 values"),
        (CARS + "1,2,'no", "line 9: a quotation mark is never closed"),
        (CARS + "1,2},no", "line 9: a value with a brace"),
        (CARS + "1,3,no", r"line 9, column doors: 3 is not among the values .* \(2, 4\)"),
        (CARS + "1,2,No", "line 9, column class: No is not among"),
        (CARS + "big,2,no\n" * 9, "line 9, column size: big is not a number"),
        (CARS + "Infinity,2,no", "line 9, column size: Infinity is not a finite"),
        (CARS + "{0 1", "line 9: a sparse row does not end"),
        (CARS + "{0 1, 2}", "line 9: a sparse row must list pairs"),
        (CARS + "{3 1}", "line 9: 3 is not an index from 0 to 2"),
        (CARS + "{-1 1}", "line 9: -1 is not an index"),
        (CARS + "{0 1, 0 2}", "line 9: the index 0 is listed twice"),
    ],
    ids=lambda _: "",
)
def test_malformed_files(saved, contents, words):
    with pytest.raises(InputError, match=f"cars.arff.*{words}"):
        read_dataset(saved(contents, "cars.arff"))


def test_sparse_rows_past_the_limit(saved, monkeypatch):
    monkeypatch.setattr(arff, "MAX_CELLS", 8)
    with pytest.raises(InputError, match="line 8: 3 rows of 3 attributes are past the limit of 8"):
        read_dataset(saved(relation(ATTRIBUTES, "{}\n{}\n{}")))


@given(st.integers(0, len(CARS)), st.integers(0, 9), st.text("{}'\"\\,%? \n\t024@", max_size=6))
def test_any_damage_is_read_or_refused_in_one_line(tmp_path_factory, start, length, inserted):
    path = tmp_path_factory.getbasetemp() / "any.arff"
    path.write_text(CARS[:start] + inserted + CARS[start + length :])
    try:
        data = read_dataset(path)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(data.X).all()


@pytest.mark.parametrize(
    "contents",
    [
        relation(ATTRIBUTES[::-1], "no,2,1.5\nyes,4,0\nno,4,-3"),
        "size,doors,class\n" + ROWS,
        "Class;Doors;Size\nno;2,0;1,5\nyes;4,0;0\nno;4,0;-3",
        ROWS,
    ],
)
def test_test_files_for_an_arff_training_file(saved, contents):
    test = read_dataset(saved(CARS)).read_test(saved(contents, "test"))
    assert (test.X.tolist(), test.y.tolist(), test.notes) == (X, ["no", "yes", "no"], ())


@pytest.mark.parametrize("header", ["size,doors,class\n", ""])
def test_an_arff_test_file_for_a_csv_training_file(saved, header):
    test = read_dataset(saved(header + ROWS)).read_test(saved(CARS + "?,2,no", "test"))
    assert test.X.tolist() == [[1.5, 2], [0, 4], [-3, 4], [0, 0]]
    assert test.y[test.kept].tolist() == ["no", "yes", "no"]


def test_an_arff_file_to_predict(saved):
    encoding = read_dataset(saved(CARS)).encoding
    new = encoding.read(saved(relation(ATTRIBUTES, "1.5,2,?\n0,4,yes\n-3,4,tbd")), labelled=False)
    assert (new.X.tolist(), new.labelled.tolist()) == (X, [False, True, False])
    new = encoding.read(saved(relation(ATTRIBUTES[:2], "1.5,2\n{}\n-3,4")), labelled=False)
    assert new.X.tolist() == X and not new.labelled.any()
