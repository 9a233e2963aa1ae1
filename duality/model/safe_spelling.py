"""Equivalent expressions for the atoms that CVXPY compiles wrongly, or not at all.

Whatever goes to CVXPY's compiler passes through here: the problems that we solve, and the duals and
robust counterparts that users solve. Each rule's docstring states the fault that it avoids, and
tests/model/test_respelling.py reproduces it.
"""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import cvxpy as cp

from duality.model import algebra as al
from duality.model.internals import (
    WRAPS,
    Rewriter,
    same_constraint,
    with_args,
    with_true_shape,
    without_keepdims,
)
from duality.model.trees import is_linear_atom, variables_in
from duality.model.walk import are_same

Goal: TypeAlias = cp.Minimize | cp.Maximize


class Respelling(Rewriter):
    """Rewrites trees so that they are safe to compile. A safe tree is returned unchanged."""

    def __init__(self) -> None:
        super().__init__(_respelled)

    def constraint(self, constraint: cp.Constraint) -> cp.Constraint:
        """Return the rewritten constraint. A solve gives both the same `dual_value`."""
        args = [*map(self, constraint.args)]
        if are_same(args, constraint.args):
            return constraint
        twin = same_constraint(constraint, args)
        twin.dual_variables = constraint.dual_variables
        return twin

    def problem(
        self, goal: Goal, rows: Iterable[cp.Constraint]
    ) -> tuple[Goal, list[cp.Constraint]]:
        """Return the rewritten objective and constraints."""
        expression, rows = self(goal.expr), [*map(self.constraint, rows)]
        # CVXPY splits complex expressions, and cannot read back a variable that this has dropped.
        variables = variables_in(expression, *(arg for each in rows for arg in each.args))
        if any(each.is_complex() for each in variables):
            parts = [cp.sum(cp.imag(v) if v.is_imag() else al.real(v)) for v in variables]
            expression = expression + 0 * cp.sum(cp.hstack(parts))
        return (goal if expression is goal.expr else type(goal)(expression)), rows


def _respelled(atom: cp.Expression) -> cp.Expression:
    if getattr(atom, "keepdims", False) and not is_linear_atom(atom):
        # CVXPY loses `keepdims` when it copies some norms, and other atoms' cones ignore it.
        return cp.reshape(_respelled(without_keepdims(atom)), atom.shape, order="F")
    rule = _RULES.get(type(atom))
    return with_true_shape(atom) if rule is None else rule(atom)


def _broadcast(atom: cp.Expression) -> cp.Expression:
    """CVXPY's conic form of a relative entropy broadcasts only scalars."""
    if all(arg.shape == atom.shape for arg in atom.args):
        return atom
    return with_args(atom, [al.fit(arg, atom.shape) for arg in atom.args])


def _quad_over_lin(atom: cp.Expression) -> cp.Expression:
    """CVXPY splits a complex argument only if it is a vector, or a matrix with no axis."""
    z, y = atom.args
    if not z.is_complex():
        return atom
    return with_args(atom, [cp.real(z), y]) + with_args(atom, [cp.imag(z), y])


def _sum_largest(atom: cp.Expression) -> cp.Expression:
    """Asked for more entries than there are, CVXPY's cones are unbounded below."""
    (z,) = atom.args
    return cp.sum(z, axis=atom.axis) if atom.k * atom.size > z.size else atom


def _as_real(matrix: cp.Expression) -> cp.Expression:
    """Return [[Re Z, −Im Z], [Im Z, Re Z]], which has each eigenvalue of a Hermitian Z twice."""
    real, imaginary = cp.real(matrix), cp.imag(matrix)
    halves, last = ([real, -imaginary], [imaginary, real]), matrix.ndim - 1
    return cp.concatenate([cp.concatenate(half, axis=last) for half in halves], axis=last - 1)


def _tr_inv(atom: cp.Expression) -> cp.Expression:
    """CVXPY has no conic form for a complex matrix, and that for a real one has shape 1 × 1."""
    (z,) = atom.args
    return cp.sum(cp.tr_inv(_as_real(z))) / 2 if z.is_complex() else cp.sum(atom)


def _lambda_max(atom: cp.Expression) -> cp.Expression:
    """CVXPY splits a complex matrix, but not a batch of them."""
    (z,) = atom.args
    return cp.lambda_max(_as_real(z)) if z.is_complex() and z.ndim > 2 else atom


def _lambda_sum_largest(atom: cp.Expression) -> cp.Expression:
    """The fault is that of `_sum_largest`. The atom is kept, since it forces symmetry."""
    (z,) = atom.args
    return cp.lambda_sum_largest(z, z.shape[-1]) if atom.k > z.shape[-1] else atom


def _wrap(atom: cp.Expression) -> cp.Expression:
    """CVXPY splits no complex wrap but `hermitian_wrap`, and that only with a real part."""
    (z,) = atom.args
    if z.is_imag() and not z.is_constant() and isinstance(atom, cp.hermitian_wrap):
        return cp.hermitian_wrap(z + 0 * cp.imag(z))
    if not z.is_complex() or z.is_constant() or isinstance(atom, cp.hermitian_wrap):
        return atom
    return cp.hermitian_wrap(z) if atom.is_psd() or atom.is_nsd() else z


_RULES: dict[type, Callable[[cp.Expression], cp.Expression]] = {
    cp.kl_div: _broadcast,
    cp.rel_entr: _broadcast,
    cp.quad_over_lin: _quad_over_lin,
    cp.sum_largest: _sum_largest,
    cp.tr_inv: _tr_inv,
    cp.lambda_max: _lambda_max,
    cp.lambda_sum_largest: _lambda_sum_largest,
    # CVXPY's conic form of dotsort is a vector of one entry.
    cp.dotsort: cp.sum,
    **dict.fromkeys(WRAPS, _wrap),
}
