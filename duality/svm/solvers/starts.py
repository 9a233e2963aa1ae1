"""Starting points for the solvers: a feasible β = y∘α that is cheap and fairly good."""

import numpy as np

from duality.model.arrays import Array
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.solvers.feasible_rounding import feasible

#: A row's score is estimated from this many others.
_PROBES = 128


def cold_start(problem: SvmProblem) -> Array:
    """Return β = 0, or if a ν fixes Σ α, put that on the rows that a uniform β scores worst."""
    size, y, C = len(problem.y), problem.y, problem.upper_bounds
    beta = np.zeros(size)
    if problem.mass is None:
        return beta
    rng = np.random.default_rng(0)
    for rows, _ in problem.equalities:
        probes = rng.permutation(np.arange(size)[rows])[:_PROBES]
        beta[probes] = y[probes] * C[probes] / C[probes].sum()
    margins = y * problem.gram.scores(beta)
    for rows, total in problem.equalities:
        order = np.arange(size)[rows][np.argsort(margins[rows])]
        ahead = np.cumsum(C[order]) - C[order]
        beta[order] = y[order] * (abs(total) - ahead).clip(0.0, C[order])
    return feasible(problem, beta)


def rescaled(problem: SvmProblem, beta: Array) -> Array:
    """Return the multiple of β that has the best dual value within the bounds.

    After a rise in C, rows that were on their bound mostly stay there.
    """
    if problem.mass is not None or not beta.any():
        return feasible(problem, beta)
    linear = float(problem.targets @ beta)
    square = 2 * (linear - Fit.at(problem, beta).dual)
    largest = float(np.min(problem.upper_bounds / np.abs(beta)))
    factor = min(linear / square if square > 0 else 1.0, largest)
    scaled = max(factor, 0.0) * beta
    is_full = np.abs(scaled) >= problem.upper_bounds * (1 - 1e-14)
    return feasible(problem, np.where(is_full, problem.y * problem.upper_bounds, scaled))
