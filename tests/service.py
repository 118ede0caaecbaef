"""Fixtures for tests of the running service. Every server here is a real process on loopback."""

import contextlib

import httpx
import pytest

from benchmarks.cases import endless
from benchmarks.postgres import Postgres, postgres_folder
from benchmarks.processes import Process, until


class Api(httpx.Client):
    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=150, trust_env=False)

    def ask(self, verb, body, wait=120, **headers):
        return self.post(f"/v1/{verb}", json=body, headers={"Prefer": f"wait={wait}", **headers})

    def job(self, id, wait=0):
        response = self.get(f"/v1/jobs/{id}", headers={"Prefer": f"wait={wait}"})
        return response.raise_for_status().json()

    def start_endless(self, **options):
        """A running job whose worker has saved a tree."""
        id = self.ask("minimize", endless(**options), wait=0).raise_for_status().json()["id"]
        return until(lambda: (job := self.job(id))["progress"] and job["result"]["tree"] and job)


def assert_problem(response, status, place=None, saying=""):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    problem = response.json()
    assert problem["status"] == status
    assert saying in problem["detail"]
    assert place is None or problem["place"].startswith(place)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A server with the default settings, shared by the tests that do it no harm."""
    with Process("serve", tmp_path_factory.mktemp("server")) as process:
        yield process.wait()


@pytest.fixture
def api(server):
    with Api(server.url) as client:
        yield client
        for state in ("queued", "running"):
            for job in client.get("/v1/jobs", params={"state": state}).json()["jobs"]:
                client.delete(f"/v1/jobs/{job['id']}")


@pytest.fixture
def launch(tmp_path):
    """Starts servers and workers on one database, and kills them after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda command, **settings: stack.enter_context(
            Process(command, tmp_path, **settings)
        )


@pytest.fixture
def postgres():
    if postgres_folder() is None:
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "jobs.sqlite")
    return request.getfixturevalue("postgres").url
