"""What `verify` and `check` add for a problem that holds suprema or a follower's conditions."""

from duality.analysis.bilevel.big_m import big_ms
from duality.analysis.bilevel.bound_check import with_bound_checked
from duality.analysis.inner_checks import with_followers, with_inner_problems
from duality.conic.budget import Budget
from duality.model.spaces import complete
from duality.report.report import Report
from duality.search.classification import Problem
from duality.search.family import Family
from duality.search.model_family import ModelFamily


def with_inner_checks(report: Report, family: Family, problem: Problem, budget: Budget) -> Report:
    """Return the report, with each supremum and each follower solved again at its point."""
    if not isinstance(family, ModelFamily):
        return report
    model, forms = family.model, big_ms(problem)
    if not forms and not model.counterparts:
        return report
    point = {own.id: report.point[own] for own, _ in model.originals if report.point}
    if point:
        # The counterpart may have lost a variable, such as one with a weight of 0.
        outer = (variable for each, _ in model.counterparts for variable in each.inner.outer)
        point = {**complete({}, outer), **point}
    own = Budget(None, budget.tol, budget.deadline)
    if model.counterparts:
        report = with_inner_problems(report, [c.inner for c, _ in model.counterparts], point, own)
    if not forms:
        return report
    return with_bound_checked(with_followers(report, forms, point, own), problem, point, own)
