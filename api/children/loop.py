"""The main function of a child: do the parent's tasks, one at a time, until it is gone."""

import contextlib
import gc
import importlib
import multiprocessing
import os
import threading
from ctypes import c_bool
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from exactree.api.children.messages import Fault, Returned
from exactree.api.logs import describe_fault
from exactree.api.problems import Problem
from exactree.model.errors import InputError
from exactree.solver.runtime.child import end_when_closed


@dataclass(frozen=True)
class Parent:
    """What a task gets from its parent. It also serves as a verb's `cancel`."""

    blobs: dict[str, bytes]
    pipe: Connection
    flag: c_bool
    _sending: threading.Lock = field(default_factory=threading.Lock)

    def send(self, message: Any) -> None:
        with self._sending:
            self.pipe.send(message)

    def is_set(self) -> bool:
        return self.flag.value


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
    name, arguments, blob_names = pipe.recv()
    parent = Parent({blob: pipe.recv_bytes() for blob in blob_names}, pipe, flag)
    # By name, so that the parent never loads the solver.
    task = getattr(importlib.import_module("exactree.api.children.tasks"), name)
    try:
        return Returned(task(parent, *arguments))
    except Problem as problem:
        return problem
    except InputError as error:
        return Problem(422, error.cause, error.place)
    except Exception as fault:
        return Fault(describe_fault(fault))
