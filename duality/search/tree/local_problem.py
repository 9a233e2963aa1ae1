"""A factorable program as a smooth problem in its variables, for Ipopt and for Newton's method."""

import numpy as np

from duality.judge.proof.checker import Vector
from duality.judge.proof.rationals import nearest
from duality.judge.proof.tree.program import VARIABLES, Factorable
from duality.model.arrays import Array
from duality.model.graph.graph import Graph
from duality.model.graph.tape import Tape
from duality.search.tree.float_form import FloatForm, as_number


class LocalProblem:
    """The first root is the objective. Then come the rows, which are those of `program`."""

    sense = 1.0

    def __init__(self, program: Factorable, form: FloatForm) -> None:
        self.program, self.variables, self.rows = (
            program,
            form.variables,
            program.rows + program.domain,
        )
        self.graph = graph = Graph(len(form.variables))
        inputs, self.nodes = iter(range(graph.inputs)), list[int]()
        for kind, places, numbers in form.program.columns:
            args, weights = [self.nodes[j] for j in places], [*map(nearest, numbers)]
            self.nodes.append(
                next(inputs) if kind in VARIABLES else _node(graph, kind, args, weights)
            )

        def root(a: Vector, constant: float) -> int:
            return graph.sum([self.nodes[j] for j in a], [*map(nearest, a.values())], constant)

        rows = [root(a, -nearest(b)) for a, _, b in self.rows]
        self.roots = np.array([root(program.objective, 0.0), *rows])
        self.is_equality = np.array([relation == "=" for _, relation, _ in self.rows], bool)
        self.is_integer = np.array([form.is_whole[j] for j in form.variables], bool)
        self.exact_box = [form.exact_box[j] for j in form.variables]
        lower, upper = (
            np.array([[*map(as_number, each)] for each in self.exact_box]).reshape(-1, 2).T
        )
        is_bound = [
            len(a) == 1 and program.columns[min(a)].kind in VARIABLES for a, _, _ in self.rows
        ]
        self.bounds, self.tape = (lower, upper, np.array(is_bound, bool)), Tape(graph)

    def probe(self, x: Array) -> Array:
        return np.asarray(self.tape.values(x)[self.roots])

    def misses(self, rows: Array) -> Array:
        return np.where(self.is_equality, np.abs(rows), np.maximum(rows, 0.0))

    def columns(self, x: Array) -> Array:
        """Return every column's value."""
        return np.asarray(self.tape.values(x)[self.nodes])


def _node(graph: Graph, kind: str, args: list[int], numbers: list[float]) -> int:
    if kind == "sum":
        return graph.sum(args, numbers[:-1], numbers[-1])
    if kind == "power":
        return graph.power(args[0], numbers[0])
    if kind == "hypot":
        return graph.power(graph.total([graph.power(each, 2) for each in args]), 0.5)
    if kind == "xlogx":
        # The shift gives 0 its value, and changes no other.
        return graph.product(args[0], graph.add("log", (graph.sum(args, [1], 1e-300),)))
    return graph.scaled(np.pi, args[0]) if kind == "pi" else graph.add(kind, tuple(args))
