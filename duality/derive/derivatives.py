"""Exact gradients of weighted expressions in one parameter, by reverse mode.

Each node is visited once, after all the atoms that use it. A linear atom passes on its adjoint, and
a nonlinear one follows its rule in `derivative_rules`.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from duality.derive.adjoints import PICKS, adjoint, places
from duality.derive.derivative_rules import RULES, Spread
from duality.model.arrays import Array
from duality.model.atom_domains import hermitian_part
from duality.model.internals import DivExpression, Shape, with_args
from duality.model.names import atom_name
from duality.model.trees import is_linear_atom, nodes
from duality.model.values import Point, Values, dense
from duality.runtime.errors import UnsupportedError

#: A weight w and an expression f, which stand for Re⟨w, f⟩.
Term = tuple[Array, cp.Expression]
#: Two subgradients are the same if they differ by less than this share of their terms.
_ROUNDING = 1e-12


class InfiniteSlopeError(UnsupportedError):
    """A function of the parameter jumps, or has an infinite slope, at its present value."""


class ParameterValues(Values):
    """Values at a point that has the parameters too, even exponents and Huber's M."""

    def _compute(self, node: cp.Expression) -> Any:
        if isinstance(node, cp.Power):
            z, p = map(self, inputs(node))
            return np.asarray(z, np.result_type(z, float)) ** p
        if isinstance(node, cp.huber):
            return Values({})(cp.huber(self(node.args[0]), float(self(node.M))))
        return super()._compute(node)


def inputs(node: cp.Expression) -> list[cp.Expression]:
    """Return the node's arguments, and the expressions that it holds beside them."""
    if isinstance(node, cp.Power | cp.huber):
        return [*node.args, node.p if isinstance(node, cp.Power) else node.M]
    return [*node.args, node.A] if isinstance(node, cp.gmatmul) else list(node.args)


def gradient(terms: Sequence[Term], parameter: cp.Parameter, point: Point) -> Array:
    """Return the gradient of Σ Re⟨w, f⟩ in the parameter; at a kink, a subgradient.

    `point` has the values of the variables and parameters. It is an error for there to be no finite
    slope, or no rule for an atom.
    """
    return _sweep(terms, parameter, point, np.zeros)


def has_kink(terms: Sequence[Term], parameter: cp.Parameter, point: Point) -> bool:
    """Return whether the gradient depends on which subgradient an atom takes."""
    rng = np.random.default_rng(0)
    other = _sweep(terms, parameter, point, lambda shape: rng.uniform(-1, 1, shape))
    return not is_near(other, terms, parameter, point, _ROUNDING)


def is_near(
    other: Array, terms: Sequence[Term], parameter: cp.Parameter, point: Point, share: float
) -> bool:
    """Whether `other` is the gradient, to this share of what is summed for each of its entries.

    That size is the gradient's with the weights scaled at random, so that nothing cancels.
    """
    rng, own = np.random.default_rng(0), gradient(terms, parameter, point)
    scaled = [(w * rng.uniform(0.5, 2, np.shape(w)), node) for w, node in terms]
    sizes = np.abs(own) + np.abs(gradient(scaled, parameter, point))
    return bool(np.all(np.abs(other - own) <= share * sizes + _ROUNDING * sizes.max(initial=0.0)))


def _sweep(terms: Sequence[Term], parameter: cp.Parameter, point: Point, spread: Spread) -> Array:
    values, order = ParameterValues(point), _users(parameter, [node for _, node in terms])
    weights: dict[int, list[Array]] = {id(node): [] for node in (parameter, *order)}

    def give(node: cp.Expression, w: Array) -> None:
        if id(node) in weights:
            weights[id(node)].append(_summed(w if node.is_complex() else np.real(w), node.shape))

    for w, node in terms:
        give(node, w)
    with np.errstate(all="ignore"):
        for node in reversed(order):
            w = np.asarray(sum(weights[id(node)], np.zeros(node.shape)))
            for arg, passed in _passed(node, w, values, spread, lambda a: id(a) in weights):
                give(arg, passed)
    total = np.asarray(sum(weights[id(parameter)], np.zeros(parameter.shape)))
    if not np.isfinite(total).all():
        raise InfiniteSlopeError(
            f"a function of {parameter.name()} has no finite derivative at its present value"
        )
    is_hermitian = parameter.ndim == 2 and parameter.is_hermitian()
    return hermitian_part(total) if is_hermitian else total


