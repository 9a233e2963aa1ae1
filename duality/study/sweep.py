"""`compare`: run every problem with every solver, and resume from saved runs."""

import hashlib
import math
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

from duality.conic.attempts import is_installed, solver_name
from duality.conic.budget import Budget
from duality.conic.solvers import BACKENDS
from duality.model.tolerances import DEFAULT_TOL
from duality.report.provenance import provenance
from duality.runtime.errors import InputError
from duality.runtime.messages import counted
from duality.runtime.pipes import INSIDE_A_RUN
from duality.study.builds import current_build, describe_change
from duality.study.cluster import run_on_cluster
from duality.study.comparison import Comparison
from duality.study.jobs import Entrant, Finish, Job, Result, RunSettings
from duality.study.journal import Journal
from duality.study.own_solvers import has_options, own_solver
from duality.study.processes import run_locally
from duality.study.progress_bar import note, showing_progress
from duality.study.row import Row
from duality.study.sources import Problems, collect

Solver = str | tuple[str, Mapping[str, Any]] | Callable[[Any], Any]


def compare(
    problems: Problems,
    solvers: Solver | Iterable[Solver] | Mapping[str, Solver] | None = None,
    *,
    jobs: int = 1,
    defaults: bool = False,
    tol: float = DEFAULT_TOL,
    time_limit: float | None = 60.0,
    scheduler: str | None = None,
    results: str | os.PathLike[str] | None = None,
    progress: bool = False,
) -> Comparison:
    """Solve each problem's primal and dual with each solver, and check what the solver claims.

    Each run, of one problem with one solver, has its own process.

    Parameters
    ----------
    problems : path, cvxpy.Problem, list or mapping
        A file, a folder or a problem, a list of those, or a mapping from names to them. A folder
        gives its LP, MPS, QPS and sparse SDPA files, and its Python files that name a `problem`,
        including those in subfolders. Reading a Python file runs it.
    solvers : solver, list or mapping, optional
        A solver is a name; a pair of a name and the options for CVXPY's `solve`; or your own
        function, from a `cvxpy.Problem` to a point. A mapping gives each a label. By default,
        whichever of OSQP, ECOS, Clarabel, SCS, HiGHS and QICS are installed.
    jobs : int, default 1
        How many runs are made at once, or -1 for one on every core.
    defaults : bool, default False
        If true, each solver runs once on the primal and once on the dual, at its own default
        settings. Otherwise settings are tightened as needed and answers polished, as in `verify`.
    tol : float, default 1e-6
        The relative tolerance at which answers and claims are judged.
    time_limit : float or None, default 60
        Seconds for each run, including reading the problem. None means no limit.
    scheduler : str, optional
        The address of a Dask scheduler to run on, in place of `jobs`.
    results : str or path-like, optional
        A file to which each finished run is appended, and from which a sweep resumes. A saved run
        is reused if its problem and settings, this package's version and source code, and the
        versions of CVXPY and the solver are all unchanged. Otherwise it is run again, and its old
        result stays in the file. A warning says how many runs a change of software affects.
    progress : bool, default False
        Whether to show progress on standard error. That warning is then printed there too.

    Returns
    -------
    Comparison
        A row for each problem and solver, in the order given.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import duality
    >>> x = cp.Variable()
    >>> problems = {"floor": cp.Problem(cp.Minimize(cp.square(x)), [x >= 3])}
    >>> duality.compare(problems, ["OSQP", "CLARABEL"])
    <Comparison: 2 of 2 runs verified>
    """
    if INSIDE_A_RUN in os.environ:
        raise InputError("a model file in a comparison cannot start a comparison of its own")
    limit = math.inf if time_limit is None else time_limit
    settings = RunSettings(bool(defaults), Budget.start(None, tol, limit).tol, float(limit))
    entrants, execute = _solvers(solvers), _executor(jobs, scheduler)
    sources = collect(problems)
    builds = {each.name: current_build(each.name) for each in entrants}
    plan = [Job(source, e, settings, builds[e.name]) for source in sources for e in entrants]
    rows = _sweep(plan, execute, None if results is None else Journal(results), progress)
    data_hash = hashlib.sha256(" ".join(source.digest for source in sources).encode()).hexdigest()
    described = ", ".join(map(_described, entrants))
    stated = {"solvers": described, **vars(settings), "jobs": None if scheduler else jobs}
    names = filter(None, builds)
    return Comparison(rows, **vars(settings), provenance=provenance(names, stated, data_hash))


