import json

import pytest

import exactree
from benchmarks.cases import README_TREE, endless, noise_csv, random_tree
from benchmarks.processes import until
from exactree.verbs import VERBS
from tests.jobs import csv_of, rows
from tests.service import assert_problem
from tests.solver.forests.test_prove import stumps


def test_the_readme_tree_goes_from_five_to_a_proven_four_with_a_plain_form_post(api):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = api.post("/v1/minimize", content=json.dumps({"model": README_TREE}), headers=headers)
    job = api.job(response.json()["id"], wait=120)
    assert (job["state"], job["error"]) == ("done", None)
    assert response.headers["location"] == f"/v1/jobs/{job['id']}"
    result = job["result"]
    assert (result["status"], result["input_size"], result["size"]) == ("optimal", 5, 4)
    assert exactree.equivalent(result["tree"], README_TREE)


@pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
def test_each_example_gives_the_fields_of_the_librarys_result(api, verb):
    answer = api.ask(verb.name, verb.example, Accept="application/json").raise_for_status().json()
    fields = [name for name, field in verb.result.model_fields.items() if not field.exclude_if]
    assert list(answer["result"] if verb.is_job else answer) == fields


@pytest.mark.parametrize(("size", "answer"), [(3, "no"), (4, "yes")])
def test_decide(api, size, answer):
    job = api.ask("decide", {"model": README_TREE, "max_size": size}).json()
    assert job["result"]["answer"] == answer


def test_rows_csv_text_and_a_dataset_are_the_same_table(api):
    csv = "age,buys\n23,no\n30,no\n41,yes\n"
    dataset = api.post("/v1/datasets", content=csv).json()
    rows = {"columns": ["age", "buys"], "rows": [[23, "no"], [30, "no"], [41, "yes"]]}
    for data in (rows, csv, {"dataset": dataset["id"]}):
        result = api.ask("fit", {"data": data, "target": "buys", "penalty": 0.1}).json()["result"]
        assert (result["status"], result["leaves"], result["errors"]) == ("optimal", 2, 0)
        answer = api.ask("predict", {"model": result["tree"], "data": data}).json()
        assert answer == {"predictions": ["no", "no", "yes"]}


def test_a_job_that_outlasts_the_wait_gets_202_and_ends_at_its_time_limit(api):
    response = api.ask("minimize", endless(time_limit=1.5), wait=0)
    assert response.status_code == 202
    job = api.get(response.headers["location"], headers={"Prefer": "wait=120"}).json()
    result = job["result"]
    assert (job["state"], result["status"], result["stopped_by"]) == ("done", "feasible", "time")
    assert result["lower_bound"] < result["size"]


def test_a_proven_problem_is_cached_under_any_limit_until_its_jobs_are_deleted(api):
    body = {"model": random_tree(101, 3, 4)}
    first = api.ask("minimize", body).json()
    again = api.ask("minimize", {"time_limit": 5} | body).json()
    assert (first["cached"], again["cached"]) == (False, True)
    assert again["result"] == first["result"]
    assert not api.ask("minimize", body | {"objective": "depth"}).json()["cached"]
    for job in (first, again):
        api.delete(f"/v1/jobs/{job['id']}")
    assert not api.ask("minimize", body).json()["cached"]


def test_an_answer_without_proof_is_not_cached(api):
    jobs = [api.ask("minimize", endless(time_limit=0.1)).json() for _ in range(2)]
    assert [(job["state"], job["cached"]) for job in jobs] == [("done", False)] * 2


@pytest.mark.parametrize(("time_limit", "stopped_by"), [(0.3, "time"), (120, None)])
def test_an_automatic_fit_is_cached_only_if_no_limit_had_a_say(api, time_limit, stopped_by):
    table = rows(20_000 if stopped_by else 100)
    csv = csv_of({name: table[name] for name in ("age", "sick", "years", "y")})
    dataset = api.post("/v1/datasets", content=csv).json()["id"]
    body = {"data": {"dataset": dataset}, "target": "y", "time_limit": time_limit}
    first, again = (api.job(api.ask("fit", body).json()["id"], wait=120) for _ in range(2))
    assert (first["result"]["stopped_by"], again["cached"]) == (stopped_by, stopped_by is None)


def test_a_policy_is_fitted_and_measured_over_http(api):
    table = rows()
    csv = csv_of({name: table[name] for name in ("age", "arm", "outcome")})
    data = {"dataset": api.post("/v1/datasets", content=csv).json()["id"]}
    body = {"data": data, "target": "outcome", "treatment": "arm", "penalty": 0.05}
    tree = api.job(api.ask("fit", body).json()["id"], wait=120)["result"]["tree"]
    found = api.ask("evaluate", {"model": tree, "data": data, "target": "outcome"}).json()
    assert found["value"] > max(found["always"].values())


def test_an_idempotency_key_gives_the_first_job_and_refuses_another_body(api):
    key = {"Idempotency-Key": "order-17"}
    first, again = (api.ask("minimize", endless(), wait=0, **key).json() for _ in range(2))
    assert first["id"] == again["id"]
    assert_problem(api.ask("minimize", endless(seed=1), **key), 422, "Idempotency-Key")


