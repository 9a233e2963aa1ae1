"""Turn the Outcome of a search into a Report: its values, checks, point and summary.

`outcome_sections.py` writes the notes and sections that explain the verdict.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from duality.judge.checks import Check, failures, gap_checks
from duality.judge.evidence import Evidence
from duality.judge.feasibility import largest
from duality.judge.points import MeasuredPoint, PrimalDualPair, PrimalPoint
from duality.judge.verdict import Verdict
from duality.model.names import entry_names
from duality.model.standard_form import Model
from duality.model.tolerances import ROUNDING
from duality.model.values import Point
from duality.paper.exposition import Exposition, fallback_note
from duality.paper.typeset.document import Section, Table, figure
from duality.report.deferred import Deferred
from duality.report.from_evidence import build_report
from duality.report.named_point import NamedPoint
from duality.report.report import R, Report, Slater
from duality.report.results import ConstraintResult
from duality.report.tables import (
    SHOWN,
    entries,
    gap_section,
    multipliers_section,
)
from duality.runtime.global_state import quietly
from duality.search.primal_dual import active_rows
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_sections import (
    bounds_note,
    conflict_section,
    domain_note,
    gap_terms,
    slater_section,
)
from duality.search.primal_dual.scaling_advice import scaling_note
from duality.search.primal_dual.slater import curved_constraints, interior_at


def describe(outcome: Outcome, exposition: Exposition, solver: str | None) -> Report:
    """Return the report on an outcome. `solver` is the one that the user named, if any."""
    return describe_as(Report, outcome, exposition, solver)


def describe_as(kind: type[R], outcome: Outcome, exposition: Exposition, solver: str | None) -> R:
    """Return the report on an outcome, as an instance of the Report class `kind`."""
    model, evidence = outcome.pool.raw.model, outcome.evidence
    pair, ray, descent, tol = outcome.pair, outcome.ray, outcome.descent, evidence.tol
    checks, values, point = dict(evidence.checks), (np.nan, np.nan), None
    constraints: tuple[ConstraintResult, ...] = ()
    sections: list[Section | Deferred[Sequence[Section]]] = []
    if pair is not None:
        constraints = active_rows.constraint_results(pair, tol)
        values, point = (pair.primal.value, pair.dual.value), pair.primal.point
        if outcome.verdict is not Verdict.VERIFIED and outcome.values is None:
            values, checks = reported_values(pair, evidence)
        is_closed, terms = not failures(checks), list(gap_terms(pair))
        gap = Deferred(
            quietly()(lambda: [gap_section(constraints, terms, is_closed, exposition.show)])
        )
        sections += [
            *([gap] if is_closed else gap()),
            *multipliers_section(constraints, model.sense, is_relaxed=bool(model.integers)),
        ]
    elif descent is not None:
        point = descent.start.point
        checks["primal_feasibility"] = Check(_ray_error(descent.start), tol)
        checks |= {
            "dual_feasibility": Check(np.inf, tol),
            "ray": Check(descent.error, ROUNDING),
        }
        rows = point_rows(model, descent.start.point, descent.direction)
        table = Table(("variable", "feasible point", "direction"), rows)
        sections.append(Section("The ray", (table,)))
    elif outcome.verdict is Verdict.INFEASIBLE:
        checks = {"primal_feasibility": Check(np.inf, tol)}
        if evidence.lower is not None:
            checks["ray"] = Check(0.0 if ray is None else _ray_error(ray), ROUNDING)
        if ray is not None:
            constraints = active_rows.at_ray(ray)
            is_curved = ray.raw.model.is_curved or bool(ray.raw.terms)
            sections.append(conflict_section(constraints, ray.value, is_curved))
    elif best := outcome.given or _best_primal(outcome):
        is_shown = outcome.given is not None or best.coarse_error <= tol
        values, point = (best.value if is_shown else np.nan, np.nan), best.point
    if point is not None and descent is None and any(entry_names(v) for v, _ in model.originals):
        table = Table(("variable", "value"), point_rows(model, point), numeric=(1,))
        sections.append(Section("Largest variables", (table,), detail=True))
    primal, dual = (model.sense * value + 0.0 for value in outcome.values or values)
    inside = outcome.interior
    was_defeated = any(run.finding == "wrong" for run in outcome.runs)
    is_open = outcome.verdict is Verdict.INCONCLUSIVE and evidence.claim is None
    scaling = scaling_note(model) if was_defeated or is_open else ()
    used = ", ".join(dict.fromkeys(run.solver for run in outcome.runs if run.side == "primal"))
    return build_report(
        kind,
        replace(evidence, checks=checks),
        solver=solver or used or "none",
        summary=outcome.reason or summary_of(outcome, primal, solver),
        values=(primal, dual),
        point=named_point(model, point),
        constraints=constraints,
        runs=outcome.runs,
        slater=None
        if inside is None
        else Slater(inside.holds, inside.margin, named_point(model, inside.point)),
        notes=(
            *(bounds_note(outcome) if is_open else ()),
            *outcome.notes,
            *scaling,
            *domain_note(model),
            *fallback_note(outcome.pool.raw.fallbacks),
        ),
        sections=(
            Deferred(quietly()(exposition.sections)),
            *sections,
            *slater_section(inside, partial(point_rows, model)),
        ),
        _problems=Deferred(quietly()(exposition.side_by_side)),
        _constraint_ids=model.constraint_ids,
    )


def reported_values(
    pair: PrimalDualPair, evidence: Evidence
) -> tuple[tuple[float, float], dict[str, Check]]:
    """Return the values and the checks to report for a pair that is not verified.

    An infeasible point's value is NaN. The exceptions are a point that the user gave, and a primal
    point with small residuals, whose value is kept as an estimate.
    """
    tol, claim, checks = evidence.tol, evidence.claim, dict(evidence.checks)
    is_near = pair.primal.coarse_error <= tol
    is_feasible = bool(claim.is_feasible if claim else pair.primal.bound())
    has_dual = bool(pair.dual.bound()) or (claim is not None and pair.dual.coarse_error <= tol)
    if not (is_feasible and has_dual):
        checks |= gap_checks(np.nan, tol)
    primal = pair.primal.value if claim or is_near or is_feasible else np.nan
    return (primal, pair.dual.value if has_dual else np.nan), checks


def gap_words(evidence: Evidence) -> str:
    """Describe the distance between a verified optimum's bounds, in the objective's units."""
    point, lower = evidence.claim or evidence.upper, evidence.lower
    assert point is not None and lower is not None
    gap = abs(point.value - lower.value)
    return f"a gap of {gap:.2g}" if gap else "no gap"


def _best_primal(outcome: Outcome) -> PrimalPoint | None:
    """Return the best primal point, unless the outcome has values from elsewhere."""
    return None if outcome.values else next(iter(outcome.pool.primal.leading()), None)


def _ray_error(point: MeasuredPoint) -> float:
    """Return a ray's relative error; the coarse one on a cone's edge, where terms may be noise."""
    return point.error if point.is_inside else largest(point.coarse_violations)


def named_point(model: Model, point: Point | None) -> NamedPoint:
    """Return the point under the user's names for the variables; empty if there is no point."""
    if point is None:
        return NamedPoint({})
    model, point = model.written or model, model.unpack(point)
    names: dict[int | str, str] = {}
    for original, twin in model.originals:
        names |= {original.id: twin.name(), original.name(): twin.name()}
    columns = {twin.name(): entry_names(own) or () for own, twin in model.originals}
    values = {twin.name(): point[twin.id] for _, twin in model.originals}
    return NamedPoint(values, names, columns)


