"""A job keeps its question, and a stored model the claims that were put to it."""

import hashlib

import exactree
from tests.service import assert_problem

CSV = "age,buys\n23,no\n30,no\n41,yes\n58,yes\n"


def test_a_job_keeps_its_own_question_even_if_another_s_answer_serves_it(api):
    data = {"dataset": api.post("/v1/datasets", content=CSV).json()["id"]}
    body = {"data": data, "target": "buys", "penalty": 0.0731, "decimal": "."}
    api.ask("fit", body | {"title": "First"})
    job = api.ask("fit", body | {"title": "Second", "names": {"data": "shop.csv"}}).json()
    assert job["cached"]
    assert api.get("/v1/jobs", params={"limit": 1}).json()["jobs"][0]["question"] == {
        "title": "Second",
        "target": "buys",
        "options": {"penalty": 0.0731},
        "tables": {"data": data | {"decimal": "."}},
        "models": {},
        "names": {"data": "shop.csv"},
        "outcomes": {},
    }
    [_, proof] = api.get(f"/v1/jobs/{job['id']}/answer").json()["statements"]
    assert proof["label"] == "Proven best"
    assert_problem(api.get(f"/v1/jobs/{job['id']}/handout"), 422, "id", "only a recourse")


def test_a_model_is_known_by_its_tree_file_in_whatever_form_it_is_sent(api):
    text = "u(v(audited,b),b)"
    stored = api.post("/v1/models", json={"model": text, "name": "mine"}).json()
    assert stored["id"] == hashlib.sha256(exactree.export(text).encode()).hexdigest()
    assert api.get(f"/v1/models/{stored['id']}").json() == stored
    ids = [api.ask("minimize", {"model": form}).json()["id"] for form in (text, stored["content"])]
    api.ask("minimize", {"model": "u(1,0)"})
    listed = api.get("/v1/jobs", params={"model": stored["id"]}).json()["jobs"]
    assert [job["id"] for job in listed] == ids[::-1]


def test_a_deleted_claim_leaves_only_its_verdict_and_only_while_its_model_is_stored(api):
    def refuted_and_deleted():
        job = api.ask("prove", {"model": model, "claim": {"ignores": ["w"]}}).json()
        api.delete(f"/v1/jobs/{job['id']}")
        return job["question"]["models"]["model"]

    def claims():
        return api.get(f"/v1/models/{id}/claims").json()["claims"]

    model = "w(traced,b)"
    id = refuted_and_deleted()
    assert claims() == []
    api.post("/v1/models", json={"model": model})
    refuted_and_deleted()
    [claim] = claims()
    assert (claim["state"], claim["result"]) == ("deleted", {"answer": "no", "is_empty": False})
    assert api.delete(f"/v1/models/{id}").status_code == 204
    assert claims() == []
    assert_problem(api.get(f"/v1/models/{id}"), 404, "id")
