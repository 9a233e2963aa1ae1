"""Translate an integer or nonconvex problem into a factorable program, with no rounding.

A problem that is convex but for its integers can also go through its conic program. That is the
way for a piecewise-linear one, which then stays linear, and for atoms that have no formula here.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq

from duality.judge.proof.checker import ZERO, Program, combination
from duality.judge.proof.rationals import exact
from duality.judge.proof.translation import affine_atoms, conic_atoms
from duality.judge.proof.translation.column_builder import ColumnBuilder
from duality.judge.proof.translation.linear_forms import (
    HALF,
    ONE,
    UNIT,
    LinearForm,
    Refusal,
    along,
    array,
    constant,
    difference,
    each,
    form_sum,
    negated,
    number,
    scaled,
    value_of,
)
from duality.judge.proof.translation.translator import Translator
from duality.judge.proof.tree.program import Column, Factorable
from duality.model.arrays import Array
from duality.model.atom_domains import is_even_power
from duality.model.graph.atom import GraphAtom
from duality.model.internals import DivExpression, Equality, Inequality, geo_mean_factors, nlp
from duality.runtime.errors import UnsupportedError

_1 = constant(UNIT)


@dataclass(frozen=True, eq=False)
class Translated:
    """A program with the problem's optimum, and by id each variable's entries as forms in it.

    If `has_same_dual`, d* is the same too: its rows are the problem's own constraints, or it is
    linear and d* is the optimum of the relaxation.
    """

    program: Factorable
    variables: dict[int, Array]
    has_same_dual: bool


def factorable_program(problem: cp.Problem, reading: str = "float") -> Translated:
    """Translate the problem, at its parameters' values. Raises UnsupportedError if it cannot."""
    for variable in filter(cp.Variable.is_complex, problem.variables()):
        raise UnsupportedError(f"no proof can be made, since {variable.name()} is complex")
    parts = (problem.objective.expr, *(arg for c in problem.constraints for arg in c.args))
    ways = [by_formulas, _by_cones] if problem.is_dcp() else [by_formulas]
    is_plain = all(isinstance(c, Inequality | Equality) for c in problem.constraints)
    if is_plain and all(part.is_pwl() for part in parts):
        ways.reverse()
    try:
        return ways[0](problem, reading)
    except UnsupportedError:
        if len(ways) == 1:
            raise
        return ways[1](problem, reading)


def by_formulas(problem: cp.Problem, reading: str) -> Translated:
    """Return the program whose rows are the problem's own constraints, entry by entry."""
    translator = _FormulaTranslator(reading)
    linear = translator.program(problem)
    return Translated(_finished(linear, translator.builder), translator.variables, True)


def _by_cones(problem: cp.Problem, reading: str) -> Translated:
    translator = Translator(reading)
    translator.builder.discrete_kinds = ColumnBuilder.discrete_kinds
    conic = translator.program(problem)
    builder = ColumnBuilder([Column("real")] * conic.variables)
    builder.integers = translator.builder.integers
    try:
        for cone in conic.cones:
            slacks = (difference(constant(b), a) for a, b in cone.rows)
            builder.cone(cone.kind, slacks, cone.share)
    except Refusal as error:
        raise UnsupportedError(f"no proof can be made, since the problem {error}") from None
    terms = ((a, i, j) for i, row in conic.quadratic.items() for j, a in row.items())
    curved = combination((a, builder.product({i: UNIT}, {j: UNIT})) for a, i, j in terms)
    objective = form_sum([conic.linear, curved, constant(conic.constant)])
    linear = builder.program(conic.sense, objective)
    program = _finished(replace(linear, rows=[*conic.rows, *linear.rows]), builder)
    return Translated(program, translator.variables, not conic.cones and not conic.quadratic)


def _finished(p: Program, builder: ColumnBuilder) -> Factorable:
    columns = (
        Column("integer") if k in builder.integers else c for k, c in enumerate(builder.columns)
    )
    return Factorable(p.sense, p.constant, p.linear, (*columns,), (*p.rows,), (*builder.domain,))


