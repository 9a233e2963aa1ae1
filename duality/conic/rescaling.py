"""Changes of variables that keep a form's optimum, and make it easier for a solver to find.

Each is x = C x′ with the rows multiplied by W, where W maps the cone K onto itself. The file also
has the edits that go with them: shifting the cones, and adding a box. The *terms* of a row are
|a|ᵀ|x| + |b|, and a *curved* cone is one that is not polyhedral.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from duality.conic.answer import Answer
from duality.conic.cones.cone import Entries
from duality.conic.form import Form
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline

#: Whitening is dense, and takes forms of up to this many rows × columns.
_MAX_DENSE = 1_000_000
#: Collinearity is looked for where an SVD takes at most about this many operations.
_MAX_WORK = 10**8
#: The origin is moved if that makes the data this many times smaller.
_FAR = 1e3
#: One step may multiply or divide an entry by this, and there are at most so many steps.
_TRUST, _STEPS = 1e3, 14


@dataclass(frozen=True, eq=False)
class RescaledForm:
    """A changed form, whose solution (x′, z′) gives x = columns · x′ and z = rowsᵀ · z′.

    `origin` is then added to each.
    """

    form: Form
    columns: sp.csr_array
    rows: sp.csr_array
    origin: tuple[Array | float, Array | float] = (0.0, 0.0)

    def restore(self, x: Array, z: Array) -> tuple[Array, Array]:
        """Return the original form's solution."""
        return self.origin[0] + self.columns @ x, self.origin[1] + self.rows.T @ z


def _changed(form: Form, columns: sp.csr_array, *steps: sp.csr_array) -> RescaledForm:
    """Return the form with x = columns · x′, and its rows multiplied by each of the `steps`.

    The steps are applied in turn, so that an exact cancellation stays exact.
    """
    A, b, rows = form.A, form.b, sp.eye_array(len(form.b), format="csr")
    for step in steps:
        A, b, rows = step @ A, step @ b, step @ rows
    P, q = columns.T @ form.P @ columns, columns.T @ form.q
    unit = max(np.abs(q).max(initial=0.0), np.abs(P.data).max(initial=0.0)) or 1.0
    P, A = sp.csc_array((P + P.T) / (2 * unit)), sp.csc_array(A @ columns)
    A.eliminate_zeros()
    return RescaledForm(replace(form, P=P, q=q / unit, A=A, b=b), columns, rows * unit)


@dataclass(frozen=True)
class Shift:
    """How far to move each curved cone inward: `own` times its terms, plus `unit` times |A|1.

    Without `has_objective`, the shifted form's objective is 0.
    """

    own: float
    unit: float
    has_objective: bool = True


def inward(form: Form, x: Array, shift: Shift) -> Form:
    """Return the form with each curved cone moved inward, for the terms at x."""
    if not shift.has_objective:
        form = replace(form, P=sp.csc_array(form.P.shape), q=np.zeros(len(form.q)))
    cones, A = form.cones, abs(form.A)
    margins = shift.own * (A @ np.abs(x) + np.abs(form.b)) + shift.unit * A.sum(axis=1)
    shifts = [cone.inward_shift(margins[rows]) for cone, rows in cones.factors()]
    return replace(form, b=form.b - np.concatenate(shifts))


def is_nearly_collinear(form: Form) -> bool:
    """Check whether the columns are nearly, but not exactly, linearly dependent."""
    height, width = form.A.shape
    if not 0 < (height + width) * width**2 <= _MAX_WORK:
        return False
    matrix = np.vstack([form.A.toarray(), form.P.toarray()])
    for axis in (1, 0):
        matrix /= np.abs(matrix).max(axis=axis, keepdims=True).clip(np.finfo(float).tiny)
    try:
        values = np.linalg.svd(matrix, compute_uv=False)
    except np.linalg.LinAlgError:
        return False
    return bool(np.any((values > 1e-15 * values[0]) & (values < 1e-8 * values[0])))


def whitened(form: Form) -> RescaledForm | None:
    """Return the form with orthonormal equations and columns, for nearly collinear data.

    Its origin is moved too, for data that is far from 0. None if it is too large, or the SVD fails.
    """
    (height, width), zero = form.A.shape, form.cones.zero
    if not 0 < max(height, width) * width <= _MAX_DENSE or zero**2 > _MAX_DENSE:
        return None
    A = form.A.toarray()
    try:
        form, origin = _centred(form, A)
        equations = _orthonormalizer(A[:zero].T).T
        A[:zero] = equations @ A[:zero]
        columns = _orthonormalizer(A)
    except la.LinAlgError:
        return None
    rows = sp.block_diag([equations, sp.eye_array(height - zero)], format="csr")
    return replace(_changed(form, sp.csr_array(columns), sp.csr_array(rows)), origin=origin)


