"""Checks a proof file. This is all that has to be trusted, with Python and FLINT.

docs/proofs.md gives the format and the argument. Numbers are exact rationals (fmpq), except that
exponentials and powers need balls (arb): intervals that hold the true value, and for which a
comparison is true only if it is true of every point in them. A vector is a dict, and a missing
entry is 0.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf, isqrt
from threading import RLock
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq, fmpq_mat, fmpz

FORMAT, VERSION = "duality-proof", 2
#: Limits on what a small file can make us compute.
MAX_DIGITS, MAX_DEGREE, MAX_ENTRIES = 200_000, 64, 20_000_000
_NUMBER = re.compile(rf"(-?[0-9]{{1,{MAX_DIGITS}}})(?:/([1-9][0-9]{{0,{MAX_DIGITS}}}))?")
_BITS, _PRECISION = 128, RLock()
#: How a model's floats became the file's rationals. That is for the reader: no bound depends on it.
READINGS = ("float", "decimal")

ZERO = fmpq(0)
Vector = dict[int, fmpq]
Basis = list[Vector]
#: A float is only ever ±inf.
ExactBound = Fraction | float


class Malformed(Exception):
    """The file is not a proof."""


class Invalid(Exception):
    """The file is a proof in form, but does not establish its claim."""


class Cone(NamedTuple):
    """The slacks b − a·x of the rows (a, b) lie in a cone. `share` is a power cone's exponent.

    The kind is second-order, exponential, power, semidefinite or products. The rows of the last
    two are the upper triangle of a symmetric matrix, line by line.
    """

    kind: str
    rows: list[tuple[Vector, fmpq]]
    share: fmpq = ZERO


@dataclass(frozen=True)
class Program:
    """Optimize constant + linear·x + Σ quadratic[i][j] xᵢxⱼ, where each row is (a, <= or =, b).

    There is a multiplier for each of these rows, and then for each row of each cone.
    """

    sense: str
    variables: int
    constant: fmpq
    linear: Vector
    quadratic: dict[int, Vector]
    rows: list[tuple[Vector, str, fmpq]]
    cones: tuple[Cone, ...] = ()

    def all_rows(self) -> list[tuple[Vector, fmpq]]:
        """Each (a, b), in the order of the multipliers."""
        return [(a, b) for a, _, b in self.rows] + [row for k in self.cones for row in k.rows]


class Statement(NamedTuple):
    """What a file says, apart from its bounds and witnesses."""

    version: int
    reading: str


@dataclass(frozen=True)
class Svm:
    """Minimize ½‖w‖² + Σ pricesᵢ max(0, 1 − mᵢ), where mᵢ = labelsᵢ (w·φ(pointsᵢ) + b).

    `prices` is the file's word for each point's C. With none, minimize ½‖w‖² subject to every
    mᵢ >= 1. With no intercept, b is 0.
    """

    kernel: str
    gamma: fmpq
    degree: int
    coef0: fmpq
    intercept: bool
    points: list[Vector]
    labels: list[int]
    prices: list[fmpq] | None


def check(text: bytes) -> tuple[Program | Svm, ExactBound, ExactBound]:
    """The problem, with lower <= optimum <= upper. Raises unless the file establishes that."""
    return examine(read_json(text))[1:]


def examine(data: Any) -> tuple[Statement, Program | Svm, ExactBound, ExactBound]:
    """The same from the file's JSON, after its version and reading."""
    expect(type(data) is dict and data.get("format") == FORMAT, "this is not a proof file")
    version = data.get("version")
    expect(type(version) is int and 1 <= version <= VERSION, "only versions 1 and 2 can be read")
    keys = "format version reading problem witnesses lower upper"
    _, _, reading, stated, witnesses, *claim = read_fields(
        data if version > 1 else _upgraded(data), keys
    )
    statement = Statement(version, read_choice(reading, *READINGS))
    lower, upper = (float(c) if c in ("inf", "-inf") else fraction(read_number(c)) for c in claim)
    problem = _problem(stated)
    low, high = bounds(problem, witnesses)
    require(lower <= low, "the witnesses do not establish the lower bound")
    require(high <= upper, "the witnesses do not establish the upper bound")
    return statement, problem, lower, upper


