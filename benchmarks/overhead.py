"""What a verdict costs, in plain CVXPY solves: python benchmarks/overhead.py AFIRO.mps [PART]...

The parts are `check`, `loops`, `solvers` and `start`. Each case runs at its usual size and at ten
times that. Prints Markdown. A time is the least of a few runs, on a newly built problem.
"""

import multiprocessing
import os
import re
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"), "1")

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

import duality


def sparse_lp(n):
    """Each row has five entries near the diagonal, so that a plain solve is as quick as can be."""
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(n), 5)
    columns = (rows + random.integers(0, 20, 5 * n)) % n
    A = sp.csr_array((random.uniform(0.5, 1.5, 5 * n), (rows, columns)), shape=(n, n))
    x = cp.Variable(n)
    return cp.Problem(cp.Minimize(random.uniform(1, 2, n) @ x), [A @ x >= random.random(n), x >= 0])


def control(steps):
    random = np.random.default_rng(0)
    A, B = 0.95 * np.linalg.qr(random.normal(size=(4, 4)))[0], random.normal(size=(4, 2))
    x, u = cp.Variable((4, steps + 1)), cp.Variable((2, steps))
    cost, rows = 0, [x[:, 0] == 5 * random.normal(size=4)]
    for t in range(steps):
        cost += cp.sum_squares(x[:, t + 1]) + cp.sum_squares(u[:, t])
        rows += [x[:, t + 1] == A @ x[:, t] + B @ u[:, t], cp.norm(u[:, t], "inf") <= 1]
    return cp.Problem(cp.Minimize(cost), rows)


def scalar_lp(n):
    random = np.random.default_rng(0)
    x, (a, b, c, d) = [cp.Variable() for _ in range(n)], random.uniform(1, 2, (4, n))
    rows = [a[i] * x[i] + b[i] * x[(i + 1) % n] >= d[i] for i in range(n)]
    cost = cp.sum([c[i] * x[i] for i in range(n)])
    return cp.Problem(cp.Minimize(cost), rows + [each >= 0 for each in x])


def lasso(rows):
    random = np.random.default_rng(0)
    A, x = random.normal(size=(rows, 300)), cp.Variable(300)
    b = A[:, :30] @ random.normal(size=30) + random.normal(size=rows)
    weight = 0.1 * np.abs(A.T @ b).max()
    return cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) / 2 + weight * cp.norm1(x)))


def timed(work, build, runs=3):
    """The least time of `work` on a problem that `build` makes. A slow one is run once."""
    times = []
    while len(times) < runs and sum(times) < 6:
        problem = build()
        start = time.perf_counter()
        work(problem)
        times.append(time.perf_counter() - start)
    return min(times)


def verified(problem, solver=None):
    assert duality.verify(problem, solver=solver).verdict == "verified"


def row(*cells):
    print("|", " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells), "|")
    sys.stdout.flush()


def check(_):
    row("variables and rows", "solve, s", "check, s", "ratio")
    for n in (10_000, 100_000):
        plain = timed(cp.Problem.solve, lambda n=n: sparse_lp(n))
        (problem := sparse_lp(n)).solve()
        point = {each: each.value for each in problem.variables()}
        multipliers = [each.dual_value for each in problem.constraints]

        def work(problem, point=point, multipliers=multipliers):
            assert duality.check(problem, point, multipliers).verdict == "verified"

        ours = timed(work, lambda problem=problem: problem)
        row(n, plain, ours, ours / plain)


def in_a_process(work, model, size):
    """The time, and the process's peak memory."""
    warnings.simplefilter("ignore")
    work(model(8))
    seconds = timed(work, lambda: model(size))
    # Linux's count for this process alone. getrusage's would begin at its parent's.
    return seconds, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def loops(_):
    row("model", "size", "solve, s", "verify, s", "ratio", "ratio of memory")
    for model, usual in ((control, 200), (scalar_lp, 1000)):
        for size in (usual, 10 * usual):
            with ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
            ) as pool:
                plain, ours = (
                    pool.submit(in_a_process, work, model, size).result()
                    for work in (cp.Problem.solve, verified)
                )
            row(model.__name__, size, plain[0], ours[0], ours[0] / plain[0], ours[1] / plain[1])


def solvers(_):
    row("solver", "rows", "solve, s", "verify, s", "ratio")
    for rows in (1000, 10_000):
        for name in ("OSQP", "ECOS", "CLARABEL", "SCS", "HIGHS"):
            try:
                plain, ours = (
                    timed(partial(work, solver=name), partial(lasso, rows))
                    for work in (cp.Problem.solve, verified)
                )
            except cp.SolverError:
                row(name, rows, "the plain solve fails", "", "")
            except AssertionError:
                row(name, rows, "", "inconclusive", "")
            else:
                row(name, rows, plain, ours, ours / plain)


def start(afiro):
    row("import cvxpy, s", "duality verify, s", "ratio")
    commands = (["-c", "import cvxpy"], ["-m", "duality", "verify", afiro])
    times = [
        [
            timed(
                lambda c: subprocess.run([sys.executable, *c], check=True, capture_output=True),
                lambda c=c: c,
                1,
            )
            for c in commands
        ]
        for _ in range(7)
    ]
    plain, ours = np.min(times, axis=0)
    row(plain, ours, ours / plain)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    verified(control(8))
    parts = {part.__name__: part for part in (check, loops, solvers, start)}
    for name in sys.argv[2:] or parts:
        print(f"\n### {name}\n")
        parts[name](sys.argv[1])
