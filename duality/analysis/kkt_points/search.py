"""Go through the cases, and collect their points with the reasons why some may be missing."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import cvxpy as cp
import numpy as np
import sympy as sp
from flint import ctx

from duality.analysis.kkt_points.algebraic import UNSEARCHED
from duality.analysis.kkt_points.balls import PRECISION, Undefined
from duality.analysis.kkt_points.case_solutions import CaseSolver
from duality.analysis.kkt_points.cases import Case, all_cases, edges_of
from duality.analysis.kkt_points.examination import FeasiblePoint
from duality.analysis.kkt_points.kinds import is_strict_minimum, kind_of
from duality.analysis.kkt_points.linear_algebra import combination, dot, independent, transposed
from duality.analysis.kkt_points.original_check import OriginalCheck
from duality.analysis.kkt_points.program import Program
from duality.analysis.kkt_points.results import described
from duality.analysis.kkt_points.solutions import Continuum, Solution
from duality.formats.problems.imported import imported
from duality.model.graph.symbolic_form import SymbolicForm
from duality.model.standard_form import Model
from duality.report.kkt_points import KKTPoint, KKTPoints
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.errors import UnsupportedError
from duality.search.symbolic.forms import form_of

_DOUBT = "at some point, a number is too near 0 to tell whether it is 0"
_MISMATCH = "a point was left out, since it failed the check on the problem as it was written"


def kkt_points(problem: cp.Problem, deadline: Deadline) -> KKTPoints:
    """Return the KKT points that are found before the deadline."""
    try:
        model, form = form_of(problem)
    except UnsupportedError as error:
        raise UnsupportedError(
            f"the KKT points of this problem cannot be listed: {error}"
        ) from None
    if model.inlined or model.counterparts:
        raise UnsupportedError("the KKT points cannot be listed: an atom has variables of its own")
    program = Program.of(form, problem.is_dcp(), deadline)
    check = OriginalCheck(imported(problem).as_typed or problem, model, program.rows)
    search = _Search(model, form, program, check, deadline)
    with ctx.workprec(PRECISION):
        try:
            search.run()
        except GaveUp as error:
            search.reasons.append(str(error))
        return search.result()


@dataclass(eq=False)
class _Found:
    point: FeasiblePoint
    solution: Solution
    shown: KKTPoint


@dataclass(eq=False)
class _Search:
    model: Model
    form: SymbolicForm
    program: Program
    check: OriginalCheck
    deadline: Deadline
    found: list[_Found] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    #: Whether a point is the one minimum of a convex problem, and so its only KKT point.
    is_unique: bool = False

    def run(self) -> None:
        """Give each case a quick try, and then search those that were left open."""
        cases, self._edges = all_cases(self.program, self.deadline), edges_of(self.program)
        unfinished = [each for each in cases if self._solve(each, self.deadline.share(0.25), False)]
        for k, case in enumerate(unfinished):
            if not self.is_unique:
                share = self.deadline.share(min(1.0, 2 / (len(unfinished) - k)))
                self.reasons += self._solve(case, share, True)

    def _solve(self, case: Case, deadline: Deadline, is_thorough: bool) -> list[str]:
        """Record the case's points. Return the reasons why it may have others."""
        self.deadline.check()
        reasons: list[str] = []
        try:
            for each in CaseSolver(self.program, case, deadline, is_thorough).solutions():
                reasons += [each] if isinstance(each, str) else self._record(case, each)
        except GaveUp as error:
            reasons.append(str(error))
        except Undefined:
            reasons.append(_DOUBT)
        return reasons

    def _record(self, case: Case, solution: Solution) -> Iterator[str]:
        at = solution.point
        at.deadline = self.deadline
        twins = [f for f in self.found if at.is_at(f.point.at, self.program.variables)]
        if twins and not solution.continuum:
            if not solution.within:
                twins[0].solution = replace(twins[0].solution, within=())
            yield from [_DOUBT] * bool(at.doubts or twins[0].point.at.doubts)
            return
        point = FeasiblePoint.of(self.program, case, at, self._edges)
        is_listed = point is not None and bool(point.multipliers or point.obstacle)
        yield from [_DOUBT] * bool(at.doubts)
        if point is None or not is_listed:
            return
        if (
            point.multipliers
            and solution.continuum
            and not _stays_stationary(point, solution.continuum)
        ):
            yield UNSEARCHED
            solution = replace(solution, continuum=None)
        if twins and (twins[0].solution.continuum or not solution.continuum):
            return
        if not self._passes(point):
            yield _MISMATCH
            return
        new = _Found(point, solution, described(self.model, self.form, point, solution.continuum))
        self.found = [*(each for each in self.found if each not in twins), new]
        if point.multipliers and not (doubts := at.doubts):
            with suppress(GaveUp):
                at.deadline = self.deadline.share(0.2)
                continuum = solution.continuum
                dimension = continuum.dimension if continuum and continuum.is_cell else 0
                new.shown = replace(new.shown, kind=kind_of(point, self.form.sense, dimension))
                self.is_unique |= (
                    self.program.is_convex and is_strict_minimum(point) and not at.doubts
                )
            at.doubts = doubts

    def _passes(self, point: FeasiblePoint) -> bool:
        def floats(expressions: list[sp.Expr]) -> list[float]:
            return [float(point.at.ball(each)) for each in expressions]

        x, (value,) = np.array(floats([*self.program.variables])), floats([point.value])
        if not self.check.has_values(x, value, point.active, bool(point.edges)):
            return False
        if point.edges or not point.multipliers:
            return True
        own = dict(zip(point.active, point.multipliers[0], strict=True))
        weights = [own[i] * int(self.program.rows[i].is_implied) for i in own]
        implied = floats([dot(weights, column) for column in transposed(point.normals)])
        every = floats([own.get(i, sp.S.Zero) for i in range(len(self.program.rows))])
        return self.check.is_stationary(x, every, np.array(implied or 0 * x))

    def result(self) -> KKTPoints:
        """List one point of each kind for a continuum, and none that only bounds its cells."""
        listed: dict[object, _Found] = {}
        families = {(f.solution.continuum, f.shown.reason) for f in self.found}
        for each in self.found:
            continuum, shown = each.solution.continuum, each.shown
            if not any((outer, shown.reason) in families for outer in each.solution.within):
                key = continuum and (continuum.equations, shown.reason, shown.kind, shown.active)
                listed.setdefault(key or id(each), each)
        ordered = [each.shown for each in sorted(listed.values(), key=self._order)]
        points = [each for each in ordered if not each.reason]
        reasons = [] if self.is_unique else self.reasons
        if any(each.dimension for each in points):
            reasons = ["there are infinitely many KKT points", *reasons]
        return KKTPoints(
            points, [each for each in ordered if each.reason], [*dict.fromkeys(reasons)]
        )

    def _order(self, found: _Found) -> list[float]:
        point, sense = found.point, self.form.sense
        balls = [sense * point.at.ball(point.value), *map(point.at.ball, self.program.variables)]
        return [0.0 if each.contains(0) else float(each) for each in balls]


def _stays_stationary(point: FeasiblePoint, continuum: Continuum) -> bool:
    """Return whether the continuum's points near this KKT point are KKT points too.

    They are if the case's own gradients are independent and give the multipliers, and the other
    active rows stay active. On a cell, an active row does and no multiplier changes its sign.
    """
    case, at = point.case, point.at
    if not case.is_smooth or point.edges or point.is_at_kink:
        return False
    if not continuum.is_cell and len(point.active) > len(case.active):
        return False
    own = [point.normals[point.active.index(i)] for i in case.active]
    own = [own[k] for k in independent(at, own)] if not point.curved else own
    slope = (point.gradients or [])[0]
    if continuum.is_cell and not any(map(at.sign, slope)):
        return True
    if (weights := combination(at, own, slope, False)) is None:
        return False
    return continuum.is_cell or all(map(at.sign, weights[len(point.program.equalities) :]))
