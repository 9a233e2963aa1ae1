"""`duality svm` and `predict` give the file's own answer or a refusal, and say what they cover."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn import svm
from sklearn.preprocessing import scale

from duality.formats.datasets import samples

WELLS = "size,depth,label\n1,5,a\n2,,a\n3,3,a\n6,,b\n7,4,b\n"
WHOLE = "size,depth,label\n1,5,a\n2,1,a\n7,4,b\n"
SVM = ("svm", "d.csv", "--solver", "SMO")


def libsvm(X, y):
    lines = (" ".join(f"{j}:{v!r}" for j, v in enumerate(row, 1) if v) for row in X.tolist())
    return "".join(f"{label} {line}\n" for label, line in zip(y, lines, strict=True))


def predictions(out):
    return [float(line.split(",")[1]) for line in out.splitlines()[1:]]


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (WELLS, "2 of 5 rows have a missing value (2 in column depth), on lines 3, 5"),
        (WHOLE + "1,1,a\n" * 99 + "2,2,\n", "(1 in column label), on line 104"),
        ("1 1:1 4:2\n0 1:2 4:nan\n0 1:3\n", "(1 in feature 4), on line 2"),
        ("@attribute a real\n@attribute b {p,q}\n@data\n1,p\n?,q\n3,q\n", "column a), on line 5"),
    ],
)
def test_a_missing_value_is_refused(run, contents, words):
    status, out, err = run(*SVM, d_csv=contents)
    assert (status, out) == (2, "")
    assert words in err and "--drop" in err and "--skip-incomplete" in err


def test_the_ways_on(run):
    """The nearest points are 3 apart without depth, and √17 apart without the two rows."""
    status, out, _ = run(*SVM, "--hard", "--drop", "depth", "--json", d_csv=WELLS)
    assert (status, json.loads(out)["primal_value"]) == (0, pytest.approx(2 / 9))
    status, out, _ = run(*SVM, "--hard", "--skip-incomplete", "--json")
    assert (status, json.loads(out)["primal_value"]) == (0, pytest.approx(2 / 17))


@pytest.mark.parametrize("output", ["r.json", "r.html"])
@pytest.mark.parametrize("flags", [(), ("--C", "1,2")])
@pytest.mark.parametrize("third", ["", "20,20,c\n"])
def test_every_saved_report_says_what_was_left_out(run, third, flags, output):
    arguments = (*SVM, *flags, "--skip-incomplete", "--test", "t.csv", "-o", output)
    assert run(*arguments, d_csv=WELLS + third, t_csv=WHOLE + "4,,b\n")[0] == 0
    saved = Path(output).read_text("utf-8")
    assert "part of d.csv" in saved and "2 in column depth" in saved
    assert "t.csv: --skip-incomplete leaves rows out: 1 of 4 rows" in saved


def test_a_score_says_which_rows_it_covers(run):
    status, _, err = run(*SVM, "--test", "t.csv", d_csv=WHOLE, t_csv=WELLS)
    assert status == 2 and "t.csv: 2 of 5 rows have a missing value" in err
    out = run(*SVM, "--test", "t.csv", "--skip-incomplete", "--save", "m.json")[1]
    assert "accuracy on part of t.csv (3 of its 5 rows)" in " ".join(out.split())
    assert "(2 of its 5 rows)" in run("predict", "m.json", "t.csv", t_csv=WELLS[:-2] + "z\n")[2]


def test_one_class_in_two_spellings(run):
    status, _, err = run(*SVM, d_csv="1,no\n2,no\n5,yes\n6,Yes\n")
    assert status == 2 and "Yes, yes look alike" in err
    assert run(*SVM, d_csv="1,a\n2,a\n5,A\n6,A\n")[0] == 0


def test_categories_in_another_spelling(run):
    run(*SVM, "--save", "m.json", d_csv="sex,y\nMale,0\nFemale,1\nMale,0\nFemale,1\n")
    _, out, err = run("predict", "m.json", "n.csv", n_csv="sex\nmale\nFEMALE\n")
    assert predictions(out) == [0, 1] and "FEMALE as Female, male as Male" in err
    status, _, err = run("predict", "m.json", "n.csv", n_csv="sex\nM\nF\n")
    assert status == 2 and "none of the training file's categories" in err


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_feature_that_was_always_zero_counts_as_in_libsvm(run, kernel):
    X, new = np.random.default_rng(0).normal(size=(2, 12, 3))
    X[:, 2] = 0
    peer = svm.SVR(kernel=kernel, gamma=0.5, tol=1e-9).fit(X, X[:, 0])
    flags = f"--kind svr --kernel {kernel} --gamma 0.5 --save m.json --test n.svm".split()
    out = run(*SVM, *flags, d_csv=libsvm(X, X[:, 0]), n_svm=libsvm(new, new[:, 0]))[1]
    assert f"R² is {peer.score(new, new[:, 0]):.4g}" in " ".join(out.split())
    found = predictions(run("predict", "m.json", "n.svm")[1])
    assert found == pytest.approx(peer.predict(new), abs=1e-4)


def test_files_that_count_from_different_indices(run):
    status, _, err = run(*SVM, "--test", "t.svm", d_csv="1 1:1\n0 2:1\n", t_svm="0 1:1\n1 0:1\n")
    assert status == 2 and "t.svm, line 2: there is an index 0" in err


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_data_that_is_too_large_to_centre(run, monkeypatch, kernel):
    monkeypatch.setattr(samples, "DENSE_ENTRIES", 1)
    X = np.random.default_rng(1).normal(size=(15, 4)) * [1, 2, 0, 3] + [9, 0, 1, -20]
    peer = svm.SVR(kernel=kernel, tol=1e-9).fit(scale(X), X[:, 1])
    arguments = (*SVM, "--standardize", "--kind", "svr")
    run(*arguments, "--kernel", kernel, "--save", "m.json", d_csv=libsvm(X, X[:, 1]))
    found = predictions(run("predict", "m.json", "d.csv")[1])
    assert found == pytest.approx(peer.predict(scale(X)), abs=1e-4)
    for flags in (("--kernel", "poly"), ("--no-intercept",)):
        status, _, err = run(*arguments, *flags)
        assert status == 2 and "depends on the centring" in err


def test_a_note_on_one_pair_is_saved(run):
    """Classes a and b have the same points, so their w is 0."""
    run(*SVM, "-o", "r.html", d_csv="0,a\n1,a\n0,b\n1,b\n5,c\n")
    assert "a against b: w is 0" in Path("r.html").read_text("utf-8")
