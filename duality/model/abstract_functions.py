"""The atoms of a convex function that has a name and no formula, and of its conjugate.

An atom's first argument is its *head*: a constant with the function's name. So a function is
printed as data is, and f1, f2, f3 become fᵢ.

These atoms have no value. Only while the guard compares a dual with the problem does a quadratic
stand in for each function. The head's value is the seed of its coefficients:

    f(z) = ½ Σ dᵢ|zᵢ|² + aᵀz + c,        f*(u) = ½ Σ |uᵢ − aᵢ|²/dᵢ − c
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.defined_names import defined
from duality.model.internals import NumericAtom
from duality.model.trees import nodes
from duality.runtime.errors import UnsupportedError

_STANDING_IN = ContextVar("standing_in", default=False)


class NoFormulaError(UnsupportedError):
    """A number was asked for, which depends on a function that has no formula."""


@contextmanager
def standing_in() -> Iterator[None]:
    """Give every abstract function the values of its quadratic, in this thread."""
    token = _STANDING_IN.set(True)
    try:
        yield
    finally:
        _STANDING_IN.reset(token)


def head_of(name: str) -> cp.Constant:
    """Return the head for a function. Two with the same name are the same function."""
    own = defined(name, "a closed, proper, convex function")
    own.is_function = True
    return cp.Constant(float(zlib.crc32(name.encode(errors="replace"))), name=own)


class Quadratic:
    """The function that stands in for a head's, on arguments with the shapes of `like`."""

    def __init__(self, seed: Array, like: Sequence[Array]) -> None:
        rng = np.random.default_rng(int(np.real(seed).item()))
        self._c = rng.normal()
        self._terms = [(rng.uniform(1, 2, np.shape(z)), rng.normal(size=np.shape(z))) for z in like]

    def value(self, args: Sequence[Array]) -> float:
        """f(z)"""
        pairs = zip(self._terms, args, strict=True)
        return self._c + sum(float(np.sum(d * abs(z) ** 2 / 2 + a * z.real)) for (d, a), z in pairs)

    def gradient(self, args: Sequence[Array]) -> list[Array]:
        """∇f(z), with a part for each argument."""
        return [d * z + a for (d, a), z in zip(self._terms, args, strict=True)]

    def conjugate(self, slopes: Sequence[Array]) -> float:
        """f*(u)"""
        pairs = zip(self._terms, slopes, strict=True)
        return sum(float(np.sum(abs(u - a) ** 2 / d)) for (d, a), u in pairs) / 2 - self._c


class AbstractAtom(NumericAtom):
    """An atom of an abstract function. Evaluating or compiling it is refused."""

    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        """Raise the error that says why there is no number."""
        raise NoFormulaError(
            f"{self.args[0].name()} is an abstract function, with no formula, so nothing that "
            "uses it can be solved or evaluated; dualize prints the dual"
        )

    graph_implementation = _grad = refuse

    def numeric(self, values: Sequence[Array]) -> Array:
        if not _STANDING_IN.get():
            self.refuse()
        seed, *args = map(np.asarray, values)
        return np.asarray(self._stand_in(seed, args))

    def _stand_in(self, seed: Array, args: list[Array]) -> Any:
        raise NotImplementedError


class Applied(AbstractAtom):
    """f(z₁, …, zₖ), for arguments (head, z₁, …, zₖ)."""

    def name(self) -> str:
        return f"{self.args[0].name()}({', '.join(arg.name() for arg in self.args[1:])})"

    def _stand_in(self, seed: Array, args: list[Array]) -> Any:
        return Quadratic(seed, args).value(args)


class Conjugated(AbstractAtom):
    """w f*(u₁/w, …, uₖ/w), for arguments (head, w, u₁, …, uₖ). It is convex in w and u jointly."""

    def name(self) -> str:
        head, w, *slopes = (arg.name() for arg in self.args)
        return f"({w}) * {head}*({', '.join(f'({u}) / ({w})' for u in slopes)})"

    def _stand_in(self, seed: Array, args: list[Array]) -> Any:
        w, *slopes = args
        return w * Quadratic(seed, slopes).conjugate([u / w for u in slopes])


def require_formulas(problem: object) -> None:
    """Refuse a CVXPY problem that has an abstract function."""
    if isinstance(problem, cp.Problem):
        sides = (arg for each in problem.constraints for arg in each.args)
        for node in nodes(problem.objective.expr, *sides):
            if isinstance(node, AbstractAtom):
                node.refuse()
