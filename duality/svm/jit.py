"""Numba, set up once for every hot loop."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

#: Sums may be reordered and fused, and no value may be NaN or inf: that lets loops vectorize.
_RELAXED = {"reassoc", "contract", "nsz", "nnan", "ninf"}


def _jit(function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "_nrt": False}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder can be written to, so each process compiles afresh.
        return cast(F, numba.njit(**options)(function))


def compiled(function: F) -> F:
    """The function compiled with relaxed arithmetic, for finite numbers only."""
    return _jit(function, fastmath=_RELAXED)


def compiled_in_order(function: F) -> F:
    """The function compiled with its operations in order, where their rounding matters."""
    return _jit(function, fastmath={"contract"})


def _reinterpreting(source: Any, target: Any) -> Any:
    def typer(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), emit

    return intrinsic(typer)


if TYPE_CHECKING:

    def bits_of(value: float) -> int: ...
    def float_of(bits: int) -> float: ...

else:
    bits_of = _reinterpreting(numba.float64, numba.int64)
    float_of = _reinterpreting(numba.int64, numba.float64)
