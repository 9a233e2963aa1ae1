"""From a point that is feasible to rounding, find one that the checker accepts.

1. Try the simplest fractions nearby.
2. Move inside every inequality that has room, and solve the rest as equations by Newton's method.
3. Fix enough variables to make the problem linear, and solve that LP exactly.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg as la
import scipy.sparse as sp
from flint import fmpq, fmpz

from duality.conic.highs import solve_lp
from duality.judge.proof.checker import ZERO, Invalid, Program, Vector, combination, in_balls
from duality.judge.proof.rationals import exact, nearest
from duality.judge.proof.translation.linear_forms import ONE, UNIT, LinearForm, constant
from duality.judge.proof.tree.feasible_point import column_values, excess, point_bound
from duality.judge.proof.tree.intervals import enclosure, is_finite
from duality.judge.proof.tree.program import VARIABLES
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline
from duality.search.exact.qp_witnesses import search
from duality.search.tree.local_problem import LocalProblem

#: Relative to their sizes: a row this near its limit binds, and is moved this far inside.
_BINDING, _INSIDE = 1e-7, 1e-10
_NEWTON_STEPS, _MAX_DENSE = 8, 400


class ProvedPoint(NamedTuple):
    """The witness, the bound on the minimum that it gives, and its variables in floats."""

    witness: dict[str, Any]
    value: fmpq
    x: Array


def simplest(x: fmpq | float, error: float) -> fmpq:
    """Return the first convergent of x's continued fraction that is within the error."""
    x = exact(x) if isinstance(x, float) else x
    p, q, last_p, last_q = map(fmpz, (1, 0, 0, 1))
    rest, allowed = x, exact(error)
    while True:
        whole = rest.floor()
        (p, q), (last_p, last_q) = (whole * p + last_p, whole * q + last_q), (p, q)
        if abs(fmpq(p, q) - x) <= allowed:
            return fmpq(p, q)
        rest = 1 / (rest - whole)


def proved_point(local: LocalProblem, x: Array, deadline: Deadline) -> ProvedPoint | None:
    """Return the first proved point whose value is about that of x; else the best, if any is."""
    x = np.clip(np.where(local.is_integer, np.round(x), x), *local.bounds[:2])
    value, found = local.probe(x)[0] + nearest(local.program.constant), []
    for values, free, equations in _candidates(local, x, deadline):
        radius = exact(max(np.abs(x).max(initial=0.0), 1.0)) / 2**90 if free else ZERO
        listed = [[j, str(each)] for j, each in values.items() if each]
        witness = {"values": listed, "free": free, "equations": equations, "radius": str(radius)}
        with suppress(Invalid), in_balls():
            if is_finite(bound := point_bound(local.program, witness)):
                near = np.array([nearest(values.get(j, ZERO)) for j in local.variables])
                found.append(ProvedPoint(witness, bound, near))
                if nearest(bound) <= value + 1e-8 * max(abs(value), 1e-2):
                    break
    return min(found, key=lambda each: each.value, default=None)


def _candidates(
    local: LocalProblem, x: Array, deadline: Deadline
) -> Iterator[tuple[Vector, list[int], list[int]]]:
    is_linear = not any(each.args for each in local.program.columns)
    if not is_linear or local.is_integer.all():
        yield rounded(local, x, 1e-9), [], []
    if not is_linear and len(x) <= _MAX_DENSE:
        sizes = np.maximum(np.abs(x), 1.0), np.where(np.abs(x) > 1e-9, np.abs(x), 1.0)
        for unit, holds_bounds in product(sizes[: 2 - np.array_equal(*sizes)], (True, False)):
            with suppress(Invalid, la.LinAlgError, ValueError):
                yield from _by_newton(local, x, unit, holds_bounds)
    for side in (0,) if is_linear else (0, 1):
        if not deadline.has_passed and (values := _by_lp(local, x, side, deadline)) is not None:
            yield values, [], []


def rounded(local: LocalProblem, x: Array, share: float) -> Vector:
    """Return simple fractions near x, and a bound itself where that is as near."""
    values: dict[int, Any] = {}
    for j, value, (low, high) in zip(local.variables, x.tolist(), local.exact_box, strict=True):
        error = share * max(abs(value), 1.0)
        ends = (end for end in (low, high) if is_finite(end) and abs(nearest(end) - value) <= error)
        values[j] = next(ends, None)
        values[j] = min(max(simplest(value, error), low), high) if values[j] is None else values[j]
    return values


