"""The two families that start from a local solve: smooth CVXPY problems, and plain functions.

That shows at best `stationary`. Only the first has formulas, with which a tree can go further.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult

from duality.conic.budget import Budget
from duality.formats.problems.imported import imported
from duality.judge.guard.evidence_check import validate_functions
from duality.judge.guard.row_comparison import Translation
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.graph.atom import GraphAtom
from duality.model.hashes import digest
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.trees import nodes
from duality.model.values import Point
from duality.paper.typeset.document import Display, Line
from duality.paper.typeset.notation import row, superscript
from duality.paper.writer import DisplayedFormulas
from duality.report.correction_table import with_corrections
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.runtime.errors import InputError, UnsupportedError
from duality.search.family import LOCAL_SOLVERS, Candidate, Family, Kept
from duality.search.guarded_report import guarded_by
from duality.search.integer.integrality import with_unit_box
from duality.search.ipopt import IPOPT
from duality.search.lagrangian_minimum import Infimum
from duality.search.smooth import local_verdict as local
from duality.search.smooth.function_multipliers import MultiplierReader, with_wrong_order
from duality.search.smooth.function_problem import FunctionProblem
from duality.search.smooth.graph_problem import GraphProblem
from duality.search.smooth.graph_verdict import check_graph, verify_graph, verify_point
from duality.search.smooth.local_minimum import local_minimum
from duality.search.smooth.multistart import random_starts
from duality.search.smooth.scipy_rows import scipy_rows, with_scipy_keys
from duality.search.smooth.smooth_atoms import why_not_differentiable, with_domains
from duality.search.smooth.smooth_problem import SmoothProblem
from duality.search.tree.family import TreeFamily
from duality.search.user_input import function_point
from duality.search.user_multipliers import GivenMultipliers, UserMultipliers

#: So many starts are tried for a local minimum of the Lagrangian.
_STARTS = 4
_GENERAL_LAGRANGIAN = row(
    "L(x,α,β)=f(x)+", superscript(row("α"), "⊤"), "g(x)+", superscript(row("β"), "⊤"), "h(x)"
)


class _LocalFamily(Family):
    """What the two families share."""

    def printed_lagrangian(self, kept: Kept) -> DisplayedFormulas:
        return DisplayedFormulas(Display((Line(_GENERAL_LAGRANGIAN),)))

    def require_solver(self, name: str) -> None:
        if name not in LOCAL_SOLVERS:
            raise UnsupportedError(
                f"{name} cannot take this problem, which needs a local solver: {self.reason}"
            )


@dataclass(eq=False)
class Smooth(_LocalFamily, TreeFamily):
    """A smooth CVXPY problem that is not convex. `smooth` gives its values and derivatives."""

    smooth: GraphProblem
    reason: str = ""
    notes: tuple[str, ...] = ()
    #: Whether its constraints are the user's own, and not their squares.
    is_as_written: bool = True
    _doubts = (local.NO_BOUND,)

    @property
    def has_tree_dual(self) -> bool:
        return self.is_as_written

    @classmethod
    def recognize(cls, candidate: Candidate) -> Family | None:
        model, error = candidate.model, candidate.why_not_convex
        whole = with_domains(model := with_unit_box(model))
        if why_not_differentiable(model):
            return None
        try:
            smooth = GraphProblem(whole)
        except UnsupportedError:
            return None
        added = ", ".join(dict.fromkeys(b.label for b in whole.blocks[len(model.blocks) :]))
        note = f"CVXPY defines x³ for x ≥ 0 only, and so on. That adds these constraints: {added}."
        reason = f"{error}, and it is not quadratic"
        if any(isinstance(node, GraphAtom) for node in nodes(*model.roots)):
            reason = "the problem was not found to be convex or quadratic"
        return cls(whole, candidate.problem, smooth, reason, (note,) if added else ())

    @property
    def translation(self) -> Translation:
        return Translation(self.model, smooth=self.smooth)

    def _verify(self, budget: Budget) -> Report:
        return verify_graph(self.smooth, self._starts(), budget)

    def _verify_from(self, start: Point, budget: Budget) -> Report:
        return verify_point(self.smooth, self.smooth.layout.flat(start), budget)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        x, given = self._flat_point(point, multipliers)
        report = check_graph(self.smooth, x, given, budget)
        given = given if self.smooth.is_dense else None
        return with_wrong_multipliers(report, self.smooth, x, given, multipliers, budget), x

    def lagrangian_infimum(self, multipliers: UserMultipliers, kept: Kept) -> Infimum:
        found = TreeFamily.lagrangian_infimum(self, multipliers, kept)
        if found.is_global or self.smooth.is_integer.any():
            return found
        weights = self._weights_within_attributes(multipliers)
        found = local_minimum(self.smooth, weights, [*islice(self._starts(), _STARTS)])
        is_found = found.point is not None
        return found._replace(point=self.smooth.layout.values(found.point)) if is_found else found

    def _starts(self) -> Iterator[Array]:
        """Return the variables' values, if all have one. Else any start, and random ones."""
        smooth, originals = self.smooth, self.model.originals
        if all(own.value is not None for own, _ in originals):
            values = {twin.id: np.asarray(own.value, float) for own, twin in originals}
            smooth.start = smooth.layout.flat(values)
            smooth.evaluate(smooth.start)
            return iter([smooth.start])
        hint = imported(self.problem).start
        if hint is not None:
            hint = np.pad(hint, (0, smooth.graph.inputs - len(hint)), constant_values=np.nan)
        return random_starts(smooth, hint)


