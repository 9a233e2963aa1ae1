"""`dualize`: the explicit Lagrangian dual of a problem."""

from collections.abc import Iterable, Mapping
from typing import Any

import cvxpy as cp

from duality.formats.problems.other_tools import as_problem
from duality.model.code_names import with_code_names
from duality.model.outer_variables import variables_of
from duality.runtime.global_state import gc_paused
from duality.search.classification import Problem, family_of
from duality.search.convex.duals import OuterDual
from duality.search.dual import Dual
from duality.search.symbolic.formula_family import formulas_of


@gc_paused()
def dualize(
    problem: Problem,
    *,
    outer: cp.Variable | Iterable[cp.Variable] = (),
    names: Mapping[Any, str] | None = None,
    namespace: Mapping[str, Any] | None = None,
) -> Dual:
    """Derive the Lagrangian dual of a problem. Nothing is solved.

    Parameters
    ----------
    problem
        A convex, geometric, quadratic or mixed-integer linear problem, from CVXPY, Pyomo or PuLP.
        Or a `SymbolicProblem` or a small smooth problem, whose dual function is derived in its own
        formulas. There and in a convex problem, parameters stay symbolic. It is not changed.
    outer
        Variables to treat as data. They appear in the dual as themselves.
    names
        Symbols for the multipliers. A key is a constraint, its position or its label; or a tuple
        of those, for a loop.
    namespace
        Such as `locals()`. Unnamed variables, parameters and arrays of a CVXPY problem are printed
        with the names that they have there.

    Returns
    -------
    Dual
        The dual, as a CVXPY problem and as printed mathematics.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x = cp.Variable(name="x")
    >>> print(duality.dualize(cp.Problem(cp.Minimize((x - 3) ** 2), [x <= 1])))
    maximize    2α − ¼α²
    subject to  α ≥ 0
    """
    problem = with_code_names(as_problem(problem), namespace)
    if variables := variables_of(outer, "outer"):
        return OuterDual(problem, variables, names)
    family = family_of(problem, freeze=False)
    if (found := formulas_of(family, names)) is None:
        return family.dual(names)
    from duality.search.symbolic.formula_dual import FormulaDual

    return FormulaDual(family, *found, names)
