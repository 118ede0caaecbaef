"""Keys, limits, and pages on other sites."""

import pytest

from benchmarks.cases import README_TREE, endless, noise_csv, random_tree
from benchmarks.processes import Process
from tests.service import Api, assert_problem

LIMITS = {"max_body": 1, "max_nodes": 1023, "max_rows": 1000, "max_batch": 3, "max_queue": 2}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    keys = "ann:ann-old,ann:ann-new,bob-secret,cy:cy-secret"
    folder = tmp_path_factory.mktemp("guarded")
    with Process("serve", folder, api_keys=keys, worker=False, quick=0.5, **LIMITS) as process:
        yield lambda key: Api(process.url, key)


@pytest.mark.parametrize("key", [None, "wrong", "ann", "ann:ann-old"])
def test_without_a_valid_key_only_health_and_docs_answer(guarded, key):
    api = guarded(key)
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        for method in methods:
            response = api.request(method, path.format(id="0" * 32))
            if path in ("/healthz", "/readyz"):
                assert response.status_code == 200
            else:
                assert_problem(response, 401)
                assert response.headers["www-authenticate"] == "Bearer"


def test_each_key_sees_only_its_own_jobs_data_and_cache(guarded):
    ann, bob = guarded("ann-old"), guarded("bob-secret")
    body, key = {"model": README_TREE}, {"Idempotency-Key": "same"}
    job = ann.ask("minimize", body, wait=0, **key).json()["id"]
    dataset = ann.post("/v1/datasets", content="p\n1\n").json()["id"]

    assert bob.get("/v1/jobs").json()["jobs"] == bob.get("/v1/datasets").json()["datasets"] == []
    for method, tail in [("GET", ""), ("GET", "/events"), ("POST", "/cancel"), ("DELETE", "")]:
        assert_problem(bob.request(method, f"/v1/jobs/{job}{tail}"), 404)
    for method in ("GET", "DELETE"):
        assert_problem(bob.request(method, f"/v1/datasets/{dataset}"), 404)
    for verb in ("predict", "minimize"):
        assert_problem(
            bob.ask(verb, {"model": "p(1,0)", "data": {"dataset": dataset}}), 422, "data"
        )
    theirs = bob.ask("minimize", body, wait=0, **key).json()
    assert theirs["id"] != job
    assert not theirs["cached"]
    assert guarded("ann-new").job(job)["id"] == job


def test_a_full_queue_gives_429_to_that_key_alone(guarded):
    cy = guarded("cy-secret")
    ids = [cy.ask("minimize", endless(), wait=0).json()["id"] for _ in range(2)]
    refused = cy.ask("minimize", endless(), wait=0)
    assert_problem(refused, 429, saying="2 unfinished")
    assert refused.headers["retry-after"] == "1"
    assert guarded("ann-new").ask("minimize", endless(), wait=0).status_code == 202
    cy.post(f"/v1/jobs/{ids[0]}/cancel")
    assert cy.ask("minimize", endless(), wait=0).status_code == 202


def test_what_is_too_large_gets_413(guarded):
    api = guarded("ann-new")
    assert_problem(api.post("/v1/minimize", content=b" " * (2**20 + 1)), 413, saying="1 MiB")
    assert_problem(api.post("/v1/datasets", content=iter([b" " * 2**19] * 3)), 413, saying="1 MiB")
    assert_problem(api.ask("minimize", {"model": random_tree(0, 10, 10)}), 413, "model", "2047")
    assert_problem(api.ask("minimize", {"model": {"nodes": [0] * 1024}}), 413, "model", "1024")
    assert_problem(api.post("/v1/datasets", content=noise_csv(0, 1001, 1)), 413, saying="1001 rows")
    rows = {"model": "p(1,0)", "data": {"rows": [[1]] * 1001}}
    assert_problem(api.ask("predict", rows), 413, "data", "1001 rows")
    batch = {"verb": "minimize", "items": [{"model": README_TREE}] * 4}
    assert_problem(api.ask("batches", batch), 413, "items")


@pytest.mark.parametrize(
    ("headers", "place"),
    [
        ({"Origin": "https://other.example"}, "Origin"),
        ({"Origin": "http://127.0.0.1:1"}, "Origin"),
        ({"Origin": "null"}, "Origin"),
        ({"Host": "other.example", "Origin": "http://other.example"}, "Host"),
        ({"Host": "localhost.other.example"}, "Host"),
    ],
)
def test_a_page_on_another_site_cannot_drive_a_loopback_server(api, headers, place):
    assert_problem(api.ask("minimize", {"model": README_TREE}, **headers), 403, place)
    assert_problem(api.get("/v1/jobs", headers=headers), 403, place)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_the_servers_own_page_can(api, host):
    assert api.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}).is_success
