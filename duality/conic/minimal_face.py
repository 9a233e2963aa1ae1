"""Facial reduction that keeps a form sparse, for faces that simple fractions describe.

Where b − Ax is never inside K, the multiplier of

    maximize s   subject to   b − Ax − s · centre in K,   s <= 1

is a z in the dual cone with Aᵀz = 0 and bᵀz = 0, so every feasible slack is orthogonal to it. For a
matrix that says Su = 0 for each u in the range of Z. Those become equations, and S is then PSD
exactly when the part that is left without one row and column for each u is. A solver finds u only
roughly, so each entry is rounded to a simple fraction if one is near.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp

from duality.conic import cone_geometry
from duality.conic.answer import Answer, failing_softly
from duality.conic.attempts import margin_attempt
from duality.conic.form import Cones, Form, equilibrate
from duality.conic.solvers import BACKENDS
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline

#: A margin above this, against the equilibrated data, is an interior.
_INTERIOR = 1e-8
#: Entries and eigenvalues of z, or of the slack, below this share of the largest are noise.
_NOISE = 1e-5
#: A simple fraction has at most this denominator, and is near within this distance.
DENOMINATOR, _NEAR = 100, 2e-5
_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Face:
    """The slacks s with equations · s = 0 whose `kept` rows, times `signs`, lie in `cones`.

    `equations` acts on the entries of a matrix as they are, without the form's factor of √2.
    """

    equations: sp.csr_array
    kept: Array
    signs: Array
    cones: Cones

    def restricted(self, form: Form) -> Form:
        """The form with its cone replaced by this face."""
        rows = self._rows(form)
        cones = replace(self.cones, zero=form.cones.zero + self.equations.shape[0])
        A, b = sp.csc_array(rows @ form.A), rows @ form.b
        A = sp.csc_array(A.multiply(abs(A) > 1e-14 * (abs(rows) @ abs(form.A))))
        b = np.where(np.abs(b) > 1e-14 * (abs(rows) @ np.abs(form.b)), b, 0.0)
        return replace(form, A=A, b=b, cones=cones)

    def multipliers(self, form: Form, z: Array) -> Array:
        """Those of the form's own rows, from the restricted form's. They may lie outside K."""
        return np.asarray(self._rows(form).T @ z)

    def _rows(self, form: Form) -> sp.csr_array:
        identity = sp.eye_array(len(form.b), format="csr")
        equations = self.equations @ sp.diags_array(1 / cone_geometry.packing_factors(form.cones))
        kept = sp.diags_array(self.signs) @ identity[self.kept]
        return sp.csr_array(sp.vstack([identity[: form.cones.zero], equations, kept]))

    def then(self, form: Form, inner: "Face") -> "Face":
        """The face `inner` of the restricted form, as a face of the form itself."""
        skipped = form.cones.zero + self.equations.shape[0]
        kept = sp.diags_array(self.signs) @ sp.eye_array(len(form.b), format="csr")[self.kept]
        equations = sp.csr_array(sp.vstack([self.equations, inner.equations[:, skipped:] @ kept]))
        places = inner.kept - skipped
        return Face(equations, self.kept[places], self.signs[places] * inner.signs, inner.cones)


def minimal_face(form: Form, deadline: Deadline) -> Face | None:
    """The least face that is found to hold every feasible slack. None if that is the whole cone."""
    face = None
    for _ in range(_ROUNDS):
        current = form if face is None else face.restricted(form)
        if deadline.has_passed or (smaller := _exposed(current, deadline)) is None:
            break
        face = smaller if face is None else face.then(form, smaller)
    return face


def solve_on_face(form: Form, solve: Callable[[Form], Answer], deadline: Deadline) -> Answer:
    """The answer on the minimal face. With the whole cone for that, nothing is solved."""
    with failing_softly():
        face = minimal_face(form, deadline)
    if face is None:
        return Answer("no smaller face", np.full(len(form.q), np.nan), np.zeros(len(form.b)))
    answer = solve(face.restricted(form))
    return replace(answer, z=face.multipliers(form, answer.z))


def _exposed(form: Form, deadline: Deadline) -> Face | None:
    """One round: the face that the widest margin's multiplier exposes, if that margin is 0."""
    (height, width), cones = form.A.shape, form.cones
    if height == cones.zero:
        return None
    scaled = equilibrate(replace(form, P=sp.csc_array((width, width))), with_data=True).form
    top = sp.csr_array(([1.0], ([0], [width])), shape=(1, width + 1))
    A = sp.hstack([scaled.A, cone_geometry.centre(cones)[:, None]], format="csr")
    widest = Form(
        sp.csc_array((width + 1,) * 2),
        -top.toarray()[0],
        sp.csc_array(sp.vstack([A[: cones.zero], top, A[cones.zero :]])),
        np.insert(scaled.b, cones.zero, 1.0),
        replace(cones, nonneg=cones.nonneg + 1),
    )
    attempt = margin_attempt(widest)
    answer = BACKENDS[attempt.solver].solve(widest, attempt.settings, deadline)
    if not answer.has_point or answer.x[-1] > _INTERIOR or abs(widest.b @ answer.z) > _NOISE:
        return None
    z, slack = np.delete(answer.z, cones.zero), scaled.b - scaled.A @ answer.x[:-1]
    face = _orthogonal_face(cones, z / np.abs(z[cones.zero :]).max(), slack)
    return face if face.equations.shape[0] else None