def test_small_jobs_are_answered_while_long_ones_fill_the_worker(api):
    ids = [api.ask("minimize", endless(seed), wait=0).json()["id"] for seed in range(3)]
    until(lambda: [api.job(id)["state"] for id in ids] == ["running", "running", "queued"])
    # On a loaded machine a trial may run out of time, so any of several will do.
    small = ({"model": random_tree(200 + seed, 2, 3)} for seed in range(20))
    assert any(api.ask("minimize", body, wait=0.1).json()["state"] == "done" for body in small)


def test_a_batch_of_penalties_shares_its_table(api):
    csv, penalties = noise_csv(3, 40, 4), [0.01, 0.03, 0.5]
    batch = {
        "verb": "fit",
        "shared": {"data": csv, "target": "y"},
        "items": [{"penalty": penalty} for penalty in penalties],
    }
    jobs = api.ask("batches", batch).raise_for_status().json()["jobs"]
    for job, penalty in zip(jobs, penalties, strict=True):
        result = api.job(job["id"], wait=120)["result"]
        assert (result["status"], result["penalty"]) == ("optimal", penalty)
    assert api.ask("fit", batch["shared"] | batch["items"][0]).json()["cached"]


def test_one_bad_item_refuses_the_whole_batch(api):
    before = api.get("/v1/jobs").json()
    batch = {"verb": "minimize", "items": [{"model": README_TREE}, {"model": "p(1"}]}
    assert_problem(api.ask("batches", batch), 422, "items[1]: model")
    assert api.get("/v1/jobs").json() == before


@pytest.mark.parametrize(
    ("body", "place", "saying"),
    [
        (b"", "line 1", "not valid JSON"),
        (b"[]", None, "JSON object"),
        (b'{"model": "p(1,0)", "model": "q(1,0)"}', "line 1", "duplicate"),
        (b'{"model": "p(1,0)", "time_limit": NaN}', "line 1", "not valid JSON"),
        (b'{"model": "p(1,0)", "time_limit": 1e999}', None, ""),
        (b'{"model": "\\ud800"}', "line 1", "not valid JSON"),
        (b'{"model": "\xff"}', "line 1", "not valid JSON"),
        pytest.param(b'{"model": ' + b"[" * 100_000, "line 1", "nested", id="deep"),
        (b"{}", "model", "required"),
        (b'{"model": 7}', "model", "object or text"),
        (b'{"model": "p(1,"}', "model", ""),
        (b'{"model": "p(1,0)", "time-limit": 1}', "time-limit", "unknown"),
        (b'{"model": "p(1,0)", "start": "p(1,0)"}', "start", "unknown"),
        (b'{"model": "p(1,0)", "engine": "magic"}', "engine", "auto"),
        (b'{"model": "p(1,0)", "time_limit": 1e8}', "time_limit", "at most 86400"),
        (b'{"model": "p(1,0)", "memory_limit": 9999999}', "memory_limit", "at most 65536"),
        (b'{"model": "p(1,0)", "data": {"rows": [[1], 2]}}', "data: row 2", "list"),
        (b'{"model": "p(1,0)", "data": {"dataset": "%b"}}' % (b"0" * 32), "data", "no dataset"),
    ],
)
def test_bad_input_gets_422_with_cause_and_place(api, body, place, saying):
    assert_problem(api.post("/v1/minimize", content=body), 422, place, saying)


def test_text_is_never_taken_for_a_path(api, tmp_path):
    path = tmp_path / "tree.txt"
    path.write_text(README_TREE)
    assert_problem(api.ask("minimize", {"model": str(path)}), 422)


@pytest.mark.parametrize("rows", [10, 12_000], ids=["by the server", "by a worker"])
def test_a_missing_target_gets_422_whoever_finds_it(api, rows):
    body = {"data": noise_csv(0, rows, 50), "target": "price", "penalty": 0.1}
    assert_problem(api.ask("fit", body), 422, saying='"price"')


def test_an_error_does_not_grow_with_the_input(api):
    response = api.ask("minimize", {"model": README_TREE, "x" * 500_000: 1})
    assert response.status_code == 422
    assert len(response.content) < 3000


def test_the_log_has_job_ids_and_none_of_the_data(api, server):
    data = {"columns": ["secret-column", "y"], "rows": [["secret-cell", 0], ["b", 1]]}
    job = api.ask("fit", {"data": data, "target": "y", "penalty": 0.1}).json()
    api.ask("fit", {"data": data, "target": "secret-target", "penalty": 0.1})
    api.get("/v1/jobs/secret-path?secret-query")
    log = server.log_file.read_text()
    assert job["id"] in [json.loads(line).get("job") for line in log.split("\n")[:-1]]
    assert "secret-" not in log


def test_an_automatic_fit_is_answered_neither_by_a_trial_nor_by_a_hurried_twin(api):
    body = {"data": noise_csv(3, 300, 8), "target": "y"}
    assert api.ask("fit", body | {"time_limit": 0.2}).json()["state"] == "done"
    job = api.ask("fit", body).json()
    assert (job["cached"], job["result"]["estimate"]["folds"]) == (False, 5)


def test_a_certificate_that_takes_longer_than_the_trial_still_comes_and_is_verified(api):
    model = stumps([(name, *ends) for name in "rst" for ends in ((0.3, 0), (0, 0.3))])
    body = {"model": model, "claim": {"ignores": ["r", "t"]}, "certificate": True}
    for wait in (0, 120):
        job = api.job(api.ask("prove", body, wait=wait).json()["id"], wait=120)
        checked = api.ask("verify", {"certificate": job["result"]["certificate"]}).json()
        assert "ignores r, t" in checked["result"]["statement"]
