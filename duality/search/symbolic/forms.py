"""The SymPy form of a user's problem, checked against the problem as it was written."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import cvxpy as cp
import numpy as np

from duality.derive.closed_form.evaluation import floats, size_of
from duality.formats.problems.imported import imported
from duality.judge.guard.formula_check import points_within
from duality.judge.guard.row_comparison import Mismatch, Translation
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.graph.symbolic_form import SymbolicForm, symbolic_form
from duality.model.multiplier_names import with_symbols
from duality.model.standard_form import Model
from duality.model.tolerances import AGREEMENT
from duality.model.values import Values
from duality.runtime.errors import UnsupportedError
from duality.search.flat_layout import Layout, flattened
from duality.search.guarded_report import require_faithful
from duality.search.smooth.smooth_atoms import with_domains

#: A form is refused if its formulas, written out with nothing shared, have more nodes than this.
_MAX_WRITTEN = 60_000


def form_of(
    problem: cp.Problem, names: Mapping[Any, str] | None = None
) -> tuple[Model, SymbolicForm]:
    """Return the problem's model, with its parameters as symbols, and that model's form.

    A `SymbolicProblem` is taken as it was typed. `names` gives multipliers their symbols.
    """
    rest = imported(problem)
    model = with_domains(build_model(rest.as_typed or problem, freeze=False, convex=False))
    model = with_symbols(model, names)
    require_faithful(rest.as_typed or problem, Translation(model))
    return model, checked_form(model, rest.symbols)


def checked_form(model: Model, symbols: Mapping[str, Any] = {}) -> SymbolicForm:
    """Return the model's form. Raises Mismatch if their values differ at a seeded point."""
    form, layout = symbolic_form(model, symbols), Layout.of(model)
    formulas = [form.objective, *(row.function for row in form.rows)]
    if sum(size_of(each, _MAX_WRITTEN) for each in formulas) > _MAX_WRITTEN:
        raise UnsupportedError(f"its formulas, written out, have over {_MAX_WRITTEN:,} terms")
    data = {symbol: float(value) for symbol, value in form.parameters.items()}

    def written(x: Array) -> Array:
        at = data | dict(zip(form.variables, x, strict=True))
        return np.array([floats(each, at) for each in formulas], float)

    for x in islice(points_within([(-np.inf, np.inf)] * len(form.variables)), 3):
        values = Values(layout.values(x))
        with np.errstate(all="ignore"):
            right = flattened([values.raw(each) for each in model.roots])
            found, moved = written(x), written(x * (1 + AGREEMENT * np.cos(np.arange(len(x)))))
            allowed = 100 * np.abs(moved - found) + AGREEMENT * (1 + np.abs(right))
            if np.any(np.abs(found - right) > allowed):
                raise Mismatch("the values of its formulas")
    return form
