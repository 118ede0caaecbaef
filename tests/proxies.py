"""A real nginx and a real PgBouncer, each in a private folder and on loopback alone."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import sqlalchemy as sa

from benchmarks.processes import until

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{ listen 127.0.0.1:{port}; {location} }}
}}
"""
PGBOUNCER = """
[databases]
jobs = host={socket} dbname=postgres user=exactree
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = {mode}
server_round_robin = 1
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def nginx(port, location):
    settings = NGINX.format(port=port, location=location)
    with _running("nginx", ["-p", ".", "-e", "stderr", "-c"], settings, port):
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def pgbouncer(postgres, mode):
    port, folder = free_port(), sa.make_url(postgres.url).query["host"]
    with _running("pgbouncer", [], PGBOUNCER.format(socket=folder, port=port, mode=mode), port):
        yield f"postgresql://exactree@127.0.0.1:{port}/jobs"


@contextlib.contextmanager
def _running(name, arguments, settings, port):
    program = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if program is None:
        pytest.skip(f"{name} is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # PgBouncer refuses to run as root

    def is_listening():
        assert process.poll() is None, f"{name} exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory(prefix=f"exactree-{name}-") as folder:
        Path(folder, "settings").write_text(settings)
        if user:
            shutil.chown(folder, user)
        with subprocess.Popen([program, *arguments, "settings"], cwd=folder, user=user) as process:
            try:
                until(is_listening)
                yield
            finally:
                process.kill()
