"""The service under load, on loopback: python -m benchmarks.service [PART]..."""

import contextlib
import functools
import http.client
import itertools
import json
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click
import psutil

import exactree
from benchmarks.cases import README_TREE, endless, noise_csv
from benchmarks.postgres import Postgres, postgres_folder
from benchmarks.processes import Process, scratch_folder, until
from exactree.formats.tables import read_table
from exactree.problem.options import MIB
from exactree.solver.kernels import warm

_serial = itertools.count()


class Connection:
    """One kept-alive connection, with as little of the client's own time as Python allows."""

    def __init__(self, server: Process) -> None:
        self._http = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=300)

    def send(self, path: str, body: Any = None, wait: int = 120) -> Any:
        content = body if isinstance(body, bytes | None) else json.dumps(body)
        method = "GET" if body is None else "POST"
        try:
            self._http.request(method, path, content, {"Prefer": f"wait={wait}"})
            response = self._http.getresponse()
        except ConnectionError:  # the server closes a connection that has been idle
            self._http.close()
            self._http.request(method, path, content, {"Prefer": f"wait={wait}"})
            response = self._http.getresponse()
        answer = json.loads(response.read())
        assert response.status < 300, answer
        return answer

    def health(self) -> None:
        self.send("/healthz")

    def uncached(self) -> None:
        job = self.send("/v1/minimize", {"model": renamed_readme_tree()})
        assert (job["cached"], job["result"]["size"]) == (False, 4)

    def cached(self) -> None:
        assert self.send("/v1/minimize", {"model": README_TREE})["result"]["size"] == 4

    def run_batch(self, verb: str, items: list[dict[str, Any]], **shared: Any) -> None:
        for job in self.send("/v1/batches", {"verb": verb, "shared": shared, "items": items})[
            "jobs"
        ]:
            job = self.send(f"/v1/jobs/{job['id']}")
            assert (job["cached"], job["result"]["status"]) == (False, "optimal")


def renamed_readme_tree() -> str:
    """A new name for a feature keeps the cache out of it."""
    return README_TREE.replace("p", f"p{next(_serial)}")


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def spread(samples: list[float]) -> str:
    ordered = sorted(1000 * sample for sample in samples)
    p99 = ordered[int(0.99 * (len(ordered) - 1))]
    return f"median {statistics.median(ordered):.2f} ms, p99 {p99:.1f}, most {ordered[-1]:.1f}"


@contextlib.contextmanager
def serving(**settings: Any) -> Iterator[Process]:
    with scratch_folder() as folder, Process("serve", folder, **settings) as server:
        yield server.wait()


def databases() -> Iterator[tuple[str, dict[str, str]]]:
    yield "SQLite", {}
    if postgres_folder():
        with Postgres() as postgres:
            yield "PostgreSQL", {"database": postgres.url}


def latency() -> None:
    """1,000 rounds of one request of each kind, after 50 to warm up."""
    for name, settings in databases():
        with serving(**settings) as server:
            api = Connection(server)
            calls = (api.health, api.uncached, api.cached)
            rounds = [[seconds(call) for call in calls] for _ in range(1050)][50:]
        for call, samples in zip(calls, zip(*rounds, strict=True), strict=True):
            ratio = statistics.median(samples) / statistics.median(r[0] for r in rounds)
            print(f"{name} {call.__name__}: {spread(list(samples))}; {ratio:.1f} × /healthz")


def busy() -> None:
    """Every core solves, while a large CSV file and then a large JSON body are read."""
    header, _, lines = noise_csv(0, 100_000, 50).partition("\n")
    csv = f"{header}\n{lines * 10}".encode()
    rows = [[int(bit) for bit in line.split(",")] for line in lines.split()] * 3
    data = {"columns": header.split(","), "rows": rows}
    body = json.dumps({"data": data, "target": "y", "penalty": 0.1}).encode()
    cores = psutil.cpu_count() or 1
    with serving(concurrency=cores) as server, ThreadPoolExecutor(1) as uploader:
        api = Connection(server)
        print(f"idle /healthz: {spread([seconds(api.health) for _ in range(500)])}")
        for seed in range(cores):
            id = api.send("/v1/minimize", endless(seed), wait=0)["id"]
            until(lambda id=id: api.send(f"/v1/jobs/{id}", wait=0)["progress"])
        for path, content in (("/v1/datasets", csv), ("/v1/fit", body)):
            upload = uploader.submit(
                seconds, lambda p=path, c=content: Connection(server).send(p, c, 0)
            )
            health, small = [], []
            while not upload.done():
                health.append(seconds(api.health))
                if len(health) % 10 == 0:
                    small.append(seconds(api.uncached))
                time.sleep(0.005)
            print(f"{len(content) / MIB:.0f} MiB to {path}, read in {upload.result():.1f} s")
            print(f"  /healthz: {spread(health)}\n  uncached: {spread(small)}")


