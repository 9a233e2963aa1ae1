"""Building and solving robust problems with `supremum`, with DSP and with the counterpart by hand.

    python -m venv peer && peer/bin/pip install dsp-cvxpy "cvxpy==1.5.*"
    python benchmarks/counterparts.py peer/bin/python

DSP 0.4.2 does not run on the CVXPY that we need, so it has an interpreter of its own. Each time is
the best of nine, from the data to Clarabel's solution. The values must agree.
"""

import gc
import json
import os
import subprocess
import sys
import time
import warnings

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}

import cvxpy as cp
import numpy as np
import scipy.sparse as sp


def with_duality(shape, constraints, product, rest):
    import duality

    u = cp.Variable(shape)
    return duality.supremum(u @ product + rest, u, constraints(u))


def with_dsp(shape, constraints, product, rest):
    import dsp

    u = dsp.LocalVariable(shape, nonneg=not product.is_affine())
    coupling = dsp.inner if product.is_affine() else dsp.saddle_inner
    return dsp.saddle_max(coupling(product, u), constraints(u)) + rest


def unit_ball(u):
    return [cp.norm(u) <= 1]


def polytope(n, supremum):
    rng, x = np.random.default_rng(0), cp.Variable(n)
    D = np.vstack([np.eye(n), -np.eye(n), rng.normal(size=(n, n))])
    d, goal = 1 + rng.random(3 * n), cp.Maximize(rng.normal(size=n) @ x)
    if supremum:
        return cp.Problem(goal, [supremum(n, lambda u: [D @ u <= d], x, 0) <= 1])
    alpha = cp.Variable(3 * n, nonneg=True)
    return cp.Problem(goal, [d @ alpha <= 1, D.T @ alpha == x])


def ellipsoid(n, supremum):
    rng, x = np.random.default_rng(0), cp.Variable(n, nonneg=True)
    mu, P = rng.random(n), rng.normal(size=(n, n)) / n**0.5
    loss = cp.norm(P.T @ x) - mu @ x
    if supremum:
        loss = supremum(n, unit_ball, P.T @ x, -mu @ x)
    return cp.Problem(cp.Minimize(loss), [cp.sum(x) == 1])


def budget(n, supremum):
    rng, x = np.random.default_rng(0), cp.Variable(10 * n, bounds=[0, 1])
    a, spread, c = 1 + rng.random((3, 10 * n))
    load = a @ x + cp.sum_largest(cp.multiply(spread, x), n)
    if supremum:
        load = supremum(
            10 * n, lambda u: [cp.norm_inf(u) <= 1, cp.norm1(u) <= n], sp.diags(spread) @ x, a @ x
        )
    return cp.Problem(cp.Maximize(c @ x), [load <= 5 * n])


def relative_entropy(n, supremum):
    rng, x, m = np.random.default_rng(0), cp.Variable(10), 20 + n
    loss, q = cp.abs(rng.normal(size=(m, 10)) @ x - rng.normal(size=m)), np.full(m, 1 / m)
    if supremum:
        worst = supremum(m, lambda p: [cp.sum(p) == 1, cp.sum(cp.rel_entr(p, q)) <= 0.1], loss, 0)
        return cp.Problem(cp.Minimize(worst))
    weight, level, s, t = cp.Variable(nonneg=True), cp.Variable(), cp.Variable(m), cp.Variable(m)
    rows = [s >= loss, cp.ExpCone(s - level, weight * np.ones(m), t), q @ t <= weight]
    return cp.Problem(cp.Minimize(0.1 * weight + level), rows)


def many_rows(n, supremum):
    rng, x = np.random.default_rng(0), cp.Variable(20)
    rows = []
    for a, P in zip(rng.normal(size=(n, 20)), rng.normal(size=(n, 20, 20)) / 20, strict=True):
        rows.append(supremum(20, unit_ball, P @ x, a @ x) if supremum else a @ x + cp.norm(P @ x))
    return cp.Problem(
        cp.Maximize(rng.normal(size=20) @ x), [cp.abs(x) <= 1, *(row <= 1 for row in rows)]
    )


MODELS = {
    model.__name__.replace("_", " "): model
    for model in (polytope, ellipsoid, budget, relative_entropy, many_rows)
}


def timed(model, n, *ways):
    """Each way's best time, and its value. They take turns, so a busy spell slows them alike."""
    best = [(np.inf, np.nan)] * len(ways)
    for _ in range(9):
        for k, supremum in enumerate(ways):
            gc.collect()
            start = time.process_time()
            value = model(n, supremum).solve(solver="CLARABEL")
            best[k] = min(best[k], (time.process_time() - start, value))
    return best


def main(peer):
    print("| set | n | ours / by hand | ours / DSP |\n| --- | ---: | ---: | ---: |")
    for name, model in MODELS.items():
        for n in (10, 200):
            (ours, value), (by_hand, right) = timed(model, n, with_duality, None)
            output = subprocess.check_output([peer, __file__, name, str(n)])
            ((theirs, their_value),) = json.loads(output)
            assert np.allclose([value, their_value], right, rtol=1e-5), (value, their_value, right)
            print(f"| {name} | {n} | {ours / by_hand:.2f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) == 3:
        print(json.dumps(timed(MODELS[sys.argv[1]], int(sys.argv[2]), with_dsp)))
    else:
        main(sys.argv[1])
