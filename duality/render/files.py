"""Writing a result to a file, in the format that its suffix names."""

import json
import math
import os
import uuid
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.render.document import Document
from duality.render.html import to_html
from duality.render.latex import to_latex
from duality.render.markdown import to_markdown
from duality.render.terminal import to_text

#: The version of the JSON that reports are saved as.
SCHEMA = 1
_WRITERS: dict[str, Callable[[Document], str]] = {
    ".html": to_html,
    ".md": to_markdown,
    ".tex": to_latex,
    ".txt": lambda document: to_text(document) + "\n",
}


def to_json(data: Mapping[str, Any]) -> str:
    return json.dumps(_plain({"schema": SCHEMA, **data}), allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    """Strict JSON: ±inf as strings, NaN as null, and complex arrays as two real ones."""
    if isinstance(value, np.ndarray | np.generic | complex):
        array = np.asarray(value)
        if np.iscomplexobj(array):
            return {"real": _plain(array.real), "imag": _plain(array.imag)}
        is_plain = array.dtype.kind in "biuU" or (
            array.dtype.kind == "f" and np.isfinite(array).all()
        )
        return array.tolist() if is_plain else _plain(array.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if is_dataclass(value):
        names = [each.name for each in fields(value) if not each.name.startswith("_")]
        return {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value if value is None or isinstance(value, str | int | float) else str(value)


def require_writable(path: str | os.PathLike[str], suffixes: tuple[str, ...] = (".json",)) -> Path:
    """Refuse a path that could not be saved to, before any work is done."""
    path, known = Path(path), (*_WRITERS, *suffixes)
    if path.suffix.lower() not in known:
        raise InputError(f"cannot write {path}: the suffix must be one of {', '.join(known)}")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    return path


def save(
    path: str | os.PathLike[str], document: Document, data: Callable[[], Mapping[str, Any]] | None
) -> None:
    """Atomically: an existing file is replaced whole, or not at all."""
    path = require_writable(path, (".json",) if data else ())
    suffix = path.suffix.lower()
    text = to_json(data()) if data and suffix == ".json" else _WRITERS[suffix](document)
    write_atomically(path, text)


def write_atomically(path: str | os.PathLike[str], data: str | bytes) -> None:
    """An existing file is replaced whole, or not at all. Text is UTF-8, its line ends as given."""
    path = Path(path)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(data.encode(errors="replace") if isinstance(data, str) else data)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
