"""`Sensitivity`: shadow prices, reduced costs, their ranges, and derivatives in parameters.

The tables are plain data. Derivatives are computed on demand.
"""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from duality.model.arrays import Array
from duality.paper.typeset.document import Document, Section, Table
from duality.report.output import saving
from duality.report.output.markdown import to_markdown
from duality.report.output.spreadsheet import to_csv
from duality.report.output.terminal import to_text
from duality.report.report import Report
from duality.runtime.errors import DualityError

if TYPE_CHECKING:
    import cvxpy as cp
    import pandas as pd

#: The most rows of a table that a terminal shows.
_SHOWN = 40


class SlopeSource(Protocol):
    """Computes slopes in parameters on demand. `Sensitivity` documents each method."""

    def gradient(self, parameter: Any) -> Array: ...

    def is_differentiable(self, parameter: Any) -> bool: ...

    def cut(self, variables: Mapping[Any, Any]) -> "cp.Expression": ...


@dataclass(frozen=True, eq=False)
class RowPrices:
    """One constraint's shadow prices, with an entry for each of its rows. NaN is "not known".

    Any price from `price_low` to `price_high` is valid. `shadow_price` holds for right sides from
    `rhs_low` to `rhs_high`. `row` has the rows' names, if a file gave them.
    """

    constraint: str
    row: Sequence[str] | None
    shadow_price: Array
    price_low: Array
    price_high: Array
    rhs_low: Array
    rhs_high: Array


@dataclass(frozen=True, eq=False)
class ColumnCosts:
    """One variable's reduced costs: for each entry, the optimum's slope in its active bound.

    The point stays optimal for costs from `cost_low` to `cost_high`. Over all optimal points, the
    entry ranges from `value_low` to `value_high`.
    """

    variable: str
    column: Sequence[str] | None
    value: Array
    reduced_cost: Array
    cost_low: Array
    cost_high: Array
    value_low: Array
    value_high: Array


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity:
    """Shadow prices and reduced costs at an optimum, as returned by `sensitivity`.

    A shadow price is d(optimum)/d(right side). `str()` shows the tables of rows and of variables.

    Attributes
    ----------
    report : Report
        The verification of the optimum at which the prices were computed.
    notes : tuple of str
        Caveats, such as why a figure is NaN.
    is_unique : bool or None
        Whether only one point is optimal. None if that was not settled.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import duality
    >>> x, demand = cp.Variable(), cp.Parameter(value=4.0)
    >>> found = duality.sensitivity(cp.Problem(cp.Minimize(3 * x), [x >= demand]))
    >>> found.to_frame().shadow_price.round(6).tolist()
    [3.0]
    >>> round(float(found.gradient(demand)), 6)
    3.0
    """

    report: Report
    notes: tuple[str, ...] = ()
    title: str = "Sensitivity"
    is_unique: bool | None = None
    #: None if there is no optimum to price.
    _rows: Sequence[RowPrices] | None = None
    _columns: Sequence[ColumnCosts] = ()
    _slopes: SlopeSource | None = None

    def gradient(self, parameter: "cp.Parameter | str") -> Array:
        """Return the derivative of the optimal value with respect to a parameter.

        A warning is given if it may be only a subgradient. For an infeasible problem, it is the
        slope of the `cut`.

        Parameters
        ----------
        parameter : cvxpy.Parameter or str
            The parameter, or its name.

        Returns
        -------
        ndarray
            The derivative, in the parameter's shape.
        """
        gradient = self._require_slopes().gradient(parameter)
        if self.report.verdict != "infeasible" and not self.is_differentiable(parameter):
            name = parameter if isinstance(parameter, str) else parameter.name()
            message = (
                f"the optimum was not shown to be smooth in {name} here, so this may be only a "
                "subgradient"
            )
            warnings.warn(message, stacklevel=2)
        return gradient

    def is_differentiable(self, parameter: "cp.Parameter | str") -> bool:
        """Return whether the optimal value is shown to have a unique gradient in a parameter.

        Parameters
        ----------
        parameter : cvxpy.Parameter or str
            The parameter, or its name.

        Returns
        -------
        bool
            False if there is a kink, or if one could not be ruled out.
        """
        return self._require_slopes().is_differentiable(parameter)

    def cut(self, variables: Mapping[Any, Any]) -> "cp.Expression":
        """Return the tangent of the optimal value as a function of some parameters: a Benders cut.

        Parameters
        ----------
        variables : mapping
            Maps each parameter to the variable or expression that takes its place.

        Returns
        -------
        cvxpy.Expression
            For any values, it lies below a minimum and above a maximum. For an infeasible problem,
            it is 1 at the current values, and at most 0 at any that make the problem feasible.
        """
        return self._require_slopes().cut(variables)

    def _require_slopes(self) -> SlopeSource:
        if self._slopes is None:
            self._require_prices()
            raise DualityError("a problem of plain functions has no parameters")
        return self._slopes

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the shadow price of each row of each constraint.

        It raises a `DualityError` if there is no optimum.

        Returns
        -------
        pandas.DataFrame
            The columns are `constraint`, `row`, `shadow_price`, the interval of valid prices
            (`price_low`, `price_high`), and the right sides over which the price holds (`rhs_low`,
            `rhs_high`). NaN means unknown.
        """
        return _frame(RowPrices, self._require_prices())

    def reduced_costs(self) -> "pd.DataFrame":
        """Tabulate the reduced cost of each entry of each variable of an LP or QP.

        It raises a `DualityError` if there is no optimum.

        Returns
        -------
        pandas.DataFrame
            The columns are `variable`, `column`, `value`, `reduced_cost`, the objective
            coefficients over which the point stays optimal (`cost_low`, `cost_high`), and the
            entry's range over all optimal points (`value_low`, `value_high`).
        """
        self._require_prices()
        return _frame(ColumnCosts, self._columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tables to a file.

        Parameters
        ----------
        path : str or path-like
            A `.html`, `.md`, `.tex` or `.txt` file gets both tables. A `.csv` file gets the table
            of `to_frame`.
        """
        if saving.require_writable(path, (".csv",)).suffix.lower() == ".csv":
            saving.write_atomically(
                path, to_csv(_headers(RowPrices), _records(self._require_prices()))
            )
        else:
            saving.save_document(path, self._document())

    def _require_prices(self) -> Sequence[RowPrices]:
        if self._rows is None:
            raise DualityError(f"there are no prices, since {self.report.summary}")
        return self._rows

    def _document(self, most: int | None = None) -> Document:
        columns = self._columns
        if self.is_unique:
            columns = [
                replace(c, value_low=c.value + np.nan, value_high=c.value + np.nan) for c in columns
            ]
        sections = (
            _section("Rows", RowPrices, self._rows or (), _ON_ROWS, most),
            _section("Variables", ColumnCosts, columns, _ON_COLUMNS, most),
        )
        lead = (f"{self.report.verdict.upper()}: {self.report.summary}", *self.notes)
        lead += ("The optimum is unique.",) * bool(self.is_unique)
        return Document(self.title, lead, tuple(each for each in sections if each.parts))

    def __str__(self) -> str:
        return to_text(self._document(_SHOWN))

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        return to_markdown(self._document(_SHOWN))


