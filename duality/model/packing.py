"""Vectorizing a model (a problem in standard form) that was written with loops.

Compiling, dualizing and checking each have a fixed cost for every node of a tree. Packing joins all
variables into one vector, similar atoms into one atom of stacked arguments, and similar constraints
into one. The objective and each constraint then have the form

    M₀x + Σ Mₖ atomₖ(Aₖx + bₖ) + c
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.model import algebra as al
from duality.model.affine_coefficients import Linear, NotLinear
from duality.model.arrays import Array
from duality.model.atom_domains import domain
from duality.model.internals import Elementwise, Equality, Inequality
from duality.model.quadratic_forms import Gram
from duality.model.spaces import is_plain
from duality.model.standard_form import Block, Model, Source
from duality.model.trees import is_linear_atom, nodes
from duality.model.values import Values

#: With fewer variables, blocks and terms of the objective than this, a model is quick as it is.
MANY_PARTS = 80
_ENTRYWISE = (cp.abs, cp.exp, cp.log, cp.log1p, cp.entr, cp.logistic, cp.rel_entr, cp.kl_div)
_REDUCING = (cp.norm1, cp.norm_inf, cp.max, cp.min, cp.log_sum_exp)
_Cells = tuple[Array, Array, Array]


@dataclass(eq=False)
class _Batch:
    """Similar atoms, a function that builds one atom for all of them, and their values' columns."""

    build: Callable[..., cp.Expression]
    #: Whether they are the objective's quadratic forms, which a solver takes as one matrix.
    is_matrix: bool
    atoms: list[cp.Expression] = field(default_factory=list)
    columns: list[Array] = field(default_factory=list)


def packed(model: Model) -> Model | None:
    """Return the packed model, or None if the model is small already or cannot be packed."""
    terms = model.objective.args if isinstance(model.objective, cp.AddExpression) else ()
    if len(model.variables) + len(model.blocks) + len(terms) < MANY_PARTS:
        return None
    has_rows = all(
        isinstance(block.constraint, Inequality | Equality | cp.SOC) for block in model.blocks
    )
    is_real = all(is_plain(variable) and variable.is_real() for variable in model.variables)
    if not (has_rows and is_real and model.variables) or model.inlined or model.counterparts:
        return None
    try:
        return _Packer(model).model()
    except NotLinear:
        return None


