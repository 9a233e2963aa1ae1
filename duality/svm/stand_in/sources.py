"""How compiled code gets the kernel's values for some problems, if it takes them at all."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.svm.kernels.gram import as_dense
from duality.svm.kernels.on_demand import FORM_OF, Source
from duality.svm.sample import Training
from duality.svm.threads import all_cores

#: It computes rows from up to this many features, and from a table of up to this many entries for
#: each problem, which the processor's cache then holds.
_NARROW, _CACHED = 128, 150_000
#: A kernel matrix is computed beforehand for up to this many rows. Pairs of classes gain by sharing
#: one if they have up to this many rows, or more than this many features.
STORED_ROWS, _SHARING_ROWS, _SHARING_FEATURES = 2048, 100, 32
#: A larger problem is tried until this many of its rows have moved: few may be support vectors.
_FEW = 120
#: With the linear kernel, NEWTON is the faster past this many rows, and on sparse, wide data
#: coordinate ascent is past this many.
_LINEAR_ROWS, _TEXT_ROWS = 1000, 150
#: Compiled code has no infinity, so it takes no kernel value above this.
_LARGEST = 1e60


@dataclass(frozen=True, eq=False)
class Plan:
    """A source, the entries' rows in it, and the most kernel rows for each problem.

    `centre` was taken off linear data.
    """

    source: Source
    rows: Array
    most_rows: int
    centre: Array | None = None


def is_narrow(training: Training) -> bool:
    """Whether compiled code can compute the kernel's values as it needs them."""
    return training.kernel.name in FORM_OF and training.X.shape[1] <= _NARROW


def plan_for(training: Training, rows: Array, sizes: Array, memory: float) -> Plan | None:
    """For problems of these sizes, on these training rows. None leaves them to Python."""
    kernel, X, size = training.kernel, training.X, int(sizes.max())
    is_linear, width = kernel.name == "linear", X.shape[1]
    if training.machine.is_squared or np.isinf(training.upper_bounds).any():
        return None
    if kernel.name == "precomputed":
        is_tame = not sp.issparse(X) and X.diagonal().max() < _LARGEST
        return Plan(Source(np.require(X, requirements=["C", "W"])), rows, size) if is_tame else None
    is_used = np.zeros(X.shape[0], dtype=bool)
    is_used[rows] = True
    count = np.count_nonzero(is_used)
    is_small = size * max(width, 40 * training.machine.copies) <= _CACHED and not (
        is_linear and size > _LINEAR_ROWS
    )
    is_shared = (
        len(sizes) > 9 and not is_linear and (size <= _SHARING_ROWS or width > _SHARING_FEATURES)
    )
    can_store = count <= STORED_ROWS and 8 * count**2 <= memory
    is_text = is_linear and sp.issparse(X) and size > _TEXT_ROWS
    is_stored = can_store and (is_shared or not (is_narrow(training) or is_text))
    may_be_few = (
        training.machine.kind == "svc" and not sp.issparse(X) and (is_linear or width <= 16)
    )
    if not (is_stored or (is_narrow(training) and (is_small or may_be_few))):
        return None
    if count < X.shape[0] or len(sizes) > 1:
        # By class, so that a problem's part of a stored row lies in two runs.
        used, places = np.flatnonzero(is_used), np.empty(len(is_used), dtype=int)
        used = used[np.argsort(training.labels[used], kind="stable")]
        places[used] = np.arange(count)
        X, rows = X[used], places[rows]
    X = as_dense(X) if is_narrow(training) else X
    centre = _centre(X) if is_linear and training.has_intercept and not sp.issparse(X) else None
    X = X if centre is None else X - centre
    if is_stored:
        with all_cores():
            K = kernel.gram(X, X).square(np.arange(count))
        return Plan(Source(K), rows, size, centre) if K.diagonal().max() < _LARGEST else None
    square = max(kernel.gamma, 1.0) * width * max(X.max(), -X.min()) ** 2 + abs(kernel.coef0)
    if not square < _LARGEST ** (1 / max(kernel.degree, 1) if kernel.name == "poly" else 1):
        return None
    table = np.require(X, requirements=["C", "W"])
    source = Source(table, FORM_OF[kernel.name], kernel.gamma, kernel.coef0, kernel.degree)
    return Plan(source, rows, size if is_small else _FEW, centre)


def _centre(X: Array) -> Array | None:
    """The mean of some rows, unless the data is large and lies near enough to the origin."""
    seen = X[:: 1 + len(X) // 64]
    centre = np.asarray(seen.mean(axis=0))
    return centre if X.size <= _CACHED or np.any(np.abs(centre) > 5 * seen.std(axis=0)) else None
