"""The `Dual` that `dualize` returns. A family whose dual differs has a subclass of it."""

from functools import cached_property
from typing import Any, Protocol

import cvxpy as cp

from duality.derive.constraint_multiplier import multiplier_in
from duality.derive.derivation import Derivation
from duality.derive.dual_program import Step
from duality.paper.exposition import Exposition, fallback_note
from duality.paper.typeset.document import Document, Section
from duality.paper.writer import DisplayedFormulas
from duality.report.named_point import NamedPoint
from duality.report.output.latex import ARTICLE_LINE, aligned
from duality.report.output.terminal import display_text
from duality.runtime.errors import DualityError
from duality.runtime.global_state import deep_stack
from duality.runtime.messages import printable
from duality.search.primal_dual.other_side import recover_primal
from duality.search.primal_dual.outcome_report import named_point


class PrintedDerivation(Protocol):
    """A dual as a formula, and the sections of a document that derives it."""

    @property
    def dual(self) -> DisplayedFormulas: ...

    def sections(self) -> list[Section]: ...


class Displayed:
    """Mathematics that is shown as text, as LaTeX and in Jupyter."""

    def _shown(self) -> DisplayedFormulas:
        """Return the formula."""
        raise NotImplementedError

    def _remarks(self) -> tuple[str, ...]:
        """Return the sentences that follow the formula in its text form."""
        return ()

    @deep_stack()
    def latex(self) -> str:
        """Return an `aligned` environment, for use inside an equation. It defines its symbols."""
        return aligned(self._shown().defined(), width=ARTICLE_LINE)

    @deep_stack()
    def __str__(self) -> str:
        shown = self._shown()
        where = [f"{'' if k else 'where':5} {each}" for k, each in enumerate(shown.invented)]
        return "\n".join([display_text(shown.display), *map(printable, where), *self._remarks()])

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$$"


class Dual(Displayed):
    """An explicit dual problem, with the maps back to the primal. `dualize` makes one.

    `str()` and `latex()` give the dual as mathematics, and Jupyter typesets it.

    Examples
    --------
    >>> import cvxpy as cp, duality
    >>> x = cp.Variable(name="x")
    >>> cap = x <= 1
    >>> dual = duality.dualize(cp.Problem(cp.Minimize((x - 3) ** 2), [cap]))
    >>> print(round(dual.problem.solve(solver="CLARABEL"), 4))
    4.0
    >>> print(dual.multiplier(cap).value.round(4), dual.primal_point()[x].round(4))
    4.0 1.0
    """

    def __init__(self, derivation: Derivation) -> None:
        self._derivation = derivation
        self._problem = derivation.cached_problem

    @property
    def problem(self) -> cp.Problem:
        """The dual in fresh variables. Its optimal value is d*, in the primal's own sense."""
        return self._problem

    @property
    def function(self) -> Any:
        """The dual function as a SymPy expression, or None if no closed form was found.

        Only a `SymbolicProblem` or a smooth nonconvex problem has one. It is in the symbols that
        `multiplier` returns, and the parameters. Outside its domain it is −oo, or oo for a
        maximization. It is nan where a printed assumption on the parameters fails.
        """
        return None

    @property
    def fallbacks(self) -> tuple[str, ...]:
        """The names of the atoms that have no conjugate rule, and went through their conic form."""
        return self._derivation.raw.fallbacks

    @property
    def steps(self) -> tuple[Step, ...]:
        """The rewrites that simplified the dual, each with a `name`, a `reason` and `changes`."""
        return self._derivation.program.steps

    @deep_stack()
    def multiplier(self, constraint: Any) -> Any:
        """Return the multiplier of one of the primal's constraints.

        Parameters
        ----------
        constraint
            The constraint, its position or its label; or a row of a file, PuLP or Pyomo.

        Returns
        -------
        Expression, list of Expression, or dict
            In the dual's variables. A cone with several arguments has a list, as in CVXPY, and an
            indexed constraint has a dictionary. A dual that is derived in formulas gives the SymPy
            symbols of `function` instead.
        """
        return multiplier_in(self._derivation.raw, constraint, self._derivation.express)

    def primal_point(self) -> NamedPoint:
        """Recover the primal solution, once `problem` has been solved.

        Returns
        -------
        Mapping
            The values, by variable or by name.
        """
        self._require_solved()
        return named_point(self._derivation.model, recover_primal(self._derivation, self._problem))

    def _require_solved(self) -> None:
        if self._problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            state = self._problem.status or "not solved yet"
            raise DualityError(f"primal_point needs a solved dual, and dual.problem is {state}")

    @cached_property
    def _exposition(self) -> PrintedDerivation:
        return Exposition(self._derivation.model)

    def _shown(self) -> DisplayedFormulas:
        return self._exposition.dual

    def _remarks(self) -> tuple[str, ...]:
        return fallback_note(self.fallbacks)

    def _document(self, title: str) -> Document:
        """Return the whole derivation, for `duality dual`."""
        return Document(title, (), tuple(self._exposition.sections()))
