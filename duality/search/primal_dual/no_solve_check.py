"""Certify another program's point by its own multipliers, without calling a solver.

Both are repaired, as any solver's answer is. If their values then agree, they serve as the
reference optimum, for which a search would otherwise be run.
"""

from collections.abc import Iterator, Sequence

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.conic.projection import Polyhedron
from duality.derive.adjoints import PICKS
from duality.derive.raw_dual import RawDual
from duality.derive.tangents import Tangents
from duality.judge.evidence import Basis
from duality.judge.feasibility import units
from duality.judge.points import DualPoint
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality
from duality.model.spaces import project
from duality.model.tolerances import LAST_BITS
from duality.model.trees import unwrapped
from duality.model.values import Point, Values
from duality.search.primal_dual.candidates import Pool
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.ray_search import is_far

#: The search asks the prover to confirm an LP or QP only up to this many variables.
_MAY_BE_PROVED = 500
#: A kink is looked for within a step of this relative size, in so many random directions.
_KINK, _DIRECTIONS = 1e-5, 3
#: Multipliers with a larger coarse error than this are not nearly right.
_WORTH_REPAIR = 1e-2


def certified(
    raw: RawDual, point: Point, given: Sequence[Sequence[Array]], budget: Budget
) -> Outcome | None:
    """Return a verified outcome, if the repaired pair shows it and a search could not differ.

    `given` has NaN where a multiplier is missing. Those of a variable's own bounds may be.
    """
    pool = Pool(raw, budget)
    if not pool.add_primal(point).bound():
        return None
    for each in _dual_points(raw, point, given, budget):
        if DualPoint(raw, each).coarse_error <= _WORTH_REPAIR:
            pool.dual.add(each)
        if pool.passes():
            break
    outcome = Outcome(pool.evidence(), pool, (), pair := pool.best())
    if pair is None or not pool.passes() or outcome.decision.basis is not Basis.ROUNDING:
        return None
    # A search would go on to look for a ray beside a far pair, or to have the prover overrule it.
    is_small = sum(variable.size for variable in raw.model.variables) <= _MAY_BE_PROVED
    is_open_to_proof = is_small and not raw.model.is_curved and raw.model.objective.is_qpwa()
    is_rough = is_open_to_proof and max(pair.primal.error, pair.dual.error) > LAST_BITS
    return None if is_rough or is_far(pair.primal) or is_far(pair.dual) else outcome


def _dual_points(
    raw: RawDual, point: Point, given: Sequence[Sequence[Array]], budget: Budget
) -> Iterator[Point]:
    """Extend the multipliers to a dual point; each conjugate variable takes its atom's gradient.

    First the gradients are fitted to stationarity. Each moves as far as a short step in x changes
    it, so one that is at a kink is free.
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
    if any(jump.any() for jump in jumps.values()):
        equations = Polyhedron(raw.conditions[: len(raw.equations)])
        start, values = dict(found), Values(point)
        for block, multiplier, parts in zip(raw.model.blocks, raw.multipliers, given, strict=True):
            if (
                isinstance(block.constraint, Inequality)
                and (is_missing := np.isnan(parts[0])).any()
            ):
                # A reduced cost is free where its bound is active, and elsewhere is only noise.
                key, is_active = multiplier.parts[0].id, values(block.constraint.expr) > -_KINK
                jumps[key] = np.where(is_missing & is_active, found[key], 0.0)
                start[key] = np.where(is_missing, jumps[key], found[key])
        yield tangents.with_epigraphs(equations.fitted(start, jumps, budget.deadline))
    yield tangents.with_epigraphs(found)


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
            if (cost := _entries_of(unwrapped(side), residuals)) is None:
                continue
            if cost.shape == variable.shape and isinstance(constraint, Inequality | Equality):
                least = 0.0 if isinstance(constraint, Inequality) else -np.inf
                own = np.maximum(sign * cost, least)
                found[variable.id] = np.where(np.isnan(given[i][0]), own, found[variable.id])
            elif cost.shape == variable.shape and isinstance(constraint, cp.PSD):
                found[variable.id] = project(variable, cost)
    return found


def _entries_of(side: cp.Expression, residuals: dict[int, Array]) -> Array | None:
    """Return the reduced costs of a side that is a variable, or some of its entries."""
    if id(side) not in residuals and isinstance(side, PICKS):
        whole = residuals.get(id(unwrapped(side.args[0])))
        return None if whole is None else np.reshape(side.numeric([whole]), side.shape)
    return residuals.get(id(side))
