"""The SVM's primal and dual as CVXPY problems, written by hand on a dense table of features.

For a kernel that table is a factor Φ of the kernel matrix, K = ΦΦᵀ.
"""

from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.conic.cones import violation
from duality.derive.derivation import Derivation
from duality.model.arrays import Array
from duality.model.square_roots import square_root
from duality.model.values import Values
from duality.runtime.errors import UnsupportedError
from duality.svm.kernels.centring import centre_of
from duality.svm.kernels.dot_product import Linear
from duality.svm.kernels.gram import as_dense
from duality.svm.problem.general_form import SvmProblem
from duality.svm.problem.machine import SLACKS, SVR
from duality.svm.problem.sample import Sample

#: The table may have at most this many entries.
_MAX_ENTRIES = 50_000_000
#: The number of random α at which the dual by hand is compared with the derived one.
PROBES = 3


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """A sample's features minus `centre`, which spares the solvers a large common offset."""

    sample: Sample
    X: Array
    centre: Array

    @cached_property
    def problem(self) -> SvmProblem:
        """The linear SVM on these features."""
        return self.sample.problem_on(Linear(self.X[self.sample.points], movable=False))


def require_table_fits(sample: Sample, solver: str) -> None:
    """Raise if the sample's table of features would be too large for a general solver."""
    size = len(sample.y)
    width = sample.X.shape[1] if sample.kernel.name == "linear" else size
    if size * width > _MAX_ENTRIES:
        raise UnsupportedError(
            f"{solver} would need a matrix of {size} × {width}, past {_MAX_ENTRIES:,} entries; "
            "name no solver, and ours will run"
        )


def feature_table(sample: Sample) -> FeatureTable:
    """Return the sample's own features, or for a kernel a factor of its matrix."""
    is_linear, rows = sample.kernel.name == "linear", np.arange(len(sample.y))
    root = None if is_linear else square_root(sample.problem.gram.block(rows, rows))
    if root is None and not is_linear:
        raise UnsupportedError("the kernel matrix is too far from semidefinite to be factored")
    X = as_dense(sample.X) if root is None else np.ascontiguousarray(root.T)
    centre = centre_of(X) if sample.has_intercept else np.zeros(X.shape[1])
    return FeatureTable(sample, X - centre, centre)


class _Data:
    """The table's numbers as CVXPY constants, under the names that a derivation prints."""

    def __init__(self, table: FeatureTable) -> None:
        sample, machine = table.sample, table.sample.machine
        is_sparse, C = 2 * np.count_nonzero(table.X) < table.X.size, sample.upper_bounds
        name = "X" if sample.kernel.name == "linear" else "Phi"
        self.X = cp.Constant(sp.csc_array(table.X) if is_sparse else table.X, name=name)
        self.y = cp.Constant(sample.y - table.problem.level, name="y")
        #: With sample weights, C is a vector of C times each weight.
        self.C = cp.Constant(C if np.ptp(C) > 0 else C[0], name="C")
        self.epsilon = cp.Constant(machine.epsilon, name="epsilon")
        #: n is the number of rows, or their total weight.
        n = cp.Constant((sample.mass or 0.0) / machine.nu, name="n")
        self.mass = cp.Constant(machine.nu, name="nu") * n
        self.is_unweighted = machine.has_nu and bool(np.all(C == 1))

    def weighted_loss(self, losses: cp.Expression) -> cp.Expression:
        """Return Σ Cᵢ lossᵢ."""
        if self.is_unweighted:
            return cp.sum(losses)
        return self.C @ losses if self.C.shape else self.C * cp.sum(losses)


