"""The two hooks that let a user's own `problem.solve()` take a supremum or an infimum.

That call runs none of our code first, so no argument or scoped adapter can reach it, and CVXPY
offers no method to override for either job. Neither hook is used until an extremum is made, and
neither affects a problem that has none. tests/model/test_cvxpy_contract.py checks the reasons
given here, so that a hook can be removed when a release of CVXPY makes it needless.
"""

import inspect
from collections.abc import Callable

import cvxpy as cp

from duality.model import internals

_ATOMS_BY_CONE = {
    cp.SOC: internals.SOC_ATOMS,
    cp.PSD: internals.PSD_ATOMS,
    cp.ExpCone: internals.EXP_ATOMS,
    cp.PowCone3D: internals.POWCONE_ATOMS,
    cp.PowConeND: internals.POWCONE_ND_ATOMS,
}


def register(
    kind: type, cone: type, form: Callable[..., tuple[cp.Expression, list[cp.Constraint]]]
) -> None:
    """Add an atom class of ours to CVXPY's tables, with its conic `form` and the `cone` it needs.

    CVXPY looks up both by an atom's exact type, so a subclass of one of its atoms inherits neither.
    Its own `indicator` cannot replace ours: CVXPY does not see the cones inside that one, and so
    hands a solver malformed data for a semidefinite constraint. No existing entry is changed.
    """
    if kind not in internals.CONIC_FORMS:
        _ATOMS_BY_CONE.get(cone, internals.NONPOS_ATOMS).append(kind)
        internals.CONIC_FORMS[kind] = form


def is_unpacking() -> bool:
    """Check whether `Problem.unpack`, which stores a solver's answer, is on the call stack.

    It gets `problem.value` from `objective.value`, exactly as a user would, so only the stack tells
    the two apart. A user who asks for an extremum's value needs the inner problem solved. Doing so
    inside `solve()` too would add a solve for each entry, and would make `problem.value` infinite
    if the solver's point lay a rounding error outside the extremum's domain.
    """
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not cp.Problem.unpack.__code__:
        frame = frame.f_back
    return frame is not None
