"""Translate the user's own expression trees into a conic program, with no rounding anywhere.

CVXPY's compiler multiplies and adds coefficients in floating point, so it cannot be used here.
An expression becomes an array of exact forms. Variables are numbered as they are met.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from flint import fmpq

from duality.judge.proof.checker import MAX_ENTRIES, VERSION, Program
from duality.judge.proof.translation import affine_atoms, conic_atoms, spectral_atoms
from duality.judge.proof.translation.affine_atoms import Rule
from duality.judge.proof.translation.builder import Builder
from duality.judge.proof.translation.constraints import add_constraint, new_variable
from duality.judge.proof.translation.float_readings import reader
from duality.judge.proof.translation.lifted_products import LiftingBuilder
from duality.judge.proof.translation.linear_forms import (
    LinearForm,
    NotConvex,
    Refusal,
    array,
    complex_form,
    constant,
    form_sum,
    number,
    value_of,
)
from duality.model.arrays import Array
from duality.model.names import atom_name
from duality.model.values import parameter_value
from duality.runtime.deadline import Deadline
from duality.runtime.errors import InputError, NotConvexError, UnsupportedError


class Translator:
    """Turns expressions into arrays of exact linear forms, adding to `builder` as it goes.

    With `lifts`, each product of variables becomes a variable, for a nonconvex quadratic problem.
    `version` is that of the proof file whose program is to be reproduced.
    """

    #: By exact type, since a subclass may compute something else.
    rules: Mapping[type, Rule] = affine_atoms.RULES | conic_atoms.RULES | spectral_atoms.RULES

    def __init__(self, reading: str = "float", lifts: bool = False, version: int = VERSION) -> None:
        self.builder: Builder = LiftingBuilder() if lifts else Builder()
        self.read, self.lifts, self.version = reader(reading), lifts, version
        self._known: dict[int, tuple[cp.Expression, Array]] = {}
        #: By id, which is what makes two objects one variable for CVXPY.
        self.variables: dict[int, Array] = {}
        #: For each constraint, what `add_constraint` returned.
        self.places: list[Array | range | None] = []
        #: An atom on constants that is no rational, and so counts as convex or concave.
        self._irrational: str | None = None

    def program(self, problem: cp.Problem, deadline: Deadline | None = None) -> Program:
        """Return a program with exactly the problem's optimum, at the parameters' values."""
        if not isinstance(problem, cp.Problem):
            raise InputError(f"a proof needs a cvxpy.Problem, not {type(problem).__name__}")
        with self._naming_place("the objective"):
            objective = self(problem.objective.expr).item()
        for i, constraint in enumerate(problem.constraints):
            (deadline or Deadline()).check()
            with self._naming_place(constraint.label or f"constraint {i}"):
                self.places.append(add_constraint(self, constraint))
        with self._naming_place("the objective"):
            sense = "minimize" if isinstance(problem.objective, cp.Minimize) else "maximize"
            return self.builder.program(sense, objective)

    @contextmanager
    def _naming_place(self, place: str) -> Iterator[None]:
        """Turn a Refusal into an error for the user, which names this place in the problem."""
        try:
            yield
        except NotConvex as error:
            if self._irrational is None:
                raise NotConvexError("the problem is not DCP: {}", f"{place} {error}") from None
            raise UnsupportedError(
                f"proofs need rational data, but the problem has the atom {self._irrational} of a "
                "constant; compute that beforehand, with NumPy"
            ) from None
        except Refusal as error:
            raise UnsupportedError(f"no proof can be made, since {place} {error}") from None

    def __call__(self, root: cp.Expression) -> Array:
        """Return the expression's forms. The walk is iterative, since a tree may be very deep."""
        stack = [root]
        while stack:
            node = stack[-1]
            if id(node) in self._known:
                stack.pop()
                continue
            if node.size > MAX_ENTRIES:
                raise Refusal(f"has an expression of more than {MAX_ENTRIES:,} entries")
            if isinstance(node, cp.Variable):
                if node.id not in self.variables:
                    self.variables[node.id] = self._variable(node)
                forms = self.variables[node.id]
            elif isinstance(node, cp.Constant | cp.Parameter):
                forms = self.constants(_leaf_value(node))
            elif type(node) not in self.rules:
                raise Refusal(f"has the atom {atom_name(type(node))}")
            elif waiting := self._pending_arguments(node):
                stack += reversed(waiting)
                continue
            else:
                forms = self._atom(node)
            self._known[id(node)] = node, forms.reshape(node.shape)
        return self._known[id(root)][1]

    def _variable(self, node: cp.Variable) -> Array:
        return new_variable(self, node)

    def _pending_arguments(self, node: cp.Expression) -> list[cp.Expression]:
        """Return the arguments to translate first: not a sparse matrix, nor a squared norm."""
        args = node.args
        if isinstance(node, cp.Power) and node.p_used == 2 and conic_atoms.is_length(args[0]):
            args = args[0].args
        return [arg for arg in args if id(arg) not in self._known and not self.is_sparse(arg)]

    def _atom(self, node: cp.Expression) -> Array:
        forms = self.rules[type(node)](self, node)
        may_be_irrational = type(node) not in affine_atoms.RULES or type(node) is cp.abs
        if may_be_irrational and node.is_constant() and None in map(value_of, forms.flat):
            self._irrational = self._irrational or atom_name(type(node))
        return forms

    def constants(self, value: Any) -> Array:
        """Return the forms of an array of numbers."""
        forms = np.full(np.shape(value), None, object)
        forms.fill({})
        if sp.issparse(value):
            stored = sp.coo_array(value)
            for place, entry in zip(zip(*stored.coords, strict=True), stored.data, strict=True):
                forms[place] = form_sum([forms[place], self._scalar(entry.item())])
            return forms
        return array([self._scalar(entry) for entry in np.ravel(value).tolist()], forms.shape)

    def _scalar(self, value: float | complex) -> LinearForm:
        if isinstance(value, complex):
            return complex_form(self._scalar(value.real), self._scalar(value.imag))
        if math.isnan(value):
            raise Refusal("holds NaN")
        if math.isinf(value):
            return self.builder.infinity(1 if value > 0 else -1)
        return constant(self.read(value))

    def is_sparse(self, node: cp.Expression) -> bool:
        """Check whether the node is a real sparse matrix, perhaps inside `psd_wrap` or the like."""
        leaf = _unwrapped(node)
        is_matrix = isinstance(leaf, cp.Constant | cp.Parameter) and leaf.ndim == 2
        return is_matrix and not leaf.is_complex() and sp.issparse(_leaf_value(leaf))

    def entries(self, node: cp.Expression) -> list[tuple[int, int, fmpq]]:
        """Return (i, j, value) for each nonzero of a constant matrix, without making it dense."""
        if self.is_sparse(node):
            stored = sp.coo_array(_leaf_value(_unwrapped(node)))
            cells = zip(*(part.tolist() for part in (*stored.coords, stored.data)), strict=True)
            return [(i, j, number(self._scalar(v), "a coefficient")) for i, j, v in cells]
        forms = np.ndenumerate(self(node))
        return [(i, j, number(form, "a coefficient")) for (i, j), form in forms if form]


def _leaf_value(node: cp.Expression) -> Any:
    return node.value if isinstance(node, cp.Constant) else parameter_value(node)


def _unwrapped(node: cp.Expression) -> cp.Expression:
    while type(node) in affine_atoms.ALL_WRAPS:
        node = node.args[0]
    return node
