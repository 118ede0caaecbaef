"""One hard problem on two workers, and on many simulated ones.

Each worker has one thread and one slot. The first part needs two idle cores.
"""

import contextlib
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx

import exactree
from benchmarks.harness import Row, print_table, run_parts
from benchmarks.postgres import Postgres
from benchmarks.processes import Process, scratch_folder
from benchmarks.workers.simulation import Simulation
from exactree.formats.tables import read_table
from exactree.solver import kernels

LIMITS = {"threads": 1, "time_limit": 900, "memory_limit": 6000}


def requests(shared: Path) -> dict[str, Row]:
    table = (shared / "data/continuous/rice.csv").read_text()
    target = table.partition("\n")[0].split(",")[-1]
    return {"fit": {"data": table, "target": target, "penalty": 0, "max_depth": 4}}


def value_of(result: Row) -> Any:
    return result["status"], round(result["objective"], 9)


def on_workers(count: int, database: str | None, verb: str, body: Row, kill_at: float = 0) -> Row:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        settings: Row = {"concurrency": 1}
        if database == "PostgreSQL":
            settings["database"] = stack.enter_context(Postgres()).url
        server = stack.enter_context(Process("serve", folder, worker=False, **settings)).wait()
        workers = [stack.enter_context(Process("worker", folder, **settings)) for _ in range(count)]
        for worker in workers:
            worker.wait()
        api = stack.enter_context(httpx.Client(base_url=server.url, timeout=99, trust_env=False))
        began = time.monotonic()
        job = (
            api.post(f"/v1/{verb}", json=body | LIMITS | {"workers": count})
            .raise_for_status()
            .json()
        )
        if kill_at:
            time.sleep(max(began + kill_at - time.monotonic(), 0))
            next(worker for worker in workers if worker.logs("job started")).kill()
        while job["state"] in ("queued", "running"):
            job = api.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=60"}).json()
        return {"seconds": time.monotonic() - began, "value": value_of(job["result"])}


def workers(shared: Path) -> None:
    def row(database: str, verb: str, body: Row) -> Row:
        one, two = (on_workers(count, database, verb, body) for count in (1, 2))
        killed = on_workers(2, database, verb, body, kill_at=two["seconds"] / 2)
        return {
            "database": database,
            "verb": verb,
            "one": one["seconds"],
            "two": two["seconds"],
            "times faster": one["seconds"] / two["seconds"],
            "two, the leader killed halfway": killed["seconds"],
            "one optimum": one["value"] == two["value"] == killed["value"],
        }

    cases = [(db, *case) for db in ("SQLite", "PostgreSQL") for case in requests(shared).items()]
    print_table("Workers, in wall seconds", (row(*case) for case in cases))


def simulated(shared: Path) -> None:
    """Repeated work is the share of all processor time that one worker would not have needed."""
    fit = requests(shared)["fit"]
    X, y = read_table(fit.pop("data").encode()).split_off(fit.pop("target"))
    call = partial(exactree.fit, X, y, **fit, threads=1, time_limit=7200, memory_limit=20_000)

    def rows() -> Iterator[Row]:
        alone = Simulation(1).run(call).seconds
        for count in (2, 16):
            outcome = Simulation(count).run(call)
            yield {
                "workers": count,
                "times faster": alone / outcome.seconds,
                "repeated work": 1 - alone / outcome.total_seconds,
                "MiB posted": outcome.posted_bytes / 2**20,
            }

    kernels.warm()
    print_table("Simulated workers", rows())


if __name__ == "__main__":
    run_parts(__doc__, {"workers": workers, "simulated": simulated})
