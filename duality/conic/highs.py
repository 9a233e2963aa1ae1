"""The one way to call HiGHS, for the problem

minimize  offset + cᵀx + ½xᵀPx   subject to   limits on each row of Ax, and on each entry of x
"""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from duality.model.arrays import Array

#: The lower and the upper limits, each an array or one number for all.
Limits = tuple[Array | float, Array | float]
FREE: Limits = (-np.inf, np.inf)
#: An LP with no more rows, columns and entries than this is solved before Ctrl-C could matter.
_QUICK_LP = 10_000
#: After Ctrl-C, HiGHS is given so many seconds to notice, and is then left to do so alone.
_PATIENCE = 0.5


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
        self.native = highspy.Highs()
        # Left to itself, HiGHS would drop coefficients of 1e-9 or less.
        for name, value in {"output_flag": False, "small_matrix_value": 1e-12, **settings}.items():
            self.native.setOptionValue(name, value)
        self.native.passModel(model)

    def run(self, seconds: float = np.inf) -> str:
        """Solve, from the last basis if there is one. Returns the status in HiGHS's words."""
        self.native.setOptionValue("time_limit", self.native.getRunTime() + seconds)
        if self._may_be_long:
            self._run_in_a_thread()
        else:
            self.native.run()
        return str(self.native.modelStatusToString(self.native.getModelStatus()))

    def _run_in_a_thread(self) -> None:
        """This thread only waits, so that it hears Ctrl-C, and then tells HiGHS to stop."""
        native, is_done = self.native, threading.Event()
        if not native.HandleUserInterrupt:
            native.HandleUserInterrupt = True

        def run() -> None:
            try:
                native.run()
                native.resetGlobalScheduler(False)
            finally:
                is_done.set()

        try:
            threading.Thread(target=run, daemon=True).start()
            while not is_done.wait(0.1):
                pass
        except BaseException:
            native.cancelSolve()
            is_done.wait(_PATIENCE)
            raise

    def point(self) -> Array | None:
        """The x of the last run, if it gave one."""
        solution = self.native.getSolution()
        return np.array(solution.col_value) if solution.value_valid else None


def _store(matrix: Any, target: Any) -> None:
    by_column = sp.csc_array(matrix).sorted_indices()
    target.start_, target.index_ = by_column.indptr, by_column.indices
    target.value_ = by_column.data


def solve_lp(cost: Array, A: Any, rows: Limits, columns: Limits = FREE) -> Array | None:
    """An optimal vertex of an auxiliary LP, or None if HiGHS finds none."""
    highs = Highs(cost, A, rows, columns, settings={"small_matrix_value": 1e-9})
    return highs.point() if highs.run() == "Optimal" else None
