"""Facial reduction (Borwein and Wolkowicz, 1981), on small problems in matrix form.

Where b − Ax is never inside the cone K, some z in the dual cone has Aᵀz = 0 and bᵀz = 0. Every
feasible slack is then orthogonal to z, so it lies in a face of K. Replacing K by that face keeps
the feasible set, and after finitely many rounds there is an interior, and so no duality gap.
"""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.deadline import Deadline
from duality.model.arrays import Array
from duality.model.roots import square_root
from duality.optimality.tolerances import FACE_MARGINS, FACE_NOISE, ROUNDING
from duality.solve.answer import SolverError
from duality.solve.backends import BACKENDS
from duality.solve.form import Cones, Form, equilibrate

#: The matrices are dense, so larger forms are not reduced.
_MAX_ENTRIES = 1_000_000
_SETTINGS = {"tol_gap_abs": 1e-14, "tol_gap_rel": 1e-14, "tol_feas": 1e-14, "max_iter": 300}
_ORDER = ("nonneg", "soc", "psd", "exp", "power")


@dataclass(frozen=True, eq=False)
class _Cone:
    """b − Aξ lies in a cone of this kind. `share` is a power cone's exponent."""

    kind: str
    A: Array
    b: Array
    share: float = 0.0

    @property
    def order(self) -> int:
        return int(np.sqrt(2 * len(self.b)))

    @property
    def centre(self) -> Array:
        if self.kind == "psd":
            return _packed(np.eye(self.order))
        known = {"nonneg": np.ones(len(self.b)), "exp": [-1.0, 1, 1], "power": [1.0, 1, 0]}
        return np.array(known.get(self.kind, np.eye(1, len(self.b))[0]))


def _packing(n: int) -> Array:
    """The orthonormal map from a packed triangle to the whole matrix, flattened."""
    rows, columns = np.triu_indices(n)
    matrix = np.zeros((n, n, len(rows)))
    weights = np.where(rows == columns, 1.0, np.sqrt(0.5))
    matrix[rows, columns, np.arange(len(rows))] = matrix[columns, rows, np.arange(len(rows))] = (
        weights
    )
    return matrix.reshape(n * n, -1)


def _packed(matrix: Array) -> Array:
    return np.asarray(matrix.ravel() @ _packing(len(matrix)))


@dataclass(frozen=True, eq=False)
class Reduced:
    """A form on a face of its cone: x = origin + basis · ξ, with each b − Aξ in its cone."""

    form: Form
    units: Array
    origin: Array
    basis: Array
    cones: tuple[_Cone, ...]
    rounds: int = 0

    def lift(self, xi: Array) -> Array:
        """The original form's x for this ξ."""
        return np.asarray(self.units * (self.origin + self.basis @ xi))

    def problem(self) -> cp.Problem:
        """The reduced problem, in the variable ξ."""
        xi, form = cp.Variable(self.basis.shape[1]), self.form
        slope = form.q + form.P @ self.origin
        objective = _snapped(self.basis.T @ slope, FACE_NOISE * np.abs(slope).max()) @ xi
        if form.P.nnz:
            objective += (
                cp.sum_squares(_snapped(square_root(form.P) @ self.basis, FACE_NOISE) @ xi) / 2
            )
        return cp.Problem(cp.Minimize(objective), [_constraint(c, xi) for c in self.cones])


def _constraint(cone: _Cone, xi: cp.Variable) -> cp.Constraint:
    s = cone.b - cone.A @ xi
    if cone.kind == "psd":
        return cp.reshape(_packing(cone.order) @ s, (cone.order,) * 2, order="C") >> 0
    if cone.kind == "soc":
        return cp.SOC(s[0], s[1:])
    if cone.kind == "power":
        return cp.PowCone3D(s[0], s[1], s[2], cone.share)
    return s >= 0 if cone.kind == "nonneg" else cp.ExpCone(s[0], s[1], s[2])


def _snapped(values: Array, level: float) -> Array:
    return np.where(np.abs(values) > level, values, 0.0)


class Empty(Exception):
    """The reduction showed that there is no feasible point."""


