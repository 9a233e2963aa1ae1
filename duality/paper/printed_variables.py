"""Choose the dual variables of the printed derivation to suit a reader and not a solver.

`derive.push.Pusher` derives the dual by passing a *weight*, a node's coefficient in the Lagrangian,
down each expression tree. The subclass here gives dual variables the subscripts of their loop (a
*place*), splits the multiplier of a block matrix into blocks, makes variables symmetric where it
can, and keeps conjugates in closed form. A *slope* is the dual variable in a conjugate: the u of
f(z) = sup uᵀz − f*(u).
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import cvxpy as cp
import numpy as np

from duality.derive.adjoints import unbroadcast
from duality.derive.multipliers import Multiplier
from duality.derive.push import Pusher
from duality.derive.rules.closed_forms import epigraph_of
from duality.derive.rules.conjugate import Conjugate, Pair, compact, hermitian_like
from duality.derive.stationarity import Equation, Picks, by_slice
from duality.derive.variable_groups import Member, enrol
from duality.model import algebra as al
from duality.model.atom_domains import hermitian_part
from duality.model.internals import (
    Elementwise,
    Equality,
    Hstack,
    Inequality,
    Vstack,
    given_name,
)
from duality.model.spaces import is_plain, project
from duality.model.symmetry import conjugate_transpose, is_hermitian
from duality.model.trees import Substitution, nodes, variables_in
from duality.model.values import Values
from duality.paper import joint_quadratics
from duality.paper.formula.alignment import FAMILY
from duality.paper.indexed_data import Family
from duality.paper.operators import Embedding, LinearMap, PartialTrace, Subsystem

#: The atoms with f(Zᵀ) = f(Z) or f(Zᵀ) = f(Z)ᵀ.
_SYMMETRIC = (
    *(Elementwise, cp.norm1, cp.norm_inf, cp.Pnorm, cp.normNuc, cp.sigma_max, cp.quad_over_lin),
    *(cp.max, cp.min),
)
#: An unusual seed, so that a random test point does not repeat the user's seeded data.
_SEED = 0x9E3779B97F4A7C15
Grid = list[list[cp.Expression]]


class PaperPusher(Pusher):
    """Derives the printed dual. `places` maps the id of a constraint or atom to its subscripts."""

    def __init__(self, places: Mapping[int, Member]) -> None:
        super().__init__()
        self._members = places
        self._grids: dict[int, Grid] = {}
        self._pools = joint_quadratics.Pools(())

    def run(self) -> None:
        self._pools = joint_quadratics.Pools(nodes(*self._roots))
        super().run()

    def _multiplier(self, constraint: cp.Constraint) -> Multiplier:
        place = self._members.get(id(constraint))
        if isinstance(constraint, cp.PSD) and (sizes := _block_sizes(constraint.expr)):
            matrix = self._block_multiplier(sizes, constraint.expr, place or Member(Family()))
            return Multiplier((matrix,), matrix >> 0)
        multiplier = super()._multiplier(constraint)
        is_entrywise = isinstance(constraint, Equality | Inequality)
        if is_entrywise and _is_hermitian_everywhere(constraint.expr):
            matrix = hermitian_like(constraint.expr)
            multiplier = Multiplier((matrix,), None if multiplier.cone is None else matrix >= 0)
        _assign_labels(multiplier.parts, place)
        return multiplier

    def _block_multiplier(
        self, sizes: Sequence[int], z: cp.Expression, place: Member
    ) -> cp.Expression:
        """Return a Hermitian matrix with a variable for each block on and above its diagonal."""
        grid: Grid = []
        for i, height in enumerate(sizes):
            grid.append([conjugate_transpose(row[i]) for row in grid])
            for j, width in enumerate(sizes[i:], i):
                kind = "hermitian" if z.is_complex() else "symmetric"
                space = {kind: height > 1} if i == j else {"complex": z.is_complex()}
                block = cp.Variable((height, width), **space)
                grid[i].append(enrol(block, place._replace(block=f"{i + 1}{j + 1}")))
        matrix = cp.bmat(grid)
        self._grids[id(matrix)] = grid
        return matrix

    def _adjoint(self, node: cp.Expression, w: cp.Expression) -> list[Pair]:
        factor, core = al.split(w) if isinstance(node, Vstack | LinearMap | cp.kron) else (1, w)
        core = al.fit(al.number(1.0) if core is None else core, w.shape)
        grid = self._grids.get(id(core))
        if grid and _block_sizes(node) == [row[0].shape[0] for row in grid]:
            cells = (cell for row in node.args for cell in row.args)
            weights = (al.scale(factor, block) for row in grid for block in row)
            return list(zip(cells, weights, strict=True))
        if isinstance(node, LinearMap):
            return [(node.args[0], al.scale(factor, node.adjoint(core)))]
        if isinstance(node, cp.kron) and all(a.shape == a.shape[:1] * 2 for a in node.args):
            z, weight = _kron_adjoint(node, core)
            return [(z, al.scale(factor, weight))]
        return super()._adjoint(node, w)

    def _by_slice(
        self, variable: cp.Variable, whole: cp.Expression, picks: Picks
    ) -> list[Equation]:
        """Split stationarity by slices if that helps. A lone entry reads better as a term βe₀."""
        picked = sum(places.size for _, (places, _) in picks)
        is_most = 2 * picked > variable.size and (len(picks) == 1 or picked >= variable.size)
        is_worth_it = al.is_zero(whole) or len(picks) >= FAMILY or is_most
        is_cheap = len(al.terms(whole)) <= 4 * FAMILY
        return by_slice(variable, whole, picks) if is_worth_it and is_cheap else []

    def _scatter(self, node: cp.Expression, picks: Picks) -> cp.Expression:
        placed = []
        for _, (places, w) in picks:
            for factor, core in al.terms(w):
                core = al.fit(al.number(1.0) if core is None else core, w.shape)
                placed.append((factor, Embedding(core, node.shape, places)))
        return al.combine(placed, node.shape)

    def _replace(self, atom: cp.Expression, w: cp.Expression) -> list[Pair]:
        pool = self._pools.gather(atom, w)
        if pool is None:
            return super()._replace(atom, w)
        if not pool:
            return []
        term = joint_quadratics.pooled(pool)
        place = self._members.get(id(atom)) if len(pool) == 1 else None
        _assign_labels([slope for _, slope in term.conjugate.slopes], place)
        self.terms.append(term)
        return list(term.conjugate.slopes)

    def _conjugate(self, atom: cp.Expression, w: cp.Expression) -> Conjugate | None:
        place = self._members.get(id(atom))
        if isinstance(atom, cp.maximum | cp.minimum) and len(atom.args) >= FAMILY:
            return _maximum_conjugate(atom, w, place or Member(Family()))
        conjugate = super()._conjugate(atom, w)
        if conjugate is None:
            return None
        conjugate = _symmetrized(_restore_closed_forms(conjugate), atom, w)
        slopes = (slope for _, slope in conjugate.slopes)
        sides = (arg for each in conjugate.constraints for arg in each.args)
        # The weight's variables are older than the rule's own.
        newest = max((v.id for v in variables_in(w)), default=0)
        _assign_labels([v for v in variables_in(*slopes, *sides) if v.id > newest], place)
        return conjugate


def _assign_labels(variables: Sequence[cp.Variable], place: Member | None) -> None:
    for k, variable in enumerate(variables):
        enrol(variable, place and place._replace(family=(place.family, k)))


def _block_sizes(node: cp.Expression) -> list[int]:
    """Return the orders of the diagonal blocks, if a term is a block matrix with square ones."""
    for _, core in al.terms(node):
        if isinstance(core, Vstack) and all(isinstance(row, Hstack) for row in core.args):
            sizes = [row.shape[0] for row in core.args if row.ndim == 2]
            fits = (row.ndim == 2 and [c.shape[1] for c in row.args] == sizes for row in core.args)
            if all(fits) and 1 < len(sizes) < 10:
                return sizes
    return []


def _kron_adjoint(node: cp.Expression, w: cp.Expression) -> Pair:
    """Return Z and the adjoint at W: tr₁((Aᴴ ⊗ I)W) for A ⊗ Z, and tr₂((I ⊗ Aᴴ)W) for Z ⊗ A."""
    is_first = node.args[0].is_constant()
    data, z = node.args if is_first else node.args[::-1]
    order, rest = data.shape[0], z.shape[0]
    part = Subsystem(1, order, rest) if is_first else Subsystem(rest, order, 1)
    factors = conjugate_transpose(data), cp.Constant(np.eye(rest))
    return z, PartialTrace.of(cp.kron(*(factors if is_first else factors[::-1])) @ w, part)


def _maximum_conjugate(atom: cp.Expression, w: cp.Expression, place: Member) -> Conjugate:
    """Return w max(z₁, …, zₖ) = sup Σ uⱼzⱼ over u ≥ 0 and Σuⱼ = w, eliminating no uⱼ."""
    shares = [cp.Variable(atom.shape, name="alpha") for _ in atom.args]
    for k, share in enumerate(shares):
        enrol(share, Member((place.family, "shares"), (*place.labels, k)))
    sign = 1 if isinstance(atom, cp.maximum) else -1
    pairs = zip(atom.args, shares, strict=True)
    slopes = [(z, unbroadcast(al.scale(sign, share), z.shape)) for z, share in pairs]
    return Conjugate(slopes, constraints=[al.add(*shares) == compact(w), *(u >= 0 for u in shares)])


def _substituted(conjugate: Conjugate, pairs: Sequence[Pair]) -> Conjugate:
    substitute = Substitution(pairs, al.rebuild)
    return Conjugate(
        [(z, substitute(slope)) for z, slope in conjugate.slopes],
        substitute(conjugate.penalty),
        [substitute.constraint(each) for each in conjugate.constraints],
        [(z, substitute(value)) for z, value in conjugate.arguments],
        [(substitute(u), value) for u, value in conjugate.tangents],
    )


def _restore_closed_forms(conjugate: Conjugate) -> Conjugate:
    """Replace each epigraph that the atom's rule modelled with cones by its closed form."""
    marks: dict[Hashable, object] = {}
    in_slopes = {v.id for v in variables_in(*(slope for _, slope in conjugate.slopes))}
    constraints, values = [], []
    for each in conjugate.constraints:
        if (mark := epigraph_of(each)) is None:
            constraints.append(each)
        elif id(mark) not in marks:
            marks[id(mark)] = mark
            constraints += mark.domain
            if mark.variable.id in in_slopes:
                constraints.append(mark.value <= mark.variable)
            else:
                values.append((mark.variable, mark.value))
    return _substituted(replace(conjugate, constraints=constraints), values) if marks else conjugate


