"""The base class of the problem families. A family is a kind of problem with its own methods.

A family implements the verbs that apply to it: `verify`, `check`, `dual`, and those of the
Lagrangian. Any other verb is refused here, with the message in `_REFUSALS`. Every report passes the
guard, which compares the family's rewritten model with the problem as the user wrote it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import nan
from typing import Any, Self, TypeAlias, TypeVar

import cvxpy as cp

from duality.conic.budget import Budget
from duality.model.abstract_functions import NoFormulaError
from duality.model.arrays import Array
from duality.model.build import build_model
from duality.model.standard_form import Model
from duality.paper.writer import DisplayedFormulas
from duality.report.named_point import NamedPoint
from duality.report.report import Report
from duality.runtime.errors import DualityError, NotConvexError, UnsupportedError
from duality.search.dual import Dual
from duality.search.guarded_report import ORIGINAL
from duality.search.lagrangian_minimum import Infimum, LagrangianMinimum
from duality.search.subgradient import subgradient
from duality.search.user_input import model_of
from duality.search.user_multipliers import GivenMultipliers, UserMultipliers

#: The names of the local solvers, which only the smooth families take.
LOCAL_SOLVERS = ("SLSQP", "TRUST-CONSTR", "IPOPT")
#: The error for each verb that a family may lack. `reason` is the family's own.
_REFUSALS = {
    "dual": "{reason}; so it has no explicit dual, but verify checks the KKT conditions",
    "dual_function": (
        "this Lagrangian can be minimized only locally, which gives no bound on d*; "
        "minimize finds a local minimizer"
    ),
    "keep": "keep needs a problem that is convex but for any integer variables",
    "lagrangian": "{reason}; so its Lagrangian cannot be evaluated",
    "maximize": "maximize needs a piecewise-linear problem; for others, use verify",
    "sensitivity": "{reason}; so it has no shadow prices",
}
#: A constraint, its position or its label.
ConstraintKey: TypeAlias = cp.Constraint | int | str
#: The positions of the constraints that restrict x in a Lagrangian, and so have no multiplier.
Kept = set[int]
T = TypeVar("T")


class Family(ABC):
    """One problem, with the methods of its family. `classification.family_of` makes it."""

    #: What was changed in the problem. Every report on it carries these notes.
    notes: tuple[str, ...] = ()
    #: Why the problem is in no stronger family, for error messages.
    reason = "this kind of problem has no method for that"

    @classmethod
    @abstractmethod
    def recognize(cls, candidate: "Candidate") -> "Family | None":
        """Return the problem as a member of this family, or None to let the next family try."""

    def verify(self, budget: Budget) -> Report:
        """Solve the problem, and return the report on it."""
        return self._with_guard(lambda family, own: (family._verify(own), None), budget)[0]

    def check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        """Return the report on the user's point, and that point as arrays, to be hashed."""
        return self._with_guard(lambda family, own: family._check(point, multipliers, own), budget)

    def is_certified(self, point: Any, multipliers: GivenMultipliers, budget: Budget) -> bool:
        """Return whether the multipliers show the point optimal, with no solver being called."""
        return False

    def dual(self, names: Mapping[Any, str] | None) -> Dual:
        """Return the explicit dual. `names` gives multipliers their symbols."""
        raise self.refusal("dual")

    def require_faithful(self) -> None:
        """Raise Mismatch if the family's model, where it has one, differs from the problem."""
        return

    def positions_of(self, keep: Sequence[ConstraintKey]) -> Kept:
        """Return the positions of the constraints that a Lagrangian is to keep."""
        raise self.refusal("keep")

    def lagrangian_value(self, point: Any, multipliers: UserMultipliers, kept: Kept) -> float:
        """Return the Lagrangian at a point, in the user's sense."""
        raise self.refusal("lagrangian")

    def printed_lagrangian(self, kept: Kept) -> DisplayedFormulas:
        """Return the Lagrangian as a formula."""
        raise self.refusal("lagrangian")

    def lagrangian_notes(self) -> tuple[str, ...]:
        """Return the sentences that follow the printed Lagrangian."""
        return ()

    def lagrangian_infimum(self, multipliers: UserMultipliers, kept: Kept) -> Infimum:
        """Minimize sense · L over x. `dual_function` and `lagrangian_minimum` come from this."""
        raise self.refusal("lagrangian")

    def dual_function(
        self, multipliers: UserMultipliers, kept: Kept, found: Infimum | None = None
    ) -> float:
        """Return the infimum of the Lagrangian over x, in the user's sense. It may be `found`."""
        found = found or self.lagrangian_infimum(multipliers, kept)
        if not found.is_global:
            raise self.refusal("dual_function")
        return self.sense * found.value + 0.0

    def lagrangian_minimum(
        self, multipliers: UserMultipliers, kept: Kept, found: Infimum | None = None
    ) -> LagrangianMinimum:
        """Return the infimum in the user's terms, with its minimizer and a subgradient."""
        found = found or self.lagrangian_infimum(multipliers, kept)
        value, point, slopes = self.sense * float(found.value) + 0.0, None, None
        if found.point is not None:
            point, rows = self._lagrangian_rows(found.point, kept)
            slopes = subgradient(multipliers, partial(self._row_weights, kept=kept), rows)
        known = value if found.is_global else nan
        return LagrangianMinimum(known, point, slopes, found.is_global, value)

    @property
    def sense(self) -> float:
        """+1 for a minimization, and −1 for a maximization."""
        return 1.0

    def _row_weights(self, multipliers: UserMultipliers, kept: Kept) -> Array:
        """Return the multipliers as one vector, with 0 for a row that has none."""
        raise self.refusal("lagrangian")

    def _lagrangian_rows(self, point: Any, kept: Kept) -> tuple[NamedPoint, Array]:
        """Return an `Infimum`'s point by name, and there the slope of sense · L in each weight."""
        raise self.refusal("lagrangian")

    def best_bound(self, kept: Kept, budget: Budget) -> tuple[Report, str]:
        """Maximize the dual function. Return the report, and a hash of the problem."""
        raise self.refusal("maximize")

    def refusal(self, verb: str) -> UnsupportedError:
        """Return the error for a verb that this family lacks."""
        return UnsupportedError(_REFUSALS[verb].format(reason=self.reason))

    def require_solver(self, name: str) -> None:
        """Refuse a solver of the wrong kind. By default a family needs a convex one."""
        if name in LOCAL_SOLVERS:
            raise UnsupportedError(
                f"{name} cannot solve this problem's dual; name a convex solver, or none"
            )

    @abstractmethod
    def data_hash(self) -> str:
        """Return a hash of the problem and its numbers."""

    @abstractmethod
    def _verify(self, budget: Budget) -> Report:
        """As `verify`, before the guard."""

    @abstractmethod
    def _check(
        self, point: Any, multipliers: GivenMultipliers | None, budget: Budget
    ) -> tuple[Report, object]:
        """As `check`, before the guard."""

    @abstractmethod
    def _guard(self, report: Report, budget: Budget) -> Report:
        """Return the report; or an inconclusive one, if the model differs from the problem."""

    def _with_fewer_rewrites(self) -> Self | None:
        """Return the same problem with one optional rewrite left out, if there is one."""
        return None

    def _with_guard(
        self, run: Callable[[Self, Budget], tuple[Report, T]], budget: Budget
    ) -> tuple[Report, T]:
        """Call `run` and guard its report. After a mismatch, try again with fewer rewrites."""
        report, more = run(self, budget)
        report = self._guard(report, budget)
        if ORIGINAL in report.checks and (simpler := self._with_fewer_rewrites()) is not None:
            return simpler._with_guard(run, replace(budget, runs=[]))
        return report, more


