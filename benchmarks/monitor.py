"""`Monitor` beside the textbook formulas for the gap, along three methods on 800 × 400 data.

    python benchmarks/monitor.py

It prints the monitor's last gap and its time for a call, each over the formula's, and by how much
its bound passes the optimum at worst, which must not be positive.
"""

import time

import cvxpy as cp
import numpy as np
from scipy.special import expit, xlogy

import duality

RNG = np.random.default_rng(0)
A, x = RNG.normal(size=(800, 400)), cp.Variable(400)
b = A @ (RNG.normal(size=400) * (RNG.random(400) < 0.1)) + RNG.normal(size=800)
STEP, ITERATES = np.linalg.norm(A, 2) ** -2, 200


def shrink(v, t):
    return np.sign(v) * np.maximum(np.abs(v) - t, 0)


def lasso():
    weight = np.abs(A.T @ b).max() / 10

    def gap(v):
        r = b - A @ v
        u = r / max(1, np.abs(A.T @ r).max() / weight)
        return r @ r / 2 + weight * np.abs(v).sum() - (b @ u - u @ u / 2)

    problem = cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) / 2 + weight * cp.norm1(x)))
    return problem, lambda v, _: shrink(v - STEP * A.T @ (A @ v - b), STEP * weight), gap


def logistic():
    y = np.sign(b)
    weight = np.abs(A.T @ y).max() / 20

    def gap(v):
        margins = y * (A @ v)
        u = expit(-margins)
        u /= max(1, np.abs(A.T @ (y * u)).max() / weight)
        entropy = -np.sum(xlogy(u, u) + xlogy(1 - u, 1 - u))
        return np.logaddexp(0, -margins).sum() + weight * np.abs(v).sum() - entropy

    def step(v, _):
        return shrink(v + 4 * STEP * A.T @ (y * expit(-y * (A @ v))), 4 * STEP * weight)

    loss = cp.sum(cp.logistic(-cp.multiply(y, A @ x)))
    return cp.Problem(cp.Minimize(loss + weight * cp.norm1(x))), step, gap


def simplex():
    def gap(v):
        slope = A.T @ (A @ v - b)
        return slope @ v - slope.min()

    def step(v, k):
        vertex = np.eye(1, 400, np.argmin(A.T @ (A @ v - b)))[0]
        return v + 2 / (k + 2) * (vertex - v)

    return (
        cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) / 2), [x >= 0, cp.sum(x) == 1]),
        step,
        gap,
    )


def seconds(function, iterates):
    times = []
    for each in iterates:
        began = time.perf_counter()
        function(each)
        times.append(time.perf_counter() - began)
    return np.median(times)


def main():
    print("| model | last gap / formula's | time / formula's | bound − p* |")
    print("| --- | ---: | ---: | ---: |")
    for model in (lasso, logistic, simplex):
        (problem, step, gap), iterates = model(), [np.full(400, 1 / 400)]
        for k in range(ITERATES):
            iterates.append(step(iterates[-1], k))
            if gap(iterates[-1]) < 1e-6:
                break
        monitor = duality.Monitor(problem)
        ratio = seconds(monitor, iterates) / seconds(gap, iterates)
        excess = monitor.to_frame().bound.max() - duality.verify(problem, tol=1e-9).primal_value
        last = monitor.gap / gap(iterates[-1])
        print(f"| {model.__name__} | {last:.2f} | {ratio:.1f} | {excess:.1e} |")


if __name__ == "__main__":
    main()
