"""`verify`, `check` and `assert_optimal`."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import cvxpy as cp

from duality.analysis.authors_dual.entry import AuthorsDual
from duality.analysis.inner_report import audited
from duality.api.proofs import with_proof
from duality.conic.budget import Budget, budgets, solver_names
from duality.conic.solver_process import sharing_a_process
from duality.formats.points.name_matching import from_file, in_rows, in_variables
from duality.formats.points.point_file import read_point_file
from duality.formats.points.saved_point import Prices, SavedPoint
from duality.formats.problems.other_tools import as_problem, convert, is_foreign
from duality.formats.text import PathLike
from duality.model.hashes import digest
from duality.model.tolerances import DEFAULT_TOL
from duality.report.from_evidence import merge_reports
from duality.report.report import Report, with_provenance
from duality.runtime.errors import DualityError, InputError
from duality.runtime.global_state import quietly
from duality.runtime.messages import listed
from duality.search.classification import Problem, family_of
from duality.search.exact.prover import deadline_of, exact_problem
from duality.search.families import Convex
from duality.search.smooth.local_solvers import METHODS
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
    dual: cp.Problem | None = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
    prove: bool = False,
) -> Report:
    """Solve the primal and its derived dual separately, and check duality and the KKT conditions.

    A named solver solves both sides, and several are shown side by side. With none, solvers and
    settings are tried until the checks pass or `time_limit` seconds are spent. `dual` is the
    author's own dual, to be compared with ours. `prove` adds the bounds of `duality.prove`, and
    leaves them half of the time. The problem is left untouched.
    """
    names = solver_names(solver, own=(*METHODS,))
    whole, problem = Budget.start(None, tol, time_limit), as_problem(problem)
    family, deadline = family_of(problem), whole.deadline
    if prove:
        exact = exact_problem(problem)
        whole.deadline = deadline.share(0.5)
    for name in filter(None, names):
        family.require_solver(name)
    own, reports = None if dual is None else AuthorsDual(dual, family), []
    for budget in budgets(names, whole):
        report = audited(family.verify(budget), family, problem, budget)
        report = report if own is None else own.judged(report, budget)
        reports.append(replace(report, notes=(*report.notes, *family.notes)))
    report = merge_reports(reports)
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
    """Judge a solution that came from anywhere.

    `point` maps variables, or their names, to arrays; or it is the path of a file, which may hold
    multipliers too. `multipliers` is a list in the order of the constraints, or maps constraints,
    positions, labels or the names of rows to arrays. Those that are given are judged as given, and
    the rest are recovered. With the `convention` shadow, they are d(optimum)/d(right side).
    """
    if convention not in get_args(Convention):
        raise InputError(f"the convention must be lagrangian or shadow, not {convention}")
    problem = as_problem(problem)
    budget, family = Budget.start(None, tol, time_limit), family_of(problem)
    multipliers = by_row_name(problem, multipliers)
    given = None if multipliers is None else GivenMultipliers(multipliers, convention == "shadow")
    if isinstance(point, str | os.PathLike):
        saved = read_point_file(point)
        point, given = from_file(problem, saved), given or _saved(problem, saved, convention)
    elif isinstance(problem, cp.Problem) and hasattr(point, "items"):
        point = in_variables(problem, point)
    report, values = family.check(point, given, budget)
    report = audited(report, family, problem, budget)
    solvers = tuple(replace(each, solver="given point") for each in report.solvers)
    report = replace(report, solvers=solvers, notes=(*report.notes, *family.notes))
    settings = {"tol": tol, "time limit": time_limit}
    return with_provenance(report, settings, digest([family.data_hash(), values]))


def _saved(problem: Problem, saved: SavedPoint, convention: Convention) -> GivenMultipliers | None:
    """The multipliers in a file. A solver's are shadow prices, whatever `convention` says."""
    if isinstance(saved.multipliers, Prices):
        return GivenMultipliers(in_rows(problem, saved.multipliers), True)
    if saved.multipliers is None:
        return None
    return GivenMultipliers(saved.multipliers, convention == "shadow")


def assert_optimal(problem: Problem, *, tol: float = DEFAULT_TOL) -> None:
    """Raise AssertionError unless a solver left an optimal point in the problem. For tests.

    It warns if the point is optimal, and the dual values that were left with it are wrong.
    """
    __tracebackhide__ = True
    point: dict[Any, Any]
    if is_foreign(problem):
        converted = convert(problem)
        problem, point, status = converted.problem, converted.values, None
        if unset := [name for name, value in point.items() if value is None]:
            raise AssertionError(f"the model holds no solution: no value for {listed(unset)}")
    elif isinstance(problem, cp.Problem):
        variables, status = problem.variables(), problem.status
        point = {v: v.value if v.sparse_idx is None else v.value_sparse for v in variables}
        if any(value is None for value in point.values()):
            state = f"the solver said {status}" if status else "it has not been solved"
            raise AssertionError(f"the problem holds no solution: {state}")
    else:
        raise InputError(f"expected a cvxpy.Problem, not {type(problem).__name__}")
    if status is not None and _has_certifying_duals(problem, point, tol):
        return
    report = check(problem, point, tol=tol)
    if not report.optimal:
        claim = f"the solver said {status}, but " if status else ""
        advice = _too_loose(problem, point, tol) if status else ""
        raise AssertionError(f"{claim}{report.summary}{advice}\n\n{report}")
    if status is not None and (fault := _wrong_duals(problem, point, tol)):
        warnings.warn(f"the solver's dual values are wrong: {fault}", stacklevel=2)


@quietly()
def _has_certifying_duals(problem: cp.Problem, point: UserPoint, tol: float) -> bool:
    """Whether the duals that `solve` left settle it. Wrong ones only cost a search."""
    try:
        family, duals = family_of(problem), [each.dual_value for each in problem.constraints]
        if not isinstance(family, Convex) or family.model.counterparts:
            return False
        return family.is_certified(point, GivenMultipliers(duals, False), Budget.start(None, tol))
    except DualityError:
        return False


def _wrong_duals(problem: cp.Problem, point: UserPoint, tol: float) -> str:
    """What is wrong with the duals beside an optimal point. They get half of its digits."""
    duals = [each.dual_value for each in problem.constraints]
    if problem.is_mixed_integer() or not problem.is_dcp() or all(each is None for each in duals):
        return ""
    try:
        report = check(problem, point, duals, tol=tol**0.5)
    except DualityError:
        return ""
    return "" if report.optimal else " ".join((report.summary, *report.notes))


def _too_loose(problem: cp.Problem, point: UserPoint, tol: float) -> str:
    """What to do, if the point is as good as a solver of low accuracy promises."""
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
