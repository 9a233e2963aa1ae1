"""The last steps of an interior-point method, by QR instead of the normal equations.

The problem is to minimize qᵀx with the slack S = b − Ax in semidefinite cones; Z is its multiplier.
The normal equations square the condition number, and so lose Aᵀz + q = 0 near the optimum. Here
each block is scaled as by Nesterov and Todd, with an R for which RᵀSR = R⁻¹ZR⁻ᵀ = Λ is diagonal.
With B the scaled A, a step towards complementarity μ solves

    dS + dZ = μΛ⁻¹ − Λ,      dS = −B dx,      BᵀdZ = −(Aᵀz + q)

which is a least-squares problem in dx. μ and a correction are chosen as by Mehrotra.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import scipy.linalg as la

from duality.conic.cones.semidefinite import unpacking
from duality.conic.form import Form
from duality.model.arrays import Array

#: B is dense, and may have at most this many entries.
_MAX_DENSE = 4_000_000
#: The fraction of the distance to the boundary of the cones that a step may go.
_STEP = 0.95


def can_step(form: Form) -> bool:
    """Check that the form is small enough, and has only linear and semidefinite inequalities."""
    is_small = form.A.shape[0] * form.A.shape[1] <= _MAX_DENSE
    return is_small and not form.cones.zero and form.cones.kinds <= {"semidefinite"}


class _Blocks:
    """All the blocks of one order, scaled at one point. A linear row is a block of order 1."""

    def __init__(self, order: int, rows: Array, s: Array, z: Array) -> None:
        self.rows, self._order, self._unpack = rows, order, unpacking(order)
        of_s, of_z = (np.linalg.cholesky(self.matrices(each)) for each in (s, z))
        left, self.values, _ = np.linalg.svd(of_z.mT @ of_s)
        self.root = of_z @ left / np.sqrt(self.values)[:, None, :]

    def matrices(self, vectors: Array) -> Array:
        """Unpack the blocks of a vector, or of each row of a matrix, into symmetric matrices."""
        own = vectors[..., self.rows]
        whole = (self._unpack @ own.reshape(-1, own.shape[-1]).T).T
        return np.asarray(whole).reshape(*own.shape[:-1], self._order, self._order)

    def pack(self, matrices: Array, into: Array) -> None:
        """Write the symmetric parts of the blocks into their rows."""
        packed = (self._unpack.T @ matrices.reshape(-1, self._order**2).T).T
        into[..., self.rows] = packed.reshape(*matrices.shape[:-2], -1)

    def reach(self, step: Array) -> float:
        """Return 1/t for the largest t that keeps Λ + t · step PSD; at most 0 if every t does."""
        roots = np.sqrt(self.values)
        relative = self.matrices(step) / roots[:, None, :] / roots[:, :, None]
        return float(-np.linalg.eigvalsh(relative).min())


def steps(form: Form, x: Array, z: Array) -> Iterator[tuple[Array, Array]]:
    """Yield iterates from an interior (x, z), until rounding takes one outside the cones."""
    places = defaultdict(list)
    for row in range(form.cones.nonneg):
        places[1].append([row])
    for _, rows, order in form.cones.curved():
        places[int(order)].append(list(range(rows.start, rows.stop)))
    columns = form.A.T.toarray()
    while True:
        try:
            s = form.b - form.A @ x
            blocks = [_Blocks(order, np.array(rows), s, z) for order, rows in places.items()]
            x, z = _step(form, columns, blocks, x, z)
        except (la.LinAlgError, ValueError):
            return
        yield x, z


def _step(
    form: Form, columns: Array, blocks: list[_Blocks], x: Array, z: Array
) -> tuple[Array, Array]:
    scaled, here, inverse = np.empty_like(columns), np.empty(len(z)), np.empty(len(z))
    for each in blocks:
        identity = np.eye(each.values.shape[1])
        each.pack(each.root.mT @ each.matrices(columns) @ each.root, scaled)
        each.pack(identity * each.values[:, None, :], here)
        each.pack(identity / each.values[:, None, :], inverse)
    Q, R = la.qr(scaled.T, mode="economic", overwrite_a=True)
    miss = la.solve_triangular(R, form.A.T @ z + form.q, trans="T")

    def direction(right: Array) -> tuple[Array, Array, Array, list[float]]:
        """Return R dx, dS and dZ, and the step lengths that dS and dZ allow."""
        u = -Q.T @ right - miss
        dS = -Q @ u
        reaches = (max(each.reach(step) for each in blocks) for step in (dS, right - dS))
        return u, dS, right - dS, [_STEP / max(reach, _STEP) for reach in reaches]

    _, dS, dZ, (primal, dual) = direction(-here)
    shrinkage = (here + primal * dS) @ (here + dual * dZ) / (here @ here)
    mu, correction = shrinkage**2 * (here @ here) / (here @ inverse), np.empty(len(z))
    for each in blocks:
        means = (each.values[:, None, :] + each.values[:, :, None]) / 2
        each.pack(each.matrices(dS) @ each.matrices(dZ) / means, correction)
    u, _, dZ, (primal, dual) = direction(mu * inverse - here - correction)
    dz = np.empty(len(z))
    for each in blocks:
        each.pack(each.root @ each.matrices(dZ) @ each.root.mT, dz)
    return x + primal * la.solve_triangular(R, u), z + dual * dz
