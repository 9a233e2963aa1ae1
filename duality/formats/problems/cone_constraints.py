"""The cones of MathOptFormat, CBF and MPS files, as CVXPY constraints.

A cone is a list of affine entries e. Cones of the kinds in `_STACKED` that have one size become one
constraint, with a row for each.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.formats.problems.named_program import Affine, Cone, ProgramError, Row
from duality.model.arrays import Array
from duality.model.names import name_entries

#: Given positions in a cone, returns those entries: a row for each position, and a column for each
#: cone. A single position gives a vector.
_Entries = Callable[[int | slice | Array], cp.Expression]
_Rule = Callable[[_Entries, int, Array], cp.Constraint]


def matrix_of(rows: Sequence[Row | Affine], width: int) -> sp.csr_array:
    """Return the linear terms of the rows as a matrix."""
    i = np.repeat(np.arange(len(rows)), [len(row.linear) for row in rows])
    j = np.array([column for row in rows for column in row.linear], int)
    values = np.array([value for row in rows for value in row.linear.values()], float)
    return sp.csr_array((values, (i, j)), shape=(len(rows), width))


def _rotated(e: _Entries, size: int, exponents: Array) -> cp.Constraint:
    """2tu >= ‖z‖² with t, u >= 0 is ‖(t − u/2, z)‖ <= t + u/2, which has no rounded √2."""
    return cp.SOC(e(0) + e(1) / 2, cp.vstack([e(slice(1)) - e(slice(1, 2)) / 2, e(slice(2, size))]))


def _power(e: _Entries, size: int, exponents: Array, scales: Array) -> cp.Constraint:
    """‖z‖ <= Π (uᵢ/scalesᵢ)^exponentsᵢ, where u is the first entries and z the rest."""
    k = len(exponents)
    if (k, size) == (2, 3):
        return cp.PowCone3D(e(0) / scales[0], e(1) / scales[1], e(2), exponents[0])
    bases, rest = e(slice(k))[:, 0] / scales, e(slice(k, size))[:, 0]
    return cp.norm2(rest) <= cp.geo_mean(bases, [*exponents], approx=False)


def _symmetric(e: _Entries, size: int, start: int = 0) -> cp.Expression:
    """Return the matrix whose lower triangle, row by row, is the entries from `start` on."""
    n = math.isqrt(2 * (size - start))
    places = np.zeros((n, n), int)
    places[np.tril_indices(n)] = np.arange(start, size)
    return cp.reshape(e(np.maximum(places, places.T).ravel()), (n, n), order="F")


#: The kinds that are stacked. t, u, v and w are single entries, and z is all the rest.
_STACKED: dict[str, _Rule] = {
    # ‖z‖ <= t
    "second-order": lambda e, n, _: cp.SOC(e(0), e(slice(1, n))),
    "rotated": _rotated,
    # v exp(u/v) <= w
    "exponential": lambda e, n, _: cp.ExpCone(e(0), e(1), e(2)),
    # −u exp(v/u − 1) <= w
    "dual exponential": lambda e, n, _: cp.ExpCone(e(0) - e(1), -e(0), e(2)),
    "power": lambda e, n, p: _power(e, n, p, np.ones(len(p))),
    "dual power": lambda e, n, p: _power(e, n, p, p),
}
_SINGLE: dict[str, _Rule] = {
    "semidefinite": lambda e, n, _: _symmetric(e, n) >> 0,
    # ‖z‖ₚ <= t, where p is the one exponent.
    "norm": lambda e, n, p: cp.norm(e(slice(1, n))[:, 0], p[0]) <= e(0),
    # t <= (Π zᵢ)^(1/n)
    "geometric mean": lambda e, n, _: e(0) <= cp.geo_mean(e(slice(1, n))[:, 0]),
    # Σ zᵢ log(zᵢ/yᵢ) <= t, for (t, y, z)
    "relative entropy": lambda e, n, _: (
        cp.sum(cp.rel_entr(e(slice(n // 2 + 1, n)), e(slice(1, n // 2 + 1)))) <= e(0)
    ),
}


def checked_cone(
    name: str, kind: str, entries: list[Affine], exponents: Sequence[float] = ()
) -> Cone:
    """Return the cone, with a power cone's exponents scaled to a sum of 1. Its size must fit."""
    size, least = len(entries), {"rotated": 3, "semidefinite": 1}.get(kind, 2)
    fits = size == 3 if "exponential" in kind else size >= least
    if kind == "semidefinite":
        fits &= math.isqrt(8 * size + 1) ** 2 == 8 * size + 1
    if not fits or (kind == "relative entropy" and size % 2 == 0):
        raise ProgramError(f"{name} has {size} entries, which no {kind} cone has")
    if "power" in kind:
        if not 2 <= len(exponents) < size or min(exponents) <= 0:
            raise ProgramError(f"{name} needs two or more positive exponents, and more entries")
        exponents = [each / math.fsum(exponents) for each in exponents]
    if kind == "norm" and exponents[0] < 1:
        raise ProgramError(f"the norm in {name} needs p >= 1")
    return Cone(name, kind, entries, tuple(exponents))


def cone_constraints(cones: Sequence[Cone], x: cp.Variable) -> Iterator[cp.Constraint]:
    """Yield the constraints for the cones. Each has its cone's name, or names for its rows."""
    groups: dict[object, list[Cone]] = {}
    for place, cone in enumerate(cones):
        size = len(cone.entries)
        is_stacked = cone.kind in _STACKED and (not cone.exponents or size == 3)
        groups.setdefault((cone.kind, size, cone.exponents) if is_stacked else place, []).append(
            cone
        )
    for group in groups.values():
        first, names = group[0], [cone.name for cone in group]
        rule = (_STACKED | _SINGLE)[first.kind]
        constraint = rule(_entries(group, x), len(first.entries), np.array(first.exponents))
        if len(group) == 1:
            yield constraint.set_label(first.name)
        else:
            yield name_entries(constraint.set_label(f"{names[0]} … {names[-1]}"), names)


def _entries(group: Sequence[Cone], x: cp.Variable) -> _Entries:
    entries = [entry for cone in group for entry in cone.entries]
    matrix, constants = matrix_of(entries, x.size), np.array([each.constant for each in entries])
    places = np.arange(len(entries)).reshape(len(group), -1).T

    def at(positions: int | slice | Array) -> cp.Expression:
        picked = places[positions]
        rows = picked.ravel(order="F")
        image = cp.Constant(matrix[rows]) @ x
        image = image + constants[rows] if constants[rows].any() else image
        return image if picked.ndim == 1 else cp.reshape(image, picked.shape, order="F")

    return at
