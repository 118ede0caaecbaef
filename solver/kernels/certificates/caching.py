"""Gives the verifier's loops, which may import nothing from the solver, a place in the cache."""

from types import ModuleType

from numba.core.dispatcher import Dispatcher

from exactree.solver.kernels.numba_ext.cache import KernelCache


def cache_loops_of(*modules: ModuleType) -> None:
    for loop in (each for module in modules for each in vars(module).values()):
        if isinstance(loop, Dispatcher):
            loop._cache = KernelCache(loop.py_func)  # type: ignore[attr-defined]
