"""Pushing weights down expression trees, until only constants and variables are left.

`add(e, w)` accounts for the term Re⟨w, e⟩ of the Lagrangian, and w is called the weight on e. A
linear atom passes its weight to its arguments through its adjoint. A nonlinear atom is replaced by
the supremum that defines its Fenchel conjugate, and passes on that supremum's slopes. What reaches
a variable is its stationarity equation, and what reaches a constant joins the dual objective.

Each node is visited once, after all the atoms that use it, so an atom that appears in many places
gets one conjugate variable.
"""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

from duality.derive.adjoints import PICKS, Piece, adjoint, places, scatter
from duality.derive.multipliers import Multiplier, multiplier_of
from duality.derive.rules import RULES
from duality.derive.rules.conjugate import Conjugate, Pair, hermitian_like, like
from duality.derive.stationarity import Equation, Picks, by_slice
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.internals import (
    Equality,
    Inequality,
    Shape,
    conic_form,
    given_name,
    has_conic_form,
    real_form,
    with_args,
)
from duality.model.private_copy import Copier
from duality.model.safe_spelling import Respelling
from duality.model.symmetry import is_hermitian
from duality.model.trees import is_linear_atom, nodes, sides, unwrapped
from duality.runtime.errors import UnsupportedError


@dataclass(frozen=True, eq=False)
class AtomTerm:
    """One nonlinear atom of the Lagrangian: ⟨weight, atom⟩, and the supremum that replaced it."""

    atom: cp.Expression
    weight: cp.Expression
    conjugate: Conjugate
    is_fallback: bool


class Pusher:
    """The Lagrangian, taken apart into a constant, atoms' terms and stationarity equations.

    Its choices suit a solver. `paper.printed_variables` overrides them to suit a reader.
    """

    def __init__(self, split: bool = True) -> None:
        """`split` lets a variable that is used in disjoint slices have an equation for each."""
        self._split = split
        self._numberings: dict[Shape, Array] = {}
        self._roots: list[cp.Expression] = []
        self._weights: dict[int, list[cp.Expression]] = {}
        self._pieces: dict[int, list[tuple[cp.Expression, Piece]]] = {}
        self._queued: set[int] = set()
        self.constant: list[cp.Expression] = []
        self.terms: list[AtomTerm] = []
        self.equations: list[Equation] = []

    def add(self, node: cp.Expression, w: cp.Expression) -> None:
        """Add the term Re⟨w, node⟩."""
        self._roots.append(node)
        self._add_weight(node, w)

    def add_constraint(self, constraint: cp.Constraint) -> Multiplier:
        """Add a constraint's term, and return its fresh multiplier."""
        multiplier = self._multiplier(constraint)
        sign = 1 if isinstance(constraint, Inequality | Equality) else -1
        for side, part in zip(sides(constraint), multiplier.parts, strict=True):
            self.add(side, al.scale(sign, part))
        return multiplier

    def _multiplier(self, constraint: cp.Constraint) -> Multiplier:
        return multiplier_of(constraint)

    def run(self) -> None:
        """Push all the weights down, which fills `constant`, `terms` and `equations`."""
        order = nodes(*self._roots)
        self._queued = set(map(id, order))
        for node in reversed(order):
            self._visit(node)
        assert not self._weights and not self._pieces, "a weight reached a node after its visit"
        self.constant.reverse()
        self.terms.reverse()
        self.equations.reverse()

    def _add_weight(self, node: cp.Expression, w: cp.Expression) -> None:
        if not node.size:
            return
        w = w if node.is_complex() else al.real(w)
        if node.is_constant():
            self.constant.append(al.inner(node, w))
        elif self._queued and id(node) not in self._queued:
            # A rule made this node. It is linear, and its arguments are still to be visited.
            self._push(node, w)
        else:
            self._weights.setdefault(id(node), []).append(w)

    def _visit(self, node: cp.Expression) -> None:
        weights = self._weights.pop(id(node), [])[::-1]
        picks = self._pieces.pop(id(node), [])[::-1]
        if isinstance(node, cp.Variable):
            self.equations += self._equations(node, weights, picks)[::-1]
            return
        if picks:
            weights.append(self._scatter(node, picks))
        if weights:
            self._push(node, al.add(*weights))

    def _equations(
        self, variable: cp.Variable, weights: list[cp.Expression], picks: Picks
    ) -> list[Equation]:
        """Return a variable's equations, from the weights on it and on the atoms that index it."""
        whole = al.add(al.number(0.0, variable.shape), *weights)
        if picks and (slices := self._by_slice(variable, whole, picks)):
            return slices
        whole = al.add(whole, self._scatter(variable, picks)) if picks else whole
        return [Equation(variable, variable, whole)]

    def _by_slice(
        self, variable: cp.Variable, whole: cp.Expression, picks: Picks
    ) -> list[Equation]:
        return by_slice(variable, whole, picks) if self._split else []

    def _scatter(self, node: cp.Expression, picks: Picks) -> cp.Expression:
        name = given_name(node) if isinstance(node, cp.Variable) else None
        return scatter([piece for _, piece in picks], node.shape, name)

    def _adjoint(self, node: cp.Expression, w: cp.Expression) -> list[Pair]:
        return adjoint(node, w)

    def _conjugate(self, atom: cp.Expression, w: cp.Expression) -> Conjugate | None:
        rule = RULES.get(type(atom))
        return rule(atom, w if atom.is_atom_convex() else al.scale(-1, w)) if rule else None

    def _push(self, node: cp.Expression, w: cp.Expression) -> None:
        if isinstance(node, PICKS):
            arg = unwrapped(node.args[0])
            picked = np.reshape(node.numeric([self._places(arg.shape)]), node.shape).astype(int)
            self._pieces.setdefault(id(arg), []).append((node, (picked, w)))
            return
        pushed = self._adjoint(node, w) if is_linear_atom(node) else self._replace(node, w)
        for arg, weight in reversed(pushed):
            self._add_weight(arg, weight)

    def _places(self, shape: Shape) -> Array:
        if shape not in self._numberings:
            self._numberings[shape] = places(shape)
        return self._numberings[shape]

    def _replace(self, atom: cp.Expression, w: cp.Expression) -> list[Pair]:
        conjugate = self._conjugate(atom, w)
        is_fallback = conjugate is None
        conjugate = _with_sign_constraints(conjugate or _conjugate_from_cones(atom, w))
        self.terms.append(AtomTerm(atom, w, conjugate, is_fallback))
        return list(conjugate.slopes)


