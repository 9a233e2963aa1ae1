"""Copying the user's expression trees onto private variables, so that theirs are never modified.

The copy is also normalized. Attributes become constraints, the matrices of quadratic forms are
tested, and the atoms in `INLINED` are replaced by their conic forms.
"""

from collections.abc import Callable, Iterable
from typing import Any

import cvxpy as cp
import numpy as np

from duality.model.abstract_functions import AbstractAtom
from duality.model.arrays import Array
from duality.model.counterpart import Counterpart, is_auxiliary
from duality.model.internals import (
    DivExpression,
    Equality,
    Inequality,
    LogicExpression,
    Not,
    PartialProblem,
    SuppFuncAtom,
    conic_form,
    constraint_with_args,
    geo_mean_factors,
    given_name,
    indicator,
    nonneg_wrap,
    nonpos_wrap,
    nsd_wrap,
    supported_set,
    with_args,
)
from duality.model.names import atom_name
from duality.model.quadratic_forms import Gram
from duality.model.safe_spelling import Respelling
from duality.model.tolerances import ROUNDING
from duality.model.trees import has_parameters
from duality.model.unused_entries import SELECTIONS, Pruner
from duality.model.values import Point, Values, dense, is_finite
from duality.model.walk import Walk, are_same
from duality.runtime.errors import InputError, NotConvexError, UnsupportedError

#: Atoms whose value CVXPY itself gets from a solver or from variables outside their arguments.
INLINED = (cp.perspective, SuppFuncAtom, indicator, PartialProblem)
#: A rational exponent further than this from the one asked for would change the problem.
EXPONENT_ERROR = 1e-12


