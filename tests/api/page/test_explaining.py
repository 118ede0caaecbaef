"""An explanation names its row and its conditions, and its advice works as it is shown."""

import csv
import io

import pytest
from playwright.sync_api import expect

from tests.api.page.lending import FEATURES, declined, is_approved, lender, row_at, table


def shown_changes(analyst):
    change = analyst.card("The nearest change")
    expect(change).to_contain_text("Proven nearest")
    lines = change.locator("table").first.locator("tbody tr").all_inner_texts()[:-1]
    return {name: new for name, _, new in map(str.split, lines)}


@pytest.mark.parametrize("has_rows", [True, False])
def test_the_shown_advice_typed_back_in_changes_the_label(analyst, has_rows):
    def explain(row):
        for name in FEATURES:
            analyst.field(name, exact=True).fill(str(row[name]))
        analyst.press("Explain this row")

    analyst.open_model(lender()[1], "loans.ubj", rows=table())
    if not has_rows:
        analyst.press("Remove these rows")
    analyst.go("Explain a row")
    for at in declined()[:4]:
        explain(row := row_at(at))
        expect(analyst.answer).to_contain_text("says 0 for the row that was typed")
        changed = row | shown_changes(analyst)
        assert is_approved(changed)
        analyst.page.go_back()
    explain(changed)
    expect(analyst.answer).to_contain_text("says 1 for the row that was typed")


def test_the_row_whose_number_was_typed_last_is_explained_and_named(analyst):
    analyst.open_model(lender()[1], "loans.ubj", rows=table())
    analyst.unfold("Name its outcomes")
    analyst.field("Name of 0").fill("declined")
    analyst.field("Name of 1").fill("approved")
    analyst.go("Explain a row")
    analyst.tick("These cannot change", "age")
    number, first = analyst.field("Row of rows.csv"), declined()[0]
    number.fill("150")
    expect(analyst.page.get_by_role("spinbutton", name="debt")).to_have_value(
        str(row_at(149)["debt"])
    )
    number.fill(str(first + 1))
    number.press("Enter")
    expect(analyst.answer).to_contain_text(f"says declined for row {first + 1} of rows.csv")
    expect(analyst.card("The nearest change")).to_contain_text("Fixed: age.")
    own, changed = csv.DictReader(
        io.StringIO(analyst.saved("Save these values").decode("utf-8-sig"))
    )
    assert (own["Which"], own["The model says"]) == ("This row", "declined")
    assert (changed["Which"], changed["The model says"]) == ("Changed", "approved")
    assert float(own["debt"]) == row_at(first)["debt"]
    assert is_approved(changed)
