"""Put a point in the user's terms: numbers by variable and by constraint."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from duality.analysis.kkt_points.examination import FeasiblePoint
from duality.analysis.kkt_points.solutions import Continuum
from duality.model.graph.symbolic_form import SymbolicForm, SymbolicRow
from duality.model.standard_form import Model
from duality.paper.kkt_formulas import is_domain
from duality.report.kkt_points import ExactPoint, KKTPoint, PrintedRow
from duality.search.primal_dual.outcome_report import named_point


def described(
    model: Model, form: SymbolicForm, point: FeasiblePoint, continuum: Continuum | None
) -> KKTPoint:
    """Return the point as it is listed, with its kind not yet decided."""
    at, rows = point.at, point.program.rows

    def entry(name: str, expression: sp.Expr) -> tuple[str, Any, float]:
        number = at.number(expression)
        return name, number, float(at.ball(expression)) if number != 0 else 0.0

    coordinates = [entry(x.name, x) for x in form.variables]
    flat = np.array([number for _, number, _ in coordinates], object)
    parts = np.split(flat, np.cumsum([v.size for v in model.variables]))
    values = {
        v.id: part.reshape(v.shape, order="F")
        for v, part in zip(model.variables, parts, strict=False)
    }
    own = dict(zip(point.active, point.multipliers[0], strict=True)) if point.multipliers else {}
    weights = {i: entry(rows[i].multiplier.name, each) for i, each in sorted(own.items())}
    numbers = [weights[i][1] if i in weights else sp.S.Zero for i in range(len(rows))]
    value, equations = entry("", form.sense * point.value), continuum.equations if continuum else ()
    return KKTPoint(
        point=ExactPoint(named_point(model, values)),
        multipliers=_by_constraint(model, rows, numbers) if point.multipliers else None,
        value=value[1],
        kind="undecided",
        active=tuple(rows[i].name for i in sorted(point.active)),
        has_unique_multipliers=bool(point.multipliers) and point.has_unique_multipliers,
        dimension=continuum.dimension if continuum else 0,
        equations=tuple(form.for_the_user(_equation(each)) for each in equations),
        reason=point.obstacle,
        _printed=PrintedRow(
            [rows[i] for i in point.active if rows[i].relation != "=="],
            coordinates,
            [*weights.values()],
            value,
        ),
    )


def _equation(zero: sp.Expr) -> sp.Eq:
    constant, rest = zero.as_coeff_Add()
    sign = -1 if rest.could_extract_minus_sign() else 1
    return sp.Eq(sign * rest, -sign * constant, evaluate=False)


def _by_constraint(model: Model, rows: Sequence[SymbolicRow], numbers: list[Any]) -> list[Any]:
    """Return a number or an array for each constraint, and then for each variable's attribute."""
    by_place, found = {(r.block, r.place): z for r, z in zip(rows, numbers, strict=True)}, []
    for i, source in model.sources:
        if not is_domain(source.label, source.position is None):
            size = int(np.prod(source.shape))
            places = range(size) if source.rows is None else source.rows.ravel("F")
            entries = np.array([by_place.get((i, k), sp.S.Zero) for k in places], object)
            found.append(entries.reshape(source.shape, order="F")[()])
    return found
