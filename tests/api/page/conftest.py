"""The web page, in a real browser against a real server."""

import html
import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


def words_of(content):
    page = content.decode().partition("</style>")[2]
    return html.unescape(" ".join(re.sub(r"<[^>]+>", " ", page).split()))


class Analyst:
    """Uses the page by what it shows. Any script error, dialog or foreign request is a fault."""

    def __init__(self, context, url):
        self.page, self.url, self.faults = context.new_page(), url, []
        page, note = self.page, self.faults.append
        # The browser logs each refused request, and the tests say which they expect on the page.
        page.on("console", lambda m: m.type == "error" and "load" not in m.text and note(m.text))
        page.on("pageerror", lambda error: note(error.message))
        page.on("request", lambda request: url in request.url or note(request.url))
        self.field, self.find = page.get_by_label, page.locator
        self.alert, self.answer = page.get_by_role("alert"), self.find(".verdict").first
        page.goto(url)

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def go(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()

    def unfold(self, name):
        self.find("summary", has_text=name).click()

    def choose(self, label, option):
        self.field(label, exact=True).select_option(label=option)

    def tick(self, label, name):
        """Tick one of the names that the field `label` lists."""
        group = self.page.get_by_role("group", name=label)
        group.locator("summary").click()
        group.get_by_label(name, exact=True).check()

    def card(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def give(self, label, content, name="file.txt"):
        content = json.dumps(content) if isinstance(content, dict) else content
        content = content.encode() if isinstance(content, str) else content
        self.field(label).set_input_files({"name": name, "mimeType": "", "buffer": content})

    def open_table(self, content, name="rows.csv"):
        self.give("Choose a table", content, name)
        expect(self.field("Column to predict")).to_be_visible()

    def open_model(self, content, name="model.json", rows=None):
        self.give("Choose a model", content, name)
        expect(self.find(".facts")).to_be_visible()
        if rows is not None:
            self.give("Choose its rows", rows, "rows.csv")
            expect(self.page.get_by_role("button", name="Remove these rows")).to_be_visible()

    def fit(self, **expert):
        if expert:
            self.unfold("Expert options")
        for label, value in expert.items():
            self.field(label.replace("_", " ")).fill(str(value))
        self.press("Fit a tree")
        expect(self.page).to_have_url(re.compile("#/jobs/."))

    def saved(self, button):
        with self.page.expect_download(timeout=60_000) as download:
            self.press(button)
        return download.value.path().read_bytes()

    def report(self):
        return words_of(self.saved("Save the report"))

    def fits_the_screen(self):
        return self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


class Typist(Analyst):
    """Has no pointer, so each control must be reached with Tab, and worked with other keys."""

    def reach(self, control):
        expect(control).to_be_visible()
        for _ in range(150):
            if control.evaluate("control => control === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        pytest.fail(f"Tab does not lead to {control}")

    def hit(self, control):
        self.reach(control)
        self.page.keyboard.press("Enter")

    def press(self, name):
        self.hit(self.page.get_by_role("button", name=name))

    def go(self, name):
        self.hit(self.page.get_by_role("link", name=name, exact=True))

    def unfold(self, name):
        self.hit(self.find("summary", has_text=name))

    def choose(self, label, option):
        field = self.field(label, exact=True)
        self.reach(field)
        self.page.keyboard.press("Home")
        for _ in range(field.locator("option").all_inner_texts().index(option)):
            self.page.keyboard.press("ArrowDown")
        expect(field.locator(":checked")).to_have_text(option)

    def write(self, label, text):
        self.reach(self.field(label))
        self.page.keyboard.type(text)

    def give(self, label, content, name="file.txt"):
        self.reach(self.field(label))
        super().give(label, content, name)

    def pick_purpose(self, words):
        self.reach(self.find(".purposes :checked"))
        for _ in range(5):
            if not self.field(words).is_checked():
                self.page.keyboard.press("ArrowDown")
        expect(self.field(words)).to_be_checked()


@pytest.fixture(scope="package")
def browser():
    if (path := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Each visit has a browser profile of its own."""
    analysts = []

    def opened(url, kind=Analyst, **device):
        analysts.append(kind(browser.new_context(**device), url))
        return analysts[-1]

    yield opened
    for analyst in analysts:
        analyst.page.context.close()
    assert [fault for analyst in analysts for fault in analyst.faults] == []


@pytest.fixture
def tidy(api):
    """A model's screen goes on from its last job, so no test may leave one to the next."""
    yield
    for job in api.get("/v1/jobs").json()["jobs"]:
        if job["question"]["title"]:
            api.delete(f"/v1/jobs/{job['id']}")


@pytest.fixture
def analyst(visit, server, tidy):
    return visit(server.url)


@pytest.fixture
def on_a_phone(visit, server, tidy):
    return visit(server.url, viewport={"width": 390, "height": 800}, has_touch=True)
