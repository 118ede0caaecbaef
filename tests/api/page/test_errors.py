"""An error appears where the user is looking, in the page's words, and clears what is stale."""

from playwright.sync_api import expect

ROWS = "age,buys\n23,no\n30,no\n41,yes\n58,yes\n"


def test_a_bad_file_is_named_beside_its_picker(analyst):
    analyst.give("Choose a model", "p(1")
    alert = analyst.card("From a model to its audit").get_by_role("alert")
    expect(alert).to_contain_text('The model, character 4: expected ","')
    analyst.give("Choose a table", '{"a": 1}')
    alert = analyst.card("From a table to a tree").get_by_role("alert")
    expect(alert).to_contain_text("This is JSON, not a table")


def test_a_refused_option_is_called_by_its_label_and_scrolled_to(on_a_phone):
    on_a_phone.open_table(ROWS)
    on_a_phone.unfold("Expert options")
    on_a_phone.field("Time limit").fill("999999")
    on_a_phone.field("Time limit").press("Enter")
    expect(on_a_phone.alert).to_have_text("Time limit: this server allows at most 86400.")
    expect(on_a_phone.alert).to_be_in_viewport()


def test_rows_that_cannot_be_scored_clear_the_last_predictions(analyst):
    analyst.open_table(ROWS)
    analyst.fit(Penalty="0.1")
    analyst.give("Choose rows to score", "age\n20\n", "good.csv")
    expect(analyst.card("Score new rows")).to_contain_text("1 row of good.csv")
    analyst.give("Choose rows to score", "height,weight\n1,2\n", "bad.csv")
    expect(analyst.card("Score new rows").get_by_role("alert")).to_contain_text('no column "age"')
    expect(analyst.card("Score new rows")).not_to_contain_text("good.csv")


def test_a_file_that_changes_on_disk_does_no_harm(analyst, tmp_path):
    (path := tmp_path / "rows.csv").write_text(ROWS)
    analyst.field("Choose a table").set_input_files(path)
    expect(analyst.field("Column to predict")).to_be_visible()
    path.write_text(f"{ROWS}60,no\n")
    analyst.fit(Penalty="0.1")
    expect(analyst.answer).to_contain_text("of the 4 rows")


def test_a_file_that_went_before_it_was_read_is_asked_for_again(analyst, tmp_path):
    (path := tmp_path / "rows.csv").write_text(ROWS)
    picker = analyst.field("Choose a table")
    hold_back = "addEventListener('change', e => e.stopPropagation(), {capture: true, once: true})"
    analyst.page.evaluate(hold_back)
    picker.set_input_files(path)
    path.unlink()
    picker.dispatch_event("change")
    expect(analyst.alert).to_contain_text("“rows.csv” could not be read. If it has changed")
    path.write_text(ROWS)
    picker.set_input_files(path)
    expect(analyst.field("Column to predict")).to_be_visible()


def test_a_server_that_is_away_is_said_to_be_until_it_is_back(analyst):
    analyst.page.context.set_offline(True)
    analyst.give("Choose a table", ROWS)
    expect(analyst.alert).to_contain_text("The server is not answering")
    analyst.page.context.set_offline(False)
    expect(analyst.find("main")).not_to_contain_text("not answering")


def test_only_a_job_that_is_not_there_is_called_no_such_job(analyst):
    analyst.page.route(
        "**/v1/jobs/*", lambda route: route.fulfill(status=500, json={"status": 500})
    )
    analyst.page.goto(f"{analyst.url}/#/jobs/{'0' * 32}")
    expect(analyst.find("h1")).to_have_text("This job cannot be shown")


def test_a_table_with_only_a_header_says_so(analyst):
    analyst.give("Choose a table", "age,buys\n")
    expect(analyst.alert).to_have_text("This table has a header, but no rows.")


def test_an_address_whose_job_table_or_model_is_gone_says_so(analyst):
    for kind, saying in (("jobs", "have expired"), ("tables", "Upload it"), ("models", "its file")):
        analyst.page.goto(f"{analyst.url}/#/{kind}/{'0' * 32}")
        expect(analyst.alert).to_contain_text(saying)
