"""Every use of CVXPY's private parts, so that a new CVXPY release has one file to break.

Classes that CVXPY does not export are imported from here, and ruff refuses any other way in.
tests/model/test_cvxpy_contract.py has a test for each assumption that this file makes.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy import nlp
from cvxpy.atoms import (
    EXP_ATOMS,
    NONPOS_ATOMS,
    POWCONE_ATOMS,
    POWCONE_ND_ATOMS,
    PSD_ATOMS,
    SOC_ATOMS,
)
from cvxpy.atoms.affine import wraps
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import BinaryOperator, DivExpression
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.diag import diag_mat, diag_vec
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.atoms.affine.wraps import Wrap, nonneg_wrap, nonpos_wrap, nsd_wrap
from cvxpy.atoms.atom import Atom
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.logic import LogicExpression, Not
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import Equality, Inequality
from cvxpy.cvxcore.python.canonInterface import get_problem_matrix
from cvxpy.expressions.leaf import Leaf
from cvxpy.lin_ops.lin_op import CONSTANT_ID
from cvxpy.lin_ops.lin_utils import ID_COUNTER, get_id
from cvxpy.reductions.complex2real.canonicalizers import CANON_METHODS as REAL_FORMS
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS as CONIC_FORMS
from cvxpy.reductions.dgp2dcp.canonicalizers import CANON_METHODS as LOG_FORMS
from cvxpy.reductions.solvers.solver import Solver
from cvxpy.settings import SOLUTION_PRESENT
from cvxpy.transforms.indicator import indicator
from cvxpy.transforms.partial_optimize import PartialProblem

from duality.model.arrays import Array
from duality.model.walk import Walk, are_same

Shape = tuple[int, ...]

#: The atoms that only declare something of their argument, and leave its value as it is.
WRAPS = (
    *(wraps.psd_wrap, wraps.nsd_wrap, wraps.nonneg_wrap, wraps.nonpos_wrap),
    *(wraps.symmetric_wrap, wraps.skew_symmetric_wrap, wraps.hermitian_wrap),
)

#: CVXPY's matrix builder takes time quadratic in the number of expressions that it is given.
_BATCH = 100
#: It also spends a variable's whole size on each slice of it, which matters from this many entries.
_MANY_ENTRIES = 3000


class NumericAtom(Atom):  # type: ignore[misc]
    """An atom of our own, which is evaluated and printed but never solved.

    It is a real scalar and convex, unless a subclass says otherwise.
    """

    _allow_complex = True

    def shape_from_args(self) -> Shape:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def is_atom_convex(self) -> bool:
        return True

    def is_atom_concave(self) -> bool:
        return False

    def is_incr(self, idx: int) -> bool:
        return False

    def is_decr(self, idx: int) -> bool:
        return False

    def _grad(self, values: Sequence[Array]) -> list[None]:
        return [None] * len(values)


def state_of(node: Any) -> dict[str, Any]:
    """Return the attributes of an expression or a constraint, without CVXPY's caches."""
    return {
        name: value
        for name, value in vars(node).items()
        if not name.endswith("__cache__") and not name.startswith("_lazy")
    }


def meaning_of(node: Any) -> dict[str, Any]:
    """Return `state_of(node)` without the node's id and dual values."""
    ignored = ("id", "constr_id", "dual_variables")
    return {name: value for name, value in state_of(node).items() if name not in ignored}


def with_args(node: cp.Expression, args: Sequence[cp.Expression]) -> cp.Expression:
    """Return the same atom on other arguments of the same shapes.

    CVXPY's own `copy` validates again, which is slow, and drops `keepdims` on some norms.
    """
    clone = object.__new__(type(node))
    clone.__dict__ = state_of(node)
    clone.args = list(args)
    clone.id = get_id()
    return clone


def with_shape(node: cp.Expression, args: Sequence[cp.Expression], shape: Shape) -> cp.Expression:
    """Return the same atom on arguments of other shapes, which give it this one."""
    clone = with_args(node, args)
    clone._shape = shape
    return clone


def named_copy(leaf: cp.Expression, name: str) -> cp.Expression:
    """Return a copy of a parameter, with its id and its present value, under another name."""
    clone = object.__new__(type(leaf))
    clone.__dict__ = state_of(leaf) | {"_name": name}
    return clone


def without_keepdims(atom: cp.Expression) -> cp.Expression:
    """Return the same reduction, with its reduced axes left out of its shape."""
    clone = with_args(atom, atom.args)
    clone.keepdims = False
    clone._shape = clone.shape_from_args()
    return clone


