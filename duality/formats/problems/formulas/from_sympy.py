"""Read SymPy's expressions and relations into an expression graph."""

from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy as sp

from duality.formats.problems.formulas.parser import FUNCTIONS, MAX_NESTING, Relation
from duality.model.graph.graph import Graph
from duality.runtime.errors import InputError
from duality.runtime.messages import shown


class SympyReader:
    """Reads into `graph`. `inputs` has the node of each symbol, by its name."""

    def __init__(self, graph: Graph, inputs: Mapping[str, int], what: str) -> None:
        self._graph, self._inputs, self._what = graph, inputs, what
        self._nodes: dict[sp.Basic, int] = {}

    def constraints(self, given: sp.Basic) -> list[Relation]:
        """Return a relation, or each of those in an And."""
        if isinstance(given, sp.And):
            return [each for part in given.args for each in self.constraints(part)]
        if isinstance(given, sp.Rel) and given.rel_op in ("<=", ">=", "=="):
            return [(self.expression(given.lhs), given.rel_op, self.expression(given.rhs))]
        raise InputError(f"{self._what} must be a relation with <=, >= or Eq, not {shown(given)}")

    def expression(self, given: sp.Basic, depth: int = 0) -> int:
        """Return the expression's node."""
        if depth > 4 * MAX_NESTING:
            raise InputError(f"{self._what} is nested more than {4 * MAX_NESTING} deep")
        if given not in self._nodes:
            self._nodes[given] = self._read(given, depth + 1)
        return self._nodes[given]

    def _read(self, given: Any, depth: int) -> int:
        graph = self._graph
        if isinstance(given, sp.Symbol | sp.Indexed):
            return self._inputs[str(given)]
        if given.is_Rational:
            return graph.number(Fraction(given.p, given.q))
        if given.is_Float:
            return graph.number(float(given))
        if given in (sp.pi, sp.E):
            return graph.number("pi") if given is sp.pi else graph.add("exp", (graph.number(1),))
        name = type(given).__name__
        if not (given.is_Add or given.is_Mul or given.is_Pow or name in FUNCTIONS):
            raise InputError(f"{self._what} holds {shown(given)}, which is not supported")
        args = [self.expression(arg, depth) for arg in given.args]
        if given.is_Add:
            return graph.total(args)
        if given.is_Mul:
            # A number comes first, and is applied last.
            return reduce(graph.product, args[::-1] if given.args[0].is_Number else args)
        return (
            graph.add("power", tuple(args)) if given.is_Pow else graph.call(FUNCTIONS[name], *args)
        )


def symbols_in(given: sp.Basic) -> set[sp.Basic]:
    """Return the symbols of an expression. An entry such as x[0] is one."""
    entries = given.atoms(sp.Indexed)
    return set(entries | (given.free_symbols - {each.base.label for each in entries}))