class Copier(Walk[cp.Expression]):
    """Copies trees, and collects the constraints that attributes and inlined atoms imply.

    A private variable keeps the attributes that define its space (symmetric, complex, ...) and
    loses those that are constraints (nonneg, bounds, PSD), which need multipliers of their own.
    `twins` pairs each variable with its copy, and `implied` lists (owner, kind, constraint).

    With `freeze`, parameters become constants of the same name, and `given` may override their
    values by id. Variables in `keep` are not copied. Without `convex`, indefinite quadratic forms
    are accepted, and integer entries are relaxed and listed in `integers` and `booleans`.
    """

    def __init__(
        self,
        freeze: bool,
        keep: Iterable[cp.Variable] = (),
        convex: bool = True,
        given: Point | None = None,
    ) -> None:
        super().__init__((variable, variable) for variable in keep)
        self._freeze, self.convex, self._given = freeze, convex, given or {}
        self.integers: list[tuple[cp.Variable, Array]] = []
        self.booleans: list[tuple[cp.Variable, Array]] = []
        self._grams: dict[int, tuple[float, Gram]] = {}
        self._prune = Pruner()
        #: Gives a variable's or a parameter's copy its name.
        self.name_of: Callable[[cp.Expression], str | None] = given_name
        self.twins: list[tuple[cp.Variable, cp.Variable]] = []
        self.implied: list[tuple[cp.Expression, str, cp.Constraint]] = []
        self.inlined: list[str] = []
        self.counterparts: list[tuple[Counterpart, cp.Expression]] = []
        self.met_non_finite = False

    def constraint(self, constraint: cp.Constraint) -> cp.Constraint:
        """Copy a constraint as <=, ==, or a PSD, second-order, exponential or power cone."""
        kind = type(constraint)
        if kind in (cp.NonNeg, cp.NonPos, cp.Zero):
            side = self(constraint.args[0])
            return side >= 0 if kind is cp.NonNeg else side <= 0 if kind is cp.NonPos else side == 0
        args = [self(arg) for arg in constraint.args]
        if kind is cp.SOC and args[1].is_complex():
            args[1] = _real_and_imaginary(args[1], constraint.axis)
        if isinstance(constraint, cp.PowCone3D):
            return cp.PowCone3D(*args, np.reshape(constraint.alpha.value, args[0].shape))
        if kind in (Inequality, Equality, cp.PSD, cp.SOC, cp.ExpCone, cp.PowConeND):
            return constraint_with_args(constraint, args)
        raise UnsupportedError(f"constraints of type {kind.__name__} are not supported")

    def visit(self, node: cp.Expression) -> cp.Expression:
        if isinstance(node, cp.Variable):
            return self._variable(node)
        if isinstance(node, cp.Parameter):
            if not self._freeze:
                return node
            node = cp.Constant(Values(self._given).raw(node), name=self.name_of(node))
        if isinstance(node, cp.Constant):
            if not is_finite(node.value):
                self.met_non_finite = True
            return node
        if self._freeze and isinstance(node, AbstractAtom):
            node.refuse()
        if isinstance(node, Counterpart):
            self.counterparts.append((node, self(node.objective)))
            self.implied += [(node, node.kind, self.constraint(each)) for each in node.constraints]
            return self(node.objective)
        if isinstance(node, INLINED):
            return self._inline(node)
        if type(node) in SELECTIONS and (pruned := self._prune(node)) is not node:
            for variable in node.variables():
                if not is_auxiliary(variable):
                    self(variable)  # It may occur only in the entries that were left out.
            return self(pruned)
        args = [self(arg) for arg in node.args]
        if isinstance(node, Not):
            return 1 - args[0]
        if isinstance(node, LogicExpression) and not node.is_constant():
            raise UnsupportedError(
                f"the logic atom {type(node).__name__} is not supported; write it as linear "
                "constraints on the booleans, such as a + b >= 1 for Or(a, b) == 1"
            )
        if isinstance(node, cp.QuadForm) and not node.is_constant():
            return self._quadratic_form(node, *args)
        if isinstance(node, cp.Power) and node.p_used is None:
            if self._freeze:
                return self(cp.power(node.args[0], float(Values(self._given)(node.p))))
            if self.convex:
                raise NotConvexError("the exponent of {} is a parameter; give it as a number", node)
        if getattr(node, "approx_error", 0.0) > EXPONENT_ERROR:
            return _with_exact_exponent(node, args[0])
        if isinstance(node, DivExpression) and _is_zero_somewhere(args[1]):
            raise InputError("an expression divides by 0")
        if isinstance(node, cp.huber):
            return cp.huber(args[0], self(node.M))
        return node if are_same(args, node.args) else with_args(node, args)

    def _variable(self, variable: cp.Variable) -> cp.Expression:
        given = variable.attributes
        booleans = _flat_indices(variable, variable.boolean_idx)
        integers = np.union1d(booleans, _flat_indices(variable, variable.integer_idx))
        if len(integers) and self.convex:
            raise NotConvexError("the variable {} is boolean or integer, so not convex", variable)
        space = {key: given[key] for key in ("complex", "imag", "symmetric", "diag", "hermitian")}
        if given["PSD"] or given["NSD"]:
            space |= {"complex": False, "hermitian" if given["complex"] else "symmetric": True}
        twin = cp.Variable(
            variable.shape,
            name=self.name_of(variable),
            sparsity=variable.sparse_idx or False,
            **space,
        )
        self.twins.append((variable, twin))
        self.remember(variable, twin)
        if len(integers):
            self.integers.append((twin, integers))
        if len(booleans):
            self.booleans.append((twin, booleans))
        for constraint in variable.domain:
            copy = self.constraint(constraint)
            has_number = any(side.is_constant() for side in copy.args)
            if len(integers) and isinstance(copy, Inequality) and has_number:
                copy = _round_bound_inward(copy, integers)
            if isinstance(copy, cp.PSD):
                kind = "PSD" if given["PSD"] else "NSD"
            else:
                kind = "lower bound" if copy.args[0].is_constant() else "upper bound"
            self.implied.append((twin, kind, copy))
        # The wraps keep what the DCP rules knew from the attributes.
        is_matrix = twin.is_real() and twin.ndim == 2
        if variable.is_nonneg():
            twin = nonneg_wrap(twin)
        if variable.is_nonpos():
            twin = nonpos_wrap(twin)
        if is_matrix and given["PSD"]:
            twin = cp.psd_wrap(twin)
        if is_matrix and given["NSD"]:
            twin = nsd_wrap(twin)
        return twin

    def _inline(self, node: cp.Expression) -> cp.Expression:
        if isinstance(node, PartialProblem):
            expression, constraints = node.args[0].objective.expr, node.args[0].constraints
        elif isinstance(node, indicator):
            expression, constraints = cp.Constant(0.0), node.args
        else:
            expression, constraints = conic_form(_safe_to_compile(node), node.args)
        name = atom_name(type(node))
        self.inlined.append(name)
        copy = cp.reshape(self(expression), node.shape, order="F")
        self.implied.extend((node, name, self.constraint(each)) for each in constraints)
        if node.is_nonneg():
            return nonneg_wrap(copy)
        return nonpos_wrap(copy) if node.is_nonpos() else copy

    def _quadratic_form(
        self, node: cp.Expression, z: cp.Expression, matrix: cp.Expression
    ) -> cp.Expression:
        while isinstance(matrix, cp.psd_wrap | nsd_wrap) and not has_parameters(matrix):
            matrix = matrix.args[0]
        if id(matrix) not in self._grams:
            try:
                self._grams[id(matrix)] = _signed_gram(node, matrix)
            except NotConvexError:
                if self.convex:
                    raise
                return cp.QuadForm(z, _symmetric(matrix))
        sign, gram = self._grams[id(matrix)]
        form = cp.QuadForm(z, gram)
        return form if sign > 0 else -form


