"""The verdict on a problem that has an expression graph: of any size, and with any integers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from duality.conic.budget import Budget
from duality.model.arrays import Array
from duality.report.report import Report
from duality.runtime.deadline import Deadline
from duality.runtime.errors import InputError
from duality.search.ipopt import IPOPT, Answer
from duality.search.smooth import local_verdict as local
from duality.search.smooth.graph_problem import GraphProblem
from duality.search.smooth.integer_points import integer_report
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.local_solvers import RUNAWAY, point_at, polished, polished_if_no_worse
from duality.search.smooth.local_verdict import LocalFinding
from duality.search.smooth.multistart import local_answers
from duality.search.smooth.sparse_point import SparsePoint, examine_sparse

#: So many of Ipopt's best answers are polished, and so many starts are given to SciPy's methods.
_POLISHED, _SCIPY_STARTS = 3, 4


def verify_graph(problem: GraphProblem, starts: Iterator[Array], budget: Budget) -> Report:
    """Return the report on the best point from the starts. SciPy goes on where Ipopt fails."""
    if not (first := [*islice(starts, _SCIPY_STARTS)]):
        raise InputError(
            "no point was found where all atoms are defined; give each variable a value"
        )
    if budget.solver not in (None, IPOPT) and not problem.is_integer.any():
        local.require_few_variables(problem.graph.inputs)
        return local.verify_locally(problem, first, budget)
    answers = local_answers(problem, chain(first, starts), budget)
    if problem.is_integer.any():
        return integer_report(problem, [each.x for each in answers], None, budget)
    x = answers[0].x if np.isfinite(answers[0].miss) else first[0]
    if not problem.is_dense:
        point = SparsePoint(problem, x, budget.tol)
        point = point.made_feasible() if answers[0].is_feasible else point
        return local.local_report(examine_sparse(point), budget, is_given=False)
    found = _polished(problem, answers, budget)
    best = min(found, key=local.rank, default=None)
    if best is not None and (budget.solver == IPOPT or (best.kind and best.better is None)):
        return local.local_report(best, budget, is_given=False)
    more = [each.point.x if each.better is None else each.better.x for each in found[:1]]
    brief = min(budget.deadline, Deadline.after(1 + problem.graph.inputs / 30))
    known = found or [LocalFinding(KktPoint(problem, first[0], budget.tol), None, np.nan, None)]
    return local.verify_locally(problem, [*more, *first], replace(budget, deadline=brief), known)


def verify_point(problem: GraphProblem, x: Array, budget: Budget) -> Report:
    """Return the report on a point that a global search has found, after polishing it."""
    if problem.is_integer.any():
        return integer_report(problem, [x], None, budget)
    point = polished_if_no_worse(KktPoint(problem, x, budget.tol), budget)
    return local.local_report(local.examine_point(point, budget), budget, False)


def _polished(problem: GraphProblem, answers: list[Answer], budget: Budget) -> list[LocalFinding]:
    """Return the findings on the best answers, up to the first that is stationary."""
    found = []
    for answer in answers[:_POLISHED]:
        if (point := point_at(problem, answer.x, budget.tol)) is None:
            continue
        if np.abs(point.x).max() >= RUNAWAY:
            return [LocalFinding(point, None, np.nan, None)]
        found.append(local.examine_point(polished(point, budget)[0], budget))
        if found[-1].kind or budget.is_spent:
            break
    return found


def check_graph(
    problem: GraphProblem, x: Array, multipliers: Array | None, budget: Budget
) -> Report:
    """Return the report on a given point."""
    if problem.is_integer.any():
        if multipliers is not None:
            raise InputError("with integer variables, multipliers show nothing and cannot be given")
        answers = local_answers(problem, iter([x]), budget)
        return integer_report(problem, [each.x for each in answers], x, budget)
    if problem.is_dense:
        return local.check_locally(problem, x, multipliers, budget)
    finding = examine_sparse(SparsePoint(problem, x, budget.tol, multipliers))
    return local.local_report(finding, budget, is_given=True)
