"""`sensitivity`: shadow prices, their ranges, and the slopes of the optimum in parameters."""

from dataclasses import replace

from duality.analysis.inner_report import with_inner_checks
from duality.analysis.sensitivity.by_family import prices_of
from duality.conic.budget import Budget
from duality.conic.solver_process import sharing_a_process
from duality.formats.problems.imported import imported
from duality.formats.problems.other_tools import as_problem
from duality.model.tolerances import DEFAULT_TOL
from duality.report.report import with_provenance
from duality.report.sensitivity import Sensitivity
from duality.runtime.global_state import quietly
from duality.search.classification import Problem, family_of
from duality.search.integer.integer_problem import RELAXED


@quietly()
@sharing_a_process()
def sensitivity(
    problem: Problem, *, tol: float = DEFAULT_TOL, time_limit: float | None = None
) -> Sensitivity:
    """Verify the problem, and find each row's shadow price, d(optimum)/d(right side).

    Where a price is not unique, its interval is found. An LP also gets the range of each right side
    over which the price holds, reduced costs, and cost ranges. Integer variables are fixed at their
    optimal values. A figure that cannot be checked is NaN, and `notes` says why.

    Parameters
    ----------
    problem
        A problem from CVXPY, Pyomo or PuLP, or a `NonlinearProblem`. It is not changed.
    tol
        The relative tolerance of the verdict that the prices rest on.
    time_limit
        In seconds. With none, the intervals and ranges get 60 seconds.

    Returns
    -------
    Sensitivity
        The tables, the report, and `gradient` for slopes in parameters.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x, demand = cp.Variable(), cp.Parameter(value=2.0)
    >>> found = duality.sensitivity(cp.Problem(cp.Minimize(3 * x), [x >= demand]))
    >>> found.to_frame().shadow_price.round(6).tolist()
    [3.0]
    >>> print(found.gradient(demand).round(6))
    3.0
    """
    budget, problem = Budget.start(None, tol, time_limit), as_problem(problem)
    family = family_of(problem)
    prices = prices_of(family, budget)
    settings = {"tol": tol, "time limit": time_limit}
    report = with_provenance(prices.report, settings, family.data_hash())
    report = with_inner_checks(report, family, problem, budget)
    report = replace(report, notes=(*report.notes, *family.notes, *imported(problem).notes))
    is_withdrawn = report.verdict is not prices.report.verdict
    prices = Sensitivity(report) if is_withdrawn else replace(prices, report=report)
    # That note is on the report's multipliers, and these prices are not the relaxation's.
    carried = (note for note in report.notes if note != RELAXED)
    return replace(prices, notes=(*prices.notes, *carried))
