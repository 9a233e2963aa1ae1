"""Trying the author's dual at other values of the Parameters that it shares with the problem."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.analysis.authors_dual.form_comparison import Finding, FormComparison, checked
from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.derive.derivation import derive_dual
from duality.judge.counterexamples import counterexample, dual_evidence, optima_agree
from duality.judge.evidence import Evidence
from duality.judge.verdict import Verdict, decide
from duality.model.arrays import Array
from duality.model.build import build_with
from duality.model.internals import given_name
from duality.model.private_copy import Copier
from duality.model.standard_form import Model
from duality.model.values import Point, Values, dense, parameter_value
from duality.paper.typeset.document import figure
from duality.runtime.errors import DualityError
from duality.runtime.messages import abridged, counted, listed

#: In each trial, a parameter is about this many times its own value, or the inverse of that.
_FACTORS = (0.4, 3.0, 0.003, 200.0)


class Trials:
    """The problem and the author's dual, solved again at other values of their parameters."""

    def __init__(self, problem: cp.Problem, dual: cp.Problem, budget: Budget) -> None:
        self._problems, self._budget = (problem, dual), budget
        # A parameter that only the dual has may stand for a function of the others, such as 1/λ.
        known = {each.id for each in problem.parameters()}
        is_shared = all(each.id in known for each in dual.parameters())
        self._parameters = dual.parameters() if is_shared else []

    def finding(self) -> Finding | None:
        """Return what the trials show, if there are parameters to vary."""
        if not self._parameters:
            return None
        count = 0
        for values in other_values(self._parameters):
            self._budget.deadline.check()
            # The values may leave the range in which the two are convex.
            with suppress(DualityError):
                primal, own = (build_with(p, Copier(True, given=values)) for p in self._problems)
                first, second = self._estimate(primal), self._estimate(own)
                if np.isclose(first, second, rtol=self._budget.tol, atol=0.0):
                    count += bool(np.isfinite(first))
                    continue
                right, theirs = checked(primal, self._budget), checked(own, self._budget)
                if decide(right).verdict is Verdict.VERIFIED:
                    if claim := counterexample(theirs, dual_evidence(right)):
                        return Finding(
                            self._fault(values, primal, own, right, theirs), False, claim
                        )
                    count += optima_agree(theirs, dual_evidence(right))
        names = listed(self._name(each) for each in self._parameters)
        if not count:
            return Finding(
                f"no other value of {names} that was tried gave optima to compare.", None
            )
        others = counted(count, "other value")
        return Finding(f"the optimal values also agree at {others} of {names}.", count > 1 or None)

    def _estimate(self, model: Model) -> float:
        """Return the optimum by one unchecked solve, or NaN."""
        side, budget = Side("trial", model.problem()), replace(self._budget, solver=None, runs=[])
        point = next(budget.points(side, model.variables, tries=1), None)
        return np.nan if point is None else float(Values(point)(model.objective))

    def _fault(
        self, values: Point, primal: Model, own: Model, right: Evidence, theirs: Evidence
    ) -> str:
        bound = theirs.upper or theirs.lower
        assert right.upper is not None and bound is not None
        where = abridged([self._setting(each, values[each.id]) for each in self._parameters], 4)
        fault = FormComparison(derive_dual(primal), own, self._budget).fault()
        is_known = decide(theirs).verdict is not Verdict.INCONCLUSIVE
        value = f"its value is {figure(own.sense * bound.value)}" if is_known else "it misses"
        return (
            f"{fault or 'your dual is wrong for other values of the parameters'}. The optimal "
            f"values agree on these data; but with {where}, {value}"
            f"{', against' * is_known} the optimum {figure(primal.sense * right.upper.value)}."
        )

    def _name(self, parameter: cp.Parameter) -> str:
        return given_name(parameter) or "an unnamed parameter"

    def _setting(self, parameter: cp.Parameter, value: Array) -> str:
        entries = abridged([f"{each:g}" for each in np.ravel(value)[:6]], 6, value.size)
        return f"{self._name(parameter)} at {f'[{entries}]' if value.ndim else entries}"


def other_values(parameters: Sequence[cp.Parameter]) -> Iterator[Point]:
    """Seeded values by id. Each keeps its parameter's attributes, signs, zeros and symmetry."""
    random = np.random.default_rng(0)
    for factor in _FACTORS if parameters else ():
        # The first parameter meets every factor, and the others move with it or against it.
        powers = [1, *random.choice([-1, 1], len(parameters) - 1)]
        yield {
            each.id: _varied(each, factor**power, random)
            for each, power in zip(parameters, powers, strict=True)
        }


def _varied(parameter: cp.Parameter, factor: float, random: np.random.Generator) -> Array:
    value = dense(parameter_value(parameter))
    if value.size > 1 and np.all(np.abs(value) == 1):
        return value  # These are labels, and a right dual may use that their squares are 1.
    if not value.any():
        value = value + (-1 if parameter.is_nonpos() else 1)
    if value.ndim == 2 and np.array_equal(value, value.conj().T):
        # DVD is as definite as V.
        diagonal = random.uniform(0.7, 1.4, len(value))
        moved = factor * value * np.outer(diagonal, diagonal)
    else:
        moved = factor * value * random.uniform(0.5, 1.5, value.shape)
    return _allowed(
        parameter,
        moved if moved.ndim or np.iscomplexobj(moved) else np.array(float(f"{moved:.3g}")),
    )


def _allowed(parameter: cp.Parameter, value: Array) -> Array:
    """Return the value moved into the parameter's range; or the parameter's own, if that fails."""
    own = dense(parameter_value(parameter))
    attributes = parameter.attributes
    if attributes["integer"] or attributes["boolean"]:
        value = np.round(value)
        value = np.clip(value, 0, 1) if attributes["boolean"] else value
    if attributes["bounds"] is not None:
        low, high = parameter.bounds
        if isinstance(low, cp.Expression) or isinstance(high, cp.Expression):
            return own
        value = np.clip(value, dense(low), dense(high))
    is_sparse = attributes["diag"] or parameter.sparse_idx is not None
    if (is_sparse and not own.any()) or (attributes["imag"] and np.real(value).any()):
        return own
    return own if (attributes["pos"] or attributes["neg"]) and not value.all() else value
