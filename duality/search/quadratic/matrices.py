"""A quadratic model's functions as matrices: each is zᵀMz, where z is x with a 1 below it."""

from dataclasses import replace
from fractions import Fraction
from math import prod

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.judge.evidence import Basis
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality, coefficients
from duality.model.standard_form import Block, Model
from duality.model.tolerances import ROUNDING
from duality.model.trees import Substitution, is_linear_atom, is_matrix_form, nodes
from duality.model.values import Values, dense
from duality.search.flat_layout import Layout, entries_of
from duality.search.smooth.smooth_problem import SmoothProblem

#: Terms that are this many times their sum leave it fewer than nine digits.
_CANCELLING = 1e7


def _is_length(node: cp.Expression) -> bool:
    return (
        isinstance(node, cp.Pnorm) and node.p == 2 and not node.shape and node.args[0].is_affine()
    )


def as_polynomials(model: Model) -> tuple[Model, list[str]]:
    """Return the model with ‖z‖ ≤ r squared and x² = x for each boolean, and notes that say so."""
    blocks, notes, squared = [], [], []
    for block in model.blocks:
        constraint, args = block.constraint, block.constraint.args
        lengths = [_is_length(arg) for arg in args]
        if isinstance(constraint, Inequality | Equality) and any(lengths):
            radius = args[lengths[0]]
            if radius.is_constant() and radius.size == 1 and Values({})(radius) >= 0:
                sides = [
                    cp.sum_squares(arg.args[0]) if is_length else cp.Constant(Values({})(arg) ** 2)
                    for arg, is_length in zip(args, lengths, strict=True)
                ]
                constraint = type(constraint)(*sides)
                # A shadow price is still the slope in r, and r² has the slope 2r.
                (source,), slope = block.sources, 2 * Values({})(radius).item()
                block = replace(
                    block, sources=(replace(source, direction=slope * source.direction),)
                )
                squared += [] if source.position is None else [source.position]
                notes.append(
                    f"Both sides of {block.label} are squared, and the multiplier is for that form."
                )
        blocks.append(replace(block, constraint=constraint))
    for variable, places in model.booleans:
        entries = entries_of(variable, places)
        blocks.append(Block.of(cp.square(entries) == entries, f"{variable.name()} is boolean"))
    return replace(model, blocks=tuple(blocks), squared=tuple(squared)), notes


def _factors(
    node: cp.Expression,
) -> tuple[cp.Expression, cp.Expression, list[tuple[Array, Array]]] | None:
    """u and v, and for each entry of the node the places (i, j) that it sums uᵢvⱼ over."""
    args = node.args

    def places(arg: cp.Expression) -> Array:
        return np.arange(arg.size).reshape(arg.shape, order="F")

    def summed(arg: cp.Expression, axis: int | None = None) -> list[tuple[Array, Array]]:
        lines = places(arg).reshape(1, -1) if axis is None else np.moveaxis(places(arg), axis, 1)
        return [(line, line) for line in lines]

    if isinstance(node, cp.Power) and node.p_used == 2:
        if _is_length(args[0]):
            return args[0].args[0], args[0].args[0], summed(args[0].args[0])
        return args[0], args[0], [(np.array([k]),) * 2 for k in range(node.size)]
    if isinstance(node, cp.QuadForm) and args[1].is_constant():
        return args[0], cp.Constant(Values({}).raw(args[1])) @ args[0], summed(args[0])
    if (
        isinstance(node, cp.quad_over_lin)
        and args[1].is_constant()
        and (node.size == 1 or args[0].ndim == 2)
    ):
        return args[0], args[0] / args[1], summed(args[0], None if node.size == 1 else node.axis)
    if isinstance(node, cp.multiply):
        left, right = (np.broadcast_to(places(a), node.shape).ravel(order="F") for a in args)
        return args[0], args[1], [*zip(left[:, None], right[:, None], strict=True)]
    if type(node) is cp.MulExpression and all(arg.ndim in (1, 2) for arg in args):
        rows, columns = np.atleast_2d(places(args[0])), np.atleast_2d(places(args[1]).T)
        return args[0], args[1], [(row, column) for column in columns for row in rows]
    return None


def _is_curved(node: cp.Expression) -> bool:
    if not node.args or node.is_constant():
        return False
    if isinstance(node, cp.MulExpression):
        return not any(arg.is_constant() for arg in node.args)
    return not is_linear_atom(node) or not node.is_atom_convex()


