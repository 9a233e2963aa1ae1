"""Read the first sheet of an xlsx workbook that holds a table."""

import datetime
import io
import unicodedata
import zipfile
from typing import Any

from duality.formats.delimited import NumberedRow
from duality.formats.grid import Grid, to_grid
from duality.formats.text import PathLike, require_within_limit
from duality.runtime.errors import InputError
from duality.runtime.global_state import quietly

#: Empty cells take no room in the file, so its size does not bound the rectangle around the rest.
MAX_CELLS = 20_000_000

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    """Return whether the bytes start as a spreadsheet's do, new or old."""
    return data.startswith((_ZIP, _OLD_EXCEL))


def read_workbook(path: PathLike, data: bytes) -> Grid:
    """Read the first visible sheet that holds a table, with every cell as text."""
    if data.startswith(_OLD_EXCEL):
        raise InputError(
            f"{path}: this is an old .xls workbook, or one with a password; "
            "save it as .xlsx or CSV, with no password"
        )
    try:
        with quietly():  # About styles and charts, not values.
            rows, notes = _first_table(path, data)
    except InputError:
        raise
    except Exception:  # openpyxl lets through whatever its zip and XML parsers raise.
        raise InputError(f"{path}: the workbook is truncated or damaged") from None
    return to_grid(path, rows, None, notes)


def _first_table(path: PathLike, data: bytes) -> tuple[list[NumberedRow], tuple[str, ...]]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        require_within_limit(path, sum(member.file_size for member in archive.infolist()))
        if not any(name.endswith("workbook.xml") for name in archive.namelist()):
            raise InputError(f"{path}: this zip archive is not an xlsx workbook; use xlsx or CSV")
    book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        rows, blanks = _values(path, sheet)
        if blanks:
            formulas = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
            _require_computed(path, formulas[sheet.title], blanks)
        if sum(len(row) - row.count("") > 1 for _, row in rows) > 1:
            note = f"of {len(sheets)} sheets, {sheet.title} is read: the first that holds a table"
            return rows, (note,) if len(sheets) > 1 else ()
    raise InputError(f"{path}: no sheet holds a table of at least two rows and two columns")


def _values(path: PathLike, sheet: Any) -> tuple[list[NumberedRow], set[str]]:
    """Return the rows, padded to one length, and the cells that the file lists without a value."""
    from openpyxl.cell.read_only import EMPTY_CELL

    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the table.
    rows: list[NumberedRow] = []
    blanks: set[str] = set()
    width = seen = 0
    for line, cells in enumerate(sheet.iter_rows(), 1):
        listed = [cell for cell in cells if cell is not EMPTY_CELL]
        blanks.update(c.coordinate for c in listed if c.value is None and c.data_type == "n")
        if texts := {cell.column - 1: text for cell in listed if (text := _text(cell.value))}:
            rows.append((line, [texts.get(j, "") for j in range(max(texts) + 1)]))
            width = max(width, max(texts) + 1)
        seen += len(cells) or 1
        if max(seen, width * len(rows)) > MAX_CELLS:
            raise InputError(
                f"{path}: the sheet {sheet.title} spans more than the limit of {MAX_CELLS:,} cells"
            )
    for _, row in rows:
        row.extend([""] * (width - len(row)))
    return rows, blanks


def _require_computed(path: PathLike, sheet: Any, blanks: set[str]) -> None:
    """Refuse formulas that were saved without their values, since those cells would look empty."""
    sheet.reset_dimensions()
    for cells in sheet.iter_rows():
        for cell in cells:
            if cell.data_type == "f" and cell.coordinate in blanks:
                raise InputError(
                    f"{path}, cell {cell.coordinate}: the formula has no saved value; "
                    "open the workbook in a spreadsheet program and save it again"
                )


def _text(value: object) -> str:
    """Return the cell as a CSV file would have it."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()
