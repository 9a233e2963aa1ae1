"""The seven checks on a fit, from the data alone. They need no CVXPY model, so any size will do.

A fit is a classifier with its multipliers α. Six checks are those of any problem, and the seventh
is that the support vectors alone give the classifier.
"""

import numpy as np

from duality.judge.checks import Check, as_checks
from duality.judge.svm_bounds import Svm, dual_infeasibility
from duality.model.tolerances import ACTIVE
from duality.report.results import ConstraintResult
from duality.svm.kernels.dot_product import Linear
from duality.svm.kernels.rows import products
from duality.svm.problem.gap import Fit
from duality.svm.problem.general_form import SvmProblem
from duality.svm.problem.sample import Sample


def as_judge_problem(problem: SvmProblem, distance: float = 0.0) -> Svm:
    """Return the problem as the plain arrays that `judge.svm_bounds` takes.

    `distance` bounds how far its kernel matrix is from a positive semidefinite one.
    """
    arrays = problem.y, problem.targets, problem.upper_bounds
    return Svm(*arrays, problem.has_intercept, problem.mass, problem.softness, distance)


def fit_checks(fit: Fit, tol: float) -> dict[str, Check]:
    """Run the seven checks. ξ is set to the hinge loss, so only a hard margin can be infeasible."""
    problem, alpha, scale = fit.problem, fit.alpha, fit.scale
    total = float(np.abs(alpha).sum()) or 1.0
    imbalance = max(fit.imbalances) / total
    errors = {
        "weak_duality": max(fit.dual - fit.primal, 0.0) / scale,
        # A gap that is smaller than its own rounding shows nothing.
        "strong_duality": (fit.gap + fit.gap_error) / scale,
        "stationarity": max(sum(fit.stationarity) / scale, imbalance),
        "primal_feasibility": fit.shortfalls.max() if problem.is_hard else 0.0,
        "dual_feasibility": dual_infeasibility(as_judge_problem(problem), fit.beta),
        "complementary_slackness": sum(np.abs(each).sum() for each in fit.complementarity) / scale,
        "support_vectors": _support_error(fit, tol),
    }
    return as_checks(errors, tol)


def _support_error(fit: Fit, tol: float) -> float:
    """Measure how far margins violate the KKT conditions, or w(α) misses the fit's scores."""
    gram, unit = fit.problem.gram, fit.unit
    error = float(fit.problem.kkt_violations(fit.alpha, fit.surplus).max()) / unit
    if isinstance(gram, Linear) and fit.dual_w is not None:
        apart = np.abs(products(gram.X, fit.dual_w) - fit.scores)
        margin_errors = fit.score_errors * np.sqrt(np.count_nonzero(fit.beta))
        error = max(
            error, np.max(apart / (np.maximum(np.abs(fit.scores), unit) + margin_errors / tol))
        )
    return error


def constraint_results(sample: Sample, fit: Fit, tol: float) -> tuple[ConstraintResult, ...]:
    """Return each primal constraint's multipliers and slacks. A row of weight 0 is inactive."""
    slacks = fit.surplus + (0.0 if sample.is_hard else fit.shortfalls), fit.shortfalls
    multipliers, gaps = (fit.alpha, fit.problem.upper_bounds - fit.alpha), fit.complementarity
    if fit.problem.softness is not None:
        gaps = (gaps[0] + gaps[1], gaps[1])
    columns = (np.reshape(each, (-1, len(sample.y))) for each in (multipliers, slacks, gaps))
    results = []
    for label, multiplier, slack, gap in zip(sample.constraint_labels, *columns, strict=False):
        active, price = slack <= ACTIVE * tol * fit.unit, sample.spread(multiplier)
        flags = sample.spread(active, False), sample.spread(active & (multiplier == 0), False)
        figures = price, sample.spread(slack, np.inf), sample.spread(gap)
        results.append(ConstraintResult(label, (price,), *figures, *flags))
    return tuple(results)
