"""A model in SymPy's expressions, for closed forms, KKT points and printing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np
import sympy as sp

from duality.model.graph.from_cvxpy import GraphWriter
from duality.model.graph.graph import Graph, Number
from duality.model.graph.polynomials import Expansion
from duality.model.graph.ranges import constants_of, node_ranges, sided_nodes
from duality.model.graph.simple_bounds import simple_bounds
from duality.model.graph.tape import Tape
from duality.model.greek import GREEK
from duality.model.internals import Equality, Inequality, given_name
from duality.model.names import entry_names, fresh_names
from duality.model.spaces import is_plain
from duality.model.standard_form import Model
from duality.model.values import dense, parameter_value
from duality.runtime.errors import UnsupportedError

#: SymPy is given at most this many variables, and this many nodes.
MAX_VARIABLES, MAX_NODES = 200, 20_000
#: A power of a number is left in floating point if it would have more bits than this.
_MAX_BITS = 4000


@dataclass(frozen=True, eq=False)
class SymbolicRow:
    """One scalar constraint: `left relation right`, where the relation is <=, >= or ==.

    It is entry `place`, in column-major order, of the model's block `block`. One that `is_implied`
    comes from a variable's attribute or an atom's domain, so in a Lagrangian it restricts x and has
    no multiplier.
    """

    name: str
    left: sp.Expr
    relation: str
    right: sp.Expr
    multiplier: sp.Symbol
    block: int
    place: int
    is_implied: bool

    @property
    def function(self) -> sp.Expr:
        """The g of g <= 0, or the h of h = 0."""
        return self.right - self.left if self.relation == ">=" else self.left - self.right


@dataclass(frozen=True, eq=False)
class SymbolicForm:
    """Minimize (`sense` +1) or maximize (−1) the objective, subject to the rows.

    All symbols are real, and an inequality's multiplier is nonnegative. `variables` are in the
    order of the model's flat vector. `domain` has the relations under which every function is
    defined. It also has a divisor's sign, or a factor's under a root, where bounds fix that.
    """

    sense: int
    objective: sp.Expr
    rows: tuple[SymbolicRow, ...]
    variables: tuple[sp.Symbol, ...]
    parameters: Mapping[sp.Symbol, sp.Expr]
    domain: tuple[sp.Rel, ...]
    integers: frozenset[sp.Symbol]
    #: By name, the symbols that the user wrote in SymPy.
    own_symbols: Mapping[str, sp.Symbol] = field(default_factory=dict)

    @property
    def lagrangian(self) -> sp.Expr:
        """f + Σ multiplier · function, or f − Σ for a maximization, without the implied rows."""
        terms = (row.multiplier * row.function for row in self.rows if not row.is_implied)
        return self.objective + self.sense * sp.Add(*terms)

    def for_the_user(self, expression: sp.Basic) -> Any:
        """Return it with the user's own symbols, or plain ones, for variables and parameters."""
        named = (*self.variables, *self.parameters)
        return expression.xreplace(
            {s: self.own_symbols.get(s.name, sp.Symbol(s.name)) for s in named}
        )


def symbolic_form(model: Model, own_symbols: Mapping[str, sp.Symbol] = {}) -> SymbolicForm:
    """Return the form of a model whose blocks are not stacked. Its parameters stay symbols.

    Raises UnsupportedError if it has a cone, a complex number or a matrix atom, or is too large.
    """
    _require_scalar_rows(model)
    parameters = model.problem().parameters()
    writer = GraphWriter([*model.variables, *parameters], model.roots)
    objective, sides = int(writer.entries(model.objective)), []
    for block in model.blocks:
        pair = np.broadcast_arrays(*map(writer.entries, block.constraint.args))
        sides.append([each.ravel("F").tolist() for each in pair])
    if len(writer.graph.nodes) > MAX_NODES:
        raise UnsupportedError(f"its formulas have more than {MAX_NODES:,} operations")
    originals = {twin.id: own for own, twin in model.originals}
    variables = [s for v in model.variables for s in _symbols(v, entry_names(originals.get(v.id)))]
    taken = {each.name for each in variables}
    named = [
        p if given_name(p) else p.__class__(p.shape, name=next(fresh_names("pqr", taken)))
        for p in parameters
    ]
    symbols = [s for each in named for s in _symbols(each, None)]
    values = [x for p in parameters for x in dense(parameter_value(p)).ravel("F").tolist()]
    found = to_sympy(writer.graph, [*variables, *symbols])
    rows = _rows(
        model,
        [[[found[n] for n in side] for side in pair] for pair in sides],
        {*taken, *map(str, symbols)},
    )
    starts = dict(
        zip(
            (v.id for v in model.variables),
            np.cumsum([0, *(v.size for v in model.variables)]),
            strict=False,
        )
    )
    return SymbolicForm(
        int(model.sense),
        found[objective],
        rows,
        tuple(variables),
        dict(zip(symbols, map(rational, values), strict=True)),
        _domain(writer.graph, model, objective, sides, values, found),
        frozenset(variables[starts[v.id] + k] for v, places in model.integers for k in places),
        own_symbols,
    )


def _require_scalar_rows(model: Model) -> None:
    if not all(isinstance(block.constraint, Inequality | Equality) for block in model.blocks):
        raise UnsupportedError("it has a cone constraint")
    if not all(is_plain(v) and v.is_real() for v in model.variables) or any(
        r.is_complex() for r in model.roots
    ):
        raise UnsupportedError("it has a complex, symmetric, diagonal or sparse variable")
    if sum(v.size for v in model.variables) > MAX_VARIABLES:
        raise UnsupportedError(f"it has more than {MAX_VARIABLES} variables")


