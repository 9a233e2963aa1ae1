"""Save an encoding (how a data file becomes features) as JSON, and validate it on loading.

Saved models hold these keys, so none may be renamed or given another meaning:

    target    "class", "number" or "none"
    classes   texts or numbers, in ascending order
    scaling   null, or {mean: null or a number for each column of X, deviation: the same}
    layout    {format: "table", titles, label: null or a position, features}, where a feature is
              {position, name, categories: null or texts, missing_words}; or
              {format: "libsvm", indices, dropped, base, serials: null or indices}, where an entry
              of `indices` is one index, or [first, last] for a run of them
"""

import sys
from itertools import pairwise
from types import NoneType
from typing import Any

import numpy as np

from duality.formats.datasets.feature_columns import Feature
from duality.formats.datasets.labels import MAX_LABEL_LENGTH, TARGETS, Target
from duality.formats.datasets.libsvm import MAX_INDEX, LibsvmLayout
from duality.formats.datasets.standardization import Standardizer
from duality.formats.datasets.tabular import TableLayout
from duality.formats.text import MAX_BYTES
from duality.model.arrays import Array
from duality.runtime.errors import InputError

#: No file within the size limit has more features, and a damaged run must not fill the memory.
_MAX_WIDTH = MAX_BYTES // 4


def layout_to_data(layout: TableLayout | LibsvmLayout) -> dict[str, Any]:
    if isinstance(layout, LibsvmLayout):
        return {
            "format": "libsvm",
            "indices": _runs(layout.indices),
            "dropped": list(layout.dropped),
            "base": layout.base,
            "serials": None if layout.serials is None else layout.serials.tolist(),
        }
    features = [
        {
            "position": feature.position,
            "name": feature.name,
            "categories": None if feature.categories is None else list(feature.categories),
            "missing_words": sorted(feature.missing_words),
        }
        for feature in layout.features
    ]
    titles = list(layout.titles)
    return {"format": "table", "titles": titles, "label": layout.label, "features": features}


def scaling_to_data(scaling: Standardizer | None) -> dict[str, Any] | None:
    if scaling is None:
        return None
    mean = None if scaling.mean is None else scaling.mean.tolist()
    return {"mean": mean, "deviation": scaling.deviation.tolist()}


def _runs(indices: Array) -> list[int | list[int]]:
    """Compress ascending indices, writing each consecutive run as [first, last]."""
    is_gap = np.diff(indices) > 1
    firsts, lasts = indices[np.append(True, is_gap)], indices[np.append(is_gap, True)]
    return [a if a == b else [a, b] for a, b in zip(firsts.tolist(), lasts.tolist(), strict=True)]


def target_from_data(data: object) -> Target:
    target: Target = _value(data, "target", str)
    _require(target in TARGETS, "target", "is not class, number or none")
    return target


def classes_from_data(data: object, target: Target) -> list[Any]:
    classes = _list(data, "classes", str, int, float)
    _require(bool(classes) == (target == "class"), "classes", f"does not suit the target {target}")
    if all(type(each) is str for each in classes):
        longest = max(map(len, classes), default=0)
        _require(longest <= MAX_LABEL_LENGTH, "classes", "has a label that is too long")
    else:
        _numbers(data, "classes", len(classes))
    _require(_ascend(classes), "classes", "does not ascend")
    return classes


def layout_from_data(data: object, target: Target) -> TableLayout | LibsvmLayout:
    layout = _value(data, "layout", dict)
    kind = _value(layout, "format", str)
    _require(kind in ("table", "libsvm"), "format", "is not table or libsvm")
    return _table_layout(layout, target) if kind == "table" else _libsvm_layout(layout)


def scaling_from_data(data: object, layout: TableLayout | LibsvmLayout) -> Standardizer | None:
    if (scaling := _value(data, "scaling", dict, NoneType)) is None:
        return None
    is_kernel = isinstance(layout, LibsvmLayout) and layout.serials is not None
    _require(not is_kernel, "scaling", "does not apply to a precomputed kernel")
    deviation = _numbers(scaling, "deviation", layout.width)
    _require(bool(np.all(deviation > 0)), "deviation", "has an entry that is not positive")
    if _value(scaling, "mean", list, NoneType) is None:
        return Standardizer(None, deviation)
    return Standardizer(_numbers(scaling, "mean", layout.width), deviation)