def quadratic_forms(model: Model) -> sp.csr_array | None:
    """A row for the objective and for each constraint row, holding its symmetric M flattened.

    None unless all are quadratic. Each quadratic atom is replaced by a fresh variable, which leaves
    the functions affine; its own matrices come from the coefficients of its affine factors.
    """
    variables, side = model.variables, 1 + sum(v.size for v in model.variables)
    stand_ins, matrices = [], []
    for node in filter(_is_curved, nodes(*model.roots)):
        if _is_length(node):
            continue  # Its square is quadratic. Any other use of it fails below.
        found = _factors(node)
        if (
            found is None
            or not all(f.is_affine() for f in found[:2])
            or not is_matrix_form(*found[:2])
        ):
            return None
        U, V = (_affine([factor], variables) for factor in found[:2])
        matrices += [sp.coo_array(U[i].T @ V[j]).reshape((1, -1)) for i, j in found[2]]
        stand_ins.append((node, cp.Variable(node.shape)))
    roots = [*map(Substitution(stand_ins), [model.sense * model.objective, *model.roots[1:]])]
    if not all(root.is_affine() for root in roots) or not is_matrix_form(*roots):
        return None
    outer = _affine(roots, [*(variable for _, variable in stand_ins), *variables])
    last_line = sp.eye_array(side, side * side, k=side * (side - 1))
    forms = sp.csr_array(outer @ sp.vstack([*matrices, last_line]))
    mirrored = forms[:, np.arange(side * side).reshape(side, side).T.ravel()]
    return sp.csr_array((forms + mirrored) / 2)


def _affine(roots: list[cp.Expression], variables: list[cp.Variable]) -> sp.csr_array:
    A, b = coefficients(roots, variables)
    return sp.csr_array(sp.hstack([A, sp.csr_array(b[:, None])]))


class QuadraticProblem(SmoothProblem):
    """A smooth problem whose functions are zᵀMz. `forms` has each M, flattened, as a row."""

    basis = Basis.ROUNDING

    def __init__(self, model: Model, forms: sp.csr_array) -> None:
        super().__init__(Layout.of(model), model.sense)
        self.model, self.forms = model, forms
        self.side = 1 + sum(variable.size for variable in model.variables)
        self._stacked = sp.csr_array(sp.coo_array(forms).reshape((-1, self.side)))

    def matrix(self, weights: Array, absolute: bool = False) -> Array:
        """Σ weightᵢ Mᵢ"""
        forms = abs(self.forms) if absolute else self.forms
        return dense(weights @ forms).reshape(self.side, self.side)

    def _halves(self, z: Array) -> Array:
        return np.asarray((self._stacked @ z).reshape(-1, self.side))

    def evaluate(self, x: Array) -> Array:
        z = np.append(x, 1.0)
        return np.asarray(self._halves(z) @ z)

    def objective(self, x: Array) -> float:
        """Return the objective's value, in rationals where floats would lose it to cancellation."""
        value, form = super().objective(x), self.forms[[0]].tocoo()
        z, (i, j) = np.append(x, 1.0), np.divmod(form.col, self.side)
        if not _CANCELLING * max(abs(value), 1.0) < np.abs(form.data * z[i] * z[j]).sum() < np.inf:
            return value
        products = zip(form.data, z[i], z[j], strict=True)
        return float(sum(prod(map(Fraction, each)) for each in products))

    def terms(self, x: Array, slopes: Array) -> Array:
        z = np.abs(np.append(x, 1.0))
        return np.asarray((abs(self._stacked) @ z).reshape(-1, self.side) @ z)

    def rough_jacobian(self, x: Array, size: Array) -> Array:
        return np.asarray(2 * self._halves(np.append(x, 1.0))[:, :-1])

    def jacobian(self, x: Array) -> tuple[Array, Array]:
        return (slopes := self.rough_jacobian(x, x)), np.zeros_like(slopes)

    def curvature(self, x: Array, weights: Array, directions: Array) -> tuple[Array, float]:
        terms = self.matrix(np.abs(weights), absolute=True)[:-1, :-1]
        error = ROUNDING * np.linalg.norm(np.abs(directions).T @ terms @ np.abs(directions))
        return 2 * directions.T @ self.matrix(weights)[:-1, :-1] @ directions, float(error)
