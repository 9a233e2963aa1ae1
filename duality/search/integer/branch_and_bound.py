"""The search for the best integer point of a piecewise-linear model, by HiGHS.

HiGHS cannot be trusted with a big M: it takes z = 1e-9 for 0, and its presolve may cut off the
optimum. So a row whose M cannot be reduced is left out. If that leaves a gap, `search/tree` takes
over, since it is exact.
"""

import time
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from duality.conic.budget import Budget
from duality.conic.compiled_problem import Side
from duality.conic.form import Form
from duality.conic.run import Run
from duality.conic.solvers import IntegerAnswer, search_integers
from duality.judge.points import PrimalPoint, scale_of
from duality.judge.proof.rationals import nearest
from duality.model.arrays import Array
from duality.model.spaces import complete
from duality.model.standard_form import Model
from duality.model.values import Point
from duality.search.integer import bound_tightening
from duality.search.integer.bound_tightening import Box
from duality.search.integer.conditional_rows import INFINITE_M, with_infinite_m
from duality.search.integer.integrality import fix_integers, round_integers
from duality.search.integer.matrix_check import is_relaxation
from duality.search.primal_dual.candidates import primal_candidates
from duality.search.tree.branch_and_bound import Goal
from duality.search.tree.prover import model_prover

#: With no time limit, a tree ends after this many LPs.
_SOLVES = 30_000
#: The tolerances on integrality of our usual run, and of the one that checks it.
_STRICT, _DEFAULT = 1e-9, 1e-6


