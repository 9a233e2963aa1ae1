"""Make one run of a sweep: read the problem, solve and judge it, and return its row."""

import contextlib
import math
import random
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np

from duality.api.verify_and_check import verify
from duality.conic.run import Run
from duality.conic.solvers import BACKENDS
from duality.formats.problems.problem_file import read
from duality.formats.text import read_bytes, suffix
from duality.judge.checks import Check
from duality.judge.verdict import Decision, Verdict
from duality.runtime.errors import DualityError, InputError, UnsupportedError
from duality.runtime.global_state import quietly
from duality.runtime.messages import one_line
from duality.study.jobs import Result, Task
from duality.study.model_inputs import watch_opened_files, watching_environment
from duality.study.own_solvers import by_own_solver
from duality.study.row import Row
from duality.study.solver_defaults import Judgement, at_own_defaults
from duality.study.sources import unpack

#: A warning; or an input that was read, with its hash; or a result, and whether it is the last.
Message = str | tuple[str, str] | tuple[Result, bool]
_LONGEST_NOTE = 2000
#: These warnings are about a program's code, and Python hides them by default.
_FOR_DEVELOPERS = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


def warm_up() -> None:
    """Load all that a run would, so that no solver's time includes an import."""
    for backend in BACKENDS.values():
        with contextlib.suppress(ImportError):
            import_module(backend.module)
    # These two load more as they first solve. Others may start threads, which a fork would lose.
    x = cp.Variable(2)
    with contextlib.suppress(DualityError):
        verify(cp.Problem(cp.Minimize(cp.sum_squares(x)), [x >= 1]), solver=["OSQP", "SCS"])


def attempt(task: Task, scratch: Path, tell: Callable[[Message], None]) -> None:
    """Make one run.

    Each finding goes to `tell` at once, since the run may be killed at any time.
    """
    as_note = partial(_as_note, task, scratch)
    try:
        with _warnings_to(lambda message: tell(as_note(message))):
            problem = _problem(task, scratch, tell)
    except Exception as error:
        reason = _describe_error(error).replace(
            str(scratch / Path(task.path or "").name), task.problem
        )
        reason = reason.replace(task.path, task.problem) if task.path else reason
        tell((task.failed("unreadable", reason, lasting=False), True))
        return
    try:
        with quietly():
            for judgement in _judgements(problem, task):
                row = replace(_row(task, judgement), notes=tuple(map(as_note, judgement.notes)))
                tell((Result(row), judgement.is_final))
    except UnsupportedError as error:
        tell((task.failed("unsupported", error), True))
    except InputError as error:
        tell((task.failed("unreadable", error), True))
    except Exception as error:
        tell((task.failed("crashed", _describe_error(error)), True))


def _as_note(task: Task, scratch: Path, text: object) -> str:
    """Return a warning or a report's note as a sentence with no path, so that repeats are equal.

    The row names the problem, and may be reused for a copy of the file under another name.
    """
    note, name = one_line(text, _LONGEST_NOTE), Path(task.path or "").name
    for place in (scratch / name, task.path, f"In {name}") if task.path else ():
        note = note.removeprefix(f"{place}, ").removeprefix(f"{place}: ")
    return note if note.endswith((".", "…", "!", "?")) else f"{note}."


@contextlib.contextmanager
def _warnings_to(hear: Callable[[object], None]) -> Iterator[None]:
    """Pass each warning to `hear`, whatever filters the environment has set."""
    with warnings.catch_warnings():
        warnings.simplefilter("default")
        for category in _FOR_DEVELOPERS:
            warnings.simplefilter("ignore", category)
        warnings.showwarning = lambda message, *_, **__: hear(message)
        yield


def _describe_error(error: Exception) -> str:
    return str(error) if isinstance(error, DualityError) else f"{type(error).__name__}: {error}"


