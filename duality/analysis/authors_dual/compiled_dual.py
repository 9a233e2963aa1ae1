"""A dual compiled once, with its features as rows s = Fx + f, for many quick and unchecked solves.

Two concave functions of s are equal exactly if their Moreau envelopes are:

    envelope(s₀) = max  objective(x) − ½ Σ wᵢ (sᵢ − s₀ᵢ)²   over the feasible x

That maximizes out whatever s does not determine, such as a slack or an epigraph variable.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as sla

from duality.analysis.authors_dual.features import Feature
from duality.conic.answer import Answer, SolverError
from duality.conic.attempts import attempts_for, is_large
from duality.conic.compiled_problem import Side
from duality.conic.form import Form, regularized
from duality.conic.solvers import BACKENDS
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.standard_form import Model
from duality.runtime.deadline import Deadline

#: A feature is fixed by others if it keeps this share of its change once they are held.
_FIXED = 1e-6


@dataclass(frozen=True, eq=False)
class Optimum:
    """Each entry's value at the optimum and, for a slack, its multiplier. The others have 0.

    `size` is that of the objective's terms, and `x` is the form's own vector.
    """

    values: Array
    prices: Array
    size: float
    x: Array


@dataclass(frozen=True, eq=False)
class Envelope:
    """Its value and, where that is attained, the entries and the slacks of the linear rows."""

    value: float
    values: Array
    slacks: Array


class Program:
    """A model as a maximization. The entries of all its features are numbered in one sequence."""

    def __init__(self, model: Model, features: Sequence[Feature], deadline: Deadline) -> None:
        self.model, self.features, self._deadline = model, features, deadline
        self.objective = -model.sense * model.objective
        self.constraints = [block.constraint for block in model.blocks]
        self.vector = cp.hstack([each.vector for each in features])
        ends = np.cumsum([0, *(each.size for each in features)])
        self.entries = [np.arange(ends[i], ends[i + 1]) for i in range(len(features))]
        # CVXPY finds F and f as the rows of an equation, which is then taken out of the form.
        s = cp.Variable(self.vector.size)
        problem = cp.Problem(cp.Maximize(self.objective), [*self.constraints, s == self.vector])
        self._side = Side("comparison", problem)
        whole = self._side.form
        assert whole is not None
        own = self._side.column_labels[s.id].astype(int) - 1
        cells, matrix = whole.A[:, own], sp.csr_array(whole.A)
        self._columns = np.setdiff1d(np.arange(len(whole.q)), own)
        self._rows = np.setdiff1d(np.arange(len(whole.b)), cells.indices)
        self.F = sp.csr_array(
            sp.diags_array(-1 / cells.data) @ matrix[cells.indices][:, self._columns]
        )
        self.f = whole.b[cells.indices] / cells.data
        self.form = Form(
            sp.csc_array(whole.P[self._columns][:, self._columns]),
            whole.q[self._columns],
            sp.csc_array(matrix[self._rows][:, self._columns]),
            whole.b[self._rows],
            replace(whole.cones, zero=whole.cones.zero - s.size),
        )
        self._pulled: dict[bytes, Form] = {}
        self._offset = self._side.level_of(0.0)
        # Unpolished answers lie inside the optimal face, where no slack is 0 by chance.
        self._attempts = attempts_for("SCS" if is_large(self.form) else "CLARABEL", {})[:2]

    def without(self, block: int) -> "Program":
        """Return the program with one constraint left out."""
        blocks = self.model.blocks[:block] + self.model.blocks[block + 1 :]
        features = [replace(each, blocks=()) for each in self.features]
        return Program(replace(self.model, blocks=blocks), features, self._deadline)

    def without_objective(self) -> "Program":
        """Return the program's feasible set alone."""
        return Program(replace(self.model, objective=al.number(0.0)), self.features, self._deadline)

    def _solve(self, form: Form) -> Answer | None:
        """Return the first optimal answer, or else one that is nearly so."""
        rough = None
        for attempt in self._attempts:
            self._deadline.check()
            try:
                answer = BACKENDS[attempt.solver].solve(form, attempt.settings, self._deadline)
            except SolverError:
                continue
            if answer.status in ("optimal", "infeasible", "unbounded"):
                return answer if answer.has_point else None
            rough = rough or (answer if answer.status == "inaccurate" else None)
        return rough if rough and rough.has_point else None

    @cached_property
    def optimum(self) -> Optimum | None:
        if (answer := self._solve(self.form)) is None:
            return None
        x, labels = answer.x, self._side.row_labels()
        z, prices = np.zeros(1 + len(self._rows) + len(self.f)), np.zeros(len(self.f))
        z[1 + self._rows] = answer.z
        for feature, entries in zip(self.features, self.entries, strict=True):
            if feature.blocks:
                rows = np.concatenate([np.ravel(labels[i], "F") for i in feature.blocks])
                prices[entries] = z[np.abs(rows).astype(int)]
        size = np.abs(self.form.q) @ np.abs(x) + x @ (self.form.P @ x)
        return Optimum(self.F @ x + self.f, prices, float(size), x)

    def envelope(self, entries: Array, centre: Array, weights: Array) -> Envelope | None:
        """Return the envelope in these entries. Its last variables are t = √w ∘ (s − s₀)."""
        form, count, root = self.form, len(entries), np.sqrt(weights)
        if (key := entries.tobytes()) not in self._pulled:
            identity = sp.eye_array(count)
            self._pulled[key] = Form(
                sp.block_diag([form.P, identity], format="csc"),
                np.append(form.q, np.zeros(count)),
                sp.block_array([[self.F[entries], -identity], [form.A, None]], format="csc"),
                form.b,
                replace(form.cones, zero=form.cones.zero + count),
            )
        pulled, matrix = self._pulled[key], self._pulled[key].A.copy()
        matrix.data[len(matrix.data) - count :] /= root
        right = np.append(centre - self.f[entries], form.b)
        if (answer := self._solve(replace(pulled, A=matrix, b=right))) is None:
            return None
        level = answer.x @ (pulled.P @ answer.x) / 2 + pulled.q @ answer.x
        x, t = np.split(answer.x, [len(form.q)])
        slacks = (form.b - form.A @ x)[form.cones.linear]
        return Envelope(self._offset - level, centre + t / root, slacks)

    def beyond(self, row: int) -> Array | None:
        """Return the features at a point that breaks this linear inequality and nothing else.

        It is about as far outside as the optimum is inside. None if the row is redundant.
        """
        form, row = self.form, self.form.cones.zero + row
        normal = form.A[[row]].toarray().ravel()
        if self.optimum is None or not normal.any():
            return None
        x, length = self.optimum.x, float(np.linalg.norm(normal))
        slacks = form.b - form.A @ x
        # The step is in units of the distance to be gone, so that every distance is as easy.
        distance = slacks[row] / length
        unit = max(distance, 0.1 * np.abs(x[normal != 0]).max(), 1e-3 * np.abs(x).max(), 1e-6)
        slacks[row] += unit * length
        pull = 1e-4 * sp.eye_array(len(x), format="csc")
        answer = self._solve(Form(pull, -normal / length, form.A, slacks / unit, form.cones))
        if answer is None or normal @ answer.x / length < distance / unit + 1e-4:
            return None
        return np.asarray(self.F @ (x + unit * answer.x) + self.f)

    def _unmoved(self, *held: sp.sparray) -> Array:
        """For each entry, whether it stays as it is along every step that these rows keep at 0."""
        rows = sp.vstack(held, format="csr")
        step = np.random.default_rng(0).normal(size=rows.shape[1])
        if rows.shape[0]:
            lengths = sla.norm(rows, axis=1)
            rows = sp.diags_array(1 / np.where(lengths > 0, lengths, 1.0)) @ rows
            factors = sla.splu(regularized(sp.eye_array(len(step)), rows, 1e-12))
            for _ in range(3):
                step = factors.solve(np.append(step, np.zeros(rows.shape[0])))[: len(step)]
        return np.asarray(np.abs(self.F @ step) <= _FIXED * sla.norm(self.F, axis=1))

    @cached_property
    def is_arbitrary(self) -> Array:
        """For each entry, whether it can change with no effect on a constraint or the objective.

        So can the potentials of a transport problem, and the author may well have fixed one.
        """
        return ~self._unmoved(self.form.A, self.form.P, sp.csr_array(self.form.q[None]))

    def fixed_by(self, entries: Array) -> Array:
        """For each entry, whether these entries and the equations determine it."""
        return self._unmoved(self.form.A[: self.form.cones.zero], self.F[entries])
