"""The families of problems, each with its own way to verify a problem and to check a point."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.derive.derivation import Derivation, derive_dual
from duality.derive.raw_dual import derive
from duality.formats.points.saved_point import Prices
from duality.judge.guard.evidence_check import validate_functions
from duality.judge.guard.row_comparison import Translation
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.hashes import digest, model_digest
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.packing import packed
from duality.model.standard_form import Model
from duality.model.values import Point
from duality.paper.exposition import Exposition
from duality.report.correction_table import with_corrections
from duality.report.report import Report, led_by
from duality.report.tables import binding_section
from duality.runtime.errors import InputError, UnsupportedError
from duality.runtime.global_state import gc_paused
from duality.search.flat_layout import Layout, flattened
from duality.search.geometric.geometric_program import GeometricProgram, log_ids
from duality.search.guarded_report import ORIGINAL, guarded, guarded_by
from duality.search.integer.integer_problem import IntegerProblem
from duality.search.primal_dual.duality_gap import search_and_explain
from duality.search.primal_dual.given_point import judge_given, with_auxiliaries
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.model_prover import Prover
from duality.search.primal_dual.no_solve_check import certified
from duality.search.primal_dual.outcome import Outcome
from duality.search.primal_dual.outcome_report import describe
from duality.search.primal_dual.wrong_multipliers import wrong_rows
from duality.search.quadratic.quadratic_verdict import verify_quadratic
from duality.search.quadratic.shor import ShorDual
from duality.search.smooth import local_verdict as local
from duality.search.smooth.function_problem import FunctionProblem
from duality.search.smooth.local_solvers import METHODS
from duality.search.smooth.smooth_problem import SmoothProblem
from duality.search.user_input import function_point, read_point
from duality.search.user_multipliers import GivenMultipliers, function_multipliers, read_multipliers

#: So many starts are tried for a smooth problem whose variables have no values.
_STARTS = 4
#: A packed model gets so many attempts, before the search starts again on the model as written.
_PACKED_ATTEMPTS = 4
T = TypeVar("T")


class Family(ABC):
    """A problem, with the method that suits it. `classification.family_of` chooses one."""

    #: What was changed in the problem, to be said in every report.
    notes: tuple[str, ...] = ()

    def verify(self, budget: Budget) -> Report:
        """The report on the problem, held against the problem as it was written."""
        return self._held(lambda family, own: (family._verify(own), None), budget)[0]

    def check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        """The same on the user's point and multipliers, and that point as it was read."""
        return self._held(lambda family, own: family._check(point, multipliers, own), budget)

    def _held(
        self, judge: Callable[[Self, Budget], tuple[Report, T]], budget: Budget
    ) -> tuple[Report, T]:
        """What `judge` finds, past the guard. After a mismatch it tries with fewer rewrites."""
        report, more = judge(self, budget)
        report = self._guarded(report, budget)
        if ORIGINAL in report.checks and (plainer := self._plainer()) is not None:
            return plainer._held(judge, replace(budget, runs=[]))
        return report, more

    def _plainer(self) -> Self | None:
        """The same problem with one rewrite less, if it can do without any."""
        return None

    @abstractmethod
    def _guarded(self, report: Report, budget: Budget) -> Report: ...

    @abstractmethod
    def _verify(self, budget: Budget) -> Report: ...

    @abstractmethod
    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]: ...

    @abstractmethod
    def data_hash(self) -> str:
        """A hash of the problem and its numbers."""

    def require_solver(self, name: str) -> None:
        """Refuse a solver of the wrong kind. All but the local families need a convex one."""
        if name in METHODS:
            raise UnsupportedError(
                f"{name} cannot solve this problem's dual; name a convex solver, or none"
            )


