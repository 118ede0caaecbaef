"""A child that fills the cache, for the target that its environment names.

Its arguments are groups of kernels. Several such children share those out between them. With
`--as-for` and another target, it compiles all that the cache has for that one, and runs none of it:
this machine may be unable to.
"""

import gc
import pkgutil
import sys
from contextlib import suppress

from filelock import FileLock, Timeout
from numba.core.dispatcher import Dispatcher

from exactree.solver import kernels
from exactree.solver.kernels.numba_ext.cache import signatures_in
from exactree.solver.kernels.numba_ext.linking import defer_machine_code
from exactree.solver.kernels.numba_ext.structs import compiled_for
from exactree.solver.kernels.numba_ext.targets import Target
from exactree.solver.runtime.child import end_with_parent

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # Compiling makes millions, and most of them last.


def compile_groups(groups: list[str]) -> None:
    """Take each group that no other child is on, and then wait for the rest."""
    for patience in (0, -1):
        for group in groups:
            stamp = kernels.stamp_of(group)
            with suppress(Timeout), FileLock(stamp.with_suffix(".lock"), timeout=patience):
                if not stamp.exists():
                    kernels.exercise(group)
                    stamp.touch()


def compile_as_for(source: Target) -> None:
    for name in kernels.EXERCISES.values():
        pkgutil.resolve_name(f"{kernels.__name__}.{name}")
    for module, name, arguments in signatures_in(source):
        function = pkgutil.resolve_name(f"{module}:{name}")
        if isinstance(function, Dispatcher):
            function.compile(arguments)
        else:
            compiled_for(function, arguments[0])
    for group in kernels.EXERCISES:
        kernels.stamp_of(group).touch()


if __name__ == "__main__":
    end_with_parent()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 50, 50)
    defer_machine_code()
    if sys.argv[1] == "--as-for":
        compile_as_for(Target(*sys.argv[2:]))
    else:
        compile_groups(sys.argv[1:])
