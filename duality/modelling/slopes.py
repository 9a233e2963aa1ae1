"""The slope of a convex problem's optimum in a parameter θ, from its Lagrangian.

Wherever θ enters, as a node f(θ, x), a probe s is added to that node and pinned by s = 0. The
pin's multiplier gives the weight W with which the Lagrangian feels the node, even under a kink, and

    ∂p*/∂θ = ∂/∂θ Σ ⟨W, f(θ, x*)⟩

If the problem is infeasible, a Farkas ray takes the multipliers' place.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from duality.convex.outcome import Outcome
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.copying import INLINED, Copier
from duality.model.counterpart import Counterpart
from duality.model.domains import hermitian_part
from duality.model.internals import (
    coefficients,
    nonneg_wrap,
    nonpos_wrap,
    with_args,
)
from duality.model.problem import Model
from duality.model.trees import Substitution, is_linear_atom, is_matrix_form
from duality.model.values import Point, Values, dense, is_finite
from duality.optimality.points import DualPoint

#: The relative step of a central difference, about the cube root of rounding.
_STEP = 6e-6


@dataclass(frozen=True, eq=False)
class Probe:
    """A `node` of the user's that holds a parameter, the copies of its `args`, and its `pin`."""

    node: cp.Expression
    args: list[cp.Expression]
    pin: cp.Constraint

    def holds(self, parameter: cp.Parameter) -> bool:
        """Whether the parameter enters here, and not only in a varying argument further down."""
        fixed = self.at(lambda arg: np.zeros(arg.shape))
        return any(each is parameter for each in fixed.parameters())

    def at(self, values: Callable[[cp.Expression], Array]) -> cp.Expression:
        """The node as a function of the parameters alone."""
        if self.node.is_constant():
            return self.node
        pairs = zip(self.node.args, self.args, strict=True)
        args = [own if own.is_constant() else cp.Constant(values(copy)) for own, copy in pairs]
        if isinstance(self.node, cp.QuadForm):
            return al.real(al.conj(al.flat(args[0])) @ args[1] @ al.flat(args[0]))
        return with_args(self.node, args)


class Prober(Copier):
    """Copies a problem at these values of its parameters, with a probe wherever one enters."""

    def __init__(self, given: Point, convex: bool) -> None:
        super().__init__(freeze=True, convex=convex, given=given)
        self.probes: list[Probe] = []

    def _copy(self, node: cp.Expression) -> cp.Expression:
        if isinstance(node, (cp.Variable, Counterpart, *INLINED)) or not node.parameters():
            return super()._copy(node)
        if node.is_constant():
            return self._probed(node, super()._copy(cp.Constant(value_at(self._given, node))), [])
        if not _has_coefficient(node):
            return super()._copy(node)
        args = [cp.Constant(value_at(self._given, a)) if a.is_constant() else a for a in node.args]
        if isinstance(node, cp.huber):
            frozen = cp.huber(args[0], float(dense(value_at(self._given, node.M))))
        else:
            frozen = with_args(node, args)
        return self._probed(node, super()._copy(frozen), [*map(self, args)])

    def _probed(
        self, node: cp.Expression, copy: cp.Expression, args: list[cp.Expression]
    ) -> cp.Expression:
        s = cp.Variable(node.shape, complex=node.is_complex())
        self.probes.append(Probe(node, args, s == 0))
        self.implied.append((node, "probe", self.probes[-1].pin))
        is_infinite = isinstance(copy, cp.Constant) and not is_finite(copy.value)
        if (copy.is_nonneg() or copy.is_nonpos()) and not is_infinite:
            return nonneg_wrap(copy + s) if copy.is_nonneg() else nonpos_wrap(copy + s)
        return copy + s


def _has_coefficient(atom: cp.Expression) -> bool:
    """Whether a parameter stands where the DCP rules allow no variable, as in a product."""
    if isinstance(atom, cp.huber | cp.Power):
        return bool((atom.M if isinstance(atom, cp.huber) else atom.p).parameters())
    loose = [arg.is_constant() and bool(arg.parameters()) for arg in atom.args]
    if not any(loose):
        return False
    pairs = zip(atom.args, loose, strict=True)
    args = [cp.Variable(arg.shape) if is_loose else arg for arg, is_loose in pairs]
    freed = with_args(atom, args)
    is_product = isinstance(atom, cp.QuadForm | cp.dotsort | cp.kron | cp.convolve | cp.conv)
    if is_product or is_linear_atom(atom):
        return is_product or not freed.is_atom_affine()
    return (freed.is_atom_convex(), freed.is_atom_concave()) != (
        atom.is_atom_convex(),
        atom.is_atom_concave(),
    )


def value_at(given: Point, node: cp.Expression) -> Any:
    """The value of an expression without variables, at these values of its parameters."""
    return Values({}).raw(Copier(freeze=True, convex=False, given=given)(node))


def weighed(probes: list[Probe], outcome: Outcome) -> list[tuple[Array, cp.Expression]]:
    """Each W and f(θ, x*), from a verified pair; or from a ray, which is scaled to the value 1."""
    if outcome.pair is not None:
        dual, values, unit = outcome.pair.dual, outcome.pair.primal.values, 1.0
    else:
        assert outcome.ray is not None
        dual, values, unit = outcome.ray, Values({}), outcome.ray.value
    pins = _multipliers(dual.raw.model, dual)
    return [(-pins[id(probe.pin)] / unit, probe.at(values)) for probe in probes]


def _multipliers(model: Model, dual: DualPoint) -> dict[int, Array]:
    return {id(s.written): s.extract(dual.multipliers(i)[0]) for i, s in model.sources}


def gradient_of(w: Array, node: cp.Expression, parameter: cp.Parameter, given: Point) -> Array:
    """The gradient of Re⟨w, node⟩ in a parameter: exact if that is affine, else by differences."""
    variable = cp.Variable(parameter.shape)
    others = [(p, cp.Constant(given[p.id])) for p in node.parameters() if p is not parameter]
    freed = Substitution([(parameter, variable), *others])(node)
    is_plain = parameter.is_real() and not freed.parameters() and is_matrix_form(freed)
    if is_plain and freed.is_affine():
        flat = coefficients([freed], [variable])[0].T @ np.ravel(w, order="F")
        return np.reshape(flat, parameter.shape, order="F")
    return differences(
        lambda at: float(np.vdot(w, dense(value_at({**given, parameter.id: at}, node))).real),
        dense(given[parameter.id]),
    )


def differences(function: Callable[[Array], float], at: Array) -> Array:
    """A function's gradient by central differences. For complex entries it is ∂/∂Re + i ∂/∂Im."""
    gradient = np.zeros(at.shape, np.result_type(at, float))
    for place in np.ndindex(at.shape):
        for way in (1, 1j) if np.iscomplexobj(at) else (1,):
            step, move = _STEP * (abs(at[place]) or 1.0), np.zeros_like(gradient)
            move[place] = way * step
            gradient[place] += way * (function(at + move) - function(at - move)) / (2 * step)
    return gradient


def in_space(parameter: cp.Parameter, gradient: Array) -> Array:
    """The gradient, Hermitian if the parameter is declared so."""
    is_hermitian = parameter.ndim == 2 and parameter.is_hermitian()
    return np.asarray((hermitian_part(gradient) if is_hermitian else gradient) + 0.0)
