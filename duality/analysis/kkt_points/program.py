"""The problem whose KKT points are sought: a minimization, with numbers for its parameters."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from duality.analysis.kkt_points.derivatives import Derivatives
from duality.model.graph.symbolic_form import SymbolicForm, SymbolicRow
from duality.paper.kkt_formulas import needed_rows
from duality.runtime.deadline import Deadline

Vector = list[sp.Expr]
Matrix = list[Vector]


@dataclass(frozen=True, eq=False)
class Program:
    """Minimize `objective`, where each function is <= 0, or is 0 if it is one of `equalities`."""

    variables: tuple[sp.Symbol, ...]
    objective: sp.Expr
    functions: tuple[sp.Expr, ...]
    rows: tuple[SymbolicRow, ...]
    #: The pairs (u, relation) such that all functions are defined where u is >=, > or != 0.
    domain: tuple[tuple[sp.Expr, str], ...]
    is_convex: bool
    gradient: Derivatives

    @classmethod
    def of(cls, form: SymbolicForm, is_convex: bool, deadline: Deadline) -> "Program":
        values, rows = dict(form.parameters), needed_rows(form)
        domain = (
            (each.lhs - each.rhs, "!=")
            if each.rel_op == "!="
            else (each.gts - each.lts, each.rel_op.replace("<", ">"))
            for each in form.domain
        )
        return cls(
            form.variables,
            form.sense * form.objective.xreplace(values),
            tuple(row.function.xreplace(values) for row in rows),
            rows,
            tuple((u.xreplace(values), relation) for u, relation in domain),
            is_convex,
            Derivatives(form.variables, deadline),
        )

    @cached_property
    def equalities(self) -> tuple[int, ...]:
        return tuple(i for i, row in enumerate(self.rows) if row.relation == "==")

    @cached_property
    def inequalities(self) -> tuple[int, ...]:
        return tuple(i for i, row in enumerate(self.rows) if row.relation != "==")

    def hessian(self, function: sp.Expr) -> Matrix:
        return [*map(self.gradient, self.gradient(function))]

    def is_affine(self, function: sp.Expr) -> bool:
        return not any(each.free_symbols for each in self.gradient(function))
