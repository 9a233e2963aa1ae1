"""The file that `duality svm --save` writes, and `duality predict` reads. Nothing in it is run.

It is JSON. The fields of the records below are its keys, so none may be renamed.
"""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.formats.datasets.training_file import Encoding
from duality.formats.text import PathLike, read_json
from duality.report.output.saving import write_atomically
from duality.report.output.serialization import from_data
from duality.runtime.errors import DualityError, InputError
from duality.svm.kernels.kernel import kernel_for
from duality.svm.prediction.predictor import Predictor
from duality.svm.problem.arguments import as_points
from duality.svm.problem.machine import KINDS, ONE_CLASS, SVR

FORMAT, VERSION = "duality-svm-model", 1
#: What each kind of machine reads from a file's label column.
TARGETS: dict[str, Any] = dict.fromkeys(KINDS, "class") | {SVR: "number", ONE_CLASS: "none"}
_MAX_BYTES = 4 * 2**30


@dataclass(frozen=True)
class SavedModel:
    """A predictor, the encoding of its training file, and the verdict on its fit."""

    predictor: Predictor
    encoding: Encoding
    verdict: str


@dataclass(frozen=True)
class _Matrix:
    """A matrix in CSR form: row i has the entries from `starts[i]` up to `starts[i + 1]`."""

    starts: list[int]
    columns: list[int]
    values: list[float]

    @classmethod
    def of(cls, matrix: Any) -> "_Matrix":
        rows = sp.csr_array(matrix)
        return cls(rows.indptr.tolist(), rows.indices.tolist(), rows.data.tolist())

    def read(self, key: str, shape: tuple[int, int]) -> sp.csr_array:
        try:
            matrix = sp.csr_array((self.values, self.columns, self.starts), shape, dtype=float)
            matrix.check_format()
        except (ValueError, OverflowError):
            raise InputError(f'"{key}" is no matrix of {shape[0]} × {shape[1]}') from None
        _require(len(matrix.data) == len(self.values), key, "has entries beyond its rows")
        _require(bool(np.isfinite(matrix.data).all()), key, "has an entry that is not finite")
        return matrix


@dataclass(frozen=True)
class _Kernel:
    name: str
    gamma: float
    degree: int
    coef0: float


@dataclass(frozen=True)
class _Record:
    """The fields of a `Predictor`, and those of a `SavedModel`."""

    kind: str
    verdict: str
    kernel: _Kernel
    classes: list[Any]
    intercepts: list[float]
    coefficients: _Matrix
    support: list[int]
    vectors: _Matrix
    encoding: dict[str, Any]


def save_model(path: PathLike, model: SavedModel) -> None:
    """Write the model file atomically."""
    found, kernel = model.predictor, model.predictor.kernel
    record = _Record(
        found.kind,
        model.verdict,
        _Kernel(kernel.name, kernel.gamma, kernel.degree, kernel.coef0),
        found.classes.tolist(),
        found.intercepts.tolist(),
        _Matrix.of(found.coefficients),
        found.support.tolist(),
        _Matrix.of(found.vectors),
        model.encoding.to_data(),
    )
    data = {"format": FORMAT, "version": VERSION, **vars(record)}
    write_atomically(path, json.dumps(data, allow_nan=False, default=vars) + "\n")


def load_model(path: PathLike) -> SavedModel:
    """Read a model file. If it is damaged, the error names the key at fault."""
    data = read_json(path, _MAX_BYTES)
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path}: this is not a saved model; `duality svm --save` writes one")
    if data.get("version") != VERSION:
        raise InputError(
            f"{path}: the model has version {data.get('version')!r:.20}, and this duality reads "
            f"{VERSION}; a newer one may read it"
        )
    try:
        record = from_data(data, _Record)
        encoding = Encoding.from_data(record.encoding)
        return SavedModel(_predictor(record, encoding), encoding, record.verdict)
    except DualityError as error:
        raise InputError(f"{path}: the model is damaged: {error}") from None


def _predictor(record: _Record, encoding: Encoding) -> Predictor:
    """Validate a record, and build its predictor."""
    kind, classes, support, width = record.kind, record.classes, record.support, encoding.width
    _require(kind in TARGETS, "kind", f"is {kind!r}, and none of {', '.join(TARGETS)}")
    _require(TARGETS[kind] == encoding.target, "kind", "does not suit the encoding")
    if encoding.target == "class":  # Of two classes, the first may be "all the rest".
        own = classes[1:] if len(classes) == 2 else classes
        are_known = len(classes) > 1 and all(each in encoding.classes for each in own)
        are_known = are_known and all(isinstance(each, str | int | float) for each in classes)
    else:
        are_known = classes == ([] if kind == SVR else [-1, 1])
    _require(are_known, "classes", "does not suit the encoding")
    count = max(math.comb(len(classes), 2), 1)
    _require(len(record.intercepts) == count, "intercepts", f"does not have {count} entries")
    _require(all(map(math.isfinite, record.intercepts)), "intercepts", "is not finite")
    given = record.kernel
    kernel = kernel_for(None, np.ones(1), given.name, given.gamma, given.degree, given.coef0)
    is_precomputed = kernel.name == "precomputed"
    most = width if is_precomputed else 2**53
    _require(all(0 <= row < most for row in support), "support", "is out of range")
    shape = (count, width if kernel.name == "linear" else len(support))
    vectors = record.vectors.read("vectors", (0 if is_precomputed else len(support), width))
    if vectors.shape[0]:
        is_dense = 4 * vectors.nnz > math.prod(vectors.shape)
        vectors = as_points(vectors.toarray() if is_dense else vectors, '"vectors"')
    return Predictor(
        *(kind, kernel, np.array(classes, dtype=object), np.array(record.intercepts)),
        *(record.coefficients.read("coefficients", shape), np.array(support, dtype=int), vectors),
    )


def _require(holds: bool, key: str, fault: str) -> None:
    if not holds:
        raise InputError(f'"{key}" {fault}')
