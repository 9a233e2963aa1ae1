"""Checking an answer on the original: the problem exactly as the user gave it.

Each function returns the first difference that it finds, or None. A difference is allowed up to the
rounding of the plain evaluation, plus the caller's `slack`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr, logsumexp

from duality.judge.checks import Check
from duality.model.arrays import Array
from duality.model.tolerances import KERNEL_NOISE, ROUNDING
from duality.svm.original.plain_kernels import batches, dense
from duality.svm.original.textbook_svm import Original

#: A kernel's scores are all recomputed up to this many rows. Beyond that, a seeded sample is: this
#: share of the rows, and at least this many.
_ALL_ROWS, _SHARE, _FEWEST = 600, 0.01, 50
#: Kernel values are computed for this many rows and columns at a time.
_TILE = 256
#: The relative error that is allowed in a sum over all rows, and in one value of a kernel.
_SUM, _ENTRY = 4 * ROUNDING, KERNEL_NOISE / 10
_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Mismatch:
    """A description of a difference, and the failed check of its size against what is allowed."""

    words: str
    check: Check


@dataclass(frozen=True, eq=False)
class Answer:
    """The figures of a report, by input row. `dual` is NaN if it gives no dual value.

    `scores` has w·φ(xᵢ), and is used only for the rows that a sample leaves out.
    """

    positive: object
    w: Array | None
    b: float
    rho: float
    alpha: Array
    scores: Array
    margins: Array
    primal: float
    dual: float


def _mismatch_if_above(miss: float, allowed: float, words: str) -> Mismatch | None:
    """Return a mismatch unless `miss` is at most `allowed`."""
    if miss <= allowed:
        return None
    # An error that is NaN could not be measured.
    check = Check(float(miss), max(float(allowed), _TINY)) if miss > allowed else None
    return _mismatch(words) if check is None else Mismatch(words, check)


def _mismatch(words: str) -> Mismatch:
    return Mismatch(words, Check(np.inf, ROUNDING))


def answer_mismatch(original: Original, answer: Answer, slack: float) -> Mismatch | None:
    """Compare the margins, the primal value, α's feasibility and the dual value."""
    if original.kind in ("svc", "nu-svc") and answer.positive != original.positive:
        return _mismatch(f"the positive class is {original.positive}, not {answer.positive}")
    if answer.b and not original.has_intercept:
        return _mismatch(f"there is no intercept, but b is {answer.b:.10g}")
    beta, rows = original.signs * answer.alpha, original.rows
    if answer.w is None:
        scores, errors = _kernel_scores(original, beta, answer.scores)
        square, error = beta[rows] @ scores[rows], np.abs(beta[rows]) @ errors[rows]
        squares = [(float(square), float(error))] * 2
    else:
        scores, errors, squares = _linear_scores(original, answer.w, beta)
    sizes = np.abs(scores) + (np.abs(original.labels) if original.kind == "svr" else 0.0)
    errors = errors + ROUNDING * (sizes + sizes[rows].mean() + abs(answer.b) + abs(answer.rho))
    margins = original.margins(scores + (-answer.rho if original.kind == "one-class" else answer.b))
    allowed = errors + slack / (np.abs(beta).sum() or np.inf)
    misses = np.abs(margins - answer.margins)
    i = rows[np.argmax(~(misses[rows] <= allowed[rows]))]
    words = f"the margin of row {i} is {margins[i]:.10g}, not {answer.margins[i]:.10g}"
    if found := _mismatch_if_above(misses[i], allowed[i], words):
        return found
    found = _primal_mismatch(original, answer, squares[0], (margins, errors), slack)
    if found or np.isnan(answer.dual):
        return found
    dual, terms = original.dual(squares[1][0], answer.alpha)
    words = f"the dual's value is {dual:.10g}, not {answer.dual:.10g}"
    return _infeasibility(original, answer.alpha) or _mismatch_if_above(
        answer.dual - dual, _SUM * terms + squares[1][1] / 2 + slack, words
    )


def _linear_scores(
    original: Original, w: Array, beta: Array
) -> tuple[Array, Array, list[tuple[float, float]]]:
    """Return Xw and its rounding errors; then ‖w‖² and ‖Xᵀβ‖², each with its error."""
    X, sizes, dual_w, dual_sizes = original.X, np.empty(len(beta)), 0 * w, 0 * w
    for rows in batches(X):
        part = X[rows]
        magnitudes = abs(part)
        sizes[rows] = magnitudes @ np.abs(w)
        dual_w += beta[rows] @ part
        dual_sizes += np.abs(beta[rows]) @ magnitudes
    # b carries the rounding of a typical row's score, even where a row's own terms are small.
    errors, off = ROUNDING * (sizes + sizes[original.rows].mean()), _SUM * dual_sizes
    squares = [(w @ w, _SUM * w @ w), (dual_w @ dual_w, off @ (2 * np.abs(dual_w) + off))]
    return np.asarray(X @ w), errors, [(float(value), float(error)) for value, error in squares]


def _kernel_scores(original: Original, beta: Array, reported: Array) -> tuple[Array, Array]:
    """Return Kβ and its rounding errors.

    On large data, rows that are not sampled keep their `reported` scores.
    """
    rows, support = original.rows, np.flatnonzero(beta)
    if len(rows) > _ALL_ROWS:
        count = max(int(_SHARE * len(rows)), _FEWEST)
        rows = np.random.default_rng(0).choice(rows, count, replace=False)
    scores, sizes = reported.copy(), np.zeros(len(beta))
    scores[rows] = 0.0
    for down in np.split(rows, range(_TILE, len(rows), _TILE)):
        for start in range(0, len(support), _TILE):
            across = support[start : start + _TILE]
            K = original.kernel.matrix(original.X, down, across)
            scores[down] += K @ beta[across]
            sizes[down] += np.abs(K) @ np.abs(beta[across])
    return scores, _ENTRY * (sizes + sizes[rows].mean())