def bounds(problem: Program | Svm, witnesses: Any) -> tuple[ExactBound, ExactBound]:
    """The lower and the upper bound on the optimum that the witnesses establish."""
    with in_balls():
        if isinstance(problem, Svm):
            return _svm_bounds(problem, witnesses)
        low, high = _program_bounds(minimizing(problem), witnesses)
    return (low, high) if problem.sense == "minimize" else (-high, -low)


@contextmanager
def in_balls() -> Iterator[None]:
    """Give balls their bits. FLINT has one precision for all threads, so they take turns."""
    with _PRECISION, ctx.workprec(_BITS):
        yield


def require(holds: bool, complaint: str) -> None:
    if not holds:
        raise Invalid(complaint)


# Programs


def _program_bounds(p: Program, witnesses: Any) -> tuple[ExactBound, ExactBound]:
    point, ray, dual, farkas, bases = read_fields(witnesses, "point ray dual farkas bases")
    of_x, of_d, of_y, of_z = (
        _bases(each, p) for each in read_fields(bases, "point ray dual farkas")
    )
    n, m = p.variables, len(p.all_rows())
    x, d, z = _optional(point, n), _optional(ray, n), _optional(farkas, m)
    if dual is not None:
        v, y, scales, squares = read_fields(dual, "point multipliers scales squares")
        v, y, scales = read_vector(v, n), read_vector(y, m), read_vector(scales, n)
        squares = [
            [(read_number(w), read_vector(u, n)) for w, u in read_tuples(each, 2)]
            for each in read_list(squares)
        ]
    low: ExactBound = -inf
    high: ExactBound = inf
    if x is not None:
        times_x = times(x)
        for i, (a, relation, b) in enumerate(p.rows):
            require(_holds(times_x(a), relation, b), f"the point violates row {i}")
        for k, cone in enumerate(p.cones):
            slacks = [b - times_x(a) for a, b in cone.rows]
            require(is_in_cone(cone, slacks, of_x.get(k)), f"the point is outside cone {k}")
        high = fraction(p.constant + dot(p.linear, x) + dot(slope(p, x), x) / 2)
    if d is not None:
        # x + td is feasible for every t >= 0, and its value falls in proportion to t.
        require(x is not None, "a ray needs a feasible point")
        for i, (a, relation, _) in enumerate(p.rows):
            require(_holds(dot(a, d), relation, ZERO), f"the ray leaves row {i}")
        for k, cone in enumerate(p.cones):
            steps = [-dot(a, d) for a, _ in cone.rows]
            stays = cone.kind != "products" and is_in_cone(cone, steps, of_d.get(k))
            require(stays or not any(steps), f"the ray leaves cone {k}")
        require(not slope(p, d) and dot(p.linear, d) < 0, "the objective is bounded on the ray")
        high = -inf
    if dual is not None:
        # For a feasible x, f(x) >= f(x) + y·(Ax − b). That is convex in x, and flat at v.
        _require_convex(p, squares, scales)
        (rows, right), Hv = combined(p, y, of_y), slope(p, v)
        gradient = combination((1, each) for each in (p.linear, Hv, rows))
        require(not gradient, "the Lagrangian is not stationary at the dual point")
        low = fraction(p.constant - dot(Hv, v) / 2 - right)
    if z is not None:
        # A feasible x would have 0 = z·Ax <= z·b < 0.
        rows, right = combined(p, z, of_z)
        require(not rows and right < 0, "the Farkas multipliers give no contradiction")
        low = inf
    return low, high


def _holds(left: fmpq, relation: str, right: fmpq) -> bool:
    return left == right if relation == "=" else left <= right


def combined(p: Program, y: Vector, bases: dict[int, Basis]) -> tuple[Vector, fmpq]:
    """Aᵀy and y·b, for multipliers y that have y·(b − Ax) >= 0 at every feasible x."""
    for i, (_, relation, _) in enumerate(p.rows):
        require(relation == "=" or y.get(i, ZERO) >= 0, f"the multiplier of row {i} is negative")
    start, rows = len(p.rows), p.all_rows()
    for k, cone in enumerate(p.cones):
        own = [y.get(start + i, ZERO) for i in range(len(cone.rows))]
        require(is_in_dual(cone, own, bases.get(k)), f"the multiplier of cone {k} is outside")
        start += len(own)
    scale = _denominator(y)
    total = combination((scale * y[i], rows[i][0]) for i in y)
    return combination([(1 / scale, total)]), times(y)({i: rows[i][1] for i in y})


