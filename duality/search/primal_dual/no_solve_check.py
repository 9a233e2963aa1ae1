"""Certify another program's point by its own multipliers, without calling a solver.

Both are repaired, as any solver's answer is. If their values then agree, they serve as the
reference optimum, for which a search would otherwise be run.
"""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.derive.raw_dual import RawDual
from duality.judge.evidence import Basis
from duality.judge.points import DualPoint
from duality.model.arrays import Array
from duality.model.internals import Inequality, Wrap, jacobians
from duality.model.spaces import complete, project
from duality.model.tolerances import LAST_BITS
from duality.model.values import Point, Values
from duality.search.primal_dual.candidates import Pool
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.ray_search import is_far

#: The search asks the prover to confirm an LP or QP only up to this many variables.
_MAY_BE_PROVED = 500


def certified(
    raw: RawDual, point: Point, given: Sequence[Sequence[Array]], budget: Budget
) -> Outcome | None:
    """Return a verified outcome, if the repaired pair shows it and a search could not differ.

    `given` has NaN where a multiplier is missing. Those of a variable's own bounds may be.
    """
    if (multipliers := _dual_point(raw, point, given)) is None:
        return None
    pool = Pool(raw, budget)
    pool.add_primal(point)
    pool.dual.add(multipliers)
    outcome = Outcome(pool.evidence(), pool, (), pair := pool.best())
    if pair is None or not pool.passes() or outcome.decision.basis is not Basis.ROUNDING:
        return None
    # A search would go on to look for a ray beside a far pair, or to have the prover overrule it.
    is_small = sum(variable.size for variable in raw.model.variables) <= _MAY_BE_PROVED
    is_open_to_proof = is_small and not raw.model.is_curved and raw.model.objective.is_qpwa()
    is_rough = is_open_to_proof and max(pair.primal.error, pair.dual.error) > LAST_BITS
    return None if is_rough or is_far(pair.primal) or is_far(pair.dual) else outcome


def _dual_point(raw: RawDual, point: Point, given: Sequence[Sequence[Array]]) -> Point | None:
    """Extend the multipliers to a dual point; each conjugate variable takes its atom's gradient."""
    values = Values(point)
    found = {v.id: project(v, values(best)) for t in raw.terms for v, best in t.conjugate.tangents}
    for multiplier, parts in zip(raw.multipliers, given, strict=True):
        for variable, part in zip(multiplier.parts, parts, strict=True):
            found[variable.id] = project(variable, np.nan_to_num(part))
    known, found = set(found), complete(found, raw.variables)
    for term in raw.terms:
        weight = np.broadcast_to(Values(found)(term.weight), term.atom.shape).ravel("F")
        slopes = {id(z): u for z, u in term.conjugate.slopes if isinstance(u, cp.Variable)}
        if any(u.id not in known for u in slopes.values()):
            args = term.atom.args
            for z, matrix in zip(args, jacobians(term.atom, [*map(values, args)]), strict=False):
                u = slopes.get(id(z))
                if u is not None and matrix is not None and matrix.shape == (u.size, weight.size):
                    found[u.id] = project(u, np.reshape(matrix @ weight, u.shape, order="F"))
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
