"""Reading the multipliers of a NonlinearProblem, in our order or in one of SciPy's.

| order | a list has | signs |
| --- | --- | --- |
| ours | an array for each function, inequalities first | L = f + αᵀg + βᵀh |
| SLSQP | a number for each limit, equalities first; none for bounds | L = f − mᵀc, for c >= 0 |
| trust-constr | an array for each of SciPy's constraints, bounds last | L = f + vᵀc |

A list is read in the first of these that it fits, and never by which of them makes it right.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from duality.model.arrays import Array
from duality.model.constraint_lookup import Directory
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.scipy_constraints import BOUNDS
from duality.report.correction_table import with_corrections
from duality.report.report import Report
from duality.runtime.errors import InputError
from duality.runtime.messages import counted, listed
from duality.search.flat_layout import Layout
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.local_verdict import wrong_rows
from duality.search.smooth.scipy_rows import ABSENT, ScipyRows, scipy_rows
from duality.search.smooth.smooth_problem import SmoothProblem
from duality.search.user_input import read_array
from duality.search.user_multipliers import GivenMultipliers

_SLSQP, _TRUST_CONSTR = "the order and signs of SLSQP", "the order and signs of trust-constr"
_SIGNED = "the signs of trust-constr, positive at an upper limit and negative at a lower one"


@dataclass(frozen=True, eq=False)
class Reading:
    """A Lagrangian multiplier for each of our rows, or NaN. `order` says how they were read."""

    values: Array
    order: str = ""
    are_prices: bool = False


class MultiplierReader:
    """Turns the multipliers that a user gives for this problem into Readings."""

    def __init__(self, problem: NonlinearProblem, layout: Layout) -> None:
        self._layout, self._scipy = layout, scipy_rows(problem, layout)
        self._places = layout.split(np.arange(len(layout.is_equality)))
        self._labels = [group.source.label for group in layout.groups]
        converted = sum(len(each.limits) for each in problem.from_scipy)
        self._is_all_from_scipy = converted == len(layout.groups)

    def readings(self, given: GivenMultipliers) -> list[Reading]:
        """Return the meaning of the multipliers, and after it any others that would fit a list."""
        values, are_prices = given.values, given.are_prices
        if isinstance(values, Mapping):
            return [self._by_key(values, are_prices)]
        if not _is_list(values):
            raise InputError("multipliers must be a list, or map constraints to arrays")
        found = []
        for read in (self._in_our_order, self._as_slsqp, self._as_trust_constr):
            with suppress(InputError):
                found.append(read(values, are_prices))
        return found or [self._in_our_order(values, are_prices)]

    def of_result(self, result: Mapping[str, Any]) -> list[Reading]:
        """Return the reading of the multipliers in SciPy's OptimizeResult, if it has any."""
        for key, read in ("v", self._as_trust_constr), ("multipliers", self._as_slsqp):
            if result.get(key) is not None:
                try:
                    return [read(result[key], False)]
                except InputError as error:
                    raise InputError(
                        f"the result's multipliers do not fit: {error}. Give the problem the "
                        "`constraints` and `bounds` that SciPy had, or check only `result.x`"
                    ) from None
        return []

    def _unknown(self) -> Array:
        return np.full(len(self._layout.is_equality), np.nan)

    def _by_key(self, given: Mapping[Any, Any], are_prices: bool) -> Reading:
        directory, values, order = Directory(self._labels, self._layout.ids), self._unknown(), ""
        for key, value in given.items():
            if named := [each for each in self._scipy if each.is_named_by(key)]:
                # An object that the problem lists twice has all of its multiplier at the first.
                for place, each in enumerate(named if value is not None else ()):
                    own = np.zeros(len(each.equal)) if place else value
                    _put_signed(values, each, own, are_prices)
                order = "" if are_prices else _SIGNED
            else:
                is_position = isinstance(key, str) and key.isascii() and key.isdigit()
                place = directory.find(int(key) if is_position else key)[0]
                self._put(values, place, value, are_prices)
        return Reading(values, order, are_prices)

    def _put(self, values: Array, place: int, given: Any, are_prices: bool) -> None:
        """Enter the multiplier of one of our own constraints."""
        if given is not None:
            source = self._layout.groups[place].source
            array = read_array(given, source.shape, f"the multiplier of {source.label}", False)
            values[self._places[place]] = array / source.direction if are_prices else array

    def _in_our_order(self, given: Any, are_prices: bool) -> Reading:
        if len(given) != len(self._labels):
            others = ", or be as SLSQP or trust-constr returns them" * self._is_all_from_scipy
            raise InputError(
                f"multipliers must be a list of {len(self._labels)}, or map constraints to "
                f"arrays{others}"
            )
        values = self._unknown()
        for place, value in enumerate(given):
            self._put(values, place, value, are_prices)
        order = f"this order, with the inequalities first: {listed(self._labels)}"
        return Reading(values, order if len(given) > 1 else "", are_prices)

    def _constraints(self) -> list[ScipyRows]:
        """Return SciPy's constraints without the bounds, if the problem has no others."""
        if not self._is_all_from_scipy:
            raise InputError("SciPy does not take `inequalities` or `equalities`")
        return [each for each in self._scipy if each.label != BOUNDS]

    def _as_slsqp(self, given: Any, _: bool) -> Reading:
        """SLSQP's signs are its own, whatever the convention.

        SciPy lists a constraint's lower limits before its upper ones. If that constraint has
        equalities too, these limits are moved behind those of all the other constraints.
        """
        constraints = self._constraints()
        mixed_last = sorted(constraints, key=lambda each: bool(np.any(each.equal != ABSENT)))
        parts = [each.equal for each in constraints]
        parts += [side for each in mixed_last for side in (each.lower, each.upper)]
        places = np.concatenate([np.empty(0, int), *(each[each != ABSENT] for each in parts)])
        if any(np.ndim(each) if not _is_list(each) else True for each in given):
            raise InputError("SLSQP's multipliers are a flat list of numbers")
        numbers, values = read_array(given, places.shape, "SLSQP's list", False), self._unknown()
        values[places] = np.where(self._layout.is_equality[places], -numbers, numbers)
        return Reading(values, _SLSQP)

    def _as_trust_constr(self, given: Any, are_prices: bool) -> Reading:
        if len(given) not in (len(self._constraints()), len(self._scipy)):
            raise InputError(f"there are {counted(len(given), 'array')}, not {len(self._scipy)}")
        values = self._unknown()
        for each, value in zip(self._scipy, given, strict=False):
            if value is not None:
                _put_signed(values, each, value, are_prices)
        return Reading(values, _TRUST_CONSTR, are_prices)


