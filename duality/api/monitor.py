"""`Monitor`: the duality gap at each iterate of your own algorithm."""

import os
from math import inf, nan
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import OptimizeResult

from duality.analysis.monitor.gauges import Reading, gauge_of
from duality.formats.problems.other_tools import as_problem
from duality.judge.evidence import Bound
from duality.report.convergence import History, Iterate
from duality.runtime.global_state import quietly
from duality.search.classification import Problem, family_as_written
from duality.search.user_multipliers import UserMultipliers

if TYPE_CHECKING:
    import pandas as pd


class Monitor:
    """Records iterates, each with a true bound on the optimum, which takes no solve.

    Call it with each iterate, or pass it to SciPy as the `callback`. From the iterate it builds a
    feasible point of the dual, and keeps the best bound so far. `str(monitor)` shows where each
    method stands, and says why if there is no bound.

    Parameters
    ----------
    problem
        Any problem that `verify` takes. Its parameters are fixed at their present values. Only a
        convex one gets bounds.

    Examples
    --------
    >>> import cvxpy as cp, duality, numpy as np
    >>> x = cp.Variable(2)
    >>> monitor = duality.Monitor(cp.Problem(cp.Minimize(cp.sum_squares(x - [3, 4]) + cp.norm1(x))))
    >>> monitor(np.array([2.0, 3.0]))
    >>> monitor.to_frame().round(6).to_dict("records")
    [{'iteration': 0, 'value': 7.0, 'bound': 6.5, 'gap': 0.5, 'infeasibility': 0.0}]
    """

    @quietly()
    def __init__(self, problem: Problem) -> None:
        family = family_as_written(as_problem(problem))
        self._gauge, self._sense, self._best = gauge_of(family), family.sense, dict[str, Bound]()
        self._history = History(self._gauge.reason)

    def __call__(
        self, x: Any, multipliers: UserMultipliers | None = None, *, method: str = ""
    ) -> None:
        """Record an iterate.

        Parameters
        ----------
        x
            An array; or for several variables, a mapping from them or their names to arrays. A flat
            array for a matrix is read row by row. An iterate that has diverged is recorded as NaN.
        multipliers
            As for `check`, if your method has them. They usually tighten the bound.
        method
            A name, to compare several methods. Each has its own count of iterations and best bound.
        """
        x = x.x if isinstance(x, OptimizeResult) else x
        multipliers = None if isinstance(multipliers, OptimizeResult | float) else multipliers
        best = self._best.get(method)
        with np.errstate(all="ignore"):
            found = self._gauge.read(x, multipliers, best) if _is_finite(x) else Reading(nan, nan)
        if found.bound is not None and (best is None or found.bound.low > best.low):
            best = self._best[method] = found.bound
        low = -inf if best is None else best.low
        value, bound = (self._sense * each + 0.0 for each in (found.value, low))
        own = Iterate(value, bound, found.value - low, found.infeasibility, found.stationarity)
        self._history.add(method, own)

    @property
    def gap(self) -> float:
        """The last iterate's gap, for a stopping test. It is inf while there is no bound."""
        return self._history.last.gap if self._history.last else inf

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the iterates.

        Returns
        -------
        pandas.DataFrame
            The columns are `iteration`, `value`, `bound`, `gap` and `infeasibility`, which is the
            largest violation of a constraint. The gap of an infeasible iterate can be negative.
            There is also `method` if you named any, and `stationarity` if an iterate has no bound.
        """
        return self._history.frame()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a plot of the gap, on a log scale, or a table.

        Parameters
        ----------
        path : str or path-like
            A `.pdf`, `.svg` or `.png` file gets the plot, and a `.csv` file every iterate. A
            `.html`, `.md`, `.tex` or `.txt` file gets a table of the methods, and the plots.
        """
        self._history.save(path)

    def __str__(self) -> str:
        return self._history.text()

    __repr__ = __str__


def _is_finite(x: Any) -> bool:
    """Return False for an iterate with NaN or inf. Any other fault is for the reader to name."""
    parts = (np.asarray(each) for each in (x.values() if isinstance(x, dict) else [x]))
    return all(each.dtype.kind not in "fc" or np.isfinite(each).all() for each in parts)
