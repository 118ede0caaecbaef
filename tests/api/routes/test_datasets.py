from benchmarks.cases import noise_csv
from tests.service import assert_problem


def test_an_upload_is_described_listed_and_deleted(api):
    csv = noise_csv(7, 5, 2)
    response = api.post("/v1/datasets", content=csv)
    dataset = response.json()
    assert response.status_code == 201
    assert dataset == {"id": dataset["id"], "columns": ["x0", "x1", "y"], "rows": 5, "bytes": 38}
    assert api.post("/v1/datasets", content=csv).json() == dataset
    assert api.get(response.headers["location"]).json() == dataset
    assert dataset in api.get("/v1/datasets").json()["datasets"]
    assert api.delete(response.headers["location"]).status_code == 204
    assert_problem(api.get(response.headers["location"]), 404)


def test_an_accepted_job_outlives_its_dataset(api):
    blockers = [api.start_endless(seed=seed)["id"] for seed in range(2)]
    id = api.post("/v1/datasets", content=noise_csv(9, 3, 20)).json()["id"]
    item = {"model": "x0(x1(1,0),0)", "scope": "data", "data": {"dataset": id}}
    [job] = api.ask("batches", {"verb": "minimize", "items": [item]}).json()["jobs"]
    api.delete(f"/v1/datasets/{id}").raise_for_status()
    api.delete(f"/v1/jobs/{blockers[0]}")
    assert api.job(job["id"], wait=120)["state"] == "done"


def test_what_is_no_table_is_refused(api):
    assert_problem(api.post("/v1/datasets", content=b""), 422)
    assert_problem(api.post("/v1/datasets", files={"file": b"a,b\n1,2\n"}), 415, saying="curl")