def _by_newton(
    local: LocalProblem, x: Array, unit: Array, holds_bounds: bool
) -> Iterator[tuple[Vector, list[int], list[int]]]:
    """`unit` has each variable's size. With `holds_bounds`, one at a bound stays there."""
    lower, upper, _ = local.bounds
    is_held = local.is_integer | (lower == upper)
    if holds_bounds:
        is_low, is_high = x - lower <= _BINDING * unit, upper - x <= _BINDING * unit
        x, is_held = (
            np.where(is_low, lower, np.where(is_high, upper, x)),
            is_held | is_low | is_high,
        )
    J = np.nan_to_num(local.tape.jacobian(x, local.roots[1:]).toarray() * unit, posinf=0, neginf=0)
    J[:, is_held] = 0.0
    norms = np.abs(J).sum(axis=1)
    J, rows = J / norms.clip(1e-300)[:, None], local.probe(x)[1:] / norms.clip(1e-300)
    binding = np.flatnonzero((norms > 1e-12) & (local.is_equality | (rows > -_BINDING)))
    is_equation = local.is_equality[binding]
    if not is_equation.all():
        step, is_equation = _inward(J[binding], rows[binding], is_equation)
        x = x + unit * step * ~is_held
    solved = binding[is_equation]
    solved = solved[
        _independent(J[solved], 2 * local.bounds[2][solved] + local.is_equality[solved])
    ]
    values = rounded(local, x, 1e-13 * unit.min(initial=1.0))
    if not len(solved):
        yield values, [], []
        return
    places = la.qr(J[solved], mode="r", pivoting=True)[1][: len(solved)]
    free = [local.variables[j] for j in places]
    inverse = la.inv(J[np.ix_(solved, places)]) / norms[solved] * unit[places, None]
    with in_balls():
        for _ in range(_NEWTON_STEPS):
            z = column_values(local.program, values)
            steps = inverse @ [float(enclosure(excess(local.rows[i], z))[0]) for i in solved]
            values |= {j: values[j] - exact(step) for j, step in zip(free, steps, strict=True)}
            if np.abs(steps / unit[places]).max() < 1e-30:
                break
    yield values | {j: simplest(values[j], 1e-28) for j in free}, [], []
    yield values | {j: simplest(values[j], 1e-34) for j in free}, free, solved.tolist()


def _inward(J: Array, rows: Array, is_equation: Array) -> tuple[Array, Array]:
    """Return a short step into as many inequalities as can be, and which rows stay equations."""
    (count, n), length = (
        J.shape,
        max(_INSIDE, 2 * np.abs(rows[is_equation | (rows > 0)]).max(initial=0)),
    )
    # The equations have a little play, since dependent ones disagree by rounding.
    A, limits, play = sp.hstack([J, sp.diags_array(1.0 * ~is_equation)]), -rows / length, 1e-4
    sizes = (
        np.append(np.full(n, -100.0), np.zeros(count)),
        np.append(np.full(n, 100.0), np.ones(count)),
    )
    ranges = np.where(is_equation, limits - play, -np.inf), limits + play
    found = solve_lp(np.append(np.zeros(n), -np.ones(count)), A, ranges, sizes)
    if found is None:
        return np.zeros(n), np.ones(count, bool)
    # Of the steps that do as well, take the shortest.
    is_inside = ~is_equation & (found[n:] > 0.1)
    ranges = ranges[0], ranges[1] - 0.1 * is_inside
    short = solve_lp(np.ones(2 * n), sp.csr_array(np.hstack([J, -J])), ranges, (0, np.inf))
    return length * (found[:n] if short is None else short[:n] - short[n:]), ~is_inside


def _independent(J: Array, priority: Array) -> list[int]:
    """Return the places of rows that are independent, taking them in order of priority."""
    kept, basis = [], np.zeros((0, J.shape[1]))
    for i in np.argsort(-priority, kind="stable").tolist():
        rest = J[i] - basis.T @ (basis @ J[i])
        if (size := np.linalg.norm(rest)) > 1e-7:
            kept.append(i)
            basis = np.vstack([basis, rest / size])
    return kept


def _by_lp(local: LocalProblem, x: Array, side: int, deadline: Deadline) -> Vector | None:
    """Fix the integers, each curve's variables, and one factor of each product, by `side`."""
    p, near = local.program, rounded(local, x, 1e-8)
    under: list[set[int]] = []
    fixed = {j for j in local.variables if p.is_whole[j]}
    for k, (kind, args, _) in enumerate(p.columns):
        under.append({k} if kind in VARIABLES else set().union(*(under[j] for j in args)))
        fixed |= under[k] if kind not in (*VARIABLES, "sum", "product") else set()
    for kind, args, _ in p.columns:
        if kind == "product" and not any(under[j] <= fixed for j in args):
            is_zero = [all(near[i] == 0 for i in under[j]) for j in args]
            fixed |= under[args[is_zero.index(True) if any(is_zero) else side]]
    free = {j: k for k, j in enumerate(j for j in local.variables if j not in fixed)}
    try:
        with in_balls():
            z = column_values(p, near)
    except Invalid:
        return None
    forms: list[LinearForm] = []
    for k, (kind, args, numbers) in enumerate(p.columns):
        if under[k] <= fixed:
            forms.append(constant(enclosure(z[k])[0]))
        elif kind == "product":
            known, other = args if under[args[0]] <= fixed else args[::-1]
            forms.append(combination([(forms[known].get(ONE, ZERO), forms[other])]))
        else:
            terms = zip(numbers, [*(forms[j] for j in args), {ONE: UNIT}], strict=False)
            forms.append({free[k]: UNIT} if k in free else combination(terms))
    rows = []
    for a, relation, b in [(p.objective, "", ZERO), *local.rows]:
        form = combination((entry, forms[j]) for j, entry in a.items())
        rows.append((form, relation, b - form.pop(ONE, ZERO)))
    lp = Program("minimize", len(free), ZERO, rows[0][0], {}, [row for row in rows[1:] if row[0]])
    point = search(lp, deadline).point if free else {}
    return None if point is None else near | {j: point.get(k, ZERO) for j, k in free.items()}
