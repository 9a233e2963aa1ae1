"""Translate a problem into an exact program, search for its witnesses, and return a Proof."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
from flint import fmpq

from duality.judge.proof.checker import ZERO, Program, hessian, minimizing
from duality.judge.proof.translation.lifted_products import LiftingBuilder
from duality.judge.proof.translation.translator import Translator
from duality.model.arrays import Array
from duality.model.square_roots import square_root
from duality.model.values import Point
from duality.report.certificate import Names
from duality.report.proof import Proof, checked_proof
from duality.report.proof_statement import is_lifted
from duality.runtime.deadline import Deadline
from duality.runtime.errors import NotConvexError, UnsupportedError
from duality.runtime.global_state import gc_paused
from duality.runtime.progress import report_step
from duality.search.exact.conic_witnesses import search_cones
from duality.search.exact.float_program import float_matrix
from duality.search.exact.linear_systems import TooLong
from duality.search.exact.qp_witnesses import Witnesses, is_tight, search
from duality.search.exact.rank_one import point_near
from duality.search.exact.simple_witnesses import simplify

_DEFAULT_SECONDS = 300.0
#: The share of the time that the search gets. The rest is for the checker.
_SEARCH_SHARE = 0.9
#: With more variables than the first, a vertex with the second number of bits for each is long.
#: So is the optimum of a QP that has at most the third number of entries for each.
_MANY_VARIABLES, _LONG, _SPARSE = 2000, 500, 50
#: An LP's interior gets this many times the seconds that its vertex took to prove long, plus one.
_TRIAL = 4
#: Bounds from inside will do if they differ by no more than this share.
_CLOSE = fmpq(1, 10**7)
#: A contradiction that is this many times smaller than its terms is one that solvers overlook.
_NARROW = 10**9
_BY_ROUNDING = (
    "The contradiction is tiny, so solvers may call the problem feasible. It can come from "
    "rounding in the data, as when one equality is meant to follow from the others; if so, leave "
    "that one out{}."
)


def deadline_of(time_limit: float | None) -> Deadline:
    """Return the deadline of a proof, which has a time limit even if the user gives none."""
    return Deadline.after(_DEFAULT_SECONDS if time_limit is None else time_limit)


@dataclass(frozen=True, eq=False)
class ExactProblem:
    """A problem's exact program, and by id each variable's entries as linear forms in it."""

    program: Program
    variables: dict[int, Array]
    reading: str
    names: Names

    def vector_at(self, point: Point) -> Array:
        """Return the program's variables at a point of the problem, with 0 for any added ones."""
        x = np.zeros(self.program.variables)
        for key, forms in self.variables.items():
            for form, value in zip(forms.flat, np.ravel(point[key]), strict=True):
                if len(form) == 1 and np.isrealobj(value):
                    x[min(form)] = value
        return x


@gc_paused()
def exact_problem(
    problem: cp.Problem, reading: str = "float", deadline: Deadline | None = None
) -> ExactProblem:
    """Translate the problem into a convex program or, failing that, into a lifted one.

    A lifted program has a variable for each product, and is for nonconvex quadratic problems.
    `reading` says how floats become rationals: "float" or "decimal".
    Past a `deadline`, GaveUp is raised.
    """
    try:
        program = (translator := Translator(reading)).program(problem, deadline)
        _require_nearly_convex(minimizing(program))
    except UnsupportedError as refusal:
        has_booleans = any(each.attributes["boolean"] for each in problem.variables())
        is_quadratic = has_booleans and not all(
            each.is_pwl() for each in (problem.objective.expr, *_sides(problem))
        )
        if not isinstance(refusal, NotConvexError) and not is_quadratic:
            raise
        translator = Translator(reading, lifts=True)
        try:
            program = translator.program(problem)
        except NotConvexError:
            raise refusal from None
        if not (isinstance(translator.builder, LiftingBuilder) and translator.builder.has_products):
            raise
    names = Names(problem, translator.variables, translator.places)
    return ExactProblem(program, translator.variables, reading, names)


