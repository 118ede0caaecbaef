"""A job with `workers`, on real workers."""

import pytest

import exactree
from benchmarks.cases import noise_csv
from benchmarks.processes import until
from exactree.formats.tables import read_table
from tests.minimize_brute_force import points_of
from tests.random_models import random_forest
from tests.service import Api, assert_problem

# It takes some seconds, and is mostly proof.
FIT = {"data": noise_csv(0, 500, 60), "target": "y", "penalty": 0, "max_depth": 5, "threads": 1}
ENDLESS = FIT | {"data": noise_csv(0, 3000, 60), "max_depth": 7, "time_limit": 600}


@pytest.fixture
def cluster(launch, database):
    settings = {"database": database, "takeover": 1.5, "concurrency": 1}
    server = launch("serve", worker=False, quick=0, **settings)
    workers = [launch("worker", **settings) for _ in range(2)]
    with Api(server.url) as api:
        yield api, [worker.wait() for worker in workers]


def shared_job(api, workers, body, verb="fit"):
    """Its id and its leader, once another worker has joined."""
    before = sum(len(worker.logs("help started")) for worker in workers)
    id = api.ask(verb, body | {"workers": 2}, wait=0).raise_for_status().json()["id"]
    until(lambda: sum(len(worker.logs("help started")) for worker in workers) > before)
    return id, next(w for w in workers if any(e["job"] == id for e in w.logs("job started")))


def test_a_helper_gives_way_and_comes_back_and_outlives_the_leader(cluster):
    api, workers = cluster
    id, leader = shared_job(api, workers, ENDLESS)
    helper = next(worker for worker in workers if worker is not leader)
    assert api.ask("minimize", {"model": "p(q(1,1),0)"}).json()["result"]["size"] == 1
    until(lambda: len(helper.logs("help started")) == 2)
    shown = until(lambda: api.job(id)["progress"])
    api.post(f"/v1/jobs/{id}/cancel").raise_for_status()
    job = api.job(id, wait=60)
    assert (job["state"], job["result"]["status"]) == ("cancelled", "feasible")
    assert job["result"]["objective"] <= shown["incumbent"]

    id, leader = shared_job(api, workers, FIT)
    leader.kill()
    job = api.job(id, wait=120)
    X, y = read_table(FIT["data"].encode()).split_off("y")
    alone = exactree.fit(X, y, penalty=0, max_depth=5)
    assert (job["state"], job["result"]["status"]) == ("done", "optimal")
    assert job["result"]["errors"] == alone.errors


def test_workers_share_the_rows_of_a_recourse(cluster):
    api, workers = cluster
    forest = random_forest(25, 11)
    points = points_of(forest)
    rows = {"columns": list(points[0]), "rows": [list(point.values()) for point in points]}
    body = {"model": forest, "rows": rows, "label": 1, "threads": 1}
    result = api.job(shared_job(api, workers, body, "recourse")[0], wait=120)["result"]
    assert result["status"] == "optimal"
    assert result["rows"] == exactree.recourse(**body).to_dict()["rows"]


def test_the_number_of_workers_is_checked_and_is_no_part_of_the_problem(api):
    body = {"model": "p(q(1,0),r(q(1,0),q(1,0)))"}
    assert_problem(api.ask("minimize", body | {"workers": 0}), 422, "workers")
    first, second = (api.ask("minimize", body | {"workers": n}).json() for n in (3, 1))
    assert (first["result"]["size"], second["cached"]) == (1, True)
