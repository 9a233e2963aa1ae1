"""Translate constraints, and variables' attributes, into the rows and cones of an exact program."""

from typing import Any

import cvxpy as cp
import numpy as np

from duality.judge.proof.translation.conic_atoms import below_geo_mean, is_length, sum_of_squares
from duality.judge.proof.translation.linear_forms import (
    UNIT,
    LinearForm,
    Refusal,
    array,
    complex_form,
    conjugate,
    constant,
    difference,
    each,
    negated,
    number,
    scaled,
    value_of,
)
from duality.judge.proof.translation.rule_context import RuleContext
from duality.judge.proof.translation.spectral_atoms import MAX_ORDER, semidefinite
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality
from duality.model.values import dense

_ROWS = {
    Inequality: (1, "<="),
    cp.NonPos: (1, "<="),
    cp.NonNeg: (-1, "<="),
    Equality: (1, "="),
    cp.Zero: (1, "="),
}
_SIGNS = {"nonneg": 1, "pos": 1, "nonpos": -1, "neg": -1}
_HERMITIAN = {"hermitian", "PSD", "NSD"}
_ATTRIBUTES = (*_SIGNS, *_HERMITIAN, "bounds", "symmetric", "diag", "sparsity", "complex", "imag")


def add_constraint(translator: RuleContext, constraint: cp.Constraint) -> Array | range | None:
    """Add the constraint's rows or cones to the translator's program.

    Returns each entry's row, with −1 for none; or its cones; or None if it has neither of its own.
    """
    builder, kind = translator.builder, type(constraint)
    if kind in _ROWS:
        sign, relation = _ROWS[kind]
        squared = _squared_radius(translator, constraint) if translator.lifts else None
        entries = translator(constraint.expr) if squared is None else squared
        rows = np.full(entries.shape, -1)
        for k, entry in enumerate(entries.flat):
            before = builder.row_count
            builder.constrain(scaled(sign, entry), relation)
            rows.flat[k] = builder.row_count - 1 if builder.row_count > before else -1
        return rows if squared is None and not constraint.expr.is_complex() else None
    if kind not in (cp.PSD, cp.SOC, cp.ExpCone, cp.PowCone3D, cp.PowConeND):
        raise Refusal(f"is of the kind {kind.__name__}")
    if kind is cp.PSD:
        _require_small(constraint.args[0])
    args = [each(builder.affine, translator(arg)) for arg in constraint.args]
    first = builder.cone_count
    if kind is cp.PSD:
        for place in np.ndindex(args[0].shape[:-2]):
            semidefinite(builder, args[0][place])
    elif kind is cp.SOC:
        for head, body in zip(args[0].flat, _lines(args[1], constraint), strict=True):
            builder.cone("second-order", [head, *builder.sizes(body)])
    elif kind is cp.ExpCone:
        for forms in zip(*(arg.flat for arg in args), strict=True):
            builder.cone("exponential", forms)
    else:
        _add_power_cones(translator, constraint, args)
        return None
    return (
        None if any(a.is_complex() for a in constraint.args) else range(first, builder.cone_count)
    )


def _require_small(matrix: cp.Expression) -> None:
    if matrix.shape[-1] > MAX_ORDER:
        raise Refusal(f"has a semidefinite block of order above {MAX_ORDER:,}")


def _lines(forms: Array, constraint: Any) -> Array:
    """Return the forms with a row for each cone, whichever axis the cones lie along."""
    return forms.reshape(1, -1) if forms.ndim < 2 else forms.T if constraint.axis == 0 else forms


def _add_power_cones(translator: RuleContext, constraint: Any, args: list[Array]) -> None:
    shares, tops = translator(constraint.alpha), args[-1].ravel()
    if type(constraint) is cp.PowCone3D:
        first = np.broadcast_to(
            shares.reshape(args[0].shape if shares.size > 1 else ()), args[0].shape
        )
        rest = each(lambda share: difference(constant(UNIT), share), first)
        factors = np.stack([args[0].ravel(), args[1].ravel()], axis=1)
        shares = np.stack([first.ravel(), rest.ravel()], axis=1)
    else:
        factors, shares = _lines(args[0], constraint), _lines(shares, constraint)
    for top, line, own in zip(tops, factors, shares, strict=True):
        weights = [number(share, "an exponent") for share in own]
        if min(weights) <= 0:
            raise Refusal("has an exponent that is not positive")
        below_geo_mean(translator.builder, top, list(line), weights)


