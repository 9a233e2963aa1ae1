"""Seeded random models, each built around its optimum.

A point x* and multipliers λ >= 0 are chosen first. The gradient g of f + λᵀ(rows) at x* comes from
differences of NumPy functions. Then x* meets the KKT conditions of

    minimize  f(x) − ⟨g, x⟩ + (a distance from x*)   subject to   rows(x) <= rows(x*) + slack

so the optimum is f(x*) − ⟨g, x*⟩, which owes nothing to CVXPY or to us. A geometric program is the
same in logarithms, with a monomial in place of the linear term.
"""

import warnings
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import random_atoms as atoms
from random_atoms import call
from random_terms import LINEAR, Draw, term

import duality
from duality.model.packing import MANY_PARTS
from duality.runtime.errors import InputError

STEP = 1e-5
#: A value further than this from the planted one, relative to its size or to 1, is wrong.
ACCURACY = 1e-5
GRADES = ("right", "wrong", "not settled", "refused")


class Kink(Exception):
    """The planted point is too near a kink for differences to give a gradient."""


@dataclass
class RandomModel:
    problem: cp.Problem
    optimum: float
    verdicts: tuple = ("verified",)

    def is_optimum(self, value, accuracy=ACCURACY):
        return value == self.optimum or (
            abs(value - self.optimum) <= accuracy * max(1, abs(self.optimum)) < np.inf
        )

    def grade(self, time_limit=10, thorough=False):
        """One of GRADES, and the answer. `thorough` also prints the report and solves the dual."""
        try:
            report = duality.verify(self.problem, time_limit=time_limit)
            answer = f"{report.verdict} {report.primal_value:.9g}, planted {self.optimum:.9g}"
            if thorough and (value := self._printed_dual(report)) is not None:
                return "wrong", f"the dual has {value:.9g}; {answer}"
        except duality.DualityError as error:
            return "refused", str(error)
        if report.verdict in ("inconclusive", "stationary"):
            return "not settled", answer
        is_right = report.verdict in self.verdicts and self.is_optimum(report.primal_value)
        return "right" if is_right else "wrong", answer

    def _printed_dual(self, report):
        """The dual's value, if a solver finds one that is plainly not the optimum."""
        assert report.sections
        if report.verdict == "stationary":
            return None
        dual = duality.dualize(self.problem)
        assert str(dual)
        try:
            value = dual.problem.solve(solver="CLARABEL", ignore_dpp=True)
        except (cp.SolverError, InputError):  # The second: it divides by a weight of 0.
            return None
        is_sure = dual.problem.status == cp.OPTIMAL and np.isfinite(self.optimum)
        return value if is_sure and not self.is_optimum(value, 100 * ACCURACY) else None


class Plan:
    """The terms and rows of a convex model, with the gradient of its Lagrangian so far."""

    def __init__(self, draw):
        self.draw, self.terms, self.rows, self.slopes = draw, [], [], {}

    def moved(self, value, step):
        return value + step

    def level(self, value):
        return value

    def weigh(self, z, weights):
        """Add Re⟨weights, z⟩ to the Lagrangian."""
        point = {key: self.draw.variables[key].value for key in z.leaves}

        def total(value):
            return np.real(np.vdot(np.broadcast_to(weights, z.shape), self.level(value)))

        for key in z.leaves:
            for unit in self.draw.bases[key]:
                low, high = (
                    total(z.at(point | {key: self.moved(point[key], step * unit)}))
                    for step in (-STEP, STEP)
                )
                if not abs(low + high - 2 * total(z.value)) < 100 * STEP**2:
                    raise Kink
                self.slopes[key] = self.slopes.get(key, 0) + (high - low) / (2 * STEP) * unit

    def add(self, z):
        """A convex term in the objective, under weights of which some may be 0."""
        d = self.draw
        shape = d.pick([(), z.shape, z.shape])
        weights = d.positive(*shape) * (d.rng.random(shape) > 0.1) / max(1, abs(z.value).max())
        self.weigh(z, weights)
        factor = d.constant(weights, nonneg=True)
        self.terms.append(term(lambda m, w, z: m.sum(m.multiply(w, z)), factor, z))

    def limits(self, z, most=2):
        """Upper limits on a convex term, of which a few are tight and have multipliers."""
        d = self.draw
        is_tight = (d.rng.permutation(z.value.size) < d.rng.integers(most + 1)).reshape(z.shape)
        self.weigh(z, is_tight * d.positive(*z.shape) / max(1, abs(z.value).max()))
        # Rounded down, a tight limit could cut off the only feasible point.
        return z.value + np.where(is_tight, 1e-14 * (1 + abs(z.value)), d.positive(*z.shape))

    def bound(self, z, most=2):
        limits, side = self.limits(z, most), z.expression
        self.rows.append(side <= limits if self.draw.chance(0.7) else -side >= -limits)

    def fix(self, z):
        point = {key: self.draw.variables[key].value for key in z.leaves}
        moves = ({key: point[key] + unit} for key in z.leaves for unit in self.draw.bases[key])
        slopes = np.array([np.ravel(z.at(point | move) - z.value) for move in moves])
        if np.linalg.matrix_rank(slopes, 1e-9) < z.value.size:
            # Dependent equations would contradict each other by their rounding.
            return self.bound(self.draw.real())
        self.weigh(
            z, self.draw.data(*z.shape) if z.expression.is_complex() else self.draw.normal(*z.shape)
        )
        return self.rows.append(z.expression == z.value)

    def use(self, z):
        (self.add if self.draw.chance(0.5) else self.bound)(z)

    def objective(self, distances):
        """The objective to minimize, and its least value."""
        d, distance = self.draw, self.draw.pick(distances)
        parts, best = [z.expression for z in self.terms], sum(z.value for z in self.terms)
        for key, x in d.variables.items():
            tilt = d.pressures.get(key, 0) - self.slopes.get(key, np.zeros(x.shape))
            if distance is cp.norm1:
                # The optimum is on the norm's kink, whose subgradients make up for this.
                tilt = tilt + d.rng.uniform(-0.5, 0.5, x.shape)
            linear = cp.sum(cp.multiply(np.conj(tilt), x.expression))
            parts += [cp.real(linear) if linear.is_complex() else linear]
            parts += [distance(x.expression - x.value)]
            best += np.real(np.vdot(tilt, x.value))
        return sum(parts[1:], parts[0]), float(best)

    def model(self, distances=(cp.sum_squares, cp.sum_squares, cp.norm1), verdicts=("verified",)):
        objective, best = self.objective(distances)
        if self.draw.chance(0.3):
            return RandomModel(cp.Problem(cp.Maximize(-objective), self.rows), -best, verdicts)
        return RandomModel(cp.Problem(cp.Minimize(objective), self.rows), best, verdicts)


