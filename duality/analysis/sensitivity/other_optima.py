"""Looking for a second global optimum of a nonconvex problem, which may give its value a kink.

The optimal value is the least of several smooth branches. If two of them meet at the present value
of a parameter, a small move to one side or the other makes the other branch the better one.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from duality.conic.budget import Budget
from duality.model.arrays import Array
from duality.model.build import build_with
from duality.model.private_copy import Copier
from duality.model.standard_form import Model
from duality.model.trees import Substitution
from duality.model.values import Point, dense
from duality.report.report import Report
from duality.runtime.errors import DualityError
from duality.search.classification import family_as_written
from duality.search.model_family import ModelFamily

#: The relative sizes of the longer move and of the shorter one.
MOVES = (1e-3, 1e-5)
#: The tolerance that is tried first, since the two branches differ by little after a move.
FINE = 1e-9
#: The time limit of each solve.
_SECONDS = 30.0


@dataclass(frozen=True, eq=False)
class Found:
    """A report, the model that it is on, and its point by the ids of the user's variables."""

    report: Report
    model: Model
    point: Mapping[int, Array]


def moved(given: Point, parameter: cp.Parameter, length: float) -> Point:
    """The parameters' values, with this one moved by a share of its size in a fixed direction."""
    rng, at = np.random.default_rng(0), dense(given[parameter.id])
    finite = np.where(np.isfinite(at), at, 0.0)
    size = np.where(at != 0, np.abs(finite), np.abs(finite).max() or 1.0)
    new = finite + length * size * rng.uniform(0.5, 1, at.shape) * rng.choice([-1, 1], at.shape)
    is_whole = parameter.attributes["boolean"] or parameter.attributes["integer"]
    new = new if is_whole else dense(parameter.project(new))
    return {**given, parameter.id: np.where(np.isfinite(at), new, at)}


def global_optimum(problem: cp.Problem, given: Point, tol: float) -> Found | None:
    """The problem's global optimum at these values of its parameters, if that can be verified."""
    try:
        return _solved(problem, given, tol)
    except DualityError:
        return None


def _solved(problem: cp.Problem, given: Point, tol: float) -> Found | None:
    model = build_with(problem, Copier(freeze=True, convex=False, given=given))
    # The model's variables are continuous, so those with integer entries are replaced.
    restore = Substitution((each, _with_integers(each, model)) for each, _ in model.integers)
    relaxed = model.problem()
    objective = type(relaxed.objective)(restore(model.objective))
    rows = [*map(restore.constraint, relaxed.constraints)]
    family = family_as_written(cp.Problem(objective, rows))
    assert isinstance(family, ModelFamily)
    for tolerance in dict.fromkeys((min(tol, FINE), tol)):
        report = family.verify(Budget.start(None, tolerance, _SECONDS))
        if report.optimal and report.point:
            point = {own.id: report.point[restore(twin)] for own, twin in model.originals}
            return Found(report, family.model, point)
    return None


def _with_integers(variable: cp.Variable, model: Model) -> cp.Variable:
    """Return a new variable whose entries are boolean or integer where the model lists them so."""
    booleans, integers = (
        next((places for own, places in marked if own is variable), np.empty(0, int))
        for marked in (model.booleans, model.integers)
    )
    kinds = {"boolean": booleans, "integer": np.setdiff1d(integers, booleans)}
    attributes = {
        kind: len(places) == variable.size or np.unravel_index(places, variable.shape, order="F")
        for kind, places in kinds.items()
        if len(places)
    }
    return cp.Variable(variable.shape, **attributes)
