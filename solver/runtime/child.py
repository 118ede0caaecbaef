"""Child processes that end when their parent does, however it ends."""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

_LIFELINE = "EXACTREE_LIFELINE"


class Child:
    """Runs `python -m module`, which must first call `end_with_parent`.

    A fresh interpreter, unlike multiprocessing's, never imports the user's script.
    """

    def __init__(
        self, module: str, *arguments: str, fds: tuple[int, ...] = (), env: Mapping[str, str] = {}
    ) -> None:
        theirs, self._lifeline = os.pipe()
        paths = [str(Path(__file__).parents[3]), *filter(None, sys.path)]
        settings = {_LIFELINE: str(theirs), "PYTHONPATH": os.pathsep.join(paths[1:] + paths[:1])}
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=(theirs, *fds),
                env={**os.environ, **env, **settings},
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )
        finally:
            os.close(theirs)

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._lifeline)


def end_with_parent() -> None:
    """Have this process killed when the parent's end of the lifeline closes.

    A watchdog thread would not do: a native solver can hold the GIL for minutes.
    """
    if _LIFELINE in os.environ:
        end_when_closed(int(os.environ.pop(_LIFELINE)))


def end_when_closed(lifeline: int) -> None:
    """Have this process killed when the lifeline closes. It must lead a session of its own."""
    if sys.platform == "linux":
        _end_by_signal(lifeline)
    else:
        _end_by_watcher(lifeline)


def _end_by_watcher(lifeline: int) -> None:
    """Start a shell that waits for the lifeline to close, and then kills this process group."""
    subprocess.Popen(["/bin/sh", "-c", "read -r line; kill -s KILL 0"], stdin=lifeline)


def _end_by_signal(lifeline: int) -> None:
    """Have the kernel send SIGIO when the lifeline closes.

    This needs no second process, but only on Linux does SIGIO end a process by default.
    """
    import fcntl  # only here, since Windows lacks it and can still be a client

    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:
        os._exit(1)  # it closed before the signal was armed
