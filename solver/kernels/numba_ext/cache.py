"""Where compiled kernels are kept.

Numba keys its cache on one file's time stamp, and so misses an edit to a callee in another
file. Here each module has a folder that is named for the content of every source it imports.
"""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite import binding
from numba.core import caching
from numba.core.runtime import rtsys

_ROOT = Path(__file__).parents[4]
_IMPORT = re.compile(rb"from (exactree[\w.]*) import (\([^)]*|.*)")
_SETTING = "EXACTREE_CACHE_DIR"


def sources_of(module: str) -> dict[str, bytes]:
    """The text of the module, and of every module of ours that it imports, directly or not."""
    sources, pending = {}, [module]
    while pending:
        if (name := pending.pop()) not in sources and (source := _source(name)):
            sources[name] = source
            for parent, names in _IMPORT.findall(source):
                members = (parent + b"." + member for member in re.findall(rb"\w+", names))
                pending += map(bytes.decode, (parent, *members))
    return sources


@cache
def code_of(module: str) -> bytes:
    return b"".join(source for _, source in sorted(sources_of(module).items()))


@cache
def _source(module: str) -> bytes:
    path = _ROOT / f"{module.replace('.', '/')}.py"
    return path.read_bytes() if path.is_file() else b""


@cache
def folder_of(module: str) -> Path:
    processor = numba.config.CPU_NAME or binding.get_host_cpu_features().flatten()
    target = (sys.version, numba.__version__, processor, numba.config.CPU_FEATURES)
    digest = hashlib.sha256(repr((*target, numba.config.BOUNDSCHECK)).encode())
    digest.update(code_of(module))
    name = f"{module.rpartition('.')[2]}-{digest.hexdigest()[:16]}"
    folder = Path(os.environ.get(_SETTING) or platformdirs.user_cache_dir("exactree")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        # A read-only home or image. Children inherit the setting, and so share the folder.
        os.environ[_SETTING] = tempfile.mkdtemp(prefix="exactree-")
        folder = Path(os.environ[_SETTING]) / name
    return folder


class _Locator(caching._CacheLocator):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_file = function.__code__.co_filename
        self._function = function

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> "_Locator":
        return cls(function)

    def get_cache_path(self) -> str:
        return str(folder_of(self._function.__module__))

    def get_source_stamp(self) -> int:
        return 0  # the folder's name says it all

    def get_disambiguator(self) -> str:
        return ""


class _Implementation(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Implementation

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that its compiler needs, SciPy included. That takes longer
        than the loading, and compiled kernels need only its allocator."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)
