"""The `dual` argument of `verify`: comparing the author's own dual with the derived one."""

from dataclasses import replace

import cvxpy as cp

from duality.analysis.authors_dual.form_comparison import FormComparison
from duality.analysis.authors_dual.other_parameters import Trials
from duality.analysis.authors_dual.value_comparison import with_authors_dual
from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.report.report import Report
from duality.runtime.errors import DualityError, InputError
from duality.search.convex.family import Convex
from duality.search.family import Family
from duality.search.user_input import model_of


class AuthorsDual:
    """The author's dual of a problem. A faulty argument is refused before anything is solved."""

    def __init__(self, dual: cp.Problem, family: Family) -> None:
        self._families: tuple[Convex, Convex] | None = None
        if isinstance(family, Convex):
            self._families = family, _as_family(dual, family.model.sense)

    def judged(self, report: Report, budget: Budget) -> Report:
        """Return the report on the problem, with the verdict on this dual."""
        if self._families is None:
            note = "Your own dual is compared only for a convex problem."
            return replace(report, notes=(*report.notes, note))
        primal, own = self._families
        theirs = own.search(replace(budget, runs=[]))
        comparison = FormComparison(derive_dual(primal.model), own.model, budget)
        trials = Trials(primal.problem, own.problem, budget)
        return with_authors_dual(report, theirs, primal.model.sense, comparison, trials)


def _as_family(dual: cp.Problem, sense: float) -> Convex:
    try:
        model = model_of(dual, freeze=True)
    except DualityError as error:
        raise InputError(f"in your dual, {error}") from None
    if model.sense == sense:
        goal, other = ("minimizes", "maximize") if sense > 0 else ("maximizes", "minimize")
        raise InputError(f"the problem {goal}, so your dual must {other}; negate its objective")
    return Convex(model, dual)
