"""The interface to HiGHS, through which every call to it goes. The problem is

minimize  offset + cᵀx + ½xᵀPx   subject to   limits on each row of Ax, and on each entry of x
"""

import queue
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array

#: The lower and the upper limits, each an array or one number for all.
Limits = tuple[Array | float, Array | float]
FREE: Limits = (-np.inf, np.inf)
#: An LP with at most this many rows, columns and entries in all is too quick to need interrupting.
_QUICK_LP = 10_000
#: After Ctrl-C, wait this many seconds for HiGHS to stop. It then goes on stopping in its thread.
_PATIENCE = 0.5
#: Starting a thread costs several times as much as a quick LP, so one waits this long for the next.
_IDLE_SECONDS = 0.05
#: Receives None when a run ends, or the error that the run raised.
_Ending = queue.SimpleQueue[Exception | None]


class _SolverThread(threading.Thread):
    """A thread that runs HiGHS while the caller's thread waits, and can therefore hear Ctrl-C.

    HiGHS keeps a scheduler for each thread that calls it, and the first run fixes that scheduler's
    number of threads. After a run on the caller's thread, HiGHS would refuse the caller's own
    problems if they set `threads` to any other number.
    """

    _last = threading.local()

    def __init__(self, is_shared: bool) -> None:
        # The program's exit need not wait for a long run that has been cancelled.
        super().__init__(daemon=not is_shared)
        self._runs: queue.SimpleQueue[tuple[Any, _Ending]] = queue.SimpleQueue()
        self._idle_seconds = _IDLE_SECONDS if is_shared else 0.0
        self._guard, self._is_open = threading.Lock(), True

    @classmethod
    def submit(cls, native: Any, ending: _Ending, may_share: bool) -> None:
        """Start a run. With `may_share`, reuse the caller's last thread if it is still waiting."""
        last = getattr(cls._last, "thread", None) if may_share else None
        # After a fork that thread is still open, but not alive.
        if last is not None and last.is_alive():
            with last._guard:
                if last._is_open:
                    last._runs.put((native, ending))
                    return
        thread = cls(may_share)
        thread._runs.put((native, ending))
        thread.start()
        if may_share:
            cls._last.thread = thread

    def run(self) -> None:
        while self._is_open:
            try:
                native, ending = self._runs.get(timeout=self._idle_seconds)
            except queue.Empty:
                with self._guard:
                    self._is_open = not self._runs.empty()
                continue
            try:
                native.run()
                ending.put(None)
            except Exception as error:
                ending.put(error)
        native.resetGlobalScheduler(False)


class Highs:
    """A problem that is loaded into HiGHS. `native` is highspy's own object."""

    def __init__(
        self,
        cost: Array,
        A: Any,
        rows: Limits,
        columns: Limits = FREE,
        *,
        P: Any = None,
        is_integer: Array | None = None,
        offset: float = 0.0,
        settings: Mapping[str, Any] = {},
    ) -> None:
        import highspy

        model = highspy.HighsModel()
        lp, kinds = model.lp_, highspy.HighsVarType
        lp.num_row_, lp.num_col_ = A.shape
        lp.col_cost_, lp.offset_ = cost, offset
        lp.row_lower_, lp.row_upper_ = (np.full(lp.num_row_, each, float) for each in rows)
        lp.col_lower_, lp.col_upper_ = (np.full(lp.num_col_, each, float) for each in columns)
        _store(A, lp.a_matrix_)
        if P is not None and P.nnz:
            model.hessian_.dim_ = lp.num_col_
            _store(sp.tril(P), model.hessian_)
        if is_integer is not None and is_integer.any():
            lp.integrality_ = [kinds.kInteger if f else kinds.kContinuous for f in is_integer]
        is_lp = not lp.integrality_ and not model.hessian_.dim_
        self._may_be_long = not is_lp or A.size + sum(A.shape) > _QUICK_LP
        self._may_share_a_thread = not self._may_be_long and "threads" not in settings
        self.native = highspy.Highs()
        # By default, HiGHS would drop coefficients of 1e-9 or less.
        for name, value in {"output_flag": False, "small_matrix_value": 1e-12, **settings}.items():
            self.native.setOptionValue(name, value)
        self.native.passModel(model)

    def reload(
        self, matrix: tuple[Array, Array, Array], rows: Limits, columns: Limits, basis: Any
    ) -> None:
        """Replace the problem by an LP with no cost, which starts from any `basis` of its shape.

        `matrix` is in compressed rows: their starts, and each entry's column and value.
        """
        (starts, places, values), n = matrix, np.size(columns[0])
        sizes, by_rows, minimize = (n, len(starts) - 1, len(values)), 2, 1
        arrays = np.zeros(n), *columns, *rows, starts, places, values, np.zeros(n, np.int32)
        self.native.passModel(*sizes, by_rows, minimize, 0.0, *arrays)
        if basis is not None:
            self.native.setBasis(basis)

    def run(self, seconds: float = np.inf) -> str:
        """Solve, from the last basis if there is one, and return the status in HiGHS's words."""
        self.native.setOptionValue("time_limit", self.native.getRunTime() + seconds)
        native, ending = self.native, _Ending()
        if self._may_be_long and not native.HandleUserInterrupt:
            native.HandleUserInterrupt = True
        try:
            _SolverThread.submit(native, ending, self._may_share_a_thread)
            error = _wait_for(ending)
        except BaseException:
            native.cancelSolve()
            with suppress(queue.Empty):
                ending.get(timeout=_PATIENCE)
            raise
        if error is not None:
            raise error
        return str(native.modelStatusToString(native.getModelStatus()))

    def point(self) -> Array | None:
        """Return the x of the last run, or None if it gave none."""
        solution = self.native.getSolution()
        return np.array(solution.col_value) if solution.value_valid else None


def _wait_for(ending: _Ending) -> Exception | None:
    # Not every platform lets Ctrl-C interrupt a wait that has no timeout.
    while True:
        with suppress(queue.Empty):
            return ending.get(timeout=0.1)


def _store(matrix: Any, target: Any) -> None:
    by_column = sp.csc_array(matrix).sorted_indices()
    target.start_, target.index_ = by_column.indptr, by_column.indices
    target.value_ = by_column.data


def independent_part(A: Any) -> tuple[Array, Array]:
    """Return the rows and the columns of a largest nonsingular submatrix, by a sparse LU.

    HiGHS is offered every column as a basis, and completes what it can use with slacks.
    """
    import highspy

    if not A.nnz:
        return np.zeros(0, int), np.zeros(0, int)
    native, basis = Highs(np.zeros(A.shape[1]), A, (0.0, 0.0)).native, highspy.HighsBasis()
    basic, lower = highspy.HighsBasisStatus.kBasic, highspy.HighsBasisStatus.kLower
    basis.col_status, basis.row_status = [basic] * A.shape[1], [lower] * A.shape[0]
    basis.alien = True
    native.setBasis(basis)
    found = native.getBasis()
    rows, columns = (
        np.array([*map(int, s)]) == int(basic) for s in (found.row_status, found.col_status)
    )
    return np.flatnonzero(~rows), np.flatnonzero(columns)


def solve_lp(cost: Array, A: Any, rows: Limits, columns: Limits = FREE) -> Array | None:
    """Return an optimal vertex of an LP, or None if HiGHS finds none."""
    highs = Highs(cost, A, rows, columns, settings={"small_matrix_value": 1e-9})
    return highs.point() if highs.run() == "Optimal" else None
