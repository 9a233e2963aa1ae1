"""Fitting the SVM of each pair of classes, and for probabilities its cross-validation folds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from duality.model.arrays import Array
from duality.svm.estimators.kernel_sources import STORED_ROWS, is_narrow
from duality.svm.estimators.many_fits import Answers, Figures, Limits, Problems, solve
from duality.svm.estimators.probability import sigmoids
from duality.svm.prediction.one_vs_one import pair_classes
from duality.svm.problem.sample import Training

FOLDS = 5
#: Pairs are solved together up to about this many entries.
_ENTRIES = 250_000


@dataclass(eq=False)
class Pairs:
    """The answers for all pairs. `table` is `dual_coef_`, but with a column for every row.

    `sigmoids` has Platt's A and B for each pair, for the probability of its positive class.
    """

    table: Array
    figures: Figures
    sigmoids: Array


def fit_pairs(training: Training, limits: Limits, names: Array, folds: Array | None) -> Pairs:
    """Fit every pair. The labels count from 0, and `names` has the name of each.

    `folds` has each row's fold if probabilities are wanted, and is otherwise None.
    """
    order = np.flatnonzero(training.upper_bounds)
    order = order[np.argsort(training.labels[order], kind="stable")]
    counts, sides = np.bincount(training.labels[order]), pair_classes(len(names))
    table, count = np.zeros((len(names) - 1, len(training.labels))), sides.shape[1]
    w = np.empty((count, training.X.shape[1])) if training.kernel.name == "linear" else None
    b, rho, gaps = np.empty((3, count))
    whole = Figures(b, rho, gaps, np.empty(count, int), w, np.empty((count, 2)), {})
    found = Pairs(table, whole, np.empty((count, 2)))
    for numbers in _batches(training, counts, sides):
        problems, lines = _problems(order, counts, sides[:, numbers])
        if folds is None:
            answers = _solve_and_scale(training, problems, limits, names)
        else:
            # The only row of a class is never held out.
            can_spare = counts[training.labels[problems.rows]] > 1
            answers, found.sigmoids[numbers] = _cross_validate(
                training, problems, limits, names, folds[problems.rows], can_spare
            )
        used = np.flatnonzero(answers.coefficients[: len(lines)] != 0)
        table[lines[used], problems.rows[used]] = answers.coefficients[used]
        own = slice(len(numbers))
        b[numbers], rho[numbers] = answers.b[own], answers.rho[own]
        gaps[numbers], whole.bounds[numbers] = answers.gaps[own], answers.bounds[own]
        whole.iterations[numbers] = answers.iterations[own]
        if w is not None and answers.w is not None:
            w[numbers] = answers.w[own]
        whole.histories |= {
            int(numbers[p]): h for p, h in answers.histories.items() if p < own.stop
        }
    return found


def _batches(training: Training, counts: Array, sides: Array) -> Iterator[Array]:
    """Yield the pairs' numbers in batches. A batch has all pairs between two ranges of classes.

    Where the kernel matrix is computed beforehand, that of a batch must not be too large.
    """
    is_stored = not is_narrow(training) and training.kernel.name != "precomputed"
    most = STORED_ROWS / 2 if is_stored and counts.sum() > STORED_ROWS else np.inf
    runs, run, rows, classes = np.empty(len(counts), int), 0, 0, 0
    for k, count in enumerate(counts.tolist()):
        rows, classes = rows + count, classes + 1
        if classes > 1 and (rows > most or rows * classes > _ENTRIES):
            run, rows, classes = run + 1, count, 1
        runs[k] = run
    keys = runs[sides].min(axis=0) * (run + 1) + runs[sides].max(axis=0)
    order = np.argsort(keys, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if run else [order]


def _problems(order: Array, counts: Array, sides: Array) -> tuple[Problems, Array]:
    """Build the pairs' problems, and return them with each entry's row of `dual_coef_`.

    `order` lists the rows by class, `counts` has the size of each class, and `sides` the pairs.
    """
    own, other = sides.T.ravel(), sides[::-1].T.ravel()
    lengths, firsts = counts[own], np.cumsum(counts) - counts
    ends = np.cumsum(lengths)
    rows = order[np.arange(ends[-1]) + np.repeat(firsts[own] - ends + lengths, lengths)]
    y = np.repeat(np.arange(len(own)) % 2 * 2 - 1.0, lengths)
    problems = Problems(np.append(0, ends[1::2]), rows, y, rows < 0)
    return problems, np.repeat(other - (other > own), lengths)


def _solve_and_scale(
    training: Training, problems: Problems, limits: Limits, names: Array
) -> Answers:
    """Solve the problems, and divide a ν-SVM's answers by ρ as LIBSVM does, for a margin of 1.

    A fold for probabilities may be less balanced than its pair, and is then fitted at its largest
    ν. There every ρ beyond the least is optimal too, if the heavier class keeps its margin, so ρ
    is raised in proportion to the ν that was asked for.
    """
    answers = solve(training, problems, limits, names)
    if training.machine.has_nu:
        C = training.upper_bounds[problems.rows] * ~problems.is_held_out
        below, above = (problems.sums(C * (problems.y == side)) for side in (-1, 1))
        largest = 2 * np.minimum(below, above) / (below + above)
        more = answers.rho * (training.machine.nu / largest - 1).clip(0.0)
        answers.rho += more
        answers.b += np.sign(above - below) * more
        factors = np.divide(1, answers.rho, out=np.zeros(len(answers.rho)), where=answers.rho > 0)
        answers.coefficients *= factors[problems.owners]
        answers.scores *= factors[problems.owners]
        answers.b *= factors
        answers.w = None if answers.w is None else answers.w * factors[:, None]
    return answers


def _cross_validate(
    training: Training,
    problems: Problems,
    limits: Limits,
    names: Array,
    folds: Array,
    can_spare: Array,
) -> tuple[Answers, Array]:
    """Solve each problem and its folds. Return the answers, and a sigmoid for each problem.

    The problems themselves come first in the answers. `can_spare` marks the entries that may be
    held out.
    """
    size, turns = len(problems.rows), np.arange(FOLDS + 1)[:, None]
    is_held_out = (folds + 1 == turns) & can_spare
    starts = np.append((problems.starts[:-1] + size * turns).ravel(), size * len(turns))
    rows, y = (np.tile(each, len(turns)) for each in (problems.rows, problems.y))
    repeated = Problems(starts, rows, y, is_held_out.ravel())
    answers = _solve_and_scale(training, repeated, limits, names)
    decisions = (answers.scores + answers.b[repeated.owners]).reshape(len(turns), size)
    # A row that could not be held out is taken to lie on its margin.
    held = np.where(can_spare, decisions[folds + 1, np.arange(size)], problems.y)
    assert training.weights is not None
    return answers, sigmoids(problems.starts, held, problems.y, training.weights[problems.rows])
