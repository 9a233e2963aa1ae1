"""One spelling for each model, so that its printed dual does not depend on how it was typed.

    a column or a row, (n, 1) or (1, n)       a vector; and (1,) or (1, 1) is a scalar
    z[0] + z[1] + … over all of z             cp.sum(z), or cᵀz if the weights differ
    ‖vec(Z)‖₁, and other sums over entries    the same of Z
    a second-order cone                       ‖z‖₂ <= t
    an exponential cone                       exp(x) <= z, x <= entr(y) or x <= log z
    a power cone with a constant factor       |z| <= c·x^a

No value changes, and each constraint holds at the same points.
"""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model import algebra as al
from duality.model.internals import (
    DivExpression,
    Elementwise,
    Equality,
    Hstack,
    Inequality,
    NegExpression,
    Promote,
    Shape,
    Vstack,
    Wrap,
    constraint_with_args,
    given_name,
    index,
    special_index,
    with_args,
    with_shape,
    without_keepdims,
)
from duality.model.quadratic_forms import Gram
from duality.model.spaces import is_plain
from duality.model.trees import literal, unwrapped
from duality.model.values import Values
from duality.model.walk import Walk, are_same
from duality.paper.formula.alignment import FAMILY
from duality.paper.indexing import picked_by

_ENTRYWISE = (Elementwise, cp.AddExpression, NegExpression, cp.multiply, DivExpression, Wrap)
#: The atoms of all entries together, whose order does not matter.
_REDUCTIONS = (
    *(cp.Sum, cp.norm1, cp.norm_inf, cp.Pnorm, cp.max, cp.min, cp.log_sum_exp, cp.sum_largest),
    cp.quad_over_lin,
)


def _squeezed(shape: Shape) -> Shape:
    return tuple(n for n in shape if n != 1) if len(shape) <= 2 and 0 not in shape else shape


def _is_vector(node: cp.Expression) -> bool:
    return len(_squeezed(node.shape)) <= 1 and node.size > 0


def _without_empty(node: cp.Expression) -> cp.Constant | None:
    """Return the value of an atom, such as a sum, whose varying arguments have no entries."""
    if any(arg.size and not arg.is_constant() for arg in node.args) or node.parameters():
        return None
    return cp.Constant(Values({v.id: np.ones(v.shape) for v in node.variables()})(node))


class NormalForm(Walk[cp.Expression]):
    """Respells trees. Each result has its node's shape, without the axes of length 1."""

    def visit(self, node: cp.Expression) -> cp.Expression:
        shape = _squeezed(node.shape)
        if not node.args:
            return node if shape == node.shape else _leaf(node, shape)
        if node.size and not node.is_constant() and (value := _without_empty(node)) is not None:
            return al.fit(value, shape)
        args = [self(arg) for arg in node.args]
        is_flat = shape == node.shape and [a.shape for a in args] == [a.shape for a in node.args]
        found = None if is_flat else _on_vectors(node, args, shape)
        if found is None:
            args = [*map(_restored, args, node.args)]
            found = al.fit(node if are_same(args, node.args) else with_args(node, args), shape)
        if type(found) is cp.AddExpression:
            return _with_sums(found)
        return _without_vec(found) if isinstance(found, _REDUCTIONS) else found

    def constraint(self, constraint: cp.Constraint) -> cp.Constraint:
        """Return a constraint that holds at the same points."""
        args, shapes = [*map(self, constraint.args)], {a.shape for a in constraint.args}
        is_alike = len({a.shape for a in constraint.args if a.size > 1}) <= 1
        if isinstance(constraint, Inequality | Equality) and is_alike:
            return constraint if are_same(args, constraint.args) else type(constraint)(*args)
        if isinstance(constraint, cp.SOC) and args[1].size > args[0].size > 0:
            axis = constraint.axis if args[1].ndim == 2 else None
            return cp.norm(args[1], 2, axis=axis) <= args[0]
        if isinstance(constraint, cp.ExpCone) and len(shapes) == 1:
            return _exponential(*args)
        if type(constraint) is cp.PowCone3D and (share := literal(constraint.alpha)) is not None:
            for base, other, power in ((*args[:2], share), (*args[1::-1], 1 - share)):
                if len(shapes) == 1 and (size := literal(other) or 0) > 0:
                    top = cp.power(base, round(power, 15), approx=False)
                    return cp.abs(args[2]) <= al.scale(size ** (1 - power), top)
        args = [*map(_restored, args, constraint.args)]
        return (
            constraint
            if are_same(args, constraint.args)
            else constraint_with_args(constraint, args)
        )


def _restored(new: cp.Expression, old: cp.Expression) -> cp.Expression:
    """Give a respelled argument its old shape."""
    if new.shape == old.shape or isinstance(old, Gram):
        return new if new.shape == old.shape else old
    z, order = (new.args[0], new.order) if type(new) is cp.reshape else (new, "F")
    is_same = type(old) is cp.reshape and old.args[0] is z and (z is new or old.order == order)
    return old if is_same else z if z.shape == old.shape else cp.reshape(z, old.shape, order=order)


def _leaf(leaf: cp.Expression, shape: Shape) -> cp.Expression:
    is_named_row = given_name(leaf) and leaf.shape[0] == 1 < leaf.size
    if type(leaf) is cp.Constant and not is_named_row:
        value = leaf.value.toarray() if sp.issparse(leaf.value) else leaf.value
        return cp.Constant(np.reshape(value, shape), name=given_name(leaf))
    if isinstance(leaf, cp.Variable) and is_plain(leaf) and leaf.is_real():
        return cp.Variable(shape, name=given_name(leaf))
    return cp.reshape(leaf, shape, order="F")


