"""`duality svm` beyond two classes, and `duality predict`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import datasets, svm
from sklearn.preprocessing import scale

import duality

SAVED = Path(__file__).parents[1] / "saved"
iris = datasets.load_iris()
X, names = iris.data[::3], iris.target_names[iris.target[::3]]


def table(*columns):
    return "".join(",".join(map(str, row)) + "\n" for row in np.column_stack(columns))


def predictions(out):
    return [row["prediction"] for row in csv.DictReader(out.splitlines())]


@pytest.mark.parametrize(
    ("flags", "peer"),
    [
        ("--kernel rbf --balanced", svm.SVC(class_weight="balanced")),
        ("--C 0.02", svm.SVC(kernel="linear", C=0.02)),
        ("--kind nu-svc --nu 0.7 --kernel poly", svm.NuSVC(nu=0.7, kernel="poly")),
    ],
)
def test_several_classes_are_saved_and_predict(run, flags, peer):
    new = np.random.default_rng(0).normal(X.mean(axis=0), X.std(axis=0), (40, 4))
    arguments = f"svm d.csv --standardize --solver SMO --save m.json -o r.json {flags}".split()
    status, out, _ = run(*arguments, d_csv=table(X, names))
    peer.set_params(tol=1e-9).fit(scale(X), names)
    assert (status, len(duality.load("r.json").reports)) == (0, 3)
    assert f"training data is {peer.score(scale(X), names):.2%}" in out
    status, out, err = run("predict", "m.json", "new.csv", new_csv=table(new))
    assert (status, err) == (0, "")
    assert predictions(out) == peer.predict((new - X.mean(axis=0)) / X.std(axis=0)).tolist()


def test_several_classes_along_C_with_a_test_file(run):
    flags = "svm d.csv --C 0.001,100 --test d.csv --solver NEWTON -o r.html"
    status, out, _ = run(*flags.split(), d_csv=table(X, names))
    assert (status, out.count("100.00%")) == (0, 2)


def test_a_regression_from_arff(run):
    head = "@relation r\n@attribute x numeric\n@attribute y real\n@data\n"
    flags = "svm d.arff --kind svr --epsilon 0.5 --C 9 --save m.json --json --test d.arff"
    status, out, _ = run(*flags.split(), d_arff=head + "0,0\n2,3\n")
    solvers = {each["solver"]: each["verdict"] for each in json.loads(out)["solvers"]}
    assert (status, solvers) == (0, dict.fromkeys(["OSQP", "ECOS", "SMO", "NEWTON"], "verified"))
    assert "error on d.arff is 0.5" in out
    _, out, err = run("predict", "m.json", "n.arff", n_arff=head + "1,?\n?,1\n4,4\n")
    assert [cell and round(float(cell), 6) for cell in predictions(out)] == [1.5, "", 4.5]
    assert "error on part of n.arff (1 of its 3 rows) is 0.5" in err


def test_one_class_needs_no_label(run):
    flags = "svm d.csv --kind one-class --solver NEWTON --save m.json"
    status, out, _ = run(*flags.split(), d_csv="1\n2\n4\n")
    assert (status, "1 are outliers" in out) == (0, True)
    assert predictions(run("predict", "m.json", "d.csv")[1]) == ["-1", "1", "1"]


@pytest.mark.parametrize("kind", ["svr", "one-class", "nu-svc"])
def test_each_kind_has_an_example(run, kind):
    assert run("svm", "--kind", kind, "--solver", "SMO", "--standardize", "--kernel", "rbf")[0] == 0


def test_text_columns_and_one_class_against_the_rest(run):
    rows = "colour,size,kind\nred,0,=a\nred,1,=a\nblue,5,b\ngreen,6,c\n"
    _, out, err = run(
        *["svm", "d.csv", "--positive", "=a", "--solver", "SMO", "--save", "m.json"], d_csv=rows
    )
    assert "colour=red" in out.split("Weights")[1]
    assert (out + err).count("one-hot encoded") == 1
    assert (
        "one-hot encoded" in run("svm", "d.csv", "--positive", "b", "--solver", "SMO", "--json")[1]
    )
    status, out, err = run(
        "predict", "m.json", "n.csv", "-o", "p.csv", n_csv="size,colour\n9,blue\n0,red\n"
    )
    assert (status, out, predictions(Path("p.csv").read_text())) == (0, "", ["not =a", "'=a"])
    assert "100.00%: 4 of 4" in run("predict", "m.json", "d.csv")[2]


def test_a_precomputed_kernel_is_saved(run):
    rows = "-1 0:1 1:1 2:-1\n1 0:2 1:-1 2:1\n"
    assert run("svm", "k.svm", "--solver", "SMO", "--save", "m.json", k_svm=rows)[0] == 0
    assert predictions(run("predict", "m.json", "k.svm")[1]) == ["-1", "1"]


def test_the_released_model_predicts(run):
    """Three classes at 0, 2 and 4 with an RBF kernel: the nearest wins."""
    new = "colour,x\nred,0.9\nred,1.1\nred,3.1\n"
    status, out, _ = run("predict", SAVED / "model-1.json", "n.csv", n_csv=new)
    assert (status, predictions(out)) == (0, ["low", "middle", "top"])


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        (["format"], "report", "not a saved model"),
        (["version"], 2, "a newer one"),
        (["kind"], "SVC", "is 'SVC', and none of svc"),
        (["kind"], "svr", '"kind" does not suit'),
        (["classes"], ["low", "middle", "other"], '"classes" does not suit'),
        (["intercepts"], [0], '"intercepts" does not have 3'),
        (["intercepts", 0], None, '"intercepts" is not finite'),
        (["support", 0], -1, '"support" is out of range'),
        (["kernel", "gamma"], -1, "gamma must be"),
        (["coefficients", "columns", 0], 99, '"coefficients" is no matrix'),
        (["coefficients", "values", 0], "inf", "not finite"),
        (["coefficients", "starts", 3], 5, "entries beyond its rows"),
        (["vectors"], [], "vectors"),
        (["encoding", "target"], 7, '"target" has the wrong type'),
    ],
)
def test_a_damaged_model(run, path, value, words):
    data = place = json.loads((SAVED / "model-1.json").read_text())
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    status, _, err = run("predict", "m.json", "n.csv", m_json=json.dumps(data), n_csv="0,red\n")
    assert (status, words in err) == (2, True), err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("svm d.csv --save m.txt", "must be .json"),
        ("svm d.csv --save r.json -o r.json", "cannot be both"),
        ("svm d.csv --save m.json --C 1,2", "a single value of C"),
        ("svm --save m.json", "a data file"),
        ("svm d.csv --proof p.json", "two classes, or --positive"),
        ("svm d.csv --prove --loss squared-hinge", "proofs are for"),
        ("svm d.csv --kind nu-svc --C 2", "in the place of --C"),
        ("svm d.csv --kind svr", "not a number"),
        ("predict m.json d.csv -o d.csv", "cannot be both"),
    ],
)
def test_bad_options(run, flags, words):
    status, _, err = run(*flags.split(), d_csv="1,a\n2,b\n3,c\n")
    assert (status, words in err) == (2, True), err


def test_advice_leaves_out_an_option_that_was_given(run):
    assert "--label" in run("svm", "d.csv", d_csv="1,0\n2,0\n")[2]
    assert "--label" not in run("svm", "d.csv", "--label", "1")[2]


def test_nothing_is_saved_without_a_fit(run):
    status, _, err = run("svm", "d.csv", "--hard", "--save", "m.json", d_csv="0,a\n0,b\n")
    assert (status, "no fit to save" in err, Path("m.json").exists()) == (1, True, False)
