"""Choose which solvers to try, at which settings, and in which order.

An *attempt* is one solver at one choice of settings, and each solver has a list of ever more
careful ones. The argument `forms` maps the name of each problem to solve ("primal", "dual") to its
matrix form. Their cones and sizes decide which solvers can take them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from importlib.util import find_spec

import cvxpy as cp

from duality.conic import memory
from duality.conic.answer import Settings
from duality.conic.form import Form
from duality.conic.presolve import schur_orders
from duality.conic.solvers import BACKENDS
from duality.model.internals import Solver
from duality.runtime.errors import InputError, UnsupportedError


class Rescaling(Enum):
    """How the variables are changed before a solve. The value is what a run's settings show."""

    EQUILIBRATE = True
    WHITEN = "whitened"
    ITERATE = "by its own answers"
    FACE = "on its minimal face"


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


def _qics(start: float, gap: float, least_gap: float = 1e-12) -> Settings:
    return {"start": start, "gap": gap, "least_gap": least_gap, "tol_gap": 0.0}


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
#: A step of Clarabel on a semidefinite block of order n takes n⁶ time. Past the first order SCS
#: goes before it, past the second it is never chosen, and past the third it is refused.
_SLOW_BLOCK, _SLOWEST_BLOCK, _LARGEST_BLOCK = 60, 120, 200
#: QICS goes first once the blocks have more entries than one of order 20, all together.
_FEW_ENTRIES = 400
#: QICS factors a dense matrix with a row for each variable, and fills one for each cone. These
#: are the most rows, and the most entries to fill, at which it is chosen.
_MOST_SCHUR_ROWS, _MOST_SCHUR_ENTRIES = 5_000, 10**8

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
    # A large start gives strictly feasible points. Where an optimum lies far out, it costs digits.
    "QICS": [(_qics(1e9, 1e-8), False), (_qics(1e4, 1e-9), False), (_qics(1e9, 1e-10), True)],
    "HIGHS": [
        (_HIGHS, False),
        ({**_HIGHS, "presolve": "off"}, True),
        ({**_HIGHS, "solver": "ipm"}, False),
    ],
}


def is_installed(name: str) -> bool:
    """Check whether the solver with this upper-case name can be run."""
    if name in BACKENDS:
        return find_spec(BACKENDS[name].module) is not None
    return name in cp.installed_solvers()


def solver_name(given: object, own: Sequence[str] = ()) -> str:
    """Return the upper-case name of the installed solver that a name or CVXPY's object denotes.

    `own` has further names to accept: those of the solvers that a family of problems brings.
    """
    if isinstance(given, Solver):
        if not type(given).__module__.startswith("cvxpy."):
            raise UnsupportedError(
                f"{type(given).__name__} is a custom solver, which cannot be run here; "
                "solve the problem with it, and pass the point to `check`"
            )
        given = given.name()
    if not isinstance(given, str):
        raise InputError(f"a solver is given by its name, not as {type(given).__name__}")
    name = given.upper()
    if name in own or is_installed(name):
        return name
    if name == "ECOS":
        raise UnsupportedError(
            "ECOS is not installed: it has no wheels after Python 3.12. "
            "With a C compiler, `pip install ecos` builds it"
        )
    installed = ", ".join(sorted([*cp.installed_solvers(), *own]))
    raise UnsupportedError(f"no solver named {given} is installed; there are {installed}")


def default_attempt(solver: str, forms: dict[str, Form]) -> Attempt:
    """Return the attempt at the solver's default settings. Raises where `attempts_for` does."""
    attempts_for(solver, forms)
    # This undoes the one setting that an adapter makes by itself.
    return Attempt(solver, {"small_matrix_value": 1e-9} if solver == "HIGHS" else {})


def attempts_for(solver: str | None, forms: dict[str, Form]) -> list[Attempt]:
    """Return the attempts for one solver or, with None, for all that can take the forms."""
    if solver is None:
        return _automatic_attempts(forms)
    if solver not in BACKENDS:
        return [Attempt(solver)]
    for side, form in forms.items():
        _require_supported(solver, side, form)
    attempts = [_attempt(solver, level) for level in range(len(_SETTINGS[solver]))]
    if solver == "ECOS" and not any(form.cones.kinds for form in forms.values()):
        # On a quadratic objective ECOS stalls short of 1e-10, and the polish is quicker.
        attempts.sort(key=lambda attempt: attempt.settings != _ecos(1e-8))
    return _with_face(attempts) if solver == "QICS" else _with_rescaled(attempts, forms)


def _require_supported(solver: str, side: str, form: Form) -> None:
    if missing := sorted(form.cones.kinds - BACKENDS[solver].cones):
        raise UnsupportedError(
            f"{solver} cannot take the {side} problem, which has "
            f"{' and '.join(missing)} cones; CLARABEL and SCS can"
        )
    block = max(form.cones.psd, default=0)
    if not memory.fits(solver, form):
        reason = f"it {memory.shortage(memory.needed(solver, form))}"
    elif solver == "CLARABEL" and block > _LARGEST_BLOCK:
        reason = "each step would take minutes"
    else:
        return
    what = f"a semidefinite block of order {block}" if block else f"the {side} problem"
    other = "QICS" if _suits_schur(form) else "SCS"
    raise UnsupportedError(f"{what} is too large for {solver}, as {reason}; {other} takes it")