_ON_ROWS = (
    "A shadow price is the slope of the optimum in the row's right side. Any price from the low "
    "to the high one is valid. In an LP, the price holds over the range of the right side (rhs)."
)
_ON_COLUMNS = (
    "A reduced cost is the slope of the optimum in the variable's active bound. In an LP, the "
    "point stays optimal over the range of the cost."
)


def _headers(kind: type) -> list[str]:
    return [each.name for each in fields(kind)]


def _records(groups: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    """Yield a tuple for each entry of each of these RowPrices or ColumnCosts."""
    for group in groups:
        label, names, *arrays = (getattr(group, name) for name in _headers(type(group)))
        for name, *numbers in zip(names or range(len(arrays[0])), *arrays, strict=True):
            yield label, name, *map(float, numbers)


def _frame(kind: type, groups: Sequence[Any]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(list(_records(groups)), columns=_headers(kind))


def _section(
    title: str, kind: type, groups: Sequence[Any], remark: str, most: int | None
) -> Section:
    """Build a table, omitting columns that are all NaN.

    If there are more than `most` rows, keep those whose first number is largest in magnitude.
    """
    records = list(_records(groups))
    if not records:
        return Section(title, ())
    if most is not None and len(records) > most:
        remark += f" These are the largest {most} of {len(records):,}; a saved file has them all."
        records = sorted(records, key=lambda record: -abs(record[2]))[:most]
    headers = [name.replace("_", " ") for name in _headers(kind)]
    known = [j for j in range(2, len(headers)) if not all(np.isnan(each[j]) for each in records)]
    rows = tuple(
        (
            each[0],
            str(each[1]),
            *("–" if np.isnan(each[j]) else f"{each[j] + 0.0:.6g}" for j in known),
        )
        for each in records
    )
    shown = (*headers[:2], *(headers[j] for j in known))
    return Section(title, (remark, Table(shown, rows, numeric=tuple(range(2, len(shown))))))