def _with_sign_constraints(conjugate: Conjugate) -> Conjugate:
    """Constrain the slope on a convex argument to be nonnegative, as the next atom's weight.

    That loses nothing: the DCP rules have shown that the atom increases in that argument.
    """
    known = {al.key(each.expr) for each in conjugate.constraints if isinstance(each, Inequality)}
    signs = []
    for z, slope in conjugate.slopes:
        if not z.is_affine():
            excess = al.scale(-1 if z.is_convex() else 1, al.real(slope))
            if al.key(excess) not in known:
                signs.append(excess <= 0)
    return replace(conjugate, constraints=[*signs, *conjugate.constraints]) if signs else conjugate


def _conjugate_from_cones(atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """Return the conjugate of any atom, as the dual of CVXPY's conic form of that one atom."""
    if not has_conic_form(type(atom)):
        raise UnsupportedError(f"the atom {type(atom).__name__} has no conic form, so no dual")
    stand_ins = [arg if arg.is_constant() else _stand_in(arg) for arg in atom.args]
    inner = Pusher(split=False)
    if any(arg.is_complex() for arg in atom.args):
        whole = with_args(atom, stand_ins)
        respelled = Respelling()(whole)
        inner.add(real_form(whole) if respelled is whole else respelled, w)
        multipliers = []
    else:
        expression, constraints = conic_form(atom, stand_ins)
        copy = Copier(freeze=False, keep=[each for each in stand_ins if not each.is_constant()])
        inner.add(al.reshape(copy(expression), atom.shape), w)
        constraints = [copy.constraint(each) for each in constraints]
        constraints += [constraint for _, _, constraint in copy.implied]
        multipliers = [inner.add_constraint(each) for each in constraints]
    inner.run()
    args = {id(stand_in): arg for stand_in, arg in zip(stand_ins, atom.args, strict=True)}
    conditions = [multiplier.cone for multiplier in multipliers if multiplier.cone is not None]
    conditions += [each for term in inner.terms for each in term.conjugate.constraints]
    slopes = []
    for equation in inner.equations:
        if id(equation.variable) in args:
            slopes.append((args[id(equation.variable)], equation.weight))
        else:
            conditions.append(equation.residual == 0)
    penalties = [term.conjugate.penalty for term in inner.terms]
    penalty = al.add(al.number(0.0), *penalties, *(al.scale(-1, each) for each in inner.constant))
    return Conjugate(slopes, penalty, conditions)


def _stand_in(arg: cp.Expression) -> cp.Variable:
    return hermitian_like(arg) if arg.ndim == 2 and is_hermitian(arg) else like(arg)
