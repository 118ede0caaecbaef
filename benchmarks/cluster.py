"""`make cluster`: servers, workers and PostgreSQL on this machine."""

import contextlib
import signal

import click

from benchmarks.postgres import Postgres
from benchmarks.processes import Process, scratch_folder


@click.command()
@click.option("--port", default=8000, help="The first server's port; the others follow it.")
@click.option("--servers", default=2)
@click.option("--workers", default=2)
@click.option("--database", envvar="EXACTREE_DATABASE", help="Default: a throwaway PostgreSQL.")
def main(port: int, servers: int, workers: int, database: str | None) -> None:
    """Run a cluster on this machine until Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        database = database or stack.enter_context(Postgres()).url
        roles = [("serve", {"port": port + at, "worker": False}) for at in range(servers)]
        processes = [
            stack.enter_context(Process(command, folder, database=database, **settings))
            for command, settings in roles + [("worker", {})] * workers
        ]
        for process in processes:
            name = process.url if process in processes[:servers] else "worker"
            click.echo(f"{name}: pid {process.wait().popen.pid}, log {process.log_file}")
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()
        for process in processes:
            process.popen.terminate()
        for process in processes:
            process.popen.wait()


if __name__ == "__main__":
    main()
