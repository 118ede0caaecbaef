"""The web page, in a real browser against a real server."""

import json
import shutil
from itertools import pairwise

import pytest
from playwright.sync_api import expect, sync_playwright

import exactree
from benchmarks.cases import README_TREE, noise_csv, random_tree

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if (path := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, server):
    """Any console error, dialog or request to another place fails the test."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda request: server.url in request.url or faults.append(request.url))
    page.faults = faults
    page.goto(server.url)
    yield page
    page.close()
    assert faults == []


def solve(page, saying):
    page.get_by_role("button", name="Solve").click()
    expect(page.locator("#status")).to_contain_text(saying)


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value.path().read_bytes()


def test_a_dropped_in_model_is_minimised_followed_and_saved(page):
    model = {"name": "tree.txt", "mimeType": "text/plain", "buffer": README_TREE.encode()}
    page.get_by_label("Model file", exact=True).set_input_files(model)
    page.get_by_label("With a certificate").check()
    solve(page, "Proven optimal: size 5 → 4")
    expect(page.locator(".tree h2")).to_have_text(["Before: size 5", "After: size 4"])
    for field in page.locator("#row select").all():
        field.select_option("true")
    expect(page.locator("#outcome")).to_have_text("Before says 3. After says 3.")
    assert exactree.verify(saved(page, "Save the certificate")).optimal
    assert b"It is optimal" in saved(page, "Save a report")
    for kind in ("json", "onnx"):
        page.get_by_label("Format").select_option(kind)
        assert exactree.parse(saved(page, "Save the tree")).size == 4


def test_a_report_fits_a_narrow_screen_until_full_size_is_asked_for(page):
    rows = {"x": range(12), "y": [f"label{at}" for at in range(12)]}
    tree = exactree.fit({"x": rows["x"]}, rows["y"], penalty=0.01).tree
    page.goto("about:blank")
    page.set_viewport_size({"width": 380, "height": 800})
    page.set_content(exactree.report(tree, data=rows, target="y").html)
    assert page.locator("svg").bounding_box()["width"] < 380
    page.get_by_label("Full size").check()
    assert page.locator("svg").bounding_box()["width"] > 380
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_missing_values_can_be_left_out(page):
    features = [{"name": "x", "type": "real", "missing": True}]
    nodes = [{"feature": "x", "is_missing": True, "if_true": 1, "if_false": 2}]
    model = {"format": "exactree/1", "features": features}
    model["nodes"] = [*nodes, {"label": 0}, {"label": 1}]
    page.get_by_label("Model", exact=True).fill(json.dumps(model))
    solve(page, "size 1 → 1")
    page.get_by_label("No value is ever missing").check()
    solve(page, "size 1 → 0")


def test_a_date_is_followed(page):
    model = {"format": "exactree/2", "features": [{"name": "day", "type": "date"}]}
    test = {"feature": "day", "le": "2024-02-29", "if_true": 1, "if_false": 2}
    model["nodes"] = [test, {"label": "early"}, {"label": "late"}]
    page.get_by_label("Model", exact=True).fill(json.dumps(model))
    solve(page, "size 1 → 1")
    for day, label in (("2024-02-29", "early"), ("2024-03-01", "late")):
        page.locator("#row input").fill(day)
        expect(page.locator("#outcome")).to_contain_text(f"After says {label}.")


def test_a_node_folds_by_keyboard(page):
    page.get_by_role("button", name="Use an example").click()
    after = page.locator(".tree").nth(1)
    after.locator(".node").first.press("Enter")
    expect(after.locator(".node")).to_have_count(1)
    after.get_by_role("button", name="Unfold all").press("Enter")
    expect(after.locator(".node").nth(5)).to_be_attached()


def test_a_table_is_fitted_and_markup_in_it_stays_text(page):
    page.get_by_label("Fit a table").check()
    page.get_by_label("Table", exact=True).fill(f"{MARKUP},y\n1,{MARKUP}\n2,{MARKUP}\n7,b\n9,b\n")
    solve(page, "Proven optimal: 2 leaves, 0 errors")
    expect(page.locator(".node title").first).to_have_text(f"{MARKUP} ≤ 4")
    page.get_by_label("Format").select_option("svg")
    files = saved(page, "Save the tree"), saved(page, "Save a report")
    assert page.locator("img").count() == 0
    for content in files:
        page.goto("about:blank")
        page.set_content(content.decode())
        assert page.locator("img").count() == 0
        assert MARKUP in page.locator("body").text_content()


@pytest.mark.parametrize(
    ("question", "first"), [("Penalty path", "1 leaf,"), ("Size against", "size 0")]
)
def test_a_slider_goes_along_the_trees(page, question, first):
    page.get_by_label(question).check()
    page.get_by_role("button", name="Use an example").click()
    expect(page.get_by_label("Choose a tree")).to_be_visible()
    page.get_by_label("Choose a tree").press("Home")
    expect(page.locator("#status")).to_contain_text(first)
    expect(page.locator(".tree").last.locator(".node")).to_have_count(1)


def test_a_long_fit_shows_its_progress_and_keeps_its_tree_when_stopped(page):
    page.get_by_label("Fit a table").check()
    page.get_by_label("Table", exact=True).fill(noise_csv(0, 500, 60))
    page.locator("#penalty").fill("0.001")
    page.get_by_label("Seconds").fill("600")
    solve(page, "best so far 0.")
    expect(page.locator("#chart .series")).to_have_count(2)
    page.get_by_role("button", name="Stop and keep the best").click()
    expect(page.locator("#status")).to_contain_text("Stopped at your request")
    expect(page.locator(".node").first).to_be_attached()


def test_a_counterexample_is_followed_in_both_models(page):
    page.get_by_label("Compare two models").check()
    page.get_by_label("Model", exact=True).fill("p(q(a,b),b)")
    page.get_by_label("Other model", exact=True).fill("q(a,b)")
    solve(page, "The models differ")
    expect(page.locator("#outcome")).to_have_text("Model says b. Other model says a.")
    expect(page.locator(".node.followed")).to_have_count(4)


def test_bad_input_is_named_in_words(page):
    page.get_by_label("Model", exact=True).fill("p(1")
    page.get_by_role("button", name="Solve").click()
    expect(page.get_by_role("alert")).to_contain_text('character 4: expected ","')
    page.faults[:] = [fault for fault in page.faults if "status of 422" not in fault]


def test_a_server_with_keys_takes_one_from_the_page(browser, launch):
    secret = "s" * 32
    page = browser.new_page()
    page.goto(launch("serve", api_keys=f"ann:{secret}").wait().url)
    page.get_by_role("button", name="Use an example").click()
    expect(page.get_by_role("alert")).to_have_text("This server needs a valid API key.")
    page.get_by_label("API key").fill(secret)
    solve(page, "Proven optimal")


@pytest.mark.parametrize("width", [360, 1400])
def test_no_two_nodes_of_a_large_tree_overlap(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.get_by_label("Model", exact=True).fill(
        json.dumps(exactree.parse(random_tree(0, 9, 40)).to_dict())
    )
    page.get_by_label("Seconds").fill("0")
    solve(page, "size 511")
    before = page.locator(".tree").first
    before.get_by_role("button", name="Unfold all").click()
    boxes = before.locator("rect").evaluate_all(
        "all => all.map(r => r.getBoundingClientRect().toJSON())"
    )
    boxes.sort(key=lambda box: (round(box["left"], 1), box["top"]))
    assert len(boxes) == 1023
    assert all(a["bottom"] < b["top"] or a["right"] < b["left"] for a, b in pairwise(boxes))
    assert page.evaluate("document.documentElement.scrollWidth") <= width
