"""One solver's result on one problem, and a table of such rows as CSV."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from typing import Literal

from duality.wording import printable

#: Why a run has no verdict on its problem.
Failure = Literal["unreadable", "unsupported", "timeout", "crashed"]
RowVerdict = Literal[
    "verified", "refuted", "infeasible", "unbounded", "gap", "stationary", "inconclusive", Failure
]


@dataclass(frozen=True)
class Row:
    """One solver's result on one problem.

    The two statuses are the solver's claims, and all else is ours. NaN is "not known". `evidence`
    is what the verdict rests on, as in a Report. The gap and the residuals are the relative errors
    of the checks. Times are in seconds, and leave out reading, deriving and checking, which are the
    same work for every solver.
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


def to_csv(rows: Iterable[Row]) -> str:
    """The rows as CSV in which no text can be taken for a formula, or split at a semicolon."""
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
    return f"'{text}" if is_formula else text
