import socket

import numpy as np
import pytest

import exactree
from benchmarks.cases import README_TREE, endless, random_tree
from exactree.client import Client, ServerError
from exactree.verbs import VERBS
from tests.formats.test_tables import book_of


@pytest.fixture
def client(server, api):
    with Client(server.url) as client:
        yield client


def test_the_verbs_return_the_librarys_results(client):
    result = client.minimize(exactree.parse(README_TREE))
    assert isinstance(result, exactree.MinimizeResult)
    assert (result.status, result.tree.size) == ("optimal", 4)
    assert client.equivalent(result.tree, README_TREE)
    assert not client.decide(README_TREE, max_size=np.int64(3))
    assert client.equivalent("p(1,0)", "p(1,1)").counterexample == {"p": False}


def test_fit_and_predict_agree_with_the_library_on_gaps_weights_and_awkward_names(client):
    X = {"target": [0.5, np.nan, 2.5, 3.5, 0.1], "colour": ["red", "=1+1", None, "red", "ü"]}
    y, weights = ["a", "b", "b", "a", "a"], [1, 2, 1, 5, 1]
    options = {"penalty": 0.01, "sample_weight": weights, "engine": "search", "threads": 1}
    here, there = exactree.fit(X, y, **options), client.fit(X, y, **options)
    assert (there.objective, there.tree) == (here.objective, here.tree)
    assert client.predict(there.tree, X).tolist() == here.tree.predict(X).tolist()


def test_every_verb_of_the_table_is_a_method_that_answers_as_the_library_does(client):
    assert all(hasattr(client, name.replace("-", "_")) for name in VERBS)
    for form in ("sql", "onnx"):
        assert client.export(README_TREE, format=form) == exactree.export(README_TREE, format=form)
    assert client.report(README_TREE).html == exactree.report(README_TREE).html
    X, y = {"p": [0, 1] * 20, "q": [1, 0] * 20}, [0, 1] * 20
    assert client.suggest_constraints(X) == exactree.suggest_constraints(X)
    here = exactree.theory.leaf_guarantees("p(1,0)", X, y, held_out=(X, y))
    assert client.leaf_guarantees("p(1,0)", X, y, held_out=(X, y)) == here


def test_a_dataset_is_fitted_by_its_target_column(client, tmp_path):
    path = tmp_path / "buyers.csv"
    path.write_text("age,buys\n20,no\n50,yes\n")
    dataset = client.upload(path)
    assert client.fit(dataset, "buys", penalty=0.1).errors == 0
    client.delete_dataset(dataset.id)
    with pytest.raises(exactree.InputError, match="no dataset"):
        client.fit(dataset, "buys", penalty=0.1)


def test_ctrl_c_cancels_the_job_and_gives_its_best_tree(client):
    def interrupt(progress):
        if progress.incumbent is not None:
            raise KeyboardInterrupt

    result = client.minimize(progress=interrupt, **endless())
    assert (result.status, result.stopped_by) == ("feasible", "cancel")


def test_jobs_are_submitted_listed_awaited_and_deleted(client):
    models = [random_tree(400 + seed, 3, 4) for seed in range(3)]
    jobs = client.submit_batch("minimize", [{"model": model} for model in models], threads=1)
    sizes = [client.wait(job.id).result.size for job in jobs]
    assert sizes == [exactree.minimize(model).size for model in models]
    assert {job.id for job in jobs} <= {job.id for job in client.jobs("done")}
    client.delete(jobs[0].id)
    with pytest.raises(ServerError) as refusal:
        client.job(jobs[0].id)
    assert refusal.value.status == 404


def test_bad_input_raises_the_librarys_error(client):
    with pytest.raises(exactree.InputError) as error:
        client.minimize(README_TREE, max_depth=-1)
    assert error.value.place == "max_depth"


def test_a_server_that_is_away_is_a_server_error():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        client = Client(f"http://127.0.0.1:{silent.getsockname()[1]}", patience=0.2)
        with pytest.raises(ServerError, match="cannot reach"):
            client.minimize(README_TREE)


def test_probabilities_leaves_and_measures_agree_with_the_library(client):
    X, y = {"n": [1, 2, 3, 4, 5, 6]}, list("aababb")
    tree = exactree.fit(X, y, penalty=0.1, max_depth=1).tree
    assert client.predict(tree, X, returns="probability").tolist() == tree.predict_proba(X).tolist()
    assert client.predict(tree, X, returns="leaf").tolist() == tree.apply(X).tolist()
    here = exactree.evaluate(tree, X | {"y": y}, target="y")
    assert client.evaluate(tree, X | {"y": y}, target="y").to_dict() == here.to_dict()
    options = {"format": "sql", "returns": "probability", "dialect": "sqlite"}
    assert client.export(tree, **options) == exactree.export(tree, **options)
    with pytest.warns(UserWarning, match="1 row has a gap"):
        client.predict(tree, {"n": [None, 1]})


def test_a_sheet_is_named_in_the_request(client):
    dataset = client.upload(book_of(Old=[("p", "n"), (0, 1)], New=[("p", "n"), (1, 1)]))
    said = [client.predict("p(yes,no)", dataset, sheet=sheet)[0] for sheet in ("Old", "New")]
    assert said == ["no", "yes"]


def test_a_job_stands_for_its_result_in_a_report(client):
    model, claim = "p(q(1,0),0)", {"monotone": {"p": "increasing"}}
    asked = {"model": model, "claim": claim, "names": {"data": "few.csv"}}
    asked["data"] = {"p": [True, False], "q": [False, True]}
    job = client.wait(client.submit("prove", **asked).id)
    for report in (client.report, exactree.report):
        assert "categories of few.csv" in report(model, results=job).html
