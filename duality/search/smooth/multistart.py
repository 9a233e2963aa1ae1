"""Local solves from many starts, and with integer variables a search over their values.

Nothing here is a bound. The best points go on to be polished and judged.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from duality.conic.budget import Budget
from duality.model.arrays import Array
from duality.search.ipopt import Answer, Ipopt
from duality.search.smooth.graph_problem import GraphProblem

#: How many starts a small problem gets, and how many variables in all the starts of a larger one.
_STARTS, _WORK = 24, 2000
#: The search over integers ends after this many solves.
_NODES = 300
#: An unbounded variable is drawn at these distances from 0, or from its one bound, in turn.
_SPREADS = (1.0, 10.0, 0.1, 3.0, 100.0, 1000.0)
_WHOLE = 1e-6


def random_starts(problem: GraphProblem, hint: Array | None) -> Iterator[Array]:
    """Yield seeded points within the bounds at which the functions are defined.

    The first has the values of `hint`, where those are not NaN.
    """
    (lower, upper, _), rng = problem.bounds, np.random.default_rng(0)
    for k in range(20 * _STARTS):
        spread, share = _SPREADS[k % len(_SPREADS)], rng.uniform(size=len(lower))
        with np.errstate(invalid="ignore"):
            x = spread * (share + 0.5 if k % 4 == 0 else 2 * share - 1)
            x = np.where(np.isfinite(upper), upper - spread * share, x)
            x = np.where(np.isfinite(lower), lower + spread * share, x)
            is_boxed = np.isfinite(upper - lower) & ((upper - lower < spread) | (k % 3 > 0))
            x = np.where(is_boxed, lower + share * (upper - lower), x)
        for start in [np.where(np.isnan(hint), x, hint), x] if hint is not None and not k else [x]:
            if np.isfinite(problem.probe(start)).all():
                yield start


def local_answers(problem: GraphProblem, starts: Iterator[Array], budget: Budget) -> list[Answer]:
    """Return Ipopt's answers, best first. The budget gets the record of the best one's run."""
    solver, found = Ipopt(problem, budget), list[Answer]()
    for start in islice(starts, int(np.clip(_WORK // problem.graph.inputs, 1, _STARTS))):
        if found and budget.is_spent:
            break
        found.append(solver.solve(start, solver.lower, solver.upper))
    found.sort(key=lambda each: each.rank)
    if problem.is_integer.any() and found:
        found = _with_whole_values(solver, problem.is_integer, found[0], budget)
    budget.runs += [each.run for each in found[:1]]
    return found


def _with_whole_values(
    solver: Ipopt, is_integer: Array, root: Answer, budget: Budget
) -> list[Answer]:
    """Branch depth first, with a local solve in the place of a bound. Returns the best point."""
    best: list[Answer] = []
    waiting = [(root.x, -np.inf, solver.lower, solver.upper)]
    for _ in range(_NODES):
        while waiting and best and waiting[-1][1] >= best[0].value:
            waiting.pop()
        if not waiting or budget.is_spent:
            break
        start, _, lower, upper = waiting.pop()
        answer = solver.solve(np.clip(start, lower, upper), lower, upper)
        if not answer.is_feasible or (best and answer.value >= best[0].value):
            continue
        x, whole = answer.x, np.round(answer.x)
        j = int(np.argmax(off := np.abs(x - whole) * is_integer))
        if off[j] <= _WHOLE:
            fixed = solver.solve(x, *(np.where(is_integer, whole, ends) for ends in (lower, upper)))
            best = [fixed] if fixed.is_feasible else best
            continue
        is_own = np.arange(len(x)) == j
        down = x, answer.value, lower, np.where(is_own, np.floor(x), upper)
        up = x, answer.value, np.where(is_own, np.ceil(x), lower), upper
        waiting += [down, up] if whole[j] > x[j] else [up, down]
    return best
