"""What users stored with a release opens whole. These files are added to, and never changed."""

import hashlib
import json
import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import exactree
from exactree.api.store.database import open_database
from exactree.api.store.models import Models
from exactree.encodings.cnf import Cnf
from exactree.formats.tables import read_table
from tests.service import Api

FOLDER = Path(__file__).parent
CENTURY = 100 * 365 * 86_400


def files(pattern):
    return pytest.mark.parametrize("path", sorted(FOLDER.glob(pattern)), ids=lambda p: p.stem)


@files("models/*.json")
def test_a_tree_file_loses_nothing_and_predicts_as_it_did(path):
    model = exactree.load(path)
    assert model.to_dict() == json.loads(path.read_text())
    assert model.predict(model.meta["rows"]).tolist() == model.meta["predictions"]


@files("certificates/*.json")
def test_a_certificate_verifies(path):
    assert exactree.verify(path.read_bytes()).optimal


@files("certificates/answers/*.json")
def test_a_certificate_of_an_answer_verifies(path):
    assert exactree.verify(path.read_bytes()).value == "yes"


@files("certificates/without-rows/*.json")
def test_a_certificate_without_rows_verifies_beside_its_table(path):
    assert exactree.verify(path.read_bytes(), data=read_table(path.with_suffix(".csv"))).optimal


def test_the_clauses_that_stored_refutations_rest_on_are_written_as_they_were():
    formula = Cnf()
    for count in range(30):
        literals = [formula.variable("x", at) for at in range(count)]
        formula.at_most_one(literals)
        formula.clause(formula.at_most(literals, count // 2))
    digest = hashlib.sha256("\n".join(formula.lines(())).encode()).hexdigest()
    assert digest == "ff5bfe6f82d34f496cde68408c2b3c5746dfa4b030c857a3c6a13f2a6f8283c5"


def test_a_refutation_is_checked_without_pysat():
    path = FOLDER / "certificates/minimize-drat.json"
    script = "import sys; sys.modules['pysat'] = None; import exactree\n"
    script += "assert exactree.verify(open(sys.argv[1]).read()).optimal"
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 0


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@files("estimators/*.pickle")
def test_a_pickled_estimator_predicts_prints_clones_and_refits(path):
    estimator = pickle.loads(path.read_bytes())
    known = json.loads(path.with_suffix(".json").read_text())
    X = pd.DataFrame(known["X"]) if isinstance(known["X"], dict) else np.array(known["X"], float)
    assert estimator.predict(X).tolist() == known["predictions"]
    assert estimator.get_params() == type(estimator)(**known["parameters"]).get_params()
    assert type(estimator).__name__ in repr(estimator)
    assert str(estimator.tree_) in str(estimator.result_)
    assert estimator.result_.to_dict().keys() == exactree.FitResult.model_fields.keys()
    assert exactree.parse(exactree.export(estimator.tree_)) == estimator.tree_
    for again in (clone(estimator), estimator):
        assert again.fit(X, known["y"]).result_.objective == pytest.approx(known["objective"])


@files("databases/*.sql")
def test_a_job_database_keeps_its_results_and_runs_its_waiting_jobs(path, launch, tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite")) as connection:
        connection.executescript(path.read_text())
    with Api(launch("serve", retention=CENTURY).url) as api:
        listed = api.get("/v1/jobs").json()["jobs"]
        jobs = {job["verb"]: api.job(job["id"], wait=120) for job in listed}
        [dataset] = api.get("/v1/datasets").json()["datasets"]
        [said] = api.get(f"/v1/jobs/{jobs['minimize']['id']}/answer").json()["statements"]
    assert said["label"] == "Proven smallest"
    assert {verb: job["state"] for verb, job in jobs.items()} == {
        "minimize": "done",
        "decide": "cancelled",
        "fit": "done",
    }
    # That job was still waiting, so even an old database had its request.
    question = jobs["fit"]["question"]
    assert (question["target"], question["options"]) == ("buys", {"penalty": 0.1})
    assert question["tables"] == {"data": {"dataset": dataset["id"]}}
    assert exactree.verify(jobs["minimize"]["result"]["certificate"]).optimal
    assert (jobs["fit"]["result"]["leaves"], dataset["columns"]) == (2, ["age", "buys"])


def test_a_stored_model_keeps_its_name_and_its_deleted_claim(tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite")) as connection:
        connection.executescript((FOLDER / "databases/0003.sql").read_text())
    models = Models(open_database(str(tmp_path / "jobs.sqlite")))
    id = "ffaac6111352247e5226fba931004fe25be2e45f94e83a3ac4d5c9c147cf25a1"
    stored = json.loads(models.use("anonymous", id))
    assert (stored["name"], exactree.parse(stored["content"]).size) == ("five tests", 5)
    [claim] = models.claims("anonymous", id)
    assert (claim.state, json.loads(claim.result)["answer"]) == ("deleted", "no")