def _orthogonal_face(cones: Cones, z: Array, slack: Array) -> Face:
    """The face that is orthogonal to z. `slack` lies roughly in it, and so along any ray."""
    identity, linear = sp.eye_array(len(z), format="csr"), np.arange(len(z))[cones.linear]
    equations = [identity[linear[z[linear] > _NOISE]]]
    signed = [(row, 1.0) for row in linear[z[linear] <= _NOISE]]
    left: list[tuple[str, Array, float]] = []
    for kind, rows, parameter in cones.curved():
        places = np.arange(rows.start, rows.stop)
        if np.abs(z[rows]).max() <= _NOISE:
            left.append((kind, places, parameter))
        elif kind == "semidefinite":
            own, kept = _matrix_face(*(cone_geometry.unpacked(each[rows]) for each in (z, slack)))
            equations.append(own @ identity[rows])
            left += [(kind, places[kept], int(np.sqrt(2 * len(kept))))] if len(kept) else []
        else:
            own, rays = _small_face(kind, z[rows], slack[rows])
            equations.append(sp.csr_array(own) @ identity[rows])
            signed += [(places[k], sign) for k, sign in rays]

    def of(kind: str) -> list[tuple[Array, float]]:
        return [(places, parameter) for each, places, parameter in left if each == kind]

    smaller = Cones(
        0,
        len(signed),
        tuple(len(places) for places, _ in of("second-order")),
        tuple(int(order) for _, order in of("semidefinite")),
        len(of("exponential")),
        tuple(share for _, share in of("power")),
    )
    kept = np.concatenate([[row for row, _ in signed], *(places for _, places, _ in left)])
    signs = np.append([sign for _, sign in signed], np.ones(len(kept) - len(signed)))
    return Face(sp.csr_array(sp.vstack(equations)), kept.astype(int), signs, smaller)


def _matrix_face(Z: Array, S: Array) -> tuple[sp.csr_array, Array]:
    """The equations Su = 0 on a triangle's entries, and the entries of the part that is left."""
    order, (values, vectors) = len(Z), la.eigh(Z)
    kernel = vectors[:, values > _NOISE * min(values[-1], 1.0)].T
    dropped = la.qr(kernel, mode="r", pivoting=True)[1][: len(kernel)]
    # Where equations alone make S singular, its null space is far more accurate than Z's range.
    values, vectors = la.eigh(S)
    null = vectors[:, : max(len(kernel), np.count_nonzero(values < _NOISE * values[-1]))]
    guesses = [la.solve(each[:, dropped], each) for each in (kernel, kernel @ null @ null.T)]
    kernel = next((k for k in map(_simplified, guesses) if k is not None), guesses[-1])
    whole = (cone_geometry.unpacking(order) != 0).astype(float)
    equations = sp.kron(sp.csr_array(kernel), sp.eye_array(order)) @ whole
    i, j = np.triu_indices(order)
    return sp.csr_array(equations), np.flatnonzero(~np.isin(i, dropped) & ~np.isin(j, dropped))


def simple_kernel(S: Array) -> Array | None:
    """Rows in simple fractions that span the null space of a nearly singular PSD matrix, if any."""
    values, vectors = la.eigh(S)
    sizes = np.maximum(np.abs(values), 1e-16 * values[-1])
    jumps = np.where(sizes[:-1] < _INTERIOR * values[-1], sizes[1:] / sizes[:-1], 0.0)
    if not jumps.max(initial=0.0) > 1:
        return None
    kernel = vectors[:, : 1 + np.argmax(jumps)].T
    dropped = la.qr(kernel, mode="r", pivoting=True)[1][: len(kernel)]
    return _simplified(la.solve(kernel[:, dropped], kernel))


def _small_face(kind: str, z: Array, slack: Array) -> tuple[Array, Sequence[tuple[int, float]]]:
    """Any other cone's face: its equations, and the entries that keep a sign.

    It is 0 or a ray, or else the quadrant y = 0 of an exponential cone.
    """
    axes = np.eye(len(z))
    if kind == "exponential" and -z[0] <= _NOISE:
        is_flat = z[2] > _NOISE
        return axes[1 : 2 + is_flat], [(0, -1.0), (2, 1.0)][: 2 - is_flat]
    lead = 0 if kind == "second-order" else int(np.argmax(np.abs(slack)))
    if abs(slack[lead]) <= _NOISE:
        return axes, []
    simple = _simplified(ray := slack / slack[lead])
    ray = ray if simple is None else simple
    return np.delete(axes - np.outer(ray, axes[lead]), lead, 0), [(lead, np.sign(slack[lead]))]


def _simplified(values: Array) -> Array | None:
    """The nearest simple fractions, if each of the values has one near it."""
    distinct, places = np.unique(values.round(6), return_inverse=True)
    simple = np.array([float(Fraction(each).limit_denominator(DENOMINATOR)) for each in distinct])
    is_near = np.abs(simple - distinct).max() <= _NEAR
    return simple[places].reshape(values.shape) if is_near else None
