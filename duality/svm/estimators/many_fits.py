"""Solving many SVMs on one training set: small ones in one compiled call, others one by one."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array
from duality.runtime.errors import InputError
from duality.svm.estimators.kernel_sources import Plan, plan_for
from duality.svm.kernels.gram import as_dense
from duality.svm.problem.overlap import Overlap
from duality.svm.problem.sample import Training
from duality.svm.solvers.dispatch import fastest, train
from duality.svm.solvers.smo_batch import DUAL, FIGURES, GAP, RHO, STEPS, B, Batch, solve_batch
from duality.svm.solvers.watch import Monitor, Progress
from duality.svm.threads import all_cores, for_pieces


@dataclass(frozen=True)
class Limits:
    """The user's limits on each fit. `memory` is in bytes."""

    tol: float
    memory: float
    max_iterations: float = math.inf
    verbose: bool = False


@dataclass(frozen=True, eq=False)
class Problems:
    """SVMs laid end to end: number p has the entries from `starts[p]` up to `starts[p + 1]`.

    An entry is one of the training `rows`, with its label as ±1, or its value. One that
    `is_held_out` takes no part in the fit, but gets a score.
    """

    starts: Array
    rows: Array
    y: Array
    is_held_out: Array

    @cached_property
    def owners(self) -> Array:
        """For each entry, the number of its problem."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def entries(self, p: int) -> tuple[Array, Array]:
        """Return problem p's fitted entries, sorted by row, and its held-out entries."""
        span = np.arange(self.starts[p], self.starts[p + 1])
        own = span[~self.is_held_out[span]]
        return own[np.argsort(self.rows[own], kind="stable")], span[self.is_held_out[span]]

    def sums(self, values: Array) -> Array:
        """Sum the values over each problem's entries."""
        return np.asarray(np.add.reduceat(values, self.starts[:-1]))


@dataclass(eq=False)
class Figures:
    """The results for some problems, with an entry for each. For one class, `b` is −ρ."""

    b: Array
    rho: Array
    gaps: Array
    iterations: Array
    w: Array | None
    #: The last primal and dual values; and by problem number, the histories that are longer than
    #: that.
    bounds: Array
    histories: dict[int, tuple[Progress, ...]]


@dataclass(eq=False)
class Answers(Figures):
    """The results, with each entry's coefficient, and if it is held out its score w·φ(x).

    `is_flat` marks the problems with a ν whose optimum is w = 0, to rounding.
    """

    coefficients: Array
    scores: Array
    is_flat: Array


def solve(training: Training, problems: Problems, limits: Limits, names: Array) -> Answers:
    """Solve each problem. `names` has the name of each class, for error messages."""
    sizes, machine = np.diff(problems.starts), training.machine
    y, targets, level = machine.signs_and_targets(problems.y)
    upper_bounds = training.upper_bounds[problems.rows]
    upper_bounds[problems.is_held_out] = 0.0
    plan = plan_for(training, problems.rows, sizes, limits.memory)
    batch = Batch(
        starts=problems.starts * machine.copies,
        rows=machine.repeated(problems.rows if plan is None else plan.rows),
        y=y,
        upper_bounds=machine.repeated(upper_bounds),
        targets=targets,
        masses=_masses(training, problems, upper_bounds),
        has_intercept=training.has_intercept,
        copies=machine.copies,
        beta=np.zeros(len(y)),
        scores=np.zeros(len(y)),
        figures=np.full((len(sizes), len(FIGURES)), -1.0),
    )
    if plan is not None:
        _solve_compiled(plan, batch, limits)
    answers = _answers(batch, machine.net(batch.beta), level)
    if training.kernel.name == "linear":
        answers.w = np.zeros((len(sizes), training.X.shape[1]))
        if plan is not None:
            _add_weights(answers, problems, plan)
    is_over = (answers.gaps <= limits.tol) | (answers.iterations >= limits.max_iterations)
    # The few rows that were tried in a large problem are no better a start than none.
    is_warm = (answers.iterations > 0) & (plan is not None and plan.most_rows >= sizes.max())
    for p in np.flatnonzero(~is_over | (batch.figures[:, GAP] < 0)).tolist():
        with all_cores():
            _solve_alone(training, problems, p, is_warm[p], answers, limits, names)
    return answers


