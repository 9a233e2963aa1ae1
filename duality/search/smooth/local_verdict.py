"""The verdict on a smooth problem. With no lower bound on p*, the best is `stationary`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from duality.conic.budget import Budget
from duality.judge.checks import Check, failures
from duality.judge.claims import Nearness
from duality.judge.evidence import Basis, Evidence
from duality.judge.smooth_bounds import smooth_bound, smooth_claim
from duality.judge.verdict import Fault, Verdict, decide
from duality.model.arrays import Array
from duality.paper.typeset.document import Section, Table, figure
from duality.report.correction_table import Correction, corrections
from duality.report.from_evidence import build_report
from duality.report.report import Report
from duality.report.results import LocalResult
from duality.report.tables import binding_section, multipliers_section, point_section
from duality.runtime.errors import UnsupportedError
from duality.search.smooth.conflict import local_conflict
from duality.search.smooth.kkt import KktPoint
from duality.search.smooth.local_solvers import (
    METHODS,
    RUNAWAY,
    better_nearby,
    find_kkt_point,
    snap_to_zero,
    solve_locally,
)
from duality.search.smooth.nearest_point import local_nearness
from duality.search.smooth.saddle_test import MAXIMUM, MINIMUM, SADDLE, UNDECIDED, curvature
from duality.search.smooth.smooth_problem import MAX_DENSE, SmoothProblem

_ESCAPES = 5
NO_BOUND = (
    "There is no dual value: a local minimization of the Lagrangian is no bound on d*, and a "
    "better point may lie elsewhere."
)


@dataclass(frozen=True, eq=False)
class LocalFinding:
    """A point, with the result of the second-order test and of the search for a better one.

    `kind` is None unless the point is stationary. `least` is the least curvature there, and
    `better` a feasible point with a lower value.
    """

    point: KktPoint
    kind: str | None
    least: float
    better: KktPoint | None

    @cached_property
    def near(self) -> Nearness:
        """Whether the point is feasible."""
        return local_nearness(self.point)


def require_few_variables(size: int) -> None:
    """Refuse a problem that is too large for dense derivatives."""
    if size > MAX_DENSE:
        raise UnsupportedError(
            f"the problem is not convex and has {size:,} variables; "
            f"the limit is {MAX_DENSE} for plain functions and for SciPy's solvers"
        )


def examine_point(point: KktPoint, budget: Budget) -> LocalFinding:
    """The finding on a point. Unless it is a strict minimum, a better one is sought nearby."""
    if point.infeasibility > point.tol:
        return LocalFinding(point, None, np.nan, None)
    if point.error > point.tol:
        return LocalFinding(point, None, np.nan, better_nearby(point, np.empty((0, 0)), budget))
    found = curvature(point)
    better = None if found.kind == MINIMUM else better_nearby(point, found.directions, budget)
    kind = SADDLE if found.kind == UNDECIDED and better is not None else found.kind
    return LocalFinding(point, kind, found.least, better)


def descend(
    problem: SmoothProblem, start: Array, budget: Budget, methods: list[str]
) -> LocalFinding | None:
    """Solve locally, and go on for as long as a better point is found nearby."""
    finding = None
    for _ in range(_ESCAPES):
        if (point := find_kkt_point(problem, start, budget, methods)) is None:
            break
        if np.abs(point.x).max() >= RUNAWAY:
            return LocalFinding(point, None, np.nan, None)
        finding = examine_point(point, budget)
        if finding.better is None:
            break
        start = finding.better.x
    return finding


def verify_locally(
    problem: SmoothProblem,
    starts: Iterable[Array],
    budget: Budget,
    known: Sequence[LocalFinding] = (),
) -> Report:
    """Return the report on the best point that is `known`, or reached from any of the starts."""
    methods = [budget.solver] if budget.solver else [*METHODS]
    found = [each for start in starts if (each := descend(problem, start, budget, methods))]
    best = min([*found, *known], key=rank, default=None)
    is_stuck = best is None or (best.kind is None and np.abs(best.point.x).max() < RUNAWAY)
    if problem.failure is not None and is_stuck and not known:
        raise problem.failure
    assert best is not None
    report = local_report(best, budget, is_given=False)
    if best.point.infeasibility <= budget.tol or np.abs(best.point.x).max() >= RUNAWAY:
        return report
    if (conflict := local_conflict(problem, best.point.x, budget)) is None:
        return report
    finding = (
        "Near the best point, no step meets all of these rows. This is a local finding: a point "
        "elsewhere may meet them."
    )
    layout, point = problem.layout, best.point
    return replace(
        report,
        summary=f"{report.summary} {conflict.sentence(layout)} That is a local finding.",
        constraints=layout.results(point.rows, point.multipliers, conflict.rows),
        _sections=(conflict.section(layout, "The conflict (local)", finding), *report._sections),
    )


def rank(finding: LocalFinding) -> tuple[bool, bool, float]:
    """Return a key that puts feasible points first, then minima, and then low values."""
    point = finding.point
    is_infeasible = not point.infeasibility <= point.tol
    is_doubtful = finding.kind not in (MINIMUM, UNDECIDED) and np.abs(point.x).max() < RUNAWAY
    return is_infeasible, is_doubtful, point.infeasibility if is_infeasible else point.value


def examine_given(
    problem: SmoothProblem, x: Array, multipliers: Array | None, budget: Budget
) -> LocalFinding:
    """The finding on a given point. Given multipliers play no part in seeking a better one."""
    point = KktPoint(problem, x, budget.tol)
    if point.error > budget.tol and (zeroed := snap_to_zero(point, budget.tol)) is not None:
        # Another program's 1e-9 for 0 is forgiven, if 0 itself is stationary.
        point, x = (zeroed, zeroed.x) if zeroed.error <= budget.tol else (point, x)
    finding = examine_point(point, budget)
    if finding.kind is None and finding.better is None and point.infeasibility <= budget.tol:
        far = solve_locally(problem, x, "SLSQP", budget)
        finding = replace(finding, better=far if far is not None and far.beats(point) else None)
    return (
        finding
        if multipliers is None
        else replace(finding, point=KktPoint(problem, x, budget.tol, multipliers))
    )


def wrong_rows(problem: SmoothProblem, x: Array, given: Array, tol: float) -> list[Correction]:
    """Return the rows whose given multipliers differ from those that make the point stationary."""
    point, layout = KktPoint(problem, x, tol), problem.layout
    if point.error > tol or KktPoint(problem, x, tol, given).error <= tol:
        return []
    both = zip(layout.groups, layout.split(given), layout.split(point.multipliers), strict=True)
    return corrections(
        [(g.source, g.source.extract(a, np.nan), g.source.extract(b)) for g, a, b in both], tol
    )


def local_evidence(finding: LocalFinding, is_given: bool) -> Evidence:
    """Return what the finding shows, with no bound on p* from below."""
    point, near, tol = finding.point, finding.near, finding.point.tol
    checks = {**point.checks, "primal_feasibility": Check(near.distance, tol)}
    is_wrong = finding.kind in (SADDLE, MAXIMUM)
    if finding.kind is not None:
        error = max(-finding.least / point.row_scale[0], 0.0) if is_wrong else 0.0
        checks["second_order"] = Check(error if error > tol or not is_wrong else np.inf, tol)
    is_stationary = point.error <= tol and not is_wrong and np.abs(point.x).max() < RUNAWAY
    evidence = Evidence(
        tol=tol,
        scale=point.scale,
        checks=checks,
        stationary=Basis.TOLERANCE if is_stationary else None,
    )
    if not is_given:
        return replace(evidence, upper=near.bound)
    claim = smooth_claim(point, near)
    upper = None if finding.better is None else smooth_bound(finding.better)
    return replace(evidence, claim=claim, upper=upper)


def local_summary(finding: LocalFinding, evidence: Evidence) -> str:
    """Return the verdict on the point, in words."""
    point, problem, decision = finding.point, finding.point.problem, decide(evidence)
    value, kind = figure(problem.sense * point.value), _word(finding)
    what = "a saddle point" if kind == SADDLE else f"a local {kind}"
    if decision.fault is Fault.BEATEN and evidence.upper is not None:
        is_wrong = finding.kind in (SADDLE, MAXIMUM)
        fault = f"is stationary, but {what}" if is_wrong else "is not optimal"
        better = figure(problem.sense * evidence.upper.value)
        return f"the point {fault}: its value is {value}, and a feasible point has {better}."
    if decision.verdict is Verdict.STATIONARY:
        local = "the second-order test is undecided"
        if finding.kind == MINIMUM:
            local = f"it is a strict local {kind}"
        return (
            f"the KKT conditions hold at the value {value}, and {local}; "
            "it is not shown to be global."
        )
    is_outside = finding.near.is_feasible is False or point.infeasibility > point.tol
    if is_outside or (decision.fault and point.infeasibility):
        worst = int(np.argmax(point.violations))
        missed = f"violates {problem.layout.row_name(worst)} by {abs(point.rows[worst]):.3g}"
        if decision.fault:
            return f"the point is infeasible: it {missed}."
        if evidence.claim:
            return f"the point {missed}, which is much at the scale of its variables."
        return f"no feasible point was found: the best {missed}. Try another start."
    if np.abs(point.x).max() >= RUNAWAY:
        return f"the value reaches {value} as x runs off, so the problem looks unbounded."
    if finding.kind in (SADDLE, MAXIMUM):
        return f"the point, with value {value}, is stationary, but {what}."
    if finding.kind is not None and finding.near.is_feasible:
        return "the point is stationary, but the multipliers that were given do not show it."
    if not point.mfcq:
        return (
            f"no multiplier exists at the point, with value {value}: the constraint qualification "
            "fails there, so it may be a minimum all the same."
        )
    return (
        f"the point, with value {value}, fails {', '.join(failures(evidence.checks))}. Check that "
        "the functions are smooth there, give their derivatives, or try another start."
    )


def _word(finding: LocalFinding) -> str | None:
    """Name the kind of stationary point in the user's sense, where a minimum may be a maximum."""
    mirror = {MINIMUM: MAXIMUM, MAXIMUM: MINIMUM} if finding.point.problem.sense < 0 else {}
    return None if finding.kind is None else mirror.get(finding.kind, finding.kind)