def _unreduced(form: Form) -> Reduced | None:
    """The equilibrated form, with its equations solved. None if it is too large."""
    widest = max(form.cones.psd, default=0)
    if max(form.A.shape[0] * form.A.shape[1], form.A.shape[1] ** 2, widest**4) > _MAX_ENTRIES:
        return None
    scaling = equilibrate(form, with_data=False)
    form, kinds = scaling.form, scaling.form.cones
    matrix, n = form.A.toarray(), len(form.q)
    shapes = [("nonneg", kinds.nonneg, 0.0), *(("soc", size, 0.0) for size in kinds.soc)]
    shapes += [("psd", k * (k + 1) // 2, 0.0) for k in kinds.psd] + [("exp", 3, 0.0)] * kinds.exp
    cones, start = [], kinds.zero
    for kind, size, share in shapes + [("power", 3, share) for share in kinds.power]:
        cones.append(_Cone(kind, matrix[start : start + size], form.b[start : start + size], share))
        start += size
    state = Reduced(form, scaling.columns, np.zeros(n), np.eye(n), tuple(cones))
    return _restricted(state, matrix[: kinds.zero], form.b[: kinds.zero], ROUNDING)


def is_just_infeasible(form: Form, deadline: Deadline) -> bool:
    """Whether both sides of the search for the widest margin find that it is below 0."""
    try:
        if not form.cones.kinds or (state := _unreduced(form)) is None:
            return False
        reached, margin, _ = _widest_margin(state, deadline)
    except (Empty, SolverError, np.linalg.LinAlgError):
        return False
    return margin < -FACE_MARGINS[0] and abs(reached - margin) < -margin / 2


def reduce_faces(form: Form, deadline: Deadline) -> Reduced | None:
    """The form on its minimal face. None if it is too large, or a round was not clear enough."""
    try:
        state = _unreduced(form)
        return state and _reduced(state, deadline)
    except (SolverError, np.linalg.LinAlgError):
        return None


def _reduced(state: Reduced, deadline: Deadline) -> Reduced | None:
    # Each round takes at least one dimension away.
    for _ in range(_size(state) + 1):
        if deadline.has_passed:
            break
        if all(cone.kind == "nonneg" for cone in state.cones):
            return state
        _, margin, certificates = _widest_margin(state, deadline)
        if margin > FACE_NOISE:
            return state
        if not _is_certificate(state, certificates, may_contradict=margin < -FACE_NOISE):
            return None
        if margin < -FACE_NOISE:
            raise Empty
        smaller = _on_faces(state, certificates)
        if abs(margin) > FACE_MARGINS[state.rounds > 0] or _size(smaller) == _size(state):
            return None
        state = smaller
    return None


def _size(state: Reduced) -> int:
    return sum(len(cone.b) + (cone.kind != "nonneg") for cone in state.cones)


def _restricted(state: Reduced, rows: Array, right: Array, noise: float) -> Reduced:
    """Solve rows · ξ = right, and write everything in the freedom that is left."""
    size = max(
        [np.abs(right).max(initial=0.0), *(np.abs(c.b).max(initial=0.0) for c in state.cones)]
    )
    if len(rows):
        left, singular_values, vectors = np.linalg.svd(rows)
        rank = int(np.sum(singular_values > max(noise, 1e-12)))
        shift = vectors[:rank].T @ (left[:, :rank].T @ right / singular_values[:rank])
        if np.abs(rows @ shift - right).max() > 100 * max(noise, 1e-12) * size:
            raise Empty
        # A column of zeros keeps a problem with no freedom left from having no variable.
        free = vectors[rank:].T if rank < len(vectors) else np.zeros((len(vectors), 1))
    else:
        shift, free = np.zeros(state.basis.shape[1]), np.eye(state.basis.shape[1])
    cones = tuple(
        replace(c, A=_snapped(c.A @ free, noise), b=_snapped(c.b - c.A @ shift, noise * size))
        for c in state.cones
        if len(c.b)
    )
    return replace(
        state, origin=state.origin + state.basis @ shift, basis=state.basis @ free, cones=cones
    )


def _widest_margin(state: Reduced, deadline: Deadline) -> tuple[float, float, list[Array]]:
    """The largest s <= 1 with b − Aξ − s · centre in each curved cone, and the multipliers.

    s is given as the solver's point has it, and as its multipliers bound it.
    """
    order = sorted(range(len(state.cones)), key=lambda i: _ORDER.index(state.cones[i].kind))
    cones, n = [state.cones[i] for i in order], state.basis.shape[1]
    size = max(np.abs(cone.b).max() for cone in cones) or 1.0
    rows = [np.column_stack([c.A, c.centre * (c.kind != "nonneg")]) for c in cones]

    def of(kind: str) -> list[_Cone]:
        return [cone for cone in cones if cone.kind == kind]

    product = Cones(
        0,
        1 + sum(len(cone.b) for cone in of("nonneg")),
        tuple(len(cone.b) for cone in of("soc")),
        tuple(cone.order for cone in of("psd")),
        len(of("exp")),
        tuple(cone.share for cone in of("power")),
    )
    top = np.eye(1, n + 1, n)
    right = np.concatenate([[1.0], *(cone.b / size for cone in cones)])
    form = Form(
        sp.csc_array((n + 1, n + 1)), -top[0], sp.csc_array(np.vstack([top, *rows])), right, product
    )
    answer = BACKENDS["CLARABEL"].solve(form, _SETTINGS, deadline)
    z = _snapped(answer.z[1:], FACE_NOISE * np.abs(answer.z[1:]).max())
    pieces = np.split(z, np.cumsum([len(cone.b) for cone in cones]))
    margin = -1.0 if answer.status == "infeasible" else float(right @ answer.z)
    return float(answer.x[-1]), margin, [pieces[place] for place in np.argsort(order)]


def _is_certificate(state: Reduced, z: list[Array], may_contradict: bool) -> bool:
    """Aᵀz = 0 and bᵀz = 0, each against its own terms: a thin interior is not none."""
    both = np.vstack([np.column_stack([cone.A, cone.b]) for cone in state.cones])
    whole = np.concatenate(z)
    sums, terms = whole @ both, np.abs(whole) @ np.abs(both)
    cancels = np.abs(sums) <= 10 * FACE_NOISE * terms
    if may_contradict:
        cancels[-1] = sums[-1] < -FACE_NOISE * terms[-1]
    return bool(whole.any() and cancels.all())


def _on_faces(state: Reduced, certificates: list[Array]) -> Reduced:
    cones, rows, right = [], [], []
    level = 100 * FACE_NOISE * max(np.abs(z).max() for z in certificates)
    for cone, z in zip(state.cones, certificates, strict=True):
        face = _face(cone, z, level) if np.abs(z).max() > level else None
        if face is None:
            cones.append(cone)
            continue
        kind, span = face
        rest = np.eye(len(z)) - span @ span.T
        rows.append(rest @ cone.A)
        right.append(rest @ cone.b)
        cones.append(
            _Cone("nonneg" if span.shape[1] == 1 else kind, span.T @ cone.A, span.T @ cone.b)
        )
    smaller = replace(state, cones=tuple(cones), rounds=state.rounds + 1)
    return (
        _restricted(smaller, np.vstack(rows), np.concatenate(right), FACE_NOISE) if rows else state
    )


def _face(cone: _Cone, z: Array, level: float) -> tuple[str, Array]:
    """The face of the cone that is orthogonal to z: its kind, and an orthonormal basis."""
    axes, nothing = np.eye(len(z)), np.zeros((len(z), 0))
    if cone.kind == "nonneg":
        return "nonneg", axes[:, z <= level]
    if cone.kind == "psd":
        packing = _packing(cone.order)
        eigenvalues, vectors = np.linalg.eigh((packing @ z).reshape(cone.order, -1))
        kept = vectors[:, eigenvalues <= level]
        return "psd", packing.T @ np.kron(kept, kept) @ _packing(
            kept.shape[1]
        ) if kept.size else nothing
    if cone.kind == "soc":
        ray = np.append(np.linalg.norm(z[1:]), -z[1:])
    elif cone.kind == "exp" and -z[0] <= level:
        return "nonneg", np.column_stack([-axes[0], axes[2]])[:, : 1 + (z[2] <= level)]
    elif cone.kind == "exp":
        ray = np.array([np.log(-z[0] / max(z[2], 1e-300)), 1.0, -z[0] / max(z[2], 1e-300)])
    elif min(z[:2]) <= level:
        return "nonneg", axes[:, :2][:, z[:2] <= level]
    else:
        shares = np.array([cone.share, 1 - cone.share])
        ray = np.append(shares / z[:2], -np.sign(z[2]) * np.prod((shares / z[:2]) ** shares))
    ray = ray / (np.linalg.norm(ray) or 1.0)
    return "nonneg", ray[:, None] if ray.any() and abs(ray @ z) <= level else nothing


def capped(form: Form, level: float) -> Form:
    """The form with one more row, qᵀx <= level."""
    zero = form.cones.zero
    matrix = sp.csr_array(form.A)
    matrix = sp.csc_array(sp.vstack([matrix[:zero], sp.csr_array(form.q[None]), matrix[zero:]]))
    cones = replace(form.cones, nonneg=form.cones.nonneg + 1)
    return replace(form, A=matrix, b=np.insert(form.b, zero, level), cones=cones)
