"""Find the loops that wrote a model, so that its dual variables can be printed with indices.

Constraints or terms are *alike* if they differ only in subscripts (*labels*) and unnamed data; see
`formula/alignment.py`. Unnamed data that varies along a loop becomes one indexed symbol, a
*family*. Each constraint and atom in a loop gets a *place*: a family and labels, which its dual
variables inherit. No value changes.
"""

import itertools
from collections.abc import Hashable, Sequence
from typing import TypeAlias

import cvxpy as cp
import scipy.sparse as sp

from duality.derive.variable_groups import Member
from duality.model.internals import (
    Hstack,
    Vstack,
    constraint_with_args,
    given_name,
    index,
    special_index,
    with_args,
)
from duality.model.quadratic_forms import Gram
from duality.model.trees import Operator, Transposed, atom_data, is_linear_atom, nodes
from duality.paper.formula.alignment import (
    FAMILY,
    Aligner,
    Column,
    counted,
    distinguish,
    new_indices,
)
from duality.paper.formula.tree import ALL, Label, Labels
from duality.paper.indexed_data import Datum, Family, FamilyIndex
from duality.paper.indexing import picked_by, rectangle

#: Fewer rows or terms than this, with only plain numbers in them, read better as they are.
_WORTH_A_LETTER = 6
_LISTS = (Hstack, Vstack, cp.maximum, cp.minimum)
Node: TypeAlias = cp.Expression | cp.Constraint


class Loops(Aligner[Node]):
    """Labels the expressions of one model. `places` holds the result for each node, by id."""

    def __init__(self, roster: FamilyIndex) -> None:
        super().__init__()
        self._roster = roster
        self.places: dict[int, Member] = {}
        self._symbols: dict[int, str | None] = {}
        self._keys: dict[int, tuple[Label | None, ...] | None] = {}
        self._data: dict[Hashable, Family] = {}

    def objective(self, root: cp.Expression) -> cp.Expression:
        """Label the loops in the objective, and return it with their data as families."""
        return self._visit([root], [()])[0]

    def constraints(self, written: Sequence[Node], symbols: Sequence[str | None]) -> list[Node]:
        """Label the loops in the constraints. `symbols` has the user's name for each multiplier."""
        self._symbols = dict(zip(map(id, written), symbols, strict=True))
        kinds: dict[int, list[int]] = {}
        for place, constraint in enumerate(written):
            kinds.setdefault(self.outline(constraint), []).append(place)
        found: dict[int, Node] = {}
        for places in kinds.values():
            like = [written[k] for k in places]
            found |= zip(places, self._label_repeats(like, [()] * len(like)), strict=True)
        return [found[k] for k in range(len(written))]

    def head(self, node: Node) -> object:
        if isinstance(node, cp.Constraint):
            name = self._symbols.get(id(node))
            member = self._roster.multiplier(name)
            return type(node), member.family if member else name
        if not node.args:
            if member := self._roster.member(node):
                return member.family
            return ("data", node.ndim, node.size > 1) if _is_data(node) else _identity(node)
        if (keys := self._index_labels(node)) is not None:
            return "pick", tuple(map(type, keys))
        return type(node), node.ndim, () if is_linear_atom(node) else atom_data(node)

    def args(self, node: Node) -> Sequence[Node]:
        return list(node.args)

    def labels(self, node: Node) -> Sequence[Label]:
        if isinstance(node, cp.Constraint):
            member = self._roster.multiplier(self._symbols.get(id(node)))
        elif node.args:
            return [key for key in self._index_labels(node) or () if key is not None]
        else:
            member = self._roster.member(node)
        return member.labels if member else ()

    def is_sum(self, node: Node) -> bool:
        is_list = isinstance(node, _LISTS) and len(node.args) >= FAMILY
        return is_list or isinstance(node, cp.AddExpression)

    def _index_labels(self, node: Node) -> tuple[Label | None, ...] | None:
        """Return the labels of the rows and columns that an atom selects, with None for all."""
        if isinstance(node, index | special_index) and id(node) not in self._keys:
            found = rectangle(picked_by(node), node.args[0].shape)
            self._keys[id(node)] = found and tuple(None if k == ALL else k.data for k in found[:2])
        return self._keys.get(id(node))

    def _label_repeats(self, like: Sequence[Node], outer: Sequence[Labels]) -> list[Node]:
        """Label like trees that the `outer` labels do not distinguish."""
        known = [list(each) for each in zip(*outer, strict=True)]
        if len(like) < FAMILY or self._is_typed_out(like):
            return [self._visit([node], [own])[0] for node, own in zip(like, outer, strict=True)]
        columns = [*known, *self._own_labels(like, known)]
        labels = list(zip(*columns, strict=True)) or [()] * len(like)
        if distinguish(columns, len(like)):
            return self._visit(like, labels)
        turns = counted(labels)
        if not columns or len(set(turns)) >= FAMILY:
            return self._visit(like, [(*own, k) for own, k in zip(labels, turns, strict=True)])
        # Each step of the loop has two of this kind, such as two different bounds.
        found: dict[int, Node] = {}
        for turn in set(turns):
            chosen = [k for k, own in enumerate(turns) if own == turn]
            part = self._label_repeats([like[k] for k in chosen], [outer[k] for k in chosen])
            found |= zip(chosen, part, strict=True)
        return [found[k] for k in range(len(like))]

    def _is_typed_out(self, like: Sequence[Node]) -> bool:
        """Return whether these look like the few rows or terms of a textbook LP, and not a loop."""
        if len(like) >= _WORTH_A_LETTER or not _has_plain_numbers(like):
            return False
        return not isinstance(like[0], cp.Constraint) or len(self._own_labels(like, [])) != 1

    def _own_labels(self, like: Sequence[Node], known: Sequence[Column]) -> list[Column]:
        if isinstance(like[0], cp.Constraint) and self.labels(like[0]):
            return [list(each) for each in zip(*map(self.labels, like), strict=True)]
        found = new_indices(self.columns(like), known)
        # The edge of pⱼ − pᵢ is (i, j).
        is_backward = len(found) == 2 and all(
            isinstance(i, int) and isinstance(j, int) and i > j for i, j in zip(*found, strict=True)
        )
        return found[::-1] if is_backward else found

    def _visit(self, like: Sequence[Node], labels: Sequence[Labels]) -> list[Node]:
        """Rebuild like trees whose `labels` are already known."""
        is_shared = len(like) > 1 and all(node is like[0] for node in like)
        if is_shared and not isinstance(like[0], cp.Constraint):
            return self._visit(like[:1], [()]) * len(like)
        if any(map(self.is_sum, like)):
            return self._visit_sums(like, labels)
        if not like[0].args:
            return self._visit_leaves(like, labels)
        args = zip(*(node.args for node in like), strict=True)
        rebuilt = zip(*(self._visit(each, labels) for each in args), strict=True)
        return self._record_places([*map(_rebuilt, like, rebuilt)], labels)

    def _visit_sums(self, like: Sequence[Node], labels: Sequence[Labels]) -> list[Node]:
        terms = [list(self.terms(node)) for node in like]
        for strand in self.strands(terms):
            visit = self._label_repeats if strand.is_repeated else self._visit
            found = visit(strand.terms, [labels[k] for k in strand.owners])
            for owner, place, term in zip(strand.owners, strand.places, found, strict=True):
                terms[owner][place] = term
        pairs = zip(like, terms, strict=True)
        return self._record_places(
            [_rebuilt(n, t) if self.is_sum(n) else t[0] for n, t in pairs], labels
        )

    def _record_places(self, like: list[Node], labels: Sequence[Labels]) -> list[Node]:
        if len(like) > 1 and (isinstance(like[0], cp.Constraint) or not is_linear_atom(like[0])):
            family, ids = Family(), [*map(id, like)]
            labels = _minimal_labels(labels, ids) if len(set(ids)) < len(ids) else labels
            for node, own in zip(like, labels, strict=True):
                self.places.setdefault(id(node), Member(family, own))
        return like

    def _visit_leaves(self, like: Sequence[Node], labels: Sequence[Labels]) -> list[Node]:
        if len(like) == 1 or not _is_data(like[0]):
            return list(like)
        values = [_fingerprint(leaf) for leaf in like]
        if len(set(values)) == 1:
            return list(like)
        labels = _minimal_labels(labels, values)
        family = self._data.setdefault(frozenset(zip(labels, values, strict=True)), Family())
        data: dict[Labels, Datum] = {}
        for leaf, own in zip(like, labels, strict=True):
            if own not in data:
                data[own] = Datum(leaf.value, Member(family, own))
        return [data[own] for own in labels]