def check_locally(
    problem: SmoothProblem, x: Array, multipliers: Array | None, budget: Budget
) -> Report:
    """Return the report on a point that was given for a problem with no dual bound."""
    return local_report(examine_given(problem, x, multipliers, budget), budget, is_given=True)


def local_report(finding: LocalFinding, budget: Budget, is_given: bool) -> Report:
    """Return the report on a finding, for a problem with no dual bound."""
    evidence = local_evidence(finding, is_given)
    return describe_finding(finding, budget, evidence, local_summary(finding, evidence), np.nan)


def describe_finding(
    finding: LocalFinding, budget: Budget, evidence: Evidence, summary: str, dual: float
) -> Report:
    """Return the report with this evidence. `dual` is the dual's value, in the user's sense."""
    point, problem, layout = finding.point, finding.point.problem, finding.point.problem.layout
    constraints = layout.results(point.rows, point.multipliers, point.active)
    constraints = tuple(replace(c, _doubtful=c.active & (not point.licq)) for c in constraints)
    local = LocalResult(point.licq, point.mfcq, _word(finding), float(point.derivatives[1].max()))
    better = None if finding.better is None else layout.point(finding.better.x)
    used = ", ".join(dict.fromkeys(run.solver for run in budget.runs)) or "none"
    sources = [group.source for group in layout.groups]
    is_continuous = layout.model is None or not layout.model.integers
    is_stationary = is_continuous and evidence.stationary is not None
    return build_report(
        Report,
        evidence,
        solver=budget.solver or used,
        summary=summary,
        values=(problem.sense * point.value, dual),
        point=layout.point(point.x),
        constraints=constraints,
        runs=tuple(budget.runs),
        local=local,
        notes=(NO_BOUND,),
        sections=(
            *point_section(layout.point(point.x), better),
            *(binding_section(constraints, sources, problem.sense) if is_stationary else ()),
            _conditions(local),
            *multipliers_section(constraints, problem.sense),
        ),
        _constraint_ids=layout.ids,
    )


def _conditions(local: LocalResult) -> Section:
    order = {
        None: "not tested, since the point is not stationary",
        UNDECIDED: "undecided: L is flat in some direction, and no better point lies nearby",
        SADDLE: "a saddle point: better points lie beside it",
    }
    rows = (
        ("LICQ", "holds, so any multipliers are unique" if local.licq else "fails"),
        ("MFCQ", "holds, so an optimum has multipliers" if local.mfcq else "fails"),
        ("second order", order.get(local.second_order, f"a strict local {local.second_order}")),
        (
            "error of the derivatives",
            f"{local.derivative_error:.1e}, which is added to the residual",
        ),
    )
    return Section("Local conditions", (Table(("condition", "finding"), rows),))