@dataclass(eq=False)
class Convex(Family):
    """A problem that follows the DCP rules. `problem` is the user's own."""

    model: Model
    problem: cp.Problem
    may_pack: bool = True

    @property
    def translation(self) -> Translation:
        return Translation(self.model)

    def _guarded(self, report: Report, budget: Budget) -> Report:
        return guarded(report, self.problem, self.translation, budget)

    def _plainer(self) -> Self | None:
        if self._packed is not None:
            return replace(self, may_pack=False)
        if all(len(block.sources) == 1 for block in self.model.blocks):
            return None
        unstacked = build_model(self.problem, freeze=True, stacks=False)
        return replace(self, model=unstacked, may_pack=False)

    @cached_property
    def _exposition(self) -> Exposition:
        return Exposition(self.model)

    @cached_property
    def _derivation(self) -> Derivation:
        return derive_dual(self.model)

    @cached_property
    def _prover(self) -> Prover:
        return Prover(self.model, self.problem)

    @cached_property
    def _packed(self) -> Model | None:
        with gc_paused():
            return packed(self.model) if self.may_pack else None

    def _verify(self, budget: Budget) -> Report:
        """A model of many parts is tried packed. Any verdict but `verified` needs its own terms."""
        if self._packed is not None:
            own = replace(budget, runs=[], deadline=budget.deadline.share(0.5))
            outcome = search_and_explain(derive_dual(self._packed), own, attempts=_PACKED_ATTEMPTS)
            if outcome.verdict is Verdict.VERIFIED:
                return self._describe(outcome, budget.solver)
        return self._solve(budget)[0]

    def solve(self, budget: Budget) -> tuple[Outcome, Report]:
        """The outcome of the search, which counts only if the report agrees, and that report."""
        report, outcome = self._held(Convex._solve, budget)
        return outcome, report

    def _solve(self, budget: Budget) -> tuple[Report, Outcome]:
        outcome = search_and_explain(self._derivation, budget, self._prover)
        return self._describe(outcome, budget.solver), outcome

    @gc_paused()
    def _describe(self, outcome: Outcome, solver: str | None) -> Report:
        report = describe(outcome, self._exposition, solver)
        if report.verdict is not Verdict.VERIFIED:
            return report
        sources = [source for _, source in self.model.sources]
        binding = binding_section(report.constraints, sources, self.model.sense)
        return led_by(report, *binding)

    def search(self, budget: Budget) -> Report:
        """The report on the problem, as from `verify`, with no search for the reason of a gap."""
        outcome = Search(self._derivation, budget, prover=self._prover).run()
        return self._guarded(describe(outcome, self._exposition, budget.solver), budget)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        values = read_point(self.model, point)
        given = None if multipliers is None else read_multipliers(self.model, multipliers)
        are_prices = multipliers is not None and multipliers.are_prices
        read = [values[twin.id] for _, twin in self.model.originals]
        if multipliers is not None and (quick := self._certified(values, multipliers, budget)):
            return self._describe(quick, None), read
        whole = with_auxiliaries(self.model, values, budget)
        reference = Search(self._derivation, budget, prover=self._prover).run()
        outcome = judge_given(reference, whole, given, budget, is_lagrangian=not are_prices)
        report = self._describe(outcome, None)
        if given and report.verdict is not Verdict.VERIFIED:
            wrong = wrong_rows(reference, given, budget)
            report = with_corrections(report, wrong, self.model.sense, are_prices)
        return report, read

    def is_certified(self, point: Any, multipliers: GivenMultipliers, budget: Budget) -> bool:
        """Whether the multipliers show the point optimal, with no solve."""
        outcome = self._certified(read_point(self.model, point), multipliers, budget)
        if outcome is None:
            return False
        return self._guarded(describe(outcome, self._exposition, None), budget).optimal

    def _certified(
        self, values: Point, multipliers: GivenMultipliers, budget: Budget
    ) -> Outcome | None:
        if not all(variable.id in values for variable in self.model.variables):
            return None
        model = self._packed or self.model
        point, given = model.pack(values), read_multipliers(model, multipliers)
        if (reference := certified(derive(model), point, given, budget)) is None:
            return None
        outcome = judge_given(reference, point, given, budget)
        return outcome if outcome.verdict is Verdict.VERIFIED else None

    def data_hash(self) -> str:
        with gc_paused():
            return model_digest(self.model)

    def require_solver(self, name: str) -> None:
        if name in METHODS:
            raise UnsupportedError(
                f"{name} is a local solver; this problem is convex, and has a dual"
            )


@dataclass(eq=False)
class _Nonconvex(Family):
    model: Model
    problem: cp.Problem

    @property
    def translation(self) -> Translation:
        return Translation(self.model)

    def _guarded(self, report: Report, budget: Budget) -> Report:
        return guarded(report, self.problem, self.translation, budget)

    def data_hash(self) -> str:
        return digest([model_digest(self.model), [places for _, places in self.model.integers]])

    def _read(self, point: Any, multipliers: GivenMultipliers | None) -> tuple[Array, Array | None]:
        """The point and any multipliers, each as one flat vector."""
        x = Layout.of(self.model).flat(read_point(self.model, point))
        if multipliers is None:
            return x, None
        return x, flattened([parts[0] for parts in read_multipliers(self.model, multipliers)])


class Integer(_Nonconvex):
    """A problem that is piecewise linear and convex, but for its integer variables."""

    def _verify(self, budget: Budget) -> Report:
        return IntegerProblem(self.model).verify(budget)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        values = with_auxiliaries(self.model, read_point(self.model, point), budget)
        # A solver's file may hold the duals of its last LP, which certify nothing.
        if multipliers is not None and not isinstance(multipliers.values, Prices):
            raise InputError(
                "with integer variables, multipliers are recovered and cannot be given"
            )
        report = IntegerProblem(self.model).verify(budget, values)
        return report, [values[variable.id] for variable in self.model.variables]


@dataclass(eq=False)
class Quadratic(_Nonconvex):
    """A nonconvex quadratic problem, whose dual is an SDP."""

    shor: ShorDual
    notes: tuple[str, ...] = ()

    @property
    def translation(self) -> Translation:
        return Translation(self.model, smooth=self.shor.quadratics)

    def _verify(self, budget: Budget) -> Report:
        return verify_quadratic(self.shor, budget)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        x, given = self._read(point, multipliers)
        report = verify_quadratic(self.shor, budget, (x, given))
        return _corrected(report, self.shor.quadratics, x, given, multipliers, budget), x


