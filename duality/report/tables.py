"""Build the tables of a report: values, checks, solver runs, multipliers and terms of the gap.

A *row* of a constraint is one scalar entry, or one whole cone. A *run* is one call of a solver.
`sense` is +1 to minimize and −1 to maximize. A function that returns a list of sections returns []
if it has nothing to show.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from duality.conic.run import Run
from duality.model.arrays import Array
from duality.paper.typeset.document import Section, Table, figure
from duality.paper.typeset.notation import Math
from duality.report.named_point import NamedPoint
from duality.report.results import ConstraintResult, SolverResult
from duality.runtime.messages import abridged

if TYPE_CHECKING:
    import pandas as pd

    from duality.model.standard_form import Source

#: How many rows of a long table a document shows. The JSON and `to_frame` have them all.
SHOWN = 10
#: CVXPY stores a >= b as b <= a, so which side the user wrote on the right is not known.
RIGHT_SIDE = (
    "Where an inequality has variables on both sides, its right side is the one that the primal "
    "problem shows on the right: the greater side, unless only the lesser one is a plain sum of "
    "variables and data."
)


def side_by_side(results: Sequence[SolverResult]) -> list[Section]:
    """Return the section with each solver's two values and verdict."""

    def row(result: SolverResult) -> tuple[str, ...]:
        primal, dual = result.primal_value, result.dual_value
        gap = f"{abs(primal - dual):.1e}" if math.isfinite(primal - dual) else "–"
        evidence = str(result.evidence or "–")
        return result.solver, figure(primal), figure(dual), gap, str(result.verdict), evidence

    headers = ("solver", "primal", "dual", "gap", "verdict", "evidence")
    table = Table(headers, tuple(map(row, results)), numeric=(1, 2, 3))
    return [Section("Primal and dual", (table,))] if results else []


def checks(results: Sequence[SolverResult]) -> list[Section]:
    """Return the section with each check's error, a column for each solver."""
    tolerances: dict[str, set[float]] = {}
    for result in results:
        for name, check in result.checks.items():
            tolerances.setdefault(name, set()).add(check.tolerance)

    def cell(result: SolverResult, name: str) -> str:
        check = result.checks.get(name)
        if check is None:
            return "–"
        has_no_gap = math.isnan(result.primal_value) or math.isnan(result.dual_value)
        if has_no_gap and name.endswith("_duality") and check.value == math.inf:
            return "not measured"
        return f"{'pass' if check.passed else 'FAIL'}  {check.value + 0.0:.1e}"

    rows = tuple(
        (name, *(cell(r, name) for r in results), ", ".join(f"{t:.0e}" for t in sorted(limits)))
        for name, limits in tolerances.items()
    )
    headers = ("check", *(result.solver for result in results), "tolerance")
    return [Section("Checks (relative errors)", (Table(headers, rows),))] if rows else []


