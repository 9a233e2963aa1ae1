"""The SVM's primal and its dual, each written out by hand."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.svm.twofold.explicit import Explicit


def _data(table: Explicit) -> tuple[cp.Constant, cp.Constant]:
    is_sparse = 2 * np.count_nonzero(table.X) < table.X.size
    features = sp.csc_array(table.X) if is_sparse else table.X
    return cp.Constant(features, name=table.name), cp.Constant(table.y, name="y")


def _cap(table: Explicit) -> cp.Constant:
    """C, or with sample weights a vector of C times each weight."""
    return cp.Constant(table.caps if np.ptp(table.caps) else table.caps[0], name="C")


def primal(table: Explicit) -> cp.Problem:
    """minimize ½‖w‖² + C Σ ξᵢ   subject to   yᵢ(w·xᵢ + b) >= 1 − ξᵢ,  ξ >= 0"""
    X, y = _data(table)
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    margins = cp.multiply(y, X @ w + b if table.has_intercept else X @ w)
    if table.is_hard:
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [(margins >= 1).set_label("margin")])
    xi, C = cp.Variable(X.shape[0], name="xi"), _cap(table)
    objective = cp.sum_squares(w) / 2 + (C @ xi if C.shape else C * cp.sum(xi))
    constraints = [(margins >= 1 - xi).set_label("margin"), (xi >= 0).set_label("slack")]
    return cp.Problem(cp.Minimize(objective), constraints)


def dual(table: Explicit) -> cp.Problem:
    """maximize Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖²   subject to   Σ αᵢyᵢ = 0,  0 <= α <= C"""
    X, y = _data(table)
    alpha = cp.Variable(X.shape[0], name="alpha")
    objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2
    box = [alpha >= 0] if table.is_hard else [alpha >= 0, alpha <= _cap(table)]
    return cp.Problem(
        cp.Maximize(objective), [y @ alpha == 0, *box] if table.has_intercept else box
    )
