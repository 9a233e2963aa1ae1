"""Read a point that another program saved as JSON, NPZ, CSV or a solver's solution file."""

import io
import zipfile
import zlib
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from duality.formats.delimited import NumberedRow, commented_header
from duality.formats.grid import Cells, read_cells
from duality.formats.points.saved_point import Prices, SavedPoint
from duality.formats.points.solutions import from_gurobi_json, read_pairs, read_solution
from duality.formats.points.solver_names import with_our_names
from duality.formats.text import (
    PathLike,
    read_bytes,
    read_json,
    read_text,
    require_within_limit,
    suffix,
)
from duality.model.names import entry_names
from duality.runtime.errors import InputError
from duality.runtime.messages import shown

#: In NPZ and CSV files, the name of a multiplier is this and a constraint's position or label.
_MULTIPLIER = "multiplier:"


def read_point_file(path: PathLike) -> SavedPoint:
    """Read a point. A solver's file is recognized by its contents, and others by their suffix."""
    kind = suffix(path)
    if kind in (".json", ".npz"):
        return _json(path) if kind == ".json" else _npz(path)
    text = read_text(path)
    if (solution := read_solution(path, text)) is not None:
        return solution
    if kind in (".csv", ".tsv", ".txt"):
        return _csv(path, text)
    if kind == ".sol":
        return read_pairs(path, text)
    raise InputError(f"{path}: a point must be one of .json, .npz, .csv, .tsv, .txt, .sol")


def read_solution_of(problem: object, path: PathLike) -> SavedPoint:
    """Read a point for the problem. If that has named columns, the solver's names are matched."""
    saved = read_point_file(path)
    if entry_names(problem) is not None and "" not in saved.values:
        try:
            return with_our_names(problem, saved)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    if isinstance(saved.multipliers, Prices) and saved.multipliers.rows:
        row = shown(saved.multipliers.rows[0][0])
        raise InputError(
            f"{path}: the solution has a dual for {row}, and the problem has no such row"
        )
    return saved


def _split_multipliers(named: dict[str, Any]) -> SavedPoint:
    multipliers = {
        k.removeprefix(_MULTIPLIER).strip(): v
        for k, v in named.items()
        if k.startswith(_MULTIPLIER)
    }
    values = {key: value for key, value in named.items() if not key.startswith(_MULTIPLIER)}
    return SavedPoint(values, multipliers or None)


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
    if isinstance(data.get("SolutionInfo"), dict):
        return from_gurobi_json(path, data)
    if not isinstance(data.get("point"), dict):
        multipliers = data.pop("multipliers", None)
    else:
        data, multipliers = data["point"], data.get("multipliers")
    return _split_multipliers(data) if multipliers is None else SavedPoint(data, multipliers)


def _npz(path: PathLike) -> SavedPoint:
    data = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            require_within_limit(path, sum(member.file_size for member in archive.infolist()))
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            return _split_multipliers({name: arrays[name] for name in arrays.files})
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, OSError, MemoryError):
        raise InputError(f"{path}: this is not a whole NPZ file of numeric arrays") from None


def _csv(path: PathLike, text: str) -> SavedPoint:
    """Read a table with a row for each name, a column for each name, or only numbers."""
    cells = read_cells(path, text)
    rows = _without_pandas_index(cells)

    def is_word(cell: str) -> bool:
        return cells.number(cell) is None

    def numbers(line: int, row: list[str]) -> list[float | None]:
        if words := [*filter(is_word, row)]:
            word = shown(words[0]) or "an empty cell"
            raise InputError(f"{path}, line {line}: {word} is not a number")
        return [cells.number(cell) for cell in row]

    header = rows.pop(0)[1] if all(map(is_word, rows[0][1])) and len(rows) > 1 else None
    tables: dict[str, list[list[float | None]]] = {}
    titles = None
    if rows[0][1][0] and is_word(rows[0][1][0]):
        for line, (name, *rest) in rows:
            tables.setdefault(name, []).append(numbers(line, rest))
    elif header is None:
        tables[""] = [numbers(line, row) for line, row in rows]
        titles = commented_header(text, cells.separator, rows[0])
    else:
        for line, row in rows:
            if len(row) > len(header):
                raise InputError(
                    f"{path}, line {line}: {len(row)} cells, under {len(header)} titles"
                )
            for name, cell in zip(header, row, strict=False):
                if name and cell:
                    tables.setdefault(name, []).append(numbers(line, [cell]))
    shapes = {
        name: (len(table), len(table[0]))
        for name, table in tables.items()
        if len(set(map(len, table))) == 1
    }
    point = _split_multipliers({name: [*chain(*table)] for name, table in tables.items()})
    return replace(point, shapes=shapes, titles=titles if titles and shapes else [])


def _without_pandas_index(cells: Cells) -> list[NumberedRow]:
    """Remove the row and column numbers that pandas adds, after sorting the cells by them.

    Such a file is recognized by its header, which starts with an empty cell.
    """

    def order(labels: list[str]) -> list[int] | None:
        places = {cells.number(label): k for k, label in enumerate(labels)}
        is_range = set(places) == set(range(len(labels)))
        return [places[number] for number in range(len(labels))] if is_range else None

    rows = list(zip(cells.lines, cells.rows, strict=True))
    (corner, *titles), width = rows[0][1], len(rows[0][1])
    if corner or len(rows) < 2 or any(len(row) > width for _, row in rows):
        return rows
    body = [(line, row + [""] * (width - len(row))) for line, row in rows[1:]]
    by_column, by_row = order(titles), order([row[0] for _, row in body])
    if by_row is not None:
        body = [body[i] for i in by_row]
    if by_column is None:
        return [rows[0], *body]
    is_numbered = all(cells.number(row[0]) is not None for _, row in body)
    kept = [1 + j for j in by_column] if is_numbered else [0, *(1 + j for j in by_column)]
    return [(line, [row[j] for j in kept]) for line, row in body]
