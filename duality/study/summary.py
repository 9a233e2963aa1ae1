"""Summarize a comparison's rows as the opening sentences and the sections of a report."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import get_args

from duality.paper.typeset.document import Part, Section, Table, figure
from duality.runtime.messages import abridged, counted
from duality.study import performance_profile
from duality.study.row import Failure, Row

#: How many rows of a long table a document shows.
_SHOWN = 20
_FAILURES = get_args(Failure)
_SETTLED = ("infeasible", "unbounded", "gap", "optimal")
_FACTORS = (1, 2, 10, 100)


def _by_solver(rows: Sequence[Row]) -> dict[str, list[Row]]:
    solvers = dict.fromkeys(row.solver for row in rows)
    return {solver: [row for row in rows if row.solver == solver] for solver in solvers}


def lead(rows: Sequence[Row], defaults: bool, tol: float) -> tuple[str, ...]:
    """Return the sentences that open the report."""
    problems = counted(len({row.problem for row in rows}), "problem")
    scores = ", ".join(
        f"{sum(row.verdict == 'verified' for row in own)} with {solver}"
        for solver, own in _by_solver(rows).items()
    )
    false = counted(sum(row.false_claim for row in rows), "run")
    failed = sum(row.verdict in _FAILURES for row in rows)
    each = "Each solver"
    if performance_profile.has_own_solvers(rows):
        each = "A function, or a solver with options, ran once on the primal. Any other solver"
    how = (
        f"{each} ran once on each side, at its own default settings and with no help"
        if defaults
        else f"{each}'s settings were tightened as needed, and its answers polished"
    )
    return (
        f"Of {problems}, we verified {scores}. {false} made a false claim, and {failed} failed.",
        f"{how}. Answers and claims are judged at a relative tolerance of {tol:g}.",
    )


def sections(rows: Sequence[Row]) -> tuple[Section, ...]:
    """Return the report's tables and plot, with the worst runs first."""
    worst = sorted(rows, key=_badness)
    return (*_notes(rows), _solvers(rows), *_profile(rows), _runs(worst), *_reasons(worst))


def _notes(rows: Sequence[Row]) -> list[Section]:
    """List each note once, with its problems. The rarest come first, since they say the most."""
    runs: dict[str, dict[str, list[str]]] = {}
    for row in rows:
        for note in row.notes:
            runs.setdefault(note, {}).setdefault(row.problem, []).append(row.solver)
    solvers = len({row.solver for row in rows})

    def line(note: str, most: int) -> str:
        names = [
            problem if len(own) == solvers else f"{problem} ({', '.join(own)})"
            for problem, own in runs[note].items()
        ]
        return f"{abridged(names, most)}: {note}"

    notes = sorted(runs, key=lambda note: len(runs[note]))
    shown = [line(note, _SHOWN) for note in notes[:_SHOWN]]
    rest = [
        line(note, len(rows))
        for place, note in enumerate(notes)
        if place >= _SHOWN or len(runs[note]) > _SHOWN
    ]
    if len(notes) > _SHOWN:
        shown.append(f"A saved comparison has {len(notes) - _SHOWN} more.")
    found = Section("Notes", tuple(shown)), Section("Further notes", tuple(rest), detail=True)
    return [each for each in found if each.parts]


def _solvers(rows: Sequence[Row]) -> Section:
    def line(solver: str, own: Sequence[Row]) -> tuple[str, ...]:
        verdicts = Counter(row.verdict for row in own)
        counts = (
            verdicts["verified"],
            sum(row.verdict in _SETTLED for row in own),
            verdicts["refuted"],
            verdicts["inconclusive"] + verdicts["stationary"],
            sum(row.verdict in _FAILURES for row in own),
            sum(row.false_claim for row in own),
        )
        return solver, *map(str, counts)

    headers = ("solver", "verified", "otherwise settled", "refuted", "not settled", "failed")
    lines = tuple(line(*each) for each in _by_solver(rows).items())
    return Section("Solvers", (Table((*headers, "false claims"), lines, tuple(range(1, 7))),))


def _profile(rows: Sequence[Row]) -> list[Section]:
    ratios, problems = performance_profile.ratios(rows), len({row.problem for row in rows})
    if not any(ratios.values()):
        return []
    lines = tuple(
        (
            solver,
            *(f"{performance_profile.share(own, f, problems):.0%}" for f in (*_FACTORS, math.inf)),
        )
        for solver, own in ratios.items()
    )
    headers = ("solver", "fastest", *(f"within {f}×" for f in _FACTORS[1:]), "at all")
    remark = "The share of problems verified within a multiple of the fastest verified time."
    remark += " Only the time for the primal counts." * performance_profile.has_own_solvers(rows)
    table = Table(headers, lines, tuple(range(1, len(headers))))
    return [
        Section("Performance profile", (remark, table, performance_profile.plot(ratios, problems)))
    ]


def _residual(row: Row) -> float:
    errors = (row.primal_residual, row.dual_residual, row.stationarity, row.complementarity)
    return max((error for error in errors if not math.isnan(error)), default=math.nan)


def _badness(row: Row) -> tuple[bool, int, float]:
    """Return a sort key with false claims first. It ignores time, so the order is reproducible."""
    order = ("refuted", "crashed", "timeout", "unreadable", "inconclusive", "unsupported")
    rank = (*order, "stationary", *_SETTLED, "verified").index(row.verdict)
    error = max((e for e in (row.gap, _residual(row)) if not math.isnan(e)), default=math.inf)
    return not row.false_claim, rank, -error


def _truncate(table: Table) -> tuple[Part, ...]:
    if len(table.rows) <= _SHOWN:
        return (table,)
    remark = f"These are the worst {_SHOWN} of {len(table.rows)}. The CSV and JSON have them all."
    return Table(table.headers, table.rows[:_SHOWN], table.numeric), remark


def _runs(rows: Sequence[Row]) -> Section:
    def line(row: Row) -> tuple[str, ...]:
        claims = dict.fromkeys(s.partition(":")[0] for s in (row.primal_status, row.dual_status))
        errors = ("–" if math.isnan(e) else f"{e:.1e}" for e in (row.gap, _residual(row)))
        claimed = " / ".join(claims) or "–"
        found = row.verdict, row.evidence or "–"
        return row.problem, row.solver, claimed, *found, *errors, figure(row.time, 3)

    headers = ("problem", "solver", "it claimed", "verdict", "evidence", "gap", "residual")
    table = Table((*headers, "seconds"), tuple(map(line, rows)), numeric=(5, 6, 7))
    return Section("Runs, worst first", _truncate(table))


def _reasons(rows: Sequence[Row]) -> list[Section]:
    odd = [row for row in rows if row.false_claim or row.verdict not in ("verified", *_SETTLED)]
    parts = [f"{row.problem}, {row.solver}: {row.reason}" for row in odd[:_SHOWN]]
    if len(odd) > _SHOWN:
        parts.append(f"The CSV and JSON have {len(odd) - _SHOWN} more.")
    return [Section("What went wrong", tuple(parts))] if odd else []
