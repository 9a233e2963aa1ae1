"""Estimate the memory that a solve with semidefinite blocks needs, and find how much is free.

A failed allocation in a compiled solver ends the process, so this is checked beforehand.
"""

from pathlib import Path

import cvxpy as cp
import numpy as np

from duality.conic.form import Form
from duality.conic.presolve import schur_orders
from duality.runtime.errors import UnsupportedError

#: A container's limit, which the system's own count of free memory ignores.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
#: Measured peaks, in bytes: for each entry of a block while both sides are compiled and judged,
#: and for each entry of the dense matrix that Clarabel or QICS factors.
_PER_ENTRY, _PER_CLARABEL_ENTRY, _PER_SCHUR_ENTRY = 1000, 56, 40
#: The estimates are rough, so they are compared with this share of what is free.
_SHARE = 0.8


def available() -> float:
    """Return the bytes that one solve may take."""
    import psutil

    process, limits = psutil.Process(), [float(psutil.virtual_memory().available)]
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(cap - process.memory_info().vms)
    if _CONTAINER_LIMIT.is_file() and (text := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append(int(text) - process.memory_info().rss)
    return _SHARE * min(limits)


def needed(solver: str, form: Form) -> float:
    """Return the bytes for one solve's dense matrices. Clarabel's grow as n⁴, for order n."""
    orders = np.array(form.cones.psd, float)
    if solver == "CLARABEL":
        return float(_PER_CLARABEL_ENTRY * np.sum((orders * (orders + 1) / 2) ** 2))
    if solver != "QICS":
        return 0.0
    own, other = schur_orders(form)
    # A matrix of data is kept whole, three times over, once it has as many entries as rows.
    whole = min(own, other, form.A.nnz / max(orders.max(initial=0), 1))
    return float(_PER_SCHUR_ENTRY * min(own, other) ** 2 + 24 * whole * np.sum(orders**2))


def fits(solver: str, form: Form) -> bool:
    """Check whether the solver can take the form in the memory that is free."""
    need = needed(solver, form)
    return need < 1e7 or need <= available()


def shortage(need: float) -> str:
    """Return the end of a sentence that says how much memory is needed, and how much is free."""
    return (
        f"needs about {need / 1e9:,.1f} GB of memory, and {available() / 1e9:,.1f} GB can be spared"
    )


def require_room_for_blocks(problem: cp.Problem) -> None:
    """Refuse semidefinite blocks that could not even be compiled, whatever the solver."""
    orders = [each.args[0].shape[-1] for each in problem.constraints if isinstance(each, cp.PSD)]
    need = _PER_ENTRY * sum(order**2 for order in orders)
    if need > 1e7 and need > available():
        raise UnsupportedError(
            f"a problem with a semidefinite block of order {max(orders):,} {shortage(need)}"
        )
