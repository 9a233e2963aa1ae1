"""Read a Pyomo model that is not quadratic into an expression graph."""

from typing import Any

from duality.formats.problems.named_program import Row
from duality.formats.problems.nonlinear_program import NonlinearProgram
from duality.formats.problems.pyomo import Converter
from duality.model.graph.functions import NAMES
from duality.model.graph.graph import Graph
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.messages import one_line

#: A weighted sum: the weight of each node, and the constant.
_Sum = tuple[dict[int, float], float]


class FormulaConverter(Converter):
    """Gives each nonlinear row a node. A column j is node −1 − j, until all are known."""

    def __init__(self) -> None:
        super().__init__()
        self._nodes: list[tuple[str, tuple[int, ...], Any]] = []
        self._named: dict[int, _Sum] = {}
        self._bodies: dict[int, int] = {}
        self._rules = {
            "SumExpression": self._sum,
            "LinearExpression": self._sum,
            "MonomialTermExpression": self._product,
            "ProductExpression": self._product,
            "NegationExpression": lambda e: self._product(e, (-1, e.args[0])),
            "DivisionExpression": self._quotient,
            "PowExpression": lambda e: self._node("power", e.args),
            "UnaryFunctionExpression": self._function,
            "AbsExpression": self._function,
            "MaxExpression": self._function,
            "MinExpression": self._function,
        }

    def fill(self, row: Row, expression: Any) -> float:
        try:
            terms, constant = self._read(expression)
        except (ValueError, TypeError, ArithmeticError) as error:
            if isinstance(error, UnsupportedError):
                raise UnsupportedError(
                    f"{row.name} holds {error}, which is not supported"
                ) from None
            raise InputError(f"{row.name} cannot be evaluated: {one_line(error, 200)}") from None
        if max(terms, default=-1) < 0:
            row.linear = {-1 - node: a for node, a in terms.items()}
            return constant
        self._bodies[id(row)] = self._as_node((terms, constant))
        return 0.0

    def finish(self) -> NonlinearProgram:
        """Return the program, now that the number of columns is known."""
        graph, places = Graph(len(self.program.columns)), list[int]()
        for operation, args, data in self._nodes:
            own = tuple([places[k] if k >= 0 else -1 - k for k in args])
            if operation == "sum":
                places.append(graph.sum(own, data[:-1], data[-1]))
            else:
                places.append(
                    graph.call(operation, *own) if operation in NAMES else graph.add(operation, own)
                )
        nodes, rows = {key: places[k] for key, k in self._bodies.items()}, self.program.rows
        bodies = {k: nodes[id(row)] for k, row in enumerate(rows) if id(row) in nodes}
        return NonlinearProgram(self.program, graph, nodes.get(id(self.program.objective)), bodies)

    def _read(self, e: Any) -> _Sum:
        if type(e) in (float, int):
            return {}, e
        if (rule := self._rules.get(type(e).__name__)) is not None:
            return rule(e)
        if not getattr(e, "is_potentially_variable", bool)():
            return {}, float(e() if callable(e) else e)
        if e.is_variable_type():
            return ({}, float(e())) if e.fixed else ({-1 - self.column(e): 1.0}, 0.0)
        if not e.is_named_expression_type():
            if not e.is_fixed():
                raise UnsupportedError(one_line(e, 80))
            return {}, float(e())
        if id(e) not in self._named:
            self._named[id(e)] = self._read(e.expr)
        return self._named[id(e)]

    def _as_node(self, given: _Sum) -> int:
        terms, constant = given
        if len(terms) == 1 and not constant and 1 in terms.values():
            return next(iter(terms))
        self._nodes.append(("sum", tuple(terms), (*terms.values(), constant)))
        return len(self._nodes) - 1

    def _node(self, operation: str, args: Any, read: list[_Sum] | None = None) -> _Sum:
        own = tuple(map(self._as_node, read or map(self._read, args)))
        self._nodes.append((operation, own, None))
        return {len(self._nodes) - 1: 1.0}, 0.0

    def _sum(self, e: Any) -> _Sum:
        total, constant = dict[int, float](), 0.0
        for terms, own in map(self._read, e.args):
            constant += own
            for node, a in terms.items():
                total[node] = total.get(node, 0.0) + a
        return total, constant

    def _product(self, e: Any, args: Any = None) -> _Sum:
        left, right = map(self._read, args or e.args)
        if left[0] and right[0]:
            return self._node("product", (), [left, right])
        (terms, constant), weight = (left, right[1]) if left[0] else (right, left[1])
        return {node: weight * a for node, a in terms.items()}, weight * constant

    def _quotient(self, e: Any) -> _Sum:
        (terms, constant), below = map(self._read, e.args)
        if below[0]:
            return self._node("quotient", (), [(terms, constant), below])
        return {node: a / below[1] for node, a in terms.items()}, constant / below[1]

    def _function(self, e: Any) -> _Sum:
        if (name := e.getname()) in NAMES:
            read = [*map(self._read, e.args)]
            return (
                self._node(name, (), read) if any(terms for terms, _ in read) else ({}, float(e()))
            )
        if not e.is_fixed():
            raise UnsupportedError(one_line(e, 80))
        return {}, float(e())
