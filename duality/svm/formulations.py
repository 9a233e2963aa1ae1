"""The SVM's primal and its dual, each written out by hand."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.svm.sample import Sample


def _data(sample: Sample) -> tuple[cp.Constant, cp.Constant]:
    is_sparse = 2 * np.count_nonzero(sample.X) < sample.X.size
    features = sp.csc_array(sample.X) if is_sparse else sample.X
    return cp.Constant(features, name="X"), cp.Constant(sample.y, name="y")


def _cap(sample: Sample) -> cp.Constant:
    """C, or with sample weights a vector of C times each weight."""
    return cp.Constant(sample.caps if np.ptp(sample.caps) else sample.caps[0], name="C")


def primal(sample: Sample) -> cp.Problem:
    """minimize ½‖w‖² + C Σ ξᵢ   subject to   yᵢ(w·xᵢ + b) >= 1 − ξᵢ,  ξ >= 0"""
    X, y = _data(sample)
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    margins = cp.multiply(y, X @ w + b)
    if sample.is_hard:
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [(margins >= 1).set_label("margin")])
    xi, C = cp.Variable(X.shape[0], name="xi"), _cap(sample)
    objective = cp.sum_squares(w) / 2 + (C @ xi if C.shape else C * cp.sum(xi))
    constraints = [(margins >= 1 - xi).set_label("margin"), (xi >= 0).set_label("slack")]
    return cp.Problem(cp.Minimize(objective), constraints)


def dual(sample: Sample) -> cp.Problem:
    """maximize Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖²   subject to   Σ αᵢyᵢ = 0,  0 <= α <= C"""
    X, y = _data(sample)
    alpha = cp.Variable(X.shape[0], name="alpha")
    objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2
    box = [alpha >= 0] if sample.is_hard else [alpha >= 0, alpha <= _cap(sample)]
    return cp.Problem(cp.Maximize(objective), [y @ alpha == 0, *box])