def runs(runs: Sequence[Run]) -> list[Section]:
    """Return the section with what each solver claimed, beside what the checks found."""
    more: tuple[str, ...] = ()
    if len(runs) > 2 * SHOWN:
        more = (f"These are the first and the last of {len(runs)} runs. The JSON has them all.",)
        runs = [*runs[:SHOWN], *runs[-SHOWN // 2 :]]
    headers = ["solver", "problem", "it claimed", "we found", "value", "polish steps", "seconds"]
    if all(math.isnan(run.time) for run in runs):
        headers.pop()

    def row(run: Run) -> tuple[str, ...]:
        found = run.finding or "–", figure(run.value), str(run.polish_steps or "–")
        return (run.solver, run.side, run.status, *found, f"{run.time:.3f}")[: len(headers)]

    rows = tuple(map(row, runs))
    table = Table(tuple(headers), rows, numeric=(4, 5, 6))
    return [Section("Solver runs", (table, *more))] if rows else []


def settings(runs: Sequence[Run]) -> list[Section]:
    """Return the section with each solver's settings, in the order in which they were tried."""
    tried = dict.fromkeys(
        (run.solver, ", ".join(f"{k}={v}" for k, v in run.settings.items()) or "its defaults")
        for run in runs
    )
    table = Table(("solver", "settings"), tuple(tried)[: 2 * SHOWN])
    return [Section("Solver settings", (table,), detail=True)] if tried else []


def frame(constraints: Sequence[ConstraintResult]) -> "pd.DataFrame":
    """Return a DataFrame with a row for each row of each constraint."""
    import pandas as pd

    def column(name: str, kind: type) -> object:
        return np.concatenate([np.empty(0, kind), *(getattr(c, name).ravel() for c in constraints)])

    gap = np.asarray(column("gap", float))
    whole = np.abs(gap).sum()
    return pd.DataFrame(
        {
            "constraint": [c.label for c in constraints for _ in range(c.price.size)],
            "row": [row for c in constraints for row in c.names or range(c.price.size)],
            "slack": column("slack", float),
            "multiplier": column("price", float),
            "active": column("active", bool),
            "degenerate": column("degenerate", bool),
            "gap": gap,
            "gap_share": np.abs(gap) / whole if whole else gap,
        }
    )


def entries(array: object, most: int = 6) -> str:
    """Return the first few entries of an array, as text."""
    flat = np.ravel(np.asarray(array))
    return abridged([f"{entry + 0.0:.6g}" for entry in flat[:most]], most, len(flat))


def point_section(point: NamedPoint, better: NamedPoint | None = None) -> tuple[Section, ...]:
    """Return a table of the first variables, if there are any, beside those of a better point."""
    points = [point] if better is None else [point, better]
    together = zip(*(each._as_named() for each in points), strict=True)
    rows = tuple(
        (pairs[0][0], *(entries(value) for _, value in pairs)) for pairs in islice(together, SHOWN)
    )
    headers = ("variable", "value", "at a better point")[: 1 + len(points)]
    is_cut = next(together, None) is not None
    title = f"The point's first {SHOWN} variables" if is_cut else "The point"
    return (Section(title, (Table(headers, rows),)),) if rows else ()


def largest_rows(
    constraints: Sequence[ConstraintResult], column: str, most: int = SHOWN
) -> list[tuple[ConstraintResult, int]]:
    """Return (constraint, position) for the largest nonzero entries of a field, largest first."""
    sizes = np.concatenate([[], *(np.abs(getattr(c, column)).ravel() for c in constraints)])
    starts = np.cumsum([0, *(c.price.size for c in constraints)])
    top = [i for i in np.argsort(-sizes, kind="stable")[:most] if sizes[i]]
    owners = np.searchsorted(starts, top, side="right") - 1
    return [(constraints[k], int(i - starts[k])) for i, k in zip(top, owners, strict=True)]


def multipliers_section(
    constraints: Sequence[ConstraintResult], sense: float, is_relaxed: bool = False
) -> list[Section]:
    """Return the section with the largest multipliers, and what they mean.

    If `is_relaxed`, they are a relaxation's, and say nothing about the problem's own optimum.
    """
    rows = tuple(
        (c.row_name(i), f"{c.price.flat[i]:.6g}", f"{c.slack.flat[i] + 0.0:.1e}", _state(c, i))
        for c, i in largest_rows(constraints, "price")
    )
    change = "lowers" if sense > 0 else "raises"
    moved = "the relaxation's bound, not the optimum," if is_relaxed else "the optimum"
    title = "Largest multipliers" + (" of the relaxation" if is_relaxed else "")
    remark = (
        f"Loosening an inequality by a small ε, or adding ε to b in an equality written a == b, "
        f"{change} {moved} by about ε times the multiplier. "
        "On a degenerate row the multiplier may not be unique, or may hold in one direction only."
    )
    table = Table(("row", "multiplier", "slack", "state"), rows, numeric=(1, 2))
    return [Section(title, (remark, table), detail=True)] if rows else []


def binding_section(
    constraints: Sequence[ConstraintResult],
    sources: Sequence["Source"],
    sense: float,
    how: str = "",
) -> list[Section]:
    """Return the section with the active rows, by decreasing size of their shadow prices.

    `sources` are the constraints as the user wrote them. `how` says what is held fixed.
    """
    prices = [
        (sense * source.direction * each.price.flat[i] + 0.0, each, int(i))
        for each, source in zip(constraints, sources, strict=True)
        if source.direction and each.price.size
        for i in _largest_active(each)
    ]
    rows = tuple(
        (each.row_name(i), f"{price:.6g}", _doubt(each, i))
        for price, each, i in sorted(prices, key=lambda row: -abs(row[0]))[:SHOWN]
    )
    count = sum(
        int(c.active.sum()) for c, s in zip(constraints, sources, strict=True) if s.direction
    )
    remark = f"A shadow price is the slope of the optimum in the row's right side{how}."
    if any(s.is_reversible and c.active.any() for c, s in zip(constraints, sources, strict=True)):
        remark += f" {RIGHT_SIDE}"
    if count > len(rows):
        remark += f" These are the largest {len(rows)} of {count:,}."
    width = 3 if any(row[2] for row in rows) else 2
    table = Table(
        ("row", "shadow price", "note")[:width], tuple(r[:width] for r in rows), numeric=(1,)
    )
    return [Section("Binding rows", (remark, table))] if rows else []


def _doubt(constraint: ConstraintResult, place: int) -> str:
    is_doubtful = constraint._doubtful is not None and constraint._doubtful.flat[place]
    return "may not be unique" if is_doubtful else ""


def _largest_active(constraint: ConstraintResult) -> Array:
    """Return the positions of the active rows with the largest multipliers."""
    active = np.flatnonzero(constraint.active)
    return active[np.argsort(-np.abs(constraint.price.ravel()[active]), kind="stable")[:SHOWN]]


def _state(constraint: ConstraintResult, place: int) -> str:
    state = "active" if constraint.active.flat[place] else "inactive"
    return state + (", degenerate" if constraint.degenerate.flat[place] else "")


def gap_section(
    constraints: Sequence[ConstraintResult],
    others: Iterable[tuple[float, str, Any]],
    is_closed: bool,
    show: Callable[[Any], str | Math] = str,
) -> Section:
    """Return the section with the largest terms of the duality gap.

    Each row contributes multiplier × slack. Each of the `others` is (value, kind, location), and
    `show` names its location. If `is_closed`, the section is a detail that terminals omit.
    """
    terms = [
        (float(each.gap.flat[i]), "multiplier × slack", each.row_name(i))
        for each, i in largest_rows(constraints, "gap")
    ]
    top = sorted((term for term in (*terms, *others) if term[0]), key=lambda term: -abs(term[0]))
    rows = tuple(
        (where if isinstance(where, str) else show(where), kind, f"{value:.1e}")
        for value, kind, where in top[:SHOWN]
    )
    table = Table(("where", "term", "contribution"), rows, numeric=(2,))
    return Section("Where the gap comes from", (table if rows else "Every term is 0.",), is_closed)
