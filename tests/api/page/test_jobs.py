"""A job lasts, whatever becomes of the page, the connection or the server."""

import re

from playwright.sync_api import expect

from benchmarks.cases import noise_csv
from benchmarks.processes import Process
from tests.proxies import free_port
from tests.service import Api

SECRET = "s" * 32


def start_a_long_fit(analyst, name="noise.csv", seed=0):
    analyst.open_table(noise_csv(seed, 500, 60), name)
    analyst.fit(Penalty="0.001", Time_limit=600)
    return analyst.page.url


def is_running(analyst):
    expect(analyst.card("Running")).to_contain_text("plus the penalty for each leaf, is 0.")


def test_a_job_outlasts_reload_and_back_never_mixes_and_keeps_its_tree_when_stopped(analyst, visit):
    address = start_a_long_fit(analyst)
    expect(analyst.find(".chart .series")).to_have_count(2)
    analyst.page.reload()
    is_running(analyst)
    analyst.go("New")
    analyst.press("Use an example model")
    analyst.press("Minimise")
    expect(analyst.answer).to_contain_text("Proven smallest")
    short = analyst.page.url

    analyst.go("Jobs")
    entry = analyst.find(".jobs li", has_text="Predict y from noise.csv")
    entry.get_by_role("link").click()
    is_running(analyst)
    assert (analyst.page.url, analyst.find(".verdict, .tree").count()) == (address, 0)
    analyst.page.go_back()
    entry.get_by_role("button", name="Stop").click()
    expect(entry).to_contain_text("Stopped")
    analyst.page.goto(short)
    expect(analyst.answer).to_contain_text("Proven smallest")
    expect(analyst.find("main")).not_to_contain_text("noise.csv")

    elsewhere = visit(analyst.url)
    elsewhere.page.goto(address)
    expect(elsewhere.find("h1")).to_have_text("Predict y from noise.csv")
    expect(elsewhere.card("What is proven")).to_contain_text("It was stopped first")
    elsewhere.unfold("What was asked")
    expect(elsewhere.find(".asked")).to_contain_text(re.compile(r"Time limit\s*600"))
    assert re.search("Training rows noise.csv .* Not proven best", elsewhere.report())


def test_a_job_waits_in_the_queue_and_outlasts_the_connection_and_the_server(visit, tmp_path):
    settings = {"port": free_port(), "api_keys": f"ann:{SECRET}", "takeover": 1, "drain": 0}
    with Process("serve", tmp_path, worker=False, **settings) as first:
        analyst = visit(first.url)
        analyst.field("Your key").fill("wrong")
        analyst.press("Use this key")
        expect(analyst.alert).to_have_text("The server does not know that key.")
        analyst.field("Your key").fill(SECRET)
        analyst.press("Use this key")
        start_a_long_fit(analyst)
        analyst.page.reload()
        expect(analyst.card("Queued")).to_contain_text("Waiting for a worker")
    expect(analyst.find("main")).to_contain_text("The connection is lost")

    with Process("serve", tmp_path, **settings) as second:
        second.wait()
        is_running(analyst)
        expect(analyst.find("main")).not_to_contain_text("The connection is lost")
        analyst.press("Stop and keep the best")
        expect(analyst.find(".leaf").first).to_be_visible()
        analyst.press("API key")
        analyst.press("Forget the key")
        expect(analyst.find("h1")).to_have_count(0)  # the dialog closes, and then opens anew
        analyst.field("Your key").fill(SECRET)
        analyst.press("Use this key")
        expect(analyst.find("h1")).to_have_text("Predict y from noise.csv")
        with Api(second.url, SECRET) as api:
            assert [job["state"] for job in api.get("/v1/jobs").json()["jobs"]] == ["cancelled"]


def test_a_connection_that_drops_as_a_job_is_sent_makes_one_job_and_returns_to_it(analyst, api):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    def jobs():
        return len(api.get("/v1/jobs", params={"limit": 1000}).json()["jobs"])

    before = jobs()
    analyst.open_model("p(q(7,8),q(7,8))")
    analyst.page.route("**/v1/minimize", lose_the_answer, times=1)
    analyst.page.route("**/v1/jobs/*", lambda route: route.abort(), times=2)
    analyst.press("Minimise")
    expect(analyst.answer).to_contain_text("The smallest tree has 1 test,")
    assert jobs() == before + 1


def test_ten_tabs_follow_running_jobs_and_can_still_stop_them(analyst, api):
    ids = [api.start_endless(threads=1, title=f"Job {number}")["id"] for number in range(2)]
    tabs = [analyst.page.context.new_page() for _ in range(10)]
    for number, tab in enumerate(tabs):
        tab.goto(f"{analyst.url}/#/jobs/{ids[number % 2]}")
        expect(tab.locator("main")).to_contain_text(re.compile(f"Job {number % 2}.*Running"))
    analyst.page.reload()
    expect(analyst.find(".jobs")).to_contain_text("Job 1")
    for tab in tabs[-2:]:
        tab.get_by_role("button", name="Stop and keep the best").click()
    for tab in tabs:
        expect(tab.locator("main")).to_contain_text("It was stopped")


def test_the_clock_stands_still_while_the_server_is_away(analyst):
    start_a_long_fit(analyst, seed=2)
    is_running(analyst)
    analyst.page.context.set_offline(True)
    expect(analyst.find("main")).to_contain_text("The connection is lost")
    analyst.page.wait_for_timeout(500)
    before = analyst.find("progress").evaluate("clock => clock.value")
    analyst.page.wait_for_timeout(800)
    assert analyst.find("progress").evaluate("clock => clock.value") == before
    analyst.page.context.set_offline(False)
