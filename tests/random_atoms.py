"""A random use of each nonlinear atom. Every entry takes a Draw, and returns a convex Term."""

import cvxpy as cp
import numpy as np
import numpy_atoms as ref
import scipy.sparse as sp
from cvxpy.atoms.affine import wraps
from cvxpy.transforms import indicator
from cvxpy.transforms.partial_optimize import partial_optimize
from random_terms import MOVES, Draw, term

import duality


def _home(m, name):
    """CVXPY does not export all its wraps."""
    return m if hasattr(m, name) else wraps


def call(name, *args, **options):
    """The atom of this name. Any argument that is not a term follows those that are."""
    terms = [arg for arg in args if hasattr(arg, "leaves")]
    return term(lambda m, *z: getattr(_home(m, name), name)(*z, *args[len(z) :], **options), *terms)


def entrywise(name, argument=Draw.real, options=((),)):
    return lambda d: call(name, argument(d), *d.pick(options))


def reduction(name, argument=Draw.real, options=((),), several=True):
    def build(d):
        z = argument(d)
        return call(name, z, *d.pick(options), **d.along(z, several))

    return build


def pair(name, argument):
    """With either argument broadcast, and now and then one of them constant."""

    def build(d):
        z = argument(d)
        shape = d.beside(z.shape)
        other = d.constant(d.positive(*shape)) if d.chance(0.4) else argument(d, shape)
        return call(name, *d.pick([(z, other), (other, z)]))

    return build


def concave(build):
    return lambda d: -build(d)


def power(argument, exponents):
    return lambda d: call("power", argument(d), d.pick(exponents), approx=d.chance(0.7))


def vector(argument):
    return lambda d: argument(d, (3,))


def matrix(d):
    return d.affine(d.pick([(2, 2), (2, 3), (3, 1)]))


def at_most_a_matrix(d):
    return d.affine(d.pick([(2,), (3,), (2, 2), (2, 3)]))


def quad_over_lin(d):
    z = d.affine()
    return call("quad_over_lin", z, d.above_0(()), **d.along(z))


def quad_form(d):
    root, z = d.data(d.pick([1, 3, 4]), 3), d.affine((3,))
    P = root.conj().T @ root / 3
    P = (P + P.conj().T) / 2
    return d.pick(
        [
            lambda: term(lambda m, z: m.quad_form(z, P), z),
            lambda: term(lambda m, z: m.quad_form(z, m.psd_wrap(P)), z),
            lambda: term(lambda m, z: -m.quad_form(z, _home(m, "nsd_wrap").nsd_wrap(-P.real)), z),
            lambda: term(lambda m, z: m.quad_form(z, sp.csc_array(P.real + np.eye(3))), z),
        ]
    )()


def matrix_frac(d):
    z = d.affine(d.pick([(2,), (2, 2)]))
    return call("matrix_frac", d.constant(z.value) if d.chance(0.3) else z, d.definite(2))


def batch(d):
    return term(lambda m, a, b: m.stack([a, b]), d.definite(2), d.definite(2))


def declared(argument):
    """CVXPY's entropies take only a matrix that it knows to be Hermitian."""

    def build(d):
        z = argument(d)
        return call("hermitian_wrap" if z.expression.is_complex() else "symmetric_wrap", z)

    return build


def quantum_rel_entr(d):
    small = declared(lambda d: d.definite(2))
    return call("quantum_rel_entr", small(d), small(d))


def perspective(d):
    x, s, b = d.leaf(d.normal(2)), d.leaf(d.positive(), nonneg=True), d.normal(2)
    f = d.pick([lambda m, x: m.sum_squares(x - b), lambda m, x: m.log_sum_exp(x + b)])
    return term(
        lambda m, x, s: cp.perspective(f(cp, x), s), x, s, in_numpy=lambda x, s: s * f(ref, x / s)
    )


def suppfunc(d):
    u, (p, q) = cp.Variable(3), d.pick([(2, 2), (np.inf, 1), (1, np.inf)])
    support = cp.suppfunc(u, [cp.norm(u - 1, p) <= 2])
    closed = lambda z: z.sum() + 2 * np.linalg.norm(z, q)  # noqa: E731
    return term(lambda m, z: support(z), d.real((3,)), in_numpy=closed)