def _primal_mismatch(
    original: Original,
    answer: Answer,
    square: tuple[float, float],
    margins: tuple[Array, Array],
    slack: float,
) -> Mismatch | None:
    """Compare the objective. `square` is ‖w‖², and it and `margins` are (value, error) pairs.

    The objective is monotone in both, so their extremes enclose it.
    """
    low, value, high = (
        original.primal(
            max(square[0] + sign * square[1], 0.0), margins[0] - sign * margins[1], answer.rho
        )
        for sign in (-1, 0, 1)
    )
    if low <= answer.primal <= high:
        return None
    words = f"the objective is {value:.10g}, not {answer.primal:.10g}"
    terms = min(low, answer.primal) + 2 * original.mass * abs(answer.rho)
    return _mismatch_if_above(
        max(low - answer.primal, answer.primal - high), _SUM * terms + slack, words
    )


def _infeasibility(original: Original, alpha: Array) -> Mismatch | None:
    """Check α against its bounds and the dual's equalities."""
    prices, is_regression = original.prices, original.kind == "svr"
    high = np.where(prices > 0, np.inf, 0.0) if original.is_squared else prices * (1 + _SUM)
    low = -high if is_regression else np.zeros(len(alpha))
    if (outside := np.flatnonzero(~((low <= alpha) & (alpha <= high)))).size:
        i = outside[0]
        return _mismatch(f"α of row {i} is {alpha[i]:.10g}, outside [{low[i]:g}, {high[i]:g}]")
    # A regression's α is the difference of two multipliers, which may each be as large as C.
    allowed = _SUM * (prices.sum() if is_regression else alpha.sum())
    balance = float(original.signs @ alpha) if original.has_intercept else 0.0
    total = float(alpha.sum()) if original.mass else 0.0
    return _mismatch_if_above(
        abs(balance), allowed, f"α is out of balance by {balance:.3g}"
    ) or _mismatch_if_above(
        abs(total - original.mass), allowed, f"α sums to {total:.10g}, not {original.mass:.10g}"
    )


def overlap_mismatch(original: Original, rows: Array, weights: Array) -> Mismatch | None:
    """Check that these weights on these rows cancel, and that the rows ask for a hard margin."""
    if (soft := rows[np.isfinite(original.prices[rows])]).size:
        return _mismatch(f"row {soft[0]} is not held to a hard margin")
    beta, kernel, points = original.signs[rows] * weights, original.kernel, original.X[rows]
    if original.has_intercept and not abs(beta.sum()) <= _SUM * weights.sum():
        return _mismatch("the two classes of the overlap have different weights")
    if kernel.kernel == "linear":
        table, noise = points - points[[0] * len(rows)] if original.has_intercept else points, _SUM
    elif kernel.kernel == "rbf" and kernel.gamma:
        # φ is independent at distinct points, so the weights must cancel at each point.
        groups = np.unique(dense(points), axis=0, return_inverse=True)[1].ravel()
        table, noise = np.eye(len(rows))[groups], _SUM
    else:
        table, noise = kernel.matrix(original.X, rows, rows), _ENTRY
    sizes = dense(abs(table).max(axis=0)).ravel() * weights.sum()
    left = float(np.max(np.abs(beta @ table) / np.where(sizes > 0, sizes, 1.0)))
    return _mismatch_if_above(
        left, noise, f"the rows of the overlap differ by {left:.2g} of their size"
    )


@dataclass(frozen=True, eq=False)
class OriginalLogistic:
    """A logistic regression. `codes` are the labels, counted from 0, and `prices` has each Cᵢ."""

    X: Any
    codes: Array
    prices: Array
    has_intercept: bool

    def primal_mismatch(self, W: Array, b: Array, reported: float, slack: float) -> Mismatch | None:
        """Compare the objective at W and b. Of two classes, the first has the value 0."""
        values, sizes = self.X @ W.T + b, abs(self.X) @ np.abs(W).T + np.abs(b)
        values = np.column_stack([0 * values, values]) if len(W) == 1 else values
        losses = logsumexp(values, axis=1) - values[np.arange(len(values)), self.codes]
        value = np.sum(W**2) / 2 + self.prices @ losses
        allowed = _SUM * (value + self.prices @ (1 + sizes.max(axis=1))) + slack
        words = f"the objective is {value:.10g}, not {reported:.10g}"
        return _mismatch_if_above(abs(value - reported), allowed, words)

    def dual_mismatch(self, P: Array, reported: float, slack: float) -> Mismatch | None:
        """Compare the dual's feasibility and value at the probabilities P."""
        B = self.prices[:, None] * (np.eye(P.shape[1])[self.codes] - P)
        B, count = B[:, 1:] if P.shape[1] == 2 else B, P.shape[1]
        balance = np.abs(B.sum(axis=0)).max() if self.has_intercept else 0.0
        W, off = np.abs(self.X.T @ B), _SUM * (abs(self.X).T @ self.prices)[:, None]
        value = self.prices @ entr(P).sum(axis=1) - np.sum(W**2) / 2
        allowed = _SUM * count * self.prices.sum()
        words = f"the dual's value is {value:.10g}, not {reported:.10g}"
        return _mismatch_if_above(
            balance, allowed, "the multipliers are out of balance"
        ) or _mismatch_if_above(reported - value, allowed + np.sum(off * (W + off)) + slack, words)
