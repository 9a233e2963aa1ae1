"""One solver's result on one problem, and a table of such rows as CSV."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from functools import cache
from typing import Any, Literal, TypeVar

from duality.errors import InputError
from duality.wording import one_line, printable

#: Why a run has no verdict on its problem.
Failure = Literal["unreadable", "unsupported", "timeout", "crashed"]
RowVerdict = Literal[
    "verified", "refuted", "infeasible", "unbounded", "gap", "stationary", "inconclusive", Failure
]

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """The two statuses are the solver's claims, and all else is ours. NaN is "not known".

    `evidence` is what the verdict rests on, as in a Report.
    The gap and the residuals are the relative errors of the checks. Times are in seconds, and
    leave out reading, deriving and checking, which are the same work for every solver.
    """

    problem: str
    solver: str
    verdict: RowVerdict
    primal_status: str = ""
    dual_status: str = ""
    false_claim: bool = False
    primal_value: float = math.nan
    dual_value: float = math.nan
    gap: float = math.nan
    primal_residual: float = math.nan
    dual_residual: float = math.nan
    stationarity: float = math.nan
    complementarity: float = math.nan
    primal_time: float = math.nan
    dual_time: float = math.nan
    time: float = math.nan
    reason: str = ""
    evidence: Literal["exact", "rounding", "search", "tolerance"] | None = None


def rebuilt(data: object, kind: type[T]) -> T:
    """A dataclass from its parsed JSON."""
    import cattrs

    if not isinstance(data, dict):
        raise InputError("expected a JSON object")
    try:
        return _converter().structure(data, kind)  # type: ignore[no-any-return]
    except cattrs.BaseValidationError as error:
        raise InputError(one_line(cattrs.transform_error(error)[0])) from None


@cache
def _converter() -> Any:
    import cattrs

    converter = cattrs.Converter()
    converter.register_structure_hook(float, _number)
    converter.register_structure_hook(str, _exactly)
    converter.register_structure_hook(bool, _exactly)
    return converter


def _number(value: Any, _: type) -> float:
    if value not in (None, "inf", "-inf") and type(value) not in (int, float):
        raise TypeError
    return math.nan if value is None else float(value)


def _exactly(value: Any, kind: type) -> Any:
    """Left to itself, cattrs would take "no" for True."""
    if not isinstance(value, kind):
        raise TypeError
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a surrogate pair, which no file can hold.
    return value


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
    text = printable(value)
    # Spreadsheets skip blanks before a formula, and some take a full-width sign for the plain one.
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return "'" * is_formula + text