def indicator_of_a_bound(d):
    z = d.real()
    return term(lambda m, y: indicator([y <= z.value + 1]), z, in_numpy=lambda y: 0.0)


def partial_minimum(d):
    """min over y of ‖y − x‖² + ‖y‖² is at y = x/2."""
    y = cp.Variable(2)

    def formula(m, x):
        return partial_optimize(
            cp.Problem(cp.Minimize(cp.sum_squares(y - x) + cp.sum_squares(y))), [y]
        )

    return term(formula, d.leaf(d.normal(2)), in_numpy=lambda x: x @ x / 2)


def _each(*values):
    return [(value,) for value in values]


PIECEWISE_LINEAR = {
    "abs": entrywise("abs", Draw.affine),
    "pos": entrywise("pos"),
    "maximum": pair("maximum", Draw.real),
    "minimum": concave(pair("minimum", Draw.real)),
    "max": reduction("max"),
    "min": concave(reduction("min")),
    "norm1": reduction("norm1", Draw.affine, several=False),
    "norm_inf": reduction("norm_inf", at_most_a_matrix, several=False),
    "sum_largest": reduction("sum_largest", options=_each(1, 1.5, 2), several=False),
    "dotsort": entrywise("dotsort", vector(Draw.real), _each([2, 1], [1, -1, 0.5])),
    "cummax": entrywise("cummax", lambda d: d.real(d.pick([(3,), (2, 3)])), _each(0, -1)),
    "nonneg_wrap": lambda d: call("nonneg_wrap", call("abs", d.real())),
    "nonpos_wrap": lambda d: -call("nonpos_wrap", -call("pos", d.real())),
}
#: These take complex arguments too.
OF_MODULI = {
    **{name: PIECEWISE_LINEAR[name] for name in ("abs", "norm1", "norm_inf")},
    "norm2": reduction("pnorm", at_most_a_matrix, several=False),
    "pnorm": entrywise("pnorm", Draw.affine, _each(1.5, 3, np.pi, 1.01)),
    "squared modulus": lambda d: call("square", call("abs", d.affine())),
    "sum_squares": reduction("sum_squares", Draw.affine),
    "quad_over_lin": quad_over_lin,
    "quad_form": quad_form,
    "matrix_frac": matrix_frac,
    "normNuc": entrywise("normNuc", matrix),
    "sigma_max": entrywise("sigma_max", matrix),
    "lambda_max": entrywise("lambda_max", Draw.definite),
    "lambda_max of a batch": entrywise("lambda_max", batch),
    "lambda_min": concave(entrywise("lambda_min", Draw.definite)),
    "lambda_sum_largest": entrywise("lambda_sum_largest", Draw.definite, _each(1, 1.5, 2)),
    "log_det": concave(entrywise("log_det", Draw.definite)),
    "tr_inv": entrywise("tr_inv", Draw.definite),
    "von_neumann_entr": concave(entrywise("von_neumann_entr", declared(Draw.definite))),
}
WEIGHTS = _each([1, 2, 3], [1, 0, 2], [1, np.pi, 0.2])
CONVEX = {
    **PIECEWISE_LINEAR,
    **OF_MODULI,
    "even power": power(Draw.real, [2, 2, 4, 1]),
    "high power": power(Draw.above_0, [1.5, 3, 4 / 3, np.e, 1.0004, 2.0001]),
    "root": concave(power(Draw.above_0, [0.5, 0.3, 1 / np.e, 0.9996])),
    "negative power": power(Draw.above_0, [-1, -2, -0.5, -np.e]),
    "concave pnorm": concave(entrywise("pnorm", Draw.above_0, _each(0.5, -1, -np.e))),
    "huber": entrywise("huber", options=_each(0.3, 1)),
    "exp": entrywise("exp"),
    "logistic": entrywise("logistic"),
    "log_sum_exp": reduction("log_sum_exp"),
    "xexp": lambda d: call("xexp", call("pos", term(lambda m, z: z / 3, d.above_0()))),
    "log": concave(entrywise("log", Draw.above_0)),
    "log1p": concave(entrywise("log1p", Draw.above_0)),
    "entr": concave(entrywise("entr", Draw.above_0)),
    "rel_entr": pair("rel_entr", Draw.above_0),
    "kl_div": pair("kl_div", Draw.above_0),
    "geo_mean": concave(reduction("geo_mean", Draw.above_0)),
    "weighted geo_mean": concave(entrywise("geo_mean", vector(Draw.above_0), WEIGHTS)),
}
#: CVXPY writes these with cones, of which some are only close to the function.
BY_CONES = [quantum_rel_entr, perspective, suppfunc, indicator_of_a_bound, partial_minimum]