Executor = Callable[[Sequence[Job], Finish], None]


def _solvers(given: Any) -> list[Entrant]:
    if given is None:
        given = [name for name in BACKENDS if is_installed(name)]
    elif isinstance(given, str) or not isinstance(given, Iterable) or has_options(given):
        given = [given]
    pairs = given.items() if isinstance(given, Mapping) else ((None, each) for each in given)
    found: dict[str, Entrant] = {}
    for label, each in pairs:
        entrant = _entrant(None if label is None else str(label), each)
        if found.setdefault(entrant.label, entrant) != entrant:
            raise InputError(f"two solvers are called {entrant.label}; label them, in a mapping")
    if not found:
        raise InputError("a comparison needs at least one solver")
    return [*found.values()]


def _entrant(label: str | None, given: Any) -> Entrant:
    if callable(given) or has_options(given):
        return own_solver(label, given)
    return Entrant(label or solver_name(given), solver_name(given))


def _described(entrant: Entrant) -> str:
    what = f"{entrant.name}{entrant.options}" or "a function"
    return entrant.label if what == entrant.label else f"{entrant.label} = {what}"


def _executor(jobs: int, scheduler: str | None) -> Executor:
    if not isinstance(jobs, Integral) or not (jobs >= 1 or jobs == -1):
        raise InputError(f"jobs must be a positive whole number, or -1 for every core, not {jobs}")
    if scheduler is None:
        return partial(run_locally, at_once=(os.cpu_count() or 1) if jobs == -1 else int(jobs))
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise InputError(f"the scheduler must be an address, as HOST:PORT, not {scheduler!r}")
    if jobs != 1:
        raise InputError("give jobs or a scheduler, not both: a cluster uses all its threads")
    return partial(run_on_cluster, address=scheduler)


def _build_notices(plan: Sequence[Job], journal: Journal) -> list[str]:
    """Say how many saved runs will be judged again because of their build, and what changed."""
    changes = Counter(
        describe_change(old, job.build) for job in plan if (old := journal.other_build(job))
    )
    return [
        f"judging {counted(count, 'saved run')} again, because {change}; "
        f"the old results stay in {journal.path}, and do not count"
        for change, count in changes.items()
    ]


def _sweep(
    plan: Sequence[Job], execute: Executor, journal: Journal | None, progress: bool
) -> tuple[Row, ...]:
    rows: dict[tuple[str, str], Row] = {}
    for job in plan:
        if journal is not None and (row := journal.find(job)):
            rows[job.names] = replace(row, problem=job.source.name, solver=job.solver.label)
    if progress and journal is not None:
        note(f"reused {len(rows)} of {len(plan)} runs from {journal.path}")
    for notice in _build_notices(plan, journal) if journal is not None else ():
        if progress:
            note(notice)
        else:
            warnings.warn(notice, stacklevel=3)
    if left := [job for job in plan if job.names not in rows]:
        with showing_progress(len(rows), len(plan)) if progress else nullcontext() as show:

            def finish(job: Job, result: Result) -> None:
                if journal is not None and result.lasting and job.solver.name:
                    journal.add(job, result)
                rows[job.names] = result.row
                if show is not None:
                    show(result.row)

            execute(left, finish)
    return tuple(rows[job.names] for job in plan)
