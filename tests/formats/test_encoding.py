"""Targets, files to predict, advice on missing values, and an encoding as JSON."""

import json
import re
import shlex

import pytest
from scipy import sparse

from duality.formats.datasets import samples
from duality.formats.datasets.training_file import Encoding, read_dataset
from duality.runtime.errors import InputError


@pytest.fixture
def saved(tmp_path):
    def save(contents):
        (tmp_path / "data").write_text(contents)
        return tmp_path / "data"

    return save


@pytest.fixture
def read(saved):
    return lambda contents, label=None, **options: read_dataset(saved(contents), label, **options)


def rows(data):
    return (data.X.toarray() if sparse.issparse(data.X) else data.X).tolist()


def said(action):
    """The notes on a file, or the error."""
    try:
        data = action()
        return "\n".join([*data.notes, data.missing])
    except InputError as error:
        return str(error)


@pytest.mark.parametrize(
    ("contents", "advice"),
    [
        ("a,my b,y\n1,?,0\n2,?,1\n3,4,1\n", "--drop 'my b' would keep 3 rows"),
        ("a,b,c,y\n1,?,?,0\n2,?,?,1\n?,4,5,1\n", "--drop b --drop c would keep 2 rows"),
        ("a,b,c,y\n1,?,1,0\n2,?,1,1\n3,?,1,1\n4,1,?,0\n", "--drop b --drop c would keep 4 rows"),
        ("a,b,y\n?,1,0\n2,?,1\n", "--drop a would keep 1 row"),
        ("a,b,y\n1,1,?\n2,1,?\n3,1,?\n4,?,1\n", "--drop b would keep 1 row"),
        ("1 1:1 7:?\n0 1:2 7:nan\n0 7:1\n", "--drop 7 would keep 3 rows"),
        ("a,b,y\n1,?,0\n2,3,1\n", "--drop b would keep 2 rows"),
        ("a,y\n?,0\n?,1\n1,1\n", None),
        ("a,b,y\n" + "1,1,?\n" * 5 + "1,1,0\n2,2,1\n?,1,1\n", "--drop a would keep 3 rows"),
    ],
)
def test_advice_on_missing_values(read, contents, advice):
    message = said(lambda: read(contents))
    assert "missing value" in message
    if advice is None:
        assert "--drop" not in message
    else:
        assert message.endswith(f"; {advice}")
        words = shlex.split(advice)
        assert read(contents, drop=words[1:-4:2]).kept.sum() == int(words[-2])


def test_advice_spells_out_only_so_many_options(read, monkeypatch):
    monkeypatch.setattr(samples, "_MOST_FLAGS", 1)
    missing = read("a,b,c,d,y\n1,?,?,?,0\n2,?,?,?,1\n3,4,5,6,1\n").missing
    assert missing.endswith("--drop b and the next 2 emptiest would keep 3 rows")


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize(
    ("training", "contents"),
    [
        ("1,2,0\n3,4,1\n", "1,?,0\n2,?,1\n3,4,1\n"),
        ("1,2,0\n3,4,1\n", "1,?,0\n2,?,1\n"),
        ("0 1:1 2:1\n1 1:2\n", "0 1:1 2:?\n"),
    ],
)
def test_a_second_file_gets_no_advice_to_drop(read, saved, training, contents, labelled):
    encoding = read(training).encoding
    message = said(lambda: encoding.read(saved(contents), labelled))
    assert "missing value" in message and "--" not in message


@pytest.mark.parametrize(
    "contents",
    ["a,b\n1,x\n2," + "z" * 300, "1,0\n2,1\n3,oops\n4,1\n", "c,7,e\n" + "c,2,p\nc,3,q\n" * 9],
)
def test_label_is_advised_only_if_it_was_not_given(read, contents):
    assert "--label" in said(lambda: read(contents))
    assert "--label" not in said(lambda: read(contents, "-1"))


def test_advice_names_no_option_that_is_spent_or_of_no_use(read):
    assert "--label" not in said(lambda: read("a 1:1\n" + "z" * 300 + " 1:2\n"))
    message = said(lambda: read("a,b,c,y\n1,?,?,0\n2,?,?,1\n3,4,5,1\n", drop=["b"]))
    assert re.findall(r"--drop \w", message) == ["--drop c"]


