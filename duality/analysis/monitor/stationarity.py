"""Meet the dual's stationarity equations r(y) = 0 by closed forms.

An *absorber* is a dual variable of which each entry stands alone in one equation, as that of a
bound or of ‖x‖₁ does. It can take up that equation's residual. The dual's other equations, such as
Σu = 1 for a softmax, are counted among these.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from duality.derive.raw_dual import RawDual
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.internals import Equality, Inequality, coefficients
from duality.model.spaces import is_plain, is_self_adjoint
from duality.model.trees import Substitution, is_matrix_form, variables_in
from duality.model.values import Values

DualValues = dict[int, Array]


@dataclass(frozen=True, eq=False)
class Selection:
    """An affine map in which each of `rows` has one of `entries`, times its slope."""

    rows: Array
    entries: Array
    slopes: Array


def selection(change: Callable[[Array], Array], labels: Array) -> Selection | None:
    """Return the linear map as a Selection, if it is one. `labels` numbers its input's entries."""
    ones, numbered = change(np.ones(labels.shape)), change(1.0 + labels)
    rows = np.flatnonzero(np.abs(ones) > 1e-9 * np.abs(ones).max(initial=0.0))
    entries = np.round(numbered[rows] / ones[rows] - 1).astype(int).clip(0, labels.size - 1)
    trial, expected = np.random.default_rng(0).uniform(1, 2, labels.size), np.zeros(len(ones))
    expected[rows] = ones[rows] * trial[entries]
    found = change(trial[labels])
    is_same = np.allclose(found, expected, 1e-6, 1e-9 * np.abs(found).max(initial=0.0))
    return Selection(rows, entries, ones[rows]) if is_same else None


