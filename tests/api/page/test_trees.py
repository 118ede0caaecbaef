"""A tree can be read: on any screen, by keyboard and by touch."""

import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

import exactree
from benchmarks.cases import random_tree
from benchmarks.limits import chain

LONG_NAME = "worst_area_of_the_nucleus_as_measured_in_the_second_channel"
IS_CUT = "all => all.some(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight)"


def on_thresholds(name, *thresholds, **more):
    nodes = []
    for at, le in enumerate(thresholds):
        test = {"feature": name, "le": le, "if_true": 2 * at + 1, "if_false": 2 * at + 2}
        nodes += [test | more, {"label": f"label {at}"}]
    feature = {"name": name, "type": "real", "missing": bool(more)}
    return {"format": "exactree/1", "features": [feature], "nodes": [*nodes, {"label": "last"}]}


@pytest.mark.parametrize(
    ("thresholds", "shown"),
    [
        ((0.1555638217331,), ["0.1556"]),
        ((0.1555638217331, 0.1555712), ["0.15556", "0.15557"]),
        ((1960.5, 123456.789), ["1960.5", "123,457"]),
    ],
)
def test_thresholds_are_rounded_no_further_than_keeps_them_apart(analyst, thresholds, shown):
    analyst.open_model(on_thresholds("x11", *thresholds))
    expect(analyst.find(".test button")).to_have_text([f"if x11 ≤ {text}" for text in shown])
    analyst.field("Thresholds unrounded").check()
    expect(analyst.find(".test button")).to_have_text([f"if x11 ≤ {le}" for le in thresholds])


@pytest.mark.parametrize("who", ["analyst", "on_a_phone"])
def test_a_long_test_wraps_and_is_never_cut(request, who):
    analyst = request.getfixturevalue(who)
    analyst.open_model(on_thresholds(LONG_NAME, *range(1, 6), missing_as=True))
    expect(analyst.find(".test button").last).to_have_text(f"if {LONG_NAME} ≤ 5 or missing")
    assert not analyst.find(".test button").evaluate_all(IS_CUT)
    assert analyst.fits_the_screen()


@pytest.mark.parametrize("count", [9, 30])
def test_every_label_has_a_colour_of_its_own(analyst, count):
    labels = [f"label {at}" for at in range(count)]
    tree = exactree.fit({"x": labels}, labels, penalty=0.001, splits="multiway", max_depth=1).tree
    analyst.open_model(tree.to_dict())
    colours = "all => all.map(leaf => getComputedStyle(leaf).borderLeftColor)"
    assert len(set(analyst.find(".leaf > div").evaluate_all(colours))) == count


def test_a_threshold_is_shown_with_its_unit(analyst):
    lines = [f"{hour:02}:00,{'late' if hour > 9 else 'early'}" for hour in range(6, 14)] * 5
    analyst.open_table("\n".join(["came,y", *lines]))
    analyst.choose("Type of came", "Time of day")
    analyst.fit(Penalty_for_each_leaf=0.01)
    expect(analyst.find(".test").first).to_contain_text(re.compile(r"came ≤.09:\d\d:\d\d"))


def test_a_leaf_shows_its_rows_and_shares(analyst):
    tree = exactree.fit({"x": [0, 0, 0, 0, 1]}, ["a", "a", "a", "b", "b"], penalty=0.01).tree
    analyst.open_model(tree.to_dict())
    leaf = analyst.find(".leaf", has_text="4 rows")
    expect(leaf.locator("strong, small")).to_have_text(["a", "4 rows, 80% of all", "25% b"])


def test_a_test_folds_by_keyboard_and_by_touch(on_a_phone):
    on_a_phone.open_model("p(q(a,b),c)")
    root, nodes = on_a_phone.find(".test button").first, on_a_phone.find(".node")
    root.press("Enter")
    expect(nodes).to_have_count(1)
    expect(root).to_have_attribute("aria-expanded", "false")
    root.tap()
    expect(nodes).to_have_count(5)


@pytest.mark.parametrize("who", ["analyst", "on_a_phone"])
def test_a_large_tree_has_no_overlap_and_leaves_the_scroll_to_the_page(request, who):
    analyst = request.getfixturevalue(who)
    analyst.open_model(random_tree(0, 6, 40))
    analyst.press("Unfold")
    nodes = analyst.find(".node")
    expect(nodes).to_have_count(127)
    boxes = nodes.evaluate_all("all => all.map(node => node.getBoundingClientRect().toJSON())")
    boxes.sort(key=lambda box: (round(box["left"]), box["top"]))
    assert all(a["bottom"] <= b["top"] or a["left"] < b["left"] for a, b in pairwise(boxes))
    assert analyst.fits_the_screen()

    nodes.nth(20).hover()
    before = analyst.page.evaluate("scrollY")
    analyst.page.mouse.wheel(0, 300)
    analyst.page.wait_for_function("before => scrollY > before", arg=before)
    gestures = analyst.find(".tree, .tree *").evaluate_all(
        "all => all.map(e => getComputedStyle(e).touchAction)"
    )
    assert set(gestures) == {"auto"}


def test_a_very_deep_tree_is_read_a_part_at_a_time(on_a_phone):
    on_a_phone.open_model(chain(3000).tree)
    on_a_phone.press("if x10 is true")
    expect(on_a_phone.find(".test button").first).to_be_focused()
    expect(on_a_phone.find(".test button").last).to_contain_text("x20")
    assert on_a_phone.fits_the_screen()


def test_a_report_fits_a_phone_and_a_printed_page(on_a_phone):
    rows = {LONG_NAME: [at / 7 for at in range(12)], "y": [f"label{at}" for at in range(12)]}
    result = exactree.fit({LONG_NAME: rows[LONG_NAME]}, rows["y"], penalty=0.01)
    page = on_a_phone.page
    page.goto("about:blank")
    page.set_content(exactree.report(result.tree, results=result, data=rows, target="y").html)
    assert on_a_phone.fits_the_screen()
    # Paper does not scroll, so on A4 nothing may stick out.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 658, "height": 1000})
    assert on_a_phone.fits_the_screen()
