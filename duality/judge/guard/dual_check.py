"""Check that a derived dual is the Lagrangian dual of the model, our private copy of the problem.

Nothing is solved. The identities below hold at all points, so they are tested at seeded random
ones. The *raw* dual is the dual before any simplification.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from duality.conic import cones
from duality.derive.derivation import Derivation
from duality.judge.guard.probes import flat, normal, probes_around, seeded_values
from duality.judge.guard.row_comparison import Comparison, Mismatch, Smooth, Translation
from duality.judge.original.cvxpy_problem import Original
from duality.judge.points import DualPoint, PrimalDualPair, PrimalPoint
from duality.model.abstract_functions import Applied, Quadratic
from duality.model.arrays import Array
from duality.model.internals import Inequality
from duality.model.spaces import project
from duality.model.tolerances import AGREEMENT, DEFAULT_TOL, EPSILON
from duality.model.trees import sides, variables_in
from duality.model.values import Point, Values, inner_terms

#: The size of the points at which a dual's constraints are compared, so that most are violated.
_FAR = 1e3


def require_dual(
    dual: DualPoint, primal: PrimalPoint, allowed: float, is_feasible: bool = True
) -> None:
    """Raise unless f(x) minus the dual's value is the sum of the gap's terms, within `allowed`.

    If the dual point is feasible, its multipliers must lie in their cones, and no Fenchel–Young gap
    may be negative inside the atoms' domains.
    """
    pair = PrimalDualPair(primal, dual)
    terms: list[Any] = [*pair.fenchel_young, *pair.complementarity, *pair.stationarity]
    unexplained = abs(pair.gap - sum(float(np.sum(each)) for each in terms))
    negative = -min(pair.fenchel_young, default=0.0)
    if negative > allowed and not (is_feasible and primal.is_in_domain):
        negative = 0.0
    error = np.fmax(unexplained, negative) if np.isfinite(pair.gap) else 0.0
    if error > allowed and error > allowed + AGREEMENT / EPSILON * pair.rounding_error:
        raise Mismatch("the derivation of the dual")
    if is_feasible and _multiplier_violation(dual) > AGREEMENT * dual.size:
        raise Mismatch("the signs of the multipliers")


def _multiplier_violation(dual: DualPoint) -> float:
    """Return the multipliers' total distance from their dual cones.

    A self-dual cone is taken from the primal constraint, so that the derivation is not trusted for
    it.
    """
    total = 0.0
    for i, block in enumerate(dual.raw.model.blocks):
        row, parts, cone = block.constraint, dual.multipliers(i), dual.raw.multipliers[i].cone
        if isinstance(row, Inequality):
            total -= np.minimum(parts[0], 0.0).sum()
        elif cones.cone_of(row).is_self_dual:
            total += cones.violation(row, parts).sum()
        elif cone is not None:
            total += dual.misses(cone).sum()
    return float(total)


@np.errstate(all="ignore")
def validate_model(problem: cp.Problem, translation: Translation) -> tuple[PrimalPoint, Point]:
    """Raise Mismatch unless the model is the user's problem.

    Returns a point of the model, and the seeded values of the parameters that have none.
    """
    original, parameters = Original(problem), problem.parameters()
    unset = [p for p in parameters if (p.value_sparse if p.sparse_idx else p.value) is None]
    given = seeded_values(unset)
    centre = {**seeded_values(original.variables), **given}
    comparison = Comparison(original, translation, has_objective=True)
    near, *_ = map(
        comparison.require_same, probes_around(original, centre, translation.logs is not None)
    )
    comparison.require_no_wider(centre)
    return near, given


@np.errstate(all="ignore")
def validate_dual(
    problem: cp.Problem, derivation: Derivation, primal: PrimalPoint, given: Point
) -> None:
    """Raise Mismatch unless `problem`, the result of the derivation, is the dual of its model.

    `primal` and `given` are the point and the parameters' values from `validate_model`.
    """
    raw, variables = derivation.raw, derivation.program.variables

    def at(point: Point) -> tuple[Values, DualPoint]:
        point = {**point, **given}
        return Values(point), DualPoint(raw, {**derivation.raw_point(point, given=given), **given})

    values, dual = at(seeded_values(variables))
    allowed = DEFAULT_TOL * (abs(dual.value) + abs(primal.value))
    require_dual(dual, primal, allowed, is_feasible=False)
    _require_abstract_conjugates(dual, primal)
    stated = _maximized(problem, values)
    if np.isfinite(stated + dual.value) and abs(stated - dual.value) > allowed:
        raise Mismatch("the objective of the dual")
    # A rewrite moves a row's terms about, or drops a row that it has made true. So the two forms
    # violate their constraints by the same total, unless a closed form has added a constraint.
    may_have_more = any(step.name == "maximize out" for step in derivation.program.steps)
    rng = np.random.default_rng(0)
    far = {v.id: project(v, _FAR * normal(rng, v)) for v in variables}
    rows = [*raw.conditions[: len(raw.equations)], *raw.side_constraints]
    for values, dual in map(at, (far, {key: -each for key, each in far.items()})):
        own = _multiplier_violation(dual) + _total_violation(dual.values, rows)
        excess = own - _total_violation(values, problem.constraints)
        excess = (excess if may_have_more else abs(excess)) - DEFAULT_TOL * (own + dual.size)
        if 0 < excess < np.inf and excess > sum(dual.rounding(each).sum() for each in rows):
            raise Mismatch("the constraints of the dual")


def _require_abstract_conjugates(dual: DualPoint, primal: PrimalPoint) -> None:
    """Raise unless w f(z) = ⟨u, z⟩ − penalty at u = w∇f(z), with each abstract f's stand-in."""
    for term in (each for each in dual.raw.terms if isinstance(each.atom, Applied)):
        (seed, *args), w = map(primal.values, term.atom.args), dual.values(term.weight)
        fresh = variables_in(*(slope for _, slope in term.conjugate.slopes))
        gradient = zip(fresh, Quadratic(seed, args).gradient(args), strict=True)
        values = Values({**dual.point, **{u.id: w * part for u, part in gradient}})
        terms: list[Any] = [w * primal.values(term.atom), values(term.conjugate.penalty)]
        terms += [-inner_terms(values(u), primal.values(z)).sum() for z, u in term.conjugate.slopes]
        if abs(sum(terms)) > DEFAULT_TOL * sum(map(abs, terms)):
            raise Mismatch(f"the conjugate of {term.atom.args[0].name()}")


