"""Read LIBSVM files, in which each line has a label and then index:value pairs."""

import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile
from typing import Any

import numpy as np

from duality.formats.datasets.columns import Column
from duality.formats.datasets.labels import Labelling, Target, read_labels
from duality.formats.datasets.samples import Samples, drop_advice, rows_to_keep
from duality.formats.numerals import is_number
from duality.formats.text import PathLike
from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.runtime.messages import counted, listed, shown

#: As in LIBSVM itself.
MAX_INDEX = 2**31 - 1
#: Past this many columns, if most are unused, only the used ones are kept.
_WIDE = 100_000
_SAMPLE_CHARACTERS = 100_000
#: A kernel that was written with few digits may be this far from symmetric.
_ASYMMETRY = 1e-4

_PAIR = re.compile(r"(qid|-?\d+):[^\s,;:|]*(,\d[\d.eE+-]*)?")
#: A date or table cells. After one of these, 12:30 is a time of day and not an index:value pair.
_BEFORE_TIME = re.compile(r"\d[-/.]\w+[-/.]\d|[;|]|,.*[^\d,]|[^\d,].*,")
_LABEL = re.compile(r'"[^"]*"(?!\S)|[^\s:]+(?!\S)|')
_MISSING_VALUE = re.compile(r":(\?|na|n/a|null|none)(?!\S)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class LibsvmLayout:
    """What a test file must share with the training file: the index of each column of X.

    A precomputed kernel has `serials`: each training row's number, which is also its column's.
    """

    indices: Array
    dropped: list[int]
    base: int
    serials: Array | None = None

    @property
    def width(self) -> int:
        return len(self.indices)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.indices.tolist()))


def is_libsvm(text: str, is_expected: bool = False) -> bool:
    """Return whether most lines look like LIBSVM's, so that one time of day does not decide.

    A lone pair with no label could be two cells of a table, so it counts only if `is_expected`.
    """
    votes = []
    for label, rest in map(_parts, text[:_SAMPLE_CHARACTERS].split("\n")):
        words = rest.split()
        if label and words:
            are_pairs = _PAIR.fullmatch(words[0]) and _PAIR.fullmatch(words[-1])
            votes.append(bool(are_pairs) and not _BEFORE_TIME.search(label[:100]))
        elif len(words) >= (1 if is_expected else 2) and all(map(_PAIR.fullmatch, words)):
            votes.append(True)
    return any(votes) and 2 * sum(votes) >= len(votes)


def read_libsvm(
    path: PathLike, text: str, drop: Sequence[str], target: Target
) -> tuple[Samples, LibsvmLayout]:
    """Return the samples in a training file, without the indices in `drop`, and their layout."""
    labels, X, lines = _parse(path, text)
    if target != "none":
        _require_single(path, labels.cells, lines)
    y, unlabelled = read_labels(labels, target, len(lines))
    used = np.unique(X.indices)
    if not len(used):
        raise InputError(f"{path}: no row has a feature")
    base, last = min(int(used[0]), 1), int(used[-1])
    for name in drop:
        if not re.fullmatch(r"\s*\d{1,10}\s*", name) or not base <= int(name) <= last:
            raise InputError(
                f"{path}: there is no feature {shown(name)}; give an index from {base} to {last}"
            )
    if (serials := _serials(X)) is not None:
        layout = LibsvmLayout(np.sort(serials), [0], 1, serials)
        X, kept, incomplete = _select(path, X, layout, lines, unlabelled)
        note = "index 0 numbers the rows, so the file is read as a precomputed kernel"
        return Samples(X, y, kept, unlabelled, [note], incomplete), layout
    is_wide = last > max(_WIDE, 2 * len(used))
    dropped = [int(name) for name in drop]
    indices = np.setdiff1d(used if is_wide else np.arange(base, last + 1), dropped)
    if not len(indices):
        raise InputError(f"{path}: no feature is left after --drop")
    layout = LibsvmLayout(indices, dropped, base)
    X, kept, incomplete = _select(path, X, layout, lines, unlabelled, can_drop=True)
    note = f"indices run to {last:,}, and only the {len(used):,} in use are features"
    return Samples(X, y, kept, unlabelled, [note] if is_wide else [], incomplete), layout


def _serials(X: Any) -> Array | None:
    """Return each row's serial number if the file is a precomputed kernel, or else None.

    Row i then holds 0:i, and j:K(i, j) for each row j. It differs from features that count from 0
    in that the serial numbers are distinct, and select a symmetric matrix.
    """
    count = X.shape[0]
    if count < 2 or X.shape[1] <= count or np.count_nonzero(X.indices == 0) < count:
        return None
    serials = X.data[X.indices == 0]
    if len(np.intersect1d(serials, X.indices[X.indices > 0])) < count:
        return None
    kernel = _columns(X, np.sort(serials).astype(int))[np.argsort(serials)]
    is_symmetric = abs(kernel - kernel.T).max() <= _ASYMMETRY * abs(kernel).max()
    return serials.astype(int) if is_symmetric else None


