"""Rows as CSV in which no text can be taken for a formula."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, fields

from duality.render.document import plain
from duality.study.row import Row


def to_csv(rows: Iterable[Row]) -> str:
    """All text is quoted, so that a semicolon in it starts no cell where that is the separator."""
    text = io.StringIO()
    csv.writer(text).writerow(each.name for each in fields(Row))
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_cell, astuple(row)) for row in rows)
    return text.getvalue()


def _cell(value: str | float | None) -> str | float:
    if value is None:
        return ""
    if not isinstance(value, str):
        return "" if math.isnan(value) else value
    text = plain(value)
    # Spreadsheets skip blanks before a formula, and some take a full-width sign for the plain one.
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return "'" * is_formula + text
