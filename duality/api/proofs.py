"""`prove`, and proved bounds in a report."""

from dataclasses import replace
from math import inf

import cvxpy as cp

from duality.analysis.bilevel.big_m import big_ms
from duality.conic.solver_process import sharing_a_process
from duality.formats.problems.other_tools import as_problem
from duality.judge.checks import Check
from duality.judge.proof.checker import ZERO, Program
from duality.judge.proof.translation.float_readings import Reading
from duality.judge.proof.tree_bounds import CheckedTree
from duality.judge.verdict import Verdict
from duality.model.abstract_functions import require_formulas
from duality.model.values import Point
from duality.report.from_evidence import evidence_of, rejudge, withdraw_bounds
from duality.report.proof import Proof, checked_proof
from duality.report.proved_bounds import with_proved_bounds
from duality.report.report import Report
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.errors import UnsupportedError
from duality.runtime.global_state import quietly
from duality.search.exact.prover import deadline_of
from duality.search.proof_methods import ProofSearch
from duality.search.tree.global_verdict import UNSETTLED, with_proved_sentence, with_tree

_SHOWN_BY_BOUNDS = (Verdict.VERIFIED, Verdict.INFEASIBLE, Verdict.UNBOUNDED)
_CONTRADICTED = (
    "The proved bounds contradict this verdict, which holds only for data that differ slightly "
    "from the exact values."
)

#: The translation may go on for this many seconds past the time limit.
_GRACE = 1.0
_NOT_TRANSLATED = (
    "No bound is proved: the time limit was reached before the problem was written in exact "
    "numbers, so this proof holds no program."
)


@quietly()
@sharing_a_process()
def prove(
    problem: cp.Problem, *, time_limit: float | None = None, reading: Reading = "float"
) -> Proof:
    """Prove bounds on the global optimum, in exact arithmetic.

    Parameters
    ----------
    problem
        A problem from CVXPY, Pyomo or PuLP, or a `SymbolicProblem`. It may be convex, nonconvex or
        integer. It is not changed.
    time_limit
        In seconds; 300 if none is given. The proof has the bounds that were reached by then.
    reading
        With `"float"`, the statement is about the exact values of the floats. With `"decimal"`, it
        is about the shortest decimals or simple fractions that round to them.

    Returns
    -------
    Proof
        Rational bounds, with the witnesses that let `duality recheck` confirm them.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x = cp.Variable()
    >>> proof = duality.prove(cp.Problem(cp.Minimize(x), [3 * x >= 1]))
    >>> print(proof.lower, proof.upper)
    1/3 1/3
    """
    deadline, problem = deadline_of(time_limit), as_problem(problem)
    require_formulas(problem)
    try:
        search = ProofSearch(problem, reading, Deadline(deadline.end + _GRACE))
    except GaveUp:
        sense = "minimize" if isinstance(problem.objective, cp.Minimize) else "maximize"
        names = ("point", "ray", "dual", "farkas")
        nothing: dict[str, object] = {**dict.fromkeys(names), "bases": {name: {} for name in names}}
        return checked_proof(Program(sense, 0, ZERO, {}, {}, []), nothing, [_NOT_TRANSLATED])
    _require_no_big_m(problem)
    return search.run(deadline)


def _require_no_big_m(problem: cp.Problem) -> None:
    if any(form.pairs for form in big_ms(problem)):
        raise UnsupportedError(
            "a proof would cover only the points within the bound of with_binaries; use verify"
        )


def _point_of(report: Report, problem: cp.Problem) -> Point | None:
    return {each.id: report.point[each] for each in problem.variables()} if report.point else None


def with_proof(
    report: Report, problem: cp.Problem, search: ProofSearch, deadline: Deadline
) -> Report:
    """Add proved bounds to a report. If they confirm its verdict, its evidence becomes exact."""
    _require_no_big_m(problem)
    proof = search.run(deadline, _point_of(report, problem))
    if isinstance(proof._checked, CheckedTree):
        return with_proved_bounds(with_tree(report, proof._checked), proof)
    (lower, upper), found = proof._checked.bounds(), evidence_of(report)
    low, high, proved = lower.value, upper.value, replace(found, lower=lower, upper=upper)
    is_shown, allowed = report.verdict in _SHOWN_BY_BOUNDS, found.tol * found.scale
    is_too_high = found.lower is not None and found.lower.low > high + allowed
    is_too_low = found.upper is not None and found.upper.high < low - allowed
    is_off = (is_too_high and high > -inf) or (is_too_low and low < inf)
    if report.verdict is Verdict.VERIFIED and is_off:
        summary = "the value that was found in floating point lies outside the proved bounds."
        report = withdraw_bounds(report, {"proved_bounds": Check(inf, found.tol)}, summary)
    elif is_shown and (is_too_high or is_too_low):
        report = replace(report, notes=(*report.notes, _CONTRADICTED))
    elif is_shown and (confirmed := rejudge(report, proved)).verdict is report.verdict:
        report = confirmed
    elif report.verdict in UNSETTLED:
        report = with_proved_sentence(report, proof.lower, proof.upper)
    return with_proved_bounds(report, proof)
