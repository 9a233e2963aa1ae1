"""Exact LPs for a linear problem: its relaxation, and the leaves that tie with the best value.

With multipliers in floats, such a leaf's bound falls short by a rounding error.
"""

from collections.abc import Callable
from typing import Any

from flint import fmpq

from duality.judge.proof.rationals import exact
from duality.judge.proof.tree.intervals import End, is_finite
from duality.judge.proof.tree.program import Factorable
from duality.report.proof import to_json_value
from duality.runtime.deadline import Deadline
from duality.search.exact.iterative_refinement import vertex
from duality.search.exact.simplex import FREE, Lp
from duality.search.tree.float_form import Box, FloatForm, Step


def exact_bound(form: FloatForm, box: Box, deadline: Deadline) -> Step | None:
    """Return the step that bounds the box by its LP's exact optimum, if that is found."""
    places = [i for i, (a, _, _) in enumerate(form.exact_rows) if i and len(a) > 1]
    rows = [(a, (_end(low), _end(high))) for a, low, high in (form.exact_rows[i] for i in places)]
    columns = [
        (_tighter(max, first[0], low), _tighter(min, first[1], high))
        for first, low, high in zip(form.exact_box, box.low, box.high, strict=True)
    ]
    if (y := vertex(Lp(form.program.objective, columns, rows), deadline).y) is None:
        return None
    return ["bound", [[[places[i], str(-weight)] for i, weight in y.items()], []]]


def relaxation_witnesses(p: Factorable, deadline: Deadline) -> dict[str, Any]:
    """Return the witnesses that d* is the optimum of the continuous relaxation, if it has one."""
    rows: list[Any] = [(a, (b if relation == "=" else None, b)) for a, relation, b in p.rows]
    best = vertex(Lp(p.objective, [FREE] * len(p.columns), rows), deadline)
    if best.x is None or best.y is None:
        return {}
    tree = {"columns": [], "identities": [], "cutoff": None, "steps": [["bound", [[], []]]]}
    return {
        "mixture": {"points": [to_json_value(best.x)], "equations": []},
        "dual": {"multipliers": to_json_value(best.y), "tree": tree},
    }


def _end(end: End) -> fmpq | None:
    return end if is_finite(end) else None


def _tighter(pick: Callable[[End, End], End], first: End, now: float) -> fmpq | None:
    """The box's floats are rounded outward from the first box, which the checker has exactly."""
    return _end(pick(first, exact(now)) if abs(now) < float("inf") else first)
