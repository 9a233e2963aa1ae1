"""Treating some variables as data, while an inner problem is dualized in the others.

The variables that are held fixed are called outer. Each is replaced by a stand-in, which is a CVXPY
parameter, and `restore_outer` restores them in the result.
"""

from collections.abc import Callable, Iterable
from typing import Any

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.counterpart import Counterpart, is_auxiliary
from duality.model.internals import given_name, nonneg_wrap, same_constraint, with_args
from duality.model.names import fresh_names, names_in
from duality.model.private_copy import INLINED
from duality.model.trees import Substitution, is_linear_atom, nodes
from duality.model.walk import Walk
from duality.runtime.errors import InputError


class StandIn(cp.Parameter):  # type: ignore[misc]
    """A parameter in place of `outer`: an outer variable, or a nonlinear atom of outer ones."""

    def __init__(self, outer: cp.Expression, name: str | None) -> None:
        is_hermitian = outer.ndim == 2 and outer.size > 1 and outer.is_hermitian()
        facts = {
            "symmetric": is_hermitian and outer.is_real(),
            "hermitian": is_hermitian and outer.is_complex(),
            "complex": outer.is_complex() and not is_hermitian,
            "nonneg": outer.is_nonneg() or _has_bounds_above_0(outer),
            "nonpos": outer.is_nonpos() and not outer.is_nonneg(),
        }
        super().__init__(outer.shape, name=name, **{k: bool(v) for k, v in facts.items()})
        self.outer = outer

    @property
    def signed(self) -> cp.Expression:
        """`outer`, marked nonnegative if its bounds say so. The DCP rules ignore bounds."""
        is_hidden = self.is_nonneg() and not self.outer.is_nonneg()
        return nonneg_wrap(self.outer) if is_hidden else self.outer

    def value_from(self, value_of: Callable[[cp.Expression], Array]) -> Array:
        """Return the value of `outer`, clipped to its sign: a solver gives −1e-12 for 0."""
        value = value_of(self.outer)
        if self.is_nonneg():
            return np.maximum(value, 0.0)
        return np.minimum(value, 0.0) if self.is_nonpos() else value


def _has_bounds_above_0(node: cp.Expression) -> bool:
    is_bounded = isinstance(node, cp.Variable) and node.is_real() and not node.parameters()
    return is_bounded and not node.is_nonpos() and bool(np.min(node.get_bounds()[0]) >= 0)


def stand_ins(*roots: cp.Expression) -> list[StandIn]:
    """Return the stand-ins in these trees, each once."""
    return [node for node in nodes(*roots) if type(node) is StandIn]


def is_curved_in_outer(node: cp.Expression) -> bool:
    """Check whether a stand-in is inside a nonlinear atom of the tree."""
    return any(each.args and not is_linear_atom(each) and stand_ins(each) for each in nodes(node))


def restore_outer(*roots: cp.Expression) -> Substitution:
    """Return the substitution that replaces these trees' stand-ins with what they stand for."""
    return Substitution((each, each.outer) for each in stand_ins(*roots))


def variables_of(given: Any, what: str) -> list[cp.Variable]:
    """Return one variable, or a collection of them, as a list. Errors call it `what`."""
    is_collection = isinstance(given, Iterable) and not isinstance(given, cp.Expression | str)
    variables = list(given) if is_collection else [given]
    for each in variables:
        if not isinstance(each, cp.Variable):
            kind = "an expression" if isinstance(each, cp.Expression) else type(each).__name__
            raise InputError(f"{what} takes whole variables, not {kind}")
    return variables


def with_stand_ins(
    problem: Any, outer: Iterable[cp.Variable], whole_atoms: bool = False
) -> cp.Problem:
    """Return the problem with stand-ins for the outer variables. See `StandInCopier`."""
    if not isinstance(problem, cp.Problem):
        raise InputError(f"expected a cvxpy.Problem, not {type(problem).__name__}")
    ids = {variable.id for variable in outer}
    taken = names_in(*problem.variables(), *problem.parameters(), *problem.constants())
    hold = StandInCopier(lambda variable: variable.id in ids, taken, whole_atoms)
    objective = type(problem.objective)(hold(problem.objective.expr))
    return cp.Problem(objective, [*map(hold.constraint, problem.constraints)])


class _Roles(Walk[set[bool]]):
    """Gives a tree a set that has True if it holds an outer variable, and False if an inner one."""

    def __init__(self, is_outer: Callable[[cp.Variable], bool]) -> None:
        super().__init__()
        self._is_outer = is_outer

    def visit(self, node: cp.Expression) -> set[bool]:
        if isinstance(node, (cp.Variable, Counterpart, *INLINED)):
            own = (each for each in node.variables() if not is_auxiliary(each))
            # An extremum with no variable of the user's is data, though not a constant.
            return {*map(self._is_outer, own)} or {True}
        return set().union(*map(self, node.args))


class StandInCopier(Walk[cp.Expression]):
    """Copies trees, with a stand-in for each outer variable.

    With `whole_atoms`, a nonlinear atom that holds no inner variable gets a single stand-in. New
    names avoid those that are `taken`.
    """

    def __init__(
        self, is_outer: Callable[[cp.Variable], bool], taken: set[str], whole_atoms: bool = False
    ) -> None:
        super().__init__()
        self._whole_atoms = whole_atoms
        self._letters, self._losses = fresh_names("xzs", taken), fresh_names("t", taken)
        self._roles = _Roles(is_outer)

    def constraint(self, constraint: cp.Constraint) -> cp.Constraint:
        """Return the constraint's copy, which keeps its id and its label."""
        if not any(True in self._roles(arg) for arg in constraint.args):
            return constraint
        return same_constraint(constraint, [*map(self, constraint.args)])

    def visit(self, node: cp.Expression) -> cp.Expression:
        roles, is_closed = self._roles(node), isinstance(node, (Counterpart, *INLINED))
        if True not in roles:
            return node
        if isinstance(node, cp.Variable):
            return StandIn(node, given_name(node) or next(self._letters))
        if False not in roles and (is_closed or (self._whole_atoms and not is_linear_atom(node))):
            return StandIn(node, next(self._losses))
        if is_closed:
            raise InputError(
                "an atom with constraints of its own, such as a supremum, cannot hold both inner "
                "and outer variables"
            )
        return with_args(node, [*map(self, node.args)])
