"""Where, among the float64 numbers, another library's comparison changes its outcome."""

import math
import struct
import sys
from collections.abc import Callable

import numpy as np

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


_FLOAT32, _BITS = struct.Struct("<f"), struct.Struct("<i")


def as_float32(number: float) -> float:
    try:
        return _FLOAT32.unpack(_FLOAT32.pack(number))[0]
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    except struct.error:
        raise TypeError(f"expected a number, not {type(number).__name__}") from None


def float32_at_most(threshold: float) -> float:
    """The largest x with float32(x) ≤ threshold."""
    if threshold >= _LARGEST_FLOAT32:
        return math.inf
    if threshold < -_LARGEST_FLOAT32:
        return -math.inf
    if threshold != threshold:
        return threshold
    near = as_float32(threshold)
    other = _next_float32(near, upwards=near <= threshold)
    middle = (near + other) / 2
    return middle if as_float32(middle) <= threshold else math.nextafter(middle, -math.inf)


def _next_float32(number: float, upwards: bool) -> float:
    if number == 0:
        return 2.0**-149 if upwards else -(2.0**-149)
    [bits] = _BITS.unpack(_FLOAT32.pack(number))
    return _FLOAT32.unpack(_BITS.pack(bits + (1 if upwards == (number > 0) else -1)))[0]


def float32_below(threshold: float) -> float:
    """The largest x with float32(x) < threshold."""
    if threshold == math.inf:
        return threshold
    return float32_at_most(math.nextafter(threshold, -math.inf))


def last_where(holds: Callable[[float], bool]) -> float:
    """The largest x ≥ 0 at which something holds that holds at 0 and stops once."""

    def number(bits: int) -> float:
        return struct.unpack("<d", struct.pack("<q", bits))[0]

    # Positive floats are in the order of their bits.
    low, high = 0, struct.unpack("<q", struct.pack("<d", sys.float_info.max))[0]
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if holds(number(middle)) else (low, middle - 1)
    return number(low)
