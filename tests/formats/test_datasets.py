"""SVM data sets, on small files whose contents are known."""

import datetime
import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.preprocessing import StandardScaler

from duality.formats import text
from duality.formats.datasets import samples, workbooks
from duality.formats.datasets.training_file import read_dataset
from duality.runtime.errors import InputError


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="data"):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    return lambda contents, label=None, **options: read_dataset(saved(contents), label, **options)


def rows(data):
    return (data.X.toarray() if sparse.issparse(data.X) else data.X).tolist()


def noted(data, words):
    return any(words in note for note in data.notes)


def xlsx(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for k, table in enumerate(sheets):
        sheet = book.create_sheet(f"S{k}")
        for row in table:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def edited(workbook, old, new):
    """For what Excel writes and openpyxl does not."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(buffer, "w") as target:
        contents = {name: source.read(name).replace(b" />", b"/>") for name in source.namelist()}
        assert any(old in each for each in contents.values())
        for name, each in contents.items():
            target.writestr(name, each.replace(old, new), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


TABLE = "1.5,2,0\n3,-4.25,1\n0,7,1\n"
SHEET = [["a", "b", "class"], [1.5, 2, 0], [3, -4.25, 1], [0, 7, 1]]
FORMULA = xlsx([SHEET[0], [1.5, "=1+1", 0], *SHEET[2:]])


@pytest.mark.parametrize(
    ("contents", "label"),
    [
        (TABLE, None),
        ("a,b,class\n" + TABLE, None),
        ("# a,b,class\n" + TABLE, None),
        ("0,1,target\n" + TABLE, None),
        ("0,1,2\n" + TABLE, None),
        ("2019,2020,label\n" + TABLE, None),
        ("2019,2020,sold\n" + TABLE, "sold"),
        ("Results of the trial\n\na,b,class\n\n" + TABLE + ",,\n", None),
        ("Results,by site,\nExported 10:30,,\na,b,class\n" + TABLE, None),
        ("Height, weight, age, and class\na,b,class\n" + TABLE, None),
        ("\ufeffa;b;c\r\n" + TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), None),
        (("größe\tb\tclass\n" + TABLE.replace(",", "\t")).encode("cp1252"), None),
        (("a,b,c\n" + TABLE).encode("utf-16"), None),
        *((TABLE.replace(",", separator), None) for separator in ("  ", "|", ":", ", ", " \t")),
        ("sep=!\n" + TABLE.replace(",", "!"), None),
        (TABLE.replace(",", " ").replace(".", ","), None),
        ('"1,5",2,0\n3,"-4,25",1\n0,7,1\n', None),
        ("150%,$2.00,0\n300%,-$4.25,1\n0%,$7,1\n", None),
        (TABLE.replace("\n", ",\n"), None),
        ("a,b,c,remarks\n" + TABLE.replace("\n", ",\n"), None),
        (gzip.compress(TABLE.encode()), None),
        (",a,b,class\n0,1.5,2,0\n1,3,-4.25,1\n2,0,7,1\n", None),
        ('"a" "b" "c"\n"1" 1.5 2 0\n"2" 3 -4.25 1\n"3" 0 7 1\n', None),
        ('"y","a","b"\n0, 1.5, 2\n1, 3, -4.25\n1, 0, 7\n', "Y"),
        ("Class,a,b\n0,1.5,2\n1,3,-4.25\n1,0,7\n", None),
        ("0,1.5,2\n1,3,-4.25\n1,0,7\n", "0"),
        ("0 1:1.5 2:2\n+1 1:3 2:-4.25 # a remark\n\n1 2:7\n", None),
        ("0 0:1.5 1:2\r\n1 0:3 1:-4.25\r\n1 1:7", None),
        ("My data set\n0 qid:1 1:1,5 2:2\n1.0\tqid:1\t1:3\t2:-4,25\n1 qid:2 2:7\n", None),
        (xlsx(SHEET), None),
        (xlsx(SHEET[1:]), None),
        (gzip.compress(xlsx(SHEET)), None),
        (xlsx([], [["A cover"], ["and no more"]], SHEET, [[9, 9], [9, 9]]), None),
        (xlsx([["Trial"], [], *([None, None, *row] for row in SHEET)]), None),
        (xlsx([SHEET[0], ["1,5", " 2", "0"], *SHEET[2:]]), None),
        (xlsx([SHEET[0], [*SHEET[1], None, "check this"], *SHEET[2:]]), None),
        (edited(FORMULA, b"</f><v/>", b"</f><v>2</v>"), None),
        (edited(xlsx(SHEET), b'ref="A1:C4"', b'ref="A1:B2"'), None),
    ],
)
def test_one_data_set_in_many_spellings(read, contents, label):
    data = read(contents, label)
    assert (rows(data), data.y.tolist()) == ([[1.5, 2], [3, -4.25], [0, 7]], [0, 1, 1])
    assert data.kept.all()


@pytest.mark.parametrize(
    ("contents", "label", "words"),
    [
        ("a,b,y\n1,2,0\n3,oops,1\n", None, "line 3, column b: oops is not a number"),
        ("1,oops,0\n3,4,1\n5,6,1\n", None, "line 1, column 1: oops"),
        ("oops,2,R\n3,4,M\n5,6,M\n", None, "line 1, column 0: oops"),
        ("oops,R\n3,M\n5,R\n", None, "line 1, column 0: oops"),
        ("1,2,oops\n3,4,1\n5,6,0\n", None, "line 1, column 2: oops"),
        ("a,y\n1,0\n2,1\n3,l\n", None, "line 4, column y: l is not"),
        ("a,y\n" + "1,0\n2,1\n" * 50 + "x,1\n" * 6, None, "line 102, column a: x"),
        ("a,y\n1.5,0\n2.5,1\n" + "lost,1\n" * 9, None, "line 4, column a: lost"),
        ("a,y\n1,0\n-inf,1\n", None, "line 3, column a: -inf is not a finite"),
        ("a,y\n1,0\n2,1e999\n", None, "line 3, column y: 1e999 is not a finite"),
        ("a,y\n1_0,0\n2,1\n", None, "1_0 is not a number"),
        ("1,2,0\n3,1\n5,6,1\n", None, "line 2: 2 cells"),
        ("1,2,0\n" * 300 + "3,1,1,4\n", None, "line 301: 4 cells"),
        ('1,2,a\n3,4,b\n3,4,"b\n5,6,a\n', None, "line 3: a quotation mark"),
        ('"1,234",0\n2.5,1\n', None, "line 1, column 0: the comma in 1,234"),
        ("a,b,y\n?,1,0\n2,,1\n", None, "every row has a missing value"),
        ("a,b,y\n", None, "no data"),
        ("1\n2\n", None, "one column"),
        ("a,y\n,0\n,1\n", None, "no feature column"),
        ("a,b,y\n1,2,\n3,4,\n", None, "label column y is empty"),
        ("a,a,y\n" + TABLE, "a", "all titled a"),
        ("1,a\n2," + "b" * 300, None, "line 2, column 1: the label is longer"),
        (TABLE, "class", "no column class"),
        ("1 1:2\n0 1:3\n", "0", "--label does not apply"),
        ("1 1:2\n\n0 1:x\n1 1:3\n", None, "line 3: the value in 1:x"),
        ("1 1:2\n0 1:inf\n", None, "line 2: the value in 1:inf"),
        ("1 1:2\n0 1:2 3", None, "line 2: 3 is not an index:value"),
        ("1 1:2\n0 2:1 2:1\n", None, "line 2: the index 2 follows 2"),
        ("1 1:2\n0 99999999999:1\n", None, "line 2: the index 99999999999 is past the limit"),
        ("1 1:2\n0 1:2\noops 1:3\n", None, "line 3, the label: oops"),
        ("1 1:2\n1,2 1:2\n", None, "line 2: 1,2 is several labels"),
        (xlsx([["Title"], [], [None, "a", "y"], [None, 1, 0], [None, "x", 1]]), None, "cell B5"),
        (xlsx([*SHEET, [datetime.date(2024, 5, 1), 1, 1]]), None, "cell A5.*2024-05-01 is not"),
        (FORMULA, None, "cell B2: the formula has no saved value"),
        (xlsx([]), None, "no sheet holds a table"),
        (xlsx(SHEET)[:900], None, "truncated or damaged"),
        (edited(xlsx(SHEET), b"</sheetData>", b"<"), None, "truncated or damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), None, "old .xls"),
    ],
)
def test_malformed_data(read, contents, label, words):
    with pytest.raises(InputError, match=words):
        read(contents, label)


@given(st.text('01.,;:"\t \n\n\nay?#-', max_size=40), st.booleans())
def test_any_text_is_read_or_refused_in_one_line(tmp_path_factory, contents, standardize):
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_text(contents)
    try:
        data = read_dataset(path, standardize=standardize)
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(rows(data)).all()
        assert data.X.shape == (len(data.y), len(data.features))


def test_workbooks_past_the_limits(read, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read(edited(xlsx(SHEET), b"</sheetData>", b" " * 2**21 + b"</sheetData>"))
    monkeypatch.setattr(workbooks, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        read(xlsx([*SHEET, {"ZZ": 1}]))


def test_booleans_dates_and_error_cells(read):
    day = datetime.datetime(2024, 5, 1)
    table = [["ok", "day", "n", "y"], [True, day, 1, False], [False, day, 2, True]]
    data = read(xlsx([*table, [True, day, "#DIV/0!", True]]))
    assert data.features == ("ok", "day=2024-05-01", "n")
    assert rows(data) == [[1, 1, 1], [0, 1, 2], [0, 0, 0]]
    assert data.y[1] == data.class_named("true") != data.y[0]


PEOPLE = "30,F,no\n41,M,yes\n?,X,yes\n\n25,M,no\n52,,yes\n60,F,\n"


@pytest.mark.parametrize(
    ("header", "features"),
    [("age,sex,rich\n", ("age", "sex=F", "sex=M")), ("", ("0", "1=F", "1=M"))],
)
def test_text_columns_and_missing_values(read, header, features):
    data = read(header + PEOPLE)
    assert data.features == features
    assert rows(data) == [[30, 1, 0], [41, 0, 1], [0, 0, 0], [25, 0, 1], [0, 0, 0], [0, 0, 0]]
    assert data.kept.tolist() == [True, True, False, True, False, False]
    assert (data.y[data.kept].tolist(), set(data.y)) == (["no", "yes", "no"], {"no", "yes"})
    assert (
        noted(data, "one-hot") and "3 of 6 rows" in data.missing and "rows 2, 4, 5" in data.missing
    )


@pytest.mark.parametrize("is_large", [False, True])
def test_one_hot_columns_are_those_of_pandas(read, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(samples, "DENSE_ENTRIES", 100)
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "town": random.choice(["Le Mans", "Köln", 'a, "b"', "Area 51 2"], 600),
            "size": random.normal(size=600),
            "kind": random.choice(list("abcde"), 600),
            "sold": random.integers(2, size=600),
        }
    ).mask(random.random((600, 4)) < 0.05)
    data = read(frame.to_csv(index=False))
    expected = pd.get_dummies(frame.dropna().drop(columns="sold"), prefix_sep="=", dtype=float)
    assert sparse.issparse(data.X) == is_large
    assert np.flatnonzero(data.kept).tolist() == expected.index.tolist()
    assert sorted(data.features) == sorted(expected.columns)
    X = np.array(rows(data))
    assert X[data.kept].tolist() == expected[list(data.features)].to_numpy().tolist()
    assert not X[~data.kept].any()


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["None", "Mild", "NA"], ["Mild", "None"]),
        (["NA", "EU", "AS"], ["AS", "EU", "NA"]),
        (["Na", "K", "?"], ["K", "Na"]),
        (["2", "4", "more"], ["2", "4", "more"]),
        (["0", "0", "1", "1", "2", "3+"], ["0", "1", "2", "3+"]),
        (["10:30", "11:45"], ["10:30", "11:45"]),
        (["3 doors", "5 doors"], ["3 doors", "5 doors"]),
        (["2024-01-05 10:30", "2024-01-06 11:00"], ["2024-01-05 10:30", "2024-01-06 11:00"]),
    ],
)
@pytest.mark.parametrize("separator", ",\t")
def test_what_is_a_category(read, cells, categories, separator):
    lines = ["c,y", *(f"{cell},{k % 2}" for k, cell in enumerate(cells * 5))]
    data = read("\n".join(lines).replace(",", separator))
    assert data.features == tuple(f"c={category}" for category in categories)


@pytest.mark.parametrize(
    ("contents", "labels"),
    [
        ("1,2,R\n3,4,M\n5,6,M\n", "RMM"),
        ("1,y\n3,n\n5,y\n", "yny"),
        ("x,y\n1,y\n3,n\n", "yn"),
        ("1,+\n3,-\n5,-\n", "+--"),
        ("red,big,p\nred,small,e\nblue,big,p\nblue,small,e\n", "pepe"),
        ("hue,size,eat\nred,big,p\nred,small,e\nblue,big,p\nblue,small,e\n", "pepe"),
        ("class,hue,size\np,red,big\ne,red,small\n", "pe"),
        ("x,y,side\n1,2,a\n2,3,b\n3,4,b\n", "abb"),
        ("class,age,survived\nu,2,a\nv,3,b\n", "ab"),
        ("1.5\t10:30\tR\n2.5\t11:30\tM\n", "RM"),
        ("a 1:1\nb\nc 2:1\n", "abc"),
    ],
)
def test_text_labels_with_and_without_a_header(read, contents, labels):
    assert read(contents).y.tolist() == list(labels)


@pytest.mark.parametrize("first", ["red,,", "red,2,", ",2,yes", "?,?,yes"])
def test_a_first_row_with_gaps_is_no_title(read, first):
    data = read(first + "\nblue,?,yes\nred,6,no\nred,7,yes\n")
    assert data.kept.tolist() == [False, False, True, True]


@pytest.mark.parametrize("header", ["400,410,420,variety", "2019,2020,2021,sold"])
@pytest.mark.parametrize("body", ["1.5,2,3,R\n1.1,2,4,M\n", "1.5,2,3,0\n1.1,2,4,1\n"])
def test_years_and_wavelengths_as_titles(read, header, body):
    data = read(header + "\n" + body * 10)
    assert data.features == tuple(header.split(",")[:3]) and noted(data, "read as a header")


def test_long_titles_that_start_alike(read):
    question = "On a scale from one to five how do you rate the"
    data = read(f"{question} food,{question} wine,y\n?,1,0\n2,?,1\n3,4,1\n")
    assert data.kept.tolist() == [False, False, True]


def test_a_guessed_label_is_noted(read):
    assert noted(read("class,a\n0,1.5\n1,2.5\n"), "column class is taken as the label")
    assert read("a,class\n1.5,0\n2.5,1\n").notes == ()


@pytest.mark.parametrize(
    "contents", ['"1,234.5",0\n"2,000,000",1\n', "1.234,5;0\n2 000 000;1\n", "1'234.5;0\n2e6;1"]
)
def test_thousands_separators_that_leave_no_doubt(read, contents):
    assert rows(read(contents)) == [[1234.5], [2e6]]


def test_ids(read):
    serial = "".join(f"{1000 + k},{k * k % 7},{k % 2}\n" for k in range(30))
    assert noted(read(serial), "--drop 0") and not read(serial, drop=["0"]).notes
    names = "full name,a,y\n" + "".join(f"p{k},1,{k % 2}\n" for k in range(1500))
    with pytest.raises(InputError, match=r"1,500 different texts .* --drop 'full name'"):
        read(names)
    assert read(names, drop=["full name"]).features == ("a",)


@pytest.mark.parametrize("drop", [["b", "c"], ["1", "-2"], ["B", "2", "b"]])
def test_a_dropped_column_costs_no_row(read, drop):
    data = read('a,b,c,y\n1.5,?,"1,2",0\n2,oops,inf,1\n3,4,5,1\n', drop=drop)
    assert (rows(data), data.kept.all(), data.notes) == ([[1.5], [2], [3]], True, ())


@pytest.mark.parametrize(
    ("contents", "drop", "words"),
    [
        (TABLE, ["7"], "no column 7"),
        (TABLE, ["0", "1"], "no feature column"),
        ("1 1:2 2:1\n0 1:3\n", ["0"], "no feature 0; give an index from 1 to 2"),
        ("1 1:2\n0 1:3\n", ["1"], "no feature is left"),
    ],
)
def test_what_cannot_be_dropped(read, contents, drop, words):
    with pytest.raises(InputError, match=words):
        read(contents, drop=drop)


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_as_scikit_learn_writes_it(read, zero_based):
    X = np.random.default_rng(1).integers(-1, 2, (30, 6)) / 4
    X[3] = 0
    dump_svmlight_file(X, np.arange(30) % 2, buffer := io.BytesIO(), zero_based=zero_based)
    assert rows(read(buffer.getvalue())) == X.tolist()
    assert rows(read(buffer.getvalue(), drop=["2"])) == np.delete(X, 1 + zero_based, 1).tolist()


def test_missing_values_in_libsvm(read):
    contents = "1 1:1\n-1 1:2 2:nan\n? 1:3\n1:4 2:4\n-1 1:5 2:?\n-1\n"
    assert np.flatnonzero(read(contents).kept).tolist() == [0, 5]
    assert rows(read(contents, drop=["2"])) == [[1], [2], [0], [0], [5], [0]]


def test_a_huge_index_takes_no_room(read, saved):
    data = read("1 5:1 2000000000:2\n0 5:3\n")
    assert (rows(data), data.features) == ([[1, 2], [3, 0]], ("5", "2000000000"))
    assert rows(data.read_test(saved("0 7:1 2000000000:4\n", "test"))) == [[0, 4]]


def test_naming_a_class(read):
    data = read("1,-1\n2,1\n3,2.5\n?,7\n")
    assert [data.class_named(name) for name in ("+1", "1", "1.0", "2.5")] == [1, 1, 1, 2.5]
    with pytest.raises(InputError, match=r"no class 7; the classes are -1.0, 1.0, 2.5"):
        data.class_named("7")
    data = read("1,a\n2,A\n3,Bee\n")
    assert [data.class_named(name) for name in ("a", "A", "bee")] == ["a", "A", "Bee"]


def test_standardizing_goes_by_the_kept_training_rows(read, saved):
    """Two values are one deviation either side of their mean, whatever their size."""
    contents = "1,0.1,1000000000001,1e200,0\n3,0.1,1000000000003,3e200,1\n99,5,?,0,1\n"
    data = read(contents, standardize=True)
    assert rows(data) == pytest.approx(np.array([[-1, 0, -1, -1], [1, 0, 1, 1], [0, 0, 0, 0]]))
    test = data.read_test(saved("5,1.1,1000000000002,0,1\n", "test"))
    assert rows(test) == pytest.approx(np.array([[3, 1, 0, -2]]))


@pytest.mark.parametrize("is_large", [False, True])
def test_standardizing_sparse_data(read, saved, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(samples, "DENSE_ENTRIES", 100)
    X = np.random.default_rng(2).integers(3, size=(40, 5)) * np.array([1, 10, 0, 0.5, -3])
    dump_svmlight_file(X, np.arange(40) % 2, buffer := io.BytesIO())
    data = read(buffer.getvalue(), standardize=True)
    expected = StandardScaler(with_mean=not is_large).fit_transform(X)
    assert rows(data) == pytest.approx(expected)
    assert rows(data.read_test(saved(buffer.getvalue(), "test"))) == pytest.approx(expected)
    assert sparse.issparse(data.X) == noted(data, "not centred") == is_large


TRAINING = "id,age,sex,rich\n1,30,F,no\n2,41,M,yes\n"


@pytest.mark.parametrize(
    "contents",
    [
        "id,age,sex,rich\n7,20,M,yes\n8,50,X,no\n9,?,F,no\n",
        "Rich;extra;sex;age\nYES;;M;20\nNO;;X;50\nNO;;F;\n",
        "|1x3 Cross validator\n7, 20, M, yes.\n8, 50, X, no.\n9, 1, ?, no.\n",
        "20,M,1\n50,X,0\n1,F,\n",
        "nr,alter,geschlecht,reich\n7,20,M,yes\n8,50,X,no\n9,?,F,no\n",
        xlsx([["sex", "age", "rich"], ["M", 20, True], ["X", 50, False], ["F", None, False]]),
    ],
)
def test_one_test_file_in_many_spellings(read, saved, contents):
    test = read(TRAINING, drop=["id"]).read_test(saved(contents, "test"))
    assert (rows(test), test.kept.tolist()) == ([[20, 0, 1], [50, 0, 0], [0, 0, 0]], [1, 1, 0])
    assert test.y[:2].tolist() == ["yes", "no"]
    assert noted(test, "encoded as zeros in 1 row: X")


def test_a_test_file_keeps_the_kinds_of_the_training_columns(read, saved):
    data = read("a,b,y\n" + "A,red,p\nB,blue,e\nC,red,e\n7,red,p\n")
    assert rows(data.read_test(saved("7,blue,e\n", "test"))) == [[1, 0, 0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("training", "contents", "expected"),
    [
        ("1 0:1 2:1\n0 1:1\n", "1 1:5\n", [[0, 5, 0]]),
        ("1 1:1 2:1\n0 1:1\n", "1 2:5 3:9\n0\n", [[0, 5], [0, 0]]),
    ],
)
def test_libsvm_test_files_count_as_the_training_file(read, saved, training, contents, expected):
    test = read(training).read_test(saved(contents, "test"))
    assert rows(test) == expected
    assert noted(test, "only zeros for 1 feature: 3") == ("9" in contents)


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("0 1", "+1 -1", [1, 0]),
        ("-1 1", "0 1.0", [-1, 1]),
        ("no yes", "TRUE FALSE", ["yes", "no"]),
        ("1 2", "0 1", None),
        ("0 1", "1 2", None),
        ("0 1", "-1 0", None),
        ("-1 1", "-1 0 1", None),
        ("cat dog", "0 1", None),
        ("a b c", "a d", None),
    ],
)
def test_labels_in_another_spelling(read, saved, ours, theirs, expected):
    training, contents = ("".join(f"{y} 1:1\n" for y in each.split()) for each in (ours, theirs))
    data, path = read(training), saved(contents, "test")
    if expected is None:
        with pytest.raises(InputError, match=r"line .* none of the training file's classes"):
            data.read_test(path)
    else:
        test = data.read_test(path)
        assert test.y.tolist() == expected and noted(test, "spelling")


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("id,age,sex\n1,30,F\n", "label column rich is not among"),
        ("id,sex,years,rich\n1,F,30,no\n", "column age is not among"),
        ("30,no\n", "2 columns, where the training file has 4"),
        ("1,old,F,no\n", "line 1, column 1: old is not a number"),
        ("1 1:2\n", "the training file is a table"),
    ],
)
def test_test_files_that_do_not_fit(read, saved, contents, words):
    with pytest.raises(InputError, match=words):
        read(TRAINING).read_test(saved(contents, "test"))


def test_reading_a_csv_file_loads_no_heavy_library(saved):
    code = (
        "import sys; from duality.formats.datasets.training_file import read_dataset; "
        "read_dataset(sys.argv[1]); "
        "sys.exit(bool({'cvxpy', 'sklearn', 'pandas', 'openpyxl'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, saved(TABLE)]).returncode == 0
