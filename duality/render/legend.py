"""Symbols for the leaves of expressions, and the legend that explains them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model.internals import Shape, given_name
from duality.model.names import fresh_names
from duality.model.spaces import is_self_adjoint, pattern
from duality.model.trees import Operator
from duality.render.notation import Binding, Math, form, numeral, symbol

#: The letters that unnamed data gets, by the part that it plays.
_LETTERS = {
    "matrix": "ABGHEFM",
    "form": "PQ",
    "root": "R",
    "operator": "D",
    "cost": "caq",
    "offset": "bdhg",
    "signs": "y",
    "factor": "dae",
    "variable": "xzts",
    "scalar": ("theta", "rho", "tau", "kappa"),
}


@dataclass(frozen=True)
class Entry:
    """One line of the legend."""

    symbol: Math
    shape: str
    meaning: str


def shape_text(shape: Shape) -> str:
    """A shape in words, such as 3 × 4 or scalar."""
    return " × ".join(map(str, shape)) if shape else "scalar"


class Legend:
    """The symbols that have been printed. Unnamed data gets a letter that is not `taken`."""

    def __init__(self, taken: set[str]) -> None:
        self._taken = set(taken)
        self._pools: dict[str, Iterator[str]] = {}
        self._known: dict[int, tuple[cp.Expression, Math]] = {}
        self._unnamed: dict[Shape, list[tuple[Any, Math]]] = {}
        self._entries: dict[tuple[str, str], Entry] = {}
        self._invented: list[Entry] = []
        self.meanings: dict[int, str] = {}

    @property
    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    @property
    def invented(self) -> list[Entry]:
        """The entries for data and parameters that the user did not name."""
        return self._invented

    def symbol(self, leaf: cp.Expression, role: str = "offset", meaning: str = "") -> Math:
        """The leaf's symbol, chosen by its `role` in the formula when it is first met."""
        if id(leaf) not in self._known:
            self._known[id(leaf)] = (leaf, self._choose(leaf, role, meaning))
        return self._known[id(leaf)][1]

    def _choose(self, leaf: cp.Expression, role: str, meaning: str) -> Math:
        name = given_name(leaf)
        if name is None and isinstance(leaf, cp.Constant):
            if leaf.size == 1:
                return numeral(complex(leaf.value.sum()))
            if (known := self._recognize(leaf.value)) is not None:
                return known
        chosen = symbol(name or self._letter(leaf, role))
        if name is None and isinstance(leaf, cp.Constant):
            self._unnamed.setdefault(leaf.shape, []).append((leaf.value, chosen))
        meaning = meaning or self.meanings.get(id(leaf)) or _kind(leaf)
        entry = Entry(chosen, shape_text(leaf.shape), meaning)
        self._entries.setdefault((chosen.text, entry.shape), entry)
        if name is None:
            self._invented.append(entry)
        return chosen

    def _recognize(self, value: Any) -> Math | None:
        """The identity, or data that has a symbol already: NumPy's A and A.T are one matrix."""
        is_square = value.ndim == 2 and value.shape[0] == value.shape[1]
        if is_square and np.all(value.diagonal() == 1) and (value != 0).sum() == value.shape[0]:
            return Math("I", "I")
        for known, chosen in self._unnamed.get(value.shape, ()):
            if _equal(known, value):
                return chosen
        for known, chosen in self._unnamed.get(value.shape[::-1], ()):
            if value.ndim == 2 and _equal(known.T, value):
                return form("#ᵀ", r"#^\top", chosen, binding=Binding.POWER)
        return None

    def _letter(self, leaf: cp.Expression, role: str) -> str:
        if isinstance(leaf, Operator):
            role = "operator"
        elif isinstance(leaf, cp.Variable):
            role = "variable"
        elif leaf.size == 1:
            role = "scalar"
        elif leaf.ndim > 1 and role not in ("form", "root"):
            role = "matrix"
        elif role == "factor" and isinstance(leaf, cp.Constant) and np.all(abs(leaf.value) == 1):
            role = "signs"
        return next(self._pools.setdefault(role, fresh_names(_LETTERS[role], self._taken)))


def _equal(left: Any, right: Any) -> bool:
    if sp.issparse(left) != sp.issparse(right):
        return False
    return not (left != right).nnz if sp.issparse(left) else np.array_equal(left, right)


def _kind(leaf: cp.Expression) -> str:
    if isinstance(leaf, Operator):
        return leaf.meaning
    if isinstance(leaf, cp.Constant):
        return "sparse data" if sp.issparse(leaf.value) else "data"
    if isinstance(leaf, cp.Parameter):
        return "parameter"
    return f"{space_text(leaf)}variable"


def space_text(variable: cp.Variable) -> str:
    """A word for the variable's space and a blank, or nothing for plain real entries."""
    if is_self_adjoint(variable):
        return "Hermitian " if variable.is_complex() else "symmetric "
    if pattern(variable) is not None:
        return "diagonal " if variable.attributes["diag"] else "sparse "
    if variable.is_complex():
        return "imaginary " if variable.attributes["imag"] else "complex "
    return ""
