"""What `recourse` says, and holds back, where its input could mislead."""

from hypothesis import assume, given

from exactree import recourse
from tests.effort import settings_for
from tests.forest_brute_force import labels_of, models
from tests.minimize_brute_force import points_of
from tests.random_models import randoms
from tests.solver.forests.test_prove import step
from tests.solver.recourse.brute_force import draw_options
from tests.solver.recourse.test_recourse import PERSON, advised


def test_the_range_of_the_rows_alone_proves_nothing():
    result = recourse(step(30.5), {"age": [20, 25]}, label=1, actions={"age": "up"})
    assert ([row.status for row in result.rows], result.without_recourse) == (["unknown"] * 2, 0)
    assert result.status == "unknown"
    assert 'too few values of "age"' in result.rows[0].error
    for action in ("down", {"most": 3}):
        result = recourse(step(30.5), {"age": [20, 25]}, label=1, actions={"age": action})
        assert result.without_recourse == 2


@settings_for(100)
@given(models(), randoms)
def test_a_row_that_is_infeasible_without_data_is_so_with_it(document, random):
    assume(points := points_of(document))
    data = {name: [point[name] for point in points] for name in points[0]}
    assume(all(set(column) != {None} for column in data.values()))
    options = draw_options(random, data) | {"label": random.choice(labels_of(document))}
    rows = random.choices(points, k=2)
    alone = recourse(document, rows, **options).rows
    among_all = recourse(document, rows, data=data, **options).rows
    for row, full in zip(alone, among_all, strict=True):
        assert row.status != "infeasible" or full.status == "infeasible"


def test_a_declined_batch_gives_no_reasons_and_declined_data_is_doubted():
    ages = {"age": [20, 25, 40]}
    result = recourse(step(30.5), ages, label=1)
    assert (result.rows[0].reasons, result.rows[0].advice[0].changes) == ([], {"age": 31})
    assert "warning: no reasons are given" in str(result)
    assert recourse(step(30.5), ages, data=ages, label=1).rows[0].reasons
    doubted = recourse(step(30.5), ages, data={"age": [20] * 19 + [40]}, label=1)
    assert "warning: nearly all of `data` is declined" in str(doubted)


def test_advice_with_no_actions_is_warned_of():
    assert "warning: with no `actions`" in str(advised())
    assert advised(actions={"income": "up"}).warnings == []


def test_long_numbers_are_printed_short_on_the_side_that_works():
    def record(own, label, action):
        options = {"data": {"age": [0, 1 / 3, 3]}, "label": label, "actions": {"age": action}}
        return recourse(step(0.3225), {"age": own}, **options).table()[0]

    up = record(0.2189999961853027, 1, "up")
    assert (up["reason_1"], up["advice_1"]) == ("age = 0.219", "age to 0.3226")
    assert record(0.37246767676767, 0, {"step": 0.01})["advice_1"] == "age to 0.3225"
    assert record(0.3, 1, {"most": 0.02255})["advice_1"] == "age to 0.32251"


def test_the_text_names_the_label_and_the_group_and_counts_only_rows_that_were_read():
    text = str(advised([PERSON, PERSON | {"age": "old"}], group="region"))
    assert "region = south: 1 of 1 declined, 1 not read," in text
    assert 'already labelled "approve"' in str(advised(PERSON | {"income": 90000.0}))
    [notice] = advised().rows
    shown = notice.model_copy(update={"probability": 0.25}).text('"approve"')
    assert '(probability of "approve": 0.25)' in shown
