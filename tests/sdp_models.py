"""Semidefinite relaxations whose optimum is known. Each returns it with the problem."""

import cvxpy as cp
import numpy as np


def cycle(n):
    """The Laplacian, whose eigenvalues are 2 − 2 cos(2πk/n)."""
    return 2 * np.eye(n) - np.roll(np.eye(n), 1, 0) - np.roll(np.eye(n), -1, 0)


def largest_cut(n=41):
    """On a vertex-transitive graph the bound is n λmax / 4."""
    X = cp.Variable((n, n), PSD=True, name="X")
    problem = cp.Problem(cp.Maximize(cp.trace(cycle(n) @ X) / 4), [cp.diag(X) == 1])
    return problem, n * (2 + 2 * np.cos(np.pi / n)) / 4


def bisection(n=34):
    """The bound is n λ₂ / 4. Every feasible X has X1 = 0, so there is no interior."""
    X = cp.Variable((n, n), PSD=True, name="X")
    constraints = [cp.diag(X) == 1, cp.sum(X) == 0]
    problem = cp.Problem(cp.Minimize(cp.trace(cycle(n) @ X) / 4), constraints)
    return problem, n * (2 - 2 * np.cos(2 * np.pi / n)) / 4


def assignment(n=3):
    """The relaxation of an assignment with costs (i + 1)(j + 1), as a matrix inequality.

    Its dual has no interior. The costs are linear, so the reverse order is best.
    """
    size = n * n + 1
    lines = [*np.kron(np.eye(n), np.ones(n)), *np.kron(np.ones(n), np.eye(n))]
    sums = [np.append(-1, line) for line in lines]
    unit = np.eye(size)
    data = [np.outer(unit[0], unit[0]), *(np.outer(each, each) for each in sums)]
    data += [2 * np.outer(e, e) - np.outer(e, unit[0]) - np.outer(unit[0], e) for e in unit[1:]]
    costs = np.diag(np.append(0, np.outer(np.arange(1, n + 1), np.arange(1, n + 1))))
    y = cp.Variable(len(data), name="y")
    slack = costs - sum(y[k] * matrix for k, matrix in enumerate(data))
    return cp.Problem(cp.Maximize(y[0]), [slack >> 0]), sum(
        k * (n + 1 - k) for k in range(1, n + 1)
    )