def read_test_libsvm(
    path: PathLike, text: str, layout: LibsvmLayout, labelling: Labelling
) -> Samples:
    """Return the samples in a test file or a file to predict, in the training file's columns."""
    labels, X, lines = _parse(path, text)
    if labelling.is_required:
        _require_single(path, labels.cells, lines)
    y, unlabelled, notes = labelling.read(labels, len(lines))
    extra, beyond = np.setdiff1d(X.indices, np.append(layout.indices, layout.dropped)), None
    if len(extra) and extra[0] < layout.base:
        row = np.searchsorted(X.indptr, np.argmax(X.indices == 0), side="right") - 1
        raise InputError(
            f"{path}, line {lines[row]}: there is an index 0, where the training file's count from "
            "1, so every feature may be off by one; number both files alike"
        )
    if len(extra) and layout.serials is None:
        notes.append(
            f"training had only zeros for {counted(len(extra), 'feature')}: {listed(extra)}"
        )
        others = _columns(X, extra)
        others.data = np.nan_to_num(others.data)
        beyond = np.ravel(others.multiply(others).sum(axis=1))
    X, kept, incomplete = _select(path, X, layout, lines, unlabelled & labelling.is_required)
    return Samples(X, y, kept, unlabelled, notes, incomplete, beyond)


def _parts(line: str) -> tuple[str, str]:
    """Return the label and the pairs, without any comment."""
    line = line.partition("#")[0].strip()
    label = match[0] if (match := _LABEL.match(line)) else ""
    return label.strip('"'), line[len(label) :]


def _is_title(row: tuple[int, str, str]) -> bool:
    _, label, rest = row
    return bool(rest) and not is_number(label) and not _PAIR.fullmatch(rest.split()[0])


def _parse(path: PathLike, text: str) -> tuple[Column, Any, list[int]]:
    """Return the labels, a matrix whose columns are the file's indices, and each row's line."""
    source = unicodedata.normalize("NFC", text).split("\n")
    numbered = ((k, *_parts(line)) for k, line in enumerate(source, 1))
    rows = list(dropwhile(_is_title, (row for row in numbered if row[1] or row[2])))
    if not rows:
        raise InputError(f"{path}: the file has no data")
    lines, labels, pairs = map(list, zip(*rows, strict=True))
    if (X := _matrix(pairs)) is not None:
        return Column(labels, False, lambda i: f"{path}, line {lines[i]}, the label"), X, lines
    # The library does not say where, so the line is found by bisection.
    low, high = 0, len(pairs)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _matrix(pairs[low:middle]) is None else (middle, high)
    raise InputError(f"{path}, line {lines[low]}: {_describe_fault(pairs[low])}")


def _require_single(path: PathLike, labels: list[str], lines: list[int]) -> None:
    for line, label in zip(lines, labels, strict=True):
        if "," in label and re.fullmatch(r"\d+(,\d+)+", label):
            raise InputError(f"{path}, line {line}: {shown(label)} is several labels, not one")


def _matrix(pairs: list[str]) -> Any | None:
    from sklearn.datasets import load_svmlight_file

    # The library takes only numbers as labels, so it is given 0 for each.
    text = "0 " + "\n0 ".join(pairs).replace(",", ".").replace("−", "-").replace("\u00a0", " ")
    data = _MISSING_VALUE.sub(":nan", text).encode()
    try:
        X = load_svmlight_file(io.BytesIO(data), zero_based=True)[0]
    except (ValueError, OverflowError):
        return None
    return None if b"_" in data or np.isinf(X.data).any() else X


def _describe_fault(pairs: str) -> str:
    previous = -1
    for pair in pairs.split():
        index, colon, value = pair.partition(":")
        if index == "qid" and previous < 0:
            continue
        if not (colon and index.isascii() and index.isdigit()):
            return f"{shown(pair)} is not an index:value pair"
        if len(index) > 20 or int(index) > MAX_INDEX:
            return f"the index {shown(index)} is past the limit of {MAX_INDEX:,}"
        if int(index) <= previous:
            return f"the index {index} follows {previous}, where indices must ascend"
        if _matrix([f"1:{value}"]) is None:
            return f"the value in {shown(pair)} is not a finite number"
        previous = int(index)
    return f"{shown(pairs)} is not a list of index:value pairs"


def _select(
    path: PathLike,
    X: Any,
    layout: LibsvmLayout,
    lines: list[int],
    unlabelled: Array,
    can_drop: bool = False,
) -> tuple[Any, Array, str]:
    """Return the layout's columns of X, the rows to keep, and a sentence on the others."""
    X = _columns(X, layout.indices)
    gaps = _gaps(X, layout)
    advise = partial(drop_advice, gaps, layout.width, unlabelled) if can_drop else None
    if layout.serials is not None:
        X = X.toarray()[:, np.searchsorted(layout.indices, layout.serials)]
    missing = [("the label", np.flatnonzero(unlabelled))]
    missing += [(f"feature {index}", rows) for index, rows in gaps.items()]
    return X, *rows_to_keep(path, lines, missing, advise)


def _gaps(X: Any, layout: LibsvmLayout) -> dict[str, Array]:
    """Return the rows in which each incomplete feature is missing."""
    incomplete = np.unique(X.indices[np.isnan(X.data)]).tolist()
    columns, gaps = X.tocsc() if incomplete else X, {}
    for j in incomplete:
        entries = slice(*columns.indptr[j : j + 2])
        gaps[str(layout.indices[j])] = columns.indices[entries][np.isnan(columns.data[entries])]
    return gaps


def _columns(X: Any, indices: Array) -> Any:
    """Select the ascending columns `indices` of X. SciPy would allocate for every column of X."""
    from scipy.sparse import csr_matrix

    where = np.searchsorted(indices, X.indices).clip(max=len(indices) - 1)
    is_wanted = indices[where] == X.indices
    bounds = np.append(0, np.cumsum(is_wanted))[X.indptr]
    return csr_matrix((X.data[is_wanted], where[is_wanted], bounds), (X.shape[0], len(indices)))