@dataclass(eq=False)
class PlainFunctions(_LocalFamily):
    """A problem that is given as Python functions."""

    problem: NonlinearProblem
    reason = "the problem is given as plain functions"

    @classmethod
    def recognize(cls, candidate: Candidate) -> Family | None:
        return cls(candidate.problem) if isinstance(candidate.problem, NonlinearProblem) else None

    def require_solver(self, name: str) -> None:
        if name == IPOPT:
            raise UnsupportedError(f"{IPOPT} needs formulas, and {self.reason}; use SLSQP")
        super().require_solver(name)

    def _guard(self, report: Report, budget: Budget) -> Report:
        x = report.point["x"].ravel()
        smooth = FunctionProblem(self.problem, x)
        report = guarded_by(
            report, lambda _: validate_functions(self.problem, smooth, smooth.is_equality, x)
        )
        return with_scipy_keys(report, scipy_rows(self.problem, smooth.layout))

    def _verify(self, budget: Budget) -> Report:
        local.require_few_variables(self.problem.start.size)
        start = self.problem.start.flatten()
        return local.verify_locally(FunctionProblem(self.problem), [start], budget)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        local.require_few_variables(self.problem.start.size)
        x = self._point(point)
        smooth = FunctionProblem(self.problem, x)
        reader = MultiplierReader(self.problem, smooth.layout)
        if multipliers is not None:
            readings = reader.readings(multipliers)
        else:
            readings = reader.of_result(point) if isinstance(point, OptimizeResult) else []
        given = readings[0].values if readings else None
        report = local.check_locally(smooth, x, given, budget)
        if readings and report.verdict is Verdict.INCONCLUSIVE:
            report = with_wrong_order(report, smooth, x, readings, budget.tol)
        return report, x

    def _point(self, point: Any) -> Array:
        """Return the point as a flat vector. It may be the result of SciPy's `minimize`."""
        if not isinstance(point, OptimizeResult):
            return function_point(self.problem, point)
        x, start = np.asarray(point.get("x")), self.problem.start
        return function_point(self.problem, x.reshape(start.shape) if x.size == start.size else x)

    def lagrangian_value(self, point: Any, multipliers: UserMultipliers, kept: Kept) -> float:
        x = self._point(point)
        smooth = FunctionProblem(self.problem, x)
        return float(np.append(1, self.weights(multipliers, smooth)) @ smooth.evaluate(x))

    def lagrangian_infimum(self, multipliers: UserMultipliers, kept: Kept) -> Infimum:
        smooth, start = FunctionProblem(self.problem), self.problem.start.flatten()
        return local_minimum(smooth, self.weights(multipliers, smooth), [start])

    def _row_weights(self, multipliers: UserMultipliers, kept: Kept) -> Array:
        return self.weights(multipliers, FunctionProblem(self.problem))

    def _lagrangian_rows(self, point: Array, kept: Kept) -> tuple[NamedPoint, Array]:
        smooth = FunctionProblem(self.problem)
        return smooth.layout.point(point), smooth.evaluate(point)[1:]

    def weights(self, multipliers: UserMultipliers, smooth: FunctionProblem) -> Array:
        """Return the user's multipliers as one vector, with 0 for any that is not given."""
        reader = MultiplierReader(self.problem, smooth.layout)
        if isinstance(multipliers, OptimizeResult):
            readings = reader.of_result(multipliers)
        else:
            readings = reader.readings(GivenMultipliers(multipliers))
        if not readings:
            raise InputError("the result holds no multipliers; those of SLSQP and trust-constr do")
        return np.nan_to_num(readings[0].values)

    def data_hash(self) -> str:
        """Return a hash of the start, and of what the functions return there."""
        start = self.problem.start
        try:
            return digest([start, FunctionProblem(self.problem).evaluate(start.ravel())])
        except InputError:
            return digest([start])


def with_wrong_multipliers(
    report: Report,
    smooth: SmoothProblem,
    x: Array,
    given: Array | None,
    multipliers: GivenMultipliers | None,
    budget: Budget,
) -> Report:
    """Return the report on a given point, with a table of any given multipliers that are wrong."""
    if given is None or multipliers is None or report.verdict is not Verdict.INCONCLUSIVE:
        return report
    wrong = local.wrong_rows(smooth, x, given, budget.tol)
    return with_corrections(report, wrong, smooth.sense, multipliers.are_prices)
