"""Labelled data for an SVM, from CSV, TSV, xlsx and LIBSVM files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.formats.datasets.labels import class_finder, look_alikes
from duality.formats.datasets.libsvm import LibsvmLayout, is_libsvm, read_libsvm, read_test_libsvm
from duality.formats.datasets.samples import Samples
from duality.formats.datasets.standardizing import Standardizer, fit_standardizer
from duality.formats.datasets.tabular import TableLayout, read_table, read_test_table
from duality.formats.datasets.workbooks import is_workbook, read_workbook
from duality.formats.delimited import commented_header, split_rows
from duality.formats.grid import Grid, to_grid
from duality.formats.text import PathLike, decode, read_bytes
from duality.model.arrays import Array
from duality.wording import listed, shown


@dataclass(frozen=True, eq=False)
class _Training:
    """What was learned from the training file, and is applied to a test file."""

    layout: TableLayout | LibsvmLayout
    scaling: Standardizer | None
    classes: list[Any]


@dataclass(frozen=True, eq=False)
class Dataset:
    """A file's labelled data. `X`, dense or CSR, has a row for each of the file's data rows.

    A row that is not `kept` is all zeros, and has the label of one that is. `features` names the
    columns of `X`, and `notes` are one-line warnings about how the file was read.
    """

    X: Any
    y: Array
    kept: Array
    features: tuple[str, ...]
    notes: tuple[str, ...]
    _training: _Training = field(repr=False)

    @property
    def is_kernel(self) -> bool:
        """Whether `X` holds the values of a precomputed kernel, and not features."""
        layout = self._training.layout
        return isinstance(layout, LibsvmLayout) and layout.serials is not None

    def class_named(self, text: str) -> Any:
        """The label that a user means by `text`, for whom +1, 1 and 1.0 are alike."""
        classes = self._training.classes
        if (found := class_finder(classes)(text)) is None:
            raise InputError(f"there is no class {shown(text)}; the classes are {listed(classes)}")
        return found

    def read_test(self, path: PathLike) -> "Dataset":
        """Another file, in this one's columns, encoding, scaling and spelling of the labels."""
        contents, layout, classes = _load(path), self._training.layout, self._training.classes
        if isinstance(contents, Grid) and isinstance(layout, TableLayout):
            samples = read_test_table(contents, layout, classes)
        elif isinstance(contents, str) and isinstance(layout, LibsvmLayout):
            samples = read_test_libsvm(path, contents, layout, classes)
        else:
            kind = "a table" if isinstance(layout, TableLayout) else "in LIBSVM format"
            raise InputError(f"{path}: the training file is {kind}, so the test file must be too")
        return _finish(path, samples, self._training)


def read_dataset(
    path: PathLike, label: str | None = None, *, drop: Sequence[str] = (), standardize: bool = False
) -> Dataset:
    """The training data in a file of any of these formats.

    `label` and `drop` name a table's columns by title, or count to them from 0. For a LIBSVM file,
    `drop` has indices as the file writes them.
    """
    contents = _load(path)
    layout: TableLayout | LibsvmLayout
    if isinstance(contents, Grid):
        samples, layout = read_table(contents, label, drop)
    elif label is None:
        samples, layout = read_libsvm(path, contents, drop)
        if layout.serials is not None and (drop or standardize):
            raise InputError(f"{path}: a precomputed kernel has no features to drop or standardize")
    else:
        raise InputError(f"{path}: a LIBSVM file has its label first, so --label does not apply")
    scaling = fit_standardizer(samples.X, samples.kept) if standardize else None
    if scaling is not None and scaling.mean is None:
        samples.notes.append("features are scaled but not centred, so that the data stays sparse")
    classes = np.unique(samples.y[samples.kept]).tolist()
    samples.notes.extend(look_alikes(classes))
    return _finish(path, samples, _Training(layout, scaling, classes))


def _load(path: PathLike) -> Grid | str:
    """A table, or the text of a LIBSVM file. The contents decide, whatever the suffix."""
    data = read_bytes(path)
    if is_workbook(data):
        return read_workbook(path, data)
    text = decode(path, data)
    del data
    if is_libsvm(text):
        return text
    separator, rows = split_rows(path, text)
    first = list(islice(rows, 1))
    titles = commented_header(text, separator, first[0]) if first else None
    if titles is None:
        return to_grid(path, chain(first, rows), separator)
    line = first[0][0] - 1
    note = f"the comment on line {line} is taken as the header"
    return to_grid(path, chain([(line, titles)], first, rows), separator, (note,))


def _finish(path: PathLike, samples: Samples, training: _Training) -> Dataset:
    X, y, kept = samples.X, samples.y, samples.kept
    if training.scaling is not None:
        X = training.scaling.apply(path, X)
    if isinstance(X, np.ndarray):
        X[~kept] = 0
    else:
        X.data[np.repeat(~kept, np.diff(X.indptr))] = 0
        X.eliminate_zeros()
    y[~kept] = y[kept][0]
    return Dataset(X, y, kept, training.layout.names, tuple(samples.notes), training)
