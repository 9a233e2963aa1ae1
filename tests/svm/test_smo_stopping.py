"""What SMO's two outer loops share, against plain NumPy."""

import numpy as np
import pytest

from duality.svm.problem.gap import SUM_ROUNDING
from duality.svm.solvers.stopping import dual_gain, rounding_floor, snap_to_bounds
from duality.svm.solvers.subproblem import Subproblem


def test_the_gain_is_the_change_in_the_dual():
    rng, places, box = np.random.default_rng(0), np.array([1, 3]), (-np.ones(4), np.ones(4))
    X, targets, old = rng.normal(size=(4, 3)), rng.normal(size=4), np.array([0.5, 0, -0.5, 0])
    K, new = X @ X.T, np.array([0.5, 0.25, -0.5, -0.25])
    before, after = (Subproblem(np.arange(4), *box, b, targets - K @ b, 1) for b in (old, new))
    values = [targets @ b - b @ K @ b / 2 for b in (old, new)]
    assert dual_gain(after.part(places), before, places) == pytest.approx(values[1] - values[0])


@pytest.mark.parametrize(("beta", "size"), [([0.0, 0, 0], 7), ([3.0, -2, 0], 7 + 2 * 5 / 4)])
def test_the_rounding_floor_by_hand(beta, size):
    targets, diagonal = np.array([1.0, -2, 7]), np.array([1.0, 4, 100])
    block = Subproblem(np.arange(3), np.full(3, -9.0), np.full(3, 9.0), np.array(beta), targets, 1)
    assert rounding_floor(block, targets, diagonal, 1 / 4) / SUM_ROUNDING == pytest.approx(size)


@pytest.mark.parametrize(("diagonal", "left"), [(0.0, 0.0), (1e6, 1e-12)])
def test_a_tiny_multiplier_stays_if_it_moves_a_margin(diagonal, left):
    beta = np.array([1e-12, 0.5, 1.0])
    snap_to_bounds(beta, np.zeros(3), np.ones(3), diagonal, 1e-10)
    assert beta.tolist() == [left, 0.5, 1.0]
