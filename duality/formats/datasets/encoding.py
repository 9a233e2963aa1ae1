"""`Dataset`, a file's features and labels, and `Encoding`, which reads other files the same way.

The encoding is learned from the training file: its columns, categories, scaling and classes.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from duality.formats.datasets import encoding_json
from duality.formats.datasets.file_kind import load
from duality.formats.datasets.labels import Labelling, Target, class_finder
from duality.formats.datasets.libsvm import LibsvmLayout, read_test_libsvm
from duality.formats.datasets.samples import Samples
from duality.formats.datasets.second_table import read_test_table
from duality.formats.datasets.standardization import Standardizer
from duality.formats.datasets.tabular import TableLayout
from duality.formats.grid import Grid
from duality.formats.text import PathLike
from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.runtime.messages import listed, shown


@dataclass(frozen=True, eq=False)
class Encoding:
    """What was learned from a training file, and turns another file into the same features.

    `classes` is sorted, and is empty unless `target` is "class".
    """

    layout: TableLayout | LibsvmLayout
    scaling: Standardizer | None
    classes: list[Any]
    target: Target

    @property
    def width(self) -> int:
        """The number of columns of X."""
        return self.layout.width

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each column of X."""
        return self.layout.names

    @property
    def is_kernel(self) -> bool:
        """Whether X holds the values of a precomputed kernel, and not features."""
        return isinstance(self.layout, LibsvmLayout) and self.layout.serials is not None

    def read(self, path: PathLike, labelled: bool = True) -> "Dataset":
        """Read another file with the training file's columns, scaling and spelling of the labels.

        If not `labelled`, the file is for prediction. Its labels may then be absent, missing or
        unknown, and no row is dropped for that.
        """
        layout, labelling = self.layout, Labelling(self.target, self.classes, labelled)
        contents = load(path, expects_libsvm=isinstance(layout, LibsvmLayout))
        if isinstance(contents, Grid) and isinstance(layout, TableLayout):
            samples = read_test_table(contents, layout, labelling)
        elif isinstance(contents, str) and isinstance(layout, LibsvmLayout):
            samples = read_test_libsvm(path, contents, layout, labelling)
        else:
            kind = "a table" if isinstance(layout, TableLayout) else "in LIBSVM format"
            raise InputError(f"{path}: the training file is {kind}, so this file must be too")
        return self.dataset(path, samples)

    def dataset(self, path: PathLike, samples: Samples) -> "Dataset":
        """Scale a file's samples into a Dataset, with zeros in the rows that are left out."""
        X, y, kept = samples.X, samples.y, samples.kept
        if self.scaling is not None:
            X = self.scaling.apply(path, X)
        if isinstance(X, np.ndarray):
            X[~kept] = 0
        else:
            X.data[np.repeat(~kept, np.diff(X.indptr))] = 0
            X.eliminate_zeros()
        labelled = kept & ~samples.unlabelled
        if labelled.any():
            y[~labelled] = y[labelled][0]
        beyond = np.zeros(len(y)) if samples.beyond is None else samples.beyond
        return Dataset(X, y, kept, labelled, tuple(samples.notes), samples.missing, beyond, self)

    def to_data(self) -> dict[str, Any]:
        """Return the encoding as plain JSON values, which `from_data` restores exactly."""
        return {
            "target": self.target,
            "classes": list(self.classes),
            "layout": encoding_json.layout_to_data(self.layout),
            "scaling": encoding_json.scaling_to_data(self.scaling),
        }

    @staticmethod
    def from_data(data: object) -> "Encoding":
        """Restore what `to_data` returned. Damaged data raises an InputError that names the key."""
        target = encoding_json.target_from_data(data)
        layout = encoding_json.layout_from_data(data, target)
        scaling = encoding_json.scaling_from_data(data, layout)
        return Encoding(layout, scaling, encoding_json.classes_from_data(data, target), target)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A file's data. `X`, dense or CSR, has a row for each of the file's data rows.

    A row that is not `kept` is all zeros. `labelled` marks the kept rows whose true label is known,
    which is all of them except in a file to predict. Elsewhere `y` holds a valid label that means
    nothing. `notes` are one-line warnings about how the file was read. `missing` describes the
    rows that are not kept, and is "" if all are. `beyond` has each row's sum of squares over the
    features that training did not have, which are not in `X`.
    """

    X: Any
    y: Array
    kept: Array
    labelled: Array
    notes: tuple[str, ...]
    missing: str
    beyond: Array
    encoding: Encoding = field(repr=False)

    @property
    def features(self) -> tuple[str, ...]:
        """The name of each column of `X`."""
        return self.encoding.names

    @property
    def is_kernel(self) -> bool:
        """Whether `X` holds the values of a precomputed kernel, and not features."""
        return self.encoding.is_kernel

    def class_named(self, text: str) -> Any:
        """Return the label that a user means by `text`, for whom +1, 1 and 1.0 are alike."""
        classes = self.encoding.classes
        if (found := class_finder(classes)(text)) is None:
            others = f"the classes are {listed(classes)}" if classes else "the data has no classes"
            raise InputError(f"there is no class {shown(text)}; {others}")
        return found

    def read_test(self, path: PathLike) -> "Dataset":
        """Read another file with this one's columns, scaling and spelling of the labels."""
        return self.encoding.read(path)