def _answers(batch: Batch, coefficients: Array, level: float) -> Answers:
    """Collect the results of the compiled solver, finished or not."""
    b, rho, dual, gap, steps = (batch.figures[:, each] for each in (B, RHO, DUAL, GAP, STEPS))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        gaps, steps = np.where(gap > 0, gap / np.abs(dual), 0.0), steps.clip(0).astype(int)
    bounds, scores = np.column_stack([dual + gap, dual]), batch.scores[: len(coefficients)]
    is_flat = (batch.masses > 0) & (dual == 0)
    return Answers(
        b + level, rho.copy(), gaps, steps, None, bounds, {}, coefficients, scores, is_flat
    )


def _masses(training: Training, problems: Problems, C: Array) -> Array:
    """Return each problem's Σ α, or −1 without a ν.

    It is capped at what the upper bounds allow, which in a fold may be less than ν asks for.
    """
    if not training.machine.has_nu:
        return np.full(len(problems.starts) - 1, -1.0)
    masses = training.machine.nu * problems.sums(C)
    for side in (-1, 1) if training.has_intercept else ():
        masses = np.minimum(masses, 2 * problems.sums(C * (problems.y == side)))
    return masses


def _solve_compiled(plan: Plan, batch: Batch, limits: Limits) -> None:
    sizes = np.diff(batch.starts) // batch.copies
    most_steps, size = int(min(limits.max_iterations, 2**53)), int(sizes.max())

    def work(piece: slice) -> None:
        memory = np.empty(min(size * plan.most_rows, max(int(limits.memory) // 8, size)))
        numbers = np.arange(piece.start, piece.stop)
        solve_batch(plan.source, batch, numbers, limits.tol, (most_steps, plan.most_rows), memory)

    if len(sizes) == 1:
        work(slice(0, 1))
        return
    with all_cores():
        for_pieces(work, len(sizes), 30 * float(np.mean(sizes**2.0)))


def _add_weights(answers: Answers, problems: Problems, plan: Plan) -> None:
    """Form w for each problem, and undo the centring in its intercept and scores."""
    used, shape = np.flatnonzero(answers.coefficients != 0), (len(answers.b), plan.points.shape[0])
    starts = np.searchsorted(used, problems.starts)
    coefficients = sp.csr_array((answers.coefficients[used], plan.rows[used], starts), shape)
    answers.w = as_dense(coefficients @ plan.points)
    if plan.centre is not None:
        shifts = answers.w @ plan.centre
        answers.b -= shifts
        if problems.is_held_out.any():
            answers.scores += shifts[problems.owners]


def _solve_alone(
    training: Training,
    problems: Problems,
    p: int,
    is_warm: bool,
    answers: Answers,
    limits: Limits,
    names: Array,
) -> None:
    """Solve problem p by SMO or NEWTON. If `is_warm`, start from the compiled solver's answer."""
    own, held = problems.entries(p)
    sample = training.sample(problems.rows[own], problems.y[own], names[:0])
    solver, steps = fastest(sample), int(answers.iterations[p])
    monitor = Monitor(limits.tol, limits.memory, verbose=limits.verbose, name=solver)
    monitor.max_iterations, monitor.iterations = limits.max_iterations, steps
    start = training.machine.split(answers.coefficients[own]) if is_warm else None
    fit = train(sample, solver, monitor, start)
    if isinstance(fit, Overlap):
        first, second = names[np.unique(training.labels[sample.rows])]
        raise InputError(
            f"no hard margin separates classes {first} and {second}: "
            f"rows {', '.join(map(str, sample.rows[fit.rows][:20]))} overlap. Use a finite C"
        )
    # If w is 0 up to rounding, the signs of what is left of it mean nothing.
    beta, is_real = training.machine.net(fit.beta), not fit.has_cancelled
    answers.coefficients[own], answers.rho[p] = beta, fit.rho * is_real
    answers.is_flat[p] = fit.has_cancelled
    answers.b[p] = (fit.b - fit.shift if training.has_intercept else -fit.rho) * is_real
    answers.gaps[p], answers.iterations[p] = fit.relative_gap, monitor.iterations
    answers.bounds[p], answers.histories[p] = (fit.primal, fit.dual), tuple(monitor.history)
    if answers.w is not None and fit.w is not None:
        answers.w[p] = fit.w * is_real
    if len(held):
        points, used = training.X[problems.rows[held]], sample.rows[beta != 0]
        answers.scores[held] = (
            training.kernel.expansion(points, training.X[used], used, beta[beta != 0])
            if fit.w is None
            else points @ fit.w
        )