class _Packer:
    def __init__(self, model: Model) -> None:
        self._written, self._linear, self._width = model, Linear(self._columns_of), 1
        self._variables = {v.id: self._new_columns(v) for v in model.variables}
        self._x = cp.Variable(self._width - 1, name="x")
        self._batches: dict[object, _Batch] = {}
        self._unweighted: list[_Batch] = []
        self._is_in_objective = True
        #: For each column, 0 for a variable or the constant, and else its batch's number from 1.
        self._kinds: list[int] = [0] * self._width

    def _new_columns(self, node: cp.Expression) -> Array:
        start, self._width = self._width, self._width + node.size
        return np.arange(start, self._width).reshape(node.shape, order="F")

    def _columns_of(self, node: cp.Expression) -> Array:
        if isinstance(node, cp.Variable):
            return self._variables[node.id]
        # By the DCP rules 0 · sqrt(x) is affine, so look for the nonlinear atoms themselves.
        if any(map(_is_curved, nodes(*node.args))):
            raise NotLinear
        key, build = _batch_rule(node, self._is_in_objective)
        batch = self._batches.setdefault(
            key, _Batch(build, isinstance(node, cp.QuadForm) and self._is_in_objective)
        )
        batch.atoms.append(node)
        batch.columns.append(columns := self._new_columns(node))
        self._kinds += [1 + list(self._batches).index(key)] * node.size
        return columns

    def model(self) -> Model:
        written, groups = self._written, defaultdict(list)
        objective = self._linear.cells(written.objective)
        self._is_in_objective, plain, cones = (
            False,
            list[Block](),
            defaultdict[int, list[Block]](list),
        )
        for block in written.blocks:
            is_cone = isinstance(block.constraint, cp.SOC)
            (cones[block.sides[1].size // block.sides[0].size] if is_cone else plain).append(block)
        rows = [self._linear.cells(block.constraint.expr) for block in plain]
        kinds = np.array(self._kinds)
        for block, cells in zip(plain, rows, strict=True):
            # Polyhedral rows are checked to another tolerance than curved ones, so they stay apart.
            key = type(block.constraint), frozenset(kinds[cells[1]].tolist()) - {0}
            groups[key].append((block, cells))
        atoms = [(batch, self._batch_atom(batch)) for batch in self._batches.values()]
        weighted = set(kinds[np.concatenate([c[1][c[2] != 0] for c in (objective, *rows)])])
        numbered = enumerate(self._batches.values(), 1)
        self._unweighted = [b for k, b in numbered if k not in weighted and domain(*b.atoms)]
        blocks = []
        for (kind, _), members in groups.items():
            matrix = self._matrix([c for _, c in members], [b.constraint.size for b, _ in members])
            constraint = kind(self._expression(matrix, atoms), cp.Constant(0.0))
            blocks.append(Block(constraint, _sources([block for block, _ in members])))
        blocks += map(self._cones, cones.values())
        goal = self._expression(self._matrix([objective], [1]), atoms, is_objective=True)
        ids = written.constraint_ids
        return Model(cp.sum(goal), written.sense, tuple(blocks), (), ids, written=written)

    def _stacked(self, args: Sequence[cp.Expression]) -> cp.Expression:
        """Return the affine expressions as one vector."""
        cells = [self._linear.cells(arg) for arg in args]
        return self._affine(self._matrix(cells, [arg.size for arg in args]))

    def _cones(self, blocks: Sequence[Block]) -> Block:
        """Return second-order cones of one length as one constraint, with a column for each."""
        heads, bodies, sources, start = [], [], [], 0
        for block in blocks:
            (t, u), (source,) = block.sides, block.sources
            if source.rows is not None or any(map(_is_curved, nodes(t, u))):
                raise NotLinear
            is_by_row, length = u.ndim == 2 and block.constraint.axis == 1, u.size // t.size
            heads.append(t)
            bodies.append(u.T if is_by_row else u)
            places = np.arange(u.size).reshape(u.shape, order="C" if is_by_row else "F")
            rows = start + np.arange(t.size).reshape(t.shape)
            sources.append(replace(source, rows=rows, vectors=start * length + places))
            start += t.size
        body = cp.reshape(self._stacked(bodies), (length, start), order="F")
        return Block(cp.SOC(self._stacked(heads), body), tuple(sources))

    def _matrix(self, parts: Sequence[_Cells], heights: Sequence[int]) -> sp.csc_array:
        starts = np.cumsum([0, *heights])
        rows = np.concatenate([part[0] + start for part, start in zip(parts, starts, strict=False)])
        columns, values = (np.concatenate([part[k] for part in parts]) for k in (1, 2))
        return sp.csc_array((values, (rows, columns)), shape=(starts[-1], self._width), dtype=float)

    def _affine(self, matrix: sp.csc_array) -> cp.Expression:
        slopes, offset = matrix[:, 1 : 1 + self._x.size], matrix[:, [0]].toarray().ravel()
        return cp.Constant(slopes) @ self._x + offset

    def _batch_atom(self, batch: _Batch) -> Callable[[Array], cp.Expression]:
        """Return a function from weights to the batch's atom. Only quadratic forms use them."""
        each = (_arguments(atom, batch.is_matrix) for atom in batch.atoms)
        args = [self._stacked(own) for own in zip(*each, strict=True)]
        if batch.is_matrix:
            return partial(_quadratic_form, batch.atoms, args[0])
        atom = batch.build(*args)
        return lambda _: atom

    def _expression(
        self,
        matrix: sp.csc_array,
        atoms: Sequence[tuple[_Batch, Callable[[Array], cp.Expression]]],
        is_objective: bool = False,
    ) -> cp.Expression:
        terms = [self._affine(matrix)]
        for batch, atom in atoms:
            weights = matrix[:, np.concatenate([each.ravel("F") for each in batch.columns])]
            # An atom with no weight anywhere still confines its argument to its domain.
            if not weights.count_nonzero() and not (is_objective and batch in self._unweighted):
                continue
            if not batch.is_matrix:
                terms.append(cp.Constant(weights) @ atom(weights.data))
            elif is_objective:
                sense = self._written.sense
                terms.append(sense * atom(sense * weights.toarray()[0]))
            else:
                raise NotLinear
        return sum(terms[1:], terms[0])


def _is_curved(atom: cp.Expression) -> bool:
    return bool(atom.args) and not is_linear_atom(atom) and not atom.is_constant()


def _root(form: cp.QuadForm) -> cp.Constant:
    """Return R such that zᵀPz = ‖Rz‖²."""
    gram = form.args[1]
    if not isinstance(gram, Gram) or gram.root is None or not gram.root.size:
        raise NotLinear
    return gram.root


def _arguments(atom: cp.Expression, is_matrix: bool) -> list[cp.Expression]:
    """Return the arguments that may vary, broadcast to the atom's shape if it is entrywise."""
    if isinstance(atom, cp.QuadForm) and not is_matrix:
        return [_root(atom) @ al.flat(atom.args[0])]
    if not isinstance(atom, Elementwise):
        return list(atom.args[:1])
    return [al.fit(arg, atom.shape) for arg in atom.args]


def _batch_rule(
    atom: cp.Expression, is_in_objective: bool
) -> tuple[object, Callable[..., cp.Expression]]:
    """Return a key that similar atoms share, and a function that builds one atom for them all."""
    kind, size = type(atom), atom.args[0].size
    if kind in (*_ENTRYWISE, cp.maximum, cp.minimum):
        return (kind, len(atom.args)), kind
    if isinstance(atom, cp.Power):
        return (kind, atom.p_used), lambda z: kind(z, atom.p.value)
    if kind is cp.huber:
        return (kind, width := float(atom.M.value)), lambda z: cp.huber(z, width)
    if kind is cp.QuadForm and is_in_objective:
        return kind, kind
    if kind is cp.QuadForm:
        size = _root(atom).shape[0]
    elif getattr(atom, "axis", 0) is not None:
        raise NotLinear

    def by_column(z: cp.Expression) -> cp.Expression:
        return cp.reshape(z, (size, z.size // size), order="F")

    if kind in _REDUCING:
        return (kind, size), lambda z: kind(by_column(z), axis=0)
    if isinstance(atom, cp.Pnorm) and atom.p == 2:
        return (cp.Pnorm, size), lambda z: cp.norm(by_column(z), 2, axis=0)
    if kind is not cp.QuadForm and not (kind is cp.quad_over_lin and atom.args[1].is_constant()):
        raise NotLinear
    divisor = 1.0 if kind is cp.QuadForm else float(Values({})(atom.args[1]).item())
    if is_in_objective:
        return (kind, size, divisor), lambda z: cp.sum(by_column(cp.square(z)), axis=0) / divisor
    # In a constraint, each sum is then one cone.
    return (kind, size, divisor, "rows"), lambda z: cp.sum_squares(by_column(z), axis=0) / divisor


def _quadratic_form(atoms: list[cp.Expression], z: cp.Expression, weights: Array) -> cp.Expression:
    """Return Σ weight · quad_form as one quadratic form with a block-diagonal matrix."""
    values = Values({})
    pairs = zip(atoms, weights, strict=True)
    blocks = [sp.coo_array(weight * values.raw(atom.args[1])) for atom, weight in pairs]
    return cp.QuadForm(z, Gram(cp.Constant(sp.block_diag(blocks, format="csc"))))


def _sources(blocks: Sequence[Block]) -> tuple[Source, ...]:
    """Return the user's constraints in these blocks, with their rows in the blocks' stack."""
    sources, start = [], 0
    for block in blocks:
        size, shape = block.constraint.size, block.constraint.shape
        own = np.arange(start, start + size).reshape(shape, order="F")
        for source in block.sources:
            rows = (
                own if source.rows is None else np.where(source.rows < 0, -1, source.rows + start)
            )
            sources.append(replace(source, rows=rows))
        start += size
    return tuple(sources)