def validate_shor(
    smooth: Smooth, x: Array, problem: cp.Problem, multipliers: Sequence[cp.Variable], signs: Array
) -> None:
    """Raise Mismatch unless the SDP says that zᵀMz = L(x) − γ >= 0, with z = (x, 1).

    `signs` marks the rows whose multipliers must be nonnegative.
    """
    rng, z = np.random.default_rng(0), np.append(x, 1.0)
    point = {v.id: -rng.uniform(1, 2, v.shape) for v in problem.variables()}
    values, (matrix, *others) = Values(point), problem.constraints
    weights = flat([1.0, *(point[each.id] for each in multipliers)])
    level, lifted = _maximized(problem, values), values(matrix.expr)
    error = abs(z @ lifted @ z - (weights @ smooth.probe(x) - level))
    if error > DEFAULT_TOL * (np.abs(z) @ np.abs(lifted) @ np.abs(z)):
        raise Mismatch("the matrix of the dual")
    if not np.isclose(_total_violation(values, others), -weights[1:][signs].sum()):
        raise Mismatch("the signs of the multipliers")


def _total_violation(values: Values, constraints: Iterable[cp.Constraint]) -> float:
    return float(sum(cones.violation(c, [*map(values, sides(c))]).sum() for c in constraints))


def _maximized(problem: cp.Problem, values: Values) -> float:
    sign = 1 if isinstance(problem.objective, cp.Maximize) else -1
    return sign * float(values(problem.objective.expr))
