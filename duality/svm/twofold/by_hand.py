"""The dual that is written by hand, held against the one that is derived."""

import numpy as np

from duality.derive.derivation import Derivation
from duality.model.arrays import Array
from duality.model.values import Values
from duality.optimality.cones import violation
from duality.svm.twofold import formulations
from duality.svm.twofold.explicit import Explicit

PROBES = 3


def compare_duals(table: Explicit, derivation: Derivation, alpha: Array) -> tuple[float, float]:
    """The dual by hand at α, and its largest relative difference from the derived one."""
    problems = formulations.dual(table), derivation.problem()
    if any([v.shape for v in each.variables()] != [alpha.shape] for each in problems):
        return np.nan, np.inf

    def profile(at: Array) -> list[Array]:
        """For each dual, its objective and then how far each row is missed, sorted."""
        found = []
        for problem in problems:
            values = Values({problem.variables()[0].id: at})
            missed = (violation(each, [values(each.expr)]).ravel() for each in problem.constraints)
            found.append(
                np.append(values(problem.objective.expr), np.sort(np.concatenate([*missed])))
            )
        return found

    # The probes fall below 0, inside the box and above C, so that each constraint shows.
    unit = table.caps if not table.is_hard else 1.0 + alpha.max()
    probes = np.random.default_rng(0).uniform(-1, 2, (PROBES, len(alpha))) * unit
    mismatch = 0.0
    for at in (alpha, *probes):
        by_hand, derived = profile(at)
        if by_hand.shape != derived.shape:
            return np.nan, np.inf
        scale = np.abs(by_hand) + np.abs(at).sum() + np.finfo(float).tiny
        mismatch = max(mismatch, float(np.max(np.abs(by_hand - derived) / scale)))
    return float(profile(alpha)[0][0]), mismatch
