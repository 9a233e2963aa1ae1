"""`verify` and `check` for problems that are not convex."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from duality.api.inputs import UserMultipliers, read_array, read_multipliers, read_point
from duality.api.routes import Integer, Local, Quadratic
from duality.errors import InputError, UnsupportedError
from duality.model.arrays import Array
from duality.model.digest import digest, model_digest
from duality.model.directory import Directory
from duality.model.functions import NonlinearProblem
from duality.nonconvex.layout import flattened
from duality.nonconvex.milp.verification import IntegerProblem
from duality.nonconvex.nlp import verification as local
from duality.nonconvex.nlp.descent import METHODS
from duality.nonconvex.nlp.functions import FunctionProblem
from duality.nonconvex.nlp.smooth import SmoothProblem
from duality.nonconvex.qcqp.verification import verify_quadratic
from duality.report.report import Report
from duality.solve.budget import Budget

Beyond = NonlinearProblem | Integer | Quadratic | Local
_STARTS = 4


def verify(route: Beyond, budget: Budget) -> Report:
    is_local = isinstance(route, NonlinearProblem | Local)
    if budget.solver is not None and is_local != (budget.solver in METHODS):
        why = route.reason if isinstance(route, Local) else "it is given as functions"
        raise UnsupportedError(
            f"{budget.solver} cannot take this problem, which needs SLSQP or trust-constr: {why}"
            if is_local
            else f"{budget.solver} cannot solve this problem's dual; name a convex solver, or none"
        )
    if isinstance(route, Integer):
        return IntegerProblem(route.model).verify(budget)
    if isinstance(route, Quadratic):
        return _noted(verify_quadratic(route.shor, budget), route)
    if isinstance(route, Local):
        return _noted(local.verify_locally(route.smooth, _starts(route), budget), route)
    local.require_few_variables(route.start.size)
    return local.verify_locally(FunctionProblem(route), [route.start.ravel().copy()], budget)


def _starts(route: Local) -> Iterator[Array]:
    """The variables' values, if all have one. Else a few points, positive ones first."""
    smooth, originals = route.smooth, route.model.originals
    if all(own.value is not None for own, _ in originals):
        start = smooth.layout.flat(
            {twin.id: np.asarray(own.value, float) for own, twin in originals}
        )
        smooth.evaluate(start)
        smooth.start = start
        yield start
        return
    rng, size = np.random.default_rng(0), sum(twin.size for _, twin in originals)
    tried = [rng.uniform(0.5, 1.5, size), rng.uniform(0, 1 / size, size)]
    tried += [rng.normal(size=size) * spread for spread in np.geomspace(1, 1e3, 100)]
    defined = [x for x in tried if np.isfinite(smooth.probe(x)).all()][:_STARTS]
    if not defined:
        raise InputError(
            "no point was found where all atoms are defined; give each variable a value"
        )
    yield from defined


def check(
    route: Beyond, point: Any, multipliers: UserMultipliers | None, budget: Budget
) -> tuple[Report, str]:
    """The report, and a hash of the problem and the point."""
    if isinstance(route, NonlinearProblem):
        local.require_few_variables(route.start.size)
        x = function_point(route, point)
        smooth: SmoothProblem = FunctionProblem(route, x)
        weights = None if multipliers is None else function_multipliers(smooth, multipliers)
    else:
        values = read_point(route.model, point)
        if isinstance(route, Integer):
            if multipliers is not None:
                raise InputError(
                    "with integer variables, multipliers are recovered and cannot be given"
                )
            report = IntegerProblem(route.model).verify(budget, values)
            return report, digest([hash_of(route), [values[v.id] for v in route.model.variables]])
        smooth = route.smooth if isinstance(route, Local) else route.shor.quadratics
        x, weights = smooth.layout.flat(values), None
        if multipliers is not None:
            weights = flattened([parts[0] for parts in read_multipliers(route.model, multipliers)])
    if isinstance(route, Quadratic):
        report = verify_quadratic(route.shor, budget, (x, weights))
    else:
        finding = local.examine_given(smooth, x, weights, budget)
        report = local.local_report(finding, budget, is_given=True)
    report = report if isinstance(route, NonlinearProblem) else _noted(report, route)
    return report, digest([hash_of(route), x])


def hash_of(route: Beyond) -> str:
    """Functions are known only by what they return at the start."""
    if isinstance(route, NonlinearProblem):
        try:
            return digest([route.start, FunctionProblem(route).evaluate(route.start.ravel())])
        except InputError:
            return digest([route.start])
    return digest([model_digest(route.model), [places for _, places in route.model.integers]])


def _noted(report: Report, route: Quadratic | Local) -> Report:
    return replace(report, notes=(*report.notes, *route.notes))


def function_point(problem: NonlinearProblem, point: Any) -> Array:
    """An array, or a mapping from x to one."""
    if isinstance(point, Mapping):
        if set(point) not in ({"x"}, {""}):
            raise InputError("the point of a NonlinearProblem is an array, or maps x to one")
        (point,) = point.values()
    return read_array(point, problem.start.shape, "the point", is_complex=False).ravel()


def function_multipliers(smooth: SmoothProblem, multipliers: UserMultipliers) -> Array:
    """NaN where none is given. A list has the inequalities' first."""
    groups = smooth.layout.groups
    directory = Directory([group.source.label for group in groups], smooth.layout.ids)
    if isinstance(multipliers, Mapping):
        given = {directory.find(key)[0]: value for key, value in multipliers.items()}
    elif isinstance(multipliers, Sequence | np.ndarray) and len(multipliers) == len(groups):
        given = dict(enumerate(multipliers))
    else:
        raise InputError(
            f"multipliers must be a list of {len(groups)}, or map constraints to arrays"
        )
    return flattened(
        [
            np.full(group.shape, np.nan)
            if given.get(place) is None
            else read_array(
                given[place], group.shape, f"the multiplier of {group.source.label}", False
            )
            for place, group in enumerate(groups)
        ]
    )