class Stationarity:
    """The equations of one raw dual, as one flat vector r."""

    def __init__(self, raw: RawDual) -> None:
        self._raw, self.zero = raw, {v.id: np.zeros(v.shape) for v in raw.variables}
        others = (each.expr for each in raw.constraints if isinstance(each, Equality))
        self._rows = [*(each.residual for each in raw.equations), *others]
        self._constant = self.residual(self.zero)
        self.limits = {v.id: _limits(v, raw) for v in raw.variables}
        self.labels: dict[int, Array] = {}
        #: How each variable enters r, where that is a selection.
        self.selections = {v.id: self._selection(v) for v in raw.variables}
        self.absorbers = {v.id: found for v in raw.variables if (found := self._absorber(v))}
        curved = {v.id for v in variables_in(*(t.conjugate.penalty for t in raw.terms))}
        is_boxed = {
            k: np.isfinite(self.limits[k]).any() and k not in curved for k in self.absorbers
        }
        self._boxed = [k for k in self.absorbers if is_boxed[k]]
        self.priced = priced = {part.id for each in raw.multipliers for part in each.parts}
        # A cone's multiplier is like a ball's variable if another multiplier can then make room.
        has_lever = any(k not in self.absorbers and self.selections[k] for k in priced)
        unlimited = (k for k in self.absorbers if not (is_boxed[k] or k in curved))
        balls = [k for k in unlimited if has_lever or k not in priced]
        self.smooth = [] if balls else [k for k in self.absorbers if k in curved]
        #: The atoms' variables that are not smooth, and whose subgradients can only be guessed.
        self.guessed = [k for k in self.zero if k not in {*curved, *priced, *self.absorbers}]
        # What is left goes to the first that there is: a ball, smooth, a cone, a box, a bound.
        ranks = {
            k: (k not in balls, k not in curved, is_boxed[k], np.isinf(self.limits[k]).any())
            for k in is_boxed
        }
        self._last = sorted(ranks, key=ranks.__getitem__)
        counts = np.zeros(len(self._constant))
        for each in self.absorbers.values():
            counts[each.rows] += 1
        self.free, self.is_shared = np.flatnonzero(counts == 0), bool(np.any(counts > 1))
        self.has_choice = self.is_shared and bool(self._boxed)

    def residual(self, y: DualValues) -> Array:
        values = Values(y)
        return np.concatenate([[], *(values(each).ravel("F") for each in self._rows)])

    def coordinates(self, primal: Values) -> Array:
        """Return the entry of the primal point that each row multiplies in the Lagrangian."""
        x = np.concatenate([[], *(primal(e.coordinates).ravel("F") for e in self._raw.equations)])
        return np.concatenate([x, np.zeros(len(self._constant) - len(x))])

    def _selection(self, variable: cp.Variable) -> Selection | None:
        def change(value: Array) -> Array:
            return self.residual(self.zero | {variable.id: value}) - self._constant

        # Mirror images share a label, if the variable or else its equation is symmetric.
        plain = np.arange(variable.size).reshape(variable.shape)
        is_square = variable.ndim == 2 and variable.shape[0] == variable.shape[1]
        tried = [plain, *([np.minimum(plain, plain.T)] if is_square else [])]
        for labels in tried[-1:] if is_self_adjoint(variable) else tried:
            if found := selection(change, labels):
                self.labels[variable.id] = labels
                return found
        return None

    def _absorber(self, variable: cp.Variable) -> Selection | None:
        if (found := self.selections[variable.id]) is None or not len(found.rows):
            return None
        counts, allowed = (
            np.bincount(np.ravel(each), minlength=variable.size)
            for each in (found.entries, self.labels[variable.id])
        )
        return found if np.all(counts <= allowed) else None

    def _move(self, y: DualValues, r: Array, key: int, taken: Array) -> None:
        """Have an absorber take these amounts off its rows of r."""
        own, entries = self.absorbers[key], np.array(y[key]).ravel()
        entries[own.entries] -= taken / own.slopes
        y[key] = entries[self.labels[key]]
        r[own.rows] -= taken

    def absorb(self, y: DualValues, r: Array, x: Array, stiffness: Array | None = None) -> None:
        """Move the residual r into the absorbers, each row to the one that widens the gap least.

        `x` has the primal entry that each row multiplies. `stiffness` is how fast the row's smooth
        absorber moves with x, so that taking δ costs it δ²/(2 · stiffness).
        """
        if self.has_choice:
            self._fill_boxes(y, r, x, np.zeros(len(r)) if stiffness is None else stiffness)
        for key in self._last:
            self._move(y, r, key, r[self.absorbers[key].rows])

    def overflow(self, y: DualValues, share: float) -> Array:
        """Return what is left of r, if each absorber may use only this share of its limits."""
        rest = self.residual(y | {key: self.zero[key] for key in self.absorbers})
        room = np.zeros((2, len(rest)))
        for key, own in self.absorbers.items():
            ends = self.limits[key].reshape(2, -1)[:, own.entries] * -own.slopes
            room[:, own.rows] += np.sort(ends, axis=0) * share
        return np.asarray(rest - np.clip(rest, *room))

    def _fill_boxes(self, y: DualValues, r: Array, x: Array, stiffness: Array) -> None:
        costs, rooms = np.zeros((2, len(self._boxed), len(r)))
        for cost, room, key in zip(costs, rooms, self._boxed, strict=True):
            own, (low, high) = self.absorbers[key], self.limits[key]
            way, now = -np.sign(r[own.rows] * own.slopes), y[key].ravel()[own.entries]
            spare = np.where(
                way > 0, high.ravel()[own.entries] - now, now - low.ravel()[own.entries]
            )
            room[own.rows] = np.maximum(spare, 0.0) * np.abs(own.slopes)
            gain = self.gains[key][own.entries] / own.slopes + x[own.rows]
            cost[own.rows] = np.maximum(np.sign(r[own.rows]) * gain, 0.0)
        taken, left, places = np.zeros(costs.shape), np.abs(r), np.arange(len(r))
        for k in np.argsort(costs, axis=0, kind="stable"):
            wanted = np.maximum(left - costs[k, places] * stiffness, 0.0)
            taken[k, places] = np.minimum(rooms[k, places], wanted)
            left -= taken[k, places]
        signs = np.sign(r)
        for key, amounts in zip(self._boxed, taken, strict=True):
            self._move(y, r, key, (signs * amounts)[self.absorbers[key].rows])
            y[key] = np.clip(y[key], *self.limits[key])

    @cached_property
    def gains(self) -> dict[int, Array]:
        """The dual objective's slope in each entry of each variable, where it is linear."""
        terms = (f * core for f, core in al.terms(self._raw.objective) if core and core.is_affine())
        linear, found = al.add(al.number(0.0), *terms), {}
        for key, matrix in self._blocks([linear], [*self.zero]).items():
            found[key] = matrix.toarray().ravel()
        return {key: found.get(key, np.zeros(self.zero[key].size)) for key in self.zero}

    def _blocks(self, roots: list[cp.Expression], keys: list[int]) -> dict[int, sp.csr_array]:
        """Return the roots' coefficients in each of these variables, by its entries in C order."""
        variables = variables_in(*roots)
        twins = [cp.Variable(v.shape) for v in variables]
        roots = [*map(Substitution(zip(variables, twins, strict=True)), roots)]
        if not variables or not is_matrix_form(*roots):
            return {}
        matrix, found = sp.csc_array(coefficients(roots, twins)[0]), {}
        starts = np.cumsum([0, *(v.size for v in variables)])
        for v, start in zip(variables, starts, strict=False):
            if v.id in keys:
                columns = start + np.arange(v.size).reshape(v.shape, order="F").ravel()
                found[v.id] = sp.csr_array(matrix[:, columns])
        return found

    @cached_property
    def blocks(self) -> dict[int, sp.csr_array]:
        """The coefficients of r in each variable that is no absorber."""
        others = [v.id for v in self._raw.variables if v.id not in self.absorbers and is_plain(v)]
        return self._blocks(self._rows, others)


def _limits(variable: cp.Variable, raw: RawDual) -> Array:
    """Return the least and the greatest value that the dual's constraints allow each entry."""
    limits = np.multiply.outer([-np.inf, np.inf], np.ones(variable.shape))
    for each in (c for c in raw.constraints if isinstance(c, Inequality)):
        small, large = each.args
        is_size = isinstance(small, cp.abs | cp.norm_inf) and small.args[0] is variable
        if large is variable and small.is_constant():
            limits[0] = np.maximum(limits[0], Values({})(small))
        elif (
            (small is variable or is_size)
            and large.is_constant()
            and large.size in (1, variable.size)
        ):
            limits[1] = np.minimum(limits[1], most := Values({})(large))
            limits[0] = np.maximum(limits[0], -most) if is_size else limits[0]
    return limits
