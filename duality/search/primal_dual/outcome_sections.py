"""The notes and sections that explain the verdict in a report on a convex problem."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import cvxpy as cp

from duality.judge.points import PrimalDualPair
from duality.judge.proof.rationals import as_decimal
from duality.model.names import atom_name
from duality.model.standard_form import Model
from duality.model.values import Point
from duality.paper.typeset.document import Part, Section, Table
from duality.report.results import ConstraintResult
from duality.report.tables import (
    SHOWN,
    largest_rows,
)
from duality.runtime.messages import listed
from duality.search.primal_dual.outcome import Interior, Outcome
from duality.search.primal_dual.slater import NO_MARGIN


def bounds_note(outcome: Outcome) -> tuple[str, ...]:
    """Return a note on the bounds that are certain, though they do not settle the problem."""
    pool, sense = outcome.pool, outcome.pool.raw.model.sense
    ends = {}
    # A point of the continuous relaxation is no point of an integer problem.
    for candidates, sign in ((pool.dual, -1), (pool.primal, 1))[
        : 2 - bool(pool.raw.model.integers)
    ]:
        if bound := candidates.best_bound():
            is_upper = sign * sense > 0
            value = sense * (bound.value + sign * bound.error)
            ends[is_upper] = as_decimal(Fraction(value), upward=is_upper, digits=10)
    parts = [f"at {'most' if is_upper else 'least'} {ends[is_upper]}" for is_upper in sorted(ends)]
    basis = "points that are" if len(parts) > 1 else "a point that is"
    claim = f"The optimum is certainly {' and '.join(parts)}, by {basis} feasible to rounding."
    return (claim,) if parts else ()


def domain_note(model: Model) -> tuple[str, ...]:
    """Return a note on atoms that CVXPY defines on less than the usual function's domain."""
    names = {
        f"z^{atom.p_used}" if isinstance(atom, cp.Power) else "z·exp(z)": None
        for atom, _ in model.domain
        if isinstance(atom, cp.xexp) or (isinstance(atom, cp.Power) and _is_real_below_0(atom))
        if not atom.args[0].is_nonneg()
    }
    claim = (
        f"CVXPY defines {listed(list(names))} for z ≥ 0 only, so that domain is a constraint here."
    )
    return (claim,) if names else ()


def _is_real_below_0(power: cp.Power) -> bool:
    return Fraction(power.p_used).limit_denominator(1024).denominator % 2 == 1


def gap_terms(pair: PrimalDualPair) -> Iterator[tuple[float, str, object]]:
    """Yield each term of the gap other than multiplier × slack: its size, kind and origin.

    A model whose many small parts were packed into arrays can name only the kind of atom.
    """
    is_packed = pair.primal.model.written is not None
    for gap, term in zip(pair.fenchel_young, pair.dual.raw.terms, strict=True):
        yield (
            gap,
            "inexact subgradient",
            f"every {atom_name(type(term.atom))}" if is_packed else term.atom,
        )
    for gaps, equation in zip(pair.stationarity, pair.dual.raw.equations, strict=True):
        yield (
            float(gaps.sum()),
            "stationarity residual",
            "all variables" if is_packed else equation.target,
        )


def conflict_section(
    constraints: Sequence[ConstraintResult], value: float, is_curved: bool
) -> Section:
    """Return the table of a Farkas ray's weights. `value` is the contradiction that it gives."""
    count = sum(int(c.active.sum()) for c in constraints)
    top = largest_rows(constraints, "price", 2 * SHOWN)
    unit = abs(top[0][0].price.flat[top[0][1]]) if top else 1.0
    rows = tuple((c.row_name(i), f"{c.price.flat[i] / unit:.6g}") for c, i in top)
    relation = "is at least" if is_curved else "has no variable left, and equals"
    remark = (
        f"Write each of these {count} rows as g(x) ≤ 0 or h(x) = 0, and add them up with these "
        f"weights. The sum {relation} {value / unit:.6g}, which gives the contradiction "
        f"{value / unit:.6g} ≤ 0."
    )
    more = [f"The {len(rows)} heaviest are shown."] if count > len(rows) else []
    return Section("The conflict", (remark, *more, Table(("row", "weight"), rows, numeric=(1,))))


def slater_section(
    interior: Interior | None, rows_of: Callable[[Point], tuple[tuple[str, ...], ...]]
) -> list[Section]:
    """Return the section on Slater's condition, if it was examined. `rows_of` tabulates a point."""
    if interior is None:
        return []
    parts: list[Part]
    if interior.holds is None:
        parts = [
            "It was not settled: no strictly feasible point was found, and none was ruled out."
        ]
    elif not interior.holds:
        parts = [
            "Slater's condition fails: no feasible point lies inside the curved constraints by "
            f"more than {10 * NO_MARGIN:g}. Multipliers then need not exist, and a duality gap is "
            "possible."
        ]
    elif interior.point is None:
        parts = ["It holds at any feasible point: polyhedral constraints need no strictness."]
    else:
        parts = [
            "It holds, so strong duality does and multipliers exist. This point is feasible, with "
            f"a slack of at least {interior.margin:.3g} in every curved constraint.",
            Table(("variable", "value"), rows_of(interior.point)),
        ]
    return [Section("Slater's condition", tuple(parts))]
