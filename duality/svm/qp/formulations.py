"""The SVM's primal and dual as CVXPY problems, written by hand on a dense table of features.

For a kernel that table is Φ, with K = ΦΦᵀ.
"""

from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.derive.derivation import Derivation
from duality.errors import UnsupportedError
from duality.model.arrays import Array
from duality.model.roots import square_root
from duality.model.values import Values
from duality.optimality.cones import violation
from duality.svm.gap import SvmProblem
from duality.svm.kernels.centring import centre_of
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.linear import Linear
from duality.svm.qp import formulations
from duality.svm.sample import Sample

#: The table may have at most this many entries.
_MAX_ENTRIES = 50_000_000
PROBES = 3


@dataclass(frozen=True, eq=False)
class FeatureTable:
    """The features less `centre`, which spares the solvers a large common offset."""

    X: Array
    y: Array
    upper_bounds: Array
    centre: Array
    has_intercept: bool = True
    name: str = "X"

    @cached_property
    def problem(self) -> SvmProblem:
        """The linear SVM on these features."""
        gram = Linear(self.X, movable=False)
        return SvmProblem(gram, self.y, self.upper_bounds, self.has_intercept)


def require_table_fits(sample: Sample, solver: str) -> None:
    """Refuse a sample whose table would be too large for a general solver."""
    size = len(sample.y)
    width = sample.X.shape[1] if sample.kernel.name == "linear" else size
    if size * width > _MAX_ENTRIES:
        raise UnsupportedError(
            f"{solver} would need a matrix of {size} × {width}, past {_MAX_ENTRIES:,} entries; "
            "name no solver, and ours will run"
        )


def feature_table(sample: Sample) -> FeatureTable:
    """The sample's own features, or for a kernel a factor of its matrix."""
    is_linear, rows = sample.kernel.name == "linear", np.arange(len(sample.y))
    root = None if is_linear else square_root(sample.problem.gram.block(rows, rows))
    if root is None and not is_linear:
        raise UnsupportedError("the kernel matrix is too far from semidefinite to be factored")
    X = as_dense(sample.X) if root is None else np.ascontiguousarray(root.T)
    centre = centre_of(X) if sample.has_intercept else np.zeros(X.shape[1])
    name = "X" if is_linear else "Phi"
    return FeatureTable(
        X - centre, sample.y, sample.upper_bounds, centre, sample.has_intercept, name
    )


def _data(table: FeatureTable) -> tuple[cp.Constant, cp.Constant]:
    is_sparse = 2 * np.count_nonzero(table.X) < table.X.size
    features = sp.csc_array(table.X) if is_sparse else table.X
    return cp.Constant(features, name=table.name), cp.Constant(table.y, name="y")


def _cap(table: FeatureTable) -> cp.Constant:
    """C, or with sample weights a vector of C times each weight."""
    return cp.Constant(
        table.upper_bounds if np.ptp(table.upper_bounds) else table.upper_bounds[0], name="C"
    )


def primal_problem(table: FeatureTable) -> cp.Problem:
    """minimize ½‖w‖² + C Σ ξᵢ   subject to   yᵢ(w·xᵢ + b) >= 1 − ξᵢ,  ξ >= 0"""
    X, y = _data(table)
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    margins = cp.multiply(y, X @ w + b if table.has_intercept else X @ w)
    if table.problem.is_hard:
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [(margins >= 1).set_label("margin")])
    xi, C = cp.Variable(X.shape[0], name="xi"), _cap(table)
    objective = cp.sum_squares(w) / 2 + (C @ xi if C.shape else C * cp.sum(xi))
    constraints = [(margins >= 1 - xi).set_label("margin"), (xi >= 0).set_label("slack")]
    return cp.Problem(cp.Minimize(objective), constraints)


def dual_problem(table: FeatureTable) -> cp.Problem:
    """maximize Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖²   subject to   Σ αᵢyᵢ = 0,  0 <= α <= C"""
    X, y = _data(table)
    alpha = cp.Variable(X.shape[0], name="alpha")
    objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2
    box = [alpha >= 0] if table.problem.is_hard else [alpha >= 0, alpha <= _cap(table)]
    return cp.Problem(
        cp.Maximize(objective), [y @ alpha == 0, *box] if table.has_intercept else box
    )


def compare_duals(table: FeatureTable, derivation: Derivation, alpha: Array) -> tuple[float, float]:
    """The dual by hand at α, and its largest relative difference from the derived one."""
    problems = formulations.dual_problem(table), derivation.problem()
    if any([v.shape for v in each.variables()] != [alpha.shape] for each in problems):
        return np.nan, np.inf

    def profile(at: Array) -> list[Array]:
        """For each dual, its objective and then how far each row is missed, sorted."""
        found = []
        for problem in problems:
            values = Values({problem.variables()[0].id: at})
            missed = (violation(each, [values(each.expr)]).ravel() for each in problem.constraints)
            found.append(
                np.append(values(problem.objective.expr), np.sort(np.concatenate([*missed])))
            )
        return found

    # The probes fall below 0, inside the box and above C, so that each constraint shows.
    unit = table.upper_bounds if not table.problem.is_hard else 1.0 + alpha.max()
    probes = np.random.default_rng(0).uniform(-1, 2, (PROBES, len(alpha))) * unit
    mismatch = 0.0
    for at in (alpha, *probes):
        by_hand, derived = profile(at)
        if by_hand.shape != derived.shape:
            return np.nan, np.inf
        scale = np.abs(by_hand) + np.abs(at).sum() + np.finfo(float).tiny
        mismatch = max(mismatch, float(np.max(np.abs(by_hand - derived) / scale)))
    return float(profile(alpha)[0][0]), mismatch
