"""The global minimum of the Lagrangian of a problem in formulas, at the user's multipliers."""

import numpy as np

from duality.derive.closed_form.at_multipliers import infimum_at
from duality.derive.closed_form.dual_function import dual_function
from duality.model.graph.symbolic_form import SymbolicForm
from duality.model.standard_form import Model
from duality.model.tolerances import DEFAULT_TOL, GIVEN_NOISE
from duality.search.convex.family import Convex
from duality.search.family import Family
from duality.search.flat_layout import Layout
from duality.search.lagrangian_minimum import Infimum
from duality.search.model_family import ModelFamily
from duality.search.user_multipliers import GivenMultipliers, UserMultipliers, read_multipliers


def noise_for(family: Family) -> float:
    """Return the share to which coefficients must cancel, as in the family's own method."""
    return DEFAULT_TOL if isinstance(family, Convex) else GIVEN_NOISE


def formula_infimum(
    family: Family, model: Model, form: SymbolicForm, multipliers: UserMultipliers
) -> Infimum | None:
    """Return the infimum, with its point in the family's variables; or None to leave it to them."""
    assert isinstance(family, ModelFamily)
    given = read_multipliers(model, GivenMultipliers(multipliers))
    numbers = {row: float(np.ravel(given[row.block][0], "F")[row.place]) for row in form.rows}
    if any(row.is_implied and not np.isnan(x) for row, x in numbers.items()):
        return None
    weights = {
        r.multiplier: float(np.nan_to_num(x)) for r, x in numbers.items() if not r.is_implied
    }
    if (found := infimum_at(dual_function(form), weights, noise_for(family))) is None:
        return None
    value, point = found
    if point is None:
        return Infimum(value)
    values = Layout.of(model).values(np.array([point[x] for x in form.variables]))
    by_original = {own.id: values[twin.id] for own, twin in model.originals}
    return Infimum(value, {twin.id: by_original[own.id] for own, twin in family.model.originals})
