"""`duality.prove`."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.deadline import Deadline
from duality.errors import UnsupportedError
from duality.formats.problems.models import as_problem
from duality.model.quadratic import square_root
from duality.proof.approximation import float_matrix
from duality.proof.checker import ZERO, Program, hessian, minimizing
from duality.proof.result import Proof, checked_proof
from duality.proof.translation import exact_program
from duality.proof.witnesses import Witnesses, search
from duality.solve.side import quietly

_DEFAULT_SECONDS = 300.0
#: A contradiction that is this many times smaller than its terms is one that solvers overlook.
_NARROW = 10**9
_BY_ROUNDING = (
    "The contradiction is tiny, so solvers may call the problem feasible. It can come from "
    "rounding in the data, as when one equality is meant to follow from the others; if so, leave "
    "that one out."
)


def deadline_of(time_limit: float | None) -> Deadline:
    """The deadline of a proof, which has a time limit even if the user gives none."""
    return Deadline.after(_DEFAULT_SECONDS if time_limit is None else time_limit)


@quietly()
def prove(problem: cp.Problem, *, time_limit: float | None = None) -> Proof:
    """Rational bounds on the optimum of an LP or convex QP, with witnesses that establish them.

    The statement is about the exact values of the floating-point data. A side that is not proved
    within `time_limit` seconds, or at all, is ±inf. The problem is left untouched.
    """
    deadline = deadline_of(time_limit)
    return prove_program(exact_program(as_problem(problem)), deadline)[0]


def prove_program(program: Program, deadline: Deadline) -> tuple[Proof, Witnesses]:
    """The proof, and the witnesses that the checker accepted for it."""
    _require_nearly_convex(minimizing(program))
    found = search(minimizing(program), deadline)
    dual = None
    if found.dual is not None and found.convexity is not None:
        dual = {"point": found.dual[0], "multipliers": found.dual[1], **found.convexity}
    missing = {"primal": found.point is None, "dual": dual is None and found.ray is None}
    names = ("upper", "lower") if program.sense == "minimize" else ("lower", "upper")
    reasons = [
        f"No {name} bound is proved: "
        + found.failures.get(side, f"no exactly feasible {side} point was found")
        + "."
        for name, side in zip(names, missing, strict=True)
        if missing[side] and found.farkas is None
    ]
    witnesses = {"point": found.point, "ray": found.ray, "dual": dual, "farkas": found.farkas}
    witnesses["bases"] = {name: {} for name in witnesses}
    proof = checked_proof(program, witnesses, reasons)
    terms = [y * program.rows[i][2] for i, y in (found.farkas or {}).items()]
    is_narrow = -sum(terms, ZERO) * _NARROW < sum(map(abs, terms), ZERO)
    return replace(proof, _remarks=(_BY_ROUNDING,)) if is_narrow else proof, found


def _require_nearly_convex(p: Program) -> None:
    """What is convex up to rounding is taken, and still has a bound on one side."""
    rows = hessian(p)
    matrix = float_matrix([rows.get(i, {}) for i in range(p.variables)], p.variables)
    if matrix.nnz and np.isfinite(matrix.data).all() and square_root(matrix) is None:
        raise UnsupportedError(
            "the problem is not DCP: the objective has a quad_form of the wrong curvature"
        )
