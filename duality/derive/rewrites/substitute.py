"""Solve an equation of the dual for a variable that it gives outright.

cv + e = 0      gives  v = −e/c
Kv + Ke = 0     gives  v = −e,      since v enters only as Kv and vᵀKv
Pv + e = 0      gives  v = −P⁻¹e,   for P positive definite and well conditioned
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import cvxpy as cp

from duality.derive.program import Condition, DualProgram, Step
from duality.derive.raw import RawDual
from duality.derive.rules.base import is_fixed
from duality.model import algebra as al
from duality.model.internals import DivExpression, Equality, Promote
from duality.model.quadratic import Factor, Gram
from duality.model.spaces import is_self_adjoint
from duality.model.symmetry import is_hermitian
from duality.model.trees import has_parameters, structure, transpose_source, variables_in

#: In a larger dual only a variable of one equation is substituted: chains of them fill in.
_FEW_EQUATIONS = 20
_REASONS = {
    "substitute": "an equation gives the variable outright",
    "cancel": "the variable enters only through the matrix that multiplies the whole equation",
    "invert": "the matrix of the quadratic form is positive definite",
}


@dataclass(frozen=True, eq=False)
class _Solution:
    rewrite: str
    variable: cp.Variable
    value: cp.Expression


def substitute(program: DualProgram, raw: RawDual) -> DualProgram:
    """The program without the variables that its equations give outright."""
    multipliers = {part.id for each in raw.multipliers for part in each.parts}
    grams = {
        variable.id: term.atom.args[1]
        for term in raw.terms
        if isinstance(term.atom, cp.QuadForm)
        for variable, _ in term.conjugate.tangents
    }
    while chosen := _choose(program, multipliers, grams):
        rewrite = chosen[0][1].rewrite
        chosen = [pair for pair in chosen if pair[1].rewrite == rewrite]
        changes = tuple((solution.variable, al.tidy(solution.value)) for _, solution in chosen)
        step = Step(rewrite, _REASONS[rewrite], changes)
        program = program.after(step, dropping=[condition for condition, _ in chosen])
    return program


def _choose(
    program: DualProgram, multipliers: set[int], grams: dict[int, Gram]
) -> list[tuple[Condition, _Solution]]:
    """Equations with their solutions, which do not depend on each other and so apply at once."""
    equations = [each for each in program.conditions if isinstance(each.constraint, Equality)]
    in_equations = Counter(variable.id for each in equations for variable in each.variables)
    in_objective = {variable.id for variable in variables_in(program.objective)}
    bounded = Counter(variable.id for each in program.conditions for variable in each.variables)

    def rank(solution: _Solution) -> tuple[object, ...]:
        # Conjugate variables go first, then the least used multiplier: else the SVM is in C − α.
        v = solution.variable.id
        uses = in_equations[v] + (v in in_objective)
        counts = (uses, bounded[v]) if v in multipliers else (bounded[v], uses)
        return (v in multipliers, solution.rewrite == "invert", *counts, -v)

    chosen = []
    solved: set[int] = set()
    used: set[int] = set()
    for equation in equations:
        own = {variable.id for variable in equation.variables}
        if own & solved:
            continue
        allowed = {
            v for v in own - used if in_equations[v] == 1 or len(equations) <= _FEW_EQUATIONS
        }
        best = min(_solutions(equation, allowed, grams), key=rank, default=None)
        if best is not None:
            chosen.append((equation, best))
            solved.add(best.variable.id)
            used |= own
    return chosen


def _solutions(
    equation: Condition, allowed: set[int], grams: dict[int, Gram]
) -> Iterator[_Solution]:
    expression = equation.constraint.expr
    parts = al.terms(expression)
    inside = [[] if core is None else variables_in(core) for _, core in parts]
    counts = Counter(variable.id for variables in inside for variable in variables)
    alone = [
        (i, variables[0])
        for i, ((_, core), variables) in enumerate(zip(parts, inside, strict=True))
        if len(variables) == 1
        and core is not None
        and variables[0].size == core.size == expression.size
    ]
    # Among many peers, as in Σαᵢ = 1, to single one out would only spoil the symmetry.
    if len(alone) > _FEW_EQUATIONS:
        return
    for i, variable in alone:
        factor, core = parts[i]
        assert core is not None
        if variable.id not in allowed or counts[variable.id] > 1:
            continue
        others = ((-f / factor, c) for f, c in parts[:i] + parts[i + 1 :])
        solution = _isolate(core, al.combine(others, core.shape), grams.get(variable.id))
        if solution is not None and _fits(solution, equation):
            yield solution


def _isolate(core: cp.Expression, value: cp.Expression, gram: Gram | None) -> _Solution | None:
    """Solve core = value for the one variable in `core`."""
    if isinstance(core, cp.Variable):
        return _Solution("substitute", core, value)
    args = core.args
    if isinstance(core, cp.reshape):
        return _isolate(args[0], al.reshape(value, args[0].shape, core.order), gram)
    if isinstance(core, cp.transpose) and core.axes is None and core.ndim == 2:
        return _isolate(args[0], al.transpose(value), gram)
    if isinstance(core, DivExpression):
        return _isolate(args[0], al.times(args[1], value), gram)
    if isinstance(core, cp.multiply) and args[0].is_constant() and is_fixed(args[0]):
        # Entries of a parameter vector may well be 0; a scalar one is a positive weight.
        if has_parameters(args[0]) and args[0].size > 1 and not isinstance(args[0], Promote):
            return None
        return _isolate(args[1], al.divide(value, args[0]), gram)
    if type(core) is cp.MulExpression and isinstance(args[1], cp.Variable):
        return _through_matrix(args[0], args[1], value, gram)
    return None


def _through_matrix(
    matrix: cp.Expression, v: cp.Variable, value: cp.Expression, gram: Gram | None
) -> _Solution | None:
    if isinstance(root := transpose_source(matrix), Factor):
        inverse = root.gram.inverse_root
        if root.power == 0.5 and inverse is not None:
            return _Solution("invert", v, al.matmul(inverse, value))
    if gram is None or al.key(al.scale(al.split(gram.matrix)[0], matrix)) != al.key(gram.matrix):
        return None
    parts = al.terms(value)
    products = [
        (f, core.args[1]) for f, core in parts if core is not None and _starts_with(core, matrix)
    ]
    if parts and len(products) == len(parts):
        return _Solution("cancel", v, al.combine(products, v.shape))
    if gram.inverse is None:
        return None
    return _Solution(
        "invert", v, al.scale(al.split(gram.matrix)[0], al.matmul(gram.inverse, value))
    )


def _starts_with(core: cp.Expression, matrix: cp.Expression) -> bool:
    return type(core) is cp.MulExpression and structure(core.args[0]) == structure(matrix)


def _fits(solution: _Solution, equation: Condition) -> bool:
    """Whether the value lies in the variable's space wherever the other variables are."""
    if solution.value.is_complex() and not solution.variable.is_complex():
        return False
    if is_self_adjoint(solution.variable):
        return equation.self_adjoint or is_hermitian(solution.value)
    return True