def _safe_to_compile(atom: cp.Expression) -> cp.Expression:
    """Apply `Respelling` to the trees that a perspective or a support function holds inside."""
    respell = Respelling()
    if isinstance(atom, cp.perspective):
        clone = with_args(atom, atom.args)
        clone.f = respell(atom.f)
        return clone
    x, constraints = supported_set(atom)
    safe = [*map(respell.constraint, constraints)]
    return atom if are_same(safe, constraints) else cp.suppfunc(x, safe)(*atom.args)


def _real_and_imaginary(entries: cp.Expression, axis: int) -> cp.Expression:
    """Stack the real and the imaginary parts, which keeps the norms along the axis."""
    parts = [cp.real(entries), cp.imag(entries)]
    return cp.vstack(parts) if entries.ndim == 2 and axis == 0 else cp.hstack(parts)


def _is_zero_somewhere(node: cp.Expression) -> bool:
    return node.is_constant() and not has_parameters(node) and not Values({})(node).all()


def _flat_indices(variable: cp.Variable, index: Any) -> Array:
    """Return the column-major indices of the entries to which an attribute's `index` applies."""
    if not np.size(index):
        return np.empty(0, dtype=int)
    places = np.arange(variable.size).reshape(variable.shape or (1,), order="F")
    return np.unique(places[tuple(index)])


def _round_bound_inward(bound: Inequality, integers: Array) -> Inequality:
    """Round a bound on the integer entries to the nearest whole numbers that it allows."""
    is_lower = bound.args[0].is_constant()
    given, entries = bound.args if is_lower else bound.args[::-1]
    limits = np.array(np.broadcast_to(Values({})(given), entries.shape), float).ravel(order="F")
    if np.all(limits[integers] == np.round(limits[integers])):
        return bound
    # A whole number that misses the bound only by rounding meets it, as it would meet a row.
    own, slack = limits[integers], ROUNDING * np.abs(np.nan_to_num(limits[integers]))
    slack = np.minimum(slack, 0.5)
    limits[integers] = np.ceil(own - slack) if is_lower else np.floor(own + slack)
    moved = cp.Constant(limits.reshape(entries.shape, order="F"))
    return Inequality(moved, entries) if is_lower else Inequality(entries, moved)


def _symmetric(matrix: cp.Expression) -> cp.Expression:
    value = Values({}).raw(matrix)
    if abs(value - value.conj().T).max() == 0:
        return matrix
    name = given_name(matrix) if isinstance(matrix, cp.Constant) else None
    return cp.Constant((value + value.conj().T) / 2, name=name)


def _signed_gram(node: cp.Expression, matrix: cp.Expression) -> tuple[float, Gram]:
    """Return ±1 and a PSD matrix whose product is `matrix`. A `psd_wrap` is tested, not trusted."""
    if has_parameters(matrix):
        if matrix.is_psd() or matrix.is_nsd():
            return (1.0, Gram(matrix)) if matrix.is_psd() else (-1.0, Gram(-matrix))
        raise NotConvexError("the matrix of {} is a parameter that is not declared PSD", node)
    value = Values({}).raw(matrix)
    if not is_finite(value):
        raise InputError("the matrix of a quadratic form holds NaN or inf")
    matrix = _symmetric(matrix)
    for sign, gram in ((1.0, Gram(matrix)), (-1.0, Gram(-matrix))):
        if gram.root is not None:
            return sign, gram
    detail = ""
    if matrix.shape[0] <= 2000:
        eigenvalues = np.linalg.eigvalsh(dense(value))
        detail = f", with eigenvalues from {eigenvalues[0]:.3g} to {eigenvalues[-1]:.3g}"
    raise NotConvexError(f"{{}} is not convex: its matrix is indefinite{detail}", node)


def _with_exact_exponent(node: cp.Expression, arg: cp.Expression) -> cp.Expression:
    """Rebuild the atom with its exponent as given, where CVXPY would round it to a fraction."""
    if isinstance(node, cp.PnormApprox):
        if node.axis is not None:
            raise UnsupportedError(f"a norm along an axis needs p = 2, not {node.original_p}")
        return cp.pnorm(arg, node.original_p, keepdims=node.keepdims, approx=False)
    if isinstance(node, cp.GeoMeanApprox):
        weights = np.zeros(len(geo_mean_factors(node)))
        weights[geo_mean_factors(node)] = node.p
        return cp.geo_mean(arg, weights, approx=False, axis=node.axis, keepdims=node.keepdims)
    return cp.power(arg, float(node.p.value), approx=False)