def _symbols(leaf: Any, names: Sequence[str] | None) -> list[sp.Symbol]:
    """Return a symbol for each entry, column by column: x, or x[0] and x[1], or its own name."""
    places = (",".join(map(str, each[::-1])) for each in np.ndindex(leaf.shape[::-1]))
    names = names or [f"{leaf.name()}[{place}]" if place else leaf.name() for place in places]
    return [sp.Symbol(str(name), real=True) for name in names]


def _rows(
    model: Model, sides: list[list[list[sp.Expr]]], taken: set[str]
) -> tuple[SymbolicRow, ...]:
    """Return the rows. Multipliers are α and β, numbered from 1 where there are several."""
    entries = [(i, k) for i, (small, _) in enumerate(sides) for k in range(len(small))]
    kinds = [isinstance(model.blocks[i].constraint, Equality) for i, _ in entries]
    letters = {False: ("alpha", "lambda", "mu", "eta"), True: ("beta", "nu", "omega", "zeta")}
    stems = {
        kind: next(s for s in (*own, "multiplier") if not any(_is_spelled(n, s) for n in taken))
        for kind, own in letters.items()
    }
    rows, counts = [], {False: 0, True: 0}
    for (i, k), is_equality in zip(entries, kinds, strict=True):
        (source,), counts[is_equality] = model.blocks[i].sources, counts[is_equality] + 1
        stem, is_one = source.symbol or stems[is_equality], len(sides[i][0]) == 1
        if source.symbol:
            name = stem if is_one else f"{stem}_{k + 1}"
        else:
            name = stem if kinds.count(is_equality) == 1 else f"{stem}_{counts[is_equality]}"
        multiplier = sp.Symbol(name, **{"real" if is_equality else "nonnegative": True})
        left, right = (
            side[k] for side in sides[i][:: -1 if source.direction > 0 and not is_equality else 1]
        )
        relation = "==" if is_equality else ">=" if source.direction > 0 else "<="
        label = source.label if is_one else f"{source.label}[{k}]"
        label = (
            source.names[k]
            if source.names and source.names[k] == label
            else (f"{source.names[k]} ({source.label})" if source.names else label)
        )
        rows.append(
            SymbolicRow(label, left, relation, right, multiplier, i, k, source.position is None)
        )
    return tuple(rows)


def _is_spelled(name: str, stem: str) -> bool:
    return name.rstrip("_0123456789") in (stem, GREEK.get(stem))


def _domain(
    graph: Graph,
    model: Model,
    objective: int,
    sides: list[list[list[int]]],
    values: list[float],
    found: Sequence[sp.Expr],
) -> tuple[sp.Rel, ...]:
    roots = [objective, *(node for pair in sides for side in pair for node in side)]
    pairs = [
        (small, large, isinstance(block.constraint, Equality))
        for block, pair in zip(model.blocks, sides, strict=True)
        for small, large in zip(*pair, strict=True)
    ]
    constants = constants_of(Tape(graph))
    box = simple_bounds(graph.inputs, Expansion(graph, constants), pairs, values)
    signs = sided_nodes(graph, roots, node_ranges(graph, box, constants), constants)
    relations = [sign * found[node] >= 0 for node, sign in signs.items()]
    for node in (each for each in graph.below(roots) if each not in constants):
        operation, args, _ = graph.nodes[node]
        relations += _where_defined(operation, [found[arg] for arg in args])
    variables = set(found[: graph.inputs - len(values)])
    return tuple(dict.fromkeys(each for each in relations if each.free_symbols & variables))


def _where_defined(operation: str, args: list[sp.Expr]) -> list[sp.Rel]:
    if operation == "quotient":
        return [sp.Ne(args[1], 0)]
    if operation == "power" and not args[1].is_integer:
        return [args[0] >= 0 if args[1].is_positive else args[0] > 0]
    if operation == "power":
        return [sp.Ne(args[0], 0)] if args[1].is_negative else []
    if operation in ("asin", "acos"):
        return [args[0] >= -1, args[0] <= 1]
    if operation in ("log", "acosh", "atanh", "tan"):
        (z,) = args
        rules = {
            "log": [z > 0],
            "acosh": [z >= 1],
            "atanh": [z > -1, z < 1],
            "tan": [sp.Ne(sp.cos(z), 0)],
        }
        return rules[operation]
    return []


def rational(value: Number) -> sp.Expr:
    """Return a number as the simple fraction or the short decimal that it stands for."""
    if isinstance(value, float):
        simple = Fraction(value).limit_denominator(1000)
        value = simple if float(simple) == value else Fraction(repr(value))
    return sp.Rational(*Fraction(value).as_integer_ratio())


def to_sympy(graph: Graph, inputs: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """Return every node as an expression. SymPy may simplify it, and so widen its domain."""
    found = list(inputs)
    for operation, places, data in graph.nodes[graph.inputs :]:
        args = [found[place] for place in places]
        if operation == "number":
            found.append(sp.pi if data == "pi" else rational(data))
        elif operation == "sum":
            found.append(sp.Add(*(rational(a) * z for a, z in zip(data, [*args, 1], strict=True))))
        elif operation in ("product", "quotient"):
            found.append(args[0] * args[1] if operation == "product" else args[0] / args[1])
        elif operation == "power":
            found.append(_power(*args))
        else:
            found.append(getattr(sp, {"abs": "Abs", "max": "Max"}.get(operation, operation))(*args))
    return found


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    factor = base.as_coeff_Mul()[0]
    bits = max(abs(factor.p), factor.q).bit_length() - 1 if factor.is_Rational else 0
    is_long = exponent.is_Rational and bits * abs(exponent) > _MAX_BITS
    return base.evalf() ** exponent if is_long else base**exponent
