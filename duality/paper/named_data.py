"""Give a model's unnamed data and parameters the names that they have in the user's code."""

from collections.abc import Hashable, Sequence
from typing import Any

import cvxpy as cp
import scipy.sparse as sp

from duality.derive.variable_groups import Member
from duality.model import algebra as al
from duality.model.code_names import CodeNames
from duality.model.internals import given_name, named_copy, with_args
from duality.model.names import is_taken, names_in
from duality.model.quadratic_forms import Gram
from duality.model.symmetry import transposed
from duality.model.trees import Substitution, is_identity, literal, nodes
from duality.paper.indexed_data import Datum, Family


class NamedData(Substitution):
    """Replaces leaves by named ones of the same value, once loops have their families of data."""

    def __init__(self, names: CodeNames, roots: Sequence[cp.Expression]) -> None:
        super().__init__((), lambda n, args: Gram(*args) if type(n) is Gram else with_args(n, args))
        self._names, self._taken = names, names_in(*roots)
        self._constants: dict[str, cp.Constant] = {}
        members: dict[Hashable, dict[Any, Any]] = {}
        for leaf in (node for node in nodes(*roots) if isinstance(node, Datum)):
            members.setdefault(leaf.member.family, {})[leaf.member.labels] = leaf.value
        found = ((family, self._free(names.of_family(own))) for family, own in members.items())
        self._families = {family: Family(name) for family, name in found if name}

    @property
    def has_families(self) -> bool:
        """Whether some subscripts are now the user's own, which count from 0."""
        return bool(self._families)

    def _free(self, name: str | None) -> str | None:
        return None if name is None or is_taken(name, self._taken) else name

    def visit(self, node: cp.Expression) -> cp.Expression:
        if node.args or given_name(node):
            return super().visit(node)
        if isinstance(node, cp.Parameter) and (name := self._free(self._names.of(node))):
            return named_copy(node, name)
        if isinstance(node, Datum) and (family := self._families.get(node.member.family)):
            return Datum(node.value, Member(family, node.member.labels), family.stem)
        is_data = type(node) is cp.Constant and not is_identity(node)
        if not is_data or (node.size > 1 and literal(node) is not None):
            return node
        if (found := self._names.of_value(node.value)) is None or not self._free(found[0]):
            return node
        name, sign, is_turned = found
        if name not in self._constants:
            value = sign * (node.value.T if is_turned else node.value)
            self._constants[name] = cp.Constant(
                value if sp.issparse(value) else value.squeeze(), name
            )
        named = transposed(self._constants[name]) if is_turned else self._constants[name]
        return al.scale(sign, al.fit(named, node.shape))
