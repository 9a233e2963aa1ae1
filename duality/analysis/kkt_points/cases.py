"""The cases of the KKT conditions, and the equations of each.

In a case some constraints are active, some kinks and edges of domains are met, and all functions
are smooth on the set that this leaves. Its equations say that the point is in that set, and that
the gradients of the objective and of the set's equations are linearly dependent. That holds at a
KKT point and where a constraint qualification fails, and it needs no multipliers as unknowns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, islice
from math import comb
from typing import TypeVar

import sympy as sp

from duality.analysis.kkt_points.program import Matrix, Program, Vector
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.errors import UnsupportedError

MAX_CASES, MAX_MINORS = 5000, 500
T = TypeVar("T")
_ENDS = {sp.asin: (-1, 1), sp.acos: (-1, 1), sp.acosh: (1,)}


@dataclass(frozen=True, eq=False)
class Case:
    """Where `equations` are 0 and `signs` are negative, the objective equals `objective`.

    The equations are those of the `active` rows, and then those of the edges and the kinks.
    `inactive` has the functions of the other rows.
    """

    active: tuple[int, ...]
    objective: sp.Expr
    equations: tuple[sp.Expr, ...]
    signs: tuple[sp.Expr, ...]
    inactive: tuple[sp.Expr, ...]

    @property
    def is_smooth(self) -> bool:
        return len(self.equations) == len(self.active)


def all_cases(program: Program, deadline: Deadline) -> list[Case]:
    """Return the cases, with the smallest active sets first."""
    sets = list(islice(_active_sets(program, deadline), MAX_CASES + 1))
    is_few = len(sets) * 2 ** len(edges_of(program)) <= MAX_CASES
    cases = list(islice(_cases(program, sets, deadline), MAX_CASES + 1)) if is_few else []
    if not is_few or len(cases) > MAX_CASES:
        raise UnsupportedError(
            f"its constraints and kinks give more than {MAX_CASES:,} cases, which is too many to "
            "list the KKT points; `verify` finds one optimum"
        )
    return cases


def _active_sets(program: Program, deadline: Deadline) -> Iterator[tuple[int, ...]]:
    """Yield the sets of at most n inequalities in which no two are parallel and affine.

    No others are needed: by Carathéodory's theorem, a KKT point has multipliers whose
    constraints have independent gradients.
    """

    @cache
    def direction(i: int) -> object:
        slopes = program.gradient(program.functions[i])
        first = next((each for each in slopes if each != 0), 1)
        return tuple(a / first for a in slopes) if program.is_affine(program.functions[i]) else i

    fixed = [program.gradient(program.functions[i]) for i in program.equalities]
    room = len(program.variables) - len(fixed) + len(_eliminated(fixed, len(fixed), deadline))
    layer: list[tuple[int, ...]] = [()]
    yield ()
    for _ in range(room):
        before, layer = layer, []
        for chosen in before:
            deadline.check()
            taken = {*map(direction, chosen)}
            for i in program.inequalities:
                if (not chosen or i > chosen[-1]) and direction(i) not in taken:
                    layer.append((*chosen, i))
                    yield layer[-1]


def _cases(program: Program, sets: list[tuple[int, ...]], deadline: Deadline) -> Iterator[Case]:
    for edges in subsets(edges_of(program)):
        deadline.check()
        objective, *functions = (
            on_edges(f, edges) for f in (program.objective, *program.functions)
        )
        for chosen in sets:
            deadline.check()
            active = (*program.equalities, *chosen)
            inactive = tuple(f for i, f in enumerate(functions) if i not in active)
            own = [on_edges(u, [v for v in edges if u.has(v) and u != v]) for u in edges]
            given = [objective, *(functions[i] for i in active), *own]
            for (piece, *equations), signs in _pieces(given, ()):
                yield Case(active, piece, tuple(equations), signs, inactive)


def subsets(items: Sequence[T]) -> Iterator[tuple[T, ...]]:
    """Yield every subset, the smallest first."""
    return (each for size in range(len(items) + 1) for each in combinations(items, size))


def innermost_kink(functions: Sequence[sp.Expr]) -> tuple[sp.Expr, Vector] | None:
    """Return an absolute value or a maximum that holds no other, and what it is the largest of."""
    kinks = (node for each in functions for node in _kinks(each))
    if (node := next(kinks, None)) is None:
        return None
    return node, [node.args[0], -node.args[0]] if isinstance(node, sp.Abs) else [*node.args]


@lru_cache(4096)
def _kinks(node: sp.Expr) -> tuple[sp.Expr, ...]:
    """Return the first innermost kink, if there is one."""
    inner = next(filter(None, map(_kinks, node.args)), ())
    return inner or (node,) * isinstance(node, sp.Abs | sp.Max)


def _pieces(
    functions: Vector, signs: tuple[sp.Expr, ...]
) -> Iterator[tuple[Vector, tuple[sp.Expr, ...]]]:
    """Yield the smooth pieces followed by the equations of any ties, and their signs."""
    if (kink := innermost_kink(functions)) is None:
        yield functions, signs
        return
    node, options = kink
    for first, *tied in islice(subsets(options), 1, None):
        below = (each - first for each in options if each != first and each not in tied)
        piece = [each.xreplace({node: first}) for each in functions]
        yield from _pieces([*piece, *(each - first for each in tied)], (*signs, *below))


@lru_cache(4096)
def _factors(u: sp.Expr) -> tuple[sp.Expr, ...]:
    """Return the factors that can be 0, each up to a constant multiple."""
    if u.is_Mul or (u.is_Pow and u.exp.is_number):
        parts = u.args if u.is_Mul else [u.base] if u.exp > 0 else []
        return tuple(dict.fromkeys(each for part in parts for each in _factors(part)))
    u = u.primitive()[1]
    return (-u if u.could_extract_minus_sign() else u,) if u.free_symbols else ()


def edges_of(program: Program) -> Vector:
    """Return each u such that u = 0 is an edge of the domain on which the functions have values."""
    functions = (program.objective, *program.functions)
    found = [u for u, relation in program.domain if relation == ">="]
    for each in functions:
        found += [p.base for p in each.atoms(sp.Pow) if p.exp.is_positive and not p.exp.is_integer]
        found += [node.args[0] for node in each.atoms(sp.log)]
    edges = sorted({u for each in found for u in _factors(each)}, key=sp.default_sort_key)
    poles = {v for u, relation in program.domain if relation == "!=" for v in _factors(u)}
    return [
        u
        for u in edges
        if not (u in poles or u.is_positive or u.is_negative)
        and not any(_is_singular(node, u) for f in functions for node in _nodes(on_edges(f, [u])))
    ]


def _nodes(function: sp.Expr) -> set[sp.Expr]:
    return set(function.atoms(sp.log, sp.Pow))


def _is_singular(node: sp.Expr, u: sp.Expr) -> bool:
    return (not node.is_Pow or bool(node.exp.is_negative)) and u in _factors(node.args[0])


def on_edges(function: sp.Expr, edges: Sequence[sp.Expr]) -> sp.Expr:
    """Return the function where these are 0: there √u and u log u are 0, and asin 1 is π/2."""

    def restricted(node: sp.Expr) -> sp.Expr:
        if node.is_Pow and node.exp.is_positive and not node.exp.is_integer:
            return sp.S.Zero if set(edges) & set(_factors(node.base)) else node
        if node.is_Mul and node.has(sp.log):
            inside = {u for each in node.atoms(sp.log) for u in _factors(each.args[0])}
            return sp.S.Zero if set(edges) & inside & set(_factors(node)) else node
        ends = (e for e in _ENDS.get(node.func, ()) if set(edges) & {*_factors(node.args[0] - e)})
        return next(map(node.func, ends), node)

    return function.replace(lambda node: bool(node.args), restricted) if edges else function


def _eliminated(rows: Matrix, usable: int, deadline: Deadline) -> Matrix:
    """Return what is left after pivoting on rational entries of the first `usable` rows."""
    while True:
        deadline.check()
        places = (
            (i, j) for i in range(usable) for j, a in enumerate(rows[i]) if a.is_Rational and a
        )
        if (place := next(places, None)) is None:
            return rows
        (i, j), usable = place, usable - 1
        rows = [
            [
                a - row[j] / rows[i][j] * b
                for k, (a, b) in enumerate(zip(row, rows[i], strict=True))
                if k != j
            ]
            for row in (*rows[:i], *rows[i + 1 :])
        ]


def without_repeats(normals: Matrix, deadline: Deadline) -> Matrix:
    """Return the normals, less those that elimination shows to be combinations of earlier ones."""
    if all(any(a != 0 for a in row) for row in _eliminated(normals, len(normals), deadline)):
        return normals
    kept: Matrix = []
    for row in normals:
        kept += [row] * any(a != 0 for a in _eliminated([*kept, row], len(kept), deadline)[-1])
    return kept


def dependence(normals: Matrix, slope: Vector, deadline: Deadline) -> Vector:
    """Return equations that hold where the slope and the normals are linearly dependent."""
    rows = _eliminated([*normals, slope], len(normals), deadline)
    return minors(rows, len(rows))


def minors(rows: Matrix, size: int) -> Vector:
    """Return the determinants of this size that are not plainly 0."""
    width = len(rows[0]) if rows else 0
    if comb(len(rows), size) * comb(width, size) > MAX_MINORS or (size > 8 and width >= size):
        raise GaveUp("there are too many equations")

    @cache
    def minor(own: tuple[int, ...], columns: tuple[int, ...]) -> sp.Expr:
        terms = (
            (-1) ** k * rows[own[0]][j] * minor(own[1:], columns[:k] + columns[k + 1 :])
            for k, j in enumerate(columns)
        )
        return sp.Add(*terms) if own else sp.S.One

    found = (
        minor(own, columns)
        for own in combinations(range(len(rows)), size)
        for columns in combinations(range(width), size)
    )
    return [each for each in dict.fromkeys(found) if each != 0]