@dataclass(eq=False)
class Local(_Nonconvex):
    """A smooth CVXPY problem that is solved locally. `reason` says why it has no explicit dual."""

    smooth: SmoothProblem
    reason: str
    notes: tuple[str, ...] = ()

    @property
    def translation(self) -> Translation:
        return Translation(self.model, smooth=self.smooth)

    def _verify(self, budget: Budget) -> Report:
        return local.verify_locally(self.smooth, self._starts(), budget)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        x, given = self._read(point, multipliers)
        report = local.check_locally(self.smooth, x, given, budget)
        return _corrected(report, self.smooth, x, given, multipliers, budget), x

    def require_solver(self, name: str) -> None:
        _require_local_solver(name, self.reason)

    def _starts(self) -> list[Array]:
        """The variables' values, if all have one. Else a few points, positive ones first."""
        smooth, originals = self.smooth, self.model.originals
        if all(own.value is not None for own, _ in originals):
            values = {twin.id: np.asarray(own.value, float) for own, twin in originals}
            smooth.start = smooth.layout.flat(values)
            smooth.evaluate(smooth.start)
            return [smooth.start]
        rng, size = np.random.default_rng(0), sum(twin.size for _, twin in originals)
        tried = [rng.uniform(0.5, 1.5, size), rng.uniform(0, 1 / size, size)]
        tried += [rng.normal(size=size) * spread for spread in np.geomspace(1, 1e3, 100)]
        if defined := [x for x in tried if np.isfinite(smooth.probe(x)).all()]:
            return defined[:_STARTS]
        raise InputError(
            "no point was found where all atoms are defined; give each variable a value"
        )


@dataclass(eq=False)
class Geometric(Family):
    """A problem that follows the DGP rules. `local` is its other family, if it is smooth."""

    program: GeometricProgram
    local: Family | None
    problem: cp.Problem

    @property
    def model(self) -> Model:
        return self.program.model

    def verify(self, budget: Budget) -> Report:
        if self.local is not None and budget.solver in METHODS:
            return self.local.verify(budget)
        return super().verify(budget)

    def _guarded(self, report: Report, budget: Budget) -> Report:
        translation = Translation(self.program.convex, log_ids(self.program.form))
        return guarded(report, self.problem, translation, budget)

    def _verify(self, budget: Budget) -> Report:
        return self.program.describe(self.program.search(budget), budget.solver)

    def solve(self, budget: Budget) -> tuple[Outcome, Report]:
        """The outcome of the search in logarithms, and the report in the user's variables."""
        outcome = self.program.search(budget)
        return outcome, self._guarded(self.program.describe(outcome, budget.solver), budget)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        values = read_point(self.model, point)
        given = None if multipliers is None else read_multipliers(self.model, multipliers)
        return self.program.check(values, given, budget), Layout.of(self.model).flat(values)

    def data_hash(self) -> str:
        return model_digest(self.program.convex) if self.local is None else self.local.data_hash()

    def require_solver(self, name: str) -> None:
        if self.local is not None and name in METHODS:
            self.local.require_solver(name)
        else:
            super().require_solver(name)


@dataclass(eq=False)
class Functions(Family):
    """A problem of plain Python functions, which is solved locally."""

    problem: NonlinearProblem

    def _guarded(self, report: Report, budget: Budget) -> Report:
        x = report.point["x"].ravel()
        smooth = FunctionProblem(self.problem, x)
        return guarded_by(
            report, lambda _: validate_functions(self.problem, smooth, smooth.is_equality, x)
        )

    def _verify(self, budget: Budget) -> Report:
        local.require_few_variables(self.problem.start.size)
        start = self.problem.start.flatten()
        return local.verify_locally(FunctionProblem(self.problem), [start], budget)

    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        local.require_few_variables(self.problem.start.size)
        x = function_point(self.problem, point)
        smooth = FunctionProblem(self.problem, x)
        given = None if multipliers is None else function_multipliers(smooth, multipliers)
        report = local.check_locally(smooth, x, given, budget)
        return _corrected(report, smooth, x, given, multipliers, budget), x

    def data_hash(self) -> str:
        """A hash of the start, and of what the functions return there."""
        start = self.problem.start
        try:
            return digest([start, FunctionProblem(self.problem).evaluate(start.ravel())])
        except InputError:
            return digest([start])

    def require_solver(self, name: str) -> None:
        _require_local_solver(name, "it is given as functions")


def _corrected(
    report: Report,
    smooth: SmoothProblem,
    x: Array,
    given: Array | None,
    multipliers: GivenMultipliers | None,
    budget: Budget,
) -> Report:
    """The report on a point of a smooth problem, with any wrong multipliers named."""
    if given is None or multipliers is None or report.verdict is not Verdict.INCONCLUSIVE:
        return report
    wrong = local.wrong_rows(smooth, x, given, budget.tol)
    return with_corrections(report, wrong, smooth.sense, multipliers.are_prices)


def _require_local_solver(name: str, reason: str) -> None:
    if name not in METHODS:
        raise UnsupportedError(
            f"{name} cannot take this problem, which needs SLSQP or trust-constr: {reason}"
        )
