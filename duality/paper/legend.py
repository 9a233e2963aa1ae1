"""Choose the printed symbol for each leaf of an expression, and describe it for the reader.

A *family* is a set of leaves that share one symbol and differ by subscripts, their *labels*.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.derive.variable_groups import Member
from duality.model.defined_names import DefinedName, printed_as, reserved_by
from duality.model.internals import Leaf, given_name
from duality.model.names import untilded
from duality.model.outer_variables import StandIn
from duality.model.quadratic_forms import Factor
from duality.model.spaces import space_text
from duality.model.symmetry import is_hermitian
from duality.model.trees import Operator, is_identity, literal, nodes
from duality.paper.formula import constructors as sy
from duality.paper.formula.glossary import MOST_LISTED, Glossary
from duality.paper.formula.tree import Expr, Op, Symbol, label
from duality.paper.indexed_data import Datum, Family, FamilyIndex
from duality.paper.indexing import as_matrix
from duality.paper.typeset.notation import numeral, symbol

#: The letters that an unnamed leaf gets, by its role in the expression.
_LETTERS: dict[str, Sequence[str]] = {
    "matrix": "ABGHEFM",
    "form": "PQ",
    "root": "R",
    "operator": "DSL",
    "cost": "cqa",
    "row": "acq",
    "offset": "bdhg",
    "signs": "y",
    "factor": "dae",
    "variable": "xzywsv",
    "matrix variable": "XZYW",
    "scalar": ("theta", "rho", "tau", "kappa"),
}

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


class Legend:
    """The symbols for the leaves of some expressions. Unnamed leaves get unused letters.

    `meanings` describes, by id, the leaves that the derivation introduced. The caller sets `place`
    to the part of the model being written, so that unnamed data is defined as "data in" that part.
    """

    def __init__(
        self, roots: Sequence[cp.Expression], roster: FamilyIndex, meanings: Mapping[int, str]
    ) -> None:
        self._roster, self._meanings = roster, meanings
        self.place = ""
        self._families: dict[Hashable, list[tuple[cp.Expression, Member]]] = {}
        names = []
        for leaf in (node for node in nodes(*roots) if isinstance(node, Leaf)):
            member = roster.member(leaf)
            if member is not None:
                self._families.setdefault(_family(member), []).append((leaf, member))
            names.append(_name(leaf, member))
        taken = [*filter(None, dict.fromkeys(names))]
        self.glossary = Glossary([*taken, *map(untilded, taken)], roster.base, reserved_by(names))
        self._symbols: dict[Hashable, Symbol] = {}
        self._printed: set[str] = set()
        self._alike: dict[Hashable, list[Symbol]] = {}
        self._known: dict[Hashable, list[tuple[Any, Expr]]] = {}

    def __call__(self, leaf: cp.Expression, role: str, meaning: str = "") -> Expr:
        """Return the leaf's formula. If it needs a letter, its `role` decides which."""
        shape, member = as_matrix(leaf.shape), self._roster.member(leaf)
        if member is not None:
            named = self._symbols.get(_family(member)) or self._family_symbol(leaf, member, role)
            return Expr(Op.SYMBOL, tuple(map(label, member.labels)), shape, named)
        if isinstance(leaf, cp.Constant) and (known := self._recognize_constant(leaf)) is not None:
            return known
        if id(leaf) not in self._symbols:
            self._symbols[id(leaf)] = self._introduce({(): leaf}, given_name(leaf), role, meaning)
        found = Expr(Op.SYMBOL, (), shape, self._symbols[id(leaf)])
        if isinstance(leaf, cp.Constant):
            self._record_constant(leaf, found)
        return found

    def _family_symbol(self, first: cp.Expression, member: Member, role: str) -> Symbol:
        fellows = self._families.get(_family(member), [(first, member)])
        members = {each.labels: leaf for leaf, each in fellows}
        named = self._introduce(members, _name(first, member), role)
        self._symbols[_family(member)] = named
        if member.labels:
            self.glossary.numbered.add(symbol(named.name).text)
        for labels, leaf in members.items():
            if isinstance(leaf, Datum) and leaf.size > 1:
                keys = tuple(map(label, labels))
                self._record_constant(leaf, Expr(Op.SYMBOL, keys, as_matrix(leaf.shape), named))
        return named

    def _introduce(
        self, members: dict[Any, cp.Expression], name: str | None, role: str, meaning: str = ""
    ) -> Symbol:
        leaves, is_family = list(members.values()), () not in members
        first, name = leaves[0], name and printed_as(name)
        # x and x₁, x₂, x₃ may share a letter. Two things that print alike may not.
        printed = name and symbol(name).text + "ᵢ" * len(next(iter(members)))
        is_introduced = not printed or printed in self._printed or id(first) in self._meanings
        meaning, own = meaning or self._meaning(leaves), given_name(first)
        is_function = isinstance(own, DefinedName) and own.is_function
        if isinstance(own, DefinedName):
            meaning, is_introduced = own.meaning, True
        if not name:
            spare = "CFKNW" if first.ndim > 1 else "fgprw"
            name = self.glossary.fresh([*_LETTERS[_role(first, role, is_family)], *spare])
        elif printed in self._printed:
            meaning = (
                f"{meaning} named {name}" if is_function else f"another {meaning} named {name}"
            )
            name = self.glossary.fresh([name])
        self._printed.add(printed or "")
        named = Symbol(
            name,
            meaning,
            members,
            {leaf.shape for leaf in leaves if not (_are_listed(leaves) or is_function)},
            is_introduced,
            is_multiplier=isinstance(first, cp.Variable) and id(first) in self._meanings,
            is_real=not any(leaf.is_complex() for leaf in leaves),
            is_hermitian=all(leaf.ndim == 2 and is_hermitian(leaf) for leaf in leaves),
            is_defined_beside=isinstance(own, DefinedName),
        )
        if is_introduced and not isinstance(own, DefinedName):
            self._tell_apart(named)
        return named

    def _tell_apart(self, named: Symbol) -> None:
        """Number the symbols that have the same description, in the order of reading."""
        meaning = named.meaning
        alike = self._alike.setdefault((meaning, frozenset(named.shapes)), [])
        alike.append(named)
        if len(alike) > 1:
            for k in {0, len(alike) - 1}:
                place = _ORDINALS[k] if k < len(_ORDINALS) else f"number {k + 1}"
                alike[k].meaning = f"{meaning} ({place} of its size)"

    def _meaning(self, leaves: Sequence[cp.Expression]) -> str:
        first = leaves[0]
        if id(first) in self._meanings:
            return self._meanings[id(first)]
        if isinstance(first, Operator):
            return str(first.meaning)
        if isinstance(first, cp.Variable):
            is_list = len(leaves) > 1 and _name(first, self._roster.member(first)) is None
            return f"{space_text(first)}variable" + "s, in the order of their creation" * is_list
        if isinstance(first, cp.Parameter):
            return "outer variable" if isinstance(first, StandIn) else "parameter"
        kind = "sparse data" if sp.issparse(first.value) else "data"
        if _are_listed(leaves) and not given_name(first):
            kind = "the numbers " + ", ".join(numeral(leaf.value.sum()).text for leaf in leaves)
        return f"{kind} in {self.place}" if self.place and not given_name(first) else kind

    def _record_constant(self, leaf: cp.Constant, formula: Expr) -> None:
        key = given_name(leaf), _digest(leaf.value)
        self._known.setdefault(key, []).append((leaf.value, formula))

    def _recognize_constant(self, leaf: cp.Constant) -> Expr | None:
        """Return the formula of a number, an identity or data seen before, or else None.

        An array and its transpose, such as NumPy's A and A.T, share one symbol.
        """
        name, value, shape = given_name(leaf), leaf.value, as_matrix(leaf.shape)
        if not name and not isinstance(leaf, Operator | Factor):
            if leaf.size <= 1 or literal(leaf) is not None:
                number = complex(value.sum()) if leaf.size <= 1 else literal(leaf) or 0.0
                return sy.times(sy.number(number), sy.ones(shape))
            if is_identity(leaf):
                return sy.identity(shape[0])
        for known, formula in self._known.get((name, _digest(value)), ()):
            if _are_equal(known, value):
                return formula
        for known, formula in self._known.get((None, _digest(value.T)), ()) if not name else ():
            if value.ndim == 2 and _are_equal(known, value.T):
                return sy.transpose(formula)
        return None


