"""`verify`, `check` and `assert_optimal`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cvxpy as cp

from duality.api import nonconvex as beyond
from duality.api.inputs import UserMultipliers, UserPoint, model_of, read_multipliers, read_point
from duality.api.routes import Problem, route_of
from duality.convex import authors_dual
from duality.convex.describe import describe
from duality.convex.exact import Prover
from duality.convex.facial_reduction import search_and_explain
from duality.convex.given import judge_given, with_auxiliaries
from duality.convex.search import Search
from duality.derive.derivation import derive_dual
from duality.derive.exposition import Exposition
from duality.errors import DualityError, InputError, UnsupportedError
from duality.model.digest import digest, model_digest
from duality.model.functions import NonlinearProblem
from duality.model.problem import Model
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
    turns = budgets(names, Budget.start(None, tol, time_limit))
    route = problem if isinstance(problem, NonlinearProblem) else route_of(problem, freeze=True)
    if isinstance(route, Model):
        if local := next((name for name in names if name in METHODS), None):
            raise UnsupportedError(
                f"{local} is a local solver; this problem is convex, and has a dual"
            )
        reports, data_hash = _convex(problem, route, dual, turns), model_digest(route)
    else:
        reports, data_hash = [beyond.verify(route, each) for each in turns], beyond.hash_of(route)
        if dual is not None:
            reports = [
                replace(r, notes=(*r.notes, "Your own dual is compared only for a convex problem."))
                for r in reports
            ]
    settings = {
        "solver": ", ".join(filter(None, names)) or None,
        "tol": tol,
        "time limit": time_limit,
    }
    return with_provenance(merge_reports(reports), settings, data_hash)


def _convex(
    problem: cp.Problem, model: Model, dual: cp.Problem | None, turns: Iterable[Budget]
) -> list[Report]:
    derivation = derive_dual(model)
    exposition, sense = Exposition(derivation), model.sense
    own = None if dual is None else derive_dual(_own_model(dual, sense))
    prover, reports = Prover(model, problem), []
    for budget in turns:
        outcome = search_and_explain(derivation, budget, prover)
        report = describe(outcome, exposition, budget.solver)
        if own is not None:
            theirs = Search(own, replace(budget, runs=[]), prover=Prover(own.model, dual)).run()
            report = authors_dual.with_authors_dual(
                report, describe(theirs, Exposition(own), budget.solver), sense
            )
        reports.append(report)
    return reports


def _own_model(dual: cp.Problem, sense: float) -> Model:
    try:
        model = model_of(dual, freeze=True)
    except DualityError as error:
        raise InputError(f"in your dual, {error}") from None
    if model.sense == sense:
        goal, other = ("minimizes", "maximize") if sense > 0 else ("maximizes", "minimize")
        raise InputError(f"the problem {goal}, so your dual must {other}; negate its objective")
    return model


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
    budget = Budget.start(None, tol, time_limit)
    route = problem if isinstance(problem, NonlinearProblem) else route_of(problem, freeze=True)
    report, data_hash = (
        _check_convex(problem, route, point, multipliers, budget)
        if isinstance(route, Model)
        else beyond.check(route, point, multipliers, budget)
    )
    solvers = tuple(replace(each, solver="given point") for each in report.solvers)
    settings = {"tol": tol, "time limit": time_limit}
    return with_provenance(replace(report, solvers=solvers), settings, data_hash)


def _check_convex(
    problem: cp.Problem,
    model: Model,
    point: UserPoint,
    multipliers: UserMultipliers | None,
    budget: Budget,
) -> tuple[Report, str]:
    values = read_point(model, point)
    given = None if multipliers is None else read_multipliers(model, multipliers)
    derivation = derive_dual(model)
    whole = with_auxiliaries(model, values, budget)
    reference = Search(derivation, budget, prover=Prover(model, problem)).run()
    outcome = judge_given(reference, whole, given, budget)
    data_hash = digest([model_digest(model), [values[twin.id] for _, twin in model.originals]])
    return describe(outcome, Exposition(derivation), None), data_hash


def assert_optimal(problem: cp.Problem, *, tol: float = DEFAULT_TOL) -> None:
    """For test suites: raise AssertionError unless `problem.solve()` left an optimal point."""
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
