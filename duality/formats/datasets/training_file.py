"""Training data for an SVM, from CSV, TSV, xlsx, ARFF and LIBSVM files."""

from collections.abc import Sequence

import numpy as np

from duality.formats.datasets.encoding import Dataset, Encoding
from duality.formats.datasets.file_kind import load
from duality.formats.datasets.labels import TARGETS, Target
from duality.formats.datasets.libsvm import LibsvmLayout, read_libsvm
from duality.formats.datasets.standardization import fit_standardizer
from duality.formats.datasets.tabular import TableLayout, read_table
from duality.formats.grid import Grid
from duality.formats.text import PathLike
from duality.runtime.errors import InputError
from duality.runtime.messages import listed, shown

__all__ = ["Dataset", "Encoding", "Target", "read_dataset"]


def read_dataset(
    path: PathLike,
    label: str | None = None,
    *,
    drop: Sequence[str] = (),
    standardize: bool = False,
    target: Target = "class",
) -> Dataset:
    """Read the training data in a file of any of these formats.

    `label` and `drop` name a table's columns by title, or by number from 0. For a LIBSVM file,
    `drop` has indices as the file writes them. `target` says what a label is: a "class", a "number"
    for regression, or "none" for one class, where `y` is all ones and `label` is only left out.

    Rows with a missing value are marked as not `kept`. The caller decides whether to go on.
    """
    if target not in TARGETS:
        raise InputError(f"the target {shown(target)} is none of {listed(TARGETS)}")
    contents = load(path)
    layout: TableLayout | LibsvmLayout
    if isinstance(contents, Grid):
        samples, layout = read_table(contents, label, drop, target)
    elif label is None:
        samples, layout = read_libsvm(path, contents, drop, target)
        if layout.serials is not None and (drop or standardize):
            raise InputError(f"{path}: a precomputed kernel has no features to drop or standardize")
    else:
        raise InputError(f"{path}: a LIBSVM file has its label first, so --label does not apply")
    scaling = fit_standardizer(samples.X, samples.kept) if standardize else None
    if scaling is not None and scaling.mean is None:
        samples.notes.append("features are scaled but not centred, so that the data stays sparse")
    classes = np.unique(samples.y[samples.kept]).tolist() if target == "class" else []
    return Encoding(layout, scaling, classes, target).dataset(path, samples)
