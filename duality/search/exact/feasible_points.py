"""Find an exactly feasible point of a conic program, near its optimum.

A floating-point point is found strictly inside the least face of the cones. A few of its entries
are then solved for in rationals, so that the equations, and those of the face, hold exactly. That
moves it by rounding errors only, and so leaves it inside.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpz

from duality.conic.answer import SolverError
from duality.conic.attempts import is_large
from duality.conic.cone_geometry import projected
from duality.conic.form import Form
from duality.conic.minimal_face import Face, minimal_face
from duality.conic.pivots import pivots
from duality.judge.proof import checker
from duality.judge.proof.checker import ZERO, Basis, Program, Vector, combination, dot, slope
from duality.judge.proof.rationals import exact, nearest
from duality.model.arrays import Array
from duality.model.tolerances import SIMPLE
from duality.runtime.deadline import Deadline, GaveUp
from duality.search.exact.float_program import FloatProgram, float_matrix, float_program
from duality.search.exact.interior_starts import freedom, guesses
from duality.search.exact.linear_systems import solve_exactly
from duality.search.exact.psd_bases import basis_for, is_dominant

Equation = tuple[Vector, fmpq]
#: A relative loss that is not worth another solve: where solves are quick, where there are many
#: rows, and where semidefinite blocks are large.
_TIGHT, _TIGHT_IF_MANY, _TIGHT_IF_LARGE = 2e-10, 5e-8, 1e-6
_MANY_ROWS = 2000
#: Up to this many variables, simple fractions near the solver's point are tried too.
_FEW_VARIABLES = 300
#: Coupled equations with longer numbers than this have solutions of very many digits. So their
#: residuals are first made tiny by refinement, until even an entry near 0 can absorb one.
_SHORT_BITS, _REFINEMENTS = 16, 2
#: Denominators are cancelled in a column if they have more bits than the first, but together no
#: more than the second.
_LONG_BITS, _MOST_BITS = 100, 50_000


@dataclass(frozen=True, eq=False)
class ExactPoint:
    """A feasible point, its value without the constant, and bases that show its matrices PSD."""

    x: Vector
    value: fmpq
    bases: dict[int, Basis]


def exact_point(p: Program, deadline: Deadline) -> ExactPoint | None:
    """Return the best feasible point that is found for a program to minimize."""
    best: ExactPoint | None = None
    try:
        for point in _feasible_points(p, deadline):
            best = point if best is None or point.value < best.value else best
    except GaveUp:
        if best is None:
            raise
    return best


def _feasible_points(p: Program, deadline: Deadline) -> Iterator[ExactPoint]:
    """Yield points from one solve after another, until one reaches the solver's own bound."""
    if not p.variables:
        yield from filter(None, [feasible(p, {})])
        return
    floats = float_program(p)
    own = [(a, b) for a, relation, b in p.rows if relation == "="]
    tight = _TIGHT_IF_MANY if len(floats.form.b) > _MANY_ROWS else _TIGHT
    tight = _TIGHT_IF_LARGE if is_large(floats.form) else tight
    has_objective = bool(p.linear or p.quadratic)
    deadline.check()
    for face in _faces(floats.form, deadline):
        form = floats.form if face is None else face.restricted(floats.form)
        equations = own if face is None else own + _equations_of(face, p, floats)
        for guess in guesses(form, deadline):
            found = _made_exact(p, form, equations, guess.points, deadline)
            rounded = _simple_point(p, guess.points[0]) if p.variables <= _FEW_VARIABLES else None
            points = [each for each in (found, rounded) if each is not None]
            yield from points
            size = max(min(abs(guess.bound), abs(guess.bound + nearest(p.constant))), 1e-3)
            losses = (abs(nearest(each.value) - guess.bound) for each in points)
            if any(loss <= tight * size or not has_objective for loss in losses):
                return


def _faces(form: Form, deadline: Deadline) -> list[Face | None]:
    """Return the minimal face, then None for the whole cone, in case it has a thin interior."""
    try:
        face = minimal_face(form, deadline.share(0.5))
    except (SolverError, np.linalg.LinAlgError):
        return [None]
    return [None] if face is None else [face, None]


def _equations_of(face: Face, p: Program, floats: FloatProgram) -> list[Equation]:
    """Return, in rationals, the face's equations whose coefficients are simple fractions."""
    rows, matrix, found = p.all_rows(), face.equations, []
    simple = {v: Fraction(v).limit_denominator(SIMPLE**2) for v in set(matrix.data.tolist())}
    weights = {v: exact(each) for v, each in simple.items() if abs(float(each) - v) < 1e-15}
    for start, end in zip(matrix.indptr, matrix.indptr[1:], strict=False):
        values, places = matrix.data[start:end].tolist(), floats.rows[matrix.indices[start:end]]
        if all(v in weights for v in values):
            terms = [(weights[v], rows[i]) for v, i in zip(values, places.tolist(), strict=True)]
            right = sum((weight * b for weight, (_, b) in terms), ZERO)
            found.append((combination((weight, a) for weight, (a, _) in terms), right))
    return found


