"""What a rule for an atom's Fenchel conjugate is, and the pieces that rules share.

A rule takes an atom and its weight w >= 0, which has the atom's shape and multiplies it in the
Lagrangian. It writes ⟨w, ψ(z)⟩ as

    sup  Σ ⟨slope, z⟩ − penalty   subject to  constraints

over fresh variables, where ψ is the atom if it is convex and minus the atom if it is concave.
The weight is constant for an atom in the objective, and holds multipliers for one in a constraint.
A rule returns None for a case that it has no closed form for; CVXPY's conic form is then dualized.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import cvxpy as cp
import numpy as np

from duality.model import algebra as al
from duality.model.internals import Shape, nonneg_wrap
from duality.model.outer_variables import stand_ins
from duality.model.trees import literal, nodes
from duality.model.values import Values

Pair = tuple[cp.Expression, cp.Expression]


@dataclass(frozen=True, eq=False)
class Conjugate:
    """The supremum that a rule gives for an atom.

    `slopes` pairs each z with its slope. Where the supremum is smooth, `arguments` pairs z with the
    expression that it equals at the optimum, and `tangents` pairs each fresh variable with its
    optimal value at a given z. `gradients` does so where that value depends on multipliers too.
    """

    slopes: Sequence[Pair]
    penalty: cp.Expression = field(default_factory=lambda: al.number(0.0))
    constraints: Sequence[cp.Constraint] = ()
    arguments: Sequence[Pair] = ()
    tangents: Sequence[Pair] = ()
    gradients: Sequence[Pair] = ()


Rule = Callable[[cp.Expression, cp.Expression], Conjugate | None]


def like(z: cp.Expression) -> cp.Variable:
    """Return a fresh variable of z's shape, complex if z is."""
    return cp.Variable(z.shape, complex=z.is_complex())


def hermitian_like(z: cp.Expression, name: str | None = None) -> cp.Variable:
    """Return a fresh symmetric variable of z's shape, Hermitian if z is complex."""
    kind = "hermitian" if z.is_complex() else "symmetric"
    return cp.Variable(z.shape, name=name, **{kind: True})


def is_data(w: cp.Expression) -> bool:
    """Check that the weight is constant, with no parameter that stands for an outer variable."""
    return bool(w.is_constant()) and not stand_ins(w)


def is_fixed(w: cp.Expression) -> bool:
    """Check that the weight is a constant with no zero entry. Parameters count as positive."""
    if (number := literal(w)) is not None:
        return number != 0
    if not is_data(w):
        return False
    parameters = (node for node in nodes(w) if isinstance(node, cp.Parameter))
    return bool(np.all(Values({p.id: np.ones(p.shape) for p in parameters})(w) != 0))


def nonneg(w: cp.Expression) -> cp.Expression:
    """Mark a weight as nonnegative, where the DCP rules cannot see its sign."""
    return w if w.is_nonneg() else nonneg_wrap(w)


def weighted(w: cp.Expression, entries: cp.Expression) -> cp.Expression:
    """Return Σ wᵢ entriesᵢ for a constant weight, in a form whose curvature CVXPY can see."""
    if (scalar := al.uniform(w)) is not None:
        return al.times(nonneg(scalar), al.total(entries))
    return al.total(cp.multiply(nonneg(al.fit(w, entries.shape)), entries))


def compact(w: cp.Expression) -> cp.Expression:
    """Return the weight as a scalar if all its entries are the same, for use as a bound."""
    scalar = al.uniform(w)
    return w if scalar is None else scalar


def apply(function: Callable[[cp.Expression], cp.Expression], w: cp.Expression) -> cp.Expression:
    """Apply an entrywise atom to a constant weight, and evaluate it unless that is a logarithm."""
    number = literal(compact(w))
    if number is None:
        return al.fit(function(compact(w)), w.shape)
    if number > 0 and function in (cp.log, cp.entr):
        return al.fit(al.scale(1 if function is cp.log else -number, logarithm(number)), w.shape)
    return al.number(float(function(cp.Constant(number)).value), w.shape)


def logarithm(number: float) -> cp.Expression:
    """Return the logarithm of a positive number, unevaluated. That of 1/70 is −log 70."""
    inverse = float(round(1 / number)) if number > 1e-9 else 0.0
    if abs(inverse * number - 1) < 1e-15:
        return al.number(0.0) if inverse == 1 else -cp.log(al.number(inverse))
    return cp.log(al.number(number))


def unwrap(z: cp.Expression) -> tuple[cp.Expression, bool]:
    """Return the argument inside abs(z) or pos(z), or else z itself; and whether it was pos.

    For an atom φ that depends only on magnitudes, φ(|z|) = φ(z), and φ(pos(z)) is φ(z) with its
    slope held nonnegative. Either saves a variable.
    """
    if isinstance(z, cp.abs) and z.args[0].is_affine():
        return z.args[0], False
    if isinstance(z, cp.maximum) and len(z.args) == 2:
        for inside, floor in (z.args, z.args[::-1]):
            if literal(floor) == 0 and inside.shape == z.shape:
                return inside, True
    return z, False


def simple_fraction(value: float | Fraction) -> Fraction | None:
    """Return the fraction that CVXPY would use for a weight between 0 and 1, if it is exact."""
    fraction = Fraction(value).limit_denominator(1024)
    return fraction if 0 < fraction < 1 and abs(fraction - Fraction(value)) < 1e-14 else None


def power(base: cp.Expression, exponent: float) -> cp.Expression:
    """Return base^exponent, on second-order cones if possible: ECOS has no power cone."""
    # CVXPY rounds the weight that its geometric mean gives to one of the two factors.
    weight = (
        1 / exponent if exponent > 1 else exponent / (exponent - 1) if exponent < 0 else exponent
    )
    return cp.power(base, exponent, approx=simple_fraction(weight) is not None)


def mean(first: cp.Expression, second: cp.Expression, share: float, shape: Shape) -> cp.Expression:
    """Return first^share · second^(1 − share), entry by entry, flattened."""
    rows = al.rows(al.fit(each, shape) for each in (first, second))
    fraction = simple_fraction(share)
    if fraction is None:
        return cp.geo_mean(rows, [share, 1 - share], approx=False, axis=0)
    return cp.geo_mean(
        rows, [fraction.numerator, fraction.denominator - fraction.numerator], axis=0
    )
