"""Inputs, limits, sharing and output of `recourse`."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from exactree import InputError, InternalError, load, recourse
from exactree.solver.recourse import desk, search
from exactree.solver.recourse.notices import Notices
from exactree.solver.runtime.team import Team, working_in
from tests.minimize_brute_force import points_of
from tests.random_models import random_forest
from tests.solver.forests.test_prove import CancelAt, step

MODEL, TABLE = "examples/loans.json", "examples/loans.csv"
LOANS = pd.read_csv(TABLE)
PERSON = {"age": 40, "income": 30000.0, "region": "south", "owns_home": False}
FOREST = random_forest(7, 6)
POINTS = points_of(FOREST)


def advised(rows=PERSON, **options):
    return recourse(load(MODEL), rows, **{"data": LOANS, "label": "approve"} | options)


def test_a_new_value_has_the_column_s_decimals_and_keeps_to_its_step():
    [free] = advised(actions={"income": "up"}).rows
    assert [piece.changes for piece in free.advice] == [{"income": 52016.61}]
    [stepped] = advised(actions={"Income": {"step": 500}}).rows
    assert [piece.changes for piece in stepped.advice] == [{"income": 52500}]


def test_the_summary_counts_those_whom_no_allowed_change_helps():
    result = advised(LOANS, actions={"income": {"most": 15000}}, group="owns_home")
    declined = LOANS[load(MODEL).predict(LOANS) != "approve"]
    stuck = declined[~(declined.income + 15000 > 52016.6)]
    assert 0 < result.without_recourse == len(stuck) < len(declined)
    assert result.fixed == ["age", "region", "owns_home"]
    for group in result.groups:
        helped = declined.drop(stuck.index).query(f"owns_home == {group.group}")
        median = (52016.61 - helped.income).median() / np.ptp(LOANS.income.dropna())
        assert group.without_recourse == sum(stuck.owns_home == group.group)
        assert group.median_distance == pytest.approx(median)
    assert [group.group for group in result.groups] == [False, True]


def test_one_bad_row_loses_no_other():
    rows = [PERSON, PERSON | {"age": "old"}, PERSON, PERSON | {"region": "mars"}]
    result = advised(rows)
    assert [row.status for row in result.rows] == ["optimal", "unknown", "optimal", "unknown"]
    assert result.rows[0] == result.rows[2] == advised().rows[0]
    assert result.rows[1].error == 'column "age", row 2: "old" is not a finite number'
    assert result.warnings[0].startswith("2 rows were not answered")


def test_an_empty_table_has_an_empty_answer():
    result = advised(LOANS[:0], data=None)
    assert (result.status, result.rows, result.to_csv().count("\n")) == ("optimal", [], 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"actions": {"wage": "up"}}, 'actions: no feature is named "wage"'),
        ({"actions": {"region": "up"}}, 'actions: column "region": its categories have no order'),
        ({"actions": {"age": "upp"}}, "actions: column \"age\": direction: .*'up', 'down'"),
        ({"actions": {"age": {"step": 0}}}, 'actions: column "age": step: .*greater than 0'),
        ({"actions": {"age": {"max": 3}}}, 'actions: column "age": max: unknown option'),
        ({"actions": {"region": {"to": ["mars"]}}}, 'actions: column "region": "mars" is outside'),
        ({"relations": [("age", "region")]}, r'relations\[0\]: "region" holds categories'),
        ({"relations": [["age", "wage"]]}, r'relations\[0\]: no feature is named "wage"'),
        ({"label": "yes"}, 'label: "yes" is not one of'),
        ({"cutoff": 30}, "cutoff: .*less than or equal to 1"),
        ({"group": "sex"}, 'group: no column is named "sex"'),
        ({"rows": [{"age": 3}]}, 'rows: the table has no column "income"'),
        ({"rows": [PERSON | {"age": "old"}]}, 'rows: column "age", row 1: "old"'),
        ({"data": LOANS[:0]}, "data: there are no rows"),
    ],
)
def test_bad_input_is_refused_with_its_place(options, cause):
    with pytest.raises(InputError, match=cause):
        advised(**options)


def test_the_range_is_that_of_the_data_even_for_a_person_outside_it():
    ages = {"age": [18, 58]}
    assert recourse(step(70.5), {"age": 20}, data=ages, label=1).without_recourse == 1
    [notice] = recourse(step(70.5), {"age": 80}, data=ages, label=0).rows
    assert notice.advice[0].changes == {"age": 58}


def test_the_check_refuses_advice_that_fails_or_is_not_allowed(monkeypatch):
    for wrong in ({"income": 52016.6}, {"income": 52016.61, "age": 41}, {"income": 1e9}):
        monkeypatch.setattr(Notices, "_changes", lambda *_, wrong=wrong: wrong)
        with pytest.raises(InternalError):
            advised(actions={"income": "up"})


def test_a_run_that_is_stopped_anywhere_keeps_its_finished_rows():
    whole, statuses = recourse(FOREST, POINTS[:8], data=POINTS, label=1), set()
    for looks in [*range(0, 400, 3), 10**6]:
        cancel = CancelAt(looks)
        result = recourse(FOREST, POINTS[:8], data=POINTS, label=1, cancel=cancel, threads=1)
        assert result.stopped_by == (None if result.finished == 8 else "cancel")
        for row, full in zip(result.rows, whole.rows, strict=True):
            statuses.add(row.status)
            assert row == full or not row.is_complete
            if full.advice:
                assert row.lower_bound <= full.advice[0].distance
            if row.status == "optimal":
                assert row.advice == full.advice[: len(row.advice)]
    assert statuses == {"unknown", "feasible", "optimal"}


def test_threads_and_short_turns_change_no_distance(monkeypatch):
    def distances(**options):
        rows = recourse(FOREST, POINTS, label=1, count=1, **options).rows
        return [(row.is_complete, row.lower_bound) for row in rows]

    alone = distances(threads=1)
    monkeypatch.setattr(desk, "_FIRST_WORK", 1)
    monkeypatch.setattr(search, "_WORK", 0)
    assert distances(threads=3) == alone


def test_a_worker_takes_the_rows_that_another_has_finished():
    leader, helper = Team(0, 2), Team(1, 2)
    with working_in(helper):
        helped = recourse(FOREST, POINTS, label=1, threads=1)
    leader.deliver(helper.collect())
    with working_in(leader):
        led = recourse(FOREST, POINTS, label=1, threads=1)
    assert led.rows == helped.rows
    assert helped.statistics.subproblems > led.statistics.subproblems == 0


def test_text_stays_text_in_the_csv():
    nodes = [{"feature": "=cmd()", "if_true": 1, "if_false": 2}, {"label": "ok"}, {"label": "-no"}]
    listed = [{"name": "=cmd()", "type": "boolean"}]
    model = {"format": "exactree/1", "features": listed, "nodes": nodes}
    text = recourse(model, {"=cmd()": [False, True]}, label="ok").to_csv()
    first = next(csv.DictReader(io.StringIO(text)))
    assert (first["label"], first["advice_1"]) == ("'-no", "'=cmd() to true")


def test_the_command_writes_csv_or_json(tmp_path):
    command = [sys.executable, "-m", "exactree", "recourse", MODEL, TABLE, "--label", "approve"]
    command += ["--actions", '{"income": "up"}', "--json", "-o", tmp_path / "notices.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    expected = advised(LOANS, actions={"income": "up"})
    assert json.loads(done.stdout)["rows"] == expected.to_dict()["rows"]
    assert (tmp_path / "notices.csv").read_bytes() == expected.to_csv().encode()
    assert "with advice" in done.stderr


def test_dummies_stay_one_hot_and_flags_that_are_so_by_chance_do_not():
    def advice(p, q):
        rows = {p: [True, False], q: [False, True]}
        return recourse(f"{p}({q}(1,0),0)", rows, label=1).rows[0].advice

    assert [piece.changes for piece in advice("owner", "married")] == [{"married": True}]
    assert advice("job_fixed", "job_none") == []


def test_a_date_moves_by_days():
    nodes = [{"feature": "since", "le": "2024-01-31", "if_true": 1, "if_false": 2}]
    nodes += [{"label": "no"}, {"label": "yes"}]
    listed = [{"name": "since", "type": "date"}]
    model = {"format": "exactree/1", "features": listed, "nodes": nodes}
    rows, actions = {"since": ["2024-01-01", "2024-12-31"]}, {"since": {"step": 7}}
    [piece] = recourse(model, rows, label="yes", actions=actions).rows[0].advice
    assert (piece.changes, piece.distance) == ({"since": "2024-02-05"}, 35 / 365)


def test_float32_values_are_read_as_they_were_written():
    ages = {"age": np.float32([20.1, 58.3])}
    notice = recourse(step(30.5), ages, label=1, actions={"age": {"step": 2}}).rows[0]
    assert (notice.reasons[0].value, notice.advice[0].changes) == (20.1, {"age": 32.1})
