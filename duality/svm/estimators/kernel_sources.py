"""Deciding whether the compiled SMO takes a batch of problems, and how it gets kernel values.

It either computes kernel rows on demand from the points, or reads them from a stored matrix that
all problems of the batch share. The limits below are where one way becomes faster than another.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.kernel import Kernel
from duality.svm.kernels.on_demand import FORM_OF, Source
from duality.svm.kernels.rows import distinct_rows
from duality.svm.problem.machine import SVC
from duality.svm.problem.sample import Training
from duality.svm.threads import all_cores

#: Rows are computed on demand for at most this many features, this many constraints in a problem,
#: and this many entries of its data, which then fit the processor's cache.
_NARROW, _ROWS, _CACHED = 128, 3750, 150_000
#: A larger problem with at most this many features may have few support vectors. So it is tried
#: until this many of its multipliers have moved.
_FEW_FEATURES, _FEW = 16, 120
#: A kernel matrix is computed beforehand for up to this many rows.
STORED_ROWS = 2048
#: A stored matrix pays from this many pairs of classes on, if each has at most this many rows, or
#: more than this many features.
_SHARING_PAIRS, _SHARING_ROWS, _SHARING_FEATURES = 10, 100, 32
#: Fewer kernel values than this cost less than preparing to share them.
_SHARING_VALUES = 20_000
#: With the linear kernel, NEWTON is faster above this many rows. On sparse, wide data, coordinate
#: ascent is faster above this many.
_LINEAR_ROWS, _TEXT_ROWS = 1000, 150
#: Compiled code has no infinity, so it takes no kernel value above this.
_LARGEST = 1e60


@dataclass(frozen=True, eq=False)
class Plan:
    """A source of kernel values, each entry's row in it, and the most kernel rows for a problem.

    `points` are the source's points, from which any `centre` has been subtracted.
    """

    source: Source
    rows: Array
    most_rows: int
    points: Any = None
    centre: Array | None = None


def is_narrow(training: Training) -> bool:
    """Tell whether compiled code can compute this kernel's values on demand."""
    return training.kernel.name in FORM_OF and training.X.shape[1] <= _NARROW


def plan_for(training: Training, rows: Array, sizes: Array, memory: float) -> Plan | None:
    """Plan for problems of these `sizes` on these training `rows`.

    Return None to leave them to the solvers that Python drives.
    """
    kernel, X, size = training.kernel, training.X, int(sizes.max())
    if training.machine.is_squared or np.isinf(training.upper_bounds).any():
        return None
    if kernel.name == "precomputed":
        is_tame = not sp.issparse(X) and X.diagonal().max() < _LARGEST
        return Plan(Source(np.require(X, requirements=["C", "W"])), rows, size) if is_tame else None
    used = distinct_rows(rows)
    has_room = len(used) <= STORED_ROWS and 8 * len(used) ** 2 <= memory
    is_stored = has_room and _gains_by_storing(training, sizes)
    if not (most_rows := size if is_stored else _rows_on_demand(training, size)):
        return None
    if len(used) < X.shape[0] or (is_stored and len(sizes) > 1):
        # By class, so that a problem's part of a stored row lies in two runs.
        used = used[np.argsort(training.labels[used], kind="stable")]
        places = np.empty(X.shape[0], dtype=int)
        places[used] = np.arange(len(used))
        X, rows = X[used], places[rows]
    X = as_dense(X) if is_narrow(training) else X
    is_moved = kernel.name == "linear" and training.has_intercept and not sp.issparse(X)
    centre = _centre(X) if is_moved else None
    X = X if centre is None else X - centre
    source = _stored(kernel, X) if is_stored else _on_demand(kernel, X)
    return None if source is None else Plan(source, rows, most_rows, X, centre)


def _gains_by_storing(training: Training, sizes: Array) -> bool:
    if training.kernel.name == "linear":
        return not (is_narrow(training) or (sp.issparse(training.X) and sizes.max() > _TEXT_ROWS))
    is_dear = sizes.max() <= _SHARING_ROWS or training.X.shape[1] > _SHARING_FEATURES
    are_many = len(sizes) >= _SHARING_PAIRS and sizes @ sizes > _SHARING_VALUES
    return not is_narrow(training) or bool(are_many and is_dear)


def _rows_on_demand(training: Training, size: int) -> int:
    """Return how many kernel rows a problem of this size may compute, which may be 0."""
    width, is_linear = training.X.shape[1], training.kernel.name == "linear"
    if not is_narrow(training):
        return 0
    most = _LINEAR_ROWS if is_linear else _ROWS // training.machine.copies
    if size <= most and size * width <= _CACHED:
        return size
    is_cheap = not sp.issparse(training.X) and (is_linear or width <= _FEW_FEATURES)
    return _FEW if training.machine.kind == SVC and is_cheap else 0


def _stored(kernel: Kernel, X: Any) -> Source | None:
    with all_cores():
        K = kernel.gram(X, X).square(np.arange(X.shape[0]))
    return Source(K) if K.diagonal().max() < _LARGEST else None


def _on_demand(kernel: Kernel, X: Array) -> Source | None:
    square = max(kernel.gamma, 1.0) * X.shape[1] * max(X.max(), -X.min()) ** 2 + abs(kernel.coef0)
    if not square < _LARGEST ** (1 / max(kernel.degree, 1) if kernel.name == "poly" else 1):
        return None
    table = np.require(X, requirements=["C", "W"])
    return Source(table, FORM_OF[kernel.name], kernel.gamma, kernel.coef0, kernel.degree)


def _centre(X: Array) -> Array | None:
    """Return the mean of some rows, or None if the data is large and near enough to the origin."""
    seen = X[:: 1 + len(X) // 64]
    centre = np.asarray(seen.mean(axis=0))
    return centre if X.size <= _CACHED or np.any(np.abs(centre) > 5 * seen.std(axis=0)) else None
