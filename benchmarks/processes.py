"""`exactree serve` and `exactree worker` as local processes, for benchmarks and tests."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

T = TypeVar("T")
# The first start on a machine compiles the kernels.
START_SECONDS = 600


def until(probe: Callable[[], T | None], seconds: float = 120) -> T:
    """The probe's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{probe} stayed false for {seconds} s")
        time.sleep(0.02)
    return value


class Process:
    """`exactree serve` or `exactree worker`. Settings are given by their names."""

    def __init__(self, command: str, folder: Path, **settings: Any) -> None:
        ours = {k: v for k, v in os.environ.items() if k == "EXACTREE_CACHE_DIR"}
        others = {k: v for k, v in os.environ.items() if not k.startswith("EXACTREE_")}
        given = {"database": folder / "jobs.sqlite", "port": 0} | settings
        self._env = others | ours | {f"EXACTREE_{k.upper()}": str(v) for k, v in given.items()}
        self._command = command
        descriptor, path = tempfile.mkstemp(".log", f"{command}-", folder)
        os.close(descriptor)
        self.log_file = Path(path)
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        self._earlier = len(self.logs())
        with self.log_file.open("ab") as log:
            command = [sys.executable, "-m", "exactree", self._command]
            self.popen = subprocess.Popen(
                command, env=self._env, stdout=log, stderr=log, start_new_session=True
            )

    def logs(self, event: str | None = None) -> list[dict[str, Any]]:
        lines = self.log_file.read_text().split("\n")[:-1]
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        return [entry for entry in entries if event in (None, entry["event"])]

    def ready(self) -> dict[str, Any] | None:
        """The log entry which says that it has started, if there is one yet."""
        if self.popen.poll() is not None:
            raise RuntimeError(f"exactree {self._command} exited:\n{self.log_file.read_text()}")
        event = "listening" if self._command == "serve" else "worker started"
        return next((e for e in self.logs()[self._earlier :] if e["event"] == event), None)

    def wait(self) -> Self:
        until(self.ready, START_SECONDS)
        return self

    @property
    def url(self) -> str:
        return until(self.ready, START_SECONDS)["url"]

    def descendants(self) -> list[psutil.Process]:
        return psutil.Process(self.popen.pid).children(recursive=True)

    def solvers(self) -> list[psutil.Process]:
        """The children of its fork server."""
        return [p for c in psutil.Process(self.popen.pid).children() for p in c.children()]

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def terminate(self) -> int:
        self.popen.terminate()
        return self.popen.wait(120)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="exactree-") as folder:
        yield Path(folder)
