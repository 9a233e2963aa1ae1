"""Exact translation of atoms that need second-order, exponential or power cones.

Each docstring has the cones that say t >= the atom, or t <= it for a concave one, where

    exp(x, y, z)  is  y exp(x/y) <= z          pow_a(x, y, z)  is  |z| <= x^a y^(1 − a)
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq

from duality.judge.proof.checker import MAX_DEGREE
from duality.judge.proof.rationals import exact
from duality.judge.proof.translation.affine_atoms import Rule
from duality.judge.proof.translation.builder import Builder
from duality.judge.proof.translation.linear_forms import (
    UNIT,
    LinearForm,
    Refusal,
    along,
    constant,
    difference,
    each,
    form_sum,
    is_real,
    negated,
    number,
    scaled,
    value_of,
)
from duality.judge.proof.translation.rule_context import RuleContext
from duality.model.arrays import Array
from duality.model.internals import geo_mean_factors
from duality.model.private_copy import EXPONENT_ERROR

_ONE = constant(UNIT)


def _exp(builder: Builder, x: LinearForm) -> LinearForm:
    """exp(x, 1, t)"""
    builder.cone("exponential", [builder.convex(x), _ONE, t := builder.epigraph(1)])
    return t


def log(builder: Builder, x: LinearForm) -> LinearForm:
    """exp(t, 1, x)"""
    builder.cone("exponential", [t := builder.hypograph(), _ONE, builder.concave(x)])
    return t


def _rel_entr(builder: Builder, x: LinearForm, y: LinearForm) -> LinearForm:
    """exp(−t, x, y)"""
    if not x:
        builder.constrain(negated(y), "<=")
        return {}
    t = builder.epigraph()
    builder.cone("exponential", [negated(t), builder.affine(x), builder.concave(y)])
    return t


def entr(builder: Builder, x: LinearForm) -> LinearForm:
    """−rel_entr(x, 1)"""
    return negated(_rel_entr(builder, x, _ONE))


def _kl_div(builder: Builder, x: LinearForm, y: LinearForm) -> LinearForm:
    """rel_entr(x, y) − x + y"""
    return builder.nonnegative(form_sum([_rel_entr(builder, x, builder.affine(y)), negated(x), y]))


def _log_sum_exp(builder: Builder, forms: Sequence[LinearForm], sign: int = 0) -> LinearForm:
    """Σ exp(xᵢ − t) <= 1"""
    t, shares = builder.epigraph(sign), [builder.variable() for _ in forms]
    for x, share in zip(forms, shares, strict=True):
        builder.cone("exponential", [difference(builder.convex(x), t), _ONE, share])
    builder.constrain(difference(form_sum(shares), _ONE), "<=")
    return t


def _nonnegative_argument(builder: Builder, x: LinearForm) -> LinearForm:
    """Restrict an increasing atom's argument to x >= 0. A convex x is replaced by max(x, 0)."""
    if not builder.is_affine(x):
        return builder.maximum([x, {}])
    builder.constrain(negated(x), "<=")
    return x


def _xexp(builder: Builder, x: LinearForm) -> LinearForm:
    """exp(u, x, t), with u >= x²"""
    x, u, t = _nonnegative_argument(builder, x), builder.variable(), builder.epigraph(1)
    builder.rotated_cone(u, _ONE, [x])
    builder.cone("exponential", [u, x, t])
    return t


def _power_cone(builder: Builder, share: fmpq, *forms: LinearForm) -> None:
    """Add pow_share(x, y, z). For ½ it is a second-order cone, which rationals can decide.

    More solvers take that cone, too.
    """
    if 2 * share == 1:
        builder.rotated_cone(forms[0], forms[1], [forms[2]])
    else:
        builder.cone("power", forms, share)


def _power(builder: Builder, x: LinearForm, p: fmpq) -> LinearForm:
    """pow_{1/p}(t, 1, x) for p > 1; pow_p(x, 1, t) below 1; and pow_{p/(p−1)}(x, t, 1) below 0."""
    value = value_of(x)
    if p in (0, 1):
        return x if p == 1 else _ONE
    if not is_real(x):
        raise Refusal("has a power of a complex expression")
    if p == 2:
        return builder.square(x)
    if value is not None and value > 0 and p.q == 1 and abs(p) <= MAX_DEGREE:
        return constant(value ** int(p.p))
    if p > 1:
        # CVXPY defines x^p for x < 0 only when p is 2, 4, 8, ...
        is_even = p.q == 1 and int(p.p).bit_count() == 1
        base = builder.sizes([x])[0] if is_even else _nonnegative_argument(builder, x)
        _power_cone(builder, 1 / p, t := builder.epigraph(1), _ONE, base)
    elif p > 0:
        _power_cone(builder, p, builder.concave(x), _ONE, t := builder.hypograph(1))
    else:
        _power_cone(builder, p / (p - 1), builder.concave(x), t := builder.epigraph(1), _ONE)
    return t


def _pnorm(builder: Builder, forms: Sequence[LinearForm], p: fmpq) -> LinearForm:
    """With Σ rᵢ = t: pow_{1/p}(rᵢ, t, xᵢ); pow_p(xᵢ, t, rᵢ); or pow_{p/(p−1)}(xᵢ, rᵢ, t)."""
    if p == 2:
        return builder.length(forms)
    t, parts = builder.epigraph(1) if p > 1 else builder.hypograph(1), []
    for x in forms:
        parts.append(r := builder.variable())
        if p > 1:
            size = x if is_real(x) and builder.is_affine(x) else builder.magnitude(x)
            _power_cone(builder, 1 / p, r, t, builder.convex(size))
        elif p > 0:
            _power_cone(builder, p, builder.concave(x), t, r)
        else:
            _power_cone(builder, p / (p - 1), builder.concave(x), r, t)
    builder.define(difference(form_sum(parts), t))
    return t


