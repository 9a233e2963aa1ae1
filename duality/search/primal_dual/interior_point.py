"""Find a point strictly inside the curved constraints, toward which others can be moved.

It is found by solving the problem again, with no objective or with each cone shifted inward.
"""

from dataclasses import replace

import cvxpy as cp

from duality.conic.attempts import Attempt, Rescaling
from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side, Solution
from duality.conic.rescaling import Shift
from duality.model.trees import variables_in
from duality.search.primal_dual.candidates import Candidates
from duality.search.primal_dual.repair import M

#: Past a semidefinite block of this order, a few steps of SCS cost less than one of Clarabel.
_SLOW_BLOCK = 15
_QUICK = Attempt("SCS", {"eps_abs": 1e-6, "eps_rel": 1e-6, "max_iters": 1000})
_CONIC = ("CLARABEL", "SCS")
#: A second, thinner shift is tried on forms of at most this many rows.
_FEW_ROWS = 500


def _iteration_limit(attempt: Attempt, most: int) -> dict[str, int]:
    """Return the setting that limits interior-point steps.

    Where there is no interior, more steps only break the solver.
    """
    key = {"CLARABEL": "max_iter", "ECOS": "max_iters"}.get(attempt.solver)
    return {key: most} if key else {}


def _plans(side: Side, attempt: Attempt, budget: Budget) -> list[tuple[Attempt, Shift]]:
    """Return the solves to try: for any point well inside, then for one near the optimum."""
    if side.form is None or not side.can_shift(attempt):
        return []
    capped = replace(attempt, settings={**attempt.settings, **_iteration_limit(attempt, 50)})
    plans = [(capped, Shift(1e-5, 1e-5))]
    if len(side.form.b) <= _FEW_ROWS:
        plans.append((capped, Shift(1e-7, 1e-8)))
    if attempt.rescale is Rescaling.ITERATE:
        return plans
    if attempt.solver != "SCS":
        # With no objective, an interior-point method ends near the centre of the feasible set.
        brief = replace(attempt, settings=_iteration_limit(attempt, 20))
        plans.insert(0, (brief, Shift(0.0, 0.0, has_objective=False)))
    if budget.solver in (None, "SCS") and max(side.form.cones.psd, default=0) > _SLOW_BLOCK:
        plans.insert(0, (_QUICK, Shift(1e-3, 1e-3, has_objective=False)))
    return plans


def move_inside(
    candidates: Candidates[M], side: Side, attempt: Attempt, solution: Solution, budget: Budget
) -> None:
    """Move the solution toward a strictly feasible point of its side, if one is found."""
    assert solution.point is not None
    point = candidates.lift(solution.point, 0.0)
    if side.form is not None and not side.form.cones.kinds and attempt.solver in _CONIC:
        # Simplifying the side has left it no cone, so the interior is sought before that.
        rows = [each for each in candidates.repair.constraints if each.is_dcp()]
        whole = Side(f"inside the {side.name}", cp.Problem(cp.Minimize(0), rows))
        for centre in budget.points(
            whole, variables_in(*(a for c in rows for a in c.args)), tries=1
        ):
            candidates.add_anchor({**point, **centre})
    for plan, shift in _plans(side, attempt, budget):
        if budget.is_spent:
            break
        inner = side.solve_inside(plan, solution, shift, budget.deadline.share(0.4))
        budget.runs.append(replace(inner.run, side=f"inside the {side.name}"))
        if inner.point is None:
            continue
        room = shift.own / 10 if shift.has_objective else 1e-3
        is_anchored = candidates.add_anchor(candidates.lift(inner.point, room))
        if is_anchored and candidates.add(point, may_snap=False).bound():
            return
    candidates.add(point)
    candidates.is_anchor_sought = True
