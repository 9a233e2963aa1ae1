"""Probabilities of classes from decision values, by the methods that LIBSVM uses."""

import numpy as np

from duality.model.arrays import Array
from duality.svm.jit import compiled

#: A pair's probability is kept at least this far from 0 and 1.
_SUREST = 1e-7
#: Rows are coupled this many matrix entries at a time.
_BATCH = 2_000_000


def sigmoids(starts: Array, decisions: Array, y: Array, weights: Array) -> Array:
    """Fit Platt's A and B, with P(y = 1) = 1 / (1 + exp(A·decision + B)), to each problem.

    Problem p has the entries from `starts[p]` up to `starts[p + 1]`.
    """
    found = np.zeros((len(starts) - 1, 2))
    _fit_sigmoids(starts, decisions, y, weights, found)
    return found


@compiled
def _fit_sigmoids(starts: Array, decisions: Array, y: Array, weights: Array, found: Array) -> None:
    for p in range(len(found)):
        span = slice(starts[p], starts[p + 1])
        found[p, 0], found[p, 1] = _sigmoid(decisions[span], y[span], weights[span])


@compiled
def _sigmoid(decisions: Array, y: Array, weights: Array) -> tuple[float, float]:
    """Find the most likely A and B by Newton's method. A prior keeps the targets off 0 and 1."""
    above = below = 0.0
    for t in range(len(y)):
        above, below = above + weights[t] * (y[t] > 0), below + weights[t] * (y[t] < 0)
    A, B, best, dA, dB = 0.0, np.log((below + 1) / (above + 1)), 1e300, 0.0, 0.0
    for _ in range(100):
        loss, gA, gB, hAA, hAB, hBB = 0.0, 0.0, 0.0, 1e-12, 0.0, 1e-12
        for t in range(len(y)):
            f, target = decisions[t], (above + 1) / (above + 2) if y[t] > 0 else 1 / (below + 2)
            z = (A + dA) * f + B + dB
            small = np.exp(-abs(z))
            chance = (small if z > 0 else 1.0) / (1 + small)
            loss += weights[t] * (np.log1p(small) + max(z, 0.0) - (1 - target) * z)
            slope, bend = weights[t] * (target - chance), weights[t] * small / (1 + small) ** 2
            gA, gB = gA + slope * f, gB + slope
            hAA, hAB, hBB = hAA + bend * f * f, hAB + bend * f, hBB + bend
        if loss > best:
            dA, dB = dA / 2, dB / 2
            continue
        A, B, best = A + dA, B + dB, loss
        determinant = hAA * hBB * (1 + 1e-12) - hAB * hAB
        dA, dB = (hAB * gB - hBB * gA) / determinant, (hAB * gA - hAA * gB) / determinant
        if -(gA * dA + gB * dB) <= 1e-12 * loss:
            break
    return A, B


def coupled(chances: Array, first: Array, second: Array) -> Array:
    """Return each class's probability, from each pair's probability r of its `first` class.

    By Wu, Lin and Weng (2004), p minimizes Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² subject to Σ p = 1.
    """
    count, found = int(second.max()) + 1, []
    step, classes = max(_BATCH // count**2, 1), np.arange(count)
    for start in range(0, len(chances), step):
        part = chances[start : start + step].clip(_SUREST, 1 - _SUREST)
        r = np.zeros((len(part), count, count))
        r[:, first, second], r[:, second, first] = part, 1 - part
        Q = -r * r.transpose(0, 2, 1)
        Q[:, classes, classes] = (r**2).sum(axis=1)
        # On Σ p = 1, a constant added to Q changes nothing, and makes it definite.
        p = np.linalg.solve(Q + 1, np.ones((len(part), count, 1)))[:, :, 0].clip(1e-300)
        found.append(p / p.sum(axis=1, keepdims=True))
    return np.concatenate(found)