# The functions of a graph. Each rule takes the builder, and then the forms of the arguments.


def _exp_pair(b: ColumnBuilder, x: LinearForm, sign: int) -> LinearForm:
    """(eˣ ± e⁻ˣ)/2"""
    return combination([(HALF, b.call("exp", x)), (sign * HALF, b.call("exp", negated(x)))])


def _any_power(b: ColumnBuilder, x: LinearForm, y: LinearForm) -> LinearForm:
    p = value_of(y)
    return b.call("exp", b.product(y, b.call("log", x))) if p is None else b.power(x, p)


def _logistic(b: ColumnBuilder, x: LinearForm) -> LinearForm:
    return b.call("log", form_sum([_1, b.call("exp", x)]))


def _tanh(b: ColumnBuilder, x: LinearForm) -> LinearForm:
    """1 − 2/(e²ˣ + 1)"""
    return difference(
        _1, b.quotient(constant(fmpq(2)), form_sum([_1, b.call("exp", scaled(2, x))]))
    )


_OPERATIONS: dict[str, Callable[..., LinearForm]] = {
    **{name: lambda b, x, name=name: b.call(name, x) for name in ("exp", "log", "sin", "cos")},
    "abs": ColumnBuilder.magnitude,
    "product": ColumnBuilder.product,
    "quotient": ColumnBuilder.quotient,
    "power": _any_power,
    "max": lambda b, *forms: b.maximum(forms),
    "tan": lambda b, x: b.quotient(b.call("sin", x), b.call("cos", x)),
    "sinh": lambda b, x: _exp_pair(b, x, -1),
    "cosh": lambda b, x: _exp_pair(b, x, 1),
    "tanh": _tanh,
}


def _graph(translator: Any, node: GraphAtom) -> Array:
    graph, builder = node.formulas.graph, translator.builder
    inputs = translator(node.args[0]).ravel(order="F")
    known = translator.graphs.setdefault((id(graph), id(node.args[0])), dict(enumerate(inputs)))

    def read(value: Any) -> fmpq:
        if not isinstance(value, Fraction | int) and not np.isfinite(value):
            raise Refusal("holds a number that is not finite")
        return exact(value) if isinstance(value, Fraction | int) else translator.read(float(value))

    for k in (k for k in graph.below(node.roots.ravel().tolist()) if k not in known):
        operation, places, data = graph.nodes[k]
        args = [known[j] for j in places]
        if operation == "number":
            known[k] = builder.call("pi", _1) if data == "pi" else constant(read(data))
        elif operation == "sum":
            known[k] = combination(zip(map(read, data), [*args, _1], strict=True))
        elif operation in _OPERATIONS:
            known[k] = _OPERATIONS[operation](builder, *args)
        else:
            raise Refusal(f"has the function {operation}")
    return array([known[k] for k in node.roots.ravel().tolist()], node.shape)


# CVXPY's atoms


def _entrywise(rule: Callable[..., LinearForm]) -> affine_atoms.Rule:
    return lambda w, node: each(lambda *forms: rule(w.builder, *forms), *map(w, node.args))


def _reduced(rule: Callable[[Any, list[LinearForm]], LinearForm]) -> affine_atoms.Rule:
    return lambda w, node: along(lambda line: rule(w.builder, line), w(node.args[0]), node.axis)


def _power(translator: Any, node: Any) -> Array:
    """CVXPY defines xᵖ for x < 0 only where p is 0, 1, 2, 4, 8, …"""
    builder, p = translator.builder, conic_atoms.exponent_of(translator, node)
    if p == 2 and conic_atoms.is_length(node.args[0]):
        return conic_atoms.sum_of_squares(translator, node.args[0])
    is_confined = p.q == 1 and p not in (0, 1) and not is_even_power(node)
    forms = translator(node.args[0])
    return each(lambda x: builder.power(builder.within_domain(x) if is_confined else x, p), forms)