def _made_exact(
    p: Program, form: Form, equations: list[Equation], points: list[Array], deadline: Deadline
) -> ExactPoint | None:
    """Return the first of the points that is feasible once it is corrected onto the equations."""
    for point in points:
        deadline.check()
        if np.isfinite(point).all():
            for x in corrections(point, equations, freedom(form, point), deadline):
                if found := feasible(p, x):
                    return found
    return None


def corrections(
    point: Array, equations: list[Equation], scales: Array, deadline: Deadline
) -> Iterator[Vector]:
    """Yield the point with a few entries solved for, so that the equations hold exactly.

    `scales` says how freely each entry may move. Equations that are dependent in floats must be
    exactly dependent, or nothing is yielded.
    """
    factors = _clearing_factors(equations)
    x = _as_rationals(np.where(np.abs(point) > 1e-20 * scales, point, 0.0), factors)
    misses = [b - dot(a, x) for a, b in equations]
    if not any(misses):
        yield x
        return
    matrix = float_matrix([a for a, _ in equations], len(point))
    has_long_numbers = any(v.height_bits() > _SHORT_BITS for a, _ in equations for v in a.values())
    for _ in range(_REFINEMENTS if has_long_numbers else 0):
        step = projected(matrix, np.array(list(map(nearest, misses))), 0 * point, scales)
        if np.isfinite(step).all():
            x = combination([(1, x), (1, _as_rationals(step, factors))])
            misses = [b - dot(a, x) for a, b in equations]
    tried = []
    deadline.check()
    for power in (0.1, 1.0) if has_long_numbers else (1.0, 0.1):
        rows, columns = (each.tolist() for each in pivots(matrix @ sp.diags_array(scales**power)))
        if (chosen := sorted(columns)) in tried:
            continue
        tried.append(chosen)
        try:
            own, right = [equations[i][0] for i in rows], [misses[i] for i in rows]
            change = solve_exactly(own, right, columns, deadline)
        except ZeroDivisionError:
            continue
        others = set(range(len(equations))).difference(rows)
        times_change = checker.times(change)
        if all(times_change(equations[i][0]) == misses[i] for i in others):
            yield combination([(1, x), (1, change)])


def _clearing_factors(equations: list[Equation]) -> Vector:
    """For each column with long denominators, return a number near 1 that cancels them.

    A sum over many such columns would otherwise have the product of them all.
    """
    common: dict[int, fmpz] = {}
    for a, _ in equations:
        for j, entry in a.items():
            is_long = entry.height_bits() > _LONG_BITS and entry.q & (entry.q - 1)
            if is_long and common.setdefault(j, entry.q).bit_length() <= _MOST_BITS:
                common[j] = common[j].lcm(entry.q)
    return {
        j: fmpq(q, 2 ** q.bit_length()) for j, q in common.items() if q.bit_length() <= _MOST_BITS
    }


def _as_rationals(values: Array, factors: Vector) -> Vector:
    """Return the values to rounding, each as a float times its factor, if it has one."""
    return {
        j: exact(v / nearest(factors[j])) * factors[j] if j in factors else exact(v)
        for j, v in enumerate(values.tolist())
        if v
    }


def simple_fractions(point: Array) -> Vector:
    """Round each entry to the nearest fraction with a small denominator."""
    near = (Fraction(v).limit_denominator(SIMPLE) for v in point.tolist())
    return {j: exact(each) for j, each in enumerate(near) if each}


def _simple_point(p: Program, point: Array) -> ExactPoint | None:
    """Try the point in simple fractions, which can hit an optimum on the edge of a cone."""
    return feasible(p, simple_fractions(point)) if np.isfinite(point).all() else None


def feasible(p: Program, x: Vector) -> ExactPoint | None:
    """Return the point with its evidence, if the checker's own tests find it feasible."""
    times_x = checker.times(x)
    for a, relation, b in p.rows:
        if (left := times_x(a)) > b or (relation == "=" and left != b):
            return None
    bases = {}
    for k, cone in enumerate(p.cones):
        slacks = [b - times_x(a) for a, b in cone.rows]
        if cone.kind != "semidefinite":
            with checker.in_balls():
                if not checker.is_in_cone(cone, slacks, None):
                    return None
        elif not is_dominant(matrix := checker.symmetric(slacks)):
            if (basis := basis_for(matrix)) is None:
                return None
            bases[k] = basis
    return ExactPoint(x, dot(p.linear, x) + dot(slope(p, x), x) / 2, bases)
