"""Which solvers to try, at which settings, in which order.

Each solver has a list of ever more careful settings. `forms` has the matrices of the sides to
solve, by name: their cones and sizes decide which solvers can take them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from importlib.util import find_spec

import cvxpy as cp

from duality.errors import UnsupportedError
from duality.solve.backends import BACKENDS, Settings
from duality.solve.form import Form


class Rescaling(Enum):
    """How the variables are changed before a solve. The value is what a run's settings show."""

    EQUILIBRATE = True
    WHITEN = "whitened"
    ITERATE = "by its own answers"


@dataclass(frozen=True)
class Attempt:
    """One solver at one choice of settings."""

    solver: str
    settings: Settings = field(default_factory=dict)
    rescale: Rescaling | None = None


def _osqp(eps: float, iterations: int, **more: float) -> Settings:
    return {"eps_abs": eps, "eps_rel": eps, "max_iter": iterations, "polishing": True, **more}


def _ecos(eps: float) -> Settings:
    return {"abstol": eps, "reltol": eps, "feastol": eps, "max_iters": 200}


def _clarabel(eps: float, **more: float) -> Settings:
    return {"tol_gap_abs": eps, "tol_gap_rel": eps, "tol_feas": eps, **more}


def _scs(eps: float, iterations: int, **more: float) -> Settings:
    return {"eps_abs": eps, "eps_rel": eps, "max_iters": iterations, **more}


_HIGHS = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}
# A first attempt that claimed infeasibility falsely must not make the later ones give up too.
_OSQP_PERSIST = {"eps_prim_inf": 1e-15, "eps_dual_inf": 1e-15}
_CLARABEL_PERSIST = {"tol_infeas_abs": 1e-15, "tol_infeas_rel": 1e-15, "max_iter": 400}
# OSQP's own scaling and adaptive step stall on raw features; a fixed step does not.
_OSQP_FIXED = {"scaling": 0, "adaptive_rho": False, **_OSQP_PERSIST}
# Less regularization mends badly conditioned constraints, and breaks some degenerate ones.
_CLARABEL_REFINED = {
    "static_regularization_constant": 1e-12,
    "iterative_refinement_max_iter": 50,
    "iterative_refinement_reltol": 1e-15,
    "iterative_refinement_abstol": 1e-15,
    **_CLARABEL_PERSIST,
}

#: ECOS cannot be stopped at a time limit, so unless it is named it gets only small problems.
_MOST_FOR_ECOS = 50_000
#: Rescaling by the answers takes a dozen solves, so it gets at most this many matrix entries.
_MOST_FOR_RESCALING = 20_000
#: An interior-point step on a dense semidefinite block of order n takes n⁶ time and n⁴ memory,
#: and a failed allocation ends the process. Past the first size SCS goes first.
_SLOW_BLOCK, _LARGEST_BLOCK = 60, 200

_SETTINGS: dict[str, list[tuple[Settings, bool]]] = {
    "OSQP": [
        (_osqp(1e-6, 4_000), False),
        (_osqp(1e-9, 20_000, **_OSQP_PERSIST), True),
        (_osqp(1e-9, 50_000, rho=1.0, **_OSQP_FIXED), False),
        (_osqp(1e-9, 50_000, rho=10.0, **_OSQP_FIXED), False),
    ],
    "ECOS": [
        (_ecos(1e-10), False),
        (_ecos(1e-11), True),
        (_ecos(1e-8), False),
        (_ecos(1e-13), False),
    ],
    "CLARABEL": [
        (_clarabel(1e-10), False),
        (_clarabel(1e-13, **_CLARABEL_REFINED), False),
        (_clarabel(1e-12, **_CLARABEL_PERSIST), True),
        (_clarabel(1e-12, max_step_fraction=0.8, equilibrate_enable=False), False),
    ],
    "SCS": [
        (_scs(1e-8, 20_000), False),
        (_scs(1e-11, 50_000, eps_infeas=1e-15), True),
        (_scs(1e-11, 200_000, acceleration_lookback=0), False),
    ],
    "HIGHS": [
        (_HIGHS, False),
        ({**_HIGHS, "presolve": "off"}, True),
        ({**_HIGHS, "solver": "ipm"}, False),
    ],
}


