"""Run the searches on an integer or nonconvex problem, and check each witness."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf
from typing import Any

import cvxpy as cp
import numpy as np

from duality.judge.proof.checker import Invalid, Malformed
from duality.judge.proof.rationals import nearest
from duality.judge.proof.translation.factorable import Translated, factorable_program
from duality.judge.proof.translation.linear_forms import ONE
from duality.judge.proof.tree.program import Column
from duality.judge.proof.tree_bounds import CheckedTree
from duality.model.arrays import Array
from duality.model.names import entry_names
from duality.model.standard_form import Model
from duality.model.values import Point
from duality.report.certificate import Names
from duality.report.results import row_name
from duality.report.tree_proof import TreeProof, tree_proof
from duality.runtime.deadline import Deadline, GaveUp
from duality.runtime.errors import UnsupportedError
from duality.runtime.progress import report_step
from duality.search.tree.branch_and_bound import Goal, TreeSearch
from duality.search.tree.dual_bounds import DualSearch
from duality.search.tree.exact_lps import relaxation_witnesses
from duality.search.tree.exact_point import proved_point
from duality.search.tree.rays import falling_rays

#: The search gets this share of the time, and checking the rest.
_SEARCHING = 0.65
#: So many seconds past its deadline, a check is given up.
_GRACE = 1.0
#: For its first LPs, a search aims at this relative gap.
_QUICK, _TIGHT = 100, 2e-9
#: A tree of more nodes than this may be tried on this share of them, to time its check.
_FEW, _TRIAL = 200, 0.1


class TreeProver:
    """One problem's search, and in `tree` what is proved so far. Points are by variable id."""

    def __init__(self, problem: cp.Problem, translated: Translated, goal: Goal) -> None:
        self._problem, self.translated, self._failures = problem, translated, dict[str, str]()
        #: The time that it took, for the report.
        self.seconds = self._searched = 0.0
        self.tree, self._deadline = CheckedTree(self.translated.program), goal.deadline
        p, sense = (
            self.tree.program.minimizing(),
            1 if self.tree.program.sense == "minimize" else -1,
        )
        unit = min(goal.unit, sum(abs(nearest(cost)) for cost in p.objective.values()) or 1.0)
        self.goal = replace(goal, sense=sense, unit=unit, offset=nearest(p.constant))
        try:
            self.search = TreeSearch(p, self.goal)
        except GaveUp as error:
            raise UnsupportedError(f"no proof can be made, since {error}") from None
        self._local = self.search.points.local

    def run(self, guesses: Sequence[Point] = (), max_solves: float = inf, share: float = 1) -> None:
        """Search for p* in this share of the time, or go on with that. Nothing is checked yet."""
        deadline = self._deadline.share(_SEARCHING * share)
        self.search.goal = replace(self.goal, deadline=deadline, max_solves=max_solves)
        began, vectors = time.monotonic(), [*map(self.vector_at, guesses)]
        if not self.search.nodes and self.search.form.args:
            # A small tree can afford a far tighter gap than is asked for.
            wide = self.search.goal
            self.search.goal = replace(wide, tol=min(wide.tol, _TIGHT), max_solves=_QUICK)
            self.search.run(vectors)
            self.search.goal, vectors = wide, []
        if self.search.stop or not self.search.nodes:
            self.search.run(vectors)
        self._searched += time.monotonic() - began

    def check(self) -> None:
        """Have the checker confirm the best point and the tree, or else a line of descent."""
        search, points = self.search, self.search.points
        if points.proved is not None:
            self._keep("point", points.proved.witness)
        if search.floor > -inf:
            report_step(f"checking {search.nodes:,} boxes")
            self._check_tree()
            return
        origin = np.clip(0.0, *self._local.bounds[:2])
        starts = [origin, *(x for x in (points.first, points.x) if x is not None)]
        any(self._keep("descent", each) for each in falling_rays(self._local, starts))

    def _check_tree(self) -> None:
        """If time is short, check a part of the tree first, and then as much as will fit."""
        share = 1.0
        if self._deadline.left < 2 * self._searched and self.search.nodes > _FEW:
            began = time.monotonic()
            self._keep("tree", self.search.witness(_TRIAL))
            share = _TRIAL * self._deadline.left / (time.monotonic() - began)
        if share < 1:
            self._failures["tree"] = "the time limit was reached"
        if share > _TRIAL:
            self._keep("tree", self.search.witness(share))

    def bound_dual(self, seconds: float, max_solves: float) -> None:
        """Seek bounds on d*, for at most this long."""
        x, bounds = self.search.points.x, self.tree.minimized
        deadline = min(self._deadline.share(_SEARCHING), Deadline.after(seconds))
        if x is None or bounds.upper == -inf or not self.translated.has_same_dual:
            return
        if not self.search.form.args and not self.tree.program.domain:
            with suppress(GaveUp):
                for name, witness in relaxation_witnesses(self.search.program, deadline).items():
                    self._keep(name, witness)
            return
        if not self.tree.program.rows:
            if (witness := self.tree.witnesses["tree"]) is not None and not self.search.stop:
                self._keep("dual", {"multipliers": [], "tree": witness})
            return
        goal = replace(self.goal, deadline=deadline, max_solves=max_solves)
        if not deadline.has_passed:
            DualSearch(self.tree, self._local, x, goal).run(self._keep)

    def _keep(self, name: str, witness: Any) -> bool:
        """Return whether the checker accepts the witness."""
        if witness is None:
            return False
        try:
            self.tree.add(name, witness, Deadline(self._deadline.whole.end + _GRACE).check)
        except GaveUp:
            self._failures[name] = "the time limit was reached while the tree was checked"
        except (Invalid, Malformed) as error:
            self._failures[name] = f"the checker did not accept the search's witness: {error}"
        return self.tree.witnesses[name] is witness

    def feasible_near(self, point: Point) -> Point | None:
        """Return an exactly feasible point near this one, in floats, if one is found."""
        found = proved_point(self._local, self.vector_at(point), self._deadline)
        return found and self.point_at(found.x)

    def vector_at(self, point: Point) -> Array:
        """Return the program's variables at a point of the problem, with 0 for any added ones."""
        z = np.zeros(len(self.tree.program.columns))
        for key, forms in self.translated.variables.items():
            for form, value in zip(forms.flat, np.ravel(point[key]), strict=True):
                z[list(form)] = value
        return z[self._local.variables]

    def point_at(self, x: Array) -> dict[int, Array]:
        """Return the problem's variables at a point of the program."""
        z = dict(zip(self._local.variables, x.tolist(), strict=True)) | {ONE: 1.0}
        value = np.vectorize(lambda form: sum(nearest(a) * z[j] for j, a in form.items()), [float])
        return {key: value(forms) for key, forms in self.translated.variables.items()}

    @property
    def why_open(self) -> str:
        """Why the tree's bound does not meet the best value; "" if it does."""
        if self.tree.minimized.upper == -inf:
            return ""
        if (column := self.search.unbounded) is not None and (name := self._name_of(column)):
            return f"{name} needs a bound"
        found, shown = self.search.floor + self.search.form.constant, self.tree.minimized.lower
        is_weaker = shown < inf and not found - nearest(shown) <= 2 * self.goal.gap(
            min(found, 1e300)
        )
        weaker = "the checker confirmed less than the search found" * is_weaker
        return self._failures.get("tree") or self.search.stop or weaker

    def _name_of(self, column: int) -> str:
        for variable in self._problem.variables():
            for place, form in enumerate(self.translated.variables[variable.id].flat):
                if column in form:
                    names = entry_names(variable)
                    return (
                        names[place]
                        if names
                        else row_name(variable.name(), variable.shape, place, None)
                    )
        return ""

    def proof(self, reading: str) -> TreeProof:
        """Return the proof, with the reason for any bound that is missing or loose."""
        lower, upper, *_ = self.tree.minimized
        near, far = ("lower", "upper")[:: self.goal.sense]
        reasons = []
        if why := self.why_open:
            fault = (
                f"No {near} bound is proved" if lower == -inf else f"The {near} bound is not tight"
            )
            reasons.append(f"{fault}: {why}.")
        if upper == inf and lower < inf:
            found = "no feasible point was found"
            if self.search.points.x is not None:
                found = "no exactly feasible point was found near the best one"
            reasons.append(f"No {far} bound is proved: {found}.")
        names = Names(self._problem, self.translated.variables)
        return replace(tree_proof(self.tree, reasons, reading), _names=names)


def model_prover(model: Model, goal: Goal, guesses: Sequence[Point] = ()) -> TreeProver | None:
    """Return the checked search on one of our own models, or None if a tree cannot take it."""
    problem = model.problem()
    try:
        translated = factorable_program(problem, "decimal")
        p, forms = translated.program, translated.variables
        own = (forms[v.id].ravel(order="F")[at] for v, at in model.integers if v.id in forms)
        whole = {j for each in own for form in each for j in form}
        columns = tuple(Column("integer") if j in whole else c for j, c in enumerate(p.columns))
        prover = TreeProver(problem, replace(translated, program=replace(p, columns=columns)), goal)
    except UnsupportedError:
        return None
    prover.run(guesses, goal.max_solves)
    prover.check()
    return prover
