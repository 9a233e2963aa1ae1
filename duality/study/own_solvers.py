"""A user's own solver in a comparison: a function from a problem to a point.

A named solver with options is such a function too. Either is timed, and its point goes to `check`.
"""

import io
import pickle
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from math import nan
from numbers import Number
from pathlib import Path
from typing import Any

import cloudpickle
import cvxpy as cp
from scipy.optimize import OptimizeResult

from duality.api.verify_and_check import check, verify
from duality.conic.attempts import solver_name
from duality.conic.run import Run
from duality.judge.claims import claim_of_status
from duality.judge.verdict import UNDECIDED, Decision, Verdict, decide
from duality.report.from_evidence import evidence_of
from duality.runtime.errors import DualityError, InputError, UnsupportedError
from duality.runtime.messages import one_line
from duality.study.jobs import Entrant
from duality.study.solver_defaults import Judgement
from duality.study.sources import pack, reduced, unpack

_NO_OPTIMUM = (Verdict.INFEASIBLE, Verdict.UNBOUNDED)


def has_options(given: object) -> bool:
    """Return whether this is a pair of a solver's name and its options."""
    return isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Mapping)


def own_solver(label: str | None, given: Any) -> Entrant:
    """Return a function, or a pair of a solver's name and its options, ready to be sent."""
    name, text = "", ""
    if has_options(given):
        name, options = solver_name(given[0]), dict(given[1])
        text = f"({', '.join(sorted(f'{key}={value!r}' for key, value in options.items()))})"
        given = partial(_solve_with, name, options)
    label = label or name + text or str(getattr(given, "__name__", type(given).__name__))
    buffer = io.BytesIO()
    with ExitStack() as cleanup:
        try:
            _FunctionPacker(buffer, cleanup).dump(given)
        except Exception as error:  # Pickling runs the code of whatever the function holds.
            said = one_line(error)
            raise InputError(f"{label} cannot be sent to another process: {said}") from None
    return Entrant(label, name, buffer.getvalue(), text)


def _solve_with(name: str, options: dict[str, Any], problem: cp.Problem) -> None:
    problem.solve(solver=name, **options)


class _FunctionPacker(cloudpickle.Pickler):  # type: ignore[misc]
    """Sends the user's own modules whole, since a cluster may not have them.

    CVXPY's variables and parameters go by id, so that they can become those of the run's problem.
    """

    def __init__(self, buffer: io.BytesIO, cleanup: ExitStack) -> None:
        super().__init__(buffer)
        self._cleanup = cleanup

    def persistent_id(self, value: Any) -> tuple[int, bytes] | None:
        is_leaf = type(value) in (cp.Variable, cp.Parameter)
        return (value.id, pickle.dumps(value)) if is_leaf else None

    def reducer_override(self, value: Any) -> Any:
        module = sys.modules.get(getattr(value, "__module__", "")) if callable(value) else None
        known = cloudpickle.list_registry_pickle_by_value()
        if module and module.__name__ not in known and _is_users(module):
            cloudpickle.register_pickle_by_value(module)
            self._cleanup.callback(cloudpickle.unregister_pickle_by_value, module)
        own = reduced(value)
        return super().reducer_override(value) if own is NotImplemented else own


def _is_users(module: Any) -> bool:
    """Return whether a module is a Python file that was not installed."""
    path = Path(getattr(module, "__file__", None) or "")
    ours = Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path.suffix == ".py" and not is_installed and not any(map(path.is_relative_to, ours))


def _function_of(own: Entrant, leaves: dict[int, Any]) -> Callable[[cp.Problem], Any]:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, leaf: Any) -> Any:
            return leaves.setdefault(leaf[0], pickle.loads(leaf[1]))

    return Unpacker(io.BytesIO(own.function)).load()  # type: ignore[no-any-return]


def by_own_solver(
    problem: cp.Problem, own: Entrant, tol: float, is_from_memory: bool
) -> Iterator[Judgement]:
    """Run the solver on a copy of the problem, which it may change, and judge on the problem."""
    copy = unpack(pack(problem))
    leaves = [*copy.variables(), *copy.parameters()] if is_from_memory else []
    function = _function_of(own, {each.id: each for each in leaves})
    for variable in copy.variables():
        variable.value = None
    start = time.perf_counter()
    try:
        answer = function(copy)
    except NotImplementedError as error:
        raise UnsupportedError(one_line(error) or "the solver does not take it") from None
    except (Exception, SystemExit) as error:
        raise DualityError(f"the solver raised {type(error).__name__}: {error}") from None
    seconds = time.perf_counter() - start - ((copy.compilation_time or 0.0) if own.name else 0.0)
    point, status = _point_and_claim(answer, copy)
    runs = [Run("primal", own.name, {}, status, seconds)]
    yield Judgement(UNDECIDED, "it finished.", (nan, nan), {}, runs, is_final=False)
    if point is not None:
        try:
            report = check(problem, point, tol=tol)
        except InputError as error:
            raise DualityError(f"the solver's answer is not a point: {error}") from None
    elif status in _NO_OPTIMUM:
        report = verify(problem, tol=tol)
    else:
        raise DualityError(f"the solver gave no point{f', and said {status}' * bool(status)}")
    decision, values = Decision(report.verdict, report.evidence), (nan, nan)
    found = Judgement(decision, report.summary, values, {}, runs, notes=report.notes)
    if point is not None:
        is_false = status == "optimal" and report.verdict is Verdict.REFUTED
        values = report.primal_value, report.dual_value
        yield replace(found, values=values, checks=report.checks, false_claim=is_false)
    elif report.verdict == status:
        yield found
    else:
        reason = f"it claimed that the problem is {status}, but {report.summary}"
        is_known = report.verdict is Verdict.VERIFIED
        claimed = replace(evidence_of(report), claim=claim_of_status(status))
        decision = decide(claimed) if is_known else UNDECIDED
        is_false = report.optimal or report.verdict in _NO_OPTIMUM
        yield replace(found, decision=decision, reason=reason, false_claim=is_false)


def _point_and_claim(answer: Any, problem: cp.Problem) -> tuple[Any, str]:
    """Return the point as `check` takes it, or None; and the status that was claimed, if any."""
    variables, status = problem.variables(), problem.status or ""
    if isinstance(answer, OptimizeResult):
        answer, status = answer.x, "optimal" if answer.get("success") else "stopped"
    elif answer is None or (status and isinstance(answer, Number) and answer == problem.value):
        is_set = all(each.value is not None for each in variables)
        return {each: each.value for each in variables} if is_set else None, status
    else:
        status = ""
    if isinstance(answer, Mapping):
        return answer, status
    if len(variables) != 1:
        raise DualityError(
            "with several variables, the solver must return a mapping to their values"
        )
    return {variables[0]: answer}, status
