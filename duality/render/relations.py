"""Constraints and whole problems as mathematics."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

import cvxpy as cp

from duality.model import algebra as al
from duality.model.internals import Equality, Inequality, Wrap
from duality.model.trees import nodes, structure
from duality.render.document import Line
from duality.render.notation import Math, comma_list, form
from duality.render.printer import Printer

Item = TypeVar("Item")
#: A run of more like constraints than this shows its first two and its last.
_MOST_ALIKE = 5
_MOST_LINES = 40


def relation(show: Printer, constraint: cp.Constraint) -> Math:
    """The constraint as a formula, with its busier side first."""
    args = constraint.args
    if isinstance(constraint, Inequality | Equality):
        # CVXPY stores a >= b as b <= a. The side with more going on is put first.
        swap = _weight(args[1]) > _weight(args[0])
        if isinstance(constraint, Equality):
            return form("# = #", "# = #", *map(show.bound, args))
        if swap:
            return form("# ≥ #", r"# \ge #", *map(show.bound, args[::-1]))
        return form("# ≤ #", r"# \le #", *map(show.bound, args))
    if isinstance(constraint, cp.PSD):
        parts, shape = al.terms(constraint.expr), constraint.expr.shape
        above = al.combine(((f, core) for f, core in parts if f > 0), shape)
        below = al.combine(((-f, core) for f, core in parts if f < 0), shape)
        if _weight(below) > _weight(above):
            return form("# ⪯ #", r"# \preceq #", show(below), show(above))
        return form("# ⪰ #", r"# \succeq #", show(above), show(below))
    if isinstance(constraint, cp.SOC):
        norm = cp.pnorm(args[1], 2, axis=constraint.axis if args[1].ndim > 1 else None)
        return form("# ≤ #", r"# \le #", show(norm), show.bound(args[0]))
    cone = "exp" if isinstance(constraint, cp.ExpCone) else "pow"
    return form(f"(#) ∈ K_{cone}", rf"(#) \in K_{{\mathrm{{{cone}}}}}", comma_list(map(show, args)))


def _weight(side: cp.Expression) -> int:
    if side.is_constant():
        return 0
    varying = [core for _, core in al.terms(side) if core is not None and not core.is_constant()]
    return 1 + any(core.args and not isinstance(core, Wrap) for core in varying)


def kind(*roots: cp.Expression) -> Hashable:
    """Equal for expressions that differ only in their leaves."""
    return tuple(
        type(node).__name__ for node in nodes(*roots) if node.args and not node.is_constant()
    )


def summarized(
    items: Sequence[Item], alike: Callable[[Item], Hashable], line: Callable[[Item], Line]
) -> list[Line]:
    """A line for each item, except that a long run of like ones is cut short."""
    groups: dict[Hashable, list[Item]] = {}
    for place, item in enumerate(items):
        groups.setdefault(alike(item) if len(items) > 2 * _MOST_ALIKE else place, []).append(item)
    lines: list[Line] = []
    for done, group in enumerate(groups.values()):
        if len(lines) >= _MOST_LINES:
            return [*lines, _dots(f"{sum(map(len, list(groups.values())[done:]))} more")]
        if len(group) <= _MOST_ALIKE:
            lines += map(line, group)
        else:
            lines += [
                *map(line, group[:2]),
                _dots(f"{len(group) - 3} more like these"),
                line(group[-1]),
            ]
    return lines


def _dots(note: str) -> Line:
    return Line(Math("⋮", r"\vdots"), note=note)


def constraint_lines(
    show: Printer, constraints: Sequence[cp.Constraint], notes: Sequence[str] = ()
) -> list[Line]:
    """A line for each constraint. Without notes, two bounds share one: 0 ≤ α ≤ C."""
    items = (
        [((c,), note) for c, note in zip(constraints, notes, strict=True)]
        if notes
        else [(group, "") for group in _chained(constraints)]
    )

    def line(item: tuple[tuple[cp.Constraint, ...], str]) -> Line:
        group, note = item
        if len(group) == 1:
            return Line(relation(show, group[0]), note=note)
        chain = map(show.bound, [*group[0].args, group[1].args[1]])
        return Line(form("# ≤ # ≤ #", r"# \le # \le #", *chain))

    return summarized(items, lambda item: (type(item[0][0]).__name__, kind(*item[0][0].args)), line)


def _chained(constraints: Sequence[cp.Constraint]) -> Iterator[tuple[cp.Constraint, ...]]:
    waiting = list(constraints)[::-1]
    while waiting:
        first = waiting.pop()
        chains = (
            waiting
            and isinstance(first, Inequality)
            and isinstance(waiting[-1], Inequality)
            and first.args[0].is_constant()
            and structure(first.args[1]) == structure(waiting[-1].args[0])
        )
        yield (first, waiting.pop()) if chains else (first,)


def problem_lines(
    show: Printer,
    sense: float,
    objective: cp.Expression,
    constraints: Sequence[cp.Constraint],
    notes: Sequence[str] = (),
) -> list[Line]:
    """The objective and the constraints, led by "minimize" and "subject to"."""
    goal = Line(show(objective), lead="minimize" if sense > 0 else "maximize")
    return [goal, *led("subject to", constraint_lines(show, constraints, notes))]


def led(lead: str, lines: Sequence[Line]) -> list[Line]:
    """The lines, with a lead on the first."""
    return [Line(line.math, lead if i == 0 else "", line.note) for i, line in enumerate(lines)]