def _problem(task: Task, scratch: Path, tell: Callable[[Message], None]) -> cp.Problem:
    if task.path is None:
        return unpack(task.contents)
    path = Path(task.path)
    if not _has_contents(path, task.contents):
        path = scratch / path.name
        path.write_bytes(task.contents)
    if suffix(path) != ".py":
        return read(path)
    _seed_generators()

    def opened(file: str, digest: str) -> None:
        if file != str(path):
            tell((file, digest))

    stop = watch_opened_files(opened)
    try:
        with watching_environment(opened):
            return read(path)
    finally:
        stop()


def _seed_generators() -> None:
    """Give every solver the same problem, even if the model draws its data without a seed.

    NumPy takes the seed of a new generator from `randbits`, and Python from `Random.seed(None)`.
    Both are replaced for good, since this process ends with its run.
    """
    random.seed(0)
    np.random.seed(0)
    seeds, seed = random.Random(0), random.Random.seed

    def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
        seed(generator, seeds.getrandbits(128) if a is None else a, version)

    random.Random.seed = seeded  # type: ignore[method-assign,assignment]
    np.random.bit_generator.randbits = seeds.getrandbits  # type: ignore[attr-defined]


def _has_contents(path: Path, contents: bytes) -> bool:
    """Return whether the file has these contents here, so that it can be read beside its data."""
    try:
        return read_bytes(path) == contents
    except InputError:
        return False


def _judgements(problem: cp.Problem, task: Task) -> Iterator[Judgement]:
    """Solve and judge. Solvers get no time limit, or answers would depend on the machine's load."""
    if task.solver.function:
        yield from by_own_solver(problem, task.solver, task.settings.tol, task.path is None)
        return
    if task.settings.defaults:
        yield from at_own_defaults(problem, task.solver.name, task.settings.tol)
        return
    report = verify(problem, solver=task.solver.name, tol=task.settings.tol)
    false = [run for run in _last_runs(report.runs).values() if _is_false(run, report.verdict)]
    claims = [f"The claim that the {run.side} is {run.status} is false." for run in false]
    yield Judgement(
        Decision(report.verdict, report.evidence),
        " ".join([report.summary, *claims]),
        (report.primal_value, report.dual_value),
        report.checks,
        report.runs,
        false_claim=bool(false),
        notes=report.notes,
    )


def _is_false(run: Run, verdict: Verdict) -> bool:
    """Return whether the verdict or the checks contradict the status that the solver claimed.

    A point that was polished is no longer the solver's own, so it is not counted against the
    solver.
    """
    if run.status != "optimal":
        return run.finding == "wrong"
    # A nonconvex problem may have no optimum where its dual or its relaxation has one.
    has_no_optimum = verdict in (Verdict.INFEASIBLE, Verdict.UNBOUNDED) and run.finding != "optimal"
    return has_no_optimum or (run.finding == "not optimal" and not run.polish_steps)


def _last_runs(runs: Sequence[Run]) -> Mapping[str, Run]:
    return {run.side: run for run in runs if run.side in ("primal", "dual")}


def _row(task: Task, found: Judgement) -> Row:
    def error(name: str) -> float:
        value = found.checks.get(name, Check(math.inf, 0.0)).value
        return float(value) if math.isfinite(value) else math.nan

    statuses = {side: one_line(run.status) for side, run in _last_runs(found.runs).items()}
    primal, dual = (
        math.fsum(run.time for run in found.runs if run.side == side) for side in ("primal", "dual")
    )
    return Row(
        task.problem,
        task.solver.label,
        found.decision.verdict.value,
        primal_status=statuses.get("primal", ""),
        dual_status=statuses.get("dual", ""),
        false_claim=found.false_claim,
        primal_value=float(found.values[0]),
        dual_value=float(found.values[1]),
        gap=error("strong_duality"),
        primal_residual=error("primal_feasibility"),
        dual_residual=error("dual_feasibility"),
        stationarity=error("stationarity"),
        complementarity=error("complementary_slackness"),
        primal_time=primal,
        dual_time=math.nan if task.solver.function else dual,
        time=primal + dual,
        reason=one_line(found.reason),
        evidence=None if found.decision.basis is None else found.decision.basis.value,
    )
