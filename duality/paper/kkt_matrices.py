"""Write the KKT conditions of a CVXPY problem in matrix notation."""

from functools import cached_property

import cvxpy as cp

from duality.derive.adjoints import unbroadcast
from duality.derive.derivation import Derivation
from duality.derive.raw_dual import derive
from duality.derive.rules.conjugate import Pair
from duality.derive.variable_names import name_dual_variables
from duality.model import algebra as al
from duality.model.internals import DivExpression
from duality.model.names import atom_name
from duality.model.trees import literal
from duality.paper import primal
from duality.paper.exposition import Exposition
from duality.paper.printed_variables import PaperPusher
from duality.paper.steps import Steps
from duality.paper.writer import DisplayedFormulas
from duality.runtime.errors import UnsupportedError

_PRODUCTS = (cp.multiply, cp.MulExpression, cp.kron, cp.convolve, cp.conv)


class ConvexConditions(Exposition):
    """The conditions of a convex model, in which a nonsmooth atom has a subgradient."""

    @cached_property
    def derivation(self) -> Derivation:
        raw = derive(self._paper.model, self._pusher())
        name_dual_variables(raw, program := raw.program())
        return Derivation(raw, program)

    def _pusher(self) -> PaperPusher:
        return PaperPusher(self._paper.places)

    def conditions(self) -> DisplayedFormulas:
        """Return the Lagrangian, which shows where each multiplier belongs, and the conditions."""
        writer, raw = self._writer, self.derivation.raw
        parts = [each.parts for each in raw.multipliers]
        lagrangian = primal.lagrangian(writer, self._paper, raw.model.blocks, parts)
        return writer.lines([lagrangian], "Lagrangian") + Steps(writer, self.derivation).kkt()


class SmoothConditions(ConvexConditions):
    """The conditions with gradients, convex or not. An atom that has no rule is refused."""

    def _pusher(self) -> PaperPusher:
        return _ChainRule(self._paper.places)


class _ChainRule(PaperPusher):
    """Passes a weight through a nonlinear atom by its derivative, and not by its conjugate."""

    def _adjoint(self, node: cp.Expression, w: cp.Expression) -> list[Pair]:
        """A product counts as a linear atom, even where more than one factor varies."""
        varying = [not arg.is_constant() for arg in node.args]
        is_product = isinstance(node, _PRODUCTS) and all(varying)
        is_quotient = isinstance(node, DivExpression) and varying[1]
        return self._replace(node, w) if is_product or is_quotient else super()._adjoint(node, w)

    def _replace(self, atom: cp.Expression, w: cp.Expression) -> list[Pair]:
        pairs = _weights(atom, w) if not any(arg.is_complex() for arg in atom.args) else None
        if pairs is None:
            raise UnsupportedError(f"{atom_name(type(atom))} has no gradient in matrix notation")
        return [(z, al.tidy(weight)) for z, weight in pairs if not z.is_constant()]


def _times(w: cp.Expression, node: cp.Expression) -> cp.Expression:
    """Return the entrywise product, with the numbers in the weight in front."""
    factor, core = al.split(w)
    return al.scale(factor, node if core is None else cp.multiply(core, node))


def _weights(atom: cp.Expression, w: cp.Expression) -> list[Pair] | None:
    """Return the gradient of ⟨w, atom⟩ in each argument."""
    z, other = atom.args[0], atom.args[-1]
    if isinstance(atom, cp.multiply):
        return [(a, unbroadcast(_times(w, b), a.shape)) for a, b in ((z, other), (other, z))]
    if isinstance(atom, DivExpression):
        below = al.scale(-1, _times(w, z / cp.square(other)))
        return [(z, unbroadcast(w / other, z.shape)), (other, unbroadcast(below, other.shape))]
    if isinstance(atom, cp.MulExpression) and z.ndim == other.ndim == 1:
        return [(z, _times(w, other)), (other, _times(w, z))]
    if isinstance(atom, cp.MulExpression) and z.ndim == other.ndim == 2:
        return [(z, w @ other.T), (other, z.T @ w)]
    if isinstance(atom, cp.QuadForm) and other.is_constant() and other.is_symmetric():
        return [(z, al.scale(2, _times(w, other @ z)))]
    if isinstance(atom, cp.quad_over_lin) and atom.size == 1 and (below := literal(other)):
        return [(z, al.scale(2 / below, _times(w, z)))]
    if isinstance(atom, cp.Power) and atom.p_used == 2:
        return [(z, al.scale(2, _times(w, z)))]
    if isinstance(atom, cp.entr):
        return [(z, al.scale(-1, _times(w, cp.log(z) + 1)))]
    if isinstance(atom, cp.exp):
        return [(z, _times(w, atom))]
    return [(z, w / z)] if type(atom) is cp.log else None
