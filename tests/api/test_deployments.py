"""The service behind proxies, and on a database or a disk that lets it down."""

import os
import re
import subprocess
import sys

import psutil
import pytest
import sqlalchemy as sa

from benchmarks.cases import README_TREE, noise_csv, random_tree
from benchmarks.processes import Process, until
from exactree import InputError
from exactree.api.settings import WorkerSettings
from exactree.api.store.database import connect, open_database
from exactree.api.store.datasets import Datasets
from exactree.api.store.health import WriteProbe, describe_outage
from exactree.client import Client
from exactree.problem.options import validate
from tests.proxies import free_port, nginx, pgbouncer
from tests.service import Api, assert_problem

RUN_MAIN = "from exactree.cli.main import main; main()"


@pytest.fixture(scope="module")
def prefixed(tmp_path_factory):
    settings = {"root_path": "/trees", "allowed_hosts": "tools.example", "max_datasets": 1}
    with Process("serve", tmp_path_factory.mktemp("prefixed"), **settings) as process:
        yield process.wait()


@pytest.mark.parametrize("tail", ["/", ""], ids=["prefix stripped", "prefix kept"])
def test_behind_nginx_with_its_default_host_and_a_prefix(prefixed, tail):
    with nginx(free_port(), f"location /trees/ {{ proxy_pass {prefixed.url}{tail}; }}") as site:
        api, outside = Api(f"{site}/trees"), Api(site)
        browser = {"Host": "tools.example", "Origin": "https://tools.example"}
        answer = api.ask("minimize", {"model": README_TREE}, **browser)
        assert answer.json()["result"]["size"] == 4
        assert outside.get(answer.headers["location"]).json() == answer.json()
        stranger = api.ask("minimize", {"model": README_TREE}, Origin="https://other.example")
        assert_problem(stranger, 403, "Origin", "allowed_hosts")

        for page in ("/", "/docs"):
            response = api.get(page)
            links = re.findall(r"""(?:src="|href="|url: ')([^"']+)""", response.text)
            assert len(links) >= 3
            assert all(outside.get(response.url.join(link)).is_success for link in links)
        assert api.get("/openapi.json").json()["servers"] == [{"url": "/trees"}]

        # Events must pass the proxy's buffer while the job still runs.
        with Client(f"{site}/trees") as client:
            id = api.start_endless()["id"]
            job = client.wait(id, progress=lambda _: client.cancel(id))
            assert (job.state, job.result.status) == ("cancelled", "feasible")


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_through_pgbouncer(launch, postgres, mode):
    with pgbouncer(postgres, mode) as url:
        server = launch("serve", database=url, worker=False, quick=0)
        worker = launch("worker", database=url)
        api = Api(server.url)
        items = [{"model": random_tree(seed, 4, 5)} for seed in range(30)]
        jobs = api.ask("batches", {"verb": "minimize", "items": items}).json()["jobs"]
        assert {api.job(job["id"], wait=120)["result"]["status"] for job in jobs} == {"optimal"}
        id = api.start_endless()["id"]
        assert api.post(f"/v1/jobs/{id}/cancel").json()["result"]["tree"]
        assert api.post("/v1/datasets", content="p\n1\n").status_code == 201
        assert api.get("/readyz").is_success
        assert [entry for entry in server.logs() + worker.logs() if "exception" in entry] == []


def test_no_connection_prepares_statements_while_a_database_is_migrated(postgres):
    thresholds = []

    def note(connection, _record):
        thresholds.append(connection.prepare_threshold)

    with pgbouncer(postgres, "transaction") as url:
        sa.event.listen(sa.Engine, "connect", note)
        try:
            open_database(url).dispose()
        finally:
            sa.event.remove(sa.Engine, "connect", note)
    assert len(thresholds) > 1
    assert set(thresholds) == {None}


def test_probes_may_use_head_and_preferences_may_come_in_several_headers(api):
    assert api.head("/healthz").status_code == api.head("/readyz").status_code == 200
    id = api.start_endless(time_limit=2)["id"]
    headers = [("Prefer", "return=minimal"), ("Prefer", "wait=120")]
    assert api.get(f"/v1/jobs/{id}", headers=headers).json()["state"] == "done"