def _on_vectors(
    node: cp.Expression, args: list[cp.Expression], shape: Shape
) -> cp.Expression | None:
    """Return the atom on the squeezed arguments, or None if it has no such form."""
    z, written = args[0], node.args[0]
    if any(each.ndim > 2 or not each.size for each in (node, *node.args)):
        return None
    if isinstance(node, _ENTRYWISE):
        is_alike = all(a.size == 1 or a.shape == node.shape for a in node.args)
        if isinstance(node, Wrap) and not (node.is_nonneg() or node.is_nonpos()):
            return None
        return with_shape(node, [al.fit(a, shape) for a in args], shape) if is_alike else None
    if type(node) is cp.MulExpression:
        if written.size == 1 or node.args[1].size == 1:
            return cp.multiply(*(al.fit(each, shape) for each in args))
        return cp.MulExpression(*args) if written.shape[-1] > 1 else None
    if isinstance(node, Promote):
        return al.fit(z, shape)
    if isinstance(node, cp.transpose | cp.reshape) and _is_vector(node) and _is_vector(written):
        return z
    if isinstance(node, cp.reshape) and _is_vector(node):
        return cp.reshape(z, shape, order=node.order)
    if isinstance(node, index | special_index) and _is_vector(node) and _is_vector(written):
        return _picked(z, picked_by(node).reshape(shape))
    if isinstance(node, Hstack | Vstack) and _is_vector(node) and node.ndim == 2:
        return z if len(args) == 1 else cp.hstack(args)
    if isinstance(node, cp.QuadForm) and z.ndim == 1:
        return with_shape(node, args, ())
    if isinstance(node, cp.sigma_max | cp.normNuc) and z.ndim == 1:
        return cp.norm(z, 2)
    return _reduction(node, args) if isinstance(node, _REDUCTIONS) else None


def _picked(z: cp.Expression, places: np.ndarray) -> cp.Expression:
    if not z.shape or np.array_equal(places, np.arange(z.size)):
        return al.fit(z, places.shape)
    if not places.shape:
        return z[int(places)]
    is_range = np.all(np.diff(places) == 1)
    return z[int(places[0]) : int(places[-1]) + 1] if is_range else z[places]


def _reduction(node: cp.Expression, args: list[cp.Expression]) -> cp.Expression | None:
    z = args[0]
    if z.ndim == 2:
        return without_keepdims(with_args(node, args))
    if node.size == z.size and isinstance(node, cp.Sum | cp.max | cp.min | cp.log_sum_exp):
        return z
    if node.size == z.size and isinstance(node, cp.norm1 | cp.norm_inf) and z.is_affine():
        return cp.abs(z)
    if node.size > 1:
        return None
    whole = with_shape(node, args, ())
    whole.axis, whole.keepdims = None, False
    return whole


def _without_vec(atom: cp.Expression) -> cp.Expression:
    z = atom.args[0]
    is_entrywise = not isinstance(atom, cp.Pnorm | cp.sum_largest) and atom.axis is None
    if is_entrywise and type(z) is cp.reshape and z.args[0].ndim == 2 and not atom.shape:
        return with_args(atom, [z.args[0], *atom.args[1:]])
    return atom


def _with_sums(node: cp.Expression) -> cp.Expression:
    """Replace each group of terms that picks every entry, or every row, of one array by a sum."""
    terms, groups = al.terms(node), dict[int, list[int]]()
    for k, (_, core) in enumerate(terms):
        if isinstance(core, index) and core.shape == node.shape and core.args[0].ndim <= 2:
            groups.setdefault(id(core.args[0]), []).append(k)
    sums: dict[int, al.Term] = {}
    for places in (each for each in groups.values() if len(each) >= FAMILY):
        own = [(factor, core) for factor, core in (terms[k] for k in places) if core is not None]
        if (whole := _sum_of(own)) is not None:
            sums |= dict.fromkeys(places, (0.0, None)) | {places[0]: whole}
    if not sums:
        return node
    return al.combine((sums.get(k, term) for k, term in enumerate(terms)), node.shape)


def _sum_of(terms: Sequence[tuple[float, cp.Expression]]) -> al.Term | None:
    z, factors = terms[0][1].args[0], np.array([factor for factor, _ in terms])
    if len(terms) * terms[0][1].size != z.size:
        return None
    picked = np.array([picked_by(core) for _, core in terms])
    order, every = np.argsort(picked.reshape(len(terms), -1)[:, 0]), np.arange(z.size)
    grid, is_even = every.reshape(z.shape, order="F"), not np.ptp(factors)
    if np.array_equal(picked[order], every):
        if is_even:
            return factors[0], cp.sum(z)
        # Short numbers were typed one by one, and read best that way.
        is_typed = all(float(f"{each:.4g}") == each for each in factors)
        is_plain = z.ndim == 1 and isinstance(unwrapped(z), cp.Variable)
        return (1.0, factors[order] @ z) if is_plain and not is_typed else None
    for axis, parts in enumerate((grid, grid.T)):
        if is_even and np.array_equal(picked[order], parts):
            return factors[0], cp.sum(z, axis=axis)
    return None


def _exponential(x: cp.Expression, y: cp.Expression, z: cp.Expression) -> cp.Constraint:
    """Return y exp(x/y) <= z, in the atom whose arguments vary."""
    if (size := literal(y) or 0) > 0:
        return al.scale(size, cp.exp(al.scale(1 / size, x))) <= z
    if literal(z) == 1:
        return x <= cp.entr(y)
    return x <= -cp.rel_entr(y, z)