class GeometricPlan(Plan):
    def moved(self, value, step):
        return value * np.exp(step)

    def level(self, value):
        return np.log(value)

    def model(self, posynomial):
        """minimize posynomial · monomial · Π (x/x* + x*/x)/2, in one sum for each variable."""
        self.weigh(posynomial, 1.0)
        objective = posynomial.expression
        for key, x in self.draw.variables.items():
            ratio = cp.vec(x.expression / x.value, order="F")
            exponents = -np.ravel(self.slopes.get(key, np.zeros(x.shape)), "F")
            objective *= cp.sum(ratio + 1 / ratio) / (2 * ratio.size)
            for k in np.flatnonzero(abs(exponents) > 1e-9):
                objective *= cp.power(ratio[k], exponents[k], approx=False)
        if self.draw.chance(0.3):
            return RandomModel(
                cp.Problem(cp.Maximize(1 / objective), self.rows), 1 / posynomial.value
            )
        return RandomModel(cp.Problem(cp.Minimize(objective), self.rows), float(posynomial.value))


def in_turn(table, turn):
    """Seeds go through a table in order, so that few of them cover it."""
    entries = [*table.values()] if isinstance(table, dict) else table
    return entries[turn % len(entries)]


def any_of(d, table):
    return d.pick([*table.values()])(d)


def one_atom(rng, turn):
    plan = Plan(d := Draw(rng))
    plan.use(in_turn([*atoms.CONVEX.values(), *atoms.BY_CONES], turn)(d))
    return plan.model()


def compositions(rng, turn):
    plan = Plan(d := Draw(rng))
    z = in_turn(atoms.RISING, turn)(d, any_of(d, atoms.CONVEX))
    plan.use(d.pick(atoms.RISING)(d, z) if d.chance(0.3) else z)
    if d.chance(0.5):
        plan.use(any_of(d, atoms.CONVEX))
    return plan.model()


def linear_atoms(rng, turn):
    plan = Plan(d := Draw(rng))
    plan.use(d.real(first=in_turn([*LINEAR], turn)))
    (plan.fix if d.chance(0.4) else plan.bound)(d.real())
    return plan.model()


def complex_variables(rng, turn):
    plan = Plan(d := Draw(rng, is_complex=True))
    plan.use(in_turn(atoms.OF_MODULI, turn)(d))
    if d.chance(0.5):
        plan.fix(d.affine(())) if d.chance(0.5) else plan.bound(d.real())
    return plan.model([cp.sum_squares])


def cones(rng, turn):
    plan = Plan(d := Draw(rng))
    constraint, excess = atoms.cone(d)
    plan.weigh(excess, d.positive(*excess.shape))
    plan.rows.append(constraint)
    return plan.model()


def integers(rng, turn):
    """The relaxation's optimum is an integer point."""
    plan = Plan(d := Draw(rng, is_integer=True))
    plan.use(in_turn(atoms.PIECEWISE_LINEAR, turn)(d))
    plan.bound(d.real())
    return plan.model([cp.norm1], ("verified", "gap"))


