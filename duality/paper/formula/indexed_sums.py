"""Replace repeated terms or lines by one with an index: a₀x₀ + a₁x₁ + a₂x₂ becomes Σᵢ aᵢxᵢ.

This is called rolling, as the reverse of unrolling a loop. It is exact: each concrete subscript (a
*label*) equals the index expression that replaces it, and the ranges give exactly the original
labels. `alignment.py` defines like trees, columns and strands.
"""

import itertools
from collections import Counter
from collections.abc import Sequence

from duality.paper.formula import constructors as sy
from duality.paper.formula.alignment import (
    FAMILY,
    Aligner,
    Column,
    Strand,
    affine,
    counted,
    distinguish,
    new_indices,
)
from duality.paper.formula.glossary import Glossary
from duality.paper.formula.index_ranges import Scope, clauses, key_for
from duality.paper.formula.tree import Expr, Label, Op, unused_index, walk

#: Fewer members than this, with no pattern to their labels, read better one by one.
_WORTH_A_SET = 6
_EXTREMES = {"maximum": "max", "minimum": "min"}


def rolled(root: Expr, glossary: Glossary) -> Expr:
    """Return the formula with an index for each group of repeated terms or lines."""
    return _Roller(glossary, unused_index(root)).unify([root], {})


class _Roller(Aligner[Expr]):
    def __init__(self, glossary: Glossary, first_index: int) -> None:
        super().__init__()
        self._glossary, self._first_index = glossary, first_index

    def head(self, node: Expr) -> object:
        if node.op is Op.LABEL:
            return type(node.data)
        # Like terms may differ in size, except for arrays that get their size from no symbol.
        if node.op in (Op.ONES, Op.IDENTITY, Op.NUMBER, Op.UNIT):
            return node.op, node.data, node.shape[:1] if node.op is Op.UNIT else node.shape
        return node.op, node.data, tuple(length > 1 for length in node.shape)

    def args(self, node: Expr) -> Sequence[Expr]:
        return node.args

    def labels(self, node: Expr) -> Sequence[Label]:
        return [node.data] if node.op is Op.LABEL else []

    def is_sum(self, node: Expr) -> bool:
        return node.op in (Op.SUM, Op.AND)

    def unify(self, nodes: Sequence[Expr], scope: Scope) -> Expr:
        """Return one indexed tree that equals each of the like `nodes` at its own index values."""
        first = nodes[0]
        if holder := next(filter(self.is_sum, nodes), None):
            strands = self.strands([self.terms(node) for node in nodes])
            kind = "sum" if holder.op is Op.SUM else "all"
            parts = [part for strand in strands for part in self._roll_strand(strand, scope, kind)]
            args = tuple(part for _, part in sorted(parts, key=lambda each: each[0]))
            args = _merge_sums(args) if kind == "sum" else args
            return args[0] if len(args) == 1 and kind == "sum" else holder._replace(args=args)
        if first.op is Op.LABEL:
            key = key_for([node.data for node in nodes], scope)
            assert key is not None
            return key._replace(shape=first.shape)
        if listed := self._roll_list(nodes, scope):
            return listed
        fellows = zip(*(node.args for node in nodes), strict=True)
        return first._replace(args=tuple(self.unify(each, scope) for each in fellows))

    def _roll_strand(self, strand: Strand[Expr], scope: Scope, kind: str) -> list[tuple[int, Expr]]:
        """Roll the strand into one term, or else several.

        Each comes with its position in the sum.
        """
        if not strand.is_repeated:
            return [(strand.places[0], self.unify(strand.terms, scope))]
        turns = _split_off_bounds(strand) if kind == "all" else [strand]
        if len(turns) > 1 or len(turns := self._split_interleaved(strand)) > 1:
            return [part for each in turns for part in self._roll_strand(each, scope, kind)]
        whole = self._add_indices(strand, scope, kind)
        is_alone = len(set(strand.owners)) == 1
        if is_alone and _has_arbitrary_set(whole):
            parts = (
                strand.one_by_one() if len(strand.terms) < _WORTH_A_SET else _split_off_ends(strand)
            )
            if len(parts) > 1:
                return [part for each in parts for part in self._roll_strand(each, scope, kind)]
        return [(strand.places[0], whole)]

    def _split_interleaved(self, strand: Strand[Expr]) -> list[Strand[Expr]]:
        """Split a strand in two if each symbol occurs twice, as in βᵢⱼeᵢeⱼᵀ and βᵢⱼeⱼeᵢᵀ."""
        symbols = [tuple(n for n in walk(term) if n.op is Op.SYMBOL) for term in strand.terms]
        turns = counted([*zip(strand.owners, symbols, strict=True)])
        chosen = [[k for k, own in enumerate(turns) if own == turn] for turn in (0, 1)]
        is_twice = len(set(symbols)) >= FAMILY and 2 * len(chosen[1]) == len(turns) == 2 * len(
            chosen[0]
        )
        return [strand.part(each, True) for each in chosen] if is_twice else [strand]

    def _add_indices(self, strand: Strand[Expr], scope: Scope, kind: str) -> Expr:
        outer = {number: [values[k] for k in strand.owners] for number, values in scope.items()}
        columns = self.columns(strand.terms)
        own = new_indices(columns, list(outer.values()))
        known = [*outer.values(), *own]
        if not distinguish(known, len(strand.terms)):
            own.append(counted(list(zip(*known, strict=True)) or strand.owners))
        inner = dict(zip(itertools.count(self._first_index + len(scope)), own))
        body = self.unify(strand.terms, outer | inner)
        self._glossary.note_indices(body)
        domain = clauses(outer, inner, _reading_order(outer | inner, columns), self._glossary, body)
        return sy.over(kind, tuple(inner), body, *domain, shape=body.shape)

    def _roll_list(self, nodes: Sequence[Expr], scope: Scope) -> Expr | None:
        """Roll a maximum, minimum or stack of like arguments.

        A stack needs one increasing range.
        """
        first = nodes[0]
        if first.op is Op.BLOCKS and first.data in (1, len(first.args)):
            kind = "rows" if first.data == 1 else "columns"
        elif first.op is Op.CALL and first.data in _EXTREMES:
            kind = _EXTREMES[first.data]
        else:
            return None
        strands = self.strands([node.args for node in nodes])
        if len(first.args) < FAMILY or len(strands) > 1:
            return None
        whole = self._add_indices(strands[0], scope, kind)._replace(shape=first.shape)
        if kind in _EXTREMES.values():
            return whole
        is_plain = len(whole.args) == 2 and whole.args[1].op is Op.RANGE and whole.args[1].data == 1
        is_in_order = all(
            len(own := new_indices(self.columns(node.args), [])) == 1
            and (affine(own[0], list(range(len(node.args)))) or (0,))[0] == 1
            for node in nodes
        )
        return whole if is_plain and is_in_order and _is_increasing(whole) else None


