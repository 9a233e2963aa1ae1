"""Group a model's variables and data into indexed families: A1, A2, A3 print as Aᵢ.

A *family* is a set of leaves that share one symbol. Each *member* has *labels*, its subscripts.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from duality.derive.variable_groups import Member, membership
from duality.model.code_names import CodeNames
from duality.model.internals import Leaf, given_name, index, special_index
from duality.model.spaces import space_text
from duality.model.standard_form import Model
from duality.model.trees import nodes
from duality.paper.formula.alignment import FAMILY
from duality.paper.formula.tree import Labels
from duality.paper.typeset.notation import letter


@dataclass(frozen=True, eq=False)
class Family:
    """Leaves that share one symbol.

    `stem` is the common part of their names, or None if unnamed.
    """

    stem: str | None = None


class Datum(cp.Constant):  # type: ignore[misc]
    """The unnamed data of one iteration of a loop. Unlike a plain number, it is never folded."""

    def __init__(self, value: Any, member: Member, name: str | None = None) -> None:
        super().__init__(value, name=name)
        self.member = member


class FamilyIndex:
    """The family and labels of each leaf, and of each named multiplier, that belongs to a family.

    Labels are stored counting from 0, and printed counting from `base`. That is 1 if the user's
    names count from 1, or if nothing in the model shows that the user counts from 0.
    """

    def __init__(self, roots: Sequence[cp.Expression], model: Model | None = None) -> None:
        everything = nodes(*roots)
        listed = _families_by_creation(model.originals, model.code_names) if model else {}
        leaves = [n for n in everything if isinstance(n, Leaf) and id(n) not in listed]
        symbols = [source.symbol for _, source in model.sources] if model else []
        names = [(given_name(leaf), _kind(leaf)) for leaf in leaves]
        found = _families_by_name(
            dict.fromkeys([*names, *((name, "multiplier") for name in symbols)])
        )
        numbers = {k for member in found.values() for k in member.labels if isinstance(k, int)}
        has_picks = any(isinstance(node, index | special_index) for node in everything)
        self.base = int(min(numbers) > 0 if numbers else not has_picks)
        self._named = {key: self._as_stored(member) for key, member in found.items()}
        self._leaves = listed | {
            id(leaf): self._named[key]
            for leaf, key in zip(leaves, names, strict=True)
            if key in self._named
        }

    def count_from_zero(self) -> None:
        """Print labels from 0, unless some of the user's names count from 1."""
        self.base = self.base if self._named else 0

    def _as_stored(self, member: Member) -> Member:
        labels = tuple(k - self.base if isinstance(k, int) else k for k in member.labels)
        return member._replace(labels=labels)

    def member(self, leaf: cp.Expression) -> Member | None:
        """Return the leaf's family and labels, or None."""
        return self._leaves.get(id(leaf)) or membership(leaf)

    def multiplier(self, name: str | None) -> Member | None:
        """Return the family and labels that a multiplier's name implies, or None."""
        return self._named.get((name, "multiplier"))


def _kind(leaf: cp.Expression) -> Hashable:
    return isinstance(leaf, cp.Variable), leaf.ndim


def _families_by_creation(
    originals: Iterable[tuple[cp.Variable, cp.Variable]], names: CodeNames | None
) -> dict[int, Member]:
    """Group variables of one shape with no name, or the same name, in their order of creation."""
    lists: dict[tuple[str | None, Hashable], list[cp.Variable]] = {}
    for original, twin in sorted(originals, key=lambda pair: pair[0].id):
        name = given_name(original) if names is None else names.of(original)
        lists.setdefault((name, (twin.shape, space_text(twin))), []).append(twin)
    members: dict[int, Member] = {}
    for (name, _), twins in lists.items():
        stems = {twin.name().removesuffix(f"_{k}") for k, twin in enumerate(twins, 1)}
        # Variables that the model has already numbered x_1, x_2, … keep those names.
        if len(twins) >= FAMILY and len(stems) > 1:
            family = Family(name)
            members |= {id(twin): Member(family, (k,)) for k, twin in enumerate(twins)}
    return members


_Name = tuple[str | None, Hashable]


def _families_by_name(names: Iterable[_Name]) -> dict[_Name, Member]:
    """Group the names that differ only in their numbers or last words, if there are enough."""
    groups: dict[tuple[str, int, Hashable], dict[_Name, list[str]]] = {}
    for name, kind in names:
        parts = re.fullmatch(r"(\D*?[^\W\d_])[\W_]*(\d.*)|([^\W\d_]+)[\W_]+(\w.*)", name or "")
        if name and parts and not letter(name):
            words = re.findall(r"[^\W_]+", parts[2] or parts[4])
            groups.setdefault((parts[1] or parts[3], len(words), kind), {})[name, kind] = words
    members: dict[_Name, Member] = {}
    for (stem, _, _), group in groups.items():
        labels = _labels(list(group.values()))
        if len(set(labels)) == len(labels) >= FAMILY and labels[0]:
            family = Family(stem)
            members |= {key: Member(family, own) for key, own in zip(group, labels, strict=True)}
    return members


def _labels(names: list[list[str]]) -> list[Labels]:
    """Turn the words of names into labels, as integers where all of them are numerals.

    Two-digit numbers that are not consecutive are read as pairs, as in f_01.
    """
    columns: list[Sequence[int | str]] = []
    for words in zip(*names, strict=True):
        if not all(re.fullmatch("[0-9]{1,9}", word) for word in words):
            columns.append(words)
            continue
        numbers = [int(word) for word in words]
        counts_up = max(numbers) - min(numbers) + 1 == len(set(numbers))
        is_pair = {len(word) for word in words} == {2} and not counts_up
        columns += (
            zip(*(divmod(each, 10) for each in numbers), strict=True) if is_pair else [numbers]
        )
    return list(zip(*columns, strict=True)) or [()]
