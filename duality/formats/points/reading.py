"""Points that another program saved: JSON, NPZ or CSV."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from duality.errors import InputError
from duality.formats.grid import read_cells
from duality.formats.text import (
    PathLike,
    read_bytes,
    read_json,
    read_text,
    require_within_limit,
    suffix,
)
from duality.wording import shown

#: In NPZ and CSV files, the name of a multiplier is this and a constraint's position or label.
_MULTIPLIER = "multiplier:"


@dataclass(frozen=True, eq=False)
class SavedPoint:
    """A file's values by name, and any multipliers. Bare numbers have the one name ""."""

    values: dict[str, Any]
    multipliers: list[Any] | dict[Any, Any] | None = None


def read_point_file(path: PathLike) -> SavedPoint:
    """The point in a file, whose suffix names its format."""
    readers = {".json": _json, ".npz": _npz, ".csv": _csv, ".tsv": _csv, ".txt": _csv}
    if suffix(path) not in readers:
        raise InputError(f"{path}: a point must be one of {', '.join(readers)}")
    return readers[suffix(path)](path)


def _by_constraint(named: dict[str, Any]) -> dict[Any, Any]:
    return {
        int(key) if key.isascii() and key.isdigit() else key: value for key, value in named.items()
    }


def _sorted_out(named: dict[str, Any]) -> SavedPoint:
    multipliers = {
        k.removeprefix(_MULTIPLIER).strip(): v
        for k, v in named.items()
        if k.startswith(_MULTIPLIER)
    }
    values = {key: value for key, value in named.items() if not key.startswith(_MULTIPLIER)}
    return SavedPoint(values, _by_constraint(multipliers) or None)


def _json(path: PathLike) -> SavedPoint:
    def unpack(pairs: list[tuple[str, Any]]) -> Any:
        found = dict(pairs)
        if len(found) < len(pairs):
            raise ValueError("a name is given twice")
        if set(found) == {"real", "imag"}:
            return np.asarray(found["real"], float) + 1j * np.asarray(found["imag"], float)
        return found

    data = read_json(path, object_pairs_hook=unpack)
    if not isinstance(data, dict):
        return SavedPoint({"": data})
    if not isinstance(data.get("point"), dict):
        multipliers = data.pop("multipliers", None)
    else:
        data, multipliers = data["point"], data.get("multipliers")
    if multipliers is None:
        return _sorted_out(data)
    return SavedPoint(
        data, _by_constraint(multipliers) if isinstance(multipliers, dict) else multipliers
    )


def _npz(path: PathLike) -> SavedPoint:
    data = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            require_within_limit(path, sum(member.file_size for member in archive.infolist()))
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return _sorted_out({name: arrays[name] for name in arrays.files})
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, MemoryError):
        raise InputError(f"{path}: this is not a whole NPZ file of numeric arrays") from None


def _csv(path: PathLike) -> SavedPoint:
    """A row for each name, a column for each name, or bare numbers."""
    cells = read_cells(path, read_text(path))
    rows = list(zip(cells.lines, cells.rows, strict=True))

    def is_word(cell: str) -> bool:
        return cells.number(cell) is None

    def numbers(line: int, row: list[str]) -> list[float | None]:
        if words := [*filter(is_word, row)]:
            word = shown(words[0]) or "an empty cell"
            raise InputError(f"{path}, line {line}: {word} is not a number")
        return [cells.number(cell) for cell in row]

    header = rows.pop(0)[1] if all(map(is_word, rows[0][1])) and len(rows) > 1 else None
    named: dict[str, list[float | None]] = {}
    if rows[0][1][0] and is_word(rows[0][1][0]):
        for line, (name, *rest) in rows:
            named.setdefault(name, []).extend(numbers(line, rest))
    elif header is None:
        named[""] = [value for line, row in rows for value in numbers(line, row)]
    else:
        for line, row in rows:
            if len(row) > len(header):
                raise InputError(
                    f"{path}, line {line}: {len(row)} cells, under {len(header)} titles"
                )
            for name, cell in zip(header, row, strict=False):
                if name and cell:
                    named.setdefault(name, []).extend(numbers(line, [cell]))
    return _sorted_out(named)