class Rewriter(Walk[cp.Expression]):
    """Applies a rule to each atom of a tree once, from the leaves up."""

    def __init__(self, rule: Callable[[cp.Expression], cp.Expression]) -> None:
        super().__init__()
        self._rule = rule

    def visit(self, node: cp.Expression) -> cp.Expression:
        # The arguments of these two are constraints and a problem, which no rule takes.
        if not node.args or type(node) in (indicator, PartialProblem):
            return node
        args = [self(arg) for arg in node.args]
        return self._rule(node if are_same(args, node.args) else with_args(node, args))


def with_true_shape(atom: cp.Expression) -> cp.Expression:
    """Rewrite a linear atom so that CVXPY compiles and evaluates it in the shape that it declares.

    A matrix's diagonal is a vector, but is compiled as a column. Stacking, broadcasting or
    multiplying it then silently mixes up its rows, or corrupts the heap. An upper triangle is a
    column, but is evaluated as a vector. A scalar cannot be summed along an axis.
    """
    kind = type(atom)
    if kind is diag_mat or kind is cp.upper_tri:
        return cp.reshape(atom, atom.shape, order="F")
    return atom.args[0] if kind is cp.Sum and not atom.args[0].shape else atom


def assembled(kind: type, args: Sequence[cp.Expression]) -> cp.Expression:
    """Build a sum, negation or entrywise product of arguments of one shape, without validation."""
    node: cp.Expression = object.__new__(kind)
    node.__dict__ = {"id": get_id(), "args": list(args), "_shape": args[0].shape, "_label": None}
    return node


def constraint_with_args(constraint: cp.Constraint, args: Sequence[cp.Expression]) -> cp.Constraint:
    """Return a new constraint of the same kind on other arguments."""
    if isinstance(constraint, Inequality | Equality):
        return type(constraint)(*args)
    return type(constraint)(*args, *constraint.get_data()[:-1])


def same_constraint(constraint: cp.Constraint, args: Sequence[cp.Expression]) -> cp.Constraint:
    """Return the constraint on other arguments. It keeps its id and label, for lookups."""
    twin = type(constraint)(*args, *constraint.get_data())
    return twin.set_label(constraint.label)


def given_name(leaf: cp.Expression) -> str | None:
    """Return the name that the user gave to a variable, parameter or constant, if any."""
    name: str | None = leaf._name
    automatic = not isinstance(leaf, cp.Constant) and name in (f"var{leaf.id}", f"param{leaf.id}")
    return None if automatic or not name else name


def rename(variable: cp.Variable, name: str) -> None:
    """Set the name of a variable that we created."""
    variable._name = name


def index_key(node: cp.Expression) -> Any:
    """Return the key that was written between the brackets of an indexing atom."""
    return getattr(node, "_orig_key", node.key)


def geo_mean_factors(atom: cp.Expression) -> Array:
    """Return a mask of the entries of a geometric mean that have a positive weight."""
    return np.asarray(atom._keep)


def supported_set(atom: cp.Expression) -> tuple[cp.Variable, list[cp.Constraint]]:
    """Return the variable and the constraints that define the set of a support function."""
    return atom._parent.x, list(atom._parent.constraints)


def own_domain(atom: cp.Expression) -> list[cp.Constraint]:
    """Return CVXPY's domain constraints for this one atom, without those of its arguments."""
    return list(atom._domain())


def jacobians(atom: cp.Expression, values: Sequence[Array]) -> list[Any]:
    """Return the transposed Jacobian in each argument, or None for it. Return [] on failure."""
    try:
        slopes = atom._grad(values)
    except (NotImplementedError, TypeError, ValueError, np.linalg.LinAlgError):
        return []
    return [s if s is None or sp.issparse(s) else np.reshape(s, (-1, atom.size)) for s in slopes]


def has_conic_form(atom_type: type) -> bool:
    """Check whether CVXPY can rewrite such an atom with cones."""
    return atom_type in CONIC_FORMS


