"""Where compiled kernels are kept.

Numba keys its cache on one file's time stamp, and so misses an edit to a callee in another
file. Here each module has a folder that is named for the content of every source it imports.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from exactree.solver.kernels.numba_ext.targets import Target, own_target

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
def folder_of(module: str, target: Target) -> Path:
    """Give the folder for a module's kernels, and make it if need be."""
    try:
        _named_folder(module, target).mkdir(parents=True, exist_ok=True)
    except OSError:
        # A read-only home or image. Children inherit the setting, and so share the folder.
        os.environ[_SETTING] = tempfile.mkdtemp(prefix="exactree-")
        _named_folder(module, target).mkdir()
    return _named_folder(module, target)


def _named_folder(module: str, target: Target) -> Path:
    versions = sys.version, numba.__version__
    digest = hashlib.sha256(repr((*versions, *target, numba.config.BOUNDSCHECK)).encode())
    digest.update(code_of(module))
    name = f"{module.rpartition('.')[2]}-{digest.hexdigest()[:16]}"
    return Path(os.environ.get(_SETTING) or platformdirs.user_cache_dir("exactree")) / name


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Keeps one function's code for each signature in a file of its own, written in one step.

    Several processes can thus fill a folder at once, which Numba's own index would not survive.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all that its compiler needs, SciPy included. That takes longer
        # than the loading, and compiled kernels need only its allocator.
        rtsys.initialize(context)
        for target in (own_target(), _target_of(context.codegen())):
            if (path := self._path(signature, target)).exists():
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        context.refresh()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return  # It holds addresses in this process.
        path = self._path(signature, _target_of(result.codegen))
        with suppress(OSError):  # A cache that cannot be written only costs time.
            path.parent.mkdir(parents=True, exist_ok=True)
            (partial := path.with_suffix(f".{os.getpid()}")).write_bytes(dumps(result._reduce()))
            partial.replace(path)

    def _path(self, signature: Any, target: Target) -> Path:
        arguments = ", ".join(map(_described, getattr(signature, "args", signature)))
        digest = hashlib.sha256(arguments.encode()).hexdigest()[:16]
        name = f"{self._function.__qualname__}-{digest}.code"
        return _named_folder(self._function.__module__, target) / name


def signatures_in(target: Target) -> Iterator[tuple[str, str, tuple[Any, ...]]]:
    """List what is compiled for a target, of the modules that are imported.

    Each entry is a module's name, a function's name and its arguments' types.
    """
    for module in [name for name in sys.modules if name.startswith("exactree.")]:
        for path in _named_folder(module, target).glob("*.code"):
            _, description, _, signature, *_ = pickle.loads(path.read_bytes())
            yield module, description.qualname, signature.args


def _target_of(codegen: Any) -> Target:
    return Target(*codegen.magic_tuple()[1:])


def _described(kind: Any) -> str:
    """Spell a type out in full. A struct's name alone does not give its fields."""
    fields = (f"{name}: {_described(field)}" for name, field in getattr(kind, "kinds", ()))
    return f"{kind}({', '.join(fields)})"
