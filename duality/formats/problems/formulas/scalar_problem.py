"""Turn typed formulas into a CVXPY problem, with a variable for each name.

The problem is first written with graph atoms, which keep it as it was typed. If it is convex or
quadratic once written with CVXPY's own atoms, and has the same values, that form is returned.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from duality.formats.problems.formulas.parser import Relation
from duality.formats.problems.imported import Imported
from duality.judge.guard.formula_check import agrees, points_within, validate_tape
from duality.model.graph.atom import Formulas, GraphAtom
from duality.model.graph.graph import Graph
from duality.model.graph.polynomials import Expansion
from duality.model.graph.ranges import Range, constants_of, node_ranges
from duality.model.graph.simple_bounds import simple_bounds
from duality.model.graph.to_cvxpy import AtomWriter, NoAtomError
from duality.runtime.errors import InputError

_RELATIONS: dict[str, Callable[[Any, Any], cp.Constraint]] = {
    "<=": lambda a, b: a <= b,
    ">=": lambda a, b: a >= b,
    "==": lambda a, b: a == b,
}


@dataclass(eq=False)
class ScalarProblem:
    """The graph's inputs are the variables and then the parameters. `symbols` are SymPy's."""

    graph: Graph
    variables: Sequence[str]
    parameters: Mapping[str, float]
    symbols: Mapping[str, Any]
    is_maximized: bool
    objective: int
    #: Each constraint, with the name of the formula that it came from.
    rows: Sequence[tuple[str, Relation]]

    def to_cvxpy(self) -> cp.Problem:
        """Return the problem. The form with graph atoms is stored on it, as `as_typed`."""
        differences = [self.graph.difference(a, b) for _, (a, _, b) in self.rows]
        formulas, inputs = Formulas(self.graph), cp.hstack(self._leaves)
        constants, count = constants_of(formulas.tape), len(self.variables)
        data = cp.hstack([np.zeros(count), *self._leaves[count:]])
        self._require_numbers(constants, differences)
        box = self._box(constants)
        validate_tape(self.graph, formulas.tape.values, box)

        def typed(node: int) -> cp.Expression:
            if self.graph.literal(node) is not None:
                return cp.Constant(constants[node])
            # With no variable among its inputs, CVXPY sees that the atom is data.
            is_data = self.graph.below([node])[0] >= count
            return GraphAtom(data if is_data else inputs, formulas, node)

        sides = [(typed(a), typed(b)) for _, (a, _, b) in self.rows]
        as_typed = self._problem(GraphAtom(inputs, formulas, self.objective), sides)
        problem = self._with_own_atoms(constants, box, differences) or as_typed
        # The stored problem must not refer to itself, or it could not be pickled.
        same = cp.Problem(as_typed.objective, as_typed.constraints)
        return Imported(as_typed=same, symbols=self.symbols).attach(problem)

    @cached_property
    def _leaves(self) -> list[cp.Expression]:
        signs = [{"nonneg": x >= 0, "nonpos": x < 0} for x in self.parameters.values()]
        pairs = zip(self.parameters.items(), signs, strict=True)
        return [
            *(cp.Variable(name=name, **self._attributes(name)) for name in self.variables),
            *(cp.Parameter(name=name, value=x, **sign) for (name, x), sign in pairs),
        ]

    def _attributes(self, name: str) -> dict[str, bool]:
        """Return what SymPy's assumptions say of a variable."""
        kinds = {"nonneg": "is_nonnegative", "nonpos": "is_nonpositive", "integer": "is_integer"}
        return {
            ours: True for ours, its in kinds.items() if getattr(self.symbols.get(name), its, 0)
        }

    def _require_numbers(self, constants: Mapping[int, float], differences: list[int]) -> None:
        labels = ["the objective", *(label for label, _ in self.rows)]
        for label, root in zip(labels, [self.objective, *differences], strict=True):
            for node in self.graph.below([root]):
                operation, args, _ = self.graph.nodes[node]
                is_over_zero = operation == "quotient" and constants.get(args[1]) == 0
                if is_over_zero or not math.isfinite(constants.get(node, 0.0)):
                    raise InputError(f"{label} holds a number that is undefined or too large")
            if root in constants and root != self.objective:
                raise InputError(f"{label} has no variable")

    def _box(self, constants: Mapping[int, float]) -> list[Range]:
        pairs = ((b, a, False) if op == ">=" else (a, b, op == "==") for _, (a, op, b) in self.rows)
        values = [*self.parameters.values()]
        box = simple_bounds(self.graph.inputs, Expansion(self.graph, constants), pairs, values)
        for j, leaf in enumerate(self._leaves[: len(self.variables)]):
            low, high = box[j]
            box[j] = (
                max(low, 0) if leaf.is_nonneg() else low,
                min(high, 0) if leaf.is_nonpos() else high,
            )
        return box

    def _problem(self, objective: cp.Expression, sides: list[tuple[Any, Any]]) -> cp.Problem:
        rows = [
            _RELATIONS[op](*pair) for (_, (_, op, _)), pair in zip(self.rows, sides, strict=True)
        ]
        return cp.Problem((cp.Maximize if self.is_maximized else cp.Minimize)(objective), rows)

    def _with_own_atoms(
        self, constants: Mapping[int, float], box: list[Range], differences: list[int]
    ) -> cp.Problem | None:
        """Return the problem in CVXPY's atoms, if it is convex or quadratic that way."""
        count, graph = len(self.variables), self.graph
        ranges, data = node_ranges(graph, box, constants), range(count, graph.inputs)
        write = AtomWriter(graph, self._leaves.__getitem__, constants, ranges, data)
        roots = [self.objective]
        for (_, (left, _, right)), both in zip(self.rows, differences, strict=True):
            # A side with no variable stays where it is, so that a shadow price has its meaning.
            has_data_side = any(graph.below([side])[0] >= count for side in (left, right))
            roots += [left, right] if has_data_side else [both, graph.number(0)]
        try:
            written = [cp.Constant(0.0) if graph.literal(n) == 0 else write(n) for n in roots]
        except NoAtomError:
            return None
        # A variable that cancels, as in x − x, must stay in the problem.
        used = {v.id for each in written for v in each.variables()}
        written[0] = sum((0 * v for v in self._leaves[:count] if v.id not in used), written[0])
        problem = self._problem(written[0], [*zip(written[1::2], written[2::2], strict=True)])
        values = dict(zip(data, self.parameters.values(), strict=True))
        expand = Expansion(graph, constants, values=values)
        is_quadratic = all(expand(node) is not None for node in roots)
        is_whole = [bool(leaf.attributes["integer"]) for leaf in self._leaves]
        is_convex = problem.is_dcp() and (not any(is_whole) or all(e.is_pwl() for e in written))
        ids = [leaf.id for leaf in self._leaves]
        points = [
            (x, dict(zip(ids, map(np.asarray, x), strict=True)))
            for x in points_within(box, is_whole)
        ]
        is_usable = is_convex or (is_quadratic and not any(is_whole))
        return problem if is_usable and agrees(write.written, roots, graph, points) else None