def stacked_rows(rng, turn):
    """An array of constraints, written entry by entry."""
    plan = Plan(d := Draw(rng))
    z = d.real(first=in_turn([*LINEAR], turn))
    while z.value.size < 6:
        z = term(lambda m, z: m.vstack([z, -z / 2]), z)
    limits = plan.limits(z)
    plan.rows += [
        z.expression[k] <= limits[k]
        for k in map(tuple, rng.permutation([*np.ndindex(z.shape)]).tolist())
    ]
    plan.add(any_of(d, atoms.PIECEWISE_LINEAR))
    return plan.model()


#: What a loop applies to each of its positive vectors of 2.
LOOPED = [
    *(
        lambda m, z, name=name: getattr(m, name)(z - 1)
        for name in ("abs", "exp", "logistic", "square")
    ),
    *(
        lambda m, z, name=name: -getattr(m, name)(z)
        for name in ("log", "log1p", "entr", "sqrt", "min")
    ),
    *(
        lambda m, z, name=name: getattr(m, name)(z - 1)
        for name in ("norm1", "norm_inf", "max", "pnorm")
    ),
    lambda m, z: m.log_sum_exp(z),
    lambda m, z: m.huber(z - 1, 0.4),
    lambda m, z: m.power(z[0], 1.5),
    lambda m, z: m.quad_over_lin(z, 3),
    lambda m, z: m.quad_form(z, np.array([[2, 1], [1, 1]])),
    lambda m, z: m.kl_div(z, z[0] + 1),
    lambda m, z: m.rel_entr(z, np.array([[1], [2]])),
    lambda m, z: m.maximum(z, z[::-1], 1),
    lambda m, z: -m.minimum(z[0], 1),
]


def packed_loops(rng, turn):
    """Enough terms and rows to be packed. An atom with no weight may hold a variable at 0."""
    plan = Plan(d := Draw(rng))
    xs = [d.leaf(d.positive(2)) for _ in range(MANY_PARTS // 6)]
    first, second = in_turn(LOOPED, turn), d.pick([*LOOPED, *[lambda m, z: z[0] - z[1]] * 8])
    for x, before in zip(xs, xs[-1:] + xs, strict=False):
        plan.add(term(first, x))
        plan.bound(term(second, term(lambda m, x, y: (x + y[::-1]) / 2, x, before)), d.chance(0.3))
        plan.bound(term(lambda m, x: x[0] + x[1], x), 0)
    if d.chance(0.5):
        edge = d.leaf(0.0)
        d.pressures[edge.expression.id] = 2.0
        plan.terms.append(term(lambda m, x: -0 * m.power(x, 0.5), edge))
    return plan.model([cp.sum_squares])


def geometric(rng, turn):
    plan = GeometricPlan(d := Draw(rng))
    for shape in (), (2,), (2, 2):
        d.leaf(d.positive(*shape), pos=True)
    z, other = in_turn(atoms.LOG_CONVEX, turn)(d), any_of(d, atoms.LOG_CONVEX)
    z, other = d.pick([(z, other), (other, z)])
    plan.rows.append(other.expression <= plan.limits(other))
    weights = d.positive(*z.shape)
    return plan.model(term(lambda m, z: m.sum(m.multiply(weights, z)), z))


def extrema(rng, turn):
    plan = Plan(d := Draw(rng))
    z = atoms.extremum(d)
    plan.use(call("pos", z) if d.chance(0.2) else z)
    return plan.model()


def infeasible(rng, turn):
    """The objective is asked to go below its least value."""
    plan = Plan(d := Draw(rng))
    plan.use(in_turn(atoms.CONVEX, turn)(d))
    objective, best = plan.objective([cp.sum_squares, cp.norm1])
    problem = cp.Problem(cp.Minimize(0), [objective <= best - d.positive(), *plan.rows])
    return RandomModel(problem, np.inf, ("infeasible",))


#: How many of every 40 seeds each kind gets.
SHARES = {
    one_atom: 12,
    compositions: 5,
    linear_atoms: 5,
    complex_variables: 4,
    cones: 2,
    integers: 1,
    stacked_rows: 2,
    packed_loops: 1,
    geometric: 4,
    extrema: 3,
    infeasible: 1,
}
_ROUND = [(kind, place) for kind, share in SHARES.items() for place in range(share)]


def kind_of(seed):
    return _ROUND[seed % len(_ROUND)][0]


def random_model(seed):
    rounds, (kind, place) = seed // len(_ROUND), _ROUND[seed % len(_ROUND)]
    for attempt in range(100):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return kind(np.random.default_rng([seed, attempt]), rounds * SHARES[kind] + place)
            except Kink:
                continue
    raise Kink(f"every draw of seed {seed} is on a kink")
