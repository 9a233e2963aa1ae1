"""The ends of a linear function over a polyhedron, and the checks on their witnesses."""

import numpy as np
import pytest
import scipy.sparse as sp

from duality.analysis.sensitivity.polyhedron import Polyhedron
from duality.runtime.deadline import Deadline

INF = np.inf


@pytest.fixture
def wedge():
    """d₀ + d₁ <= 3, with d₁ >= −1 and d₂ = 0. So d₀ runs from −∞ to 4."""
    columns = np.array([-INF, -1, 0]), np.array([INF, INF, 0])
    rows = np.array([-INF]), np.array([3.0])
    return Polyhedron(sp.csr_array([[1.0, 1, 0]]), rows, columns, Deadline.after(None))


def test_both_ends(wedge):
    assert [end.value for end in wedge.of_entry(0)] == [-INF, -4]
    assert [end.value for end in wedge.of_row(0)] == [-INF, -INF]
    assert len([*wedge.spanning(np.arange(3))]) == 2 and not [*wedge.spanning(np.array([2]))]


@pytest.mark.parametrize(
    ("d", "y", "value"),
    [
        ([4, -1, 0], -1, -4),
        ([4, 0, 0], -1, np.nan),  # Outside.
        ([3, 0, 0], -1, np.nan),  # Not the minimum.
        ([0, 0, 0], 0, np.nan),  # The multiplier bounds nothing.
        ([4, -1, 0], -0.999, np.nan),
    ],
)
def test_a_minimum_needs_its_point_and_multiplier(wedge, d, y, value):
    end = wedge.checked_minimum(np.array([-1.0, 0, 0]), np.array(d, float), np.array([y], float))
    assert end.value == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    ("ray", "value"), [([-1, 1, 0], -INF), ([-1, 1.001, 0], np.nan), ([0, 0, 0], np.nan)]
)
def test_an_infinite_end_needs_its_ray(wedge, ray, value):
    end = wedge.checked_ray(np.array([1.0, 0, 0]), np.array(ray, float))
    assert end.value == pytest.approx(value, nan_ok=True)
