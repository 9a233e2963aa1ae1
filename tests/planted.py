"""Seeded problems with planted answers, from benign scales down to the last bits of the data.

Every answer comes from a closed form, from enumeration, or from arithmetic in fractions.
`benchmarks/planted_answers.py` runs many of them, and `test_planted.py` a few.
"""

import itertools
from dataclasses import dataclass
from fractions import Fraction

import cvxpy as cp
import numpy as np

import duality

#: Data that differ by 2⁻⁴⁸ or less differ in their last four bits.
LAST_BITS = 48


@dataclass
class Planted:
    """`answers` maps each true verdict to the primal value that goes with it, or to None.

    A value is right within 1e-5 · max(|value|, unit). With a `point`, the case is for `check`.
    """

    problem: object
    answers: dict
    unit: float = 1.0
    point: object = None

    def report(self, **options):
        if self.point is None:
            return duality.verify(self.problem, **options)
        return duality.check(self.problem, self.point, **options)

    def grade(self, report):
        """right, wrong or open."""
        if report.verdict == "inconclusive":
            return "open"
        if report.verdict not in self.answers:
            return "wrong"
        value = self.answers[report.verdict]
        if value is None or report.primal_value == value:
            return "right"
        is_near = abs(report.primal_value - value) <= 1e-5 * max(abs(value), self.unit)
        return "right" if is_near else "wrong"


