"""`verify`, `check` and `assert_optimal`."""

from collections.abc import Sequence
from dataclasses import replace

import cvxpy as cp

from duality.api.classification import Problem, family_of
from duality.api.families import Convex
from duality.api.inputs import UserMultipliers, UserPoint, model_of
from duality.convex.authors_dual import with_authors_dual
from duality.errors import DualityError, InputError
from duality.model.digest import digest
from duality.nonconvex.nlp.descent import METHODS
from duality.optimality.tolerances import DEFAULT_TOL
from duality.optimality.verdict import Verdict
from duality.report.building import merge_reports
from duality.report.report import Report, with_provenance
from duality.solve.budget import Budget, budgets, solver_names
from duality.solve.side import quietly


@quietly()
def verify(
    problem: Problem,
    *,
    solver: str | Sequence[str] | None = None,
    dual: cp.Problem | None = None,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
) -> Report:
    """Solve the primal and its derived dual separately, and check duality and the KKT conditions.

    A named solver solves both sides, and several are shown side by side. With none, solvers and
    settings are tried until the checks pass or `time_limit` seconds are spent. `dual` is the
    author's own dual, to be compared by its value. The problem is left untouched.
    """
    names = solver_names(solver, own=(*METHODS,))
    whole, family = Budget.start(None, tol, time_limit), family_of(problem)
    for name in filter(None, names):
        family.require_solver(name)
    own, notes = None, family.notes
    if dual is not None and isinstance(family, Convex):
        own = _authors_dual(dual, family.model.sense)
    elif dual is not None:
        notes = (*notes, "Your own dual is compared only for a convex problem.")
    reports = []
    for budget in budgets(names, whole):
        report = family.verify(budget)
        if own is not None:
            theirs = own.search(replace(budget, runs=[]))
            report = with_authors_dual(report, theirs, -own.model.sense)
        reports.append(replace(report, notes=(*report.notes, *notes)))
    named = ", ".join(filter(None, names)) or None
    settings = {"solver": named, "tol": tol, "time limit": time_limit}
    return with_provenance(merge_reports(reports), settings, family.data_hash())


def _authors_dual(dual: cp.Problem, sense: float) -> Convex:
    try:
        model = model_of(dual, freeze=True)
    except DualityError as error:
        raise InputError(f"in your dual, {error}") from None
    if model.sense == sense:
        goal, other = ("minimizes", "maximize") if sense > 0 else ("maximizes", "minimize")
        raise InputError(f"the problem {goal}, so your dual must {other}; negate its objective")
    return Convex(model, dual)


@quietly()
def check(
    problem: Problem,
    point: UserPoint,
    multipliers: UserMultipliers | None = None,
    *,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = None,
) -> Report:
    """Judge a solution that came from anywhere.

    `point` maps variables, or their names, to arrays. `multipliers` is a list in the order of the
    constraints, or maps constraints, positions or labels to arrays. Those that are given are
    judged as given, and the rest are recovered.
    """
    budget, family = Budget.start(None, tol, time_limit), family_of(problem)
    report, values = family.check(point, multipliers, budget)
    solvers = tuple(replace(each, solver="given point") for each in report.solvers)
    report = replace(report, solvers=solvers, notes=(*report.notes, *family.notes))
    settings = {"tol": tol, "time limit": time_limit}
    return with_provenance(report, settings, digest([family.data_hash(), values]))


def assert_optimal(problem: cp.Problem, *, tol: float = DEFAULT_TOL) -> None:
    """Raise AssertionError unless `problem.solve()` left an optimal point. For test suites."""
    __tracebackhide__ = True
    if not isinstance(problem, cp.Problem):
        raise InputError(f"expected a cvxpy.Problem, not {type(problem).__name__}")
    point = {v: v.value if v.sparse_idx is None else v.value_sparse for v in problem.variables()}
    if any(value is None for value in point.values()):
        state = f"the solver said {problem.status}" if problem.status else "it has not been solved"
        raise AssertionError(f"the problem holds no solution: {state}")
    report = check(problem, point, tol=tol)
    # For a given point, `gap` means that it is optimal among the integer points.
    if report.verdict not in (Verdict.VERIFIED, Verdict.GAP):
        raise AssertionError(f"the solver said {problem.status}, but {report.summary}\n\n{report}")