def conic_form(
    atom: cp.Expression, args: Sequence[cp.Expression]
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """Return an affine expression and cone constraints that model the atom on affine `args`."""
    if isinstance(atom, cp.kl_div | cp.rel_entr):
        # CVXPY's conic forms of these two broadcast only scalars.
        args = [a if a.size in (1, atom.size) else cp.broadcast_to(a, atom.shape) for a in args]
    expression, constraints = CONIC_FORMS[type(atom)](with_args(atom, args), list(args))
    return expression, list(constraints)


def log_form(
    atom: cp.Expression, logs: Sequence[cp.Expression]
) -> tuple[cp.Expression, list[cp.Constraint]]:
    """Return the logarithm of a log-log convex or concave atom, from those of its arguments."""
    expression, constraints = LOG_FORMS[type(atom)](atom, list(logs))
    return expression, list(constraints)


def real_form(atom: cp.Expression) -> cp.Expression:
    """Rewrite a real-valued atom of complex arguments in their real and imaginary parts."""
    real = [cp.real(arg) if arg.is_complex() else arg for arg in atom.args]
    imaginary = [cp.imag(arg) if arg.is_complex() else None for arg in atom.args]
    if isinstance(atom, cp.von_neumann_entr | cp.quantum_rel_entr):
        # These two validate that the real dilation is symmetric, which CVXPY sees only in wraps.
        real = [cp.symmetric_wrap(part) for part in real]
        skew = wraps.skew_symmetric_wrap
        imaginary = [part if part is None else skew(part) for part in imaginary]
    return REAL_FORMS[type(atom)](atom, real, imaginary, {})[0]


def next_id(at_least: int = 0) -> int:
    """Return the id that CVXPY will give out next, after raising it to `at_least`.

    A worker that unpickles a problem raises it, so that no new node gets an id of that problem's.
    """
    ID_COUNTER.count = max(ID_COUNTER.count, at_least)
    return int(ID_COUNTER.count)


def coefficients(
    expressions: Sequence[cp.Expression], variables: Sequence[cp.Variable]
) -> tuple[sp.csc_array, Array]:
    """Return (A, b) such that Ax + b equals the real affine expressions, stacked.

    x stacks the variables. Both stacks are in column-major order. The expressions must pass
    `trees.is_matrix_form`.
    """
    *starts, width = np.cumsum([0, *(variable.size for variable in variables)])
    columns = {
        v.id: start + np.arange(v.size).reshape(v.shape, order="F")
        for v, start in zip(variables, starts, strict=True)
        if width >= _MANY_ENTRIES
    }
    # Each distinct slice of a variable is compiled as a small variable of its own.
    slices: dict[object, tuple[cp.Variable, Array]] = {}

    def replace_slice(atom: cp.Expression) -> cp.Expression:
        whole = atom.args[0]
        while isinstance(whole, Wrap):
            whole = whole.args[0]
        is_slice = type(atom) is index and isinstance(whole, cp.Variable) and whole.id in columns
        if not is_slice or not atom.size:
            return with_true_shape(atom)
        picked = np.ravel(atom.numeric([columns[whole.id]]), "F")
        if (key := (picked.tobytes(), atom.shape)) not in slices:
            slices[key] = cp.Variable(atom.shape), picked
        return slices[key][0]

    rewrite = Rewriter(replace_slice if columns else with_true_shape)
    expressions = [*map(rewrite, expressions)]
    matrix, offset = _build_matrix(expressions, [*variables, *(v for v, _ in slices.values())])
    if slices:
        places = np.concatenate([np.arange(width), *(picked for _, picked in slices.values())])
        matrix = sp.csc_array(matrix @ sp.eye_array(width, format="csr")[places]).sorted_indices()
    return matrix, offset


def _build_matrix(
    expressions: Sequence[cp.Expression], variables: Sequence[cp.Variable]
) -> tuple[sp.csc_array, Array]:
    if len(expressions) > _BATCH:
        batches = (expressions[i : i + _BATCH] for i in range(0, len(expressions), _BATCH))
        matrices, offsets = zip(*(_build_matrix(each, variables) for each in batches), strict=True)
        return sp.csc_array(sp.vstack(matrices)), np.concatenate(offsets)
    starts = np.cumsum([0, *(variable.size for variable in variables)])
    width, height = int(starts[-1]), sum(expression.size for expression in expressions)
    plain = all(e._all_support_cpp() and e._max_ndim() <= 2 for e in expressions)
    flat = get_problem_matrix(
        [expression.canonical_form[0] for expression in expressions],
        width,
        {variable.id: int(start) for variable, start in zip(variables, starts, strict=False)},
        {CONSTANT_ID: 1},
        {CONSTANT_ID: 0},
        height,
        cp.CPP_CANON_BACKEND if plain else cp.SCIPY_CANON_BACKEND,
    )
    flat = sp.coo_array(flat)
    column, row = np.divmod(flat.row.astype(np.int64), height)
    both = sp.csc_array((flat.data, (row, column)), shape=(height, width + 1))
    both.eliminate_zeros()
    return both[:, :width], both[:, [width]].toarray().ravel()


class Compiled:
    """A problem in CVXPY's matrix form for SCS, with the way back to its variables."""

    def __init__(self, problem: cp.Problem) -> None:
        self.data, self._chain, self._inverse = problem.get_problem_data(cp.SCS, ignore_dpp=True)

    def unpack(self, x: Array, z: Array) -> Any:
        """Return CVXPY's Solution, with values by variable id and multipliers by constraint id.

        The problem is not modified. `opt_val` is the constant that the matrices leave out.
        """
        info = {"status_val": 1, "pobj": 0.0, "solve_time": 0.0, "setup_time": 0.0, "iter": 0}
        return self._chain.invert({"x": x, "y": z, "s": z, "info": info}, self._inverse)


def set_value(problem: cp.Problem, value: float) -> None:
    """Overwrite the optimal value that a solve left on the problem."""
    problem._value = value