def minimize(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def unimodular(rng, n):
    """A small integer matrix with determinant ±1, so that a change of basis rounds nothing."""
    lower = np.tril(rng.integers(-1, 2, (n, n)), -1) + np.eye(n)
    upper = np.triu(rng.integers(-1, 2, (n, n)), 1) + np.eye(n)
    return (lower @ upper)[rng.permutation(n)]


def big_m(rng):
    """Facility location, a fixed charge, or two jobs on one machine. Each is enumerated."""
    M, kind = 10.0 ** rng.integers(2, 13), rng.integers(4)
    if kind == 0:
        return _two_jobs(rng, M)
    sites, clients = rng.integers(2, 6), rng.integers(1, 5)
    fixed, cost = rng.integers(10, 50, sites), rng.integers(1, 20, (sites, clients))
    demand = rng.integers(1, 10, clients) * 10.0 ** rng.integers(-3, 1)
    x, z = cp.Variable((sites, clients), nonneg=True), cp.Variable(sites, boolean=True)
    served = cp.sum(x, axis=0) == demand if kind == 1 else cp.sum(x, axis=0) >= demand
    problem = minimize(fixed @ z + cp.sum(cp.multiply(cost, x)), served, cp.sum(x, axis=1) <= M * z)
    choices = [np.array(each) for each in itertools.product((False, True), repeat=sites)][1:]
    best = min(fixed[each].sum() + cost[each].min(axis=0) @ demand for each in choices)
    if kind < 3:
        return Planted(problem, {"gap": best})
    # All is served from the cheapest sites, and none is opened.
    flow = (np.arange(sites)[:, None] == cost.argmin(axis=0)) * demand
    opened = np.zeros(sites) if rng.integers(2) else flow.sum(axis=1) / M
    return Planted(problem, {"refuted": None}, point={x: flow, z: opened})


def _two_jobs(rng, M):
    length, weight = rng.integers(1, 10, 2), rng.integers(1, 10, 2)
    start, first = cp.Variable(2, nonneg=True), cp.Variable(boolean=True)
    problem = minimize(
        weight @ start,
        start[0] + length[0] <= start[1] + M * (1 - first),
        start[1] + length[1] <= start[0] + M * first,
    )
    return Planted(problem, {"gap": min(weight[1] * length[0], weight[0] * length[1])})


def parallel_rows(rng):
    """Two rows at an angle of 2⁻ᵏ, which meet far out, or on the wrong side, in a random basis."""
    k, size = int(rng.integers(4, 51)), int(rng.integers(1, 4))
    T = unimodular(rng, 2) if k <= LAST_BITS else np.eye(2)
    z, tilt = cp.Variable(2), 2.0**-k
    x, above = T[0] @ z, (T[1] - T[0]) @ z >= size
    if rng.integers(3) == 0:
        rows = above, (T[1] - (1 - tilt) * T[0]) @ z <= 0, x >= 0
        return Planted(minimize(x, *rows), {"infeasible": None})
    objective = x if rng.integers(2) else x + cp.square(x) * tilt
    answers = {"verified": size / tilt + (0 if objective is x else size**2 / tilt)}
    if k >= LAST_BITS:
        answers["infeasible"] = None
    return Planted(minimize(objective, above, (T[1] - (1 + tilt) * T[0]) @ z <= 0), answers)


def tiny_slopes(rng):
    """A slope or an eigenvalue of 2⁻ᵏ beside others of size 1."""
    k, kind = int(rng.integers(4, 51)), rng.integers(5)
    tiny, v = 2.0**-k, cp.Variable(2)
    x, y = v[0], v[1]
    if kind == 0:
        answers = {"unbounded": None} | ({"verified": 0} if k >= LAST_BITS else {})
        return Planted(minimize(x - (1 + tiny) * y, x >= y, y >= 0), answers)
    if kind == 1:
        problem = minimize(x - (1 + tiny) * y, x >= y, y >= 0, y <= 3 / tiny)
        return Planted(problem, {"verified": -3})
    if kind == 2:
        return Planted(
            minimize(x - tiny * y, cp.abs(x - 1) <= 1, cp.abs(y) <= 1 / tiny), {"verified": -1}
        )
    k = min(k, 44)
    tiny = 2.0**-k
    if kind == 3:
        # The eigenvalues are 2 and 2·tiny, and the optimum is at x = y = 2^(k/2).
        P, pull = np.array([[1 + tiny, tiny - 1], [tiny - 1, 1 + tiny]]), 2.0 ** (k // 2)
        problem = minimize(cp.quad_form(v, P) - 4 * tiny * pull * cp.sum(v))
        return Planted(problem, {"verified": -4 * tiny * pull**2})
    P, box = np.array([[1 - tiny, -1 - tiny], [-1 - tiny, 1 - tiny]]), 2.0 ** (k // 2)
    least = -4 * tiny * box**2
    problem = minimize(cp.quad_form(v, P), v <= box, v >= -box)
    return Planted(problem, dict.fromkeys(("verified", "gap", "optimal", "stationary"), least))


def _least_squares(A, b):
    """The least sum of squares, by elimination in fractions."""
    rows = [[Fraction(entry) for entry in row] for row in np.column_stack([A, b])]
    gram = np.array(rows).T @ np.array(rows)
    for i in range(len(gram) - 1):
        gram = gram - np.outer(gram[:, i], gram[i]) / gram[i, i]
    return float(gram[-1, -1])


def _least_deviations(t, b):
    """Some best line passes through two of the points."""
    t, b = (np.array([Fraction(entry) for entry in each]) for each in (t, b))
    lines = (
        b[i] + (b[j] - b[i]) / (t[j] - t[i]) * (t - t[i])
        for i, j in itertools.combinations(range(len(t)), 2)
    )
    return float(min(np.abs(line - b).sum() for line in lines))


def regressions(rng):
    """A column that nearly repeats another, or times with a large offset."""
    rows, loss = int(rng.integers(8, 30)), rng.integers(3)
    if rng.integers(2):
        A, b, loss = rng.normal(size=(rows, 4)), rng.normal(size=rows), loss % 2
        A[:, 3] = np.round(2.54 * A[:, 0], rng.integers(2, 13))
    else:
        t = 1.7 * 10.0 ** rng.integers(2, 11) + 10.0 ** rng.integers(-2, 2) * np.arange(rows)
        A, b = np.column_stack([t, np.ones(rows)]), np.arange(rows) + rng.normal(size=rows)
    residual = A @ cp.Variable(A.shape[1]) - b
    if loss == 2:
        return Planted(minimize(cp.norm1(residual)), {"verified": _least_deviations(A[:, 0], b)})
    least = _least_squares(A, b)
    if loss == 1:
        return Planted(minimize(cp.norm(residual)), {"verified": np.sqrt(least)})
    return Planted(minimize(cp.sum_squares(residual)), {"verified": least})


def far_optima(rng):
    """Curved problems with closed forms, whose optimum lies up to 1e16 from the origin."""
    size = 10.0 ** rng.uniform(0, 8)
    x, v, w = cp.Variable(), cp.Variable(3), rng.uniform(1, 2, 3)
    X = cp.Variable((2, 2), symmetric=True)
    cases = [
        (minimize(x / size - cp.sqrt(x)), -size / 4),
        (minimize(x / size - cp.log(x)), 1 - np.log(size)),
        (minimize(x + size**2 * cp.inv_pos(x)), 2 * size),
        (minimize(cp.exp(x) - size * x), size * (1 - np.log(size))),
        (minimize(w @ v, cp.norm(v - size) <= 1), size * w.sum() - np.linalg.norm(w)),
        (minimize(w @ v, cp.sum_squares(v) <= size**2), -size * np.linalg.norm(w)),
        (minimize(-cp.geo_mean(v), w @ v <= 3 * size), -size / np.prod(w) ** (1 / 3)),
        (minimize(-cp.sum(cp.log(v)), w @ v <= 3 * size), -np.log(size / w).sum()),
        (minimize(X[0, 0], X >> 0, X[0, 1] == 1, X[1, 1] <= 1 / size), size),
        (minimize(cp.power(x, 1.5) - 1.5 * size * x), -(size**3) / 2),
        (minimize(cp.quad_over_lin(v, x) + x / size**2, v == w), 2 * np.linalg.norm(w) / size),
    ]
    problem, value = cases[rng.integers(len(cases))]
    return Planted(problem, {"verified": value})


def ill_posed_sdps(rng):
    """A gap, weak infeasibility, a thin interior or none, in a basis of integers."""
    kind, size = rng.integers(6), 2.0 ** rng.integers(-6, 5)
    T = unimodular(rng, 3) if rng.integers(4) else np.eye(3)
    x, y = cp.Variable(), cp.Variable()

    def psd(constant, by_x, by_y):
        A, B, C = (T @ np.array(each, float) @ T.T for each in (constant, by_x, by_y))
        return A + x * B + y * C >> 0

    links, middle = [[1, 0, 0], [0, 0, 1], [0, 1, 0]], np.diag([0, 1, 0])
    if kind == 0:
        return Planted(minimize(x, psd(np.diag([size, 0, 0]), links, middle)), {"gap": 0})
    if kind == 1:
        # Any corner above 0 closes the gap, with y as large as size²/corner.
        corner = 2.0 ** -rng.integers(2, 40)
        problem = minimize(x, psd(np.diag([size, 0, corner]), links, middle))
        return Planted(problem, {"verified": -size})
    if kind == 2:
        offset = [[1, 0, 0], [0, 0, size], [0, size, 0]]
        problem = minimize(rng.integers(2) * x, psd(offset, np.diag([1, 0, 0]), middle))
        return Planted(problem, {"infeasible": None})
    if kind == 3:
        # The last row must be 0, and yet both optima are attained.
        problem = minimize(x + y, psd(np.diag([size, 1, 0]), np.diag([1, 0, 0]), middle))
        return Planted(problem, {"verified": -size - 1})
    if kind == 4:
        problem = minimize(x, psd(np.diag([1, 1, -size]), np.diag([1, 0, 0]), middle))
        return Planted(problem, {"infeasible": None})
    problem = minimize(
        x + y, psd([[0, size, 0], [size, 0, 0], [0, 0, 1]], np.diag([1, 0, 0]), middle)
    )
    return Planted(problem, {"verified": 2 * size})


def scaled_functions(rng):
    """Plain functions with one KKT point, whose variables have units from 1e-9 to 1e9."""
    units, weight = 10.0 ** rng.integers(-9, 10, 2), 10.0 ** rng.integers(-6, 7)
    centre, kind = rng.uniform(1, 3, 2), rng.integers(4)
    if kind == 0:
        f, rows, best = lambda u: np.sum((u - centre) ** 2) + 1, [], centre
    elif kind == 1:
        f, rows, best = lambda u: -u.sum(), [lambda u: u - centre], centre
    elif kind == 2:
        f, rows = lambda u: -centre @ u, [lambda u: u @ u - 4]
        best = 2 * centre / np.linalg.norm(centre)
    else:
        f, rows, best = lambda u: np.sum(np.cosh(u - centre)), [lambda u: u[0] - 0.5], centre
        best = np.array([0.5, centre[1]])
    problem = duality.NonlinearProblem(
        lambda x: weight * f(x / units),
        inequalities=[lambda x, row=row: row(x / units) for row in rows],
        start=units * rng.uniform(0.1, 0.4, 2) * rng.integers(2),
    )
    answers, use = {"stationary": weight * f(best)}, rng.integers(4)
    if use == 0:
        return Planted(problem, answers, weight, point=units * best)
    if use == 1:
        short = np.where(np.arange(2) == rng.integers(2), 0.7, 1.0)
        return Planted(problem, {"refuted": None}, point=units * best * short)
    return Planted(problem, answers, weight)


def spoiled_points(rng):
    """An LP, QP or SOCP built around its optimum, and a point that is right or slightly wrong."""
    n, kind = int(rng.integers(2, 7)), rng.integers(3)
    A, best = unimodular(rng, n), rng.integers(-3, 4, n).astype(float)
    multipliers, rows = rng.integers(1, 5, n), 2.0 ** rng.integers(-20, 21, n)
    x, cost = cp.Variable(n), -A.T @ multipliers
    objective = cost @ (x - best) + 1 + (cp.sum_squares(x - best) if kind == 1 else 0)
    constraints = [(rows[:, None] * A) @ x <= rows * (A @ best)]
    constraints += [cp.norm(x - best) <= 10] if kind == 2 else []
    problem, fault = minimize(objective, *constraints), rng.integers(4)
    if fault == 0:
        noise = 10.0 ** rng.integers(-15, -8) * rng.normal(size=n)
        return Planted(problem, {"verified": 1}, point={x: best + noise})
    # Each of these steps changes one row's slack, and the second pair leaves the value as it is.
    size, edges = 10.0 ** rng.uniform(-4, -1), np.linalg.inv(A).T
    level = edges[0] / multipliers[0] - edges[1] / multipliers[1]
    step = [edges[0], -edges[0], 4 * level][fault - 1]
    return Planted(problem, {"refuted": None}, point={x: best + size * step})


KINDS = [
    big_m,
    parallel_rows,
    tiny_slopes,
    regressions,
    far_optima,
    ill_posed_sdps,
    scaled_functions,
    spoiled_points,
]


def planted(kind, seed):
    return kind(np.random.default_rng([KINDS.index(kind), seed]))