def below_geo_mean(
    builder: Builder, z: LinearForm, forms: Sequence[LinearForm], weights: Sequence[fmpq]
) -> None:
    """Add |z| <= Π xᵢ^wᵢ, with the weights scaled to a sum of 1, as a chain of power cones."""
    mean, total = forms[0], weights[0]
    if len(forms) == 1:
        builder.cone("second-order", [mean, z])
    for k in range(1, len(forms)):
        total, joint = total + weights[k], z if k == len(forms) - 1 else builder.variable()
        _power_cone(builder, weights[k] / total, forms[k], mean, joint)
        mean = joint


def mean_weights(translator: RuleContext, node: Any) -> list[fmpq]:
    """Return the weights of a geometric mean, which need not add up to 1."""
    is_rounded = type(node) is cp.GeoMeanApprox and _is_a_fraction(node)
    return [_rational(translator, w) for w in (node.w if is_rounded else node.p)]


def _geo_mean(translator: RuleContext, node: Any) -> Array:
    builder, forms = translator.builder, translator(node.args[0])
    weights = mean_weights(translator, node)

    def mean(line: list[LinearForm]) -> LinearForm:
        kept = (x for x, is_kept in zip(line, geo_mean_factors(node), strict=True) if is_kept)
        pairs = [(builder.concave(x), w) for x, w in zip(kept, weights, strict=True)]
        for x in (x for x, w in pairs if w == 0):
            builder.constrain(negated(x), "<=")
        factors, shares = zip(*((x, w) for x, w in pairs if w != 0), strict=True)
        below_geo_mean(builder, t := builder.hypograph(1), factors, shares)
        return t

    # The weights run down the columns.
    axes = range(forms.ndim) if node.axis is None else np.atleast_1d(node.axis)
    return along(mean, forms, list(axes)[::-1])


def _is_a_fraction(node: Any) -> bool:
    """Check that CVXPY's fraction for an exponent is what the user meant, as 1/3 is."""
    return bool(node.approx_error <= EXPONENT_ERROR)


def _rational(translator: RuleContext, value: Any) -> fmpq:
    return exact(value) if isinstance(value, Fraction) else translator.read(float(value))


def exponent_of(translator: RuleContext, node: Any) -> fmpq:
    """Return the exponent of a power or a p-norm."""
    if isinstance(node, cp.Pnorm):
        return _rational(translator, node.p if _is_a_fraction(node) else node.original_p)
    if node.p_used is None or not _is_a_fraction(node):
        return number(translator(node.p).item(), "an exponent")
    return _rational(translator, node.p_used)


def _power_atom(translator: RuleContext, node: Any) -> Array:
    builder, base, p = translator.builder, node.args[0], exponent_of(translator, node)
    if p == 2 and is_length(base):
        return sum_of_squares(translator, base)
    return each(lambda x: _power(builder, x, p), translator(base))


def is_length(node: cp.Expression) -> bool:
    """Check whether the node is a Euclidean norm."""
    return type(node) in (cp.Pnorm, cp.PnormApprox) and node.original_p == 2


def sum_of_squares(translator: RuleContext, node: Any) -> Array:
    """Return the sum of squares of the node's first argument, along the node's axis."""
    squares = each(translator.builder.square, translator(node.args[0]))
    return along(form_sum, squares, node.axis)


def _quad_over_lin(translator: RuleContext, node: Any) -> Array:
    """Σ xᵢ² <= t · y"""
    builder, y = translator.builder, translator(node.args[1]).item()
    if (divisor := value_of(y)) is not None:
        if divisor <= 0:
            raise Refusal("has a divisor in quad_over_lin that is not positive")
        return each(lambda form: scaled(1 / divisor, form), sum_of_squares(translator, node))

    def ratio(line: list[LinearForm]) -> LinearForm:
        builder.rotated_cone(t := builder.epigraph(1), builder.concave(y), builder.sizes(line))
        return t

    return along(ratio, translator(node.args[0]), node.axis)


def _entrywise(rule: Callable[..., LinearForm]) -> Rule:
    return lambda w, n: each(lambda *forms: rule(w.builder, *forms), *map(w, n.args))


def _pnorm_atom(translator: RuleContext, node: Any) -> Array:
    p, forms = exponent_of(translator, node), translator(node.args[0])
    return along(lambda line: _pnorm(translator.builder, line, p), forms, node.axis)


RULES: dict[type, Rule] = {
    cp.exp: _entrywise(_exp),
    cp.log: _entrywise(log),
    cp.log1p: _entrywise(lambda builder, x: log(builder, form_sum([x, _ONE]))),
    cp.entr: _entrywise(entr),
    cp.rel_entr: _entrywise(_rel_entr),
    cp.kl_div: _entrywise(_kl_div),
    cp.xexp: _entrywise(_xexp),
    cp.logistic: _entrywise(lambda builder, x: _log_sum_exp(builder, [{}, x], sign=1)),
    cp.log_sum_exp: lambda w, n: along(lambda f: _log_sum_exp(w.builder, f), w(n.args[0]), n.axis),
    cp.Power: _power_atom,
    cp.PowerApprox: _power_atom,
    cp.Pnorm: _pnorm_atom,
    cp.PnormApprox: _pnorm_atom,
    cp.GeoMean: _geo_mean,
    cp.GeoMeanApprox: _geo_mean,
    cp.quad_over_lin: _quad_over_lin,
}
