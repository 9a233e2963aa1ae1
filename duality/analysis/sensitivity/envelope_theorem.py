"""The slope of a convex problem's optimum in a parameter θ, by the envelope theorem.

Wherever θ enters, as a node f(θ, x), a new variable s is added to that node, with the constraint s
= 0. We call s a *probe*, and that constraint its *pin*. The pin's multiplier is the weight W of the
node in the Lagrangian, even under a kink, and

    ∂p*/∂θ = ∂/∂θ Σ ⟨W, f(θ, x*)⟩

If the problem is infeasible, a Farkas ray takes the multipliers' place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from duality.analysis.sensitivity.refined_optimum import Optimum
from duality.conic.budget import Budget
from duality.derive.derivation import derive_dual
from duality.derive.derivatives import ParameterValues, Term
from duality.judge.verdict import Verdict
from duality.model.arrays import Array
from duality.model.build import build_with
from duality.model.counterpart import Counterpart
from duality.model.internals import nonneg_wrap, nonpos_wrap, with_args
from duality.model.private_copy import INLINED, Copier
from duality.model.standard_form import Model
from duality.model.trees import Substitution, is_linear_atom, nodes
from duality.model.values import Point, Values, dense, is_finite
from duality.runtime.errors import DualityError, UnsupportedError
from duality.search.integer.integer_problem import with_integers_fixed
from duality.search.integer.integrality import fix_integers, round_integers
from duality.search.primal_dual.main_loop import Search
from duality.search.primal_dual.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Probe:
    """A `node` of the user's that holds a parameter, the copies of its `args`, and its `pin`."""

    node: cp.Expression
    args: list[cp.Expression]
    pin: cp.Constraint

    def holds(self, parameter: cp.Parameter) -> bool:
        """Whether the parameter enters here, and not only in a varying argument further down."""
        fixed = self.at(lambda copy: np.zeros(copy.shape))
        return any(each is parameter for each in fixed.parameters())

    def at(self, values: Callable[[cp.Expression], Array]) -> cp.Expression:
        """Return the node as a function of the parameters alone."""
        if self.node.is_constant():
            return self.node
        pairs = zip(self.node.args, self.args, strict=True)
        args = [own if own.is_constant() else cp.Constant(values(copy)) for own, copy in pairs]
        return with_args(self.node, args)


class Prober(Copier):
    """Copies a problem at these values of its parameters, with a probe wherever one enters."""

    def __init__(self, given: Point, convex: bool) -> None:
        super().__init__(freeze=True, convex=convex, given=given)
        self.probes: list[Probe] = []

    def visit(self, node: cp.Expression) -> cp.Expression:
        if isinstance(node, (cp.Variable, Counterpart, *INLINED)) or not node.parameters():
            return super().visit(node)
        if node.is_constant():
            return self._probed(node, super().visit(cp.Constant(value_at(self._given, node))), [])
        if not _has_coefficient(node):
            return super().visit(node)
        args = [cp.Constant(value_at(self._given, a)) if a.is_constant() else a for a in node.args]
        if isinstance(node, cp.huber):
            frozen = cp.huber(args[0], float(dense(value_at(self._given, node.M))))
        else:
            frozen = with_args(node, args)
        return self._probed(node, super().visit(frozen), [*map(self, args)])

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
    """Return whether a parameter stands where the DCP rules allow no variable, as in a product."""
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
    """Return the value of an expression without variables, at these values of its parameters."""
    with np.errstate(all="ignore"):
        return ParameterValues(given).raw(node)


def enters_linearly(
    probes: Sequence[Probe], parameter: cp.Parameter, others: Sequence[cp.Parameter] = ()
) -> bool:
    """Return whether each node is data that is jointly affine in the parameter and the others."""
    free = Substitution((each, cp.Variable(each.shape)) for each in (parameter, *others))
    own = [probe.node for probe in probes]
    # An exponent is no argument of its atom, so it stays a parameter when they are freed.
    is_exponent = any(each is parameter for node in own for each in free(node).parameters())
    return not is_exponent and all(n.is_constant() and free(n).is_affine() for n in own)


