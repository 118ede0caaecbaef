"""The main function of a child: do the parent's tasks, one at a time, until it is gone."""

import contextlib
import gc
import multiprocessing
import os
from ctypes import c_bool
from multiprocessing.connection import Connection
from pathlib import Path

from exactree.api.children.messages import Fault, Returned
from exactree.api.children.parent import Parent
from exactree.api.logs import describe_fault
from exactree.api.problems import Problem
from exactree.model.errors import InputError
from exactree.solver.runtime.child import end_when_closed


def serve_tasks(pipe: Connection, flag: c_bool, niceness: int) -> None:
    os.setsid()  # Ctrl-C is for the parent to handle
    parent = multiprocessing.parent_process()
    assert parent is not None
    end_when_closed(parent.sentinel)
    os.nice(niceness)
    with contextlib.suppress(OSError):
        # If the machine runs out of memory, Linux should end a solve and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    # Collections then leave the pages that are shared with the fork server untouched.
    gc.freeze()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_do_next_task(pipe, flag))


def _do_next_task(pipe: Connection, flag: c_bool) -> Returned | Problem | Fault:
    # The parent imports this module too, and must never load the solver.
    from exactree.api.children import documents, tasks

    name, arguments, blob_names = pipe.recv()
    parent = Parent({blob: pipe.recv_bytes() for blob in blob_names}, pipe, flag)
    task = getattr(tasks if hasattr(tasks, name) else documents, name)
    try:
        return Returned(task(parent, *arguments))
    except Problem as problem:
        return problem
    except InputError as error:
        return Problem(422, error.cause, error.place)
    except Exception as fault:
        return Fault(describe_fault(fault))
