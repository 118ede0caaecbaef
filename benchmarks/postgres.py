"""A throwaway PostgreSQL, for benchmarks and tests."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Self

import click

from benchmarks.processes import until


def postgres_folder() -> Path | None:
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    candidates = [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
    return candidates[0].parent if candidates else None


class Postgres:
    """It listens only on a socket in its own private folder."""

    def __init__(self) -> None:
        programs = postgres_folder()
        if programs is None:
            raise click.ClickException("PostgreSQL is not installed: initdb was not found")
        self._programs = programs
        self._folder = tempfile.mkdtemp(prefix="exactree-postgres-")
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)
        self.url = f"postgresql://exactree@localhost/postgres?host={self._folder}"
        options = ["--username=exactree", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        if self._run("initdb", "-D", "data", *options).wait():
            raise click.ClickException(f"initdb failed: see {self._folder}/log")
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self._folder)

    def start(self) -> None:
        self._server = self._run("postgres", "-D", "data", "-h", "", "-k", self._folder)
        until(lambda: self._run("pg_isready", "-h", self._folder, "-U", "exactree").wait() == 0)

    def crash(self) -> None:
        """Stop without a checkpoint, so that the next start must recover."""
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait()

    def _run(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with open(Path(self._folder, "log"), "ab") as log:
            return subprocess.Popen(
                [self._programs / program, *arguments],
                cwd=self._folder,
                user=self._user,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
