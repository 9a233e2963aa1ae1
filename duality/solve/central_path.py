"""The best strictly feasible points among an interior-point method's iterates.

The form has no equations. Started from a point much larger than the solution, the method becomes
feasible long before it is optimal. In its last steps rounding spoils Aᵀz + q = 0 again, so each z
is projected onto those equations, and the last one that stays inside the cones is kept.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from duality.deadline import Deadline
from duality.model.arrays import Array
from duality.solve import geometry
from duality.solve.form import Form

#: The projection in Dikin's norm is dense, and takes forms of up to this many rows × columns.
_MAX_DENSE = 4_000_000


def strict_primals(form: Form, path: Sequence[Array]) -> list[Array]:
    """The strictly feasible x of the path, and at the end the nearest such x to its last."""
    sizes = abs(form.A)

    def is_feasible(x: Array) -> bool:
        terms = sizes @ np.abs(x) + np.abs(form.b)
        return geometry.is_inside(form.cones, form.b - form.A @ x, terms)

    found = sorted(filter(is_feasible, path), key=lambda x: -form.q @ x)
    return [*found, geometry.blended(path[-1], found[-1], is_feasible)] if found else []


def strict_duals(form: Form, path: Sequence[Array], gap: float, deadline: Deadline) -> list[Array]:
    """Strictly feasible z near the path, the best one last. A loss of `gap` does not matter."""
    sizes = abs(form.A.T)

    def is_feasible(z: Array) -> bool:
        scales = geometry.row_scales(form.cones, z)
        is_met = np.abs(form.A.T @ z + form.q) <= 1e-14 * (sizes @ scales + np.abs(form.q))
        return bool(is_met.all()) and geometry.is_inside(form.cones, z, np.abs(z))

    def is_close(z: Array) -> bool:
        return bool(form.b @ (z - path[-1]) <= gap)

    moved = [_projected(form, z) for z in path[-1:]]
    first = 0
    for place in reversed(range(len(path) - 1)):
        if is_feasible(moved[0]) or deadline.has_passed:
            first = place + 1
            break
        moved.insert(0, _projected(form, path[place]))
    is_found = is_feasible(moved[0])
    if form.A.shape[0] * form.A.shape[1] <= _MAX_DENSE and not (is_found and is_close(moved[0])):
        start = first if is_found else len(path) // 3
        better = _last_feasible(path[start:], partial(_by_dikin, form), is_feasible, deadline)
        moved, is_found = moved + better, is_found or any(map(is_feasible, better))
    if not is_found:
        return []
    anchor = min(filter(is_feasible, moved), key=lambda z: form.b @ z)
    blends = [geometry.blended(z, anchor, is_feasible) for z in moved if form.b @ (z - anchor) < 0]
    return [anchor, min([anchor, *blends], key=lambda z: form.b @ z)]


def _last_feasible(
    path: Sequence[Array],
    project: Callable[[Array], Array],
    is_feasible: Callable[[Array], bool],
    deadline: Deadline,
) -> list[Array]:
    """The projections that a bisection meets, on its way to the last feasible one."""
    low, high, seen = -1, len(path), []
    while high - low > 1 and not deadline.has_passed:
        middle = (low + high) // 2
        try:
            seen.append(project(path[middle]))
        except la.LinAlgError:
            high = middle
            continue
        low, high = (middle, high) if is_feasible(seen[-1]) else (low, middle)
    return seen


def _projected(form: Form, z: Array) -> Array:
    return geometry.projected(form.A.T, -form.q, z, geometry.row_scales(form.cones, z))


def _by_dikin(form: Form, z: Array) -> Array:
    """z moved onto Aᵀz + q = 0 by the least change relative to itself: Z + L U Lᵀ, with Z = LLᵀ.

    That stays inside while ‖U‖ < 1, however small some eigenvalues of Z are.
    """
    cones, A, scales = form.cones, sp.csr_array(form.A), geometry.row_scales(form.cones, z)
    blocks = [rows for kind, rows, _ in cones.curved() if kind == "semidefinite"]
    roots = []
    scaled = scales[:, None] * A.toarray()
    for rows in blocks:
        values, vectors = la.eigh(geometry.unpacked(z[rows]))
        roots.append(root := vectors * np.sqrt(np.abs(values)))
        used = np.unique(A[rows].indices)
        scaled[rows, used] = _congruent(root.T, A[rows][:, used].toarray())
    Q, R = la.qr(scaled, mode="economic", overwrite_a=True, check_finite=False)
    for _ in range(3):
        u = Q @ la.solve_triangular(R, A.T @ z + form.q, trans="T", check_finite=False)
        step = scales * u
        for rows, root in zip(blocks, roots, strict=True):
            step[rows] = _congruent(root, u[rows, None])[:, 0]
        z = z - step
    return _projected(form, z)


def _congruent(factor: Array, columns: Array) -> Array:
    """factor · M · factorᵀ, for the matrix M that each column packs."""
    order = len(factor)
    unpack = geometry.unpacking(order)
    matrices = factor @ (unpack @ columns).T.reshape(-1, order, order) @ factor.T
    return np.asarray(unpack.T @ matrices.reshape(-1, order**2).T)