@pytest.mark.parametrize(
    ("contents", "label"),
    [
        ("a,price\n1,2\n2,-0.5\n3,?\n4,2\n", None),
        ("price;a\n2;1\n-0,5;2\n-;3\n2;4\n", "price"),
        ("2 1:1\n-0.5 1:2\nnan 1:3\n2 1:4\n", None),
        ("@attribute a real\n@attribute b real\n@data\n1,2\n2,-.5\n3,?\n4,2\n", None),
    ],
)
def test_numbers_as_targets(read, saved, contents, label):
    data = read(contents, label, target="number")
    for each in (data, data.read_test(saved(contents))):
        assert (each.y[each.labelled].tolist(), rows(each)) == ([2, -0.5, 2], [[1], [2], [0], [4]])
        assert each.missing.startswith("1 of 4") and each.labelled.tolist() == each.kept.tolist()
    with pytest.raises(InputError, match="the data has no classes"):
        data.class_named("2")


def test_a_numeric_target_is_the_last_column_and_a_float(read):
    assert repr(read("b,a\n0,1\n1,2\n", target="number").y.tolist()) == "[1.0, 2.0]"
    with pytest.raises(InputError, match="give --label target or --label a"):
        read("target,a\n0,1\n1,2\n", target="number")


@pytest.mark.parametrize(
    ("training", "contents", "words"),
    [
        ("a,y\n1,2\n3,4\n", "a,y\n1,low\n2,high\n", "line 2, column y: low is not a number"),
        ("a,y\n1,2\n3,4\n", "a,y\n1,TRUE\n2,FALSE\n", "line 2, column y: TRUE is not a number"),
        ("1 1:1\n", "1.5 1:1\nlow 1:2\n", "line 2, the label: low is not a number"),
        ("1 1:1\n", "1.5 1:1\n1,2 1:2\n", "line 2: 1,2 is several labels"),
    ],
)
def test_a_word_is_no_numeric_target(read, saved, training, contents, words):
    with pytest.raises(InputError, match=words):
        read(contents, target="number")
    encoding = read(training, target="number").encoding
    with pytest.raises(InputError, match=words):
        encoding.read(saved(contents))
    new = encoding.read(saved(contents), labelled=False)
    assert new.kept.all() and not new.labelled[1] and "taken as unknown" in new.notes[0]


@pytest.mark.parametrize(
    ("contents", "label", "tests"),
    [
        ("a,class\n1,2\n3,4\n", None, ["class,a\n6,5\n", "5,6\n"]),
        ("a,k,b\n1,?,2\n3,x,4\n", "k", ["a,k,b\n5,z,6\n", "b,a\n6,5\n", "5,,6\n", "5,6\n"]),
        ("1,2 1:1 2:2\n? 1:3 2:4\n", None, ["x 1:5 2:6\n", "1:5 2:6\n"]),
        ("1:1 2:2\n1:3 2:4\n", None, ["-1 1:5 2:6\n"]),
    ],
)
def test_one_class(read, saved, contents, label, tests):
    data = read(contents, label, target="none")
    assert (rows(data), data.y.tolist(), data.notes) == ([[1, 2], [3, 4]], [1, 1], ())
    for each in tests:
        test = data.read_test(saved(each))
        assert (rows(test), test.y.tolist(), test.labelled.tolist()) == ([[5, 6]], [1], [True])
        assert not data.encoding.read(saved(each), labelled=False).labelled.any()


def test_one_class_needs_only_one_column(read):
    assert rows(read("a\n1\n2\n", target="none")) == [[1], [2]]
    with pytest.raises(InputError, match=r"no feature column is left$"):
        read("a\n1\n2\n", "a", target="none")
    with pytest.raises(InputError, match="the target real is none of class, number, none"):
        read("1,2\n", target="real")


PEOPLE = "id,age,sex,rich\n1,30,F,no\n2,41,M,yes\n"


@pytest.mark.parametrize(
    ("contents", "labels"),
    [
        ("id,age,sex,rich\n7,20,M,yes\n8,50,F,no\n9,?,F,no\n", ["yes", "no"]),
        ("id,age,sex,rich\n7,20,M,?\n8,50,F,NO\n9,?,F,\n", ["no"]),
        ("id,age,sex,rich\n7,20,M,\n8,50,F,\n9,?,F,\n", []),
        ("id,age,sex\n7,20,M\n8,50,F\n9,?,F\n", []),
        ("Sex,extra,Age\nM,1,20\nF,2,50\nF,3,\n", []),
        ("alter,geschlecht\n20,M\n50,F\n?,F\n", []),
        ("7,20,M,maybe\n8,50,F,no\n9,?,F,no\n", ["no"]),
        ("7,20,M,1\n8,50,F,0\n9,?,F,0\n", ["yes", "no"]),
        ("7,20,M\n8,50,F\n9,?,F\n", []),
        ("20,M,yes\n50,F,?\n?,F,no\n", ["yes"]),
        ("20,M,?\n50,F,?\n?,F,?\n", []),
        ("20,M\n50,F\n?,F\n", []),
    ],
)
def test_tables_to_predict(read, saved, contents, labels):
    new = read(PEOPLE, drop=["id"]).encoding.read(saved(contents), labelled=False)
    assert (rows(new), new.kept.tolist()) == ([[20, 0, 1], [50, 1, 0], [0, 0, 0]], [1, 1, 0])
    assert new.y[new.labelled].tolist() == labels and set(new.y) <= {"no", "yes"}
    assert any("unknown in 1 row: maybe" in note for note in new.notes) == ("maybe" in contents)


