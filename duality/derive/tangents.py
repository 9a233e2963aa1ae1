"""The dual point that a primal point suggests: each conjugate variable at its atom's gradient.

Its Fenchel–Young gaps are 0. At a kink it has the central subgradient, which is only a guess.
"""

from collections.abc import Mapping

import cvxpy as cp
import numpy as np

from duality.derive.derivatives import passed_down
from duality.derive.push import AtomTerm
from duality.derive.raw_dual import RawDual
from duality.derive.rules.closed_forms import epigraph_of
from duality.model import algebra as al
from duality.model.arrays import Array
from duality.model.spaces import project
from duality.model.values import Values
from duality.runtime.errors import UnsupportedError

#: An epigraph's variable is set this share above its bound, so that a repair leaves it inside.
_ROOM = 1e-9


class Tangents:
    """Completes multipliers to a point of the raw dual."""

    def __init__(self, raw: RawDual) -> None:
        self._raw = raw
        # An atom's weight may be the variable of one above it, which must come first.
        self._terms = [(term, slope_variables(term)) for term in reversed(raw.terms)]
        self._weights: dict[int, Array] = {}

    def at(self, primal: Values, known: Mapping[int, Array]) -> dict[int, Array]:
        """Return a value for each dual variable. One with no gradient that is not `known` is 0."""
        found = {v.id: np.zeros(v.shape) for v in self._raw.variables} | dict(known)
        for term, unknown in self._terms:
            if tangents := term.conjugate.tangents:
                found |= {v.id: project(v, primal(best)) for v, best in tangents}
                continue
            for v, best in term.conjugate.gradients:
                found[v.id] = project(v, Values({**primal.point, **found})(best))
            slopes = [each for each in unknown if each[2].id not in known]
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

    def with_epigraphs(self, point: Mapping[int, Array]) -> dict[int, Array]:
        """Return the dual point, with each variable that bounds a penalty just above it."""
        found, values = dict(point), Values(point)
        for meaning in filter(None, map(epigraph_of, self._raw.side_constraints)):
            least = np.nan_to_num(values(meaning.value), nan=0.0, posinf=0.0)
            found[meaning.variable.id] = project(meaning.variable, least + _ROOM * np.abs(least))
        return found


def slope_variables(term: AtomTerm) -> list[tuple[cp.Expression, float, cp.Variable]]:
    """Return (z, c, u) for each argument z whose slope is c · u, for a variable u."""
    split = ((z, *al.split(slope)) for z, slope in term.conjugate.slopes)
    return [(z, c, u) for z, c, u in split if isinstance(u, cp.Variable) and u.size == z.size]
