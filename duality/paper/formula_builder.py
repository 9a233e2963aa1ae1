"""Convert a CVXPY expression to a formula tree.

This file handles leaves and linear atoms, and `atom_formulas.py` the rest. A `role` is how a node
is used, such as "cost" or "offset", and decides the letter that unnamed data gets. A vector becomes
a column. An array of more than two axes is printed with CVXPY's function names.
"""

from collections.abc import Sequence

import cvxpy as cp

from duality.derive.adjoints import PICKS
from duality.model.internals import (
    Concatenate,
    DivExpression,
    Hstack,
    NegExpression,
    Promote,
    Shape,
    Vstack,
    diag_mat,
    diag_vec,
)
from duality.model.quadratic_forms import Factor
from duality.model.trees import Transposed, is_linear_atom, unwrapped
from duality.paper import atom_formulas, named_functions
from duality.paper.formula import constructors as sy
from duality.paper.formula.entries import entry, product
from duality.paper.formula.reductions import along, inner, total
from duality.paper.formula.tree import Expr, Op
from duality.paper.indexing import as_matrix, picked_by, rectangle
from duality.paper.legend import Legend
from duality.paper.operators import Embedding, LinearMap
from duality.paper.typeset.notation import symbol

_ENTRYWISE = (
    cp.AddExpression,
    NegExpression,
    cp.multiply,
    DivExpression,
    Promote,
    cp.conj,
    cp.real,
)


