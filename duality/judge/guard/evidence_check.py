"""Check that the evidence for a verdict holds for the *original*, the problem as it was written.

The judge measures the *model*, a private copy that many rewrites have changed. So, as in a
compiler's translation validation, the result of them all is compared with the original:

1. The point of the upper bound is feasible in the original, and has the same value there.
2. At seeded points near the answer and far from it, the model has the original's objective and
   rows, and no narrower domain. Its lower bound is then one for the original.
3. Near the answer, the dual accounts for the model's value, term by term: see `dual_check.py`.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from duality.judge.evidence import Basis, Evidence
from duality.judge.guard.dual_check import require_dual
from duality.judge.guard.probes import Probe, flat, probes_around, seeded_values
from duality.judge.guard.row_comparison import Comparison, Mismatch, Smooth, Translation
from duality.judge.original.cvxpy_problem import Original
from duality.judge.original.plain_functions import rows_at
from duality.judge.points import DualPoint, PrimalPoint
from duality.judge.verdict import Verdict, decide
from duality.model.arrays import Array
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.standard_form import Model
from duality.model.tolerances import AGREEMENT, GROSS
from duality.model.trees import sides
from duality.model.values import Point, Values


def validate(
    original: Original, translation: Translation, evidence: Evidence, point: Point, value: float
) -> None:
    """Raise Mismatch unless the evidence holds for the original.

    `point` and `value` are those that the report shows. The point may be empty.
    """
    upper, lower, claim = evidence.upper, evidence.lower, evidence.claim
    is_settled = decide(evidence).verdict is not Verdict.INCONCLUSIVE
    if not (upper or lower) and (not is_settled or (claim and claim.witness is None)):
        return
    if translation.left_out and upper and upper.value == -np.inf:
        raise Mismatch("rows that its direction of descent ignores")
    centre = {**seeded_values(original.variables if not point else ()), **point}
    centre |= {v.id: np.zeros(v.shape) for v in original.variables if v.id not in centre}
    allowed = evidence.tol * evidence.scale
    is_rough = claim is not None or translation.smooth is not None
    answer = Probe(original, centre, GROSS * evidence.tol * is_rough)
    if point and (claim.is_feasible if claim else is_settled and upper):
        _require_feasible(answer)
        if claim or (upper and np.isfinite(upper.value)):
            # A proved value is that of the proof's own point, which need not be the one shown.
            is_proved = claim is None and upper is not None and upper.basis is Basis.EXACT
            _require_value(answer, value, allowed * (translation.has_auxiliaries or is_proved))
    better: Any = upper and upper.witness
    if upper and better is not None and (claim or not is_settled):
        probe = Probe(original, {**centre, **translation.to_original(better.model, better.point)})
        _require_feasible(probe)
    dual = lower.witness if lower and isinstance(lower.witness, DualPoint) else None
    probes = list(probes_around(original, centre, translation.logs is not None))
    for model, has_objective in _models(translation, evidence):
        comparison = Comparison(original, replace(translation, model=model), has_objective)
        own = dual if dual is not None and dual.raw.model is model else None
        if evidence.dual_ceiling or (upper and upper.value == -np.inf):
            comparison.require_no_wider(centre)
        for probe in [answer] * bool(claim) + probes:
            measured = comparison.require_same(probe)
            if own is not None and probe is probes[0]:
                require_dual(own, measured, allowed if has_objective else evidence.tol * own.value)
            if own is not None and translation.has_auxiliaries:
                comparison.require_bound(probe, measured, own, 2 * allowed * has_objective)


def _models(translation: Translation, evidence: Evidence) -> Iterator[tuple[Model, bool]]:
    """Yield each model that a bound was found on, and whether it has the objective.

    The model of a Farkas ray has none.
    """
    found: dict[int, tuple[Model, bool]] = {}
    for bound in (evidence.upper, evidence.lower, evidence.claim, evidence.dual_ceiling):
        if bound and isinstance(bound.witness, PrimalPoint):
            found[id(bound.witness.model)] = bound.witness.model, True
        elif bound and isinstance(bound.witness, DualPoint):
            found[id(bound.witness.raw.model)] = bound.witness.raw.model, bound.value < np.inf
    yield from found.values() or [(translation.model, True)]


def _require_feasible(probe: Probe) -> None:
    if where := probe.violated():
        raise Mismatch(f"{where}, which the model's point violates")


def _require_value(probe: Probe, value: float, allowed: float) -> None:
    """Raise unless the original's objective has this value at the probe, within `allowed`.

    On the edge of a domain, CVXPY's `numeric` may have no value to compare with.
    """
    own = probe.reading.objective
    if not np.isfinite(value) or np.isnan(own) or (np.isinf(own) and not probe.original.has_optima):
        return
    excess = np.array([abs(own - value) - AGREEMENT * abs(value) - allowed])
    if excess > probe.allowance(lambda reading: np.array([reading.objective]), excess):
        raise Mismatch(f"the objective, which is {own:.10g} where the model has {value:.10g}")


def validate_copy(model: Model, problem: cp.Problem) -> None:
    """Raise Mismatch unless a problem in the model's own variables has the model's functions."""
    roots = [problem.objective.expr, *(side for c in problem.constraints for side in sides(c))]
    positive = seeded_values(model.variables)
    for values in map(Values, (positive, {key: -x for key, x in positive.items()})):
        ours, theirs = (flat([*map(values, each)]) for each in (model.roots, roots))
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, AGREEMENT, 0, True):
            raise Mismatch("the copy that is given to the prover")


def validate_functions(
    problem: NonlinearProblem, smooth: Smooth, is_equality: Array, x: Array
) -> None:
    """Raise Mismatch unless the vector function has the user's own values, at x and near it."""
    step = 1e-3 * (np.abs(x) + 1e-3) * np.random.default_rng(0).normal(size=x.shape)
    for point in (x, x + step):
        if not np.isfinite(values := smooth.probe(point)).all():
            continue
        ours = values[0], np.sort(values[1:][~is_equality]), np.sort(values[1:][is_equality])
        parts: Any = zip(
            ("objective", "inequalities", "equalities"), ours, rows_at(problem, point), strict=True
        )
        for name, mine, theirs in parts:
            if np.shape(mine) != np.shape(theirs) or not np.allclose(mine, theirs, AGREEMENT, 0):
                raise Mismatch(f"the {name}")
