"""Write constraints as printed relations, such as Ax ≤ b, X ⪰ 0 and 0 ≤ α ≤ C."""

from collections.abc import Sequence

import cvxpy as cp

from duality.derive.rules.closed_forms import PseudoInverseForm
from duality.model.internals import Equality, Inequality
from duality.model.standard_form import Block, is_right_side_first
from duality.model.trees import nodes
from duality.paper.formula import constructors as sy
from duality.paper.formula.glossary import MOST_LISTED
from duality.paper.formula.reductions import along, entrywise_relations, norm, relation
from duality.paper.formula.tree import Expr, Op, walk
from duality.paper.formula_builder import Transcriber
from duality.paper.typeset.notation import symbol

_TURNED = {"≤": "≥", "≥": "≤", "=": "="}
_EXPONENTIAL = "the exponential cone, the closure of the (x, y, z) with y > 0 and y exp(x/y) ≤ z"


def relations(write: Transcriber, constraint: cp.Constraint, whole: bool = False) -> list[Expr]:
    """Write the constraint, with its simpler side on the right.

    Unless `whole` is set, it becomes one relation for each row where that is clearer.
    """
    args = constraint.args
    if isinstance(constraint, cp.PSD):
        return [semidefinite(write(constraint.expr))]
    if isinstance(constraint, Inequality | Equality):
        turn = isinstance(constraint, Inequality) and is_right_side_first(constraint)
        sign, sides = _comparison(write, constraint, turn)
        return [relation(sign, *sides)] if whole else entrywise_relations(sign, sides)
    if isinstance(constraint, cp.SOC):
        bound, z = write(args[0]), write(args[1])
        size = along(constraint.axis, lambda x: norm(x, 2), z) if args[1].ndim > 1 else norm(z, 2)
        return entrywise_relations("≤", [size, bound])
    if isinstance(constraint, cp.ExpCone):
        cone = write.glossary.operator("exponential", _EXPONENTIAL, symbol("K_exp"))
    else:
        shares = [f"{each:.6g}" for each in constraint.alpha.value.ravel(order="F")]
        meaning = f"the power cone, with the exponent {shares[0]}"
        if len(set(shares)) > 1:
            listed = ", ".join(shares) if len(shares) <= MOST_LISTED else "of the model"
            meaning = f"the power cone, with the exponents {listed}"
        cone = write.glossary.operator((meaning, *sorted({*shares})), meaning, symbol("K_pow"))
    return [relation(cone, *map(write, args))]


def primal_relations(write: Transcriber, block: Block) -> list[Expr]:
    """Write a primal constraint. Its right side is the one that its shadow price refers to."""
    if not isinstance(block.constraint, Inequality | Equality):
        return relations(write, block.constraint)
    turn = block.sources[0].direction > 0
    return entrywise_relations(*_comparison(write, block.constraint, turn))


def _comparison(
    write: Transcriber, constraint: Inequality | Equality, turn: bool
) -> tuple[str, list[Expr]]:
    """Return the sign and the two sides. With `turn`, a ≤ b is written b ≥ a."""
    sign = "=" if isinstance(constraint, Equality) else "≥" if turn else "≤"
    args = constraint.args[::-1] if turn else constraint.args
    return sign, [write.broadcast(arg, constraint.shape) for arg in args]


def semidefinite(matrix: Expr) -> Expr:
    """Write matrix ⪰ 0, with its negative terms moved to the other side."""
    terms, zero = sy.terms(matrix), sy.zeros(matrix.shape)
    above = sy.add(zero, *(term for term in terms if sy.factors(term)[0] > 0))
    below = sy.add(zero, *(sy.scale(-1, term) for term in terms if sy.factors(term)[0] < 0))
    turn = _complexity(below) > _complexity(above)
    return relation("⪯", below, above) if turn else relation("⪰", above, below)


def _complexity(side: Expr) -> int:
    """Rank a side: 0 for data, 1 for a variable alone, and 2 for anything more."""
    symbols = (node.data for node in walk(side) if node.op is Op.SYMBOL)
    varies = any(
        isinstance(next(iter(each.members.values()), None), cp.Variable) for each in symbols
    )
    return varies + (varies and side.op is not Op.SYMBOL)


def joined_relations(write: Transcriber, constraints: Sequence[cp.Constraint]) -> list[Expr]:
    """Write the constraints, joining a lower and an upper bound into one: 0 ≤ α ≤ C."""
    lines = [_normalize_signs(line) for each in constraints for line in dual_relations(write, each)]
    bounds: dict[str, dict[Expr, int]] = {"≥": {}, "≤": {}}
    for place, line in enumerate(lines):
        if line.op is Op.RELATION and line.data in bounds and not _complexity(line.args[1]):
            bounds[line.data].setdefault(line.args[0], place)
    found = dict(enumerate(lines))
    for middle in (each for each in bounds["≥"] if each in bounds["≤"] and _complexity(each)):
        low, high = bounds["≥"][middle], bounds["≤"][middle]
        found[min(low, high)] = relation("≤", lines[low].args[1], middle, lines[high].args[1])
        del found[max(low, high)]
    return list(found.values())


def _normalize_signs(line: Expr) -> Expr:
    """Rewrite 0 ≤ x + c as x + c ≥ 0, and c − x ≥ 0 as x ≤ c."""
    if line.op is not Op.RELATION or line.data not in _TURNED:
        return line
    if sy.is_zero(line.args[0]) and not sy.is_zero(line.args[1]):
        line = relation(_TURNED[line.data], *line.args[::-1])
    left, right = line.args
    varying = [term for term in sy.terms(left) if _complexity(term)]
    if not sy.is_zero(right) or not varying or any(sy.factors(t)[0] > 0 for t in varying):
        return line
    data = sy.add(right, *(term for term in sy.terms(left) if not _complexity(term)))
    return relation(_TURNED[line.data], sy.scale(-1, sy.add(*varying)), data)


def dual_relations(write: Transcriber, constraint: cp.Constraint) -> list[Expr]:
    """Write a constraint as `relations` does, but never split one between Hermitian matrices."""
    left, *rest = map(write, constraint.args)
    is_matrix = len(left.shape) == 2 and min(left.shape) > 1
    whole = is_matrix and all(map(sy.is_hermitian, rest)) and sy.hermitian_part(left) == left
    return relations(write, constraint, whole)


def ranges(write: Transcriber, *roots: cp.Expression) -> list[Expr]:
    """Return u ∈ range(P) for each form uᵀP†u, which is finite only there."""
    forms = (node for node in nodes(*roots) if isinstance(node, PseudoInverseForm))
    return [relation("range", *(sy.content(write(arg))[1] for arg in form.args)) for form in forms]