class Transcriber:
    """Converts expressions to formulas. The legend supplies the symbol for each leaf."""

    def __init__(self, legend: Legend) -> None:
        self.legend, self.glossary = legend, legend.glossary
        self._known: dict[int, tuple[cp.Expression, Expr]] = {}

    def __call__(self, node: cp.Expression, role: str = "offset") -> Expr:
        if id(node) not in self._known:
            formula = self._formula(unwrapped(node), role)
            self._known[id(node)] = node, _match_shape(formula, as_matrix(node.shape))
        return self._known[id(node)][1]

    def broadcast(self, node: cp.Expression, shape: Shape, role: str = "offset") -> Expr:
        """Return the node's formula, broadcast to a shape by NumPy's rules."""
        formula, (height, width, *more) = self(node, role), as_matrix(shape)
        if node.shape == shape or formula.is_scalar:
            return _match_shape(formula, as_matrix(shape))
        if more:
            return named_functions.as_in_cvxpy(cp.broadcast_to(node, shape), [formula])
        formula = sy.transpose(formula) if node.ndim == 1 and len(shape) == 2 else formula
        if formula.shape[0] < height:
            return sy.chain(sy.ones((height, 1)), formula)
        return sy.chain(formula, sy.ones((1, width))) if formula.shape[1] < width else formula

    def pairing(self, weight: cp.Expression, node: cp.Expression) -> Expr:
        """Return re⟨weight, node⟩."""
        left, right = self.broadcast(weight, node.shape), self(node)
        return sy.real(inner(left, right) if node.ndim <= 2 else sy.call("inner", left, right))

    def _formula(self, node: cp.Expression, role: str) -> Expr:
        if not node.size:
            return sy.zeros(as_matrix(node.shape))
        if not node.args:
            return self._leaf(node, role)
        if isinstance(node, _ENTRYWISE):
            return self._entrywise(node, role)
        if not is_linear_atom(node):
            return atom_formulas.formula(self, node)
        is_flat = max(each.ndim for each in (node, *node.args)) <= 2
        found = self._linear(node, role) if is_flat else None
        return found or named_functions.as_in_cvxpy(node, [self(arg) for arg in node.args])

    def _leaf(self, leaf: cp.Expression, role: str) -> Expr:
        if isinstance(leaf, Transposed):
            return sy.transpose(self(leaf.source, role))
        if not isinstance(leaf, Factor):
            return self.legend(leaf, role)
        matrix = self(leaf.gram.matrix, "form")
        if leaf.power == -1:
            return sy.inverse(matrix)
        name = symbol(matrix.data.name).text if matrix.op is Op.SYMBOL else "a quadratic form"
        root = self.legend(leaf.gram.root, "root", f"a factor R of {name} = RᵀR")
        return root if leaf.power > 0 else sy.transpose(sy.inverse(root))

    def _entrywise(self, node: cp.Expression, role: str) -> Expr:
        if isinstance(node, cp.multiply | DivExpression):
            scales = any(unwrapped(arg).size == 1 or isinstance(arg, Promote) for arg in node.args)
            role = self.linear_role if scales else "factor"
        args = [self.broadcast(arg, node.shape, role) for arg in node.args]
        match node:
            case cp.AddExpression():
                return sy.factored(sy.add(*args))
            case NegExpression():
                return sy.scale(-1, args[0])
            case cp.multiply():
                is_data_last = node.args[1].is_constant() and not node.args[0].is_constant()
                return sy.times(*(args[::-1] if is_data_last else args))
            case DivExpression():
                return sy.divide(*args)
            case cp.conj():
                return sy.conjugate(args[0])
        return sy.real(args[0]) if isinstance(node, cp.real) else args[0]

    @property
    def linear_role(self) -> str:
        """The role of the data that multiplies a variable, in the part that is being written."""
        return "cost" if "objective" in self.legend.place else "row"

    def _linear(self, node: cp.Expression, role: str) -> Expr | None:
        z, shape = node.args[0], as_matrix(node.shape)
        match node:
            case cp.MulExpression():
                return self._product(*node.args)
            case cp.Sum():
                return self._sum(node)
            case _ if isinstance(node, PICKS):
                return self._indexing(node, role)
            case Embedding():
                return self._embedded(node)
            case LinearMap():
                return named_functions.operator(node, self(z), self.glossary)
            case cp.transpose():
                is_turned = z.ndim == 2 and (node.axes is None or node.axes[0] % 2)
                return sy.transpose(self(z, role)) if is_turned else self(z, role)
            case cp.reshape():
                return named_functions.reshaped(self(z, role), shape, node.order, self.glossary)
            case cp.broadcast_to() | cp.Power():
                return self.broadcast(z, node.shape, role)
            case Hstack() | Vstack() | Concatenate(axis=int()):
                return self._stack(node)
            case cp.Trace():
                return sy.trace(self(z))
            case diag_vec(k=0) | diag_mat(k=0):
                return (
                    sy.diagonal(self(z, "factor"))
                    if isinstance(node, diag_vec)
                    else sy.linear("diag", self(z), shape)
                    if z.size > 1
                    else self(z)
                )
            case cp.kron():
                return sy.kron(*(self(arg) for arg in node.args))
            case cp.imag():
                return sy.entrywise("Im", self(z))
        return None

    def _product(self, left: cp.Expression, right: cp.Expression) -> Expr:
        p, q = self(left, self.linear_role), self(right, self.linear_role)
        if left.ndim == right.ndim == 1:
            p, q = (q, p) if right.is_constant() and not left.is_constant() else (p, q)
            return inner(sy.conjugate(p), q)
        return product(sy.transpose(q), p) if left.ndim == 1 else product(p, q)

    def _sum(self, node: cp.Expression) -> Expr:
        z = unwrapped(node.args[0])
        if atom_formulas.axis_of(node) is None:
            match z:
                case cp.multiply(args=[left, cp.transpose(args=[right], axes=None)]) if (
                    left.ndim == 2
                ):
                    if left.shape == right.shape[::-1]:
                        return sy.trace(sy.chain(self(left), self(right)))
                case Hstack() | Vstack():
                    return sy.add(*(total(self(arg)) for arg in z.args))
            return total(self(z))
        if not z.is_affine() or isinstance(z, cp.multiply):
            return along(node.axis % 2, total, self(z))
        matrix = self(z) if node.axis % 2 else sy.transpose(self(z))
        return product(matrix, sy.ones((matrix.shape[1], 1)))

    def _indexing(self, node: cp.Expression, role: str) -> Expr:
        z, places = node.args[0], picked_by(node)
        keys = rectangle(places, z.shape)
        if keys is None:
            return named_functions.picking(self(z, role), places, z.shape, self.glossary)
        part = entry(self(z, role), keys.rows, keys.columns)
        return sy.transpose(part) if keys.is_turned else part

    def _embedded(self, node: Embedding) -> Expr:
        w, keys = self(node.args[0]), rectangle(node.data, node.shape)
        if keys is None:
            return named_functions.placing(w, node.data, node.shape, self.glossary)
        height, width = as_matrix(node.shape)
        rows, columns = sy.unit(keys.rows, height), sy.unit(keys.columns, width)
        return sy.chain(rows, sy.transpose(w) if keys.is_turned else w, sy.transpose(columns))

    def _stack(self, node: cp.Expression) -> Expr:
        cells = [self(arg) for arg in node.args]
        if node.ndim == 1:
            return sy.blocks([[cell] for cell in cells])
        if isinstance(node, Hstack) or (isinstance(node, Concatenate) and node.axis % 2):
            return sy.blocks([cells])
        rows = [
            sy.transpose(c) if a.ndim == 1 else c for a, c in zip(node.args, cells, strict=True)
        ]
        return sy.blocks(_grid(rows))


def _grid(rows: Sequence[Expr]) -> list[list[Expr]]:
    """Merge rows of blocks into one grid, if their column widths all agree."""
    cut = [
        list(row.args) if row.op is Op.BLOCKS and row.data == len(row.args) else [row]
        for row in rows
    ]
    is_grid = len({tuple(cell.shape[1] for cell in row) for row in cut}) == 1
    return cut if is_grid else [[row] for row in rows]


def _match_shape(formula: Expr, shape: Shape) -> Expr:
    """Broadcast a scalar to the shape, or transpose a vector to match it."""
    if formula.shape == shape:
        return formula
    return sy.times(formula, sy.ones(shape)) if formula.is_scalar else sy.transpose(formula)