def _sides(problem: cp.Problem) -> list[cp.Expression]:
    return [arg for constraint in problem.constraints for arg in constraint.args]


@gc_paused()
def prove_program(
    exact: ExactProblem, deadline: Deadline, guess: Point | None = None
) -> tuple[Proof, Witnesses]:
    """Return the proof, and the witnesses that the checker accepted for it.

    `guess` is a good point of a nonconvex problem, without which it is bounded on one side only.
    """
    program, p = exact.program, minimizing(exact.program)
    report_step("seeking exact witnesses")
    found = (search_cones if p.cones else _search_polyhedron)(p, deadline.share(_SEARCH_SHARE))
    if is_lifted(p) and found.farkas is None:
        near = None if guess is None else point_near(p, exact.vector_at(guess), deadline)
        if near is not None:
            found.point, found.bases["point"] = near.x, near.bases
    if not is_lifted(p):
        simplify(p, found, deadline)
    dual = None
    if found.dual is not None and found.convexity is not None:
        dual = {"point": found.dual[0], "multipliers": found.dual[1], **found.convexity}
    missing = {"primal": found.point is None, "dual": dual is None and found.ray is None}
    names = ("upper", "lower") if program.sense == "minimize" else ("lower", "upper")
    reasons = [
        f"No {name} bound is proved: {found.failures.get(side) or _not_found(side, p)}."
        for name, side in zip(names, missing, strict=True)
        if missing[side] and found.farkas is None
    ]
    witnesses = {"point": found.point, "ray": found.ray, "dual": dual, "farkas": found.farkas}
    witnesses["bases"] = {name: found.bases.get(name, {}) for name in witnesses}
    report_step("checking the proof")
    proof = replace(checked_proof(program, witnesses, reasons), reading=exact.reading)
    proof = replace(proof, _names=exact.names)
    rows = program.all_rows()
    terms = [y * rows[i][1] for i, y in (found.farkas or {}).items()]
    if -sum(terms, ZERO) * _NARROW < sum(map(abs, terms), ZERO):
        advice = ", or try the decimal reading" if exact.reading == "float" else ""
        proof = replace(proof, _remarks=(_BY_ROUNDING.format(advice),))
    return proof, found


def _search_polyhedron(p: Program, deadline: Deadline) -> Witnesses:
    """Seek an LP's or a QP's optimum or, where that is long, short points inside and near it."""
    is_large, start, trial = p.variables > _MANY_VARIABLES, time.monotonic(), deadline.share(0.7)
    if not is_large or not p.quadratic or sum(len(a) for a, _, _ in p.rows) > _SPARSE * p.variables:
        with suppress(TooLong):
            return search(p, deadline, _LONG * p.variables if is_large else np.inf)
        # An LP may have no interior, and then its vertex is the quicker after all.
        seconds = _TRIAL * (1 + time.monotonic() - start)
        trial = min(deadline.share(0.5), Deadline(time.monotonic() + seconds, deadline.whole))
    inside = search_cones(p, trial)
    if inside.farkas or inside.ray or is_tight(p, inside, _CLOSE):
        return inside
    found = search(p, deadline)
    return found if found.farkas or found.ray or (found.point and found.dual) else inside


def _not_found(side: str, p: Program) -> str:
    missing = f"no exactly feasible {side} point was found"
    if is_lifted(p):
        return missing if side == "primal" else "the semidefinite dual showed no feasible point"
    return f"{missing}, and that side may have no interior" if p.cones else missing


def _require_nearly_convex(p: Program) -> None:
    """Raise unless the objective is convex up to rounding. If so, one bound can be proved."""
    rows = hessian(p)
    matrix = float_matrix([rows.get(i, {}) for i in range(p.variables)], p.variables)
    if matrix.nnz and np.isfinite(matrix.data).all() and square_root(matrix) is None:
        template = "the problem is not DCP: the objective has {}"
        raise NotConvexError(template, "a quad_form of the wrong curvature")
