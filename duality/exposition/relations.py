"""Constraints as the relations that are printed."""

from collections.abc import Iterator, Sequence

import cvxpy as cp

from duality.derive.rules.closed_forms import PseudoInverseForm
from duality.exposition.transcription import Transcriber
from duality.model import algebra as al
from duality.model.internals import Equality, Inequality, Wrap
from duality.model.trees import nodes, structure
from duality.render.notation import symbol
from duality.symbolic import algebra as sy
from duality.symbolic.reductions import along, entrywise_relations, norm, relation
from duality.symbolic.tree import Expr, Op, walk

_EXPONENTIAL = "the exponential cone, the closure of the (x, y, z) with y > 0 and y exp(x/y) ≤ z"


def relations(write: Transcriber, constraint: cp.Constraint, whole: bool = False) -> list[Expr]:
    """The constraint as one relation or, unless `whole`, as one for each row where that is clearer.

    Its busier side comes first.
    """
    args = constraint.args
    if isinstance(constraint, cp.PSD):
        return [_semidefinite(write(constraint.expr))]
    if isinstance(constraint, Inequality | Equality):
        # CVXPY stores a >= b as b <= a.
        is_turned = isinstance(constraint, Inequality) and _weight(args[1]) > _weight(args[0])
        sign = "=" if isinstance(constraint, Equality) else "≥" if is_turned else "≤"
        sides = [write.broadcast(a, constraint.shape) for a in (args[::-1] if is_turned else args)]
        return [relation(sign, *sides)] if whole else entrywise_relations(sign, sides)
    if isinstance(constraint, cp.SOC):
        bound, z = write(args[0]), write(args[1])
        size = along(constraint.axis, lambda x: norm(x, 2), z) if args[1].ndim > 1 else norm(z, 2)
        return entrywise_relations("≤", [size, bound])
    if isinstance(constraint, cp.ExpCone):
        cone = write.glossary.operator("exponential", _EXPONENTIAL, symbol("K_exp"))
    else:
        shares = ", ".join(f"{each:.6g}" for each in constraint.alpha.value.ravel(order="F"))
        meaning = f"the power cone, with the exponents {shares}"
        cone = write.glossary.operator(meaning, meaning, symbol("K_pow"))
    return [relation(cone, *map(write, args))]


def _weight(side: cp.Expression) -> int:
    if side.is_constant():
        return 0
    varying = [core for _, core in al.terms(side) if core is not None and not core.is_constant()]
    return 1 + any(core.args and not isinstance(core, Wrap) for core in varying)


def _semidefinite(matrix: Expr) -> Expr:
    terms, zero = sy.terms(matrix), sy.zeros(matrix.shape)
    above = sy.add(zero, *(term for term in terms if sy.factors(term)[0] > 0))
    below = sy.add(zero, *(sy.scale(-1, term) for term in terms if sy.factors(term)[0] < 0))
    is_turned = _busyness(below) > _busyness(above)
    return relation("⪯", below, above) if is_turned else relation("⪰", above, below)


def _busyness(side: Expr) -> int:
    """0 for data, 1 for a variable alone, and 2 for more."""
    symbols = (node.data for node in walk(side) if node.op is Op.SYMBOL)
    varies = any(isinstance(next(iter(each.members.values())), cp.Variable) for each in symbols)
    return varies + (varies and side.op is not Op.SYMBOL)


def chained(write: Transcriber, constraints: Sequence[cp.Constraint]) -> Iterator[Expr]:
    """The relations of some constraints, where two bounds share one: 0 ≤ α ≤ C."""
    waiting = list(constraints)[::-1]
    while waiting:
        first = waiting.pop()
        if waiting and _make_a_chain(first, waiting[-1]):
            sides = [*first.args, waiting.pop().args[1]]
            yield from entrywise_relations("≤", [write.broadcast(s, first.shape) for s in sides])
        else:
            is_self_adjoint = all(sy.is_hermitian(write(arg)) for arg in first.args[1:])
            yield from relations(
                write, first, whole=is_self_adjoint and _is_symmetric(write, first)
            )


def _is_symmetric(write: Transcriber, constraint: cp.Constraint) -> bool:
    left = write(constraint.args[0])
    return len(left.shape) == 2 and min(left.shape) > 1 and sy.hermitian_part(left) == left


def _make_a_chain(first: cp.Constraint, second: cp.Constraint) -> bool:
    return (
        isinstance(first, Inequality)
        and isinstance(second, Inequality)
        and first.shape == second.shape
        and first.args[0].is_constant()
        and structure(first.args[1]) == structure(second.args[0])
    )


def ranges(write: Transcriber, *roots: cp.Expression) -> list[Expr]:
    """Where the forms with a pseudoinverse are finite."""
    forms = (node for node in nodes(*roots) if isinstance(node, PseudoInverseForm))
    return [relation("range", *(sy.content(write(arg))[1] for arg in form.args)) for form in forms]