def _centred(form: Form, A: Array) -> tuple[Form, tuple[Array, Array]]:
    """Move the origin to the least-squares x for b and z for q, where that shrinks them much."""

    def nearest(matrix: Array, target: Array) -> Array:
        found = la.lstsq(matrix, target)[0] if matrix.size else np.zeros(matrix.shape[1])
        is_far = _FAR * la.norm(target - matrix @ found) < la.norm(target)
        return np.asarray(found * is_far)

    x, z, zero = nearest(A, form.b), np.zeros(len(form.b)), form.cones.zero
    q = form.q + form.P @ x
    z[:zero] = nearest(A[:zero].T, -q)
    return replace(form, q=q + z @ A, b=form.b - A @ x), (x, z)


def _orthonormalizer(matrix: Array) -> Array:
    """Return an invertible T that makes the columns of matrix · T orthonormal, or 0 to rounding."""
    if not matrix.size:
        return np.eye(matrix.shape[1])
    lengths = la.norm(matrix, axis=0)
    lengths[lengths == 0] = 1.0
    is_wide = matrix.shape[0] < matrix.shape[1]
    _, values, right = la.svd(matrix / lengths, full_matrices=is_wide, lapack_driver="gesvd")
    values = np.pad(values, (0, len(right) - len(values)))
    return np.asarray(
        right.T / np.where(values > 1e-15 * values[0], values, 1.0) / lengths[:, None]
    )


def at_scale(form: Form, sizes: Array) -> RescaledForm:
    """Return the form with x in units of `sizes`, and each cone's entries near 1 there."""
    factors = list(form.cones.factors())
    mixing = _block_diagonal(len(form.b), [(rows, cone.mixing()) for cone, rows in factors])
    terms = abs(mixing @ form.A) @ sizes + np.abs(mixing @ form.b)
    terms = np.where(terms > 0, terms, 1.0)
    scales, blocks = np.empty(len(terms)), []
    for cone, rows in factors:
        scales[rows], entries = cone.balancing(terms[rows])
        blocks.append((rows, entries))
    steps = mixing, sp.diags_array(scales, format="csr"), _block_diagonal(len(form.b), blocks)
    return _changed(form, sp.diags_array(sizes, format="csr"), *steps)


def _block_diagonal(size: int, blocks: list[tuple[slice, Entries]]) -> sp.csr_array:
    """Return the identity matrix, with these entries set in the diagonal blocks at these rows."""
    matrix = sp.lil_array(sp.eye_array(size))
    for rows, entries in blocks:
        for (i, j), entry in entries.items():
            matrix[rows.start + i, rows.start + j] = entry
    return matrix.tocsr()


def boxed(form: Form, radius: float) -> tuple[Form, Array]:
    """Return the form with every |x| <= radius, and the places of its old rows among the new."""
    cones, width = form.cones, len(form.q)
    at, identity = cones.zero + cones.nonneg, sp.eye_array(width) / radius
    A = sp.csr_array(form.A)
    box = replace(
        form,
        A=sp.csc_array(sp.vstack([A[:at], identity, -identity, A[at:]])),
        b=np.insert(form.b, at, np.ones(2 * width)),
        cones=replace(cones, nonneg=cones.nonneg + 2 * width),
    )
    return box, np.delete(np.arange(len(box.b)), np.s_[at : at + 2 * width])


def relaxed(form: Form) -> Form:
    """Return the form that minimizes an outward shift of the curved cones, its last variable."""
    outward = inward(form, np.zeros(len(form.q)), Shift(1.0, 1.0)).b - form.b
    width = len(form.q) + 1
    return replace(
        form,
        P=sp.csc_array((width, width)),
        q=np.eye(1, width, width - 1)[0],
        A=sp.csc_array(sp.hstack([form.A, np.sign(outward)[:, None]])),
    )


class FarOptimum:
    """A search for an optimum whose entries are far from 1 in size.

    It solves within a box, rescales x by the answer, and repeats. The entries' sizes are kept, for
    a later solve to start from.
    """

    def __init__(self, form: Form) -> None:
        self._form, self._sizes, self._is_scaled = form, np.ones(len(form.q)), False

    def solve(
        self, solver: Callable[[Form], Answer], edit: Callable[[Form], Form], deadline: Deadline
    ) -> Answer:
        """Return the last answer, in the form's units. `edit` is applied to each rescaled form."""
        for _ in range(_STEPS):
            change = at_scale(self._form, self._sizes)
            box, own_rows = boxed(edit(change.form), _TRUST)
            found = solver(box)
            answer = Answer(found.status, *change.restore(found.x, found.z[own_rows]))
            if deadline.has_passed or (found.has_point and self._has_settled(found.x)):
                break
            if found.has_point:
                self._rescale(found.x)
            elif (nearest := solver(relaxed(box))).has_point:
                # The feasible set lies beyond the box, in the direction of this point.
                self._rescale(nearest.x[:-1])
            else:
                break
        return answer

    def _has_settled(self, x: Array) -> bool:
        """Check that every entry is near its assumed size, or is 0 and would shrink for ever."""
        is_near = (np.abs(x) > 0.1) & (np.abs(x) < 10)
        return self._is_scaled and bool(np.all(is_near | (np.abs(x) <= 1 / _TRUST)))

    def _rescale(self, x: Array) -> None:
        self._sizes, self._is_scaled = self._sizes * np.clip(np.abs(x), 1 / _TRUST, _TRUST), True
