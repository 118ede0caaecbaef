"""A throwaway MariaDB."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.processes import until


def mariadb_programs():
    """The server and the client, or None if either is absent."""
    server = shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")
    client = shutil.which("mariadb")
    return (server, client) if server and client else None


class MariaDB:
    """It listens only on a socket in its own private folder."""

    def __enter__(self):
        server, client = mariadb_programs()
        self._folder = Path(tempfile.mkdtemp(prefix="exactree-mariadb-"))
        (self._folder / "data" / "tests").mkdir(parents=True)
        shared = ["--no-defaults", f"--socket={self._folder}/socket"]
        options = ["--skip-networking", "--skip-grant-tables", "--skip-innodb"]
        options += ["--default-storage-engine=MyISAM", "--character-set-server=utf8mb4"]
        options += [f"--datadir={self._folder}/data", f"--tmpdir={self._folder}"]
        if os.geteuid() == 0:
            options.append("--user=root")
        with open(self._folder / "log", "wb") as log:
            self._server = subprocess.Popen([server, *shared, *options], stdout=log, stderr=log)
        self._client = [client, *shared, "--default-character-set=utf8mb4", "--batch"]
        self._client += ["--skip-column-names", "--binary-mode", "--show-warnings", "tests"]
        until(lambda: self._ask("SELECT 1").returncode == 0)
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.wait()
        shutil.rmtree(self._folder)

    def run(self, statements):
        """The lines that they give. A warning is a line too."""
        done = self._ask(statements)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode().split("\n")[:-1]

    def _ask(self, statements):
        return subprocess.run(self._client, input=statements.encode(), capture_output=True)