@pytest.mark.parametrize(
    ("training", "contents", "expected"),
    [
        ("y,a,b\n0,1,2\n1,3,4\n", "5,6\n", [[5, 6]]),
        ("y,a,b\n0,1,2\n1,3,4\n", ",5,6\n", [[5, 6]]),
        ("a,b,y\n1,2,0\n3,4,1\n", '5.5,6,"1,234"\n', [[5.5, 6]]),
        ("a,y\n1,0\n3,1\n", "a\n5\n6\n", [[5], [6]]),
        ("2019,2020,y\n1,2,0\n3,4,1\n", "2019,2020\n5,6\n", [[5, 6]]),
        ("hue,size,y\nred,big,0\nblue,big,1\n", "red,big\n", [[0, 1, 1]]),
        ("0 1:1\n1 2:1\n", "1:5 2:6\n2:7\n", [[5, 6], [0, 7]]),
        ("0 1:1\n1 2:1\n", "2:7\n", [[0, 7]]),
        ("0 1:1\n1 2:1\n", "? 1:5\n7 2:6\n1:7\n?\n", [[5, 0], [0, 6], [7, 0], [0, 0]]),
    ],
)
def test_files_with_no_known_label(read, saved, training, contents, expected):
    new = read(training).encoding.read(saved(contents), labelled=False)
    assert rows(new) == expected and new.kept.all() and not new.labelled.any()


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("5,6,1\n7,8,0\n", "may lack either the label or the column that training left out"),
        ("5\n", "there are 1 columns"),
        ("a,y\n5,1\n", "column b is not among"),
        ("c,y\n5,1\n", "column a is not among"),
    ],
)
def test_files_to_predict_that_do_not_fit(read, saved, contents, words):
    encoding = read("id,a,b,y\n1,1,2,0\n2,3,4,1\n", drop=["id"]).encoding
    with pytest.raises(InputError, match=words):
        encoding.read(saved(contents), labelled=False)


def test_no_doubt_arises_if_the_features_stay_in_place(read, saved):
    encoding = read("a,b,id,y\n1,2,1,0\n3,4,2,1\n", drop=["id"]).encoding
    assert rows(encoding.read(saved("5,6,1\n"), labelled=False)) == [[5, 6]]


KERNEL = "-1 0:3 1:-2 2:-3 3:1\n1 0:1 1:4 2:6 3:-2\n1 0:2 1:6 2:9 3:-3\n"


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        (PEOPLE, {"drop": ["id"], "standardize": True}),
        ("0.1,NA,1\n0.7,EU,2.5\n1e-300,AS,1\n", {"standardize": True}),
        ("0.1,1\n0.7,2.5\n", {"target": "number"}),
        ("0.1,1\n0.7,2.5\n", {"target": "none"}),
        ("0 0:1 4:0.1\n1 2:3 4:0.3\n", {"drop": ["1"], "standardize": True}),
        ("0 5:1 2147483647:2\n1 5:3 6:1\n", {}),
        (KERNEL, {}),
    ],
)
@pytest.mark.parametrize("dense_entries", [1, 100])
def test_an_encoding_survives_json(read, saved, monkeypatch, contents, options, dense_entries):
    monkeypatch.setattr(samples, "DENSE_ENTRIES", dense_entries)
    data = read(contents, **options)
    restored = Encoding.from_data(json.loads(json.dumps(data.encoding.to_data(), allow_nan=False)))
    again = restored.read(saved(contents))
    assert (rows(again), repr(again.y)) == (rows(data), repr(data.y))
    assert (restored.names, restored.width) == (data.features, data.X.shape[1])
    assert again.is_kernel == (contents == KERNEL)