def test_a_key_cannot_store_more_than_its_quota(prefixed):
    api = Api(prefixed.url)
    first, second = (noise_csv(seed, 10_000, 30) for seed in range(2))
    stored = api.post("/v1/datasets", content=first).json()
    assert_problem(api.post("/v1/datasets", content=second), 413, saying="at most 1 MiB")
    assert api.post("/v1/datasets", content=first).json() == stored
    assert api.get("/v1/datasets").json()["datasets"] == [stored]
    api.delete(f"/v1/datasets/{stored['id']}")
    assert api.post("/v1/datasets", content=second).status_code == 201


def test_each_owner_has_a_quota_of_its_own(database):
    datasets = Datasets(open_database(database))
    for owner in ("ann", "bob"):
        datasets.add(owner, owner, b"12345", b"{}", quota=5)
    assert datasets.content("bob") == b"12345"


def test_max_body_cannot_pass_what_postgresql_stores():
    assert validate(WorkerSettings, {"database": "postgres.sqlite", "max_body": 900})
    with pytest.raises(InputError, match="max_body may be at most 500 MiB"):
        validate(WorkerSettings, {"database": "postgresql://db/jobs", "max_body": 501})


def test_a_database_that_takes_no_writes_is_reported_until_it_does(request, launch, database):
    server = launch("serve", database=database, worker=False)
    api = Api(server.url)

    def allow_writes(allowed):
        if "://" not in database:
            most = psutil.RLIM_INFINITY if allowed else 0
            return psutil.Process(server.popen.pid).rlimit(psutil.RLIMIT_FSIZE, (most, -1))
        with connect(database).execution_options(isolation_level="AUTOCOMMIT").connect() as admin:
            admin.exec_driver_sql(f"ALTER SYSTEM SET default_transaction_read_only = {not allowed}")
            admin.exec_driver_sql("SELECT pg_reload_conf()")

    allow_writes(False)
    cause = "it is read-only" if "://" in database else "its disk refused a write"
    until(lambda: api.get("/readyz").is_error)
    for response in (api.get("/readyz"), api.ask("minimize", {"model": README_TREE})):
        assert_problem(response, 503, saying=f"cannot be written: {cause}")
    assert "exactree_database_writable 0.0" in api.get("/metrics").text
    allow_writes(True)
    until(lambda: api.get("/readyz").is_success)
    assert "exactree_database_writable 1.0" in api.get("/metrics").text


def test_a_full_disk_is_noticed_though_a_small_write_still_fits(tmp_path):
    engine = open_database(str(tmp_path / "jobs.sqlite"))
    engine.dispose()
    sa.event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA max_page_count = 1"))
    probe = WriteProbe(engine)
    probe.require_writable()
    with pytest.raises(sa.exc.OperationalError):
        Datasets(engine).add("ann", "id", bytes(100_000), b"{}", quota=10**6)
    with pytest.raises(sa.exc.OperationalError) as fault:
        probe.require_writable()
    assert describe_outage(fault.value) == "the job database cannot be written: its disk is full"


def test_a_database_that_does_not_exist_gets_one_line(postgres):
    command = ["worker", "--database", postgres.url.replace("/postgres?", "/absent?")]
    ended = subprocess.run([sys.executable, "-m", "exactree", *command], capture_output=True)
    [line] = ended.stderr.decode().splitlines()
    assert (ended.returncode, line.endswith('database "absent" does not exist')) == (2, True)


def test_a_read_only_cache_without_kernels_gets_one_line(tmp_path):
    # Root may write anywhere, so the script stands in for the permissions.
    script = "import os; os.access = lambda _, mode: mode != os.W_OK; " + RUN_MAIN
    command = [sys.executable, "-c", script, "worker", "--database", tmp_path / "jobs.sqlite"]
    env = os.environ | {"EXACTREE_CACHE_DIR": str(tmp_path)}
    ended = subprocess.run(command, env=env, capture_output=True, timeout=120)
    [line] = ended.stderr.decode().splitlines()
    assert line.startswith(f"exactree: EXACTREE_CACHE_DIR: {tmp_path} is read-only")
