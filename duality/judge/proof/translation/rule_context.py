"""What the rule for an atom may ask of the translator that calls it."""

from collections.abc import Callable
from typing import Any, Protocol

import cvxpy as cp
from flint import fmpq

from duality.judge.proof.translation.builder import Builder
from duality.model.arrays import Array


class RuleContext(Protocol):
    """The part of `translator.Translator` that rules use. That class documents each member."""

    builder: Builder
    read: Callable[[float], fmpq]
    lifts: bool
    version: int

    def __call__(self, root: cp.Expression) -> Array: ...

    def constants(self, value: Any) -> Array: ...

    def is_sparse(self, node: cp.Expression) -> bool: ...

    def entries(self, node: cp.Expression) -> list[tuple[int, int, fmpq]]: ...
