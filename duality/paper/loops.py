"""Finding a model's loops: the like constraints and terms, and the labels that tell them apart.

It changes no value. Unnamed data that varies along a loop becomes a family, and each constraint and
atom gets a place, from which its dual variables take their labels.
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
from duality.paper.indexed_data import Datum, Family, Roster
from duality.paper.indexing import picked_by, rectangle

#: Fewer rows or terms than this, with only plain numbers in them, read better as they are.
_WORTH_A_LETTER = 6
_LISTS = (Hstack, Vstack, cp.maximum, cp.minimum)
Node: TypeAlias = cp.Expression | cp.Constraint


class Loops(Aligner[Node]):
    """Labels the trees of one model. `places` has the labelled constraints and atoms, by id."""

    def __init__(self, roster: Roster) -> None:
        super().__init__()
        self._roster = roster
        self.places: dict[int, Member] = {}
        self._symbols: dict[int, str | None] = {}
        self._keys: dict[int, tuple[Label | None, ...] | None] = {}
        self._data: dict[Hashable, Family] = {}

    def objective(self, root: cp.Expression) -> cp.Expression:
        """The objective, labelled."""
        return self._visit([root], [()])[0]

    def constraints(self, written: Sequence[Node], symbols: Sequence[str | None]) -> list[Node]:
        """The constraints, labelled. `symbols` has the user's name for each one's multiplier."""
        self._symbols = dict(zip(map(id, written), symbols, strict=True))
        kinds: dict[int, list[int]] = {}
        for place, constraint in enumerate(written):
            kinds.setdefault(self.outline(constraint), []).append(place)
        found: dict[int, Node] = {}
        for places in kinds.values():
            like = [written[k] for k in places]
            found |= zip(places, self._repeated(like, [()] * len(like)), strict=True)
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
        if (keys := self._picked(node)) is not None:
            return "pick", tuple(map(type, keys))
        return type(node), node.ndim, () if is_linear_atom(node) else atom_data(node)

    def args(self, node: Node) -> Sequence[Node]:
        return list(node.args)

    def labels(self, node: Node) -> Sequence[Label]:
        if isinstance(node, cp.Constraint):
            member = self._roster.multiplier(self._symbols.get(id(node)))
        elif node.args:
            return [key for key in self._picked(node) or () if key is not None]
        else:
            member = self._roster.member(node)
        return member.labels if member else ()

    def is_sum(self, node: Node) -> bool:
        is_list = isinstance(node, _LISTS) and len(node.args) >= FAMILY
        return is_list or isinstance(node, cp.AddExpression)

    def _picked(self, node: Node) -> tuple[Label | None, ...] | None:
        """The labels of the rows and the columns that it picks, with None for all of them."""
        if isinstance(node, index | special_index) and id(node) not in self._keys:
            found = rectangle(picked_by(node), node.args[0].shape)
            self._keys[id(node)] = found and tuple(None if k == ALL else k.data for k in found[:2])
        return self._keys.get(id(node))

    def _repeated(self, like: Sequence[Node], outer: Sequence[Labels]) -> list[Node]:
        """Like trees, which the `outer` labels do not tell apart."""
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
            part = self._repeated([like[k] for k in chosen], [outer[k] for k in chosen])
            found |= zip(chosen, part, strict=True)
        return [found[k] for k in range(len(like))]

    def _is_typed_out(self, like: Sequence[Node]) -> bool:
        """Whether they are the few rows or terms of a textbook's LP, and no loop made them."""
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
        """Like trees, of which each has its own labels."""
        is_shared = len(like) > 1 and all(node is like[0] for node in like)
        if is_shared and not isinstance(like[0], cp.Constraint):
            return self._visit(like[:1], [()]) * len(like)
        if any(map(self.is_sum, like)):
            return self._sums(like, labels)
        if not like[0].args:
            return self._leaves(like, labels)
        args = zip(*(node.args for node in like), strict=True)
        rebuilt = zip(*(self._visit(each, labels) for each in args), strict=True)
        return self._placed([*map(_rebuilt, like, rebuilt)], labels)

    def _sums(self, like: Sequence[Node], labels: Sequence[Labels]) -> list[Node]:
        terms = [list(self.terms(node)) for node in like]
        for strand in self.strands(terms):
            visit = self._repeated if strand.is_repeated else self._visit
            found = visit(strand.terms, [labels[k] for k in strand.owners])
            for owner, place, term in zip(strand.owners, strand.places, found, strict=True):
                terms[owner][place] = term
        pairs = zip(like, terms, strict=True)
        return self._placed([_rebuilt(n, t) if self.is_sum(n) else t[0] for n, t in pairs], labels)

    def _placed(self, like: list[Node], labels: Sequence[Labels]) -> list[Node]:
        if len(like) > 1 and (isinstance(like[0], cp.Constraint) or not is_linear_atom(like[0])):
            family, ids = Family(), [*map(id, like)]
            labels = _fewest(labels, ids) if len(set(ids)) < len(ids) else labels
            for node, own in zip(like, labels, strict=True):
                self.places.setdefault(id(node), Member(family, own))
        return like

    def _leaves(self, like: Sequence[Node], labels: Sequence[Labels]) -> list[Node]:
        if len(like) == 1 or not _is_data(like[0]):
            return list(like)
        values = [_fingerprint(leaf) for leaf in like]
        if len(set(values)) == 1:
            return list(like)
        labels = _fewest(labels, values)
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
    """Whether they are affine, and their only data are short numbers that differ between them."""
    trees = [nodes(*node.args) if isinstance(node, cp.Constraint) else nodes(node) for node in like]
    others = (node for tree in trees for node in tree if not isinstance(node, cp.Variable))
    if not all(is_linear_atom(n) if n.args else _is_short_number(n) for n in others):
        return False
    return len({tuple(_fingerprint(n) for n in tree if _is_data(n)) for tree in trees}) > 1


def _is_short_number(leaf: cp.Expression) -> bool:
    number = leaf.value.sum() if _is_data(leaf) and leaf.size == 1 else None
    return number is not None and complex(f"{number:.4g}") == number


def _fewest(labels: Sequence[Labels], things: Sequence[Hashable]) -> Sequence[Labels]:
    """The labels, cut down to those that the things depend on."""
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