def point_rows(model: Model, *points: Point) -> tuple[tuple[str, ...], ...]:
    """Return the rows of a table that shows the points side by side, one for each variable.

    Named columns have a row each, and those that are largest in the last point come first.
    """
    model, points = model.written or model, tuple(map(model.unpack, points))
    if len(model.originals) == 1 and (columns := entry_names(model.originals[0][0])):
        values = np.array([point[model.originals[0][1].id] for point in points])
        shown = np.argsort(-np.abs(values[-1]), kind="stable")[:SHOWN]
        return tuple((columns[j], *map(entries, values[:, j])) for j in shown)
    return tuple(
        (variable.name(), *(entries(point[variable.id]) for point in points))
        for variable in model.variables[:SHOWN]
    )


def summary_of(outcome: Outcome, value: float, solver: str | None) -> str:
    """Return the verdict as a sentence. `value` is the optimum in the user's sense."""
    if outcome.verdict is Verdict.VERIFIED:
        optimum = f"the optimum is {figure(value)}, with {gap_words(outcome.evidence)}"
        interior = outcome.interior or interior_at(outcome.pool.primal.anchor)
        if interior.holds if interior else not curved_constraints(outcome.pool.raw.model):
            return f"{optimum}; strong duality and the KKT conditions hold."
        slater = "fails" if interior and interior.holds is False else "was not shown to hold"
        return f"{optimum}. Slater's condition {slater}, so exact multipliers need not exist."
    if outcome.verdict is Verdict.INFEASIBLE:
        return "no point satisfies the constraints, as a checked combination of them shows."
    if outcome.verdict is Verdict.UNBOUNDED:
        return "the objective improves without end along a checked ray from a feasible point."
    failed = ", ".join(failures(outcome.evidence.checks))
    reason = f"the best points found fail {failed}" if failed else "the bounds found do not meet"
    if (edge := outcome.pool.on_an_edge()) is not None and outcome.evidence.claim is None:
        estimate = figure(
            value if np.isfinite(value) else outcome.pool.raw.model.sense * edge.primal.value, 7
        )
        reason = (
            f"small residuals suggest the optimum {estimate}, but they show nothing on the edge of "
            "a cone, and no interior or exact proof was found"
        )
    elif outcome.pair is None:
        reason = "no usable pair of points was found, and no ray passed its check"
    advice = ["a longer time limit"] if outcome.ran_out_of_time else []
    if solver is not None:
        advice.append("naming no solver, so that others are tried")
    advice.append("rescaling the data to sizes near 1, or a larger tol")
    return f"{reason}. Try {', or '.join(advice)}."