@dataclass(eq=False)
class Candidate:
    """A problem that is offered to each of `families` in turn, with the models that they share.

    With `freeze`, parameters are fixed at their values. Without it, a convex problem keeps them.
    """

    problem: Any
    freeze: bool
    families: Sequence[type[Family]]

    def classify(self, after: type[Family] | None = None) -> Family:
        """Return the problem in the first family that takes it, of those that follow `after`."""
        start = 0 if after is None else self.families.index(after) + 1
        found = (family.recognize(self) for family in self.families[start:])
        return next(each for each in found if each is not None)

    @cached_property
    def as_convex(self) -> Model | NotConvexError:
        """The problem's model if it follows the DCP rules, and else the error that says why not."""
        try:
            return model_of(self.problem, freeze=self.freeze)
        except NotConvexError as error:
            return error

    @property
    def why_not_convex(self) -> NotConvexError:
        """The first breach of the DCP rules, for a problem that has one."""
        assert isinstance(self.as_convex, NotConvexError)
        return self.as_convex

    @cached_property
    def model(self) -> Model:
        """The model of a problem that is not convex, with its parameters at their values."""
        is_symbolic = not self.freeze and bool(self.problem.parameters())
        try:
            # If only the parameters' values make it convex, no one dual holds for all values.
            if not (is_symbolic and isinstance(replace(self, freeze=True).as_convex, Model)):
                return build_model(self.problem, freeze=True, convex=False)
        except DualityError as error:
            if not (is_symbolic or isinstance(error, NotConvexError | NoFormulaError)):
                raise
        raise self.why_not_convex from None