def _are_listed(leaves: Sequence[cp.Expression]) -> bool:
    """Return whether the leaves are a few short numbers, whose definition then lists them."""
    is_few = isinstance(leaves[0], Datum) and leaves[0].size == 1 and len(leaves) <= MOST_LISTED
    return is_few and all(complex(f"{each.value.sum():.5g}") == each.value.sum() for each in leaves)


def _family(member: Member) -> Hashable:
    return member.family, member.block


def _name(leaf: cp.Expression, member: Member | None) -> str | None:
    if member is not None and isinstance(member.family, Family) and not member.block:
        return member.family.stem
    return given_name(leaf)


def _role(leaf: cp.Expression, role: str, is_family: bool) -> str:
    if isinstance(leaf, Operator):
        return "operator"
    if isinstance(leaf, cp.Variable):
        return "matrix variable" if leaf.ndim > 1 else "variable"
    if leaf.size == 1 and not is_family:
        return "scalar"
    if sum(n > 1 for n in leaf.shape) > 1 and role not in ("form", "root"):
        return "matrix"
    is_signs = role == "factor" and type(leaf) is cp.Constant and np.all(abs(leaf.value) == 1)
    return "signs" if is_signs else role


def _digest(value: Any) -> Hashable:
    """Return a cheap key that is equal for equal arrays."""
    if sp.issparse(value):
        return value.shape, value.count_nonzero(), round(float(abs(value).sum()), 6)
    return value.shape, tuple(value.flat[:: max(value.size // 8, 1)])


def _are_equal(left: Any, right: Any) -> bool:
    if left is right:
        return True
    return not (left != right).nnz if sp.issparse(left) else np.array_equal(left, right)


def shape_text(shapes: Iterable[tuple[int, ...]]) -> str:
    """Describe the shapes of a symbol's members, as in "3 × 4" or "scalar"."""
    texts = [" × ".join(map(str, shape)) if shape else "scalar" for shape in sorted(shapes)]
    return " to ".join(dict.fromkeys(texts[:1] + texts[-1:]))