def _require_convex(p: Program, squares: list[list[tuple[fmpq, Vector]]], scales: Vector) -> None:
    """The Hessian is Σ w uuᵀ with w >= 0, plus a remainder R that is diagonally dominant.

    Rᵢᵢsᵢ >= Σ |Rᵢⱼ|sⱼ over j ≠ i, with every s > 0, makes R PSD by Gershgorin's theorem.
    """
    require(all(s > 0 for s in scales.values()), "a scale is not positive")
    rest = hessian(p)
    for block in squares:
        require(all(w >= 0 for w, _ in block), "a square has a negative weight")
        used = sorted({j for _, u in block for j in u})
        expect(len(used) ** 2 <= MAX_ENTRIES, "a block of squares is too large")
        weighted = _matrix([combination([term]) for term in block], used)
        total = weighted.transpose() * _matrix([u for _, u in block], used)
        for i, line in zip(used, total.tolist(), strict=True):
            for j, entry in zip(used, line, strict=True):
                rest[i][j] = rest[i].get(j, ZERO) - entry
    for i, row in rest.items():
        others = sum((abs(row[j]) * scales.get(j, 1) for j in row if j != i), ZERO)
        require(row.get(i, ZERO) * scales.get(i, 1) >= others, "convexity is not established")


def minimizing(p: Program) -> Program:
    """Maximizing f is minimizing −f."""
    if p.sense == "minimize":
        return p
    quadratic = {i: combination([(-1, row)]) for i, row in p.quadratic.items()}
    linear = combination([(-1, p.linear)])
    return replace(p, sense="minimize", constant=-p.constant, linear=linear, quadratic=quadratic)


def hessian(p: Program) -> dict[int, Vector]:
    """H, by rows. The quadratic terms add up to ½xᵀHx."""
    rows: dict[int, Vector] = defaultdict(dict)
    for i, row in p.quadratic.items():
        for j, entry in row.items():
            rows[i][j] = rows[i].get(j, ZERO) + entry
            rows[j][i] = rows[j].get(i, ZERO) + entry
    return rows


def slope(p: Program, x: Vector) -> Vector:
    """Hx."""
    return combination((x[i], row) for i, row in hessian(p).items() if i in x)


# Cones


def is_in_cone(cone: Cone, s: list[fmpq], basis: Basis | None) -> bool:
    """Whether the slacks s are shown to lie in the cone."""
    if cone.kind == "second-order":
        return _is_second_order(*s)
    if cone.kind == "exponential":
        return _is_exponential(*s)
    if cone.kind == "power":
        return _is_power(cone.share, *s)
    if cone.kind == "semidefinite":
        return _is_semidefinite(symmetric(s), basis)
    return _is_products(symmetric(s))


def is_in_dual(cone: Cone, y: list[fmpq], basis: Basis | None) -> bool:
    """Whether y is shown to lie in the dual cone, so that y·s >= 0 for every s in the cone."""
    if cone.kind == "second-order":
        return _is_second_order(*y)
    if cone.kind == "exponential":
        return _is_exponential(y[0] - y[1], -y[0], y[2])
    if cone.kind == "power":
        return _is_power(cone.share, y[0] / cone.share, y[1] / (1 - cone.share), y[2])
    # y·s = ⟨Y, S⟩, where Y has half of each entry of y off its diagonal.
    return _is_semidefinite(symmetric(y, fmpq(1, 2)), basis)


def _is_second_order(t: fmpq, *x: fmpq) -> bool:
    """‖x‖ <= t"""
    return t >= 0 and sum((each * each for each in x), ZERO) <= t * t


def _is_exponential(x: fmpq, y: fmpq, z: fmpq) -> bool:
    """y exp(x/y) <= z with y > 0, or a limit of such points."""
    if y > 0:
        return bool(arb(x / y).exp() <= arb(z / y))
    return y == 0 and x <= 0 <= z


def _is_power(share: fmpq, x: fmpq, y: fmpq, z: fmpq) -> bool:
    """|z| <= x^share y^(1 − share), with x, y >= 0."""
    if x <= 0 or y <= 0 or z == 0:
        return x >= 0 and y >= 0 and z == 0
    return bool(share * arb(x / abs(z)).log() + (1 - share) * arb(y / abs(z)).log() >= 0)


