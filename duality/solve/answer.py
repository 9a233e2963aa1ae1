"""What a solver is told, and what it says."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from duality.model.arrays import Array

Settings = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Answer:
    """A solver's claim, with its point x and its multipliers z.

    `status` is optimal, inaccurate, infeasible, unbounded, stopped or failed. `inner` is an x
    well inside the cones, if the solver passed one on its way.
    """

    status: str
    x: Array
    z: Array
    inner: Array | None = None

    @property
    def has_point(self) -> bool:
        """Whether the vectors are finite, and a solution rather than a ray."""
        is_finite = np.isfinite(self.x).all() and np.isfinite(self.z).all()
        return self.status not in ("infeasible", "unbounded") and bool(is_finite)