def is_large(form: Form) -> bool:
    """Check whether the semidefinite blocks are large enough for QICS to be the quickest."""
    return sum(order**2 for order in form.cones.psd) > _FEW_ENTRIES


def _suits_schur(form: Form) -> bool:
    """Check whether QICS can take the form, with a Schur complement of moderate size."""
    rows, cones = min(schur_orders(form)), form.cones
    return (
        cones.kinds <= BACKENDS["QICS"].cones
        and rows <= _MOST_SCHUR_ROWS
        and rows**2 * (len(cones.psd) + len(cones.soc)) <= _MOST_SCHUR_ENTRIES
        and memory.fits("QICS", form)
    )


def _automatic_attempts(forms: dict[str, Form]) -> list[Attempt]:
    """Return attempts for all solvers that can take the forms, the most promising first."""
    block = max((order for form in forms.values() for order in form.cones.psd), default=0)
    kinds = frozenset().union(*(form.cones.kinds for form in forms.values()))
    is_linear = not kinds and not any(form.P.nnz for form in forms.values())
    has_schur = block > 0 and all(map(_suits_schur, forms.values()))
    order = ["CLARABEL", "ECOS", "OSQP", "SCS"]
    if is_linear:
        order.insert(0, "HIGHS")
    if any(len(form.b) + form.entries > _MOST_FOR_ECOS for form in forms.values()):
        order.remove("ECOS")
    if block > _SLOW_BLOCK:
        order = ["SCS"] if has_schur or block > _SLOWEST_BLOCK else ["SCS", "CLARABEL"]
    able = [
        name
        for name in order
        if kinds <= BACKENDS[name].cones
        and is_installed(name)
        and all(memory.fits(name, form) for form in forms.values())
    ]
    # The best solver gets two tries before the others get their first.
    ranked = sorted(
        (level - (name == "CLARABEL" and level > 0 and block <= _SLOW_BLOCK), place, level, name)
        for place, name in enumerate(able)
        for level in range(len(_SETTINGS[name]))
    )
    attempts = _with_rescaled([_attempt(name, level) for _, _, level, name in ranked], forms)
    if has_schur:
        first, *later = attempts_for("QICS", forms)
        if any(map(is_large, forms.values())):
            return [first, *later[:2], *attempts[:1], *later[2:], *attempts[1:]]
        return [*attempts[:2], first, *attempts[2:]]
    if _SLOW_BLOCK // 2 < block <= _SLOW_BLOCK:
        # A short run of SCS costs a fraction of Clarabel's here, and is often enough.
        attempts.insert(0, Attempt("SCS", _scs(1e-9, 2_000)))
    return attempts


def _with_face(attempts: list[Attempt]) -> list[Attempt]:
    """Insert, as the second attempt, the first one on the form's minimal face."""
    return [attempts[0], replace(attempts[0], rescale=Rescaling.FACE), *attempts[1:]]


def interior_point_attempts(form: Form) -> list[Attempt]:
    """Return the most accurate attempts, for a proof. SCS is used only if no other solver fits."""
    block = max(form.cones.psd, default=0)
    schur = [Attempt("QICS", _qics(start, 1e-10, 1e-13)) for start in (1e9, 1e4)]
    schur = schur if block and _suits_schur(form) else []
    # With no interior, more steps than these only make Clarabel panic.
    tight = _clarabel(1e-12, **(_CLARABEL_PERSIST | {"max_iter": 60}))
    direct = [Attempt("CLARABEL", tight, rescale) for rescale in (None, Rescaling.EQUILIBRATE)]
    most = _SLOW_BLOCK // 2 if schur else _SLOW_BLOCK
    direct = direct if block <= most and memory.fits("CLARABEL", form) else []
    ordered = [*schur, *direct] if is_large(form) else [*direct[:1], *schur, *direct[1:]]
    return ordered or [_attempt("SCS", 0)]


def margin_attempt(form: Form) -> Attempt:
    """Return the attempt for maximizing a margin, which needs accuracy only if the margin is 0."""
    best = interior_point_attempts(form)[0]
    return Attempt("QICS", _qics(1e3, 0.5, 1e-11)) if best.solver == "QICS" else best


def _attempt(solver: str, level: int) -> Attempt:
    settings, rescale = _SETTINGS[solver][level]
    return Attempt(solver, settings, Rescaling.EQUILIBRATE if rescale else None)


def _with_rescaled(attempts: list[Attempt], forms: dict[str, Form]) -> list[Attempt]:
    """Insert rescaled attempts for a small conic problem, whose optimum may be far from 0."""
    is_curved = any(form.cones.kinds for form in forms.values())
    if not is_curved or any(form.entries > _MOST_FOR_RESCALING for form in forms.values()):
        return attempts
    more = [replace(attempts[0], rescale=each) for each in (Rescaling.ITERATE, Rescaling.WHITEN)]
    return [*attempts[:2], *more, *attempts[2:]]
