"""Convert dataclasses to strict JSON and back. All saved JSON except proofs goes through here.

±inf is written as a string, NaN as null, and a complex array as two real ones. A field whose name
starts with an underscore is neither written nor read.
"""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any, TypeVar

import cattrs
import numpy as np
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from duality.model.arrays import Array
from duality.paper.typeset.notation import Math
from duality.runtime.errors import InputError
from duality.runtime.messages import one_line

#: The version of the JSON that reports are saved as.
SCHEMA = 1

CONVERTER = cattrs.Converter()
Record = TypeVar("Record")


def to_json(data: Mapping[str, Any]) -> str:
    """Return the data as one line of JSON, with the schema's version."""
    plain = CONVERTER.unstructure({"schema": SCHEMA, **data})
    return json.dumps(plain, allow_nan=False, default=_write_other) + "\n"


def from_data(data: object, kind: type[Record]) -> Record:
    """Build a dataclass from parsed JSON. An error names the key that is wrong."""
    if not isinstance(data, dict):
        raise InputError("expected a JSON object")
    try:
        return CONVERTER.structure(data, kind)
    except cattrs.BaseValidationError as error:
        raise InputError(one_line(cattrs.transform_error(error)[0])) from None


def reader_of(kind: Any, **hooks: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function that reads a dataclass. `hooks` has custom readers, by field."""
    own = {name: override(struct_hook=hook) for name, hook in hooks.items()}
    rules: dict[str, Any] = _private(kind) | own
    return make_dict_structure_fn(kind, CONVERTER, **rules)


def _private(kind: Any) -> dict[str, Any]:
    return {each.name: override(omit=True) for each in fields(kind) if each.name.startswith("_")}


def array_from_data(data: Any, _: object = None) -> Array:
    """Read an array from its JSON."""
    if isinstance(data, dict):
        return np.asarray(array_from_data(data["real"]) + 1j * array_from_data(data["imag"]))
    array = np.array(data)
    return array if array.dtype.kind in "bif" else np.array(data, dtype=float)


def _write_array(array: Array) -> Any:
    if np.iscomplexobj(array):
        return {"real": _write_array(array.real), "imag": _write_array(array.imag)}
    if array.dtype.kind == "f" and np.isfinite(array).all():
        return array.tolist()
    return CONVERTER.unstructure(array.tolist())


def _write_other(value: object) -> Any:
    is_numeric = isinstance(value, np.ndarray | np.generic | complex)
    return _write_array(np.asarray(value)) if is_numeric else str(value)


def _write_float(value: float) -> float | str | None:
    if math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)


def _read_float(data: Any, _: object) -> float:
    return math.nan if data is None else float(data)


def _read_exactly(data: Any, kind: type) -> Any:
    """Read a value without coercion. By default cattrs takes "no" for True, and 7 for a string."""
    if issubclass(kind, Enum):
        return kind(data)
    if not isinstance(data, kind):
        raise TypeError
    return data


CONVERTER.register_unstructure_hook(float, _write_float)
CONVERTER.register_unstructure_hook_factory(
    is_dataclass, lambda kind: make_dict_unstructure_fn(kind, CONVERTER, **_private(kind))
)
CONVERTER.register_unstructure_hook(
    Math, lambda math: {key: getattr(math, key) for key in ("text", "latex", "binding", "wordy")}
)
CONVERTER.register_structure_hook(float, _read_float)
CONVERTER.register_structure_hook(str, _read_exactly)
CONVERTER.register_structure_hook(bool, _read_exactly)
CONVERTER.register_structure_hook_func(lambda kind: kind == Array, array_from_data)
CONVERTER.register_structure_hook_factory(is_dataclass, lambda kind: reader_of(kind))
