"""Which problems are dualized in their own formulas. This file imports SymPy only on use.

They are the typed ones, whichever family solves them, and the smooth ones that are small enough.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from duality.formats.problems.imported import imported
from duality.model.standard_form import Model
from duality.runtime.errors import UnsupportedError
from duality.search.family import Family
from duality.search.model_family import ModelFamily
from duality.search.quadratic.matrices import quadratic_forms
from duality.search.quadratic.shor import MAX_ORDER
from duality.search.smooth.family import Smooth

if TYPE_CHECKING:
    from duality.model.graph.symbolic_form import SymbolicForm


def is_typed(problem: object) -> bool:
    """Return whether the problem came from a `SymbolicProblem`."""
    return imported(problem).as_typed is not None


def has_formulas(family: Family) -> bool:
    """Return whether the problem is typed or smooth."""
    return isinstance(family, Smooth) or (
        isinstance(family, ModelFamily) and is_typed(family.problem)
    )


def formulas_of(
    family: Family, names: Mapping[Any, str] | None = None, *, frozen: bool = False
) -> "tuple[Model, SymbolicForm] | None":
    """Return the model and its form, or None if the problem is of another kind or too large.

    With `frozen` it is the form of the family's own model, in which parameters are numbers.
    """
    if not has_formulas(family):
        return None
    assert isinstance(family, ModelFamily)
    size = sum(variable.size for variable in family.model.variables)
    # A large quadratic problem has had its norms squared, which changes their multipliers.
    if size > MAX_ORDER and not is_typed(family.problem) and quadratic_forms(family.model):
        return None
    from duality.search.symbolic.forms import checked_form, form_of

    try:
        return (
            (family.model, checked_form(family.model)) if frozen else form_of(family.problem, names)
        )
    except (UnsupportedError, RecursionError):
        return None