def _pnorm(translator: Any, node: Any) -> Array:
    if (p := conic_atoms.exponent_of(translator, node)) < 1:
        raise Refusal("has a pnorm with p below 1")

    def norm(b: ColumnBuilder, line: list[LinearForm]) -> LinearForm:
        if p == 2:
            return b.length(line)
        return b.power(form_sum(b.power(b.magnitude(x), p) for x in line), 1 / p)

    return _reduced(norm)(translator, node)


def _geo_mean(translator: Any, node: Any) -> Array:
    b, weights = translator.builder, conic_atoms.mean_weights(translator, node)
    forms = translator(node.args[0])
    if forms.ndim > 1:
        raise Refusal("has the geo_mean of a matrix")
    pairs = zip(forms.ravel()[geo_mean_factors(node)], weights, strict=True)
    factors = (b.power(b.within_domain(x), w / sum(weights, ZERO)) for x, w in pairs)
    return array([reduce(b.product, factors)], ())


def _quad_over_lin(translator: Any, node: Any) -> Array:
    """A divisor that varies is refused, since CVXPY takes 0/0 for 0."""
    if (divisor := number(translator(node.args[1]).item(), "a divisor in quad_over_lin")) <= 0:
        raise Refusal("has a divisor in quad_over_lin that is not positive")
    return each(lambda x: scaled(1 / divisor, x), conic_atoms.sum_of_squares(translator, node))


def _rel_entr(b: ColumnBuilder, x: LinearForm, y: LinearForm) -> LinearForm:
    if number(y, "a second argument of rel_entr or kl_div") <= 0:
        raise Refusal("has a second argument of rel_entr or kl_div that is not positive")
    return scaled(y[ONE], b.call("xlogx", scaled(1 / y[ONE], x)))


class _FormulaTranslator(Translator):
    rules = {kind: rule for kind, rule in affine_atoms.RULES.items() if kind != cp.sum_largest} | {
        GraphAtom: _graph,
        DivExpression: _entrywise(ColumnBuilder.quotient),
        **dict.fromkeys((cp.Power, cp.PowerApprox), _power),
        **dict.fromkeys((cp.Pnorm, cp.PnormApprox), _pnorm),
        **dict.fromkeys((cp.GeoMean, cp.GeoMeanApprox), _geo_mean),
        **{getattr(cp, name): _entrywise(_OPERATIONS[name]) for name in ("exp", "log")},
        **{
            getattr(nlp, name): _entrywise(_OPERATIONS[name])
            for name in ("sin", "cos", "tan", "sinh", "tanh")
        },
        cp.quad_over_lin: _quad_over_lin,
        cp.log1p: _entrywise(lambda b, x: b.call("log", form_sum([_1, x]))),
        cp.logistic: _entrywise(_logistic),
        cp.entr: _entrywise(lambda b, x: negated(b.call("xlogx", x))),
        cp.xexp: _entrywise(lambda b, x: b.product(b.within_domain(x), b.call("exp", x))),
        cp.rel_entr: _entrywise(_rel_entr),
        cp.kl_div: _entrywise(lambda b, x, y: form_sum([_rel_entr(b, x, y), negated(x), y])),
        cp.log_sum_exp: _reduced(
            lambda b, xs: b.call("log", form_sum(b.call("exp", x) for x in xs))
        ),
        cp.Prod: _reduced(lambda b, xs: reduce(b.product, xs)),
    }
    builder: ColumnBuilder

    def __init__(self, reading: str) -> None:
        super().__init__(reading)
        self.builder = ColumnBuilder()
        #: For each graph and its inputs, the forms of its nodes.
        self.graphs: dict[tuple[int, int], dict[int, LinearForm]] = {}

    def _variable(self, node: cp.Variable) -> Array:
        start = self.builder.row_count
        forms = super()._variable(node)
        self.builder.to_domain(start)
        return forms