#: Convex and nondecreasing, so that they take any convex term.
RISING = [
    lambda d, z: call("pos", z),
    lambda d, z: call("logistic", z),
    lambda d, z: call("exp", term(lambda m, y: y / (1 + abs(z.value).max()), z)),
    lambda d, z: call("maximum", z, d.real(d.beside(z.shape))),
    lambda d, z: call("power", call("pos", z), d.pick([2, 1.5, 3])),
    lambda d, z: call("huber", call("pos", z), 1),
    lambda d, z: call("pnorm", call("pos", d.shifted(z, 1 - z.value.min()))),
    lambda d, z: -call(d.pick(["log", "sqrt"]), d.shifted(-z, 1 + z.value.max())),
    lambda d, z: call("inv_pos", d.shifted(-z, 1 + z.value.max())),
    lambda d, z: call(d.pick(["max", "log_sum_exp", "sum"]), z, **d.along(z)),
    lambda d, z: moved(d, z),
]


def moved(d, z):
    longer = d.pick([step for suits, step in MOVES.values() if suits(z.shape)])(d, z)
    return longer if longer.value.size <= 12 and longer.value.ndim <= 3 else z


def cone(d):
    """A cone constraint that is tight at the planted point, and the same as a convex g <= 0."""
    kind, shape = d.rng.integers(5), d.pick([(), (2,)])
    if kind == 0:
        z = d.definite()
        excess = -call("lambda_min", z)
        return z.expression + excess.value * np.eye(z.shape[0]) >> 0, excess
    if kind == 1:
        z, t, axis = d.real((2, 2)), d.real((2,)), int(d.rng.integers(2))
        excess = term(lambda m, z, t: m.pnorm(z, axis=axis) - t, z, t)
        return cp.SOC(t.expression + excess.value, z.expression, axis), excess
    x, y, z = d.above_0(shape), d.above_0(shape), d.real(shape)
    if kind == 2:
        excess = term(lambda m, x, y, z: m.rel_entr(x, y) + z, x, y, z)
        return cp.ExpCone(z.expression - excess.value, x.expression, y.expression), excess
    share = d.pick([0.25, 1 / np.e])
    excess = term(lambda m, x, y, z: z - m.multiply(x**share, y ** (1 - share)), x, y, z)
    # With its variables on their bounds, rounding alone could leave the cone no point.
    level = (1 - 1e-12) * (z.expression - excess.value)
    if kind == 3:
        return cp.PowCone3D(x.expression, y.expression, level, share), excess
    factors = cp.stack([x.expression, y.expression])
    return cp.PowConeND(
        factors, level, np.multiply.outer([share, 1 - share], np.ones(shape))
    ), excess


def extremum(d):
    """A supremum, or minus an infimum, with its closed form. An array may have unused entries."""
    shape, radius = d.pick([(3,), (3,), (2, 3)]), d.positive()
    z, u, centre = d.real(shape), cp.Variable(3, name="u"), d.normal(3)
    p, q = d.pick([(1, np.inf), (2, 2), (np.inf, 1), (3, 1.5)])
    ball, simplex = [cp.norm(u - centre, p) <= radius], [u >= 0, cp.sum(u) == 1]
    inner, rows, closed = d.pick(
        [
            (lambda z: z @ u, ball, lambda z: z @ centre + radius * np.linalg.norm(z, q, axis=-1)),
            (lambda z: z @ u, simplex, lambda z: z.max(axis=-1)),
            (lambda z: z @ u + cp.sum(cp.entr(u)), simplex, lambda z: ref.log_sum_exp(z, axis=-1)),
            (lambda z: z @ u - cp.sum_squares(u), [], lambda z: (z**2).sum(axis=-1) / 4),
            (lambda z: cp.square(z) @ u, simplex, lambda z: (z**2).max(axis=-1)),
            (lambda z: cp.multiply(z, u), [cp.abs(u) <= radius], lambda z: radius * abs(z)),
        ]
    )
    is_infimum = d.chance(0.4)

    def formula(m, z):
        return (
            -duality.infimum(-inner(z), u, rows)
            if is_infimum
            else duality.supremum(inner(z), u, rows)
        )

    whole = term(formula, z, in_numpy=closed)
    return moved(d, whole) if d.chance(0.5) else whole


