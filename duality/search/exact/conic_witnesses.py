"""Find the exact witnesses of a program with cones. Each is a feasible point of some program.

    point    b − Ax in K
    dual     Hv + Aᵀy = −c, with y in K*;  the least of ½vᵀHv + b·y gives the best bound
    farkas   Aᵀz = 0 and b·z = −1, with z in K*
    ray      −Ad in K, Hd = 0 and c·d = −1

A dual cone K* is written as a linear image in K, as the checker has it.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from duality.judge.proof.checker import ZERO, Cone, Program, Vector, fraction, hessian
from duality.judge.proof.rationals import exact
from duality.report.proof_statement import is_lifted
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.progress import report_step
from duality.search.exact.feasible_points import ExactPoint, exact_point
from duality.search.exact.float_program import float_cone
from duality.search.exact.iterative_refinement import columns_of
from duality.search.exact.qp_witnesses import Witnesses, convexity, settle_feasibility

_UNIT = fmpq(1)
_WORDS = {"point": "point", "dual": "dual point", "farkas": "Farkas ray", "ray": "ray of descent"}
#: The linear rows are given to an exact LP if they have at most this many entries.
_MOST_ENTRIES = 20_000


def search_cones(p: Program, deadline: Deadline) -> Witnesses:
    """Return the witnesses that are found by the deadline. A lifted program gets no point here."""
    found, m = Witnesses(), len(p.all_rows())

    def seek(side: str, name: str, program: Callable[[], Program], share: float) -> Vector | None:
        report_step(f"seeking an exact {_WORDS[name]}")
        try:
            deadline.check()
            point: ExactPoint | None = exact_point(program(), deadline.share(share))
        except GaveUp as error:
            found.failures.setdefault(side, str(error))
            return None
        if point is not None:
            found.bases[name] = point.bases
        return None if point is None else point.x

    if not is_lifted(p):
        found.point = seek("primal", "point", lambda: p, 0.5)
    both = seek("dual", "dual", lambda: dual_program(p), 0.8)
    if found.point is None and not is_lifted(p):
        found.point = seek("primal", "point", lambda: without_objective(p), 0.4)
    if found.point is None and (farkas := _conflict_in_rows(p, deadline.share(0.3))) is not None:
        found.farkas = farkas
    elif found.point is None and (both is None or not is_lifted(p)):
        found.farkas = seek("primal", "farkas", lambda: _farkas(p), 0.6)
    elif both is None:
        found.ray = seek("dual", "ray", lambda: _ray(p), 0.6)
    if both is None and found.farkas is None and found.ray is None:
        both = seek("dual", "dual", lambda: without_objective(dual_program(p)), 0.9)
    if both is not None and found.farkas is None:
        names = sorted(hessian(p))
        v = {j: both[m + k] for k, j in enumerate(names) if m + k in both}
        found.dual = v, {i: entry for i, entry in both.items() if i < m}
        try:
            convexity(p, found, deadline)
        except GaveUp as error:
            found.failures["dual"] = str(error)
    return found


def _conflict_in_rows(p: Program, deadline: Deadline) -> Vector | None:
    """Return a Farkas ray of the linear rows alone, by an exact LP, if they are infeasible."""
    found = Witnesses()
    if 0 < sum(len(a) + 1 for a, _, _ in p.rows) <= _MOST_ENTRIES:
        with suppress(GaveUp):
            settle_feasibility(p, found, deadline)
    return found.farkas


def without_objective(p: Program) -> Program:
    """Return the program with the objective 0."""
    return replace(p, linear={}, quadratic={})


def dual_program(p: Program) -> Program:
    """Return the dual. Its variables are the multipliers y, then v on the variables in H."""
    rows, curvature = p.all_rows(), hessian(p)
    place = {j: len(rows) + k for k, j in enumerate(sorted(curvature))}
    lines: list[tuple[Vector, str, fmpq]] = []
    for j, column in enumerate(columns_of((a for a, _ in rows), p.variables)):
        curved = {place[k]: entry for k, entry in curvature.get(j, {}).items()}
        lines.append((column | curved, "=", -p.linear.get(j, ZERO)))
    lines += [({i: -_UNIT}, "<=", ZERO) for i, row in enumerate(p.rows) if row[1] == "<="]
    cones, start = [], len(p.rows)
    for cone in p.cones:
        cones.append(_dual_cone(cone, start))
        start += len(cone.rows)
    return Program(
        "minimize",
        len(rows) + len(place),
        -p.constant,
        {i: b for i, (_, b) in enumerate(rows) if b != 0},
        {place[i]: {place[j]: v for j, v in row.items()} for i, row in p.quadratic.items()},
        lines,
        tuple(cones),
    )


def _dual_cone(cone: Cone, start: int) -> Cone:
    """Return the cone which says that the variables from `start` on lie in this one's dual."""
    kind = float_cone(cone)
    lines = kind.rational_dual_map(kind.size, fraction(cone.share))
    rows = [({start + k: -exact(entry) for k, entry in line.items()}, ZERO) for line in lines]
    return Cone(kind.name, rows, cone.share)


def _farkas(p: Program) -> Program:
    dual = dual_program(without_objective(p))
    return replace(dual, linear={}, rows=[*dual.rows, (dual.linear, "=", -_UNIT)])


def _ray(p: Program) -> Program:
    rows = [(a, relation, ZERO) for a, relation, _ in p.rows]
    rows += [(row, "=", ZERO) for row in hessian(p).values()] + [(p.linear, "=", -_UNIT)]
    cones = tuple(cone._replace(rows=[(a, ZERO) for a, _ in cone.rows]) for cone in p.cones)
    return Program("minimize", p.variables, ZERO, {}, {}, rows, cones)
