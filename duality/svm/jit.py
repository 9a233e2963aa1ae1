"""Numba's decorators for the hot loops, and the intrinsics that those loops use.

Compiled code is cached on disk. Numba notices a change only in a function's own file, so after
editing a compiled function that another file calls, delete the `*.nbi` files.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
from llvmlite.binding import add_symbol
from numba.extending import get_cython_function_address, intrinsic

from duality.runtime.numba_cache import cached_jit

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

#: Sums may be reordered and fused, and no value may be NaN or inf: that lets loops vectorize.
_RELAXED = {"reassoc", "contract", "nsz", "nnan", "ninf"}


def _jit(function: F, **options: Any) -> F:
    options = {"nogil": True, "error_model": "numpy", "_nrt": False, **options}
    options["no_cfunc_wrapper"] = True
    return cast(F, cached_jit(function, **options))


def compiled(function: F) -> F:
    """Compile a function with relaxed arithmetic. It must see finite numbers only."""
    return _jit(function, fastmath=_RELAXED)


def compiled_with_memory(function: F) -> F:
    """Compile as `compiled` does, but let the function allocate arrays.

    This turns on reference counting, which costs time.
    """
    return _jit(function, fastmath=_RELAXED, _nrt=True)


def compiled_in_order(function: F) -> F:
    """Compile a function without reordering its operations, for when their rounding matters."""
    return _jit(function, fastmath={"contract"})


def _bitcast(source: Any, target: Any) -> Any:
    """Make an intrinsic that reads the bits of one type as another."""

    def typer(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), emit

    return intrinsic(typer)


def _use_wide_vectors(_: Any) -> Any:
    def emit(context: Any, builder: Any, *_: Any) -> Any:
        # llvmlite's own `add` knows only the attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return numba.void(), emit


def _borrowed(_: Any, value: Any) -> Any:
    def strip(context: Any, builder: Any, kind: Any, data: Any) -> Any:
        if isinstance(kind, numba.types.Array):
            array = context.make_array(kind)(context, builder, data)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for k, member in enumerate(kind if isinstance(kind, numba.types.BaseTuple) else ()):
            stripped = strip(context, builder, member, builder.extract_value(data, k))
            data = builder.insert_value(data, stripped, k)
        return data

    return value(value), lambda context, builder, _, given: strip(context, builder, value, given[0])


if TYPE_CHECKING:

    def borrowed(value: T) -> T:
        """Return an array, or a tuple of arrays, without the reference counts that slow small fits.

        Use it only on a function's own arguments, which the caller keeps alive. Never return it.
        """

    def use_wide_vectors() -> None:
        """Let the calling function use 512-bit vectors, where the processor has them."""

    def bits_of(value: float) -> int: ...
    def float_of(bits: int) -> float: ...
    def dpotrf(triangle: Any, order: Any, matrix: Any, stride: Any, failure: Any) -> None: ...

else:
    borrowed = intrinsic(_borrowed)
    use_wide_vectors = intrinsic(_use_wide_vectors)
    bits_of = _bitcast(numba.float64, numba.int64)
    float_of = _bitcast(numba.int64, numba.float64)
    # SciPy's LAPACK, called by a name. Code that held its address could not be cached.
    add_symbol(
        "duality_dpotrf", get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf")
    )
    dpotrf = numba.types.ExternalFunction("duality_dpotrf", numba.void(*[numba.types.voidptr] * 5))


@compiled
def ordered(bits: int) -> int:
    """Map a float's bits to an integer that sorts as the float does. The map is its own inverse.

    A loop that takes the maximum of integers vectorizes, and one of floats does not.
    """
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)
