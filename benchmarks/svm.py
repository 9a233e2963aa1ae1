"""Our SVM solvers against their peers: python benchmarks/svm.py DATA_FOLDER [SECTION]...

The folder holds the public sets named in SETS. The peer scikit-learn-intelex is used if installed.
Prints Markdown. Every gap of ours is recomputed here with scikit-learn's kernels, and must be at
most 1e-9.
"""

import multiprocessing
import os
import sys
import tempfile
import time
import warnings
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import scipy.sparse as sp
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from duality.formats.datasets.training_file import read_dataset
from duality.svm import SVC

SETS = {
    "svmguide1": "svmguide1",
    "spambase": "spambase.data.gz",
    "mushrooms": "mushrooms.gz",
    "magic04": "magic04.data.gz",
    "adult": "adult-train.csv.gz",
    "a9a": "a9a.gz",
    "w8a": "w8a.gz",
}
#: A peer is stopped after this many seconds, and its ratio is then a lower bound.
LIMIT = 60
#: Each contestant is run until it has had this many runs or seconds, and its best time counts.
RUNS, SECONDS = 30, 4


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


@cache
def load(name, standardized=True):
    data = read_dataset(Path(sys.argv[1]) / SETS[name])
    X, y = data.X[data.kept], data.y[data.kept]
    return scale(dense(X)) if standardized else X, np.where(y == np.unique(y)[1], 1.0, -1.0)