def memory() -> None:
    """The resident memory of the server and its children, added up, after each 2,000 jobs."""

    def direct(api: Connection) -> None:
        for _ in range(1000):
            api.uncached()

    def queued(api: Connection) -> None:
        api.run_batch("minimize", [{"model": renamed_readme_tree()} for _ in range(1000)])

    for thousand_jobs in (direct, queued):
        with serving() as server:
            api, sizes, took = Connection(server), [], 0.0
            for _ in range(5):
                took += sum(seconds(lambda a=api, f=thousand_jobs: f(a)) for _ in range(2))
                family = [psutil.Process(server.popen.pid), *server.descendants()]
                sizes.append(f"{sum(p.memory_info().rss for p in family) / MIB:.0f}")
        print(
            f"{thousand_jobs.__name__}: {', '.join(sizes)} MiB; {10_000 / took:.0f} jobs a second"
        )


def scaling() -> None:
    """20 fits of about a second on one thread, with one worker and with two."""
    options = {"penalty": 1e-4, "max_depth": 4, "engine": "search", "threads": 1}
    columns, took = 16, 0.0
    while took < 0.9:
        columns += max(1, columns // 16)
        X, y = read_table(noise_csv(0, 2000, columns).encode()).split_off("y")
        took = min(exactree.fit(X, y, **options).seconds for _ in range(2))
    print(f"2,000 rows of {columns} random bits take {took:.2f} s in the library")
    rates = []
    for processes in (1, 2):
        with multiprocessing.get_context("spawn").Pool(processes, warm) as pool:
            fit = functools.partial(exactree.fit, X, **options)
            pool.map(fit, [y] * 2, 1)
            rates.append(10 / seconds(functools.partial(pool.map, fit, [y] * 10, 1)))
    _print_rates("bare processes", rates)
    for name, settings in databases():
        with serving(worker=False, **settings) as server, contextlib.ExitStack() as stack:
            api, rates = Connection(server), []
            for _ in range(2):
                worker = Process("worker", server.log_file.parent, concurrency=1, **settings)
                stack.enter_context(worker).wait()
                items = [{"data": noise_csv(next(_serial), 2000, columns)} for _ in range(20)]
                rates.append(
                    20
                    / seconds(lambda a=api, i=items: a.run_batch("fit", i, target="y", **options))
                )
        _print_rates(name, rates)


def _print_rates(name: str, rates: list[float]) -> None:
    one, two = rates
    print(f"{name}: {one:.2f} and {two:.2f} jobs a second, {two / one:.2f} ×")


def limits() -> None:
    """For each engine: how late the answer is after a limit of 3 s, and after a cancel at 3 s."""
    noise = {"data": noise_csv(0, 1000, 80), "target": "y", "penalty": 0.001}
    hard = {"minimize": endless(), "fit": noise}
    with serving() as server:
        api = Connection(server)
        for (verb, request), engine in itertools.product(
            hard.items(), ("auto", "search", "sat", "cpsat")
        ):
            options = {"engine": engine, "threads": None}
            began = time.perf_counter()
            result = api.send(f"/v1/{verb}", request | options | {"time_limit": 3})["result"]
            late = time.perf_counter() - began - 3
            id = api.send(f"/v1/{verb}", request | options | {"time_limit": 60}, wait=3)["id"]
            began = time.perf_counter()
            job = api.send(f"/v1/jobs/{id}/cancel", b"")
            cancel = time.perf_counter() - began
            value = result.get("objective") or result["size"]
            assert None not in (result["tree"], job["result"]["tree"])
            assert result["lower_bound"] <= value
            print(
                f"{verb} {engine}: stopped by {result['stopped_by']} {late:+.2f} s, at {value:.4g}"
                f" with bound {result['lower_bound']:.4g}; {job['state']} in {cancel:.2f} s,"
                f" then {_cores_in_use(server):.2f} cores in use"
            )


def _cores_in_use(server: Process) -> float:
    def used() -> float:
        total = 0.0
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:2])
        return total

    family, window = server.descendants(), 0.5
    before = used()
    time.sleep(window)
    return max(0.0, used() - before) / window


PARTS = {part.__name__: part for part in (latency, busy, memory, scaling, limits)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(parts: tuple[str, ...]) -> None:
    for name in parts or PARTS:
        print(f"\n## {name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name]()


if __name__ == "__main__":
    main()
