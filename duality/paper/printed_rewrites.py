"""Simplifications of the printed dual whose results a solver could not take, or does not need.

They drop implied constraints, and maximize out a multiplier β that only normalizes exponentials:

    max over β  of  cβ − Σ q w exp((e + β)/w)   =   cw(log c − 1) − cw log Σ q exp(e/w)

The *raw* dual is the dual before any simplification. A *condition* is a constraint of the dual.
"""

from dataclasses import replace

import cvxpy as cp

from duality.derive.adjoints import adjoint
from duality.derive.dual_program import Condition, DualProgram, Step
from duality.derive.raw_dual import RawDual
from duality.derive.rewrites.tighten import lower_bound
from duality.derive.rules.closed_forms import ExpPerspective, LogTraceExp, SoftMaximum, TraceExp
from duality.derive.rules.conjugate import compact, logarithm
from duality.derive.variable_groups import is_kept
from duality.model import algebra as al
from duality.model.atom_domains import domain
from duality.model.internals import Inequality, Promote, Wrap
from duality.model.trees import (
    Substitution,
    is_identity,
    is_linear_atom,
    literal,
    nodes,
    unwrapped,
    variables_in,
)

#: The atoms whose gradient is unbounded near the boundary of their domain.
_STEEP = (cp.log, cp.entr, cp.rel_entr, cp.kl_div, cp.log_det, cp.tr_inv, cp.von_neumann_entr)


def without_implied_multipliers(raw: RawDual, program: DualProgram) -> DualProgram:
    """Set to 0 the multiplier of a constraint that an atom's domain implies.

    An example is X ⪰ 0 beside log det X, whose conjugate already accounts for that domain.
    """
    steep = [term.atom for term in raw.terms if isinstance(term.atom, _STEEP)]
    implied = {_constraint_key(each) for atom, each in domain(*steep) if isinstance(atom, _STEEP)}
    cones = {
        variable.id: (variable, multiplier.cone)
        for block, multiplier in zip(raw.model.blocks, raw.multipliers, strict=True)
        if implied and isinstance(block.constraint, Inequality | cp.PSD)
        if isinstance(variable := multiplier.parts[0], cp.Variable) and not is_kept(variable)
        if block.constraint.expr.is_affine() and _constraint_key(block.constraint) in implied
    }
    if not cones:
        return program
    changes = tuple((v, al.number(0.0, v.shape)) for v, _ in cones.values())
    dropped = {id(cone) for _, cone in cones.values()}
    step = Step("drop implied", "a function's domain holds the constraint already", changes)
    return program.after(step, [c for c in program.conditions if id(c.constraint) in dropped])


def _constraint_key(constraint: cp.Constraint) -> object:
    """Return a key that is equal for two constraints that state the same thing."""
    wraps = [node for node in nodes(constraint.expr) if isinstance(node, Wrap)]
    bare = Substitution((node, unwrapped(node)) for node in wraps)(constraint.expr)
    return type(constraint), al.key(bare)


def without_implied_conditions(program: DualProgram) -> DualProgram:
    """Drop duplicates, α ≥ 0 where ‖u‖ ≤ α implies it, and α + μ ≥ 0 beside α ≥ 0 and μ ≥ 0."""
    groups: dict[object, list[Condition]] = {}
    for each in map(_as_scalar, program.conditions):
        is_simple = isinstance(each.constraint, Inequality | cp.PSD)
        groups.setdefault(_constraint_key(each.constraint) if is_simple else id(each), []).append(
            each
        )
    # Duplicates split one multiplier between them, so neither recovers a primal variable.
    once = [g[0] if len(g) == 1 else replace(g[0], reveals=None) for g in groups.values()]
    unique, signs = replace(program, conditions=tuple(once)), set[Condition]()
    for variable in unique.variables:
        pairs = [(each, lower_bound(each, variable)) for each in unique.conditions_on(variable)]
        bounds = [(each, al.is_zero(bound)) for each, bound in pairs if bound is not None]
        if not all(is_sign for _, is_sign in bounds):
            signs |= {each for each, is_sign in bounds if is_sign}
    signed = {id(c.terms[0][1]) for c in once if _is_signed_sum(c) and len(c.terms) == 1}
    sums = (each for each in once if _is_signed_sum(each) and len(each.terms) > 1)
    signs |= {each for each in sums if all(id(core) in signed for _, core in each.terms)}
    return replace(program, conditions=tuple(each for each in once if each not in signs))


def _is_signed_sum(condition: Condition) -> bool:
    """Return whether it says that a sum with positive weights is at least 0."""
    is_inequality = isinstance(condition.constraint, Inequality)
    return is_inequality and all(f < 0 and core is not None for f, core in condition.terms)


def _as_scalar(condition: Condition) -> Condition:
    """Write αI ⪰ 0 as α ≥ 0."""
    if isinstance(condition.constraint, cp.PSD):
        scalar, rest = _uniform_part(condition.constraint.expr, is_matrix=True)
        if al.is_zero(rest) and not scalar.is_complex() and not scalar.is_constant():
            factor, core = al.split(scalar)
            assert core is not None
            return Condition(core >= 0 if factor > 0 else core <= 0)
    return condition