def gap_of(model, X, y):
    beta, vectors = dense(model.dual_coef_)[0], model.support_vectors_
    assert np.abs(beta).max() <= model.C and abs(beta.sum()) <= 1e-12 * np.abs(beta).sum()
    if model.kernel == "linear":
        scores = X @ (beta @ vectors)
    else:
        gamma, parts = 1 / (X.shape[1] * X.var()), np.array_split(X, len(X) // 1000 + 1)
        scores = np.concatenate([rbf_kernel(part, vectors, gamma) @ beta for part in parts])
    square, hinge = (
        beta @ scores[model.support_],
        np.maximum(1 - y * (scores + model.intercept_), 0),
    )
    dual = np.abs(beta).sum() - square / 2
    gap = (square / 2 + model.C * hinge.sum() - dual) / dual
    assert gap <= 1e-9, gap
    return abs(gap)


def fit_time(model, X, y):
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def best(timed):
    times = [timed()]
    while len(times) < RUNS and sum(times) < SECONDS:
        times.append(timed())
    return min(times)


def limited(timed):
    """The best time in a child process, or None past the limit."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sender.send(best(timed)))
    child.start()
    sender.close()
    seconds = receiver.recv() if receiver.poll(LIMIT + 2 * SECONDS) else None
    child.kill()
    child.join()
    return seconds


def intelex_time(X, y):
    from sklearnex.svm import SVC

    return fit_time(SVC(n_jobs=1), X, y)


def solver_time(problem, solver):
    """The solver's own time, without CVXPY's."""
    problem.solve(solver=solver, warm_start=False)
    return problem.solver_stats.solve_time + (problem.solver_stats.setup_time or 0)


def linear_primal(X, y):
    import cvxpy as cp

    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(
        cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b))))
    )


def rbf_dual(X, y, solver):
    """OSQP takes the kernel matrix itself, and ECOS its factor."""
    import cvxpy as cp

    K, alpha = rbf_kernel(X, gamma=1 / (X.shape[1] * X.var())), cp.Variable(len(y))
    if solver == "OSQP":
        square = cp.quad_form(alpha, cp.psd_wrap(K * np.outer(y, y)))
    else:
        square = cp.sum_squares(np.linalg.cholesky(K + 1e-10 * np.eye(len(y))).T * y @ alpha)
    constraints = [y @ alpha == 0, alpha >= 0, alpha <= 1]
    return cp.Problem(cp.Maximize(cp.sum(alpha) - square / 2), constraints)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(title, *headers):
    print(f"\n### {title}\n")
    row(*headers)
    row(*["---"] * len(headers))


def race(title, kernel, cases, peers):
    """Each peer makes, from the data, a function that returns a time; or None to sit out."""
    heading(title, "set", "size", "our seconds", "our gap", *(f"{peer} / ours" for peer in peers))
    ratios = {peer: [] for peer in peers}
    for name, (X, y) in cases:
        model, cells = SVC(kernel=kernel), []
        model.fit(X, y)
        ours = best(partial(fit_time, model, X, y))
        for peer, prepare in peers.items():
            if (timed := prepare(X, y)) is None:
                cells.append("")
                continue
            seconds = limited(timed)
            ratios[peer].append((seconds or LIMIT) / ours)
            cells.append(f"{'' if seconds else '> '}{ratios[peer][-1]:,.1f}")
        row(name, "{:,} × {}".format(*X.shape), f"{ours:.3g}", f"{gap_of(model, X, y):.0e}", *cells)
    row("geometric mean", "", "", "", *(f"**{geometric_mean(r):,.1f}**" for r in ratios.values()))


def rbf():
    peers = {"SVC": lambda X, y: partial(fit_time, svm.SVC(), X, y)}
    if find_spec("sklearnex"):
        peers["intelex"] = lambda X, y: partial(intelex_time, X, y)
    race("RBF", "rbf", ((name, load(name)) for name in SETS), peers)


def linear():
    peers = {
        "SVC": lambda X, y: partial(fit_time, svm.SVC(kernel="linear"), X, y),
        "ECOS": lambda X, y: (
            partial(solver_time, linear_primal(X, y), "ECOS") if len(y) >= 10_000 else None
        ),
    }
    race("Linear, dense", "linear", ((name, load(name)) for name in SETS), peers)


def sparse():
    peers = {"LinearSVC": lambda X, y: partial(fit_time, svm.LinearSVC(), X, y)}
    race("Linear, sparse", "linear", ((name, load(name, False)) for name in ("a9a", "w8a")), peers)


def general():
    def subset(name, size):
        X, y = load(name)
        rows = np.random.default_rng(0).permutation(len(y))[:size]
        return name, (X[rows], y[rows])

    def peer(solver):
        return lambda X, y: partial(solver_time, rbf_dual(X, y, solver), solver)

    cases = (subset(name, size) for name in ("spambase", "magic04") for size in (500, 1000, 2000))
    race("SMO and general solvers", "rbf", cases, {name: peer(name) for name in ("OSQP", "ECOS")})


def million():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 50))
    return X, np.sign(X @ rng.normal(size=50) + 3 * rng.normal(size=len(X)))


def threads():
    heading("Threads", "fit", "one thread / two")
    cases = [("rbf", name, load(name)) for name in ("magic04", "a9a", "w8a")]
    for kernel, name, data in [*cases, ("linear", "1,000,000 × 50", million())]:
        times, timed = [], partial(fit_time, SVC(kernel=kernel), *data)
        for count in (1, 2, 1, 2):
            with threadpool_limits(count):
                times.append(best(timed))
        row(f"{kernel}, {name}", f"{min(times[::2]) / min(times[1::2]):.2f}")


def fresh(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def resident(field):
    """In MiB, on Linux."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def peak(kernel, name):
    X, y = million() if name not in SETS else load(name)
    SVC(kernel=kernel).fit(X[::40], y[::40])
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before, model = resident("VmRSS"), SVC(kernel=kernel)
    with threadpool_limits(1):
        seconds = fit_time(model, X, y)
    extra = resident("VmHWM") - before
    return X.nbytes / 2**20, extra, seconds, gap_of(model, X, y)


def memory():
    headers = "data, MiB", "peak beyond it, MiB", "both / data", "seconds", "our gap"
    heading("Memory", "fit", *headers)
    for kernel, name in ("linear", "1,000,000 × 50"), ("rbf", "w8a"):
        data, extra, seconds, gap = fresh(peak, kernel, name)
        ratio = f"{1 + extra / data:.2f}"
        row(
            f"{kernel}, {name}",
            f"{data:.0f}",
            f"{extra:.0f}",
            ratio,
            f"{seconds:.1f}",
            f"{gap:.0e}",
        )


def first_fit(kernel):
    data = load("spambase")
    return fit_time(SVC(kernel=kernel), *data) - fit_time(SVC(kernel=kernel), *data)


def compiling():
    heading("Compiling", "kernel", "first run ever, seconds", "first fit in a later process")
    for kernel in ("rbf", "linear"):
        with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
            row(kernel, *(f"{fresh(first_fit, kernel):.1f}" for _ in range(2)))
    del os.environ["NUMBA_CACHE_DIR"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = (threads, sparse, rbf, general, linear, memory, compiling)
    with threadpool_limits(1):
        for section in sections:
            if section.__name__ in (sys.argv[2:] or [section.__name__]):
                section()
