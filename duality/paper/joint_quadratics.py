"""Dualize the quadratic forms of one vector together, using Σ wᵢ zᵀPᵢz = zᵀ(Σ wᵢPᵢ)z.

That gives the dual of a convex QCQP as −¼ q(λ)ᵀP(λ)⁻¹q(λ) + r(λ).

The *weight* wᵢ of a form is its coefficient in the Lagrangian, such as a multiplier.
"""

from collections.abc import Hashable, Iterable, Sequence

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.derive.push import AtomTerm
from duality.derive.rules.closed_forms import PseudoInverseForm
from duality.derive.rules.conjugate import Conjugate, Pair, is_data
from duality.model import algebra as al
from duality.model.quadratic_forms import Gram
from duality.model.trees import literal, structure, unwrapped


class Pools:
    """Groups quadratic atoms by their vector. Only a group with a `quad_form` makes a pool."""

    def __init__(self, nodes: Iterable[cp.Expression]) -> None:
        groups: dict[Hashable, list[cp.Expression]] = {}
        for atom in filter(_is_form, nodes):
            groups.setdefault(structure(unwrapped(atom.args[0])), []).append(atom)
        self._pools: dict[int, tuple[int, list[Pair]]] = {}
        for atoms in groups.values():
            if any(isinstance(atom, cp.QuadForm) for atom in atoms):
                self._pools |= dict.fromkeys(map(id, atoms), (len(atoms), []))

    def gather(self, atom: cp.Expression, w: cp.Expression) -> list[Pair] | None:
        """Record an atom's weight. Return its pool's (atom, weight) pairs once all have arrived.

        The list is empty until then. None means that the atom should be dualized by its own rule.
        """
        count, pairs = self._pools.get(id(atom), (0, []))
        if not count or (count == 1 and is_data(w)):
            return None
        pairs.append((atom, w))
        return pairs[::-1] if len(pairs) == count else []


def _is_form(node: cp.Expression) -> bool:
    if isinstance(node, cp.quad_over_lin):
        is_form = bool(literal(node.args[1])) and not node.shape
    else:
        is_form = isinstance(node, cp.QuadForm) and isinstance(node.args[1], Gram)
    return (
        is_form and node.args[0].ndim == 1 and node.args[0].is_affine() and not node.is_constant()
    )


def _matrix(atom: cp.Expression) -> cp.Expression:
    if isinstance(atom, cp.QuadForm):
        return atom.args[1].matrix
    identity = cp.Constant(sp.eye_array(atom.args[0].size, format="csc"))
    return al.divide(identity, al.fit(atom.args[1], ()))


def pooled(pool: Sequence[Pair]) -> AtomTerm:
    """Return the conjugate form Σ wᵢ zᵀPᵢz = sup uᵀz − ¼ uᵀ(Σ wᵢPᵢ)⁻¹u.

    The pseudoinverse is used if the matrix is singular for all weights.
    """
    # Each form may have its own copy of z. Only that of the last to arrive is still to be visited.
    z, weights = pool[0][0].args[0], [al.fit(w, ()) for _, w in pool]
    matrices = [_matrix(atom) for atom, _ in pool]
    total = al.add(*map(al.times, matrices, weights))
    u = cp.Variable(z.shape, complex=z.is_complex() or total.is_complex())
    present = [each for each, w in zip(matrices, weights, strict=True) if not al.is_zero(w)]
    root = Gram(al.add(*present)).root if present else None
    is_regular = root is not None and root.shape == total.shape and _has_full_rank(root.value)
    form = cp.MatrixFrac(u, total) if is_regular else PseudoInverseForm(u, total)
    atoms = al.add(
        *(cp.multiply(w, al.fit(a, ())) for (a, _), w in zip(pool, weights, strict=True))
    )
    slope = al.add(*(_gradient(m, z, w) for m, w in zip(matrices, weights, strict=True)))
    conjugate = Conjugate([(z, u)], al.scale(1 / 4, form), tangents=[(u, slope)])
    return AtomTerm(atoms, al.number(1.0), conjugate, is_fallback=False)


def _has_full_rank(root: np.ndarray | sp.sparray) -> bool:
    """Test a factor's rank. A sparse factor is square even if singular, so check its pivots."""
    sizes = abs(root).max(axis=1).toarray() if sp.issparse(root) else np.ones(1)
    return bool(sizes.min() > 1e-4 * sizes.max())


def _gradient(matrix: cp.Expression, z: cp.Expression, w: cp.Expression) -> cp.Expression:
    return al.scale(2, al.times(w, al.matmul(matrix, z)))