class IntegerSearch:
    """The best integer point that was found and checked, and what the search claims of p*.

    `floor` is the claimed bound p* >= floor: inf if there is no point, −inf if nothing is claimed.
    `was_misled` says that HiGHS, given the model as it stands, got it wrong.
    """

    def __init__(self, model: Model, budget: Budget, guess: Point | None = None) -> None:
        self._model, self._budget, start = model, budget, time.monotonic()
        self.point: PrimalPoint | None = None
        self.floor, self.was_misled, self.status = -np.inf, False, "no variables"
        linear = with_infinite_m(model)
        self._side = Side("integer search", linear.problem())
        self._settings = {"mip_rel_gap": budget.tol / 100, "mip_abs_gap": 0.0}
        if self._side.form is None:
            self._offer(complete({}, model.variables))
            self.floor = np.inf if self.point is None else self.point.value
        else:
            self._form, self._offset = self._side.form, -self._side.level_of(0.0)
            marks = round_integers(model, {v.id: np.full(v.shape, 0.25) for v in model.variables})
            marks = {key: 1.0 * (value == 0) for key, value in marks.items()}
            self._is_integer = self._side.vector_at(marks) != 0
            if guess is not None:
                self._offer(dict(guess))
            self._search()
            best, seconds = self.point and self.point.point, max(budget.deadline.left, 1.0)
            if not is_relaxation(self._side, linear, best, seconds):
                self.floor, self.status = -np.inf, "failed: the model was miscompiled"
        settings = {**self._settings, "mip_feasibility_tolerance": _STRICT}
        run = Run("integer search", "HIGHS", settings, self.status, time.monotonic() - start)
        value = None if self.point is None else model.sense * self.point.value
        budget.runs.append(
            replace(run, value=value, finding="feasible" if self.point else "no point")
        )

    @property
    def is_claimed(self) -> bool:
        """Whether the search says that no point is better."""
        return self.point is not None and self._reaches(self.floor)

    def _allowance(self) -> float:
        assert self.point is not None
        return self._budget.tol * scale_of(self.point, self.point.value) / 2

    def _reaches(self, bound: float) -> bool:
        """Return whether our best point is as good as this bound."""
        return bound == np.inf or (
            self.point is not None and self.point.value - bound <= self._allowance()
        )

    def _search(self) -> None:
        """Run HiGHS on the whole problem, and again without any big M."""
        size = len(self._form.q)
        everything = Box(np.full(size, -np.inf), np.full(size, np.inf))
        rows = sp.coo_array(self._form.A)
        finite = _without_rows(self._form, rows.row[np.abs(rows.data) >= INFINITE_M])
        plain = self._run(finite, everything, _STRICT)
        self.status, claims = plain.status, [plain.bound]
        has_big_m = len(bound_tightening.big_entries(self._form, self._is_integer)[1]) > 0
        if has_big_m or (self.point is not None and not self._reaches(plain.bound)):
            claims.append(self._run(finite, everything, _DEFAULT).bound)
        floor = self._without_big_m(everything) if has_big_m else -np.inf
        best = np.inf if self.point is None else self.point.value
        # A run whose bound lies above a point of ours is wrong, so its claim does not count.
        is_refuted = self.point is not None and max(claims) > best + self._allowance()
        if floor == -np.inf and not is_refuted:
            floor = min(claims) if has_big_m else max(claims)
        self.floor = min(floor, best)
        self.was_misled = is_refuted or (
            finite is self._form and not all(map(self._reaches, claims))
        )

    def _run(self, form: Form, box: Box, tolerance: float) -> IntegerAnswer:
        """Run HiGHS once, and offer its point, rounded and repaired, as the best one."""
        answer = self._highs(form, box, self._is_integer, tolerance)
        if answer.x is not None:
            rounded = np.where(self._is_integer, np.round(answer.x), answer.x)
            found = self._offer(self._side.point_at(rounded))
            if not self._is_integer.all() and not (found and self._reaches(answer.bound)):
                self._solve_rest(rounded)
        return answer

    def _highs(self, form: Form, box: Box, integers: Array, tolerance: float) -> IntegerAnswer:
        bounds = (
            np.where(self._is_integer, box.lower, -np.inf),
            np.where(self._is_integer, box.upper, np.inf),
        )
        settings = {**self._settings, "mip_feasibility_tolerance": tolerance}
        seconds = max(0.8 * self._budget.deadline.left, 1e-2)
        return search_integers(form, integers, bounds, self._offset, settings, seconds)

    def _solve_rest(self, x: Array) -> None:
        """Solve the LP that is left when the integers are fixed as in x."""
        box = Box(x, x)
        form = bound_tightening.without_fixed(self._form, self._is_integer, box)
        answer = self._highs(form, box, np.zeros(len(x), bool), _STRICT)
        if answer.x is not None:
            self._offer(self._side.point_at(np.where(self._is_integer, x, answer.x)))

    def _offer(self, point: dict[int, Array]) -> bool:
        """Keep the point if it can be repaired and is the best so far. Returns whether it could."""
        point = round_integers(self._model, complete(point, self._model.variables))
        found = primal_candidates(fix_integers(self._model, point), self._budget).add(point)
        if found.bound() and (self.point is None or found.value < self.point.value):
            self.point = PrimalPoint(self._model, found.point)
        return found.bound() is not None

    def _without_big_m(self, box: Box) -> float:
        """Return a bound that trusts HiGHS with no big M, or −inf."""
        is_integer, best = self._is_integer, self.point
        cutoff = np.inf if best is None else best.value + self._allowance() - self._offset
        box = bound_tightening.implied_bounds(self._form, is_integer, box, cutoff)
        if box.is_empty:
            return np.inf
        form = bound_tightening.tighten_big_m(
            bound_tightening.without_fixed(self._form, is_integer, box), is_integer, box
        )
        rows, big = bound_tightening.big_entries(form, is_integer)
        bound = self._run(_without_rows(form, rows.row[big]), box, _STRICT).bound
        return bound if not len(big) or self._reaches(bound) else self._by_tree()

    def _by_tree(self) -> float:
        """Return the bound from our own tree if that closes, and else −inf."""
        deadline = self._budget.deadline.share(0.9)
        goal = Goal(
            deadline,
            self._budget.tol / 8,
            max_solves=_SOLVES if deadline.left == np.inf else np.inf,
        )
        prover = model_prover(self._model, goal, [self.point.point] if self.point else [])
        if prover is None:
            return -np.inf
        if (x := prover.search.points.x) is not None:
            self._offer(prover.point_at(x))
        return -np.inf if prover.why_open else nearest(prover.tree.minimized.lower)


def _without_rows(form: Form, rows: Array) -> Form:
    """Return the form with these rows set to 0."""
    is_kept = ~np.isin(np.arange(len(form.b)), rows)
    A = sp.csc_array(sp.diags_array(1.0 * is_kept) @ form.A)
    return replace(form, A=A, b=form.b * is_kept) if len(rows) else form
