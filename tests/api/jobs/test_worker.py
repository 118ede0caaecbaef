"""What happens to one job when a process dies or is told to stop."""

import contextlib

import psutil

from benchmarks.cases import README_TREE, endless
from benchmarks.processes import until
from tests.service import Api, assert_problem


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_solvers(process):
    for child in process.solvers():
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()


def test_a_job_goes_on_from_its_best_tree_after_a_drain_and_after_a_kill(launch):
    server = launch("serve", takeover=1, drain=0, quick=0)
    job = Api(server.url).start_endless()
    for stop in (server.terminate, server.kill):
        before = until(lambda: Api(server.url).job(job["id"]))
        descendants = server.descendants()
        assert stop() in (0, None)
        assert until(lambda gone=descendants: all(map(is_gone, gone)))
        starts = len(server.logs("job started"))
        server.start()
        api = Api(server.url)
        until(lambda starts=starts: len(server.logs("job started")) > starts)
        resumed = api.job(job["id"])["progress"]["seconds"]
        assert resumed >= before["progress"]["seconds"]
        until(lambda api=api, at=resumed: api.job(job["id"])["progress"]["seconds"] > at)
        assert api.job(job["id"])["progress"]["incumbent"] <= before["result"]["size"]
    # The drain handed the job back, so only the kill counts against it.
    assert [entry["attempt"] for entry in server.logs("job started")] == [1, 1, 2]


def test_without_its_database_a_server_answers_503_and_still_stops(launch, postgres):
    server = launch("serve", database=postgres.url, drain=0)
    api = Api(server.url)
    api.start_endless()
    postgres.crash()
    assert api.get("/healthz").status_code == 200
    for response in (api.get("/readyz"), api.ask("minimize", {"model": README_TREE})):
        assert_problem(response, 503)
        assert response.headers["retry-after"] == "1"
    descendants = server.descendants()
    assert server.terminate() == 1
    assert until(lambda: all(map(is_gone, descendants)))


def test_a_job_that_keeps_killing_its_child_fails_with_a_reason_and_its_tree(launch):
    server = launch("serve", attempts=2)
    api = Api(server.url)
    id = api.start_endless()["id"]

    def kill_and_look():
        kill_solvers(server)
        return (job := api.job(id))["state"] != "running" and job

    job = until(kill_and_look)
    assert job["state"] == "failed"
    assert "died 2 times" in job["error"]["detail"]
    assert job["result"]["tree"]
    assert api.ask("minimize", {"model": README_TREE}).json()["result"]["size"] == 4


def test_a_child_that_ignores_a_cancel_is_killed_and_its_tree_is_kept(api, server):
    id = api.start_endless()["id"]
    frozen = server.solvers()
    for child in frozen:
        child.suspend()
    try:
        job = api.post(f"/v1/jobs/{id}/cancel", headers={"Prefer": "wait=120"}).json()
        assert any(map(is_gone, frozen))
    finally:
        kill_solvers(server)
    assert (job["state"], job["result"]["stopped_by"]) == ("cancelled", "cancel")
    assert job["result"]["tree"]
    assert until(lambda: all(map(is_gone, frozen)))


def test_a_job_at_its_memory_limit_harms_no_other(api):
    neighbour = api.start_endless()["id"]
    job = api.ask("minimize", endless(1, engine="sat", memory_limit=1, time_limit=100)).json()
    assert (job["state"], job["result"]["stopped_by"]) == ("done", "memory")
    assert api.job(neighbour)["state"] == "running"


def test_ended_jobs_and_unused_datasets_expire(launch):
    api = Api(launch("serve", retention=2).url)
    job = api.ask("minimize", {"model": README_TREE}, wait=0).headers["location"]
    dataset = api.post("/v1/datasets", content="p\n1\n").headers["location"]
    assert until(lambda: api.get(job).status_code == api.get(dataset).status_code == 404)
