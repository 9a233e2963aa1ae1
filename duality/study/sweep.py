"""`compare`: every problem with every solver."""

import hashlib
import math
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from numbers import Integral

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
from duality.study.jobs import Finish, Job, Result, RunSettings
from duality.study.journal import Journal
from duality.study.processes import run_locally
from duality.study.progress_bar import note, showing_progress
from duality.study.row import Row
from duality.study.sources import Problems, collect


def compare(
    problems: Problems,
    solvers: str | Iterable[str] | None = None,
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

    `problems` is a file, a folder or a `cvxpy.Problem`, a list of those, or a mapping of names to
    them. With `defaults`, a solver runs once at its own settings and gets no help. Each run has its
    own process, which is ended after `time_limit` seconds. There are `jobs` of them at once, or
    they run on the Dask cluster at `scheduler`. Finished runs are kept in the file `results`, and
    are not made again. `progress` is shown on standard error.
    """
    if INSIDE_A_RUN in os.environ:
        raise InputError("a model file in a comparison cannot start a comparison of its own")
    limit = math.inf if time_limit is None else time_limit
    settings = RunSettings(bool(defaults), Budget.start(None, tol, limit).tol, float(limit))
    names, execute = _solvers(solvers), _executor(jobs, scheduler)
    sources = collect(problems)
    builds = {name: current_build(name) for name in names}
    plan = [Job(source, name, settings, builds[name]) for source in sources for name in names]
    rows = _sweep(plan, execute, None if results is None else Journal(results), progress)
    data_hash = hashlib.sha256(" ".join(source.digest for source in sources).encode()).hexdigest()
    stated = {"solvers": ", ".join(names), **vars(settings), "jobs": None if scheduler else jobs}
    return Comparison(rows, **vars(settings), provenance=provenance(names, stated, data_hash))


Executor = Callable[[Sequence[Job], Finish], None]


def _solvers(given: str | Iterable[str] | None) -> list[str]:
    if given is None:
        return [name for name in BACKENDS if is_installed(name)]
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    names = [*dict.fromkeys(map(solver_name, [str(given)] if is_one else given))]
    if not names:
        raise InputError("a comparison needs at least one solver")
    return names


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
            rows[job.source.name, job.solver] = replace(row, problem=job.source.name)
    if progress and journal is not None:
        note(f"reused {len(rows)} of {len(plan)} runs from {journal.path}")
    for notice in _build_notices(plan, journal) if journal is not None else ():
        if progress:
            note(notice)
        else:
            warnings.warn(notice, stacklevel=3)
    if left := [job for job in plan if (job.source.name, job.solver) not in rows]:
        with showing_progress(len(rows), len(plan)) if progress else nullcontext() as show:

            def finish(job: Job, result: Result) -> None:
                if journal is not None and result.lasting:
                    journal.add(job, result)
                rows[job.source.name, job.solver] = result.row
                if show is not None:
                    show(result.row)

            execute(left, finish)
    return tuple(rows[job.source.name, job.solver] for job in plan)
