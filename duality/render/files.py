"""Writing a result to a file, in the format that its suffix names."""

import hashlib
import json
import math
import os
import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.render import plots
from duality.render.document import Document, Plot, Table
from duality.render.html import to_html
from duality.render.latex import to_latex
from duality.render.markdown import to_github
from duality.render.terminal import to_text

#: The version of the JSON that reports are saved as.
SCHEMA = 1
_SUFFIXES = (".html", ".md", ".tex", ".txt")
#: The formats whose plots are files of their own.
_FIGURES: dict[str, plots.Format] = {".md": "svg", ".tex": "pdf"}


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
    path, known = Path(path), (*_SUFFIXES, *suffixes)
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
    """Figures go first, so that a report never points to one that is not there yet."""
    path = require_writable(path, (".json",) if data else ())
    suffix = path.suffix.lower()
    _require_even_tables(path, document)
    figures = _figures(path, document)
    writers: dict[str, Callable[[], str]] = {
        ".html": lambda: to_html(document),
        ".md": lambda: to_github(document, list(figures)),
        ".tex": lambda: to_latex(document, list(figures)),
        ".txt": lambda: to_text(document) + "\n",
    }
    text = to_json(data()) if data and suffix == ".json" else writers[suffix]()
    for name, drawing in figures.items():
        write_atomically(path.with_name(name), drawing)
    write_atomically(path, text)


def _require_even_tables(path: Path, document: Document) -> None:
    """A report that was loaded from a file may have been edited."""
    for section in document.sections:
        tables = (part for part in section.parts if isinstance(part, Table))
        if any(len(row) != len(table.headers) for table in tables for row in table.rows):
            raise InputError(f"cannot write {path}: rows of {section.title!r} differ in length")


def _figures(path: Path, document: Document) -> dict[str, bytes]:
    """For report.md: report-figure-1.svg and so on."""
    if (format := _FIGURES.get(path.suffix.lower())) is None:
        return {}
    stem = re.sub("[^A-Za-z0-9_-]+", "-", path.stem)[:100]
    if stem != path.stem:
        # TeX and links take few characters safely. The digest keeps "a b" and "a+b" apart.
        digest = hashlib.sha256(os.fsencode(path.stem)).hexdigest()[:6]
        stem = f"{stem.strip('-')}-{digest}".lstrip("-")
    found = [part for each in document.sections for part in each.parts if isinstance(part, Plot)]
    return {
        f"{stem}-figure-{number}.{format}": plots.draw(plot, format)
        for number, plot in enumerate(found, 1)
    }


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
