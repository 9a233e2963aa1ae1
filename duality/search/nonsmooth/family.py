"""The family whose only method is the tree. It has no multipliers, and so no KKT conditions."""

from dataclasses import dataclass
from math import nan
from typing import Any

from duality.conic.budget import Budget
from duality.judge.checks import Check
from duality.judge.claims import (
    Nearness,
    claim_of,
    nearness_from_neighbour,
    nearness_from_residuals,
    nearness_from_rows,
)
from duality.judge.evidence import Evidence
from duality.judge.points import PrimalPoint, scale_of
from duality.judge.proof.translation.factorable import factorable_program
from duality.model.values import Point
from duality.paper.typeset.document import figure
from duality.report.from_evidence import build_report
from duality.report.report import Report
from duality.report.tables import point_section
from duality.runtime.errors import InputError, NotConvexError, UnsupportedError
from duality.search.family import Candidate, Family
from duality.search.integer.integrality import (
    fix_integers,
    fractionality,
    round_integers,
    with_unit_box,
)
from duality.search.primal_dual.given_point import given_summary, with_auxiliaries
from duality.search.primal_dual.outcome_report import named_point
from duality.search.smooth.smooth_atoms import why_not_differentiable
from duality.search.tree.branch_and_bound import Goal
from duality.search.tree.family import MAX_VARIABLES, TreeFamily
from duality.search.tree.prover import TreeProver
from duality.search.user_input import read_point
from duality.search.user_multipliers import GivenMultipliers


@dataclass(eq=False)
class Nonsmooth(TreeFamily):
    """A problem that is neither convex nor smooth, and is small enough for a tree of boxes."""

    reason: str = ""

    @classmethod
    def recognize(cls, candidate: Candidate) -> Family:
        """Refuse a problem that not even the tree can take."""
        model, error = with_unit_box(candidate.model), candidate.why_not_convex
        why = why_not_differentiable(model) or "it has no expression graph"
        family = cls(model, candidate.problem, f"{error}, and {why}")
        if family._translated is not None:
            return family
        nor = (
            f"a global search takes at most {MAX_VARIABLES} variables and a few thousand operations"
        )
        if sum(variable.size for variable in model.variables) <= MAX_VARIABLES:
            try:
                factorable_program(candidate.problem)
            except UnsupportedError as refusal:
                nor = str(refusal).replace("no proof can be made", "nor can it be solved globally")
        if model.integers:
            raise UnsupportedError(f"the problem has integer variables, and {why}; {nor}")
        template = f"{error.template}; nor can it be solved locally, since {why}; "
        raise NotConvexError(template + nor.replace("{", "{{").replace("}", "}}"), error.expression)

    def require_solver(self, name: str) -> None:
        raise UnsupportedError(f"{self.reason}, so {name} cannot take it; name no solver")

    def _verify(self, budget: Budget) -> Report:
        return self._report(Evidence(tol=budget.tol), None, "no feasible point was found.")

    def _verify_from(self, start: Point, budget: Budget) -> Report:
        point = self._measured(with_auxiliaries(self.model, start, budget))
        if not point.bound() or (upper := PrimalPoint(self.model, point.point).bound()) is None:
            return self._verify(budget)
        checks = {"primal_feasibility": Check(point.error, budget.tol)}
        evidence = Evidence(
            tol=budget.tol, scale=scale_of(point, point.value), checks=checks, upper=upper
        )
        return self._report(evidence, point, self._feasible(point))

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        if multipliers is not None:
            raise InputError(f"{self.reason}, so multipliers show nothing and cannot be given")
        values, tol = (
            with_auxiliaries(self.model, read_point(self.model, point), budget),
            budget.tol,
        )
        given, off = self._measured(values), fractionality(self.model, values)
        fault = f"an entry is {off:.3g} from a whole number" if off > tol else ""
        near = Nearness(False, off) if fault else self._nearness(given, budget)
        checks = {"primal_feasibility": Check(near.distance, tol)}
        checks |= {"integrality": Check(off, tol)} if self.model.integers else {}
        scale, claim = (
            scale_of(given, given.value),
            claim_of(PrimalPoint(self.model, given.point), near),
        )
        evidence = Evidence(tol=tol, scale=scale, checks=checks, claim=claim)
        summary = given_summary(evidence, given, fault) or self._feasible(given)
        return self._report(evidence, given, summary), [values[v.id] for v in self.model.variables]

    def _measured(self, point: Point) -> PrimalPoint:
        """Return the point with its integers rounded and then fixed."""
        point = round_integers(self.model, point)
        return PrimalPoint(fix_integers(self.model, point), point)

    def _nearness(self, given: PrimalPoint, budget: Budget) -> Nearness:
        if near := nearness_from_rows(given, budget.tol):
            return near
        assert self._translated is not None
        prover = TreeProver(self.problem, self._translated, Goal(budget.deadline, budget.tol))
        found = prover.feasible_near(
            {own.id: given.point[twin.id] for own, twin in self.model.originals}
        )
        bound = found and self._measured({**given.point, **self._in_model(found)}).bound()
        near = nearness_from_neighbour(given, bound or None, budget.tol)
        return near or nearness_from_residuals(given, budget.tol)

    def _feasible(self, point: PrimalPoint) -> str:
        value = figure(self.sense * point.value)
        return f"a feasible point has the value {value}, and it is not shown to be optimal."

    def _report(self, evidence: Evidence, point: PrimalPoint | None, summary: str) -> Report:
        named = named_point(self.model, None if point is None else point.point)
        return build_report(
            Report,
            evidence,
            solver="tree",
            summary=summary,
            values=(nan if point is None else self.sense * point.value, nan),
            point=named,
            sections=point_section(named),
        )
