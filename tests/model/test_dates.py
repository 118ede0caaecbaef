import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import exactree
from exactree import InputError
from exactree.model.columns.dates import moments_of, reading_of_dates
from exactree.model.columns.kinds import kind_of

DAYS = [datetime.date(2024, 1, 31), datetime.date(2024, 2, 2), datetime.date(2024, 3, 1)]


def column(*values):
    return np.array(values, object)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y"),
        *("%m/%d/%y", "%d.%m.%y", "%d-%b-%y", "%A, %d %B %Y", "%b. %d, %Y"),
        *("%Y-%m-%dT23:59:59Z", "%Y-%m-%d 08:00", "%m/%d/%Y 9:15 PM"),
    ],
)
def test_every_form_gives_the_days_since_1970(form):
    texts = column(*(day.strftime(form) for day in DAYS), None, "NA")
    assert kind_of(texts).type in ("date", "datetime")
    days = moments_of(texts, reading_of_dates(texts, ""), "")
    np.testing.assert_array_equal(days, [19753, 19755, 19783, np.nan, np.nan])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/02/2024", "03/04/2024"], "row 1: .* may have the day or the month first"),
        (["31/01/2024", "01/31/2024"], "row 2: .* has the month first, and another"),
        (["2024-01-31", "2024-02-30"], "row 2: .* is not a date"),
        (["2024-01-31", "soon"], "row 2: .* is not a date"),
    ],
)
def test_a_doubtful_date_is_refused_with_its_row(texts, message):
    with pytest.raises(InputError, match=message):
        exactree.fit({"day": texts}, [0, 1], penalty=0.1, types={"day": "date"})


@pytest.mark.parametrize(
    "X",
    [
        {"day": DAYS},
        {"day": list(map(str, DAYS))},
        pd.DataFrame({"day": pd.to_datetime(DAYS) + pd.Timedelta(hours=23)}),
        pd.DataFrame({"day": pd.to_datetime(DAYS).tz_localize("UTC")}),
        pl.DataFrame({"day": DAYS}),
    ],
    ids=range(5),
)
def test_a_date_is_ordered_and_stays_a_date(X):
    result = exactree.fit(X, list("abb"), penalty=0.1, types={"day": "date"}, certificate=True)
    tree = exactree.parse(exactree.export(result.tree))
    assert str(tree).startswith("day ≤ 2024-02-01?")
    assert tree.to_dict()["format"] == "exactree/2"
    assert tree.predict({"day": ["1 Feb 2024", "2031-01-01"]}).tolist() == ["a", "b"]
    assert exactree.verify(result.certificate).optimal
    assert exactree.minimize(tree).tree.nodes[0] == tree.nodes[0]
    back = exactree.parse(exactree.export(tree, format="pmml"))
    assert back.predict(X).tolist() == list("abb")


def test_a_counterexample_is_a_date():
    def until(day):
        nodes = [
            {"feature": "d", "le": day, "if_true": 1, "if_false": 2},
            {"label": 0},
            {"label": 1},
        ]
        return {"format": "exactree/2", "features": [{"name": "d", "type": "date"}], "nodes": nodes}

    result = exactree.equivalent(until("2024-02-28"), until("2024-02-29"))
    assert result.counterexample == {"d": "2024-02-29"}
    with pytest.raises(InputError, match=r"nodes\[0\].le: expected a date"):
        exactree.export(until(19753))
