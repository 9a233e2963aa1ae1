"""The `Dual` of a problem in formulas: its dual function in SymPy, and the steps to it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import sympy as sp

from duality.derive.closed_form.dual_function import dual_function
from duality.derive.dual_program import Step
from duality.model.graph.symbolic_form import SymbolicForm
from duality.model.standard_form import Model
from duality.report.named_point import NamedPoint
from duality.runtime.errors import UnsupportedError
from duality.runtime.global_state import deep_stack
from duality.search.dual import Dual
from duality.search.family import Family
from duality.search.smooth.family import Smooth
from duality.search.symbolic.printed_dual import PrintedDual


class FormulaDual(Dual):
    """`problem` and `primal_point` come from the family's own dual, if it has one."""

    def __init__(
        self, family: Family, model: Model, form: SymbolicForm, names: Mapping[Any, str] | None
    ) -> None:
        family.require_faithful()
        self._family, self._model, self._names = family, model, names
        self._function = dual_function(form)

    @cached_property
    def _own(self) -> Dual:
        if isinstance(self._family, Smooth):
            raise UnsupportedError(
                f"{self._family.reason}; so its dual is no CVXPY problem, and gives no primal "
                "point. Use dual.function, or Lagrangian(problem).minimize"
            )
        return self._family.dual(self._names)

    @property
    def problem(self) -> cp.Problem:
        return self._own.problem

    @cached_property
    @deep_stack()
    def _expression(self) -> sp.Expr | None:
        return self._function.expression()

    @property
    def function(self) -> Any:
        return self._expression

    @property
    def fallbacks(self) -> tuple[str, ...]:
        return ()

    @property
    def steps(self) -> tuple[Step, ...]:
        names = (", ".join(map(str, each.part.variables)) for each in self._function.closed)
        return tuple(Step("minimize", f"the terms in {each} have a closed form") for each in names)

    def multiplier(self, constraint: Any) -> Any:
        """Return its symbol in `function`, or an array of symbols for a constraint with a shape."""
        directory = self._model.directory
        if limits := directory.limits_of(constraint):
            first, *rest = (self._symbols(place).flat[row] for place, row in limits)
            return first - sum(rest)
        if members := directory.members(constraint):
            return {index: self.multiplier(each) for index, each in members.items()}
        found = sum(self._symbols(place) for place in directory.find(constraint))
        return found[()] if isinstance(found, np.ndarray) else found

    def _symbols(self, place: int) -> Any:
        """Return a constraint's symbols. A row that restricts x, or was dropped, has 0."""
        block, source = self._model.sources[place]
        real, shape = self._function.real_multipliers, self._model.blocks[block].constraint.shape
        rows = (each for each in self._function.form.rows if each.block == block)
        symbols = np.array([*(real.get(each.multiplier, sp.S.Zero) for each in rows), sp.S.Zero])
        places = np.arange(len(symbols) - 1).reshape(shape, order="F")
        return np.asarray(symbols[np.asarray(source.extract(places, -1), int)], object)

    def primal_point(self) -> NamedPoint:
        return self._own.primal_point()

    @cached_property
    def _exposition(self) -> PrintedDual:
        return PrintedDual(self._function)
