"""Whether the optimum has a kink in a parameter, by solving again a little to either side.

With the gradient g, the remainder p*(θ + δ) − p*(θ) − ⟨g, δ⟩ is of the order of ‖δ‖² where the
optimum is smooth, and of ‖δ‖ at a kink. An error in g cancels between δ and −δ.
"""

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from duality.model.arrays import Array
from duality.model.values import dense

#: The relative size of the longer move, and the share of it that the shorter has.
_MOVE, _SHORTER = 1e-3, 1 / 8
#: An optimum, and how far it may be off.
Optimum = tuple[float, float]


def is_smooth(
    optimum_at: Callable[[Array], Optimum], parameter: cp.Parameter, at: Array, gradient: Array
) -> bool:
    """Whether the remainders vanish faster than a random move. If one is not known, they do not."""
    rng, (centre, error) = np.random.default_rng(0), optimum_at(at)
    finite = np.where(np.isfinite(at), at, 0.0)
    size = np.where(at != 0, np.abs(finite), np.abs(finite).max() or 1.0)
    is_whole = parameter.attributes["boolean"] or parameter.attributes["integer"]
    direction = size * rng.uniform(0.5, 1, at.shape) * rng.choice([-1, 1], at.shape)
    if parameter.is_complex():
        direction = direction * np.exp(1j * rng.uniform(0, np.pi, at.shape))

    def slope_jump(length: float) -> tuple[float, float]:
        remainder, noise = 0.0, 2 * error
        for way in (length, -length):
            moved = finite + way * direction
            move = (moved if is_whole else dense(parameter.project(moved))) - finite
            value, own_error = optimum_at(at + move)
            remainder += value - centre - np.vdot(gradient, move).real
            noise += own_error
        return abs(remainder) / length, noise / length

    jump, noise = slope_jump(_MOVE * _SHORTER)
    if not np.isfinite(jump + noise):
        return False
    return bool(jump <= noise or jump <= slope_jump(_MOVE)[0] / 3 + noise)