def _is_semidefinite(matrix: fmpq_mat, basis: Basis | None) -> bool:
    """M is PSD if TMTᵀ is diagonally dominant (Gershgorin), and T is invertible (Sylvester).

    The rows of T are the basis. Each uses an index that none before it does, so T is invertible.
    """
    if basis is not None:
        used: set[int] = set()
        for vector in basis:
            if used.issuperset(vector):
                return False
            used.update(vector)
        change = _matrix(basis, list(range(matrix.nrows())))
        matrix = change * matrix * change.transpose()
    lines = matrix.numer_denom()[0].tolist()
    return all(2 * line[i] >= sum(map(abs, line)) for i, line in enumerate(lines))


def _is_products(matrix: fmpq_mat) -> bool:
    """M = uuᵀ, where u ends in 1. This set is not convex, but all of it is PSD."""
    last = matrix.tolist()[-1]
    u = fmpq_mat([last])
    return bool(last[-1] == 1 and matrix == u.transpose() * u)


def order_of(entries: int) -> int:
    """The order of a matrix with so many entries in its upper triangle."""
    return isqrt(2 * entries)


def symmetric(triangle: Sequence[fmpq], off_diagonal: fmpq | int = 1) -> fmpq_mat:
    """The matrix with this upper triangle, and with its off-diagonal entries times a factor."""
    n, entries = order_of(len(triangle)), iter(triangle)
    matrix = fmpq_mat(n, n)
    for i in range(n):
        matrix[i, i] = next(entries)
        for j in range(i + 1, n):
            matrix[i, j] = matrix[j, i] = off_diagonal * next(entries)
    return matrix


# Support vector machines


def _svm_bounds(p: Svm, witnesses: Any) -> tuple[ExactBound, ExactBound]:
    weights, intercept, dual, overlap = read_fields(witnesses, "weights intercept alpha overlap")
    n, b = len(p.points), read_number(intercept)
    w = _optional(weights, inf if p.kernel == "linear" else n)
    alpha, ray = _optional(dual, n), _optional(overlap, n)
    low: ExactBound = -inf
    high: ExactBound = inf
    if w is not None:
        require(p.intercept or b == 0, "the problem has no intercept")
        found, length = scores(p, w)
        margins = [y * (score + b) for y, score in zip(p.labels, found, strict=True)]
        if p.prices is None:
            require(all(m >= 1 for m in margins), "a point is inside the hard margin")
        hinges = ((1 - m + abs(1 - m)) / 2 for m in margins)
        loss = sum(price * hinge for price, hinge in zip(p.prices or [], hinges, strict=False))
        high = -below(-(length / 2 + loss))
    if alpha is not None:
        # The objective is at least ½‖w‖² + Σ αᵢ(1 − mᵢ), which is least at w = Σ αᵢyᵢφ(xᵢ).
        require(p.prices is None or all(alpha[i] <= p.prices[i] for i in alpha), "α is above C")
        low = below(sum(alpha.values(), ZERO) - _squared_length(p, alpha) / 2)
    if ray is not None:
        # Any classifier has Σ λᵢmᵢ = 0, so some mᵢ is at most 0.
        require(p.prices is None, "an overlap says nothing about a soft margin")
        require(bool(ray) and _squared_length(p, ray) <= 0, "the overlap does not cancel")
        low = inf
    return low, high


def _squared_length(p: Svm, alpha: Vector) -> Any:
    """‖Σ αᵢyᵢφ(xᵢ)‖², for α >= 0 that has Σ αᵢyᵢ = 0 if there is an intercept."""
    beta = {i: alpha[i] * p.labels[i] for i in alpha}
    require(all(each >= 0 for each in alpha.values()), "a multiplier is negative")
    require(not p.intercept or sum(beta.values(), ZERO) == 0, "Σ αᵢyᵢ is not 0")
    if p.kernel == "linear":
        w = combination((beta[i], p.points[i]) for i in beta)
        return dot(w, w)
    return dot(beta, dict(zip(beta, _expansion(p, beta, list(beta)), strict=True)))


def scores(p: Svm, weights: Vector) -> tuple[list[Any], Any]:
    """w·φ(x) for each point, and ‖w‖². With a kernel, w is Σ weightsⱼ φ(xⱼ)."""
    if p.kernel == "linear":
        return [dot(x, weights) for x in p.points], dot(weights, weights)
    found = _expansion(p, weights, range(len(p.points)))
    return found, dot(weights, dict(enumerate(found)))


