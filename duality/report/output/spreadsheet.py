"""Write a table as CSV in which a spreadsheet takes no text for a formula, nor splits it at ";"."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable

from duality.runtime.messages import printable


def to_csv(headers: Iterable[str], rows: Iterable[Iterable[str | float | None]]) -> str:
    """Return the text of the file. None and NaN are empty cells."""
    text = io.StringIO()
    csv.writer(text).writerow(headers)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: str | float | None) -> str | float:
    if value is None:
        return ""
    if not isinstance(value, str):
        return "" if math.isnan(value) else value
    text = printable(value)
    # Spreadsheets skip blanks before a formula, and some take a full-width sign for the plain one.
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text
