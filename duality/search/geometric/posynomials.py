"""A geometric program in Duffin's standard form, for printing: a matrix of exponents for each row.

    minimize  log Σ exp(A₀x̃ + log c₀)   subject to   log Σ exp(Aᵢx̃ + log cᵢ) <= 0

Rows of one term are gathered into one matrix, and so are equations.
"""

import cvxpy as cp
import numpy as np

from duality.model import algebra as al
from duality.model.affine_coefficients import Linear, NotLinear
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.defined_names import defined
from duality.model.internals import Equality, Hstack, Inequality
from duality.model.multiplier_names import with_symbols
from duality.model.standard_form import Model
from duality.model.trees import has_parameters

#: A product of sums is multiplied out up to this many entries of its matrix.
_MAX_ENTRIES = 1_000_000


def standard_form(logs: Model) -> Model | None:
    """Return the model in logarithms in that form, or None if it is not made of posynomials."""
    if has_parameters(*logs.roots) or not all(
        isinstance(block.constraint, Inequality | Equality) for block in logs.blocks
    ):
        return None
    try:
        return _Expansion(logs).model()
    except NotLinear:
        return None


class _Expansion:
    """Each term is a row: the logarithm of its coefficient, and then its exponents."""

    def __init__(self, logs: Model) -> None:
        self._logs, sizes = logs, [variable.size for variable in logs.variables]
        self._starts = dict(
            zip((v.id for v in logs.variables), np.cumsum([1, *sizes]), strict=False)
        )
        self._width, self._linear = 1 + sum(sizes), Linear(self._columns_of)
        self._x = cp.Variable(
            sum(sizes), name=defined("x_tilde", "the logarithms of the variables")
        )

    def _columns_of(self, node: cp.Expression) -> Array:
        if not isinstance(node, cp.Variable):
            raise NotLinear
        return np.reshape(self._starts[node.id] + np.arange(node.size), node.shape, order="F")

    def _monomials(self, node: cp.Expression) -> Array:
        if node.size * self._width > _MAX_ENTRIES:
            raise NotLinear
        rows, columns, values = self._linear.cells(node)
        terms = np.zeros((node.size, self._width))
        np.add.at(terms, (rows, columns), values)
        return terms

    def _terms(self, node: cp.Expression) -> Array:
        """Return the terms of Σ exp(node), over all its entries."""
        if node.is_affine():
            return self._monomials(node)
        if isinstance(node, Hstack | cp.reshape) or (
            isinstance(node, cp.log_sum_exp) and node.size == 1
        ):
            return np.vstack([*map(self._terms, node.args)])
        parts = al.terms(node)
        curved = [(f, core) for f, core in parts if core is not None and not core.is_affine()]
        if node.size > 1 or any(f != 1 or core is node for f, core in curved):
            raise NotLinear
        rest = al.combine(((f, c) for f, c in parts if c is None or c.is_affine()), ())
        product = self._monomials(rest)
        for own in (self._terms(core) for _, core in curved):
            if len(own) * product.size > _MAX_ENTRIES:
                raise NotLinear
            product = (product[:, None] + own).reshape(-1, self._width)
        return product

    def _affine(self, terms: Array, names: tuple[str, str], what: str) -> cp.Expression:
        exponents = defined(names[0], f"the exponents in {what}, with a row for each term")
        weights = defined(names[1], f"the coefficients of the terms in {what}")
        matrix, weight = terms[:, 1:], np.exp(terms[:, 0])
        if len(terms) == 1:
            matrix, weight = matrix[0], weight[0]
        return cp.Constant(matrix, name=exponents) @ self._x + cp.log(cp.Constant(weight, weights))

    def model(self) -> Model:
        logs, sums = self._logs, []
        single: dict[type, list[Array]] = {Inequality: [], Equality: []}
        for constraint in (block.constraint for block in logs.blocks):
            if constraint.expr.is_affine():
                single[type(constraint)].append(self._monomials(constraint.expr))
            elif constraint.size > 1:
                raise NotLinear
            else:
                sums.append(self._terms(constraint.expr))
        own = self._terms(al.scale(logs.sense, logs.objective))
        what = "the objective" if logs.sense > 0 else "1/objective"
        goal = self._affine(own, ("B", "d"), what)
        goal = cp.log_sum_exp(goal) if goal.shape else goal
        rows = [
            cp.log_sum_exp(self._affine(terms, (f"A_{k}", f"c_{k}"), "a posynomial ≤ 1")) <= 0
            for k, terms in enumerate(sums, 1)
        ]
        names: dict[object, str] = dict.fromkeys(range(len(rows)), "lambda")
        for kind, letters, sign in ((Inequality, ("G", "g"), "≤"), (Equality, ("H", "h"), "=")):
            if single[kind]:
                side = self._affine(np.vstack(single[kind]), letters, f"the monomials {sign} 1")
                rows.append(kind(side, cp.Constant(0.0)))
        objective = cp.Minimize(goal) if logs.sense > 0 else cp.Maximize(-goal)
        model = build_model(cp.Problem(objective, rows), freeze=False, stacks=False)
        return with_symbols(model, names)