def monomial(d, shape=None):
    """Log-log affine."""
    z = d.pick([x for x in d.variables.values() if shape in (None, x.shape)])
    for _ in range(d.rng.integers(3)):
        p, c = d.pick([-1, 0.5, -0.7, 2]), d.constant(d.positive(*z.shape), pos=True)
        steps = [
            lambda z=z, p=p: call("power", z, p),
            lambda z=z, c=c: call("multiply", c, z),
            lambda z=z, c=c: term(lambda m, c, z: c / z, c, z),
            lambda z=z: moved(d, z),
            lambda z=z: call(d.pick(["prod", "geo_mean"]), z, **d.along(z)),
            lambda z=z: call("cumprod", z, axis=0) if z.shape else z,
        ]
        longer = d.pick(steps)()
        is_tame = abs(np.log(longer.value)).max() < 2
        z = longer if is_tame and shape in (None, longer.shape) else z
    return z


def _scaled(z, largest):
    factor = largest / z.value.max()
    return term(lambda m, z: factor * z, z)


def _square(d):
    return monomial(d, (2, 2))


def _diagonal(d):
    return call("diag", monomial(d, (2,)))


def _log_reduction(name, argument=monomial):
    return reduction(name, argument, several=False)


def _small(d):
    return monomial(d, d.pick([(2,), (2, 2)]))


def _over(d):
    z = monomial(d)
    return call("quad_over_lin", z, monomial(d, ()), **d.along(z))


def _gmatmul(d):
    exponents = d.normal(3, 2) / 2
    return term(lambda m, z: m.gmatmul(exponents, z), d.leaf(d.positive(2), pos=True))


def _product(d, left, right):
    return term(lambda m, a, b: a @ b, left(d), right(d))


def _beside(d, formula):
    return term(formula, _square(d), monomial(d, d.pick([(), (2,), (2, 2)])))


#: Each is log-log convex. The model has a scalar, a vector of 2 and a 2 × 2 matrix.
LOG_CONVEX = {
    "add": lambda d: _beside(d, lambda m, a, b: a + b + 0.5),
    "maximum": lambda d: _beside(d, lambda m, a, b: m.maximum(a, b)),
    "minimum": lambda d: _beside(d, lambda m, a, b: 1 / m.minimum(a, b)),
    **{name: _log_reduction(name) for name in ("sum", "max", "norm1", "sum_squares")},
    **{name: _log_reduction(name, _small) for name in ("pnorm", "norm_inf")},
    "min": lambda d: call("power", _log_reduction("min")(d), -1),
    "other pnorms": lambda d: call("pnorm", monomial(d), d.pick([3, 0.5, np.pi])),
    "negative pnorm": lambda d: call("power", call("pnorm", monomial(d), -2), -1),
    "quad_over_lin": _over,
    "matmul": lambda d: _product(d, _small, _small),
    "batched matmul": lambda d: _product(
        d, lambda d: call("broadcast_to", _square(d), (2, 2, 2)), _small
    ),
    "trace": lambda d: call("trace", _product(d, _square, _square)),
    "quad_form": lambda d: call("quad_form", monomial(d, (2,)), np.array([[2, 1], [1, 1.5]])),
    "diag in a product": lambda d: _product(d, _diagonal, _small),
    "diag in a sum": lambda d: term(lambda m, a, b: a + b, _diagonal(d), _small(d)),
    "diag reduced": lambda d: _log_reduction(
        d.pick(["sum", "max", "pnorm", "sum_squares"]), _diagonal
    )(d),
    "gmatmul": _gmatmul,
    "exp": lambda d: call(d.pick(["exp", "xexp"]), _scaled(monomial(d), 1.5)),
    "log": lambda d: call(
        "power", call("log", term(lambda m, z: 2 / z, _scaled(monomial(d), 1))), -1
    ),
    "one_minus_pos": lambda d: call("power", call("one_minus_pos", _scaled(monomial(d), 0.6)), -1),
    "pf_eigenvalue": lambda d: call("pf_eigenvalue", _square(d)),
    "eye_minus_inv": lambda d: call("eye_minus_inv", _scaled(_square(d), 0.3)),
}