def _expansion(p: Svm, beta: Vector, rows: Sequence[int]) -> list[Any]:
    """Σ βⱼ K(xᵢ, xⱼ) for each i in rows. The products xᵢ·xⱼ are made 256 rows at a time."""
    used = sorted({k for j in beta for k in p.points[j]})
    support = _matrix([p.points[j] for j in beta], used).transpose()
    squares, found = [dot(x, x) for x in p.points], []
    for start in range(0, len(rows), 256):
        some = rows[start : start + 256]
        products = (_matrix([p.points[i] for i in some], used) * support).tolist()
        for i, line in zip(some, products, strict=True):
            pairs = zip(beta, line, strict=True)
            terms = (beta[j] * kernel(p, xz, squares[i], squares[j]) for j, xz in pairs)
            found.append(sum(terms, ZERO))
    return found


def kernel(p: Svm, xz: fmpq, xx: fmpq, zz: fmpq) -> Any:
    """K(x, z), from x·z, x·x and z·z. With gamma and coef0 at least 0, it is φ(x)·φ(z)."""
    if p.kernel == "poly":
        return (p.gamma * xz + p.coef0) ** p.degree
    return arb(-p.gamma * (xx - 2 * xz + zz)).exp()


# Arithmetic


def dot(a: Vector, b: Vector) -> fmpq:
    """a·b"""
    return sum((a[j] * b[j] for j in a if j in b), ZERO)


def times(x: Vector) -> Callable[[Vector], fmpq]:
    """a ↦ a·x"""
    scale = _denominator(x)
    scaled = combination([(scale, x)])
    return lambda a: dot(a, scaled) / scale


def _denominator(x: Vector) -> fmpq:
    """The largest. The entries of a solved system share most of it, and add faster without it."""
    return fmpq(max((entry.q for entry in x.values()), default=1))


def combination(terms: Iterable[tuple[fmpq | int, Vector]]) -> Vector:
    """Σ weight × vector, without its zeros."""
    total: Vector = {}
    for weight, vector in terms:
        for j, entry in vector.items():
            total[j] = total.get(j, ZERO) + weight * entry
    return {j: entry for j, entry in total.items() if entry != 0}


def _matrix(rows: list[Vector], columns: list[int]) -> fmpq_mat:
    expect(len(rows) * len(columns) <= MAX_ENTRIES, "a matrix is too large")
    return fmpq_mat(len(rows), len(columns), [row.get(j, ZERO) for row in rows for j in columns])


def fraction(number: fmpq) -> Fraction:
    """FLINT's rational as Python's."""
    return Fraction(int(number.p), int(number.q))


def below(number: Any) -> ExactBound:
    """The number itself, or for a ball a multiple of 2⁻¹²⁰⁰ that is at most all of it."""
    if isinstance(number, fmpq):
        return fraction(number)
    steps = (number * 2**1200).lower().floor().lower().unique_fmpz()
    return -inf if steps is None else Fraction(int(steps), 2**1200)


# Reading. Nothing below does mathematics.


def expect(holds: bool, complaint: str) -> None:
    if not holds:
        raise Malformed(complaint)


