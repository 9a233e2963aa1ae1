"""`SymbolicProblem`: a problem that is typed as on paper, or written in SymPy."""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import cvxpy as cp

from duality.formats.problems.formulas.names import variables_in
from duality.formats.problems.formulas.parser import FUNCTIONS, Parser, Relation
from duality.formats.problems.formulas.scalar_problem import ScalarProblem
from duality.formats.problems.formulas.tokens import Text
from duality.model.graph.graph import Graph
from duality.runtime.errors import InputError
from duality.runtime.global_state import quietly
from duality.runtime.messages import shown

#: The limit on the number of constraints that are given.
MAX_CONSTRAINTS = 1000


class SymbolicProblem:
    """A problem in scalar variables, from text or from SymPy. Every function of duality takes it.

    Every name that is not a parameter, a function, `e` or `pi` is a variable. Text is parsed, and
    never run as code.

    Parameters
    ----------
    minimize, maximize : str or sympy.Expr
        The objective. Give one of the two.
    subject_to : iterable of str or sympy.Rel, optional
        The constraints, with `<=`, `>=` or `=`. A chain such as `0 <= x <= 1` is two constraints.
    parameters : mapping, optional
        The value of each parameter, by its name or its symbol. In formulas it stays a symbol.

    Examples
    --------
    >>> import duality
    >>> problem = duality.SymbolicProblem(minimize="x^2 + y^2", subject_to=["x*y >= 1"])
    >>> report = duality.verify(problem)
    >>> print(report.verdict, round(report.primal_value, 6), report.multiplier(0).round(6))
    verified 2.0 2.0
    """

    @quietly()
    def __init__(
        self,
        *,
        minimize: Any = None,
        maximize: Any = None,
        subject_to: Any = (),
        parameters: Mapping[Any, float] | None = None,
    ) -> None:
        if (minimize is None) == (maximize is None):
            raise InputError("give one objective, as minimize or as maximize")
        is_several = isinstance(subject_to, Iterable) and not isinstance(subject_to, str)
        self._given = [
            maximize if minimize is None else minimize,
            *(subject_to if is_several else [subject_to]),
        ]
        if len(self._given) > MAX_CONSTRAINTS + 1:
            raise InputError(f"there are more than the limit of {MAX_CONSTRAINTS:,} constraints")
        self._sense, self._values = (
            "maximize" if minimize is None else "minimize",
            _values(parameters),
        )
        labels = ["the objective", *(f"constraint {k}" for k in range(len(self._given) - 1))]
        formulas = [*map(_formula, self._given, labels)]
        symbols = _symbols([each for each in formulas if not isinstance(each, Text)])
        texts = [each for each in formulas if isinstance(each, Text)]
        used = variables_in(texts, {*symbols, *self._values}) | set(symbols)
        used |= {token.text for each in texts for token in each.tokens}.intersection(self._values)
        if unused := set(self._values) - used:
            raise InputError(f"the parameter {shown(min(unused))} is in no formula")
        if not (variables := sorted(used - set(self._values), key=_natural_order)):
            raise InputError("the problem has no variable")
        names = [*variables, *self._values]
        graph, inputs = Graph(len(names)), {name: j for j, name in enumerate(names)}
        objective, rows = _read(formulas, labels, graph, inputs)
        self._problem: cp.Problem = ScalarProblem(
            graph, variables, self._values, symbols, minimize is None, objective, rows
        ).to_cvxpy()

    def __repr__(self) -> str:
        objective, *rows = map(str, self._given)
        values = f", parameters={self._values}" if self._values else ""
        return f"SymbolicProblem({self._sense}={objective!r}, subject_to={rows}{values})"


def _values(parameters: Mapping[Any, Any] | None) -> dict[str, float]:
    if not isinstance(parameters or {}, Mapping):
        raise InputError("parameters must map each name to its value")
    values = {}
    for key, value in (parameters or {}).items():
        is_number = isinstance(value, Real) or (
            getattr(value, "is_number", False) and value.is_real
        )
        if not is_number or not math.isfinite(value):
            raise InputError(
                f"the parameter {shown(key)} needs a finite number, not {shown(value)}"
            )
        if str(key) in FUNCTIONS:
            raise InputError(f"the parameter {key} has the name of a function")
        values[str(key)] = float(value)
    return values


def _formula(given: Any, label: str) -> Any:
    """Return the formula as Text, or as the SymPy object that it is."""
    if isinstance(given, bool) or type(given).__name__ in ("BooleanTrue", "BooleanFalse"):
        raise InputError(
            f"{label} is {given}, and no formula. In SymPy, write an equation as Eq(a, b); and an "
            "assumption such as positive=True is a constraint already"
        )
    if isinstance(given, str | Real):
        return Text(str(given), label)
    if not hasattr(given, "free_symbols") or not hasattr(given, "is_Add"):
        raise InputError(f"{label} must be text or a SymPy expression, not {type(given).__name__}")
    return given


def _symbols(expressions: list[Any]) -> dict[str, Any]:
    """Return SymPy's symbols by their names. SymPy is imported only if it was used."""
    if not expressions:
        return {}
    from duality.formats.problems.formulas.from_sympy import symbols_in

    found: dict[str, Any] = {}
    for symbol in (each for expression in expressions for each in symbols_in(expression)):
        if found.setdefault(str(symbol), symbol) != symbol:
            raise InputError(f"two different symbols are named {shown(symbol)}")
    return found


def _read(
    formulas: list[Any], labels: list[str], graph: Graph, inputs: Mapping[str, int]
) -> tuple[int, list[tuple[str, Relation]]]:
    """Return the objective's node, and each constraint with the label of the formula it is in."""
    objective, rows = 0, list[tuple[str, Relation]]()
    for k, (formula, label) in enumerate(zip(formulas, labels, strict=True)):
        if isinstance(formula, Text):
            parser = Parser(formula, graph, inputs)
            found = parser.constraints() if k else parser.expression()
        else:
            from duality.formats.problems.formulas.from_sympy import SympyReader

            reader = SympyReader(graph, inputs, label)
            found = reader.constraints(formula) if k else reader.expression(formula)
        if isinstance(found, int):
            objective = found
        else:
            rows += [(label, each) for each in found]
    return objective, rows


def _natural_order(name: str) -> list[Any]:
    """Return a key by which x2 comes before x10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split("([0-9]{1,9})", name))]