def _is_list(given: Any) -> bool:
    is_array = isinstance(given, np.ndarray) and given.ndim > 0
    return is_array or (isinstance(given, Sequence) and not isinstance(given, str))


def _put_signed(values: Array, rows: ScipyRows, given: Any, are_prices: bool) -> None:
    """Enter signed multipliers. A sign that points to no limit makes the other's negative."""
    what = f"the multiplier of {rows.label}"
    # A constraint with no finite limit is never evaluated, so its size is not known.
    v = read_array(given, rows.equal.shape if len(rows.equal) else np.shape(given), what, False)
    v, places = -v if are_prices else v, np.array([rows.equal, rows.upper, rows.lower])
    if np.any(v[(places == ABSENT).all(axis=0)] if len(rows.equal) else v):
        raise InputError(f"{what} must be 0 on a row that has no limit")
    if len(rows.equal):
        least = np.where((rows.upper != ABSENT) & (rows.lower != ABSENT), 0.0, -np.inf)
        parts = np.array([v, np.maximum(v, least), np.maximum(-v, least)])
        values[places[places != ABSENT]] = parts[places != ABSENT]


def with_wrong_order(
    report: Report, smooth: SmoothProblem, x: Array, readings: Sequence[Reading], tol: float
) -> Report:
    """Explain multipliers that fail at a stationary point, and name the order that was assumed."""
    used, *others = readings
    if not (wrong := wrong_rows(smooth, x, used.values, tol)):
        return report
    how = f"They were read in {used.order or 'the signs of the Lagrangian f + αᵀg + βᵀh'}."
    for each in others:
        if KktPoint(smooth, x, tol, each.values).error <= tol:
            summary = (
                f"the point is stationary, and the multipliers show it in {each.order}, which is "
                "not how a list of this shape is read. Pass SciPy's result itself as the point."
            )
            return replace(report, summary=summary, notes=(how, *report.notes))
    if used.order:
        report = replace(report, notes=(how, *report.notes))
    return with_corrections(report, wrong, smooth.sense, used.are_prices)
