"""`dualize`, and the Dual that it returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import cvxpy as cp

from duality.conic.budget import Budget
from duality.derive.constraint_multiplier import multiplier_in, share
from duality.derive.derivation import Derivation, DualProblem, derive_dual
from duality.derive.dual_program import Step
from duality.formats.problems.other_tools import as_problem
from duality.judge.guard.row_comparison import Mismatch, Translation
from duality.judge.verdict import Verdict
from duality.model import algebra as al
from duality.model.build import build_model
from duality.model.multiplier_names import with_symbols
from duality.model.nonlinear_problem import NonlinearProblem
from duality.model.outer_variables import held, stand_ins, variables_of
from duality.model.standard_form import Model
from duality.model.tolerances import DEFAULT_TOL
from duality.model.trees import Substitution
from duality.paper.exposition import Exposition, fallback_note
from duality.paper.typeset.document import Document
from duality.paper.writer import Shown, spelled
from duality.report.output.latex import ARTICLE_LINE, aligned
from duality.report.output.terminal import display_text
from duality.report.report import NamedPoint
from duality.runtime.errors import DualityError, UnsupportedError
from duality.runtime.global_state import deep_stack, gc_paused, quietly
from duality.runtime.messages import printable
from duality.search.classification import Modelled, Problem, family_of
from duality.search.families import Geometric, Integer, Local, Quadratic
from duality.search.geometric.geometric_program import log_ids, program_section
from duality.search.geometric.log_form import ExponentialProblem, LogForm
from duality.search.guarded_report import require_faithful
from duality.search.inner.outer_substitution import Restoration
from duality.search.inner.saddle_rules import is_saddle
from duality.search.integer.integer_problem import RELAXED, IntegerProblem
from duality.search.primal_dual.other_side import recover_primal
from duality.search.primal_dual.outcome_report import named
from duality.search.quadratic.matrices import QuadraticProblem
from duality.search.quadratic.printed_dual import ShorExposition
from duality.search.quadratic.shor import ShorDual
from duality.search.user_input import inner_model


class Displayed:
    """Mathematics that is shown as text, as LaTeX and in Jupyter: a Lagrangian or a Dual."""

    def _shown(self) -> Shown:
        raise NotImplementedError

    def _remarks(self) -> tuple[str, ...]:
        return ()

    @deep_stack()
    def latex(self) -> str:
        """An `aligned` environment, for use inside an equation. It defines its own symbols."""
        return aligned(self._shown().defined(), width=ARTICLE_LINE)

    @deep_stack()
    def __str__(self) -> str:
        shown = self._shown()
        where = [f"{'' if k else 'where':5} {each}" for k, each in enumerate(shown.invented)]
        return "\n".join([display_text(shown.display), *map(printable, where), *self._remarks()])

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$$"


@gc_paused()
def dualize(
    problem: Problem,
    *,
    outer: cp.Variable | Iterable[cp.Variable] = (),
    names: Mapping[Any, str] | None = None,
) -> "Dual":
    """Derive the dual. Nothing is solved, and in a convex problem parameters stay symbolic.

    The `outer` variables are held as data, and are themselves again in the dual. `names` gives
    multipliers their symbols. A key is a constraint, its position or its label; or a tuple of such,
    for a loop.
    """
    if isinstance(problem, NonlinearProblem):
        raise UnsupportedError(
            "plain functions have no explicit dual; verify checks the KKT conditions"
        )
    problem = as_problem(problem)
    if variables := variables_of(outer, "outer"):
        return _OuterDual(problem, variables, names)
    family = family_of(problem, freeze=False)
    if isinstance(family, Geometric):
        form = family.program.form
        derivation = derive_dual(form.with_named_multipliers(names))
        require_faithful(problem, Translation(derivation.model, log_ids(form)), derivation)
        return _GeometricDual(derivation, form)
    assert isinstance(family, Modelled)
    if isinstance(family, Local):
        raise UnsupportedError(
            f"{family.reason}; so it has no explicit dual, but verify checks the KKT conditions"
        )
    model = with_symbols(family.model, names)
    if isinstance(family, Quadratic):
        shor = ShorDual(QuadraticProblem(model, family.shor.quadratics.forms))
        require_faithful(problem, family.translation, shor)
        return _QuadraticDual(replace(family, model=model, shor=shor))
    if isinstance(family, Integer):
        derivation = IntegerProblem(model).derivation
        require_faithful(problem, Translation(derivation.model), derivation)
        return _IntegerDual(derivation)
    return Dual(_faithful_dual(problem, model, names))


def _faithful_dual(
    problem: cp.Problem, model: Model, names: Mapping[Any, str] | None
) -> Derivation:
    """The dual of a convex problem's model. After a mismatch, its rows are left unstacked."""
    try:
        require_faithful(problem, Translation(model), derivation := derive_dual(model))
    except Mismatch:
        model = with_symbols(build_model(problem, freeze=False, stacks=False), names)
        require_faithful(problem, Translation(model), derivation := derive_dual(model))
    return derivation


