"""Add what is proved of p* and d* to a report from a local search or from HiGHS."""

from dataclasses import replace
from math import inf, isfinite, nan

from duality.judge.checks import gap_checks
from duality.judge.evidence import Evidence
from duality.judge.proof.checker import ExactBound
from duality.judge.proof.rationals import as_decimal
from duality.judge.proof.tree_bounds import CheckedTree
from duality.judge.verdict import Fault, Verdict, decide
from duality.paper.typeset.document import figure
from duality.report.from_evidence import evidence_of, rejudge
from duality.report.proof import PROVED_BOUNDS
from duality.report.report import Report
from duality.search.primal_dual.outcome_report import gap_words

UNSETTLED = (Verdict.STATIONARY, Verdict.INCONCLUSIVE)
_PROVED = "It is proved that"


def with_tree(report: Report, tree: CheckedTree, why_open: str = "") -> Report:
    """Return the report, judged again with the tree's bounds."""
    sense = 1.0 if tree.program.sense == "minimize" else -1.0
    evidence = _with_dual_bounds(_with_primal_bounds(evidence_of(report), tree), tree)
    verdict, primal, dual = decide(evidence).verdict, report.primal_value, report.dual_value
    if verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED):
        primal = sense * (inf if verdict is Verdict.INFEASIBLE else -inf)
        dual = primal if verdict is Verdict.UNBOUNDED else dual
    elif evidence.lower is not evidence_of(report).lower or not abs(dual) <= inf:
        dual = sense * _dual_optimum(evidence) + 0.0
    summary = _summary(evidence, sense, primal, dual)
    report = rejudge(report, evidence, summary or report.summary)
    if verdict in UNSETTLED or decide(evidence).fault is Fault.BEATEN:
        report = with_proved_sentence(report, *tree.bounds[:2], why_open)
    values = {"primal_value": primal, "dual_value": dual}
    solvers = tuple(replace(s, **values) if s.verdict is verdict else s for s in report.solvers)  # type: ignore[arg-type]
    return replace(report, primal_value=primal, dual_value=dual, solvers=solvers)


def _with_primal_bounds(e: Evidence, tree: CheckedTree) -> Evidence:
    """The tree's point stands in for the report's only if they have one value.

    A point that is feasible to rounding may beat the proved bound, which then says nothing of it.
    """
    floor, upper, allowed = tree.bound("lower"), tree.bound("upper"), e.tol * e.scale
    feasible = [
        each for each in (e.upper, e.claim if e.claim and e.claim.is_feasible else None) if each
    ]
    if floor and any(each.value < floor.value - allowed for each in feasible):
        return e
    if floor and (e.primal_floor is None or floor.value >= e.primal_floor.value - allowed):
        e = replace(e, primal_floor=floor)
    if upper is None:
        return e
    if e.primal_floor and e.primal_floor.value > upper.value + allowed:
        e = replace(e, primal_floor=floor)
    is_same = e.upper is not None and abs(upper.value - e.upper.value) <= allowed / 2
    is_better = e.claim is not None and (e.upper is None or upper.value < e.upper.value)
    return replace(e, upper=upper) if is_same or is_better or upper.value == -inf else e


def _with_dual_bounds(e: Evidence, tree: CheckedTree) -> Evidence:
    """Take each exact bound on d* that is about as good as the report's own."""
    lower, allowed, point = tree.bound("dual_lower"), e.tol * e.scale, e.claim or e.upper
    if tree.witnesses["mixture"] or tree.witnesses["ray"]:
        ceiling = tree.bound("dual_upper")
        if ceiling and (e.dual_ceiling is None or ceiling.value <= e.dual_ceiling.value + allowed):
            e = replace(e, dual_ceiling=ceiling)
    if lower and (e.lower is None or lower.value >= e.lower.value - allowed):
        e = replace(e, lower=lower)
    if point and "strong_duality" not in e.checks and abs(dual := _dual_optimum(e)) <= inf:
        e = replace(e, checks={**gap_checks((point.value - dual) / e.scale, e.tol), **e.checks})
    return e


def _dual_optimum(e: Evidence) -> float:
    """Return d* if its bounds meet, and else NaN."""
    ceiling = min((each.value for each in (e.dual_ceiling, e.upper) if each), default=inf)
    if ceiling == -inf:
        return ceiling
    unit = max(e.scale, abs(e.lower.value)) if e.lower else 0.0
    return e.lower.value if e.lower and ceiling - e.lower.value <= e.tol * unit else nan


def _summary(e: Evidence, sense: float, primal: float, dual: float) -> str:
    """Return the verdict in words, or "" where the report's own sentence stands."""
    decision, value = decide(e), figure(primal)
    if decision.fault is Fault.BEATEN and e.upper:
        better = figure(sense * e.upper.value)
        return f"the point is not optimal: its value is {value}, and a feasible point has {better}."
    if decision.verdict is Verdict.VERIFIED:
        return (
            f"the global optimum is {value}, with {gap_words(e)}, though the problem is not convex."
        )
    if decision.verdict is Verdict.GAP and e.dual_ceiling:
        said = f"= {figure(dual)}"
        if not abs(dual) <= inf:
            said = f"{'≤' if sense > 0 else '≥'} {figure(sense * e.dual_ceiling.value)}"
        return f"the global optimum is p* = {value}, and strong duality fails: d* {said}."
    if decision.verdict is Verdict.OPTIMAL:
        if isfinite(dual) and abs(dual - primal) <= e.tol * e.scale:
            return f"the global optimum is {value}. So is d*, but the KKT conditions were not met."
        return f"the global optimum is {value}. Whether d* equals it is not shown."
    return {
        Verdict.INFEASIBLE: "no point satisfies the constraints, as a checked tree of boxes shows.",
        Verdict.UNBOUNDED: "the objective improves without end along a checked feasible line.",
    }.get(decision.verdict, "")


def with_proved_sentence(
    report: Report, lower: ExactBound, upper: ExactBound, why_open: str = ""
) -> Report:
    """Return the report, with the proved bounds and any `why_open` at the end of its summary."""
    low, high = (
        as_decimal(lower, upward=False, digits=10),
        as_decimal(upper, upward=True, digits=10),
    )
    sentences = [report.summary.partition(_PROVED)[0].rstrip()]
    if lower > -inf or upper < inf:
        sentences.append(f"{_PROVED} {f'p* = {low}' if low == high else f'{low} ≤ p* ≤ {high}'}.")
    if why_open:
        sentences.append(f"The global search stopped, since {why_open}.")
    return replace(report, summary=" ".join(sentences))


def without_proved_bounds(report: Report) -> Report:
    """Return the report with no word of proved bounds, for when they are another problem's."""
    sections = tuple(s for s in report._sections if getattr(s, "title", "") != PROVED_BOUNDS)
    return replace(with_proved_sentence(report, -inf, inf), proved=None, _sections=sections)
