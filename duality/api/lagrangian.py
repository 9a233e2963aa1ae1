"""`Lagrangian`: the Lagrangian as a function that can be evaluated, minimized and printed."""

from collections.abc import Iterable, Sized
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import cvxpy as cp

from duality.analysis.inner_report import with_inner_checks
from duality.conic.budget import Budget
from duality.formats.problems.imported import imported
from duality.formats.problems.other_tools import as_problem
from duality.model.abstract_functions import require_formulas
from duality.model.standard_form import Model
from duality.model.tolerances import DEFAULT_TOL
from duality.paper.writer import DisplayedFormulas
from duality.report.report import Report, with_provenance
from duality.runtime.global_state import deep_stack, quietly
from duality.search.classification import Problem, family_as_written
from duality.search.dual import Displayed
from duality.search.family import ConstraintKey, Family
from duality.search.lagrangian_minimum import Infimum, LagrangianMinimum
from duality.search.subgradient import like
from duality.search.symbolic.formula_family import formulas_of
from duality.search.user_input import UserPoint
from duality.search.user_multipliers import UserMultipliers, by_row_name

if TYPE_CHECKING:
    from duality.model.graph.symbolic_form import SymbolicForm


class Lagrangian(Displayed):
    """The Lagrangian L(x, α, β) = f(x) + Σ αᵢgᵢ(x) + Σ βⱼhⱼ(x) of a problem.

    Values are in the problem's own sense, and multipliers have CVXPY's signs. They are given as a
    list in the order of the constraints, or as a mapping from constraints, in which a missing one
    is 0. A variable's attributes get no multiplier: they restrict x. `str()` and `latex()` give the
    formula.

    Parameters
    ----------
    problem
        A problem from CVXPY, Pyomo or PuLP, or a `NonlinearProblem`.
    keep
        Constraints that restrict x and get no multiplier, as objects, positions or labels. A list
        of multipliers may skip them. The problem must be convex but for any integer variables.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x = cp.Variable(name="x")
    >>> L = duality.Lagrangian(cp.Problem(cp.Minimize((x - 3) ** 2), [x <= 1]))
    >>> L.value({x: 2}, [5])
    6.0
    >>> round(L.dual_function([2]), 6)
    3.0
    """

    @deep_stack()
    def __init__(self, problem: Problem, keep: Iterable[ConstraintKey] = ()) -> None:
        keep = [keep] if isinstance(keep, cp.Constraint | int | str) else list(keep)
        self._problem = as_problem(problem)
        self._symbolic = family_as_written(self._problem, freeze=False)
        self._symbolic.require_faithful()
        self._kept = self._symbolic.positions_of(keep) if keep else set()

    def _at_present_values(self) -> Family:
        """Return the family with the parameters fixed at the values that they have now."""
        require_formulas(self._problem)
        has_parameters = isinstance(self._problem, cp.Problem) and self._problem.parameters()
        return family_as_written(self._problem) if has_parameters else self._symbolic

    @deep_stack()
    def value(self, point: UserPoint, multipliers: UserMultipliers) -> float:
        """Evaluate the Lagrangian.

        Parameters
        ----------
        point
            A mapping from variables, or their names, to arrays.
        multipliers
            A list in the order of the constraints, or a mapping from constraints.

        Returns
        -------
        float
            L at the point. Outside an atom's domain it is +inf, or −inf for a maximization.
        """
        family = self._at_present_values()
        return family.lagrangian_value(point, self._by_row(multipliers), self._kept)

    @quietly()
    def dual_function(self, multipliers: UserMultipliers) -> float:
        """Minimize the Lagrangian over x; or maximize it, if the problem is a maximization.

        Parameters
        ----------
        multipliers
            As for `value`. A nonconvex quadratic problem has multipliers on its variables'
            attributes too, which are 0 if they are left out.

        Returns
        -------
        float
            The infimum, which may be −inf; or the supremum, which may be +inf.
        """
        family, given = self._at_present_values(), self._by_row(multipliers)
        return family.dual_function(given, self._kept, self._infimum_in_formulas(family, given))

    @quietly()
    def minimize(self, multipliers: UserMultipliers) -> LagrangianMinimum:
        """Minimize the Lagrangian over x, and return the minimizer and a subgradient too.

        For a problem that is not convex, quadratic or mixed-integer linear, the minimum is global
        only if its formulas show that. `is_global` says whether they did.

        Parameters
        ----------
        multipliers
            As for `dual_function`.

        Returns
        -------
        LagrangianMinimum
            The dual function's `value`, the `point` that reaches it, and a `subgradient` in the
            form of `multipliers`.

        Examples
        --------
        >>> import cvxpy as cp, duality
        >>> x = cp.Variable(name="x")
        >>> L, m = duality.Lagrangian(cp.Problem(cp.Minimize((x - 3) ** 2), [x <= 1])), 0.0
        >>> m += 2 * L.minimize([m]).subgradient[0]
        >>> round(m, 4), round(L.minimize([m]).value, 4)
        (4.0, 4.0)
        """
        family, given = self._at_present_values(), self._by_row(multipliers)
        found = family.lagrangian_minimum(
            given, self._kept, self._infimum_in_formulas(family, given)
        )
        if given is multipliers or found.subgradient is None:
            return found
        return replace(found, subgradient=like(multipliers, list(found.subgradient.values())))

    @cached_property
    def _formulas(self) -> "tuple[Model, SymbolicForm] | None":
        return None if self._kept else formulas_of(self._symbolic)

    def _infimum_in_formulas(self, family: Family, given: UserMultipliers) -> Infimum | None:
        """Return the global infimum, if the problem's own formulas give it."""
        found = self._formulas if family is self._symbolic or self._kept else formulas_of(family)
        if found is None:
            return None
        from duality.search.symbolic.formula_infimum import formula_infimum

        return formula_infimum(family, *found, given)

    def _by_row(self, multipliers: UserMultipliers) -> UserMultipliers:
        """Name a list's numbers, if it has one for each named row and not for each constraint."""
        if self._kept and isinstance(multipliers, Sized):
            sizes = [c.size for k, c in enumerate(self._problem.constraints) if k not in self._kept]
            if sizes == [1] * len(multipliers):
                return multipliers
        return cast(UserMultipliers, by_row_name(self._problem, multipliers))

    @quietly()
    def maximize(self, *, tol: float = DEFAULT_TOL, time_limit: float | None = None) -> Report:
        """Find the best bound that the dual function gives, by cutting planes.

        The problem must be piecewise linear, with or without integer variables.

        Parameters
        ----------
        tol
            The relative tolerance.
        time_limit
            In seconds.

        Returns
        -------
        Report
            The bound as `dual_value`, beside the optimum.
        """
        budget = Budget.start(None, tol, time_limit)
        family = self._at_present_values()
        report, data_hash = family.best_bound(self._kept, budget)
        report = with_inner_checks(report, family, self._problem, budget)
        report = replace(report, notes=(*report.notes, *imported(self._problem).notes))
        settings = {"keep": sorted(self._kept), "tol": tol, "time limit": time_limit}
        return with_provenance(report, settings, data_hash)

    @cached_property
    def _formula(self) -> DisplayedFormulas:
        if self._formulas is None:
            return self._symbolic.printed_lagrangian(self._kept)
        from duality.search.symbolic.printed_lagrangian import printed_lagrangian

        return printed_lagrangian(self._formulas[1])

    def _shown(self) -> DisplayedFormulas:
        return self._formula

    def _remarks(self) -> tuple[str, ...]:
        return self._symbolic.lagrangian_notes()