def is_installed(name: str) -> bool:
    """Whether the solver of this upper-case name can be run."""
    if name in BACKENDS:
        return find_spec(BACKENDS[name].module) is not None
    return name in cp.installed_solvers()


def solver_name(given: str, own: Sequence[str] = ()) -> str:
    """The installed solver that a name stands for, in any letter case."""
    name = str(given).upper()
    if name in own or is_installed(name):
        return name
    if name == "ECOS":
        raise UnsupportedError(
            "ECOS is not installed: it has no wheels after Python 3.12. "
            "With a C compiler, `pip install ecos` builds it"
        )
    installed = ", ".join(sorted([*cp.installed_solvers(), *own]))
    raise UnsupportedError(f"no solver named {given} is installed; there are {installed}")


def at_defaults(solver: str, forms: dict[str, Form]) -> Attempt:
    """The solver as it ships. It is refused wherever `attempts_for` would refuse it."""
    attempts_for(solver, forms)
    # This undoes the one setting that an adapter makes of its own accord.
    return Attempt(solver, {"small_matrix_value": 1e-9} if solver == "HIGHS" else {})


def attempts_for(solver: str | None, forms: dict[str, Form]) -> list[Attempt]:
    """The attempts for one solver or, with None, for all that can take the forms."""
    block = max((order for form in forms.values() for order in form.cones.psd), default=0)
    if solver == "CLARABEL" and block > _LARGEST_BLOCK:
        raise UnsupportedError(
            f"a semidefinite block of order {block} is too large for CLARABEL; SCS takes it"
        )
    if solver is not None:
        if solver not in BACKENDS:
            return [Attempt(solver)]
        for side, form in forms.items():
            if missing := sorted(form.cones.kinds - BACKENDS[solver].cones):
                raise UnsupportedError(
                    f"{solver} cannot take the {side} problem, which has "
                    f"{' and '.join(missing)} cones; CLARABEL and SCS can"
                )
        attempts = [_attempt(solver, level) for level in range(len(_SETTINGS[solver]))]
        if solver == "ECOS" and not any(form.cones.kinds for form in forms.values()):
            # On a quadratic objective ECOS stalls short of 1e-10, and the polish is quicker.
            attempts.sort(key=lambda attempt: attempt.settings != _ecos(1e-8))
        return _with_rescaled(attempts, forms)
    kinds = frozenset().union(*(form.cones.kinds for form in forms.values()))
    is_linear = not kinds and not any(form.P.nnz for form in forms.values())
    order = ["CLARABEL", "ECOS", "OSQP", "SCS"]
    if is_linear:
        order.insert(0, "HIGHS")
    if any(len(form.b) + form.entries > _MOST_FOR_ECOS for form in forms.values()):
        order.remove("ECOS")
    if block > _SLOW_BLOCK:
        order = ["SCS", "CLARABEL"] if block <= 2 * _SLOW_BLOCK else ["SCS"]
    able = [name for name in order if kinds <= BACKENDS[name].cones and is_installed(name)]
    # The best solver gets two tries before the others get their first.
    ranked = sorted(
        (level - (name == "CLARABEL" and level > 0 and block <= _SLOW_BLOCK), place, level, name)
        for place, name in enumerate(able)
        for level in range(len(_SETTINGS[name]))
    )
    attempts = _with_rescaled([_attempt(name, level) for _, _, level, name in ranked], forms)
    if _SLOW_BLOCK // 2 < block <= _SLOW_BLOCK:
        # A short run of SCS costs a fraction of Clarabel's here, and is often enough.
        attempts.insert(0, Attempt("SCS", _scs(1e-9, 2_000)))
    return attempts


def _attempt(solver: str, level: int) -> Attempt:
    settings, rescale = _SETTINGS[solver][level]
    return Attempt(solver, settings, Rescaling.EQUILIBRATE if rescale else None)


def _with_rescaled(attempts: list[Attempt], forms: dict[str, Form]) -> list[Attempt]:
    """A small curved problem that two attempts leave open may have its optimum far out."""
    is_curved = any(form.cones.kinds for form in forms.values())
    if not is_curved or any(form.entries > _MOST_FOR_RESCALING for form in forms.values()):
        return attempts
    more = [replace(attempts[0], rescale=each) for each in (Rescaling.ITERATE, Rescaling.WHITEN)]
    return [*attempts[:2], *more, *attempts[2:]]
