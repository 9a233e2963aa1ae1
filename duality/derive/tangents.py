"""The dual point that a primal point suggests: each conjugate variable at its atom's gradient.

Its Fenchel–Young gaps are 0. At a kink it has the central subgradient, which is only a guess.
"""

from collections.abc import Mapping

import cvxpy as cp
import numpy as np

from duality.derive.derivatives import passed_down
from duality.derive.push import AtomTerm
from duality.derive.raw_dual import RawDual
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.spaces import project
from duality.model.values import Values
from duality.runtime.errors import UnsupportedError


class Tangents:
    """Completes multipliers to a point of the raw dual."""

    def __init__(self, raw: RawDual) -> None:
        self._raw = raw
        # An atom's weight may be the variable of one above it, which must come first.
        self._terms = [(term, _slope_variables(term)) for term in reversed(raw.terms)]
        self._weights: dict[int, Array] = {}

    def at(self, primal: Values, multipliers: Mapping[int, Array]) -> dict[int, Array]:
        """Return a value for each dual variable. One with no gradient and none given is 0."""
        found = {v.id: np.zeros(v.shape) for v in self._raw.variables} | dict(multipliers)
        for term, slopes in self._terms:
            if tangents := term.conjugate.tangents:
                found |= {v.id: project(v, primal(best)) for v, best in tangents}
                continue
            weight = self._weights.get(id(term))
            if weight is None:
                weight = np.broadcast_to(Values(found)(term.weight), term.atom.shape)
                self._weights |= {id(term): weight} if term.weight.is_constant() else {}
            if not (slopes and weight.any()):
                continue
            try:
                gradients = passed_down(term.atom, weight, primal, [z for z, _, _ in slopes])
            except (UnsupportedError, np.linalg.LinAlgError):
                continue
            for (_, factor, variable), gradient in zip(slopes, gradients, strict=True):
                found[variable.id] = project(
                    variable, np.where(np.isfinite(gradient), gradient, 0) / factor
                )
        return found


def _slope_variables(term: AtomTerm) -> list[tuple[cp.Expression, float, cp.Variable]]:
    """Return (z, c, u) for each argument z whose slope is c · u, for a variable u."""
    split = ((z, *al.split(slope)) for z, slope in term.conjugate.slopes)
    return [(z, c, u) for z, c, u in split if isinstance(u, cp.Variable) and u.size == z.size]