def _squared_radius(translator: RuleContext, constraint: cp.Constraint) -> Array | None:
    """Return the difference of the squared sides, if one is a 2-norm and the other a radius."""
    lengths = [is_length(arg) for arg in constraint.args]
    if sorted(lengths) != [False, True]:
        return None
    norm, radius = constraint.args if lengths[0] else constraint.args[::-1]
    value = value_of(translator(radius).item()) if radius.size == 1 else None
    if value is None or value < 0:
        return None
    excess = each(
        lambda form: difference(form, constant(value**2)), sum_of_squares(translator, norm)
    )
    return excess if lengths[0] else each(negated, excess)


def new_variable(translator: RuleContext, node: cp.Variable) -> Array:
    """Return the forms of a variable's entries, and add the constraints of its attributes."""
    given = {k: v for k, v in node.attributes.items() if v is not None and v is not False}
    allowed = (*_ATTRIBUTES, *translator.builder.discrete_kinds)
    if others := [name for name in given if name not in allowed]:
        raise Refusal(f"has the {others[0]} variable {node.name()}")
    builder, is_free = translator.builder, _is_free(node, given)
    if given.keys() & {"PSD", "NSD"}:
        _require_small(node)
    forms = _entries(translator, node, given, is_free)
    for sign in (_SIGNS[name] for name in given if name in _SIGNS):
        for form in forms[is_free]:
            builder.constrain(scaled(-sign, form), "<=")
            builder.signs |= dict.fromkeys(form, sign)
    for sign, bound in zip((-1, 1), given.get("bounds", ()), strict=False):
        is_tree = isinstance(bound, cp.Expression)
        limit = translator(bound) if is_tree else translator.constants(dense(bound))
        for form in each(difference, forms, limit)[is_free]:
            builder.constrain(scaled(sign, form), "<=")
    if given.keys() & {"PSD", "NSD"}:
        for place in np.ndindex(node.shape[:-2]):
            semidefinite(builder, forms[place] if "PSD" in given else each(negated, forms[place]))
    for kind in ("boolean", "integer"):
        if kind in given:
            places = getattr(node, f"{kind}_idx")
            for form in np.atleast_1d(forms)[tuple(places)].flat:
                builder.make_whole(form, is_boolean=kind == "boolean")
    return forms


def _is_free(node: cp.Variable, given: dict[str, Any]) -> Array:
    """Mark the entries that are not fixed at 0."""
    is_free = np.ones(node.shape, bool)
    if "sparsity" in given:
        is_free[...] = False
        is_free[tuple(node.sparse_idx)] = True
    if "diag" in given:
        is_free &= np.eye(node.shape[-1], dtype=bool)
    return is_free


def _entries(
    translator: RuleContext, node: cp.Variable, given: dict[str, Any], is_free: Array
) -> Array:
    """Make a variable for each entry. From version 2 of the format, mirror images share one."""
    builder, is_hermitian = translator.builder, bool(given.keys() & _HERMITIAN)
    is_mirrored = is_hermitian or "symmetric" in given
    is_shared = is_mirrored and translator.version > 1
    forms = array([{}] * node.size, node.shape)

    def entry(is_real: bool) -> LinearForm:
        real_part = {} if "imag" in given else builder.variable()
        return real_part if is_real else complex_form(real_part, builder.variable())

    for place in np.ndindex(node.shape):
        mirror = (*place[:-2], *place[:-3:-1])
        if is_shared and mirror < place:
            forms[place] = conjugate(forms[mirror]) if is_hermitian else forms[mirror]
        elif is_free[place] and (not is_shared or is_free[mirror]):
            forms[place] = entry(not node.is_complex() or (is_hermitian and mirror == place))
    if is_mirrored and not is_shared:
        above = np.triu(np.ones(node.shape, bool), 1)
        for form in each(difference, forms, forms.swapaxes(-1, -2))[above]:
            builder.constrain(form, "=")
    return forms
