import json

import pytest

from benchmarks.cases import endless, random_tree
from benchmarks.processes import until
from tests.service import assert_problem


def test_cancel_keeps_the_best_tree_and_can_be_repeated(api):
    running = api.start_endless()
    job = api.post(f"/v1/jobs/{running['id']}/cancel", headers={"Prefer": "wait=120"}).json()
    assert (job["state"], job["result"]["stopped_by"]) == ("cancelled", "cancel")
    assert job["result"]["size"] <= running["result"]["size"]
    assert api.post(f"/v1/jobs/{job['id']}/cancel").json() == job


def test_a_queued_job_is_cancelled_at_once(api):
    for seed in range(2):
        api.start_endless(seed=seed)
    id = api.ask("minimize", endless(2), wait=0).json()["id"]
    job = api.post(f"/v1/jobs/{id}/cancel", headers={"Prefer": "wait=0"}).json()
    assert job["state"] == "cancelled"


def test_deleting_a_running_job_stops_it(api, server):
    id = api.start_endless()["id"]
    assert api.delete(f"/v1/jobs/{id}").status_code == 204
    assert_problem(api.get(f"/v1/jobs/{id}"), 404)
    assert until(lambda: id in [entry["job"] for entry in server.logs("job dropped")])


def test_events_give_progress_and_then_the_whole_job(api):
    id = api.start_endless()["id"]
    events = []
    with api.stream("GET", f"/v1/jobs/{id}/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        for line in stream.iter_lines():
            if line.startswith("event: "):
                name = line.removeprefix("event: ")
            elif line.startswith("data: "):
                events.append((name, json.loads(line.removeprefix("data: "))))
                if len(events) == 2:
                    api.post(f"/v1/jobs/{id}/cancel")
    *progress, last = events
    assert {name for name, _ in progress} == {"progress"}
    first, second = (job["progress"] for _, job in progress[:2])
    assert first["seconds"] < second["seconds"]
    assert second["lower_bound"] < second["incumbent"] <= first["incumbent"]
    assert last == ("end", api.job(id))


def test_pages_list_each_job_once_and_the_newest_first(api):
    bodies = [{"model": random_tree(300 + seed, 2, 3)} for seed in range(5)]
    ids = [api.ask("minimize", body).json()["id"] for body in bodies]
    listed, cursor = [], ""
    for _ in range(3):
        page = api.get("/v1/jobs", params={"limit": 2, "cursor": cursor}).json()
        listed += [job["id"] for job in page["jobs"]]
        cursor = page["next"]
    assert listed[:5] == ids[::-1]
    assert api.get("/v1/jobs", params={"state": "queued"}).json() == {"jobs": [], "next": None}


@pytest.mark.parametrize("id", ["0" * 32, "nonsense", "%00"])
def test_an_unknown_job_is_404_on_every_route(api, id):
    for method, tail in [("GET", ""), ("GET", "/events"), ("POST", "/cancel"), ("DELETE", "")]:
        assert_problem(api.request(method, f"/v1/jobs/{id}{tail}"), 404)


def test_a_bad_query_or_method_gets_a_problem_document(api):
    assert_problem(api.get("/v1/jobs?limit=0"), 422, "limit")
    assert_problem(api.put("/v1/jobs"), 405)


def test_a_job_gives_the_certificate_that_it_was_asked_for(api):
    for wanted in (False, True):
        job = api.ask("minimize", {"model": "p(q(1,0),q(1,1))", "certificate": wanted}).json()
        download = api.get(f"/v1/jobs/{job['id']}/certificate")
        assert download.status_code == (200 if wanted else 404)
    assert api.ask("verify", {"certificate": download.json()}).json()["result"]["optimal"]
