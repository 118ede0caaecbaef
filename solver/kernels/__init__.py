"""Numba kernels. Each module is cached under the content of all that it imports.

An *exercise* calls a group of kernels on a tiny input. That compiles them, or loads them from
the cache. Importing this module does not import Numba.
"""

import atexit
import logging
import os
import pkgutil
import threading
import time
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import platformdirs

from exactree.model.errors import InputError, InternalError
from exactree.solver.runtime.child import Child
from exactree.solver.runtime.run import Run

EXERCISES = {
    "trees": "minimize.exercises:trees",
    "forests": "minimize.exercises:forests",
    "rows": "minimize.rows.exercises:rows",
    "points": "forests.exercises:points",
    "recourse": "recourse.exercises:recourse",
    "shatter": "shatter.search:exercise",
    "greedy": "fit.exercises:greedy",
    "core": "fit.exercises:core",
    "pairs": "fit.exercises:pairs",
    "screens": "fit.exercises:screens",
    "listing": "fit.listing.exercises:listing",
    "intervals": "fit.exercises:intervals",
    "wide_intervals": "fit.exercises:wide_intervals",
    "rules_of_fits": "certificates.rules_of_fits:exercise",
    "rules_of_trees": "certificates.rules_of_trees:exercise",
    "rules_of_boxes": "certificates.rules_of_boxes:exercise",
    "box_cases": "certificates.boxes:exercise",
    "tree_steps": "certificates.trees:exercise",
    "fit_steps": "certificates.fits:exercise",
}

_SETTING = "EXACTREE_CACHE_DIR"
_loaded: set[str] = set()
_compilers: dict[str, Child] = {}
_lock = threading.Lock()


def warm(*groups: str) -> None:
    """Load some groups, or all, into this process, and compile those that the cache lacks."""
    for group in groups or EXERCISES:
        stamp = _stamp(group)
        with nullcontext() if stamp.exists() else _lock_on(stamp):
            pkgutil.resolve_name(f"{__name__}.{EXERCISES[group]}")()
            if not stamp.exists():
                stamp.touch()
        _loaded.add(group)
        if group == "forests":
            _loaded.add("trees")  # its exercise runs that of the trees too


def load(group: str, run: Run) -> None:
    """As `warm`, within the limits of a run. Call it before importing the group's modules.

    Compiling cannot be interrupted, so a child does it. If the run ends first, the child goes
    on for the next run.
    """
    if group in _loaded:
        return
    with run.loading_code():
        stamp = _stamp(group)
    while not stamp.exists():
        with _lock:
            if group not in _compilers:
                _compilers[group] = Child(__name__, group)
                atexit.register(_compilers[group].end)
        if _compilers[group].process.poll() is not None and not stamp.exists():
            del _compilers[group]
            raise InternalError(f"the kernels of {group} did not compile")
        run.poll()
        time.sleep(0.02)
    with run.loading_code():
        warm(group)


def is_loaded(group: str) -> bool:
    return group in _loaded


def require_a_cache() -> None:
    """Say now what is wrong with the cache folder, and not later in a child."""
    root = os.environ.get(_SETTING) or platformdirs.user_cache_dir("exactree")
    if not os.access(root, os.W_OK):
        for group in EXERCISES:
            _stamp(group)


def _lock_on(stamp: Path) -> AbstractContextManager[object]:
    from filelock import FileLock  # slow to import

    return FileLock(stamp.parent / "lock")


def _stamp(group: str) -> Path:
    from exactree.solver.kernels.numba_ext.cache import folder_of

    asked = os.environ.get(_SETTING)
    folder = folder_of(f"{__name__}.{EXERCISES[group].partition(':')[0]}")
    if (used := os.environ.get(_SETTING)) != asked:
        cause = f"the cache folder cannot be written, so the kernels are compiled into {used}"
        logging.getLogger("exactree").warning(f"{cause}; set {_SETTING} to keep them")
    stamp = folder / f"{group}.compiled"
    if not stamp.exists() and folder.exists() and not os.access(folder, os.W_OK):
        cause = f"{folder.parent} is read-only and lacks compiled kernels; name another folder"
        raise InputError(cause, _SETTING)
    return stamp