def _split_off_bounds(strand: Strand[Expr]) -> list[Strand[Expr]]:
    """Part the lines αᵢⱼ ≥ 0 for a whole family from any line Σⱼ αᵢⱼ ≥ 0, which is like them."""
    alone = [k for k, line in enumerate(strand.terms) if line.args[0].op is Op.SYMBOL]
    members = {strand.terms[k].args[0] for k in alone}
    if not 0 < len(alone) < len(strand.terms) or len(set(strand.owners)) > 1:
        return [strand]
    if len(members) < len(strand.terms[alone[0]].args[0].data.members):
        return [strand]
    rest = sorted(set(range(len(strand.terms))).difference(alone))
    few = [strand.part([k], False) for k in rest]
    return [strand.part(alone, True), *(few if len(rest) < FAMILY else [strand.part(rest, True)])]


def _split_off_ends(strand: Strand[Expr]) -> list[Strand[Expr]]:
    """Split off the first and last term of a chain, which have fewer neighbours than the rest."""
    sizes = [sum(1 for _ in walk(term)) for term in strand.terms]
    ((usual, count),) = Counter(sizes).most_common(1)
    if len(sizes) - count > 2:
        return [strand]
    ends = (strand.part([k], False) for k, size in enumerate(sizes) if size != usual)
    return [strand.part([k for k, size in enumerate(sizes) if size == usual], True), *ends]


def _merge_sums(terms: tuple[Expr, ...]) -> tuple[Expr, ...]:
    """Rewrite Σᵢ aᵢ + Σᵢ bᵢ as Σᵢ (aᵢ + bᵢ), for vectors and matrices."""
    groups: dict[object, list[Expr]] = {}
    for place, term in enumerate(terms):
        scalar, array = sy.apart(term)
        is_sum = array.op is Op.OVER and array.data.kind == "sum"
        groups.setdefault((scalar, array.data, array.args[1:]) if is_sum else place, []).append(
            term
        )
    merged = []
    for first, *rest in groups.values():
        scalar, array = sy.apart(first)
        if rest:
            scalars, bodies = zip(
                *(sy.apart(sy.apart(t)[1].args[0]) for t in (first, *rest)), strict=True
            )
            if len(set(scalars)) == 1:
                body = sy.times(scalars[0], sy.add(*bodies))
            else:
                body = sy.add(*map(sy.times, scalars, bodies))
            first = sy.times(scalar, array._replace(args=(body, *array.args[1:])))
        merged.append(first)
    return tuple(merged)


def _is_increasing(stack: Expr) -> bool:
    """Return whether every subscript in the body increases with the stack's index."""
    keys = (node.data for node in walk(stack.args[0]) if node.op is Op.INDEX)
    return all(key.slope > 0 for key in keys if key.number in stack.data.indices)


def _reading_order(scope: Scope, columns: Sequence[Column]) -> list[int]:
    """Return the indices in the order in which they first appear in the body."""

    def place(number: int) -> int:
        return next((k for k, each in enumerate(columns) if affine(each, scope[number])), -1)

    return sorted(scope, key=place)


def _has_arbitrary_set(node: Expr) -> bool:
    """Return whether the formula needs an irregular set of numbers, other than a graph's edges."""
    sets = [each.data.members[()] for each in walk(node) if each.op is Op.AMONG]
    has_edges = any(
        each.op in (Op.SYMBOL, Op.ENTRY) and sum(arg.op is Op.INDEX for arg in each.args) > 1
        for each in walk(node)
    )
    return not has_edges and any(all(isinstance(k, int) for k in each[0]) for each in sets)
