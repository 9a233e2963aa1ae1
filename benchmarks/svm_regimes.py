"""Our estimators against scikit-learn's wherever LIBSVM is at its best.

    python benchmarks/svm_regimes.py DATA_FOLDER [SECTION]...

The folder is that of svm.py. Prints Markdown. Ours runs to a gap of 1e-9, and the peer at its
defaults, on one thread each.
"""

import sys
import time
import warnings
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import scipy.sparse as sp
from sklearn import datasets, svm
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale
from svm import dense, fit_time, heading, load, row
from threadpoolctl import threadpool_limits

import duality.svm
from duality.formats.datasets.training_file import read_dataset

SMALL_SETS = ("heart_scale", "sonar.csv", "ionosphere.csv", "banknote_authentication.csv", "a1a")


def ratio(ours, theirs, X, y, seconds=1.5):
    """The peer's best time over ours, and ours. They take turns, so that noise falls on both.

    A slow pair has up to ten times the seconds for its first three turns.
    """
    times, start = [], time.perf_counter()
    for turn in range(1, 51):
        times.append((fit_time(ours, X, y), fit_time(theirs, X, y)))
        if time.perf_counter() - start >= (10 * seconds if turn < 3 else seconds):
            break
    best = np.min(times, axis=0)
    return best[1] / best[0], best[0]


def race(title, cases):
    """Each case is a name, X, y, a class's name and its options."""
    heading(title, "fit", "size", "our seconds", "our gap", "theirs / ours")
    for name, X, y, kind, options in cases:
        ours = getattr(duality.svm, kind)(**options)
        theirs = svm.LinearSVC() if "text" in name else getattr(svm, kind)(**options)
        ours.fit(X, y)
        times, seconds = ratio(ours, theirs, X, y)
        size = "{:,} × {:,}".format(*X.shape)
        row(name, size, f"{seconds:.3g}", f"{ours.duality_gap_:.0e}", f"{times:.2f}")


def near_duplicates(size=4600):
    """Sparse, skewed features, as in spambase. At a large γ most rows are free support vectors."""
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(size, 57)) * (rng.random((size, 57)) < 0.1)
    X *= rng.random((size, 1)) ** 3
    return scale(X), X[:, :10].sum(axis=1) + 0.3 * rng.normal(size=size) > 0.2


def documents(size, words, length):
    """tf-idf rows of words that follow Zipf's law, where the two classes favour different ones."""
    rng = np.random.default_rng(0)
    y, zipf = rng.integers(2, size=size), 1 / (np.arange(words) + 10)
    chances = zipf * np.exp(0.35 * rng.normal(size=(2, words)))
    drawn = [rng.choice(words, (size, length), p=each / each.sum()) for each in chances]
    places = np.repeat(np.arange(size), length), np.where(y[:, None], *drawn).ravel()
    counts = sp.csr_matrix((np.ones(size * length), places), (size, words))
    return TfidfTransformer().fit_transform(counts), y


def regimes():
    digits, linear = datasets.load_digits(return_X_y=True), {"kernel": "linear"}
    blobs = datasets.make_blobs(1000, 20, centers=50, cluster_std=5, random_state=0)
    X, y = datasets.load_breast_cancer(return_X_y=True)
    single, chances = scale(X).astype(np.float32), {"probability": True, "random_state": 0}
    five = np.array([[0, 0, 0], [1, 1, 1], [2, 0, 0], [0, 0, 2], [3, 3, 3.0]]), [1, 2, 2, 2, 3]
    cases = [
        ("50 classes, linear", *blobs, linear),
        ("50 classes", *blobs, {}),
        ("digits", *digits, {}),
        ("digits, linear", *digits, linear),
        ("digits, linear, probabilities", *digits, linear | chances),
        (
            "10 wide classes",
            *datasets.make_blobs(2000, 500, centers=10, cluster_std=20, random_state=0),
            {},
        ),
        ("100 rows", *datasets.make_classification(100, 10, random_state=0), {}),
        ("100 rows, linear", *datasets.make_classification(100, 10, random_state=0), linear),
        ("5 rows, probabilities", *five, chances),
        ("float32 Gram matrix", single @ single.T, y, {"kernel": "precomputed"}),
        ("γ = 8, C = 32", *near_duplicates(), {"C": 32.0, "gamma": 8.0}),
        ("spambase, γ = 1, C = 32", *load("spambase"), {"C": 32.0, "gamma": 1.0}),
    ]
    for size, options in product((2000, 20_000, 100_000), ({}, linear)):
        data = datasets.make_blobs([size - size // 100, size // 100], 10, random_state=0)
        cases.append((f"1% positive and far apart{', linear' * bool(options)}", *data, options))
    race("Regimes", [(name, X, y, "SVC", options) for name, X, y, options in cases])


def text():
    shapes = (2000, 50_000, 100), (10_000, 100_000, 150), (20_000, 1_000_000, 60)
    cases = [("text", *documents(*shape), "SVC", {"kernel": "linear"}) for shape in shapes]
    race("Sparse text, against LinearSVC", cases)


def family():
    cases, friedman = [], datasets.make_friedman1(3000, noise=1, random_state=0)
    for name, size in ("svmguide1", 3089), ("spambase", 4601), ("magic04", 10_000):
        X, y = (each[np.random.default_rng(0).permutation(len(each))[:size]] for each in load(name))
        cases.append((f"SVR, {name}'s first column", X[:, 1:], X[:, 0], "SVR", {}))
        cases.append((f"OneClassSVM, {name}", X, None, "OneClassSVM", {}))
        cases.append((f"OneClassSVM, ν = 0.05, {name}", X, None, "OneClassSVM", {"nu": 0.05}))
        cases.append((f"NuSVC, ν = 0.3, {name}", X, y, "NuSVC", {"nu": 0.3}))
    race("The family, RBF", [("SVR, Friedman's first", *friedman, "SVR", {}), *cases])


def small_sets():
    for name in SMALL_SETS:
        data = read_dataset(Path(sys.argv[1]) / name)
        yield name.split(".")[0].split("_")[0], scale(dense(data.X)), data.y
    for name in ("breast_cancer", "wine", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, scale(X), y
    yield "svmguide1", *load("svmguide1")


def grid():
    headers = "size", "at the defaults", "least", "at C, γ", "mean", "most", "not converged"
    heading("The grid: SVC / ours", "set", *headers)
    for name, X, y in small_sets():
        ratios, open_cells = {}, 0
        for C, gamma in product(range(-5, 16, 4), range(-15, 4, 3)):
            ours, theirs = (kind.SVC(C=2.0**C, gamma=2.0**gamma) for kind in (duality.svm, svm))
            found = ratio(ours, theirs, X, y, seconds=0.15)[0]
            open_cells += ours.fit_status_
            ratios |= {} if ours.fit_status_ else {f"2^{C}, 2^{gamma}": found}
        usual, worst = ratio(duality.svm.SVC(), svm.SVC(), X, y)[0], min(ratios, key=ratios.get)
        least, mean, most = (f"{f(ratios.values()):.1f}" for f in (min, geometric_mean, max))
        row(
            name, "{:,} × {}".format(*X.shape), f"{usual:.1f}", least, worst, mean, most, open_cells
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for section in (regimes, text, family, grid):
            if section.__name__ in (sys.argv[2:] or [section.__name__]):
                section()
