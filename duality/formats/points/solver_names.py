"""Match the columns and rows of a solver's solution to those of the problem.

A solver names what had no name, and changes names that its file format cannot hold. So the two
files that it writes for one model need not agree.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.formats.points.saved_point import Prices, SavedPoint
from duality.formats.problems.imported import imported
from duality.model.names import entry_names
from duality.runtime.errors import InputError
from duality.runtime.messages import counted, shown

#: The columns that solvers add as they read a file: Gurobi and CPLEX for a range, and SCIP for a
#: quadratic objective or an indicator.
_ADDED = re.compile(r"(MPS_)?Rg.+|qmatrixvar|quadobjvar|objconstant|indslack_.+")
#: How an LP file's row is known if it has no name of its own.
_NUMBERED = re.compile(r"row \d+( \(.*\))?")
#: How GLPK writes a name into an LP file.
_AS_GLPK = str.maketrans(" -[]", "_~()")


def with_our_names(problem: cp.Problem, saved: SavedPoint) -> SavedPoint:
    """Return the solution with the problem's names, and with any zeros that the file left out."""
    (x,), rest = problem.variables(), imported(problem)
    names = (entry_names(x) or ())[: x.size - rest.switch_count]
    needed = [name for j, name in enumerate(names) if j not in rest.implied]
    if saved.is_maximized not in (None, isinstance(problem.objective, cp.Maximize)):
        raise InputError(
            "the solution and the problem differ in whether the objective is maximized; an MPS "
            "file from GLPK does not record that, so give it OBJSENSE or write an LP file"
        )
    if saved.is_for_nl and not rest.is_from_nl:
        raise InputError("its values are in the order of an .nl file; give that as the problem")
    if saved.omits_continuous:
        whole = {
            int(j)
            for places in (*(x.integer_idx or ()), *(x.boolean_idx or ()))
            for j in np.ravel(places)
        }
        if any(j not in whole and j not in rest.implied for j in range(len(names))):
            raise InputError(
                "the solution leaves out the continuous variables, as CPLEX does at write levels "
                "2 and 4; save it at level 1"
            )
    if saved.by_position:
        own = names if len(saved.values) == len(names) else needed
        if len(own) != len(saved.values):
            have = counted(len(saved.values), "column")
            raise InputError(f"the solution has {have}, and the problem has {len(names):,}")
        renamed = dict(zip(saved.values, own, strict=True))
    else:
        renamed = _renamed([*saved.values], names, "c", saved.column_places)
    known = set(entry_names(x) or ())
    values = {renamed[k]: v for k, v in saved.values.items()}
    values = {k: v for k, v in values.items() if k in known or not _ADDED.fullmatch(k)}
    values = dict.fromkeys(needed, 0.0) | values if saved.omits_zeros else values
    if not isinstance(prices := saved.multipliers, Prices):
        return replace(saved, values=values)
    # With integers, a file may hold the duals of the last LP, which certify nothing.
    if problem.is_mixed_integer():
        return replace(saved, values=values, multipliers=None)
    costs = {renamed.get(name, name): cost for name, cost in prices.columns.items()}
    return replace(saved, values=values, multipliers=Prices(_rows(problem, saved, prices), costs))


def _renamed(
    theirs: Sequence[str], ours: Sequence[str], letter: str, places: Mapping[str, int]
) -> dict[str, str]:
    """Map each of their names to ours. One that has no match is kept.

    HiGHS may replace all names by c0, c1, … or r0, r1, …. In an LP file, CPLEX ends each name that
    it changed with # and the position.
    """
    known = set(ours)
    if known.isdisjoint(theirs) and theirs == [f"{letter}{k}" for k in range(len(ours))]:
        return dict(zip(theirs, ours, strict=True))
    marked = {name.rpartition("#")[2]: name for name in ours if "#" in name and name[:2] != "Rg"}

    def match(name: str) -> str:
        guesses = name, marked.get(str(places.get(name)), name), name.translate(_AS_GLPK)
        return next((each for each in guesses if each in known), name)

    return {name: match(name) for name in theirs}


def _rows(problem: cp.Problem, saved: SavedPoint, prices: Prices) -> list[tuple[str, float]]:
    """Return the rows' duals by the problem's names. A row with no name goes by its position."""
    names, rows = entry_names(problem) or (), prices.rows
    if saved.by_position:
        rows = rows if len(rows) == len(names) else [r for r in rows if r[0] != saved.objective_row]
        if len(rows) != len(names):
            have = counted(len(prices.rows), "row")
            raise InputError(f"the solution has {have}, and the problem has {len(names):,}")
    renamed = _renamed([name for name, _ in rows], names, "r", saved.row_places)
    rows = [(renamed[name], price) for name, price in rows]
    if len(rows) == len(names):
        pairs = [*zip(names, rows, strict=True)]
        if saved.by_position or all(
            ours == row[0] or _NUMBERED.fullmatch(ours) for ours, row in pairs
        ):
            return [(ours, price) for ours, (_, price) in pairs]
    known, found = set(names), []
    sense = -1 if isinstance(problem.objective, cp.Maximize) else 1
    for name, price in rows:
        if name in known:
            found.append((name, price))
        elif {f"{name}lo", f"{name}up"} <= known:
            # HiGHS writes a row with two limits into an LP file as two rows.
            is_low = sense * price > 0
            found += [(f"{name}lo", price * is_low), (f"{name}up", price * (not is_low))]
        elif price:
            # With a dual of 0, it may be the objective or another row that has no limit.
            raise InputError(
                f"the solution has a dual for {shown(name)}, and the problem has no such row"
            )
    return found
