"""The cost of `dualize` and `verify`, as ratios to CVXPY in the same run.

    python benchmarks/derivation.py

Each time is the best of three, on a problem that is built afresh, so that nothing is cached.
"""

import gc
import os
import time
import tracemalloc

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

import duality


def rows(count, constraint):
    rng, x, C = np.random.default_rng(0), cp.Variable(50), cp.Parameter(value=1.0)
    data = rng.normal(size=(count, 50))
    return cp.Problem(
        cp.Minimize(cp.sum_squares(x)), [constraint(a, x, C, i) for i, a in enumerate(data)]
    )


def chain(count):
    x = [cp.Variable() for _ in range(count + 1)]
    return cp.Problem(
        cp.Minimize(cp.sum_squares(cp.hstack(x))), [x[i] + x[i + 1] >= 1 for i in range(count)]
    )


def control(steps):
    rng = np.random.default_rng(0)
    A = cp.Constant(np.eye(3) + 0.1 * rng.normal(size=(3, 3)), name="A")
    B = cp.Constant(rng.normal(size=(3, 2)), name="B")
    x, u = cp.Variable((3, steps + 1), name="x"), cp.Variable((2, steps), name="u")
    cost, constraints = 0, [x[:, 0] == rng.normal(size=3)]
    for t in range(steps):
        cost += cp.sum_squares(x[:, t + 1]) + cp.sum_squares(u[:, t])
        constraints += [x[:, t + 1] == A @ x[:, t] + B @ u[:, t], cp.norm(u[:, t], "inf") <= 1]
    return cp.Problem(cp.Minimize(cost), constraints)


def lasso(m, n, density=None):
    rng, x = np.random.default_rng(0), cp.Variable(n)
    A = (
        rng.normal(size=(m, n))
        if density is None
        else sp.random_array((m, n), density=density, rng=rng)
    )
    return cp.Problem(
        cp.Minimize(cp.sum_squares(A @ x - rng.normal(size=m)) / 2 + 10 * cp.norm1(x))
    )


SCALAR = {
    "affine rows": lambda k: rows(k, lambda a, x, C, i: a @ x <= 1),
    "rows with a parameter": lambda k: rows(k, lambda a, x, C, i: a @ x <= C),
    "nonlinear rows": lambda k: rows(k, lambda a, x, C, i: cp.abs(x[i % 50] - a[0]) <= 5),
    "scalar variables": chain,
}


def seconds(build, action):
    times = []
    for _ in range(3):
        problem = build()
        gc.collect()
        start = time.process_time()
        action(problem)
        times.append(time.process_time() - start)
    return min(times)


def compile_it(problem):
    problem.get_problem_data(cp.CLARABEL)


def peak(action):
    problem = lasso(50_000, 20_000, density=2e-4)
    tracemalloc.start()
    action(problem)
    used = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return used


def show(measure, ours, theirs):
    print(f"| {measure} | {ours / theirs:.2f} |", flush=True)


def main():
    print("| measure | ratio |\n| --- | ---: |")
    for name, build in SCALAR.items():
        ours = seconds(lambda b=build: b(3000), duality.dualize)
        theirs = seconds(lambda b=build: b(3000), compile_it)
        show(f"`dualize` / `get_problem_data`, 3,000 constraints: {name}", ours, theirs)
        show(
            f"`dualize`, 3,000 / 300 constraints: {name}",
            ours,
            seconds(lambda b=build: b(300), duality.dualize),
        )
    compiled, what = seconds(lambda: control(1000), compile_it), "control over 1,000 steps"
    derived = seconds(lambda: control(1000), duality.dualize)
    show(f"`dualize` / `get_problem_data`, {what}", derived, compiled)
    printed = seconds(lambda: duality.dualize(control(1000)), lambda dual: dual.latex())
    show(f"`latex()` / `get_problem_data`, {what}", printed, compiled)
    times = (seconds(lambda: lasso(3000, 300), each) for each in (duality.dualize, compile_it))
    show("`dualize` / `get_problem_data`, dense 3000 × 300 lasso", *times)
    show(
        "the same in peak memory, sparse 50,000 × 20,000 lasso",
        peak(duality.dualize),
        peak(compile_it),
    )
    for solver in ("OSQP", "ECOS", "CLARABEL", "SCS"):

        def verify(problem, solver=solver):
            assert duality.verify(problem, solver=solver).verdict == "verified"

        plain = seconds(lambda: lasso(1000, 300), lambda problem, s=solver: problem.solve(solver=s))
        show(
            f"`verify` / `solve`, 1000 × 300 lasso: {solver}",
            seconds(lambda: lasso(1000, 300), verify),
            plain,
        )


if __name__ == "__main__":
    main()