def primal_problem(table: FeatureTable) -> cp.Problem:
    """Return the primal, written as in the literature."""
    sample, data, (size, width) = table.sample, _Data(table), table.X.shape
    w, b, rho = cp.Variable(width, name="w"), cp.Variable(name="b"), cp.Variable(name="rho")
    xi, zeta = (cp.Variable(size, name=name) for name in SLACKS)
    f, objective = data.X @ w + b if sample.has_intercept else data.X @ w, cp.sum_squares(w) / 2
    margins = cp.multiply(data.y, f) if sample.machine.has_classes else f
    if sample.machine.kind == SVR:
        objective += data.weighted_loss(xi + zeta)
        tube = [data.y - f <= data.epsilon + xi, f - data.y <= data.epsilon + zeta]
        constraints = [*tube, xi >= 0, zeta >= 0]
    elif sample.machine.has_nu:
        objective = objective - data.mass * rho + data.weighted_loss(xi)
        constraints = [margins >= rho - xi, xi >= 0]
    elif sample.is_hard:
        constraints = [margins >= 1]
    elif sample.machine.is_squared:
        objective += (
            data.weighted_loss(cp.square(xi)) if data.C.shape else data.C * cp.sum_squares(xi)
        )
        constraints = [margins >= 1 - xi]
    else:
        objective, constraints = objective + data.weighted_loss(xi), [margins >= 1 - xi, xi >= 0]
    labelled = zip(constraints, sample.constraint_labels, strict=True)
    return cp.Problem(cp.Minimize(objective), [each.set_label(label) for each, label in labelled])


def dual_problem(table: FeatureTable) -> cp.Problem:
    """Return the dual of `problem/general_form.py`, with a variable α for each copy of the rows."""
    problem, size = table.problem, len(table.X)
    copies = [cp.Variable(size) for _ in range(table.sample.machine.copies)]
    alpha = cp.hstack(copies)
    beta = cp.multiply(problem.y, alpha)
    objective = problem.targets @ beta - cp.sum_squares(table.X[table.sample.points].T @ beta) / 2
    if problem.softness is not None:
        objective -= problem.softness @ cp.square(alpha) / 2
    constraints = [alpha >= 0]
    if np.isfinite(problem.upper_bounds[0]):
        constraints.append(alpha <= problem.upper_bounds)
    if problem.has_intercept:
        constraints.append(cp.sum(beta) == 0)
    if problem.mass is not None:
        constraints.append(cp.sum(alpha) == problem.mass)
    return cp.Problem(cp.Maximize(objective), constraints)


def compare_duals(table: FeatureTable, derivation: Derivation, alpha: Array) -> tuple[float, float]:
    """Return the hand-written dual's value at α, and its largest difference from the derived dual.

    The difference is relative, over the objective and constraints, at α and at random points.
    """
    problems = dual_problem(table), derivation.problem()
    shapes = [(len(table.X),)] * table.sample.machine.copies
    if any([v.shape for v in each.variables()] != shapes for each in problems):
        return np.nan, np.inf

    def profile(at: Array) -> list[Array]:
        """Return, for each dual, its objective followed by its sorted constraint violations."""
        found = []
        for problem in problems:
            ids = sorted(variable.id for variable in problem.variables())
            values = Values(dict(zip(ids, at.reshape(len(ids), -1), strict=True)))
            missed = (violation(each, [values(each.expr)]).ravel() for each in problem.constraints)
            found.append(
                np.append(values(problem.objective.expr), np.sort(np.concatenate([*missed])))
            )
        return found

    # The probes fall below 0, inside the box and above C, so that each constraint shows.
    upper_bounds = table.problem.upper_bounds
    unit = upper_bounds if np.isfinite(upper_bounds[0]) else 1.0 + alpha.max()
    probes = np.random.default_rng(0).uniform(-1, 2, (PROBES, len(alpha))) * unit
    mismatch = 0.0
    for at in (alpha, *probes):
        by_hand, derived = profile(at)
        if by_hand.shape != derived.shape:
            return np.nan, np.inf
        scale = (
            np.abs(by_hand)
            + np.abs(at) @ (1 + np.abs(table.problem.targets))
            + np.finfo(float).tiny
        )
        mismatch = max(mismatch, float(np.max(np.abs(by_hand - derived) / scale)))
    return float(profile(alpha)[0][0]), mismatch
