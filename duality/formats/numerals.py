"""Parse numbers and missing values in table cells, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Callable, Sequence

from duality.runtime.errors import InputError

_SHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"}
#: Among words, letter case counts: Na, Nan and None are names that people give to things.
MISSING_WORDS = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "<NA>", "\\N"}
    | _SHEET_ERRORS
)
_MISSING_NUMBERS = frozenset(
    {word.lower() for word in MISSING_WORDS} | {"none", "-nan", "n.a.", ".", "-", "--", "–", "—"}
)

_GROUPED = r"[1-9]\d{0,2}(?:[%s'’ \u00a0\u202f]\d{3})+"
#: By whether the decimal mark is a comma: a number with a currency, a per cent sign or thousands.
_FORMATTED = {
    comma: re.compile(
        rf"([-+]?)[$€£¥]?\s?([-+]?)({_GROUPED % group}|\d+)(?:[{mark}](\d+))?\s?([%$€£¥]?)"
    )
    for comma, group, mark in ((False, ",", "."), (True, ".", ","))
}
_CELL = r"(?<![^\0])[-+−$€£¥]{0,2} ?%s(?:[eE][-+]?\d+)?\s?[%%$€£¥]?(?![^\0])"
_WITH_COMMA = re.compile(_CELL % rf"(?:{_GROUPED % '.'}|\d*),\d+")
_WITH_POINT = re.compile(_CELL % rf"(?:{_GROUPED % ','}|\d*)\.\d+")
_THOUSANDS = re.compile(r"\D*[1-9]\d{0,2},\d{3}\D*")


def is_missing(cell: str) -> bool:
    """Return whether the cell would be missing in a column of numbers."""
    return cell.lower() in _MISSING_NUMBERS


def parse_number(cell: str, decimal_comma: bool = False) -> float | None:
    """Parse a number, allowing a currency, a per cent sign or thousands. Return None for a word."""
    if "_" in cell:  # Python alone reads 1_000.
        return None
    cell = cell.replace("−", "-")
    try:
        return float(cell.replace(",", ".") if decimal_comma else cell)
    except ValueError:
        match = _FORMATTED[decimal_comma].fullmatch(cell)
    if match is None or (match[1] and match[2]):
        return None
    whole = re.sub(r"\D", "", match[3])
    return float(f"{match[1]}{match[2]}{whole}.{match[4] or 0}e{-2 if match[5] == '%' else 0}")


def is_number(cell: str) -> bool:
    """Return whether the cell is a number, with either decimal mark. NaN is not one."""
    value = parse_number(cell)
    value = parse_number(cell, decimal_comma=True) if value is None else value
    return value is not None and not math.isnan(value)


def has_decimal_comma(
    groups: Sequence[str], separator: str | None, place: Callable[[int, int], str]
) -> bool:
    """Return whether the cells' decimal mark is a comma. Raise an error if that is ambiguous.

    Each group is cells joined by NUL, and `place(group, position)` names one of them. `separator`
    is None for a workbook, whose numeric cells have points whatever its text cells have.
    """
    first, is_decimal = None, separator == ";"
    for k, group in enumerate(groups):
        if "," not in group:
            continue
        for match in _WITH_COMMA.finditer(group):
            first = first or (k, match)
            if is_decimal := is_decimal or not _THOUSANDS.fullmatch(match[0]):
                break
    if first is None:
        return False
    has_points = separator is not None and any(
        "." in group and _WITH_POINT.search(group) for group in groups
    )
    if is_decimal and not has_points:
        return True
    k, match = first
    where = place(k, groups[k].count("\0", 0, match.start()))
    raise InputError(
        f"{where}: the comma in {match[0]} could mark decimals or thousands; "
        "save the numbers with one kind of decimal mark and no thousands separator"
    )