class Dual(Displayed):
    """An explicit dual problem, with the maps back to the primal. `dualize` makes one."""

    def __init__(self, derivation: Derivation) -> None:
        self._derivation = derivation
        self._problem = derivation.stated

    @property
    def problem(self) -> cp.Problem:
        """The dual in fresh variables. Its optimal value is d*, in the primal's own sense."""
        return self._problem

    @property
    def fallbacks(self) -> tuple[str, ...]:
        """The names of the atoms that went through their conic form, for want of a rule."""
        return self._derivation.raw.fallbacks

    @property
    def steps(self) -> tuple[Step, ...]:
        """The rewrites that simplified the dual, in order. Each has a `name` and a `reason`."""
        return self._derivation.program.steps

    @deep_stack()
    def multiplier(
        self, constraint: cp.Constraint | int | str
    ) -> cp.Expression | list[cp.Expression]:
        """The multiplier of a constraint (or its position or label), in the dual's variables.

        A cone with several arguments has a list of them, as in CVXPY.
        """
        return multiplier_in(self._derivation.raw, constraint, self._derivation.express)

    def primal_point(self) -> NamedPoint:
        """The primal solution that goes with the solved dual, by variable or by name."""
        self._require_solved()
        return named(self._derivation.model, recover_primal(self._derivation, self._problem))

    def _require_solved(self) -> None:
        if self._problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            state = self._problem.status or "not solved yet"
            raise DualityError(f"primal_point needs a solved dual, and dual.problem is {state}")

    @cached_property
    def _exposition(self) -> Exposition | ShorExposition:
        return Exposition(self._derivation.model)

    def _shown(self) -> Shown:
        return self._exposition.dual

    def _remarks(self) -> tuple[str, ...]:
        return fallback_note(self.fallbacks)

    def _document(self, title: str) -> Document:
        return Document(title, (), tuple(self._exposition.sections()))


class _OuterDual(Dual):
    def __init__(
        self, problem: cp.Problem, outer: Sequence[cp.Variable], names: Mapping[Any, str] | None
    ) -> None:
        self._given, self._outer, self._names = problem, outer, names
        inner = held(problem, outer, whole_atoms=True)
        self._derivation = _faithful_dual(inner, with_symbols(inner_model(inner), names), names)
        self._restoration = restoration = Restoration(self._derivation, is_saddle(inner))
        objective, constraints = restoration.restored()
        goal = cp.Maximize if self._derivation.model.sense > 0 else cp.Minimize
        self._problem = DualProblem(goal(objective), [*constraints, *restoration.links])

    def multiplier(
        self, constraint: cp.Constraint | int | str
    ) -> cp.Expression | list[cp.Expression]:
        found, restore = super().multiplier(constraint), Substitution(self._restoration.pairs)
        return [*map(restore, found)] if isinstance(found, list) else restore(found)

    def primal_point(self) -> NamedPoint:
        """The inner solution, at the values that the outer variables have."""
        for each in stand_ins(*self._derivation.model.roots):
            if (value := each.outer.value) is None:
                raise DualityError(f"primal_point needs a value for {spelled(each.outer)}")
            each.project_and_assign(value)
        return named(self._derivation.model, recover_primal(self._derivation, self._problem))

    @cached_property
    def _exposition(self) -> Exposition:
        model = inner_model(held(self._given, self._outer))
        return Exposition(with_symbols(model, self._names))


class _GeometricDual(Dual):
    def __init__(self, derivation: Derivation, form: LogForm) -> None:
        super().__init__(derivation)
        self._form = form
        self._problem = ExponentialProblem(self._problem.objective, self._problem.constraints)

    def primal_point(self) -> NamedPoint:
        self._require_solved()
        logs = recover_primal(self._derivation, self._problem)
        return named(self._form.model, self._form.exponentiated(self._derivation.model, logs))

    def _remarks(self) -> tuple[str, ...]:
        return (*super()._remarks(), "Its optimum is the logarithm of the geometric program's.")

    def _document(self, title: str) -> Document:
        return Document(title, (), (program_section(self._form), *self._exposition.sections()))


class _IntegerDual(Dual):
    def _remarks(self) -> tuple[str, ...]:
        return (*super()._remarks(), RELAXED)

    def primal_point(self) -> NamedPoint:
        raise DualityError(
            "with integer variables the dual gives no primal point; verify finds one"
        )


class _QuadraticDual(Dual):
    def __init__(self, family: Quadratic) -> None:
        self._family, self._shor, self._problem = family, family.shor, family.shor.problem

    @property
    def fallbacks(self) -> tuple[str, ...]:
        return ()

    @property
    def steps(self) -> tuple[Step, ...]:
        return (Step("lift", "a quadratic is bounded exactly when its bordered matrix is PSD"),)

    def multiplier(self, constraint: cp.Constraint | int | str) -> cp.Expression:
        model = self._family.model
        shares = [
            share(self._shor.multipliers[i], model.blocks[i].sources[0])
            for i in model.directory.find(constraint)
        ]
        return al.add(*shares)

    @quietly()
    def primal_point(self) -> NamedPoint:
        """A global optimum, if the dual has no gap."""
        self._require_solved()
        report = self._family.verify(Budget.start(None, DEFAULT_TOL))
        if report.verdict is not Verdict.VERIFIED:
            raise DualityError(f"the dual gives no primal point: {report.summary}")
        return report.point

    @cached_property
    def _exposition(self) -> ShorExposition:
        return ShorExposition(self._shor)

    def _remarks(self) -> tuple[str, ...]:
        return self._family.notes

    def _document(self, title: str) -> Document:
        return Document(title, self._family.notes, tuple(self._exposition.sections()))
