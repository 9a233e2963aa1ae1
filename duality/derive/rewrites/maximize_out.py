"""Maximize over a variable in closed form.

max over β         of  cβ − k Σ exp(e + sβ)   is   ρ(log(ρ/k) − 1 − log Σ exp(e)),  ρ = c/s
max over |v| <= λ  of  −‖e + v‖²              is   −‖pos(|e| − λ)‖²
max over v         of  −‖e + v‖₁ − Γ‖v‖∞      is   max over t >= 0 of −Σ pos(|e| − t) − Γt
"""

import cvxpy as cp

from duality.derive.dual_program import Condition, DualProgram, Step
from duality.derive.rules.conjugate import logarithm
from duality.model import algebra as al
from duality.model.internals import Inequality, with_args
from duality.model.trees import Substitution, is_linear_atom, literal, nodes, variables_in


def maximize_out(program: DualProgram) -> DualProgram:
    """Eliminate the variables whose best value has one of these closed forms."""
    for variable, *others_in_family in reversed(program.rewritable):
        if not others_in_family and not variable.is_complex():
            found = (
                form(program, variable)
                for form in (_log_sum_exp_form, _soft_threshold_form, _budget_form)
            )
            program = next(filter(None, found), program)
    return program


def _contains(node: cp.Expression | None, variable: cp.Variable) -> bool:
    return node is not None and any(each is variable for each in variables_in(node))


def _split(node: cp.Expression, variable: cp.Variable) -> tuple[float, cp.Expression] | None:
    """Return (s, e) with node = s · variable + e, or None if the node has no such form."""
    parts = al.terms(node)
    slope = sum(factor for factor, core in parts if core is variable)
    rest = al.combine(((f, core) for f, core in parts if core is not variable), node.shape)
    return (slope, rest) if slope and not _contains(rest, variable) else None


def _log_sum_exp_form(program: DualProgram, beta: cp.Variable) -> DualProgram | None:
    """Apply the first identity above, or return None if it does not match."""
    if beta.shape or program.conditions_on(beta):
        return None
    parts = al.terms(program.objective)
    coefficient = sum(factor for factor, core in parts if core is beta)
    match [(f, core) for f, core in parts if core is not beta and _contains(core, beta)]:
        case [(weight, cp.Sum(args=[cp.exp(args=[exponent])]))] if found := _split(exponent, beta):
            slope, rest = found
        case _:
            return None
    rho = coefficient / slope
    if rho <= 0:
        return None
    # A number in the exponent comes out of the log-sum-exp.
    shift = sum(factor for factor, core in al.terms(rest) if core is None)
    rest = al.subtract(rest, al.number(shift))
    level = al.subtract(
        al.subtract(logarithm(rho / -weight), al.number(shift)), cp.log_sum_exp(rest)
    )
    others = [(f, core) for f, core in parts if not _contains(core, beta)]
    objective = al.combine([*others, *al.terms(level, rho), (-rho, None)], ())
    step = Step(
        "maximize out", "the best value has a closed form", ((beta, al.scale(1 / slope, level)),)
    )
    return DualProgram(objective, program.conditions, (*program.steps, step))


def _soft_threshold_form(program: DualProgram, v: cp.Variable) -> DualProgram | None:
    """Apply the second identity above, or return None if it does not match."""
    own = program.conditions_on(v)
    if len(own) != 1 or not isinstance(own[0].constraint, Inequality):
        return None
    size, radius = own[0].constraint.args
    is_box = isinstance(size, cp.norm_inf | cp.abs) and size.args[0] is v and radius.is_constant()
    holders = [core for _, core in al.terms(program.objective) if _contains(core, v)]
    atoms = [n for n in nodes(*holders) if n.args and not is_linear_atom(n) and _contains(n, v)]
    if not is_box or len(holders) != 1 or [type(atom) for atom in atoms] != [cp.quad_over_lin]:
        return None
    (square,) = atoms
    found = _split(square.args[0], v)
    if found is None or square.args[0].shape != v.shape or literal(square.args[1]) is None:
        return None
    slope, rest = found
    if rest.is_constant() or rest.is_complex():
        return None
    magnitude = al.rebuild(cp.abs(rest), [rest])
    excess = cp.pos(al.subtract(magnitude, al.scale(abs(slope), radius)))
    objective = Substitution([(square, with_args(square, [excess, square.args[1]]))])(
        program.objective
    )
    best = cp.minimum(cp.maximum(al.scale(-1 / slope, rest), -radius), radius)
    step = Step("maximize out", "the best value is a projection onto a box", ((v, best),))
    conditions = tuple(each for each in program.conditions if each is not own[0])
    return DualProgram(objective, conditions, (*program.steps, step))


def _budget_form(program: DualProgram, v: cp.Variable) -> DualProgram | None:
    """Apply the third identity: Bertsimas and Sim's, for a box with a bound on the 1-norm."""
    if v.size == 1 or program.conditions_on(v):
        return None
    holders = nodes(*(core for _, core, ids in program.terms if v.id in ids))
    atoms = [n for n in holders if n.args and not is_linear_atom(n) and _contains(n, v)]
    match sorted(atoms, key=lambda atom: isinstance(atom, cp.norm_inf)):
        case [cp.abs() | cp.norm1(axis=None) as sizes, cp.norm_inf(axis=None) as largest]:
            args = sizes.args[0], largest.args[0]
        case _:
            return None
    inside, boxed = (_split(arg, v) if arg.shape == v.shape else None for arg in args)
    if inside is None or boxed is None or any(arg.is_complex() for arg in args):
        return None
    ratio, t = inside[0] / boxed[0], cp.Variable(name="t")
    e = al.tidy(al.subtract(inside[1], al.scale(ratio, boxed[1])))
    magnitude = e if e.is_nonneg() else al.scale(-1, e) if e.is_nonpos() else cp.abs(e)
    excess = cp.pos(al.subtract(magnitude, al.scale(abs(ratio), t)))
    closed = [(sizes, excess if sizes.shape else cp.sum(excess)), (largest, t)]
    objective = Substitution(closed, al.rebuild)(program.objective)
    if _contains(objective, v):
        return None
    clipped = cp.minimum(cp.maximum(al.scale(-1 / ratio, e), -t), t)
    best = al.scale(1 / boxed[0], al.subtract(clipped, boxed[1]))
    step = Step("maximize out", "the best value is a projection onto a box", ((v, best),))
    return DualProgram(objective, (*program.conditions, Condition(t >= 0)), (*program.steps, step))