def _is_data(leaf: cp.Expression) -> bool:
    return type(leaf) is cp.Constant and not given_name(leaf)


def _identity(leaf: cp.Expression) -> object:
    if isinstance(leaf, Operator | Transposed):
        return type(leaf), leaf.shape
    return given_name(leaf) or id(leaf)


def _fingerprint(leaf: cp.Constant) -> Hashable:
    value = sp.csr_array(leaf.value) if sp.issparse(leaf.value) else leaf.value
    arrays = (value.data, value.indices, value.indptr) if sp.issparse(value) else (value,)
    return value.shape, *(each.tobytes() for each in arrays)


def _has_plain_numbers(like: Sequence[Node]) -> bool:
    """Return whether the trees are affine, with only short numbers as data, which differ."""
    trees = [nodes(*node.args) if isinstance(node, cp.Constraint) else nodes(node) for node in like]
    others = (node for tree in trees for node in tree if not isinstance(node, cp.Variable))
    if not all(is_linear_atom(n) if n.args else _is_short_number(n) for n in others):
        return False
    return len({tuple(_fingerprint(n) for n in tree if _is_data(n)) for tree in trees}) > 1


def _is_short_number(leaf: cp.Expression) -> bool:
    number = leaf.value.sum() if _is_data(leaf) and leaf.size == 1 else None
    return number is not None and complex(f"{number:.4g}") == number


def _minimal_labels(labels: Sequence[Labels], things: Sequence[Hashable]) -> Sequence[Labels]:
    """Keep only the fewest positions of the labels that still determine `things`."""
    for count in range(1, len(labels[0])):
        for chosen in itertools.combinations(range(len(labels[0])), count):
            fewer = [tuple(own[k] for k in chosen) for own in labels]
            if len(set(fewer)) == len(set(zip(fewer, things, strict=True))):
                return fewer
    return labels


def _rebuilt(node: Node, args: Sequence[Node]) -> Node:
    if all(new is old for new, old in zip(args, node.args, strict=True)):
        return node
    if isinstance(node, cp.Constraint):
        return constraint_with_args(node, args)
    return Gram(*args) if isinstance(node, Gram) else with_args(node, args)
