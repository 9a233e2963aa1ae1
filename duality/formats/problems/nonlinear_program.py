"""Convert a program with nonlinear formulas, from Pyomo or an `.nl` file, to a CVXPY problem.

A quadratic one becomes a plain `NamedProgram`. One that is convex once written with CVXPY's own
atoms is written so. Any other keeps its formulas, in graph atoms.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import cvxpy as cp
import numpy as np

from duality.formats.problems.conversion import checked_problem, limited, named_rows
from duality.formats.problems.imported import imported
from duality.formats.problems.named_program import NamedProgram, Row
from duality.judge.guard.formula_check import agrees, points_within, validate_tape
from duality.judge.original.named_rows import Written, of_formulas
from duality.model.arrays import Array
from duality.model.defined_names import ArrayNames
from duality.model.graph.atom import Formulas, GraphAtom
from duality.model.graph.graph import Graph
from duality.model.graph.polynomials import Expansion, Polynomial
from duality.model.graph.ranges import Range, constants_of, node_ranges
from duality.model.graph.to_cvxpy import AtomWriter, NoAtomError
from duality.model.names import name_entries

#: With more curved equations than this, a problem is too large for Shor's dual, and not convex.
MANY_EQUATIONS = 150


@dataclass(eq=False)
class NonlinearProgram:
    """`program` has the columns, and a row for each constraint. The graph's inputs are the columns.

    The objective, or a row, that is nonlinear has no terms of its own. Its node is `objective`, or
    is in `bodies` under the row's position.
    """

    program: NamedProgram
    graph: Graph
    objective: int | None = None
    bodies: dict[int, int] = field(default_factory=dict)

    @property
    def box(self) -> list[Range]:
        return [self.program.bounds(j) for j in range(self.graph.inputs)]

    @property
    def roots(self) -> list[int]:
        return [*([] if self.objective is None else [self.objective]), *self.bodies.values()]


def nonlinear_problem(
    given: NonlinearProgram,
    letter: str = "x",
    others: Mapping[str, float | None] = {},
    formulas: Formulas | None = None,
) -> cp.Problem:
    """Return the problem. `formulas` are its graph's, if their values have been checked."""
    if formulas is None:
        validate_tape(given.graph, (formulas := Formulas(given.graph)).tape.values, given.box)
    rows, constants = given.program.rows, constants_of(formulas.tape)
    may_be_convex = sum(rows[k].low == rows[k].high for k in given.bodies) <= MANY_EQUATIONS
    if may_be_convex and (quadratic := _as_quadratic(given, formulas, constants)) is not None:
        return checked_problem(quadratic[0], letter, quadratic[1], others)
    linear = [row for k, row in enumerate(rows) if k not in given.bodies]
    base = checked_problem(replace(given.program, rows=linear), letter, None, others)
    (x,) = base.variables()
    found = _with_own_atoms(given, base, constants) if may_be_convex else None
    problem = found or _joined(base, *_with_graph_atoms(given, formulas, x))
    return imported(base).attach(name_entries(problem, (row.name for row in rows)))


def _joined(
    base: cp.Problem, objective: cp.Expression | None, rows: list[cp.Constraint]
) -> cp.Problem:
    goal = base.objective if objective is None else type(base.objective)(objective)
    return cp.Problem(goal, [*rows, *base.constraints])


def _as_quadratic(
    given: NonlinearProgram, formulas: Formulas, constants: Mapping[int, float]
) -> tuple[NamedProgram, Written] | None:
    """Return the program with its formulas expanded, and the original to check that against."""
    expand, program = Expansion(given.graph, constants), given.program
    if any(expand(root) is None for root in given.roots):
        return None

    def filled(row: Row, node: int) -> tuple[Row, float]:
        polynomial: Polynomial = expand(node) or {}
        row = replace(row, linear={}, quadratic={})
        for monomial, a in polynomial.items():
            if monomial and a:
                row.add(float(a), *monomial)
        return row, float(polynomial.get((), 0))

    rows = list(program.rows)
    for k, node in given.bodies.items():
        row, constant = filled(rows[k], node)
        rows[k] = replace(row, low=row.low - constant, high=row.high - constant)
    expanded = replace(program, rows=rows)
    if given.objective is not None:
        expanded.objective, expanded.constant = filled(program.objective, given.objective)
    return expanded, of_formulas(program, given.graph, given.objective, given.bodies)


def _with_own_atoms(
    given: NonlinearProgram, base: cp.Problem, constants: Mapping[int, float]
) -> cp.Problem | None:
    """Return the problem in CVXPY's atoms, if it is convex that way and has the same values."""
    (x,), graph, program = base.variables(), given.graph, given.program
    ranges = node_ranges(graph, given.box, constants)
    write = AtomWriter(graph, x.__getitem__, constants, ranges, narrows_odd_powers=True)
    constraints: list[cp.Constraint] = []
    try:
        for k, node in given.bodies.items():
            constraints += (own := [*limited(program.rows[k], write(node))])
            if not all(each.is_dcp() for each in own):
                return None
        problem = _joined(
            base, None if given.objective is None else write(given.objective), constraints
        )
    except NoAtomError:
        return None
    # With integers, only a piecewise-linear problem has a method of its own.
    has_integers = x.size > graph.inputs or bool(program.integers)
    if not problem.is_dcp() or (has_integers and not all(write(n).is_pwl() for n in given.roots)):
        return None
    is_whole = np.isin(np.arange(graph.inputs), list(program.integers))
    points = [(each, {x.id: _padded(each, x)}) for each in points_within(given.box, is_whole)]
    return problem if agrees(write.written, given.roots, graph, points) else None


def _padded(values: Array, x: cp.Variable) -> Array:
    """Return the values with a 0 for each switch, which comes after the columns."""
    return np.pad(values, (0, x.size - len(values)))


def _with_graph_atoms(
    given: NonlinearProgram, formulas: Formulas, x: cp.Variable
) -> tuple[cp.Expression | None, list[cp.Constraint]]:
    inputs = x if x.size == given.graph.inputs else x[: given.graph.inputs]
    rows, nodes = [given.program.rows[k] for k in given.bodies], np.array([*given.bodies.values()])
    constraints = named_rows(
        rows,
        lambda picked, _: GraphAtom(inputs, formulas, nodes[picked]),
        ArrayNames([*given.program.columns]),
        "nonlinear, ",
    )
    objective = None if given.objective is None else GraphAtom(inputs, formulas, given.objective)
    return objective, [*constraints]