def passed_down(
    atom: cp.Expression, w: Array, values: Values, targets: Sequence[cp.Expression]
) -> list[Array]:
    """Return the gradient of Re⟨w, atom⟩ in each target, an argument or a node below one."""
    found, waiting = {id(each): np.zeros(each.shape) for each in targets}, [(atom, w)]
    while waiting:
        node, w = waiting.pop()
        for arg, passed in _passed(node, w, values, np.zeros, lambda _: True):
            if id(arg) in found:
                found[id(arg)] = found[id(arg)] + _summed(passed, arg.shape)
            elif not arg.is_constant() and any(id(each) in found for each in nodes(arg)):
                waiting.append((arg, _summed(passed, arg.shape)))
    return [found[id(each)] for each in targets]


def _users(parameter: cp.Parameter, roots: Sequence[cp.Expression]) -> list[cp.Expression]:
    """Return the atoms that depend on the parameter, each after its own inputs."""
    depends, order = {id(parameter): True}, []

    def visit(node: cp.Expression) -> bool:
        if id(node) not in depends:
            depends[id(node)] = any([*map(visit, inputs(node))])
            if depends[id(node)]:
                order.append(node)
        return depends[id(node)]

    for root in roots:
        visit(root)
    return order


def _passed(
    node: cp.Expression,
    w: Array,
    values: Values,
    spread: Spread,
    is_wanted: Callable[[cp.Expression], bool],
) -> list[tuple[cp.Expression, Array]]:
    """Return the weight that each input of an atom receives, when the atom has the weight w."""
    if is_linear_atom(node) and not isinstance(node, cp.Power):
        return _adjoints(node, w, values, is_wanted)
    names = (kind.__name__ for kind in type(node).__mro__)
    rule = next((RULES[name] for name in names if name in RULES), None)
    if rule is None:
        raise UnsupportedError(f"no exact derivative of {atom_name(type(node))} is known")
    args = [np.asarray(each, np.result_type(each, float)) for each in map(values, inputs(node))]
    return list(zip(inputs(node), rule(node, w, spread, *args), strict=True))


def _adjoints(
    node: cp.Expression, w: Array, values: Values, is_wanted: Callable[[cp.Expression], bool]
) -> list[tuple[cp.Expression, Array]]:
    args = node.args
    if isinstance(node, PICKS):
        passed = np.zeros(args[0].size, w.dtype)
        np.add.at(passed, np.ravel(node.numeric([places(args[0].shape)])).astype(int), w.ravel())
        return [(args[0], passed.reshape(args[0].shape, order="F"))]
    if isinstance(node, DivExpression):
        above = w / np.conj(values(args[1]))
        return [(args[0], above), (args[1], -above * np.conj(values(node)))]
    if isinstance(node, cp.multiply):
        return [(own, w * np.conj(values(other))) for own, other in (args, args[::-1])]
    if not np.isfinite(w).all():
        return [(arg, np.full(arg.shape, np.nan)) for arg in args]
    free = [cp.Variable(arg.shape, complex=arg.is_complex()) for arg in args]
    own, versions = dict(zip(map(id, free), args, strict=True)), [free]
    if isinstance(node, cp.MulExpression | cp.kron | cp.conv | cp.convolve):
        # A product is linear in one factor at a time.
        held = [cp.Constant(values.raw(arg)) for arg in args]
        versions = [[*held[:i], free[i], *held[i + 1 :]] for i in (0, 1) if is_wanted(args[i])]
    if isinstance(node, cp.conv | cp.convolve):
        # It is commutative, and CVXPY's matrix for it takes the first factor to be the constant.
        versions = [sorted(each, key=lambda arg: not arg.is_constant()) for each in versions]
    pushed = (pair for each in versions for pair in adjoint(with_args(node, each), cp.Constant(w)))
    return [(own[id(variable)], dense(Values({})(weight))) for variable, weight in pushed]


def _summed(w: Array, shape: Shape) -> Array:
    """Return the adjoint of broadcasting from the shape."""
    w = np.asarray(w)
    if w.size == np.prod(shape):
        return w.reshape(shape)
    padded = (1,) * (w.ndim - len(shape)) + shape
    return np.reshape(w.sum(axis=tuple(k for k, size in enumerate(padded) if size == 1)), shape)
