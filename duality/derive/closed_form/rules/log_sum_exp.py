"""inf over z of a log Σwᵢexp(zᵢ) − sᵀz = −Σsᵢ log(sᵢ/(a wᵢ)) if s ≥ 0 and Σsᵢ = a, and else −∞.

For a max(z) − sᵀz it is 0, on the same domain. A constant among the arguments acts as one more
variable that is held still, and whose s is a − Σsᵢ.
"""

import sympy as sp

from duality.derive.closed_form.parts import FAR, Least, Minimize, Part, terms_of
from duality.derive.closed_form.signs import Signs, factored


def log_sum_exp(part: Part, signs: Signs, minimize: Minimize) -> Least | None:
    """Take a log-sum-exp or a maximum of the variables, as the only nonlinear term."""
    if len(part.nonlinear) != 1 or part.integers or len(part.variables) < 2:
        return None
    ((term, a),), zs = part.nonlinear.items(), part.variables
    if isinstance(term, sp.Max | sp.Min) and not part.region:
        constants = [each for each in term.args if each not in zs]
        if len(term.args) - len(constants) != len(zs) or any(c.has(*zs) for c in constants):
            return None
        return _extremum(
            part, term, a, term.func(*constants) if constants else None, signs, minimize
        )
    if not isinstance(term, sp.log) or any(e != term.args[0] for e, _ in part.region):
        return None
    w = terms_of(term.args[0], frozenset(zs))
    if set(w) - {sp.S.One} != {*map(sp.exp, zs)} or any(signs.of(c) <= 0 for c in w.values()):
        return None
    if not signs.of(a):
        return minimize(Part(part.without(term).function, zs), signs)
    shares = {z: -part.slope(z) for z in zs}
    if (ray := _descent(a, shares, sp.S.One in w, signs)) is not None:
        return Least(-sp.oo, ray)
    shares[sp.S.Zero] = a - sp.Add(*shares.values()) if sp.S.One in w else sp.S.Zero
    logs = {z: sp.log(factored(s / (a * w[sp.exp(z)]))) for z, s in shares.items() if signs.of(s)}
    shift = logs.get(sp.S.Zero, -FAR) if sp.S.One in w else 0
    value = -sp.Add(*(shares[z] * each for z, each in logs.items()))
    return Least(value, {z: logs.get(z, -FAR) - shift for z in zs})


def _extremum(
    part: Part, term: sp.Expr, a: sp.Expr, c: sp.Expr | None, signs: Signs, minimize: Minimize
) -> Least:
    """min(z) is −max(−z)."""
    if not signs.of(a):
        return minimize(part.without(term), signs)
    side, zs = 1 if isinstance(term, sp.Max) else -1, part.variables
    shares = {z: -side * part.slope(z) for z in zs}
    if (ray := _descent(side * a, shares, c is not None, signs)) is not None:
        return Least(-sp.oo, {z: side * each for z, each in ray.items()})
    point = dict.fromkeys(zs, sp.S.Zero if c is None else c)
    return Least(sp.S.Zero if c is None else c * (a + sp.Add(*map(part.slope, zs))), point)


def _descent(
    a: sp.Expr, shares: dict[sp.Symbol, sp.Expr], has_constant: bool, signs: Signs
) -> dict[sp.Symbol, sp.Expr] | None:
    """Return a ray on which a max(z) − sᵀz falls, if there is one."""
    still = dict.fromkeys(shares, sp.S.Zero)
    for z, share in shares.items():
        if signs.of(share) < 0:
            return still | {z: -FAR}
    left = signs.of(a - sp.Add(*shares.values()))
    if left < 0 or (left > 0 and not has_constant):
        return dict.fromkeys(shares, -left * FAR)
    return None