def on_pins(probes: Sequence[Probe], model: Model, arrays: Sequence[Array]) -> list[Array]:
    """Pick each pin's entries out of arrays that are shaped like the model's constraints."""
    places = {id(source.written): (i, source) for i, source in model.sources}
    return [source.extract(arrays[i]) for i, source in (places[id(p.pin)] for p in probes)]


def weighted_nodes(
    probes: Sequence[Probe], model: Model, point: Point, multipliers: Sequence[Array]
) -> list[Term]:
    """Return each W and f(θ, x), from a point and the multipliers of the model's constraints."""
    pins, values = on_pins(probes, model, multipliers), Values(point)
    return [(-pin, probe.at(values)) for pin, probe in zip(pins, probes, strict=True)]


class Tracer(Copier):
    """Copies a smooth problem for differentiation, with its parameters left in place.

    Quadratic forms and powers stay as they were written, since the copy is never solved.
    """

    def __init__(self) -> None:
        super().__init__(freeze=False, convex=False)

    def visit(self, node: cp.Expression) -> cp.Expression:
        if isinstance(node, cp.QuadForm):
            return with_args(node, [*map(self, node.args)])
        return super().visit(node)


class Probed:
    """A convex problem that was solved with its probes.

    `integers` has values for any integer variables, by the ids of the user's variables.
    """

    def __init__(
        self, problem: cp.Problem, given: Point, tol: float, integers: Point | None = None
    ) -> None:
        prober, budget = Prober(given, convex=integers is None), Budget.start(None, tol)
        model = build_with(problem, prober)
        self._probes, self._tol = prober.probes, tol
        if integers is None:
            self.outcome: Outcome = Search(derive_dual(model), budget).run()
            return
        point = round_integers(model, {twin.id: integers[own.id] for own, twin in model.originals})
        self.outcome = with_integers_fixed(model, point, budget)

        def held(node: cp.Expression) -> cp.Expression:
            return fix_integers(replace(model, objective=node, blocks=()), point).objective

        self._probes = [replace(each, args=[*map(held, each.args)]) for each in self._probes]

    def probes(self, parameter: cp.Parameter) -> list[Probe]:
        """Return the probes at which the parameter enters."""
        return [each for each in self._probes if each.holds(parameter)]

    @cached_property
    def optimum(self) -> Optimum:
        if self.outcome.verdict is not Verdict.VERIFIED:
            raise DualityError(
                "no multipliers were found that pass the checks, so no slope is known"
            )
        return Optimum(self.outcome, Budget.start(None, self._tol))

    def terms(self, parameter: cp.Parameter) -> list[Term]:
        """The terms of the Lagrangian that hold the parameter; or of a ray, whose value is 1."""
        probes, ray, model = self.probes(parameter), self.outcome.ray, self.outcome.pool.raw.model
        if self.outcome.verdict is not Verdict.INFEASIBLE or ray is None:
            multipliers = [model.sense * each for each in self.optimum.multipliers]
            return weighted_nodes(probes, model, self.optimum.point, multipliers)
        if not all(each.node.is_constant() for each in probes):
            raise UnsupportedError(
                f"the problem is infeasible, and {parameter.name()} is a coefficient in it; a ray "
                "gives a slope only in right sides"
            )
        weights = [ray.multipliers(i)[0] / ray.value for i in range(len(ray.raw.model.blocks))]
        return weighted_nodes(probes, ray.raw.model, {}, weights)


def require_probed(problem: cp.Problem, parameter: cp.Parameter) -> None:
    """Refuse a parameter that CVXPY also reads as a plain number, where no probe can reach it."""
    cones = (c for c in problem.constraints if isinstance(c, cp.PowCone3D | cp.PowConeND))
    roots = [problem.objective.expr, *(arg for c in problem.constraints for arg in c.args)]
    hidden = [(cone.alpha, "the exponent of a power cone") for cone in cones]
    hidden += [(n.f, "a perspective") for n in nodes(*roots) if isinstance(n, cp.perspective)]
    for node, place in hidden:
        if any(each is parameter for each in node.parameters()):
            raise UnsupportedError(f"no exact derivative is known for a parameter in {place}")
