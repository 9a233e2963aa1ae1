"""Checking that the matrices which HiGHS is given are a relaxation of the model.

HiGHS's bound comes with no certificate, so a fault in the compilation would pass into the verdict.
The two are therefore compared at seeded points. A row that the matrices lack does no harm to a
lower bound.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from duality.conic.compiled_problem import Side
from duality.conic.form import Form
from duality.conic.solvers import search_integers
from duality.judge.guard.probes import flat
from duality.judge.points import PrimalPoint
from duality.model.arrays import Array
from duality.model.internals import Equality
from duality.model.spaces import project
from duality.model.standard_form import Model
from duality.model.tolerances import AGREEMENT, DEFAULT_TOL
from duality.model.values import Point


def is_relaxation(side: Side, model: Model, best: Point | None, seconds: float) -> bool:
    """Whether the form passes at a seeded point, at its opposite, and at the best point known."""
    rng = np.random.default_rng(0)
    first = {v.id: project(v, rng.normal(size=v.shape)) for v in model.variables}
    seeded = first, {key: -x for key, x in first.items()}
    is_own = side.vector_at({v.id: np.ones(v.shape) for v in model.variables}) != 0
    points = (PrimalPoint(model, each) for each in (*seeded, *filter(None, [best])))
    return all(_agrees(side, is_own, point, seconds) for point in points)


def _agrees(side: Side, is_own: Array, point: PrimalPoint, seconds: float) -> bool:
    """Return whether each plain row of the matrices is the model's, and the objective no higher."""
    form, x = side.form, side.vector_at(point.point)
    assert form is not None
    is_equation, rows = np.arange(len(form.b)) < form.cones.zero, form.A @ x - form.b
    rows = np.where(is_equation, np.abs(rows), rows)
    slack = AGREEMENT * (abs(form.A) @ np.abs(x) + np.abs(form.b))
    is_plain = abs(form.A) @ ~is_own == 0
    is_empty = (abs(form.A) @ is_own == 0) & (rows <= 0)
    own = flat([_excess(point, k) for k in range(len(point.model.blocks))])
    if not np.all(_distances(rows, own) <= slack, where=is_plain & ~is_empty):
        return False
    # The other rows hold CVXPY's variables for kinks. Some values of those must meet them, unless
    # the point violates one of the model's rows that they stand for.
    missed = own[own > 0]
    if np.any(_distances(missed, rows[is_plain]) > slack.max(initial=0.0)):
        return True
    value = form.q @ x if is_own.all() else _least(form, x, is_own, is_plain, seconds)
    return not value - side.level_of(0.0) - point.value > DEFAULT_TOL * (point.value_terms + 1)


def _excess(point: PrimalPoint, block: int) -> Array:
    constraint = point.model.blocks[block].constraint
    values = point.values(constraint.expr)
    return np.abs(values) if isinstance(constraint, Equality) else values


def _distances(values: Array, others: Array) -> Array:
    """Return the distance from each value to the nearest of the others."""
    ends = np.concatenate([[-np.inf], np.sort(others), [np.inf]])
    above = np.searchsorted(ends, values)
    return np.asarray(np.minimum(ends[above] - values, values - ends[above - 1]))


def _least(form: Form, x: Array, is_own: Array, is_plain: Array, seconds: float) -> float:
    """Return the least objective over CVXPY's variables, with ours held at x."""
    kept = sp.diags_array(1.0 * ~is_plain)
    rest = replace(form, A=sp.csc_array(kept @ form.A), b=kept @ form.b)
    bounds = np.where(is_own, x, -np.inf), np.where(is_own, x, np.inf)
    return search_integers(rest, np.zeros(len(x), bool), bounds, 0.0, {}, seconds).bound
