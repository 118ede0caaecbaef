"""The kinds of processor for which kernels are compiled.

Code for one machine's exact features would run on few others. So each x86-64 machine takes the best
of three kinds that it can run, and a cache that was filled elsewhere serves it.
"""

import os
import platform
from functools import cache
from typing import NamedTuple

from llvmlite import binding
from numba.core.codegen import get_host_cpu_features

_AVX2 = ("avx", "avx2", "fma", "bmi", "bmi2", "popcnt", "lzcnt")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
# Best first. Only the later processors with AVX-512 can count the bits of a vector.
_KINDS = {
    "avx512-popcount": (*_AVX512, "avx512vpopcntdq", "avx512bitalg", "avx512vbmi", "avx512vbmi2"),
    "avx512": _AVX512,
    "avx2": _AVX2,
}


class Target(NamedTuple):
    """`processor` and `features` are as LLVM names them."""

    processor: str
    features: str

    @property
    def settings(self) -> dict[str, str]:
        """The environment in which Numba compiles for it."""
        return {"NUMBA_CPU_NAME": self.processor, "NUMBA_CPU_FEATURES": self.features}


TARGETS = {
    name: Target("x86-64", ",".join(f"+{feature}" for feature in features))
    for name, features in _KINDS.items()
}


@cache
def own_target() -> Target:
    """Give this machine's, or that of the processor which Numba's own settings describe."""
    features = os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features())
    for target in TARGETS.values():
        if set(target.features.split(",")) <= set(features.split(",")):
            return target
    return Target(os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name(), features)


def other_targets() -> list[Target]:
    """List those of the other machines that can run the same Python."""
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return [target for target in TARGETS.values() if is_x86 and target != own_target()]