def _table_layout(data: object, target: Target) -> TableLayout:
    titles, label = _list(data, "titles", str), _value(data, "label", int, NoneType)
    if label is None:
        _require(target == "none", "label", f"does not suit the target {target}")
    else:
        _require(0 <= label < len(titles), "label", "is out of range")
    features = [_feature(each) for each in _list(data, "features", dict)]
    _require(bool(features), "features", "is empty")
    positions = [feature.position for feature in features]
    _require(_ascend([-1, *positions, len(titles)]), "position", "is out of range or out of order")
    _require(label not in positions, "label", "is also a feature")
    return TableLayout(titles, label, features)


def _feature(data: object) -> Feature:
    categories = None
    if _value(data, "categories", list, NoneType) is not None:
        categories = tuple(_list(data, "categories", str))
        _require(bool(categories), "categories", "is empty")
        _require(_ascend(list(categories)), "categories", "does not ascend")
    missing_words = frozenset(_list(data, "missing_words", str))
    position, name = _value(data, "position", int), _value(data, "name", str)
    return Feature(position, name, categories, missing_words)


def _libsvm_layout(data: object) -> LibsvmLayout:
    base, dropped = _value(data, "base", int), _list(data, "dropped", int)
    _require(base in (0, 1), "base", "is not 0 or 1")
    _require(all(0 <= index <= MAX_INDEX for index in dropped), "dropped", "is out of range")
    indices = _indices(_list(data, "indices", int, list), base)
    _require(not np.isin(dropped, indices).any(), "dropped", "has an index that is in use")
    if _value(data, "serials", list, NoneType) is None:
        return LibsvmLayout(indices, dropped, base)
    serials = _list(data, "serials", int)
    _require(sorted(serials) == indices.tolist(), "serials", "disagrees with the indices")
    return LibsvmLayout(indices, dropped, base, np.array(serials))


def _indices(entries: list[Any], base: int) -> Array:
    """Expand the indices that `_runs` compressed."""
    _require(bool(entries), "indices", "is empty")
    runs = [[entry, entry] if type(entry) is int else entry for entry in entries]
    are_pairs = all(list(map(type, run)) == [int, int] for run in runs)
    _require(are_pairs, "indices", "has a run that is not [first, last]")
    is_within = all(base <= first <= last <= MAX_INDEX for first, last in runs)
    _require(is_within, "indices", "is out of range")
    firsts, lasts = np.array(runs).T
    _require(bool(np.all(firsts[1:] > lasts[:-1])), "indices", "does not ascend")
    lengths = lasts - firsts + 1
    _require(lengths.sum() <= _MAX_WIDTH, "indices", "has more entries than a file can")
    starts = np.cumsum(lengths) - lengths
    return np.asarray(np.arange(lengths.sum()) + np.repeat(firsts - starts, lengths))


def _value(data: object, key: str, *types: type) -> Any:
    """Return the value at a key. Its type must match exactly, so that true is not a number."""
    if not isinstance(data, dict):
        raise InputError("the encoding is damaged: it is not a JSON object")
    _require(key in data, key, "is missing")
    _require(type(data[key]) in types, key, "has the wrong type")
    return data[key]


def _list(data: object, key: str, *types: type) -> list[Any]:
    entries = list(_value(data, key, list))
    _require(set(map(type, entries)) <= set(types), key, "has an entry of the wrong type")
    return entries


def _numbers(data: object, key: str, count: int) -> Array:
    entries = _list(data, key, int, float)
    _require(len(entries) == count, key, f"has length {len(entries):,}, not {count:,}")
    are_finite = all(abs(each) <= sys.float_info.max for each in entries)
    _require(are_finite, key, "has an entry that is not finite")
    return np.array(entries, float)


def _ascend(values: list[Any]) -> bool:
    return all(a < b for a, b in pairwise(values))


def _require(holds: bool, key: str, fault: str) -> None:
    if not holds:
        raise InputError(f'the encoding is damaged: "{key}" {fault}')