def _symmetrized(conjugate: Conjugate, atom: cp.Expression, w: cp.Expression) -> Conjugate:
    """Make the slope Hermitian, where symmetry shows that a Hermitian one attains the supremum."""
    z, slope = conjugate.slopes[0]
    _, u = al.split(slope)
    is_free = isinstance(u, cp.Variable) and u.ndim == 2 and is_plain(u)
    if not is_free or not isinstance(atom, _SYMMETRIC) or getattr(atom, "axis", None) is not None:
        return conjugate
    others = [w, *(each for each, _ in conjugate.slopes[1:])]
    others += [arg for arg in atom.args if arg.is_constant()]
    if not all(al.uniform(each) is not None or is_hermitian(each) for each in others):
        return conjugate
    if u is None or not _is_hermitian_everywhere(z):
        return conjugate
    return _substituted(conjugate, [(u, hermitian_like(u, given_name(u)))])


def _is_hermitian_everywhere(node: cp.Expression) -> bool:
    """Test whether a matrix is always Hermitian. An affine one is tested at a random point."""
    if node.size <= 1 or node.shape != node.shape[:1] * 2:
        return False
    if is_hermitian(node) or not node.is_affine():
        return is_hermitian(node)
    rng, point = np.random.default_rng(_SEED), {}
    for leaf in nodes(node):
        if isinstance(leaf, cp.Variable | cp.Parameter):
            value = rng.uniform(1, 2, leaf.shape) + 1j * rng.uniform(1, 2, leaf.shape)
            is_declared = leaf.ndim == 2 and leaf.is_hermitian()
            point[leaf.id] = project(leaf, hermitian_part(value) if is_declared else value)
    value = Values(point)(node)
    return bool(np.allclose(value, value.conj().T, rtol=1e-12, atol=0))
