"""The decorator for kernels, and the machine instructions that they share."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from exactree.solver.kernels.numba_ext.cache import KernelCache
from exactree.solver.runtime.signals import POLLS_LEFT, STOP

F = TypeVar("F", bound=Callable[..., Any])


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile and cache a function that runs without the GIL.

    With `allocates=False` it may create no array, and in return pays for no reference counts,
    which otherwise dominate a small function that is given a tuple of arrays.
    """
    if function is None:
        return lambda function: kernel(function, **options)
    counts_references = options.pop("allocates", True)
    settings = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    dispatcher = numba.njit(function, _nrt=counts_references, **settings)
    if not settings.get("no_cpython_wrapper"):  # Others are kept as a part of their callers.
        dispatcher._cache = KernelCache(function)
    return dispatcher


# For kernels that only other kernels call. Passing a tuple of arrays costs more than a small
# kernel's work, unless it is inlined.
inner = kernel(allocates=False, no_cpython_wrapper=True)
inlined = kernel(allocates=False, no_cpython_wrapper=True, forceinline=True)


@intrinsic
def popcount(_context: Any, word: Any) -> Any:
    """The number of set bits, in the word's own type, so that loops vectorise at its width."""
    return word(word), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])


@intrinsic
def lowest_bit(_context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a 64-bit word that is not 0."""

    def generate(_c: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 1))

    return types.int64(word), generate


@intrinsic
def shared_read(_context: Any, cells: Any, at: Any) -> Any:
    """`cells[at]` as another thread last wrote it; a plain read could be hoisted out of a loop."""

    def generate(context: Any, builder: Any, _s: Any, arguments: Any) -> Any:
        data = context.make_array(cells)(context, builder, arguments[0]).data
        cell = builder.gep(data, [arguments[1]])
        return builder.load_atomic(cell, "acquire", cells.dtype.bitwidth // 8)

    return cells.dtype(cells, types.int64), generate


@kernel(allocates=False)
def must_stop(signals: NDArray[np.int64]) -> bool:
    """Poll `Run.signals`."""
    if signals[POLLS_LEFT] > 0:
        signals[POLLS_LEFT] -= 1
        if signals[POLLS_LEFT] == 0:
            signals[STOP] = 1
    return shared_read(signals, STOP) != 0


@inlined
def mixed(state: Any, word: Any) -> Any:
    """One step of a hash."""
    state = (np.uint64(state) ^ np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ state >> np.uint64(29)
