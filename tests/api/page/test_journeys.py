"""Each journey, from a raw file to a saved report, by keyboard alone on a narrow screen."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

from benchmarks.postgres import Postgres, postgres_folder
from benchmarks.processes import Process
from tests import proxies
from tests.api.page import lending
from tests.api.page.conftest import Typist, words_of
from tests.jobs import csv_of, rows


def begin(typist, purpose, *names):
    table = rows()
    typist.open_table(csv_of({name: table[name] for name in names}))
    typist.pick_purpose(purpose)


def finish(typist, opening, *charts):
    """The answer and the report open with the same sentence, and show the same charts."""
    assert typist.fits_the_screen()
    typist.fit()
    headline = typist.answer.locator("h2")
    expect(headline).to_have_text(re.compile(f"^On new rows, .* {opening}"))
    expect(typist.find(".charts h2")).to_have_text(charts)
    images = typist.find(".charts img")
    assert images.evaluate_all("all => Promise.all(all.map(i => i.decode().then(() => 1)))")
    assert typist.fits_the_screen()
    report = words_of(saved := typist.saved("Save the report"))
    assert re.search(f"report: \\w+ {re.escape(headline.inner_text())}", report)
    assert [chart for chart in charts if chart not in report] == []
    assert not re.search("Broken|Not checked", report)
    printed_pages(typist, saved)
    return report


def printed_pages(typist, content):
    """Count a file's pages on A4. It must fit the screen too."""
    page = typist.page.context.new_page()
    page.set_content(content.decode())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    count = len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4")))
    page.close()
    return count


def predicting(typist):
    begin(typist, "To rank or predict", "age", "sick", "y")
    charts = "Sensitivity against specificity", "Quality against size", "Each leaf's rate"
    finish(typist, r"be right [\d.]+% of the time, .* AUC of 0\.[89]", *charts)


def catching(typist):
    begin(typist, "To catch at least", "age", "sick", "y")
    typist.choose("A case is", "injury")
    typist.write("Catch at least, in percent", "80")
    typist.choose("Form of the rule", "A checklist: any one condition")
    charts = "Sensitivity against specificity", "Quality against size", "Each leaf's rate"
    report = finish(typist, r"find [89][\d.]+% of the rows that have injury", *charts)
    assert "The sensitivity that was asked for is at least 80%" in report
    card = typist.saved("Save the card")
    assert re.search("Tick each that holds. sick .*Any box ticked: injury", words_of(card))
    assert printed_pages(typist, card) == 1


def treating(typist):
    begin(typist, "To choose a treatment", "age", "arm", "outcome")
    typist.choose("Treatment", "arm")
    typist.choose("Arm with a budget", "call")
    typist.write("Budget, in percent", "50")
    charts = "Quality against size", "Each leaf's effect"
    report = finish(typist, "give call to .* for a mean outcome of", *charts)
    assert re.search(r"share picked is at most [\d.]+% Holds", report)
    expect(typist.answer).to_contain_text("wait for everybody")
    expect(typist.find(".leaf").first).to_contain_text("call against wait")


def rating(typist):
    begin(typist, "To rate counts", "age", "years", "claims")
    typist.choose("Exposure", "years")
    finish(typist, "have a mean deviance of", "Quality against size", "Each leaf's rate")
    expect(typist.find(".leaf").first).to_contain_text(re.compile(r"rate \d.*count \d+, exposure"))
    typist.give("Choose rows to score", "age,years\n30,0.5\n", "new.csv")
    assert "age,years,predicted rate" in typist.saved("Save the scored rows").decode()


def lasting(typist):
    begin(typist, "For the time to an event", "age", "sick", "ended", "lasted")
    typist.choose("Event", "ended")
    finish(typist, "pairs of durations", "Quality against size", "Survival in each leaf")


def advising(typist):
    typist.open_model(lending.lender()[1], "loans.ubj", rows=lending.table())
    typist.unfold("Name its outcomes")
    for label, name in enumerate(("declined", "approved")):
        typist.write(f"Name of {label}", name)  # Tab selects any text that is there
    typist.go("Advise people")
    typist.choose("The outcome that they want", "approved")
    typist.choose("Count each group of", "region")
    typist.choose("Change of debt", "May only fall")
    typist.write("Largest change of debt", "100")
    assert typist.fits_the_screen()
    typist.press("Find reasons and advice")
    declined = lending.declined()
    expect(typist.answer).to_contain_text(f"{len(declined)} of the 200 people of rows.csv do not")
    expect(typist.answer.locator("tbody th")).to_have_text(["north", "south"])
    assert typist.fits_the_screen()

    typist.choose("Name each person by", "account")
    notices = typist.saved("Save all the notices")
    assert printed_pages(typist, notices) == len(declined)
    account = lending.row_at(declined[0])["account"]
    assert f"Reference: {account} The outcome is declined" in words_of(notices)
    saved = list(csv.DictReader(io.StringIO(typist.saved("Save the table").decode("utf-8-sig"))))
    advised = [row for row in saved if row["advice 1"]]
    for row in advised:
        own, new = row["advice 1"].removeprefix("Change debt from ").split(" to ")
        assert float(own) == float(row["debt"])
        assert lending.is_approved(row | {"debt": new})
    stuck = [row for row in saved if row["remark"] == "No allowed change gives approved."]
    assert 0 < len(stuck) == len(declined) - len(advised) < len(declined)
    report = typist.report()
    assert f"no allowed change helps {len(stuck)}. debt may only fall, by at most 100." in report
    assert "Of those, no way out" in report


@pytest.fixture(scope="module")
def behind_a_proxy(tmp_path_factory):
    """The address of a server on PostgreSQL, under a prefix of nginx."""
    if postgres_folder() is None:
        pytest.skip("PostgreSQL is not installed")
    settings = {"root_path": "/trees", "allowed_hosts": "127.0.0.1"}
    folder = tmp_path_factory.mktemp("journeys")
    with (
        Postgres() as postgres,
        Process("serve", folder, database=postgres.url, **settings) as server,
    ):
        location = f"location /trees/ {{ proxy_pass {server.wait().url}/; }}"
        with proxies.nginx(proxies.free_port(), location) as url:
            yield f"{url}/trees/"


@pytest.mark.parametrize("journey", [predicting, catching, treating, rating, lasting, advising])
def test_a_journey_on_postgresql_behind_a_proxy(visit, behind_a_proxy, journey):
    journey(visit(behind_a_proxy, Typist, viewport={"width": 390, "height": 800}))
