"""Facial reduction in floats that keeps a form sparse, for faces that simple fractions describe.

Where b − Ax is never in the interior of K, the multiplier of

    maximize s   subject to   b − Ax − s · centre in K,   s <= 1

is a z in the dual cone with Aᵀz = 0 and bᵀz = 0, so every feasible slack is orthogonal to it. Each
cone's class gives its own part of that face, as equations and a smaller cone. A solver finds z only
roughly, so the equations' entries are rounded to simple fractions where those are near.

The face is a guess: points that are found on it are checked against the whole problem. To bound the
optimum by a face, `search/exact/exposed_faces.py` finds z in exact arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from duality.conic import cone_geometry
from duality.conic.answer import Answer, failing_softly
from duality.conic.attempts import margin_attempt
from duality.conic.cones.cone import NOISE, Cone
from duality.conic.form import Cones, Form, equilibrate
from duality.conic.solvers import BACKENDS
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline

#: A margin above this, against the equilibrated data, is an interior.
_INTERIOR = 1e-8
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
        """Return the form with its cone replaced by this face."""
        rows = self._rows(form)
        cones = replace(self.cones, zero=form.cones.zero + self.equations.shape[0])
        A, b = sp.csc_array(rows @ form.A), rows @ form.b
        A = sp.csc_array(A.multiply(abs(A) > 1e-14 * (abs(rows) @ abs(form.A))))
        b = np.where(np.abs(b) > 1e-14 * (abs(rows) @ np.abs(form.b)), b, 0.0)
        return replace(form, A=A, b=b, cones=cones)

    def multipliers(self, form: Form, z: Array) -> Array:
        """Map the restricted form's multipliers z to the form's. They may lie outside K*."""
        return np.asarray(self._rows(form).T @ z)

    def _rows(self, form: Form) -> sp.csr_array:
        identity = sp.eye_array(len(form.b), format="csr")
        equations = self.equations @ sp.diags_array(1 / cone_geometry.packing_factors(form.cones))
        kept = sp.diags_array(self.signs) @ identity[self.kept]
        return sp.csr_array(sp.vstack([identity[: form.cones.zero], equations, kept]))

    def then(self, form: Form, inner: "Face") -> "Face":
        """Return the face `inner` of the restricted form, as a face of the form itself."""
        skipped = form.cones.zero + self.equations.shape[0]
        kept = sp.diags_array(self.signs) @ sp.eye_array(len(form.b), format="csr")[self.kept]
        equations = sp.csr_array(sp.vstack([self.equations, inner.equations[:, skipped:] @ kept]))
        places = inner.kept - skipped
        return Face(equations, self.kept[places], self.signs[places] * inner.signs, inner.cones)


def minimal_face(form: Form, deadline: Deadline) -> Face | None:
    """Return the least face that is found to hold every feasible slack; None if that is K."""
    face = None
    for _ in range(_ROUNDS):
        current = form if face is None else face.restricted(form)
        if deadline.has_passed or (smaller := _exposed_face(current, deadline)) is None:
            break
        face = smaller if face is None else face.then(form, smaller)
    return face


def solve_on_face(form: Form, solve: Callable[[Form], Answer], deadline: Deadline) -> Answer:
    """Solve the form on its minimal face. If that is the whole cone, nothing is solved."""
    with failing_softly():
        face = minimal_face(form, deadline)
    if face is None:
        return Answer("no smaller face", np.full(len(form.q), np.nan), np.zeros(len(form.b)))
    answer = solve(face.restricted(form))
    return replace(answer, z=face.multipliers(form, answer.z))


def _exposed_face(form: Form, deadline: Deadline) -> Face | None:
    """Maximize the margin s. If it is 0, return the face that its multiplier exposes."""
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
    if not answer.has_point or answer.x[-1] > _INTERIOR or abs(widest.b @ answer.z) > NOISE:
        return None
    z, slack = np.delete(answer.z, cones.zero), scaled.b - scaled.A @ answer.x[:-1]
    face = _orthogonal_face(cones, z / np.abs(z[cones.zero :]).max(), slack)
    return face if face.equations.shape[0] else None


def _orthogonal_face(cones: Cones, z: Array, slack: Array) -> Face:
    """Return the face of K that is orthogonal to z. `slack` lies roughly in it."""
    identity, equations = sp.eye_array(len(z), format="csr"), []
    signed: list[tuple[int, float]] = []
    curved: list[Cone] = []
    curved_rows = []
    for cone, rows in cones.factors():
        face = cone.face(z[rows], slack[rows])
        signed += [(rows.start + k, sign) for k, sign in face.signed]
        if face.equations is not None:
            equations.append(face.equations @ identity[rows])
        if face.cone is not None:
            curved.append(face.cone)
            curved_rows.append(rows.start + face.kept)
    kept = np.concatenate([[row for row, _ in signed], *curved_rows])
    signs = np.append([sign for _, sign in signed], np.ones(len(kept) - len(signed)))
    smaller = Cones.of(0, len(signed), curved)
    return Face(sp.csr_array(sp.vstack(equations)), kept.astype(int), signs, smaller)
