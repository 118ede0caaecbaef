"""What the compiled loops share. A set is an array of bits."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
from numba import njit
from numba.extending import intrinsic
from numpy.typing import NDArray

from exactree.polling import poll

compiled = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
inlined = njit(error_model="numpy", no_cfunc_wrapper=True, _nrt=False, forceinline=True)

Numbers = NDArray[np.float64]
Indices = NDArray[np.int64]
Bits = NDArray[np.uint64]
ONE = np.uint64(1)
T = TypeVar("T")
UNLIMITED = 2**31 - 1  # as a limit on depth or leaves
_POLL_SECONDS = 0.01


@intrinsic
def ones(_context: Any, word: Any) -> Any:
    """How many bits of a word are set."""
    return word(word), lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])


@inlined
def lowest(word: Any) -> int:
    return np.int64(ones(~word & word - ONE))  # type: ignore[return-value]


@inlined
def has(bits: Bits, at: Any) -> Any:
    return bits[np.uint64(at) >> np.uint64(6)] >> np.uint64(at & 63) & ONE


@inlined
def put(bits: Bits, at: Any) -> None:
    bits[np.uint64(at) >> np.uint64(6)] |= ONE << np.uint64(at & 63)


def while_polling(loop: Callable[..., T], *arguments: Any) -> T:
    """Run a compiled loop within the limits.

    A compiled loop cannot poll, so it runs on another thread, with a flag to stop it.
    """
    stop = np.zeros(1, np.bool_)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(loop, *arguments, stop)
        try:
            while not wait([future], _POLL_SECONDS).done:
                poll()
        finally:
            stop[0] = True
    return future.result()