#: Written from the description of the keys. Saved models have these, so they may never change.
TABLE = {
    "target": "class",
    "classes": ["no", "yes"],
    "layout": {
        "format": "table",
        "titles": ["id", "age", "sex", "rich"],
        "label": 3,
        "features": [
            {"position": 1, "name": "age", "categories": None, "missing_words": []},
            {"position": 2, "name": "sex", "categories": ["F", "M"], "missing_words": ["", "?"]},
        ],
    },
    "scaling": {"mean": [30, 0.5, 0.5], "deviation": [10.0, 0.5, 0.5]},
}
LIBSVM = {
    "target": "number",
    "classes": [],
    "layout": {
        "format": "libsvm",
        "indices": [1, [3, 4]],
        "dropped": [2],
        "base": 1,
        "serials": None,
    },
    "scaling": {"mean": None, "deviation": [1.0, 2.0, 4.0]},
}


@pytest.mark.parametrize(
    ("data", "contents", "expected"),
    [(TABLE, "7,50,M,no\n", [[2, -1, 1]]), (LIBSVM, "0.5 1:3 2:9 4:8\n", [[3, 0, 2]])],
)
def test_the_saved_keys(saved, data, contents, expected):
    encoding = Encoding.from_data(data)
    assert rows(encoding.read(saved(contents))) == expected
    assert encoding.to_data() == data


def test_a_million_columns_are_one_run():
    data = changed(changed(LIBSVM, "scaling", None), "layout.indices", [[3, 1_000_002]])
    encoding = Encoding.from_data(data)
    assert encoding.width == 1_000_000 and encoding.to_data() == data


def changed(data, path, value):
    """A copy of the data, with another value at a path such as layout.features.0.name."""
    if not path:
        return value
    key, _, rest = path.partition(".")
    key, copy = int(key) if key.isdigit() else key, data.copy()
    copy[key] = changed(data[key], rest, value)
    return copy


@pytest.mark.parametrize(
    ("data", "path", "value", "words"),
    [
        (TABLE, "", [], "not a JSON object"),
        (TABLE, "layout", {}, '"format" is missing'),
        (TABLE, "target", "rank", "is not class"),
        (TABLE, "target", "number", "does not suit"),
        (TABLE, "classes", [], "does not suit"),
        (TABLE, "classes", "ab", "has the wrong type"),
        (TABLE, "classes", ["a", 1], "entry of the wrong type"),
        (TABLE, "classes", [1, 1.0], "does not ascend"),
        (TABLE, "classes", [0, 10**400], "not finite"),
        (TABLE, "classes", ["a" * 201], "too long"),
        (TABLE, "layout.format", "arff", "is not table"),
        (TABLE, "layout.label", True, "wrong type"),
        (TABLE, "layout.label", None, "does not suit"),
        (TABLE, "layout.label", 4, "out of range"),
        (TABLE, "layout.label", 1, "is also a feature"),
        (TABLE, "layout.features", [], "is empty"),
        *((TABLE, "layout.features.1.position", j, "out of range") for j in (-1, 1, 4)),
        (TABLE, "layout.features.1.categories", [], "is empty"),
        (TABLE, "layout.features.1.categories", ["F", "F"], "does not ascend"),
        (TABLE, "scaling.mean", [0, 0], '"mean" has length 2, not 3'),
        (TABLE, "scaling.mean.0", float("nan"), "not finite"),
        (TABLE, "scaling.deviation.0", 0, "not positive"),
        (LIBSVM, "layout.base", 2, "is not 0 or 1"),
        (LIBSVM, "layout.dropped", [-1], "out of range"),
        (LIBSVM, "layout.dropped", [3], "in use"),
        (LIBSVM, "layout.indices", [], "is empty"),
        (LIBSVM, "layout.indices", [[1, 2.0]], "has a run"),
        *((LIBSVM, "layout.indices", [run], "out of range") for run in (0, 2**31, [4, 3])),
        (LIBSVM, "layout.indices", [[3, 4], 4], "does not ascend"),
        (LIBSVM, "layout.indices", [[3, 2**31 - 1]], "more entries than a file can"),
        (LIBSVM, "layout.serials", [1, 3, 3], "disagrees"),
        (LIBSVM, "layout.serials", [4, 1, 3], "precomputed kernel"),
    ],
    ids=lambda _: "",
)
def test_damaged_encodings(data, path, value, words):
    with pytest.raises(InputError, match=f"the encoding is damaged: .*{words}"):
        Encoding.from_data(changed(data, path, value))


def paths(data):
    """The path of each value in the data."""
    if isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield str(key)
            yield from (f"{key}.{path}" for path in paths(value))


@pytest.mark.parametrize("data", [TABLE, LIBSVM])
def test_no_value_may_have_a_foreign_type(data):
    for path in paths(data):
        for value in (True, {}, [None], [[]]):
            with pytest.raises(InputError):
                Encoding.from_data(changed(data, path, value))