def at_their_floors(program: DualProgram) -> DualProgram:
    """Set a multiplier α with |c| ≤ α to |c|, if the objective only loses as α grows."""
    for alpha, *fellows in program.rewritable:
        own, floors = program.conditions_on(alpha), []
        for each in (c for c in own if isinstance(c.constraint, Inequality)):
            low, high = each.constraint.args
            size = low.args[0] if isinstance(low, cp.abs) else low
            if high is alpha and (value := literal(size)) is not None:
                floors.append(abs(value) if size is not low else value)
        if fellows or len(floors) != len(own) or max(floors, default=0) <= 0:
            continue
        if Substitution([(alpha, cp.pos(alpha))])(program.objective).is_concave():
            changes = ((alpha, al.number(max(floors), alpha.shape)),)
            step = Step("tighten", "nothing is gained above the lower bound", changes)
            program = program.after(step, dropping=own)
    return program


def with_soft_maxima(program: DualProgram) -> DualProgram:
    """Maximize out the multipliers that only normalize a sum of exponentials."""
    for beta, *fellows in program.rewritable:
        if not fellows:
            program = _soft_maximum(program, beta) or program
    return program


def _soft_maximum(program: DualProgram, beta: cp.Variable) -> DualProgram | None:
    if beta.shape or beta.is_complex() or program.conditions_on(beta):
        return None
    own = [(factor, core) for factor, core, ids in program.terms if beta.id in ids]
    curved = [(factor, core) for factor, core in own if core is not beta]
    if len(curved) != 1 or (found := _weighted_atom(*curved[0])) is None:
        return None
    atom, weights = found
    w = al.number(1.0) if isinstance(atom, cp.exp) else compact(atom.args[1])
    shift, rest = _uniform_part(atom.args[0], is_matrix=isinstance(atom, TraceExp))
    slope = sum(factor for factor, core in al.terms(shift) if core is beta)
    shift = al.subtract(shift, al.scale(slope, beta))
    others = variables_in(shift, rest, w)
    rho = sum(factor for factor, core in own if core is beta) / slope if slope else 0.0
    if w.size > 1 or rho <= 0 or any(each is beta for each in others):
        return None
    size, q = al.split(weights)
    if size <= 0 or (q is not None and (isinstance(atom, TraceExp) or not _is_positive(q))):
        return None
    q = al.fit(al.number(1.0) if q is None else q, atom.shape)
    soft = LogTraceExp(rest, w) if isinstance(atom, TraceExp) else SoftMaximum(rest, w, q)
    level = al.subtract(al.times(logarithm(rho / size), w), al.add(soft, shift))
    kept = [(f, c) for f, c in al.terms(program.objective) if all(c is not o for _, o in own)]
    objective = al.combine([*kept, *al.terms(al.subtract(level, w), rho)], ())
    best = al.scale(1 / slope, level)
    step = Step("maximize out", "the best value has a closed form", ((beta, best),))
    return DualProgram(al.tidy(objective), program.conditions, (*program.steps, step))


def _is_positive(data: cp.Expression) -> bool:
    return bool(data.is_nonneg()) and not data.is_zero()


def _weighted_atom(
    factor: float, core: cp.Expression
) -> tuple[cp.Expression, cp.Expression] | None:
    """Write the term as −⟨q, atom⟩ for an exponential atom: return (atom, q), or None."""
    weights = al.number(-factor)
    while is_linear_atom(core) and not isinstance(core, cp.AddExpression):
        if len(varying := [arg for arg in core.args if not arg.is_constant()]) != 1:
            return None
        weights = next(w for arg, w in adjoint(core, weights) if arg is varying[0])
        core = varying[0]
    return (core, weights) if isinstance(core, cp.exp | ExpPerspective | TraceExp) else None


def _uniform_part(z: cp.Expression, is_matrix: bool) -> tuple[cp.Expression, cp.Expression]:
    """Return (t, e) with z = e + t1, or z = e + tI for a matrix."""
    scalars, rest = list[al.Term](), list[al.Term]()
    for factor, core in al.terms(z):
        if not is_matrix and (core is None or core.size == 1):
            scalars.append((factor, core))
        elif is_matrix and core is not None and is_identity(core):
            scalars.append((factor, None))
        elif is_matrix and (scalar := _identity_coefficient(core)) is not None:
            scalars += al.terms(scalar, factor)
        else:
            rest.append((factor, core))
    return al.combine(scalars, ()), al.combine(rest, z.shape)


def _identity_coefficient(core: cp.Expression | None) -> cp.Expression | None:
    match core:
        case cp.multiply(args=[matrix, Promote(args=[t])] | [Promote(args=[t]), matrix]):
            return t if is_identity(matrix) else None
    return None
