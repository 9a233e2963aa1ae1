"""Certify another program's point by its own multipliers, without calling a solver.

Both are repaired, as any solver's answer is. If their values then agree, they serve as the
reference optimum, for which a search would otherwise be run.
"""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.conic.projection import Polyhedron
from duality.derive.raw_dual import RawDual
from duality.derive.tangents import Tangents
from duality.judge.evidence import Basis
from duality.judge.feasibility import units
from duality.judge.points import DualPoint
from duality.model.arrays import Array
from duality.model.internals import Inequality, Wrap
from duality.model.spaces import project
from duality.model.tolerances import LAST_BITS
from duality.model.values import Point, Values
from duality.search.primal_dual.candidates import Pool
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.ray_search import is_far

#: The search asks the prover to confirm an LP or QP only up to this many variables.
_MAY_BE_PROVED = 500
#: A kink is looked for within a step of this relative size, in so many random directions.
_KINK, _DIRECTIONS = 1e-5, 3


def certified(
    raw: RawDual, point: Point, given: Sequence[Sequence[Array]], budget: Budget
) -> Outcome | None:
    """Return a verified outcome, if the repaired pair shows it and a search could not differ.

    `given` has NaN where a multiplier is missing. Those of a variable's own bounds may be.
    """
    pool = Pool(raw, budget)
    pool.add_primal(point)
    pool.dual.add(_dual_point(raw, point, given, budget))
    outcome = Outcome(pool.evidence(), pool, (), pair := pool.best())
    if pair is None or not pool.passes() or outcome.decision.basis is not Basis.ROUNDING:
        return None
    # A search would go on to look for a ray beside a far pair, or to have the prover overrule it.
    is_small = sum(variable.size for variable in raw.model.variables) <= _MAY_BE_PROVED
    is_open_to_proof = is_small and not raw.model.is_curved and raw.model.objective.is_qpwa()
    is_rough = is_open_to_proof and max(pair.primal.error, pair.dual.error) > LAST_BITS
    return None if is_rough or is_far(pair.primal) or is_far(pair.dual) else outcome


def _dual_point(
    raw: RawDual, point: Point, given: Sequence[Sequence[Array]], budget: Budget
) -> Point:
    """Extend the multipliers to a dual point; each conjugate variable takes its atom's gradient.

    A gradient that jumps within a short step is at a kink, and is fitted to stationarity instead.
    """
    known = {
        variable.id: project(variable, np.nan_to_num(part))
        for multiplier, parts in zip(raw.multipliers, given, strict=True)
        for variable, part in zip(multiplier.parts, parts, strict=True)
    }
    tangents, rng = Tangents(raw), np.random.default_rng(0)
    found = tangents.at(Values(point), known)
    jumps = {key: np.zeros(y.shape) for key, y in found.items()}
    for _ in range(0 if all(term.conjugate.tangents for term in raw.terms) else _DIRECTIONS):
        step = {key: _KINK * units(x) * rng.normal(size=x.shape) for key, x in point.items()}
        ahead, behind = (
            tangents.at(Values({key: x + sign * step[key] for key, x in point.items()}), known)
            for sign in (1, -1)
        )
        jumps = {
            key: np.fmax(jump, np.abs(ahead[key] - behind[key])) for key, jump in jumps.items()
        }
    found = _with_reduced_costs(raw, found, given)
    if any((jumps[key] > np.abs(y) / 2).any() for key, y in found.items() if key not in known):
        equations = Polyhedron(raw.conditions[: len(raw.equations)])
        found = dict(equations.fitted(found, jumps, budget.deadline))
    return tangents.with_epigraphs(found)


def _with_reduced_costs(
    raw: RawDual, found: dict[int, Array], given: Sequence[Sequence[Array]]
) -> dict[int, Array]:
    """Fill in the multipliers of variables' own bounds, where they are missing."""
    missing = [i for i, parts in enumerate(given) if any(np.isnan(part).any() for part in parts)]
    if not missing:
        return found
    before = DualPoint(raw, found).values
    residuals = {id(each.coordinates): before(each.residual) for each in raw.equations}
    for i in missing:
        constraint, variable = raw.model.blocks[i].constraint, raw.multipliers[i].parts[0]
        for sign, side in zip((-1, 1), constraint.args, strict=False):
            while isinstance(side, Wrap):
                side = side.args[0]
            if id(side) in residuals and side.shape == variable.shape:
                # The multiplier of a bound is the reduced cost.
                cost = residuals[id(side)]
                if isinstance(constraint, Inequality):
                    found[variable.id] = np.maximum(sign * cost, 0.0)
                elif isinstance(constraint, cp.PSD):
                    found[variable.id] = project(variable, cost)
    return found
