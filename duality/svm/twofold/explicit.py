"""A sample as a dense table of features. For a kernel that is Φ, with K = ΦΦᵀ."""

from dataclasses import dataclass

import numpy as np

from duality.errors import UnsupportedError
from duality.model.arrays import Array
from duality.model.quadratic import square_root
from duality.svm.kernels.centring import centre_of
from duality.svm.kernels.gram import as_dense
from duality.svm.sample import Sample

#: The table may have at most this many entries.
MAX_ENTRIES = 50_000_000


@dataclass(frozen=True, eq=False)
class Explicit:
    """`X` is the features less `centre`, which spares the solvers a large common offset."""

    X: Array
    y: Array
    caps: Array
    centre: Array
    has_intercept: bool = True
    name: str = "X"

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.caps[0]))


def require_explicit(sample: Sample, solver: str) -> None:
    size = len(sample.y)
    width = sample.X.shape[1] if sample.kernel.name == "linear" else size
    if size * width > MAX_ENTRIES:
        raise UnsupportedError(
            f"{solver} would need a matrix of {size} × {width}, past {MAX_ENTRIES:,} entries; "
            "name no solver, and ours will run"
        )


def explicit(sample: Sample) -> Explicit:
    is_linear, rows = sample.kernel.name == "linear", np.arange(len(sample.y))
    root = None if is_linear else square_root(sample.task.gram.block(rows, rows))
    if root is None and not is_linear:
        raise UnsupportedError("the kernel matrix is too far from semidefinite to be factored")
    X = as_dense(sample.X) if root is None else np.ascontiguousarray(root.T)
    centre = centre_of(X) if sample.has_intercept else np.zeros(X.shape[1])
    name = "X" if is_linear else "Phi"
    return Explicit(X - centre, sample.y, sample.caps, centre, sample.has_intercept, name)
