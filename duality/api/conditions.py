"""`kkt`: a convex problem's optimality conditions, as a model that an outer problem may use."""

import math
from collections.abc import Iterable, Iterator
from numbers import Real

import cvxpy as cp

from duality.analysis.bilevel.big_m import BigM, Complementary
from duality.derive.constraint_multiplier import multiplier_in
from duality.derive.raw_dual import RawDual, derive
from duality.derive.variable_names import name_dual_variables
from duality.formats.problems.other_tools import as_problem
from duality.model import algebra as al
from duality.model.epigraph_form import to_epigraph_form
from duality.model.internals import Equality, Inequality, constraint_with_args
from duality.model.names import fresh_names, names_in
from duality.model.outer_variables import stand_ins, variables_of, with_stand_ins
from duality.model.standard_form import Block
from duality.model.trees import Substitution, variables_in
from duality.paper.writer import expression_text
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.global_state import gc_paused
from duality.search.user_input import inner_model


@gc_paused()
def kkt(problem: cp.Problem, *, outer: cp.Variable | Iterable[cp.Variable] = ()) -> "Conditions":
    """Write the KKT conditions of a convex problem as CVXPY constraints, as for a bilevel problem.

    Parameters
    ----------
    problem
        The convex problem, such as a follower's. It is not changed.
    outer
        Variables to treat as data, such as the leader's.

    Returns
    -------
    Conditions
        The conditions, in the problem's own variables and new multipliers.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x, y = cp.Variable(), cp.Variable()
    >>> follower = duality.kkt(cp.Problem(cp.Minimize(y), [y >= x]), outer=[x])
    >>> leader = cp.Problem(cp.Maximize(y), [x <= 2, *follower.with_binaries(10)])
    >>> print(round(leader.solve(solver="HIGHS"), 6))
    2.0
    """
    follower = with_stand_ins(as_problem(problem), variables_of(outer, "outer"))
    inner_model(follower)
    raw = derive(inner_model(to_epigraph_form(follower, keep_squares=True)))
    if not all(term.conjugate.tangents for term in raw.terms):
        raw = derive(inner_model(to_epigraph_form(follower, keep_squares=False)))
    name_dual_variables(raw, raw.program())
    return Conditions(follower, raw)


class Conditions:
    """The KKT conditions as CVXPY objects. `kkt` makes them.

    Attributes
    ----------
    constraints : list of Constraint
        Stationarity, and primal and dual feasibility.
    complementarity : list of tuple
        The pairs (multiplier, slack) whose inner product must be 0 as well.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> y = cp.Variable()
    >>> conditions = duality.kkt(cp.Problem(cp.Minimize(y), [y >= 1]))
    >>> len(conditions.constraints), len(conditions.complementarity)
    (3, 1)
    """

    def __init__(self, follower: cp.Problem, raw: RawDual) -> None:
        self._follower, self._raw, model = follower, raw, raw.model
        users = [(twin, own) for own, twin in model.originals]
        self._restore = Substitution([*users, *((s, s.outer) for s in stand_ins(*model.roots))])
        tangents = (pair for term in raw.terms for pair in term.conjugate.tangents)
        gradient = Substitution(tangents, al.rebuild)
        self.constraints = [
            self._labelled(
                al.tidy(gradient(e.residual)) == 0, f"stationarity in {expression_text(e.target)}"
            )
            for e in raw.equations
        ]
        self._pairs: list[Complementary] = []
        for block, multiplier in zip(model.blocks, raw.multipliers, strict=True):
            label = f"the follower's {block.label}"
            self.constraints.append(self._labelled(block.constraint, label))
            if not variables_in(*block.sides):
                self.constraints += [part == 0 for part in multiplier.parts]
            elif multiplier.cone is not None:
                self.constraints.append(self._labelled(multiplier.cone, f"multiplier of {label}"))
                slack = self._restore(_joined(_slacks(block)))
                self._pairs.append(Complementary(_joined(multiplier.parts), slack, label))
        self.complementarity = [(pair.multiplier, pair.slack) for pair in self._pairs]

    def _labelled(self, constraint: cp.Constraint, label: str) -> cp.Constraint:
        args = [*map(self._restore, constraint.args)]
        return constraint_with_args(constraint, args).set_label(label)

    def multiplier(
        self, constraint: cp.Constraint | int | str
    ) -> cp.Expression | list[cp.Expression]:
        """Return a constraint's multiplier, which may be used in an outer problem.

        Parameters
        ----------
        constraint
            The constraint, its position or its label.

        Returns
        -------
        Expression or list of Expression
            A cone with several arguments has a list.
        """
        return multiplier_in(self._raw, constraint)

    def with_binaries(self, bound: float) -> list[cp.Constraint]:
        """Write all the conditions of an LP or a QP as mixed-integer linear constraints.

        Parameters
        ----------
        bound
            The big M. It must exceed every multiplier and slack at the optimum. `verify` gives a
            verdict only if it shows that the bound cuts off no better point.

        Returns
        -------
        list of Constraint
            With a boolean variable for each complementary pair.
        """
        if not isinstance(bound, Real) or not 0 < bound < math.inf:
            raise InputError(f"the bound must be a positive number, not {bound!r}")
        for each in self.constraints:
            if not isinstance(each, Inequality | Equality):
                raise UnsupportedError(
                    f"with_binaries takes an LP or a QP, and {each.label} is a cone"
                )
            if not each.expr.is_affine():
                raise UnsupportedError(
                    f"with_binaries needs linear conditions, and {each.label} holds "
                    f"{expression_text(each.expr)}"
                )
        taken = names_in(*(arg for each in self.constraints for arg in each.args))
        limit = cp.Constant(float(bound), name=next(fresh_names("M", taken)))
        form = BigM(self._follower, self._pairs, limit)
        return form.constraints(self.constraints, fresh_names((), taken, "z"))


def _slacks(block: Block) -> Iterator[cp.Expression]:
    return (al.tidy(al.scale(-block.sign, side)) for side in block.sides)


def _joined(parts: Iterable[cp.Expression]) -> cp.Expression:
    """Return the one argument of a cone, or all of them as a vector."""
    first, *rest = parts
    return cp.hstack([*map(al.flat, (first, *rest))]) if rest else first
