"""Eliminate a variable of the dual by solving one of the dual's equations for it.

cv + e = 0      gives  v = −e/c
Kv + Ke = 0     gives  v = −e,      since v enters only as Kv and vᵀKv
Pv + e = 0      gives  v = −P⁻¹e,   for P positive definite and well conditioned
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cvxpy as cp

from duality.derive.dual_program import Condition, DualProgram, Step
from duality.derive.raw_dual import RawDual
from duality.derive.rules.conjugate import is_fixed
from duality.derive.variable_groups import families, family_of, is_kept
from duality.model import algebra as al
from duality.model.internals import DivExpression, Equality, Promote
from duality.model.quadratic_forms import Factor, Gram
from duality.model.spaces import is_self_adjoint
from duality.model.symmetry import is_hermitian
from duality.model.trees import has_parameters, structure, transpose_source, variables_in

#: In a larger dual only a variable that is in one equation is eliminated, to avoid fill-in.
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


class _Option(NamedTuple):
    """A variable that an equation may be solved for, and the index of its term there."""

    place: int
    variable: cp.Variable


#: Whether a variable is a multiplier, and then how much it is used.
_Rank = tuple[bool, tuple[int, ...]]


def substitute(program: DualProgram, raw: RawDual) -> DualProgram:
    """Return the program without the variables that its equations give explicitly."""
    multipliers = {v.id for each in raw.multipliers for v in variables_in(*each.parts)}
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
    """Choose equations and solutions that do not depend on each other, and so apply at once."""
    equations = [each for each in program.conditions if isinstance(each.constraint, Equality)]
    in_equations = Counter(variable.id for each in equations for variable in each.variables)
    in_objective = {variable.id for variable in variables_in(program.objective)}
    bounded = Counter(variable.id for each in program.conditions for variable in each.variables)
    groups = families(program.variables)
    # Substituting along a loop would unroll it.
    is_small = len(equations) <= _FEW_EQUATIONS and len(groups) == len(program.variables)
    allowed = {
        variable.id
        for family in groups
        if not is_kept(family[0]) and (is_small or all(in_equations[v.id] == 1 for v in family))
        for variable in family
    }
    options = [[*_options(equation, allowed)] for equation in equations]
    offered = {option.variable.id for each in options for option in each}
    ranks: dict[int, _Rank] = {}
    for family in (each for each in groups if all(v.id in offered for v in each)):
        # Conjugate variables go first, then the least used multiplier: else the SVM is in C − α.
        uses = max(in_equations[v.id] + (v.id in in_objective) for v in family)
        bounds, first = max(bounded[v.id] for v in family), family[0].id
        counts = (uses, bounds) if first in multipliers else (bounds, uses)
        ranks |= {v.id: (first in multipliers, (*counts, -first)) for v in family}

    chosen = []
    solved: set[int] = set()
    used: set[int] = set()
    for equation, candidates in zip(equations, options, strict=True):
        own = {variable.id for variable in equation.variables}
        if own & solved:
            continue
        usable = [
            each
            for each in candidates
            if each.variable.id in ranks and each.variable.id not in used
        ]
        if best := _best_solution(equation, usable, ranks, grams):
            chosen.append((equation, best))
            solved.add(best.variable.id)
            used |= own
    return chosen


def _options(equation: Condition, allowed: set[int]) -> Iterator[_Option]:
    """Yield each allowed variable that is alone in one term of the equation, and in no other."""
    size = equation.constraint.expr.size
    inside = [[] if core is None else variables_in(core) for _, core in equation.terms]
    counts = Counter(variable.id for variables in inside for variable in variables)
    alone = [
        _Option(place, variables[0])
        for place, ((_, core), variables) in enumerate(zip(equation.terms, inside, strict=True))
        if len(variables) == 1 and core is not None and variables[0].size == core.size == size
    ]
    # Among many peers, as in Σαᵢ = 1, to single one out would only spoil the symmetry.
    peers = Counter(family_of(each.variable) for each in alone)
    for each in alone if len(alone) <= _FEW_EQUATIONS else ():
        variable = each.variable
        if variable.id in allowed and counts[variable.id] == peers[family_of(variable)] == 1:
            yield each


def _best_solution(
    equation: Condition, options: list[_Option], ranks: dict[int, _Rank], grams: dict[int, Gram]
) -> _Solution | None:
    """Solve for the variable of lowest rank. Within its kind, prefer one that needs no inverse."""
    parts, inverted = equation.terms, None
    for place, variable in sorted(options, key=lambda each: ranks[each.variable.id]):
        if inverted and ranks[variable.id][0] != ranks[inverted.variable.id][0]:
            break
        factor, core = parts[place]
        assert core is not None
        others = ((-f / factor, c) for f, c in parts[:place] + parts[place + 1 :])
        solution = _isolate(core, al.combine(others, core.shape), grams.get(variable.id))
        if solution is not None and _lies_in_space(solution, equation):
            if solution.rewrite != "invert":
                return solution
            inverted = inverted or solution
    return inverted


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
        return _solve_matrix_equation(args[0], args[1], value, gram)
    return None


def _solve_matrix_equation(
    matrix: cp.Expression, v: cp.Variable, value: cp.Expression, gram: Gram | None
) -> _Solution | None:
    """Solve matrix @ v = value, if the matrix comes from a quadratic form of the primal."""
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


def _lies_in_space(solution: _Solution, equation: Condition) -> bool:
    """Check that the value is real or symmetric everywhere, if its variable must be."""
    if solution.value.is_complex() and not solution.variable.is_complex():
        return False
    if is_self_adjoint(solution.variable):
        return equation.self_adjoint or is_hermitian(solution.value)
    return True
