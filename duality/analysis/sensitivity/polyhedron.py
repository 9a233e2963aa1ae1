"""The extent of a linear function over a polyhedron, with each end checked.

The polyhedron is the set of d with  l <= Md <= u  and  L <= d <= U.  It holds 0. HiGHS proposes a
minimum of wᵀd, and the proposal is accepted only with its witnesses, recomputed here:

    a finite minimum:  a point d of the polyhedron, and multipliers y whose bound meets wᵀd:
                       wᵀd = yᵀ(Md) + (w − Mᵀy)ᵀd, and each term is least at one of its limits
    −inf:              a ray r that meets every finite limit when that is set to 0, with wᵀr < 0
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from duality.conic.highs import Highs
from duality.model.arrays import Array
from duality.runtime.deadline import Deadline

#: A witness may miss an equation by this share of its terms. HiGHS works to a tenth of it.
_ACCURACY = 1e-9
#: The simplex method leaves this share of a vector's largest entry in each of the others.
_ROUNDING = 1e-11
#: The data are equilibrated, so a minimum that is this close to 0 is 0.
_ZERO = 1e-13
_SETTINGS = {
    "presolve": "off",
    "simplex_strategy": 4,  # The primal method, since the objective is what changes.
    "primal_feasibility_tolerance": _ACCURACY / 10,
    "dual_feasibility_tolerance": _ACCURACY / 10,
}


@dataclass(frozen=True, eq=False)
class End:
    """A minimum, with the point that attains it, or the ray if it is −inf. NaN is "not known"."""

    value: float
    witness: Array | None = None


class Polyhedron:
    """The d with these lower and upper limits on each entry of Md, and of d."""

    def __init__(
        self,
        M: sp.sparray,
        rows: tuple[Array, Array],
        columns: tuple[Array, Array],
        deadline: Deadline,
    ) -> None:
        self._M, self._deadline = sp.csr_array(M), deadline
        self._highs = Highs(np.zeros(M.shape[1]), M, rows, columns, settings=_SETTINGS)
        #: M, and then a row for each entry of d.
        self.rows = sp.csr_array(sp.vstack([M, sp.eye_array(M.shape[1])]))
        self._lower, self._upper = (np.append(*each) for each in zip(rows, columns, strict=True))
        self._transposed = sp.csr_array(M.T)
        self._sizes, self._transposed_sizes = abs(self.rows), abs(self._transposed)

    @property
    def limits(self) -> tuple[Array, Array]:
        """The lower and the upper limits of `rows`."""
        return self._lower, self._upper

    def of_entry(self, j: int) -> tuple[End, End]:
        """Return the minima of dⱼ and of −dⱼ."""
        return self.least(np.array([j]), np.ones(1)), self.least(np.array([j]), -np.ones(1))

    def of_row(self, i: int, signs: tuple[int, ...] = (1, -1)) -> list[End]:
        """For each sign, the minimum of sign · (Md)ᵢ without that row's own limits."""
        entries, limits = slice(*self._M.indptr[i : i + 2]), (self._lower[i], self._upper[i])
        self._set_limits(i, -np.inf, np.inf)
        ends = [self.least(self._M.indices[entries], s * self._M.data[entries]) for s in signs]
        self._set_limits(i, *limits)
        return ends

    def _set_limits(self, i: int, lower: float, upper: float) -> None:
        self._lower[i], self._upper[i] = lower, upper
        self._highs.native.changeRowBounds(i, lower, upper)

    def spanning(self, places: Array) -> Iterator[End]:
        """Points and rays whose entries at these places span all that the polyhedron has there.

        A random function that is 0 on those found so far is minimized and maximized. If both give
        0, nothing is left to find. The last End is NaN if one could not be checked.
        """
        rng, basis = np.random.default_rng(0), np.empty((0, len(places)))
        while len(basis) < len(places):
            weights = _orthogonal(rng.normal(size=len(places)), basis)
            ends = (self.least(places, sign * weights) for sign in (1, -1))
            if (end := next((each for each in ends if each.value != 0), None)) is None:
                return
            yield end
            if end.witness is None:
                return
            basis = np.vstack([basis, _orthogonal(end.witness[places], basis)])

    def least(self, places: Array, weights: Array) -> End:
        """Return the minimum of Σ weights · d[places]."""
        if not np.any(weights):
            return End(0.0)
        native, unit = self._highs.native, np.abs(weights).max()
        w, end = np.zeros(self._M.shape[1]), End(np.nan)
        w[places] = weights / unit
        native.changeColsCost(len(places), places, w[places])
        # Rounding builds up in HiGHS's factors. They are renewed, and then its basis too.
        for renew in (lambda: None, lambda: native.setBasis(native.getBasis()), native.clearSolver):
            if np.isnan(end.value) and not self._deadline.has_passed:
                renew()
                end = self._proposal(w)
        native.changeColsCost(len(places), places, 0 * weights)
        return End(unit * end.value, end.witness)

    def _proposal(self, w: Array) -> End:
        native, status = self._highs.native, self._highs.run(self._deadline.left)
        if status == "Optimal":
            solution = native.getSolution()
            return self.checked_minimum(
                w, np.array(solution.col_value), np.array(solution.row_dual)
            )
        if "nbounded" not in status:
            return End(np.nan)
        # HiGHS gives no ray where one variable alone runs off, and then −w shows which.
        upper, lower = self._upper[-len(w) :], self._lower[-len(w) :]
        alone = np.where(np.isinf(np.where(w < 0, upper, lower)), -w, 0.0)
        end = self.checked_ray(w, np.array(native.getPrimalRay()[2]))
        return self.checked_ray(w, alone) if np.isnan(end.value) else end

    def checked_minimum(self, w: Array, d: Array, y: Array) -> End:
        """wᵀd, if d is in the polyhedron and the multipliers y show that no point does better."""
        slopes = np.append(y, w - self._transposed @ y)
        terms = np.append(0 * y, np.abs(w) + self._transposed_sizes @ np.abs(y))
        limits = np.where(slopes > 0, self._lower, self._upper)
        is_open = np.isinf(limits)
        if np.any(is_open & (np.abs(slopes) > _ACCURACY * terms + _noise(np.append(y, w)))):
            return End(np.nan)
        parts, value = slopes * np.where(is_open, 0.0, limits), float(w @ d)
        doubt = _ACCURACY * (np.abs(w) @ np.abs(d) + np.abs(parts).sum()) + _noise(d) + _ZERO
        if parts.sum() >= -doubt:
            return End(0.0)
        is_met = abs(value - parts.sum()) <= doubt and self._holds(d, self._lower, self._upper)
        return End(value, d) if is_met else End(np.nan)

    def checked_ray(self, w: Array, ray: Array) -> End:
        """−inf, if the polyhedron holds every multiple of the ray and wᵀd falls along it."""
        ray = ray / (np.abs(ray).max() or 1.0)
        falls = w @ ray < -_ACCURACY * (np.abs(w) @ np.abs(ray)) - _noise(ray)
        lower, upper = (np.where(np.isinf(each), each, 0.0) for each in (self._lower, self._upper))
        return End(-np.inf, ray) if falls and self._holds(ray, lower, upper) else End(np.nan)

    def _holds(self, d: Array, lower: Array, upper: Array) -> bool:
        rows, room = self.rows @ d, _ACCURACY * (self._sizes @ np.abs(d)) + _noise(d)
        return bool(np.all((rows >= lower - room) & (rows <= upper + room)))


def _noise(vector: Array) -> float:
    return _ROUNDING * float(np.abs(vector).max(initial=0.0))


def _orthogonal(vector: Array, basis: Array) -> Array:
    """Return the vector's part that is orthogonal to the rows of the basis, at unit length."""
    for _ in range(2):
        vector = vector - basis.T @ (basis @ vector)
    return np.asarray(vector / np.linalg.norm(vector))
