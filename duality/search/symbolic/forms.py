"""The SymPy form of a user's problem, checked against the problem as it was written."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp

from duality.formats.problems.imported import imported
from duality.model.build import build_model
from duality.model.graph.symbolic_form import SymbolicForm, symbolic_form
from duality.model.multiplier_names import with_symbols
from duality.model.standard_form import Model
from duality.search.smooth.smooth_atoms import with_domains


def form_of(
    problem: cp.Problem, names: Mapping[Any, str] | None = None
) -> tuple[Model, SymbolicForm]:
    """Return the problem's model, with its parameters as symbols, and that model's form.

    A `SymbolicProblem` is taken as it was typed. `names` gives multipliers their symbols.
    """
    rest = imported(problem)
    model = with_domains(build_model(rest.as_typed or problem, freeze=False, convex=False))
    model = with_symbols(model, names)
    return model, symbolic_form(model, rest.symbols)
