"""Convex functions that a paper writes out, and that CVXPY can only model with cones.

A rule gives a solver the cones, and marks them with `epigraph`. The printed dual has these atoms in
their place. They have a value and a curvature, and no conic form.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy.special import logsumexp

from duality.model.arrays import Array
from duality.model.atom_domains import hermitian_part
from duality.model.internals import NumericAtom, Shape


class Epigraph(NamedTuple):
    """The meaning of some cones: `variable` >= `value`.

    `domain` has the constraints that must still be stated when that inequality replaces the cones.
    """

    variable: cp.Variable
    value: cp.Expression
    domain: Sequence[cp.Constraint] = ()


def epigraph(meaning: Epigraph, *cones: cp.Constraint) -> list[cp.Constraint]:
    """Mark the cones with their joint meaning, and return them."""
    for cone in cones:
        cone.epigraph = meaning
    return list(cones)


def epigraph_of(cone: cp.Constraint) -> Epigraph | None:
    """Return the mark that `epigraph` left on a cone, if any."""
    return getattr(cone, "epigraph", None)


class ExpPerspective(NumericAtom):
    """w exp(z/w), entry by entry, for arguments (z, w)."""

    def shape_from_args(self) -> Shape:
        return tuple(self.args[0].shape)

    def numeric(self, values: Sequence[Array]) -> Array:
        z, w = values
        return np.asarray(w * np.exp(z / w))


class PowerPerspective(NumericAtom):
    """z^q w^(1 − q), entry by entry, for nonnegative arguments (z, w) and q > 1."""

    def __init__(self, z: cp.Expression, w: cp.Expression, q: float) -> None:
        self.q = q
        super().__init__(z, w)

    def get_data(self) -> list[float]:
        return [self.q]

    def shape_from_args(self) -> Shape:
        return tuple(np.broadcast_shapes(*(arg.shape for arg in self.args)))

    def is_incr(self, idx: int) -> bool:
        return idx == 0

    def numeric(self, values: Sequence[Array]) -> Array:
        z, w = values
        return np.asarray(z**self.q * w ** (1 - self.q))


class SoftMaximum(NumericAtom):
    """w log Σ q exp(z/w), for arguments (z, w, q) with a scalar w and a constant q."""

    def numeric(self, values: Sequence[Array]) -> Array:
        z, w, q = values
        return np.asarray(w * logsumexp(z / w, b=q))


class TraceExp(NumericAtom):
    """w tr exp(Z/w), for arguments (Z, w)."""

    def numeric(self, values: Sequence[Array]) -> Array:
        z, w = values
        return np.asarray(w * np.exp(np.linalg.eigvalsh(hermitian_part(z)) / w).sum())


class LogTraceExp(NumericAtom):
    """w log tr exp(Z/w), for arguments (Z, w)."""

    def numeric(self, values: Sequence[Array]) -> Array:
        z, w = values
        return np.asarray(w * logsumexp(np.linalg.eigvalsh(hermitian_part(z)) / w))


class NegativeTraceRoot(NumericAtom):
    """−√w tr Z^(1/2), for arguments (Z, w)."""

    def numeric(self, values: Sequence[Array]) -> Array:
        z, w = values
        return np.asarray(-np.sqrt(w * np.linalg.eigvalsh(hermitian_part(z))).sum())


class PseudoInverseForm(NumericAtom):
    """zᴴP†z for arguments (z, P), where P is PSD and has z in its range."""

    def numeric(self, values: Sequence[Array]) -> Array:
        z, matrix = values
        return np.asarray(np.real(np.vdot(z, np.linalg.pinv(matrix) @ z)))
