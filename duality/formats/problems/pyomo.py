"""Convert a Pyomo model to named rows and columns.

Pyomo is imported only when such a model is given.
"""

import math
from itertools import islice
from typing import Any

from duality.formats.problems.named_program import NamedProgram, Row, as_limit
from duality.formats.problems.nonlinear_program import MANY_EQUATIONS
from duality.model.constraint_lookup import Name
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.messages import one_line

#: The kinds of component that are converted, or that say nothing about the feasible set.
_KNOWN = {
    *("Objective", "Constraint", "Var", "Param", "Expression", "Block", "Set", "RangeSet", "SetOf"),
    *("Suffix", "BuildAction", "BuildCheck", "BooleanVar", "Port", "ExternalFunction"),
    *("SOSConstraint", "ContinuousSet"),
}


class NeedsGraphError(Exception):
    """The model is not quadratic."""


def has_many_curved_equations(model: Any) -> bool:
    """Return whether a glance at the start of each constraint shows that it needs a graph."""
    from pyomo.core import Constraint

    components = model.component_objects(Constraint, active=True) if model.is_constructed() else ()
    rows = (row for each in components for row in islice(each.values(), MANY_EQUATIONS + 10))
    equations = (row.expr for row in rows if row.active and row.equality)
    curved = (e for e in equations if any(_degree(side) not in (0, 1) for side in e.args))
    return len([*islice(curved, MANY_EQUATIONS + 1)]) > MANY_EQUATIONS


def _degree(expression: Any) -> int | None:
    try:
        return getattr(expression, "polynomial_degree", int)()
    except ValueError:
        return 0  # A parameter has no value, which the conversion will say.


def from_pyomo(model: Any, converter: "Converter") -> None:
    """Give the converter a model's active parts, with fixed variables at their values."""
    from pyomo.core import Constraint, Objective, SOSConstraint, value

    if not model.is_constructed():
        raise InputError("the Pyomo model is abstract; give what its create_instance returns")
    for component in model.component_objects(active=True):
        kind = component.ctype.__name__
        if kind in ("DerivativeVar", "Integral") or (
            kind == "ContinuousSet" and "scheme" not in component.get_discretization_info()
        ):
            raise UnsupportedError(
                f"{component.name} is not discretized; first apply the transformation "
                "dae.finite_difference or dae.collocation"
            )
        if kind not in _KNOWN:
            raise UnsupportedError(
                f"{component.name} is a Pyomo {kind}, which is not supported; "
                "transform the model to plain constraints first"
            )
    objectives = list(model.component_data_objects(Objective, active=True))
    if len(objectives) > 1:
        names = ", ".join(each.name for each in objectives)
        raise InputError(f"the Pyomo model has several active objectives: {names}")
    program = converter.program
    for objective in objectives:
        program.maximize = not objective.is_minimizing()
        program.objective.name = Name(objective.name, objective)
        program.constant = converter.fill(program.objective, objective.expr)
    for constraint in model.component_data_objects(Constraint, active=True):
        row = Row(Name(constraint.name, constraint))
        low, body, high = constraint.to_bounded_expression(evaluate_bounds=True)
        constant = converter.fill(row, body)
        if low is not None:
            row.low = as_limit(low) - constant
        if high is not None:
            row.high = as_limit(high) - constant
        program.rows.append(row)
    for each in model.component_data_objects(SOSConstraint, active=True):
        weights = [(converter.column(member), value(weight)) for member, weight in each.get_items()]
        program.add_ordered_set(each.name, each.level, weights)


def other_variables(model: Any, program: NamedProgram) -> dict[str, float | None]:
    """Return the model's variables that are not columns: the value of a fixed one, or None."""
    from pyomo.core import Var

    used = {id(name.owner) for name in program.columns if isinstance(name, Name)}
    others = (each for each in model.component_data_objects(Var) if id(each) not in used)
    return {Name(each.name, each): each.value if each.fixed else None for each in others}


class Converter:
    """Builds `program` for a quadratic model. `values` has what each variable holds."""

    def __init__(self) -> None:
        self.program = NamedProgram()
        self.values: dict[str, float | None] = {}
        self._columns: dict[int, int] = {}

    def fill(self, row: Row, expression: Any) -> float:
        """Add the expression's terms to the row. Returns its constant."""
        from pyomo.repn import generate_standard_repn

        try:
            terms = generate_standard_repn(expression, quadratic=True)
        except (ValueError, TypeError, ArithmeticError) as error:
            raise InputError(f"{row.name} cannot be evaluated: {one_line(error, 200)}") from None
        if terms.nonlinear_expr is not None:
            raise NeedsGraphError
        for variable, coefficient in zip(terms.linear_vars, terms.linear_coefs, strict=True):
            row.add(float(coefficient), self.column(variable))
        for pair, coefficient in zip(terms.quadratic_vars, terms.quadratic_coefs, strict=True):
            row.add(float(coefficient), *map(self.column, pair))
        return float(terms.constant)

    def column(self, variable: Any) -> int:
        """Return the variable's column, which is added if it is new. Only a set has fixed ones."""
        if id(variable) in self._columns:
            return self._columns[id(variable)]
        name, program = variable.name, self.program
        if name in program.columns:
            raise InputError(f"two variables of the Pyomo model are named {name}")
        j = self._columns[id(variable)] = program.column(Name(name, variable))
        self.values[name] = variable.value
        low, high = (variable.value,) * 2 if variable.fixed else variable.bounds
        program.lower[j] = -math.inf if low is None else as_limit(float(low))
        program.upper[j] = math.inf if high is None else as_limit(float(high))
        if variable.fixed:
            return j
        if variable.is_integer():
            program.integers.add(j)
        elif not variable.is_continuous():
            raise UnsupportedError(f"the domain of {name} is neither an interval nor whole numbers")
        return j