def read_json(text: bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        expect(len(dict(pairs)) == len(pairs), "an object has a key twice")
        return dict(pairs)

    def whole(digits: str) -> int:
        expect(len(digits) < 19 and digits.lstrip("-").isdigit(), f"{digits:.20} is not an index")
        return int(digits)

    try:
        return json.loads(text, object_pairs_hook=unique, parse_int=whole, parse_constant=whole)
    except (ValueError, RecursionError) as error:
        raise Malformed(f"this is not JSON that can be read: {error}") from None


def _upgraded(data: dict[str, Any]) -> dict[str, Any]:
    """A file of version 1, which had no cones and one reading, with the keys of version 2."""
    *_, problem, witnesses, _, _ = read_fields(data, "format version problem witnesses lower upper")
    if type(problem) is dict and problem.get("kind") == "program":
        expect("cones" not in problem, "version 1 has no cones")
        read_fields(witnesses, "point ray dual farkas")
        problem["cones"], witnesses["bases"] = [], {name: [] for name in witnesses}
    return data | {"reading": "float"}


def _problem(data: Any) -> Program | Svm:
    expect(type(data) is dict, "the problem must be an object")
    if read_choice(data.get("kind"), "program", "svm") == "program":
        keys = "kind sense variables constant linear quadratic rows cones"
        _, sense, count, constant, linear, terms, rows, cones = read_fields(data, keys)
        n = read_index(count, inf)
        quadratic = {read_index(i, n): read_vector(row, n) for i, row in read_tuples(terms, 2)}
        expect(len(quadratic) == len(terms), "an index is repeated")
        rows = [
            (read_vector(a, n), read_choice(r, "<=", "="), read_number(b))
            for a, r, b in read_tuples(rows, 3)
        ]
        sense = read_choice(sense, "minimize", "maximize")
        cones = tuple(_cone(kind, own, share, n) for kind, own, share in read_tuples(cones, 3))
        return Program(
            sense, n, read_number(constant), read_vector(linear, n), quadratic, rows, cones
        )
    keys = "kind kernel gamma degree coef0 intercept points labels prices"
    _, name, gamma, degree, coef0, intercept, points, labels, prices = read_fields(data, keys)
    p = Svm(
        read_choice(name, "linear", "poly", "rbf"),
        read_number(gamma),
        read_index(degree, MAX_DEGREE + 1),
        read_number(coef0),
        read_choice(intercept, True, False),
        [read_vector(x, inf) for x in read_list(points)],
        [read_choice(y, 1, -1) for y in read_list(labels)],
        None if prices is None else [read_number(each) for each in read_list(prices)],
    )
    sizes = {len(each) for each in (p.points, p.labels, p.prices) if each is not None}
    expect(len(sizes) == 1 and 0 not in sizes, "each point needs one label and one price")
    expect(min(p.gamma, p.coef0, *p.prices or []) >= 0, "gamma, coef0 or a price is negative")
    return p


def _cone(kind: Any, rows: Any, share: Any, variables: int) -> Cone:
    kind = read_choice(kind, "second-order", "exponential", "power", "semidefinite", "products")
    rows = [(read_vector(a, variables), read_number(b)) for a, b in read_tuples(rows, 2)]
    share, n = read_number(share), order_of(len(rows))
    sizes = {"second-order": len(rows), "exponential": 3, "power": 3}
    expect(0 < len(rows) == sizes.get(kind, n * (n + 1) // 2), f"a {kind} cone has a wrong size")
    expect(0 < share < 1 if kind == "power" else share == 0, f"a {kind} cone has a wrong share")
    return Cone(kind, rows, share)


def _bases(data: Any, p: Program) -> dict[int, Basis]:
    bases = {}
    for place, vectors in read_tuples(data, 2):
        n = order_of(len(p.cones[read_index(place, len(p.cones))].rows))
        expect(place not in bases, "an index is repeated")
        expect(len(read_list(vectors)) == n, "a basis needs a vector for each row of its matrix")
        bases[place] = [read_vector(each, n) for each in vectors]
    return bases


def read_fields(data: Any, names: str) -> list[Any]:
    keys = names.split()
    expect(type(data) is dict and set(data) == set(keys), f"expected just {', '.join(keys)}")
    return [data[key] for key in keys]


def read_list(data: Any) -> list[Any]:
    if type(data) is not list:
        raise Malformed(f"expected a list, not {_shown(data)}")
    return list(data)


def read_tuples(data: Any, size: int) -> list[Any]:
    for each in read_list(data):
        if type(each) is not list or len(each) != size:
            raise Malformed(f"expected lists of {size} items")
    return list(data)


def read_choice(data: Any, *choices: Any) -> Any:
    if type(data) is not type(choices[0]) or data not in choices:
        raise Malformed(f"expected {' or '.join(map(json.dumps, choices))}, not {_shown(data)}")
    return data


def read_index(data: Any, size: float) -> int:
    if type(data) is not int or not 0 <= data < size:
        raise Malformed(f"expected an integer in [0, {size}), not {_shown(data)}")
    return data


def read_number(data: Any) -> fmpq:
    if type(data) is not str or not (match := _NUMBER.fullmatch(data)):
        raise Malformed(f'expected a number such as "-2/3", not {_shown(data)}')
    return fmpq(fmpz(match[1]), fmpz(match[2] or "1"))


def read_vector(data: Any, size: float) -> Vector:
    entries = {read_index(j, size): read_number(entry) for j, entry in read_tuples(data, 2)}
    expect(len(entries) == len(data), "an index is repeated")
    return {j: entry for j, entry in entries.items() if entry != 0}


def _optional(data: Any, size: float) -> Vector | None:
    return None if data is None else read_vector(data, size)


def _shown(data: Any) -> str:
    return "a list or object" if isinstance(data, list | dict) else json.dumps(data)[:30]
