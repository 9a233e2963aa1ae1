"""`verify`, `check` and `assert_optimal`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import cvxpy as cp

from duality.analysis.authors_dual.entry import AuthorsDual
from duality.analysis.inner_report import with_inner_checks
from duality.analysis.solution_file import judge_solution
from duality.api.proofs import with_proof
from duality.conic.budget import Budget, budgets, solver_names
from duality.conic.solver_process import sharing_a_process
from duality.formats.points.name_matching import from_file, to_point
from duality.formats.points.point_file import read_solution_of
from duality.formats.points.saved_point import Prices, SavedPoint
from duality.formats.problems.imported import imported
from duality.formats.problems.other_tools import as_problem, convert, held_prices, is_foreign
from duality.formats.text import PathLike
from duality.model.code_names import with_code_names
from duality.model.hashes import digest
from duality.model.tolerances import DEFAULT_TOL
from duality.report.from_evidence import merge_reports
from duality.report.report import Report, with_provenance
from duality.runtime.errors import DualityError, InputError
from duality.runtime.global_state import quietly
from duality.runtime.messages import listed
from duality.search.classification import Problem, family_of
from duality.search.exact.prover import deadline_of
from duality.search.family import LOCAL_SOLVERS
from duality.search.proof_methods import ProofSearch
from duality.search.symbolic.formula_report import with_formulas
from duality.search.user_input import UserPoint
from duality.search.user_multipliers import (
    Convention,
    GivenMultipliers,
    UserMultipliers,
    by_row_name,
)

#: Through CVXPY, these solvers stop at residuals of 1e-5.
_FIRST_ORDER = ("SCS", "OSQP")


@quietly()
@sharing_a_process()
def verify(
    problem: Problem,
    *,
    solver: str | Sequence[str] | None = None,
    dual: Problem | None = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    prove: bool = False,
    namespace: Mapping[str, Any] | None = None,
) -> Report:
    """Solve a problem and its dual, and check duality and the KKT conditions.

    Parameters
    ----------
    problem
        A problem from CVXPY, Pyomo or PuLP, or a `NonlinearProblem`. It is not changed.
    solver
        A name in any letter case, CVXPY's object for a solver, or a list of them. A named solver
        solves both sides, and several are shown side by side. With none, solvers and settings are
        tried in turn until the checks pass, and the dual is solved only if the primal's multipliers
        do not pass them.
    dual
        Your own dual of a convex problem, to be compared with the derived one. It may be a model of
        Pyomo or PuLP too.
    tol
        How far apart the bounds on the optimum may be, relative to its size.
    time_limit
        In seconds.
    prove
        Also find the exact bounds of `prove`, in half of the time.
    namespace
        Such as `locals()`, for the names in the report's point and formulas, as in `dualize`.

    Returns
    -------
    Report
        The verdict, with the values, the point, the multipliers and the checks behind it.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x = cp.Variable()
    >>> report = duality.verify(cp.Problem(cp.Minimize((x - 3) ** 2), [x <= 1]))
    >>> print(report.verdict, round(report.primal_value, 6), round(report.dual_value, 6))
    verified 4.0 4.0
    """
    names = solver_names(solver, own=LOCAL_SOLVERS)
    whole = Budget.start(None, tol, time_limit)
    problem = with_code_names(as_problem(problem), namespace)
    family, deadline = family_of(problem), whole.deadline
    if prove:
        exact = ProofSearch(problem)
        whole.deadline = deadline.share(0.5)
    for name in filter(None, names):
        family.require_solver(name)
    own, reports = None if dual is None else AuthorsDual(as_problem(dual), family), []
    for budget in budgets(names, whole):
        report = with_inner_checks(family.verify(budget), family, problem, budget)
        report = report if own is None else own.judged(report, budget)
        reports.append(
            replace(report, notes=(*report.notes, *family.notes, *imported(problem).notes))
        )
    report = with_formulas(merge_reports(reports), family)
    if prove:
        report = with_proof(
            report, problem, exact, deadline_of(None) if time_limit is None else deadline
        )
    named = ", ".join(filter(None, names)) or None
    settings = {"solver": named, "tol": tol, "time limit": time_limit}
    return with_provenance(report, settings, family.data_hash())


@quietly()
@sharing_a_process()
def check(
    problem: Problem,
    point: UserPoint | PathLike,
    multipliers: UserMultipliers | None = None,
    *,
    convention: Convention = "lagrangian",
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
) -> Report:
    """Judge whether a solution from any other program is optimal.

    Parameters
    ----------
    problem
        A problem from CVXPY, Pyomo or PuLP, or a `NonlinearProblem`. It is not changed.
    point
        A mapping from variables, or their names, to arrays. An indexed variable of Pyomo takes a
        mapping from its indices. Or the path of a solution file, or SciPy's `OptimizeResult`,
        either of which may hold multipliers too.
    multipliers
        A list in the order of the constraints, or a mapping from constraints, positions, labels or
        the names of rows. `None` means "not given". Those that are given are judged as they are,
        and the rest are recovered.
    convention
        `"lagrangian"` for CVXPY's signs, or `"shadow"` for d(optimum)/d(right side).
    tol
        How far the point and its value may be from a true optimum's, relative to their sizes.
    time_limit
        In seconds.

    Returns
    -------
    Report
        It is true if the point is shown to be a global optimum.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x = cp.Variable()
    >>> problem = cp.Problem(cp.Minimize(x), [x >= 1])
    >>> bool(duality.check(problem, {x: 1}))
    True
    >>> duality.check(problem, {x: 5}).summary
    'the point is not optimal: its value is 5, and a feasible point has 1.'
    """
    if convention not in get_args(Convention):
        raise InputError(f"the convention must be lagrangian or shadow, not {convention}")
    problem = as_problem(problem)
    budget, family = Budget.start(None, tol, time_limit), family_of(problem)
    multipliers = by_row_name(problem, multipliers)
    given = None if multipliers is None else GivenMultipliers(multipliers, convention == "shadow")
    hashed = []

    def judge(values: UserPoint, duals: GivenMultipliers | None, tol: float) -> Report:
        report, arrays = family.check(values, duals, replace(budget, tol=tol, runs=[]))
        hashed.append(arrays)
        return report

    if isinstance(point, str | os.PathLike):
        saved = read_solution_of(problem, point)
        given, point = given or _file_multipliers(saved, convention), from_file(problem, saved)
        if isinstance(problem, cp.Problem):
            report = judge_solution(problem, saved, point, given, judge, budget)
        else:
            report = judge(point, given, tol)
    else:
        is_named = isinstance(problem, cp.Problem) and hasattr(point, "items")
        report = judge(to_point(problem, point) if is_named else point, given, tol)
    report = with_formulas(with_inner_checks(report, family, problem, budget), family)
    solvers = tuple(replace(each, solver="given point") for each in report.solvers)
    notes = (*report.notes, *family.notes, *imported(problem).notes)
    settings = {"tol": tol, "time limit": time_limit}
    report = replace(report, solvers=solvers, notes=notes)
    return with_provenance(report, settings, digest([family.data_hash(), hashed[0]]))


def _file_multipliers(saved: SavedPoint, convention: Convention) -> GivenMultipliers | None:
    """Return a file's multipliers. A solver's are shadow prices, whatever `convention` says."""
    are_prices = isinstance(saved.multipliers, Prices) or convention == "shadow"
    return None if saved.multipliers is None else GivenMultipliers(saved.multipliers, are_prices)


def assert_optimal(problem: Problem, *, tol: float = DEFAULT_TOL) -> None:
    """Assert that a solver left an optimal point in the problem. For use in tests.

    If the point is optimal and the dual values that were left with it are wrong, it warns.

    Parameters
    ----------
    problem
        A solved problem of CVXPY, Pyomo or PuLP.
    tol
        As for `check`.

    Raises
    ------
    AssertionError
        With the report, unless the point is shown to be a global optimum.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x = cp.Variable()
    >>> problem = cp.Problem(cp.Minimize(x), [x >= 1])
    >>> _ = problem.solve(solver="CLARABEL")
    >>> duality.assert_optimal(problem)
    """
    __tracebackhide__ = True
    point: dict[Any, Any]
    if is_foreign(problem):
        model, converted = problem, convert(problem)
        problem, point, status = converted.problem, converted.values, None
        if unset := [name for name, value in point.items() if value is None]:
            raise AssertionError(f"the model holds no solution: no value for {listed(unset)}")
        prices = Prices(held_prices(model, problem), {})
        if prices.rows and _is_certified(
            problem, to_point(problem, point), GivenMultipliers(prices, True), tol
        ):
            return
    elif isinstance(problem, cp.Problem):
        variables, status = problem.variables(), problem.status
        point = {v: v.value if v.sparse_idx is None else v.value_sparse for v in variables}
        if any(value is None for value in point.values()):
            state = f"the solver said {status}" if status else "it has not been solved"
            raise AssertionError(f"the problem holds no solution: {state}")
    else:
        raise InputError(f"expected a cvxpy.Problem, not {type(problem).__name__}")
    duals = GivenMultipliers([each.dual_value for each in problem.constraints])
    if status is not None and _is_certified(problem, point, duals, tol):
        return
    report = check(problem, point, tol=tol)
    if not report.optimal:
        claim = f"the solver said {status}, but " if status else ""
        advice = _tolerance_advice(problem, point, tol) if status else ""
        raise AssertionError(f"{claim}{report.summary}{advice}\n\n{report}")
    if status is not None and (fault := _wrong_duals(problem, point, tol)):
        warnings.warn(f"the solver's dual values are wrong: {fault}", stacklevel=2)


@quietly()
def _is_certified(
    problem: cp.Problem, point: UserPoint, duals: GivenMultipliers, tol: float
) -> bool:
    """Return whether the dual values that a solver left show the point optimal, with no search."""
    try:
        return family_of(problem).is_certified(point, duals, Budget.start(None, tol))
    except DualityError:
        return False


def _wrong_duals(problem: cp.Problem, point: UserPoint, tol: float) -> str:
    """Say what is wrong with the dual values, if anything. They are checked at √tol."""
    duals = [each.dual_value for each in problem.constraints]
    if problem.is_mixed_integer() or not problem.is_dcp() or all(each is None for each in duals):
        return ""
    try:
        report = check(problem, point, duals, tol=tol**0.5)
    except DualityError:
        return ""
    return "" if report.optimal else " ".join((report.summary, *report.notes))


def _tolerance_advice(problem: cp.Problem, point: UserPoint, tol: float) -> str:
    """Return advice, if the point fails only for a first-order solver's loose tolerance."""
    solver = problem.solver_stats.solver_name if problem.solver_stats else None
    if solver not in _FIRST_ORDER:
        return ""
    for wider in (each for each in (1e-5, 1e-4, 1e-3) if each > tol):
        if check(problem, point, tol=wider).optimal:
            return (
                f" The point passes at {wider:g}, and {solver} by default stops at a tolerance "
                f"that is looser than tol={tol:g}. Pass tol={wider:g} here, or "
                f"eps_abs={tol / 1000:g}, eps_rel={tol / 1000:g} to solve()."
            )
    return ""
