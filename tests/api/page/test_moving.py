"""Models that an earlier release kept in the browser."""

import json

from playwright.sync_api import expect

import exactree

OLD_ID = "ab" * 16
KEEP = """async ([id, text]) => {
  const { createStore, set } = await import("./page/vendor/idb-keyval/index.js");
  await set(id, text, createStore("exactree-models", "models"));
  await set(id, { name: "kept.json", savedAt: 0 }, createStore("exactree-notes", "notes"));
}"""
KEPT_IDS = 'import("./page/service/memory.js").then((memory) => memory.keptModelIds())'


def test_a_model_leaves_the_browser_only_once_the_server_has_it(analyst, api):
    page, text = analyst.page, exactree.export(exactree.parse("kept(too(1,0),0)"))
    listed = analyst.card("Models that this browser kept")
    page.route("**/v1/models", lambda route: route.abort())
    page.evaluate(KEEP, [OLD_ID, text])
    page.reload()
    expect(listed).to_contain_text("still in this browser")
    assert analyst.saved("Save its file").decode() == text
    assert page.evaluate(KEPT_IDS) == [OLD_ID]

    page.unroute("**/v1/models")
    page.reload()
    address = listed.get_by_role("link", name="kept.json").get_attribute("href")
    stored = api.get(f"/v1/models/{address.rpartition('/')[2]}").json()
    assert (stored["name"], json.loads(stored["content"])) == ("kept.json", json.loads(text))
    assert page.evaluate(KEPT_IDS) == []

    page.goto(f"{analyst.url}/#/models/{OLD_ID}")
    expect(analyst.find("h1")).to_have_text("kept.json")
