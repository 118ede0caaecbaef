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
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from exactree.model.errors import InputError, InternalError
from exactree.solver.runtime.child import Child
from exactree.solver.runtime.machine import available_cores
from exactree.solver.runtime.run import Run

if TYPE_CHECKING:
    from exactree.solver.kernels.numba_ext.targets import Target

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
    "lattice": "fit.lattice.exercises:lattice",
    "intervals": "fit.exercises:intervals",
    "wide_intervals": "fit.exercises:wide_intervals",
    "rules_of_fits": "certificates.rules_of_fits:exercise",
    "rules_of_trees": "certificates.rules_of_trees:exercise",
    "rules_of_boxes": "certificates.rules_of_boxes:exercise",
    "rules_of_walks": "certificates.rules_of_walks:exercise",
    "box_cases": "certificates.boxes:exercise",
    "tree_steps": "certificates.trees:exercise",
    "fit_steps": "certificates.fits:exercise",
}

_SETTING = "EXACTREE_CACHE_DIR"
_MOST_COMPILERS = 4  # Each takes about 500 MiB.
_LOOK_SECONDS = 0.02
_COMPILING = (
    "compiling the solver, which is done once and takes up to a minute; "
    "the time limit starts afterwards"
)
_loaded: set[str] = set()
_compilers: dict[str, Child] = {}
_lock = threading.Lock()


def warm(*groups: str) -> None:
    """Load some groups, or all, into this process. Children compile those that the cache lacks."""
    groups = groups or tuple(EXERCISES)
    if absent := [group for group in groups if not stamp_of(group).exists()]:
        count = min(available_cores(), _MOST_COMPILERS, len(absent))
        wait_for([compiler_for(None, *absent) for _ in range(count)])
    for group in groups:
        exercise(group)
        _loaded.add(group)
        if group == "forests":
            _loaded.add("trees")  # its exercise runs that of the trees too


def load(group: str, run: Run) -> None:
    """As `warm`, for a run. Call it before importing the group's modules.

    The run's clock stands still while a child compiles. If the run is cancelled meanwhile, the
    child goes on for the next run.
    """
    if group in _loaded:
        return
    with run.loading_code():
        stamp = stamp_of(group)
    if not stamp.exists():
        expect([group], run)
        with run.clock.paused():
            while not stamp.exists():
                if _compilers[group].process.poll() is not None and not stamp.exists():
                    raise InternalError(f"the kernels of {group} did not compile")
                run.poll()
                time.sleep(_LOOK_SECONDS)
    with run.loading_code():
        warm(group)


def expect(groups: Iterable[str], run: Run) -> None:
    """Begin to compile those of the groups that the cache lacks, side by side."""
    for group in groups:
        if group in _loaded:
            continue
        with run.loading_code(), _lock:
            is_begun = group in _compilers and _compilers[group].process.poll() is None
            if not (is_begun or stamp_of(group).exists()):
                if not _compilers:
                    logging.getLogger("exactree").warning(_COMPILING)
                _compilers[group] = compiler_for(None, group)
                atexit.register(_compilers[group].end)


def is_loaded(group: str) -> bool:
    return group in _loaded


def require_a_cache() -> None:
    """Say now what is wrong with the cache folder, and not later in a child."""
    root = os.environ.get(_SETTING) or platformdirs.user_cache_dir("exactree")
    if not os.access(root, os.W_OK):
        for group in EXERCISES:
            stamp_of(group)


def exercise(group: str) -> None:
    pkgutil.resolve_name(f"{__name__}.{EXERCISES[group]}")()


def compiler_for(target: "Target | None", *arguments: str) -> Child:
    """Start a child that compiles for a target, or with None for this machine's."""
    from exactree.solver.kernels.numba_ext.targets import own_target

    return Child(f"{__name__}.compiler", *arguments, env=(target or own_target()).settings)


def wait_for(compilers: list[Child]) -> None:
    try:
        failures = sum(child.process.wait() != 0 for child in compilers)
    finally:
        for child in compilers:
            child.end()
    if failures:
        raise InternalError("the kernels did not compile")


def stamp_of(group: str) -> Path:
    """Give the file that says that a group is compiled."""
    from exactree.solver.kernels.numba_ext.cache import folder_of
    from exactree.solver.kernels.numba_ext.targets import own_target

    asked = os.environ.get(_SETTING)
    folder = folder_of(f"{__name__}.{EXERCISES[group].partition(':')[0]}", own_target())
    if (used := os.environ.get(_SETTING)) != asked:
        cause = f"the cache folder cannot be written, so the kernels are compiled into {used}"
        logging.getLogger("exactree").warning(f"{cause}; set {_SETTING} to keep them")
    stamp = folder / f"{group}.compiled"
    if not stamp.exists() and folder.exists() and not os.access(folder, os.W_OK):
        cause = f"{folder.parent} is read-only and lacks compiled kernels; name another folder"
        raise InputError(cause, _SETTING)
    return stamp
