"""The manual's commands and code, and the examples, run as they are written."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.processes import START_SECONDS, until

ROOT = Path(__file__).parent.parent
FENCE = re.compile(r"```(sh|python)\n(.*?)```", re.DOTALL)
# The commands of these pages take hours, or need Docker.
NOT_RUN = ("benchmarks", "deployment")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if FENCE.search(page.read_text()) and not page.name.startswith(NOT_RUN)
]
# `make test` is what runs this file, and the fixture below runs `make run`.
PRELUDE = """
curl() { command curl --fail-with-body "$@"; }
make() { case $1 in run | test | install) ;; *) return 1 ;; esac; }
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Of the server that `make run` starts, here on a free port and with a scratch database."""
    for program in ("make", "bash", "curl"):
        if shutil.which(program) is None:
            pytest.skip(f"{program} is not installed")
    if not (ROOT / ".venv/runtime.stamp").exists():
        pytest.skip("`make install` has not been run")
    folder = tmp_path_factory.mktemp("make-run")
    log = folder / "log"
    settings = os.environ | {"PORT": "0", "EXACTREE_DATABASE": str(folder / "jobs.sqlite")}
    with log.open("w") as output:
        make = subprocess.Popen(
            ["make", "run"], cwd=ROOT, env=settings, stderr=output, start_new_session=True
        )

    def listening():
        assert make.poll() is None, log.read_text()
        return re.search(r'^.*"listening".*}$', log.read_text(), re.MULTILINE)

    try:
        yield json.loads(until(listening, START_SECONDS)[0])["url"].removeprefix("http://")
    finally:
        os.killpg(make.pid, signal.SIGTERM)
        make.wait()


@pytest.fixture
def run(tmp_path, address):
    """Runs a script in a folder that looks like the checkout."""

    def run(language, script):
        program = {"sh": ["bash", "-eo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
        script = PRELUDE * (language == "sh") + script.replace("localhost:8000", address)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        done = subprocess.run(
            [*program[language], script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / ".venv").symlink_to(ROOT / ".venv")
    return run


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_s_samples_run_and_print_what_it_shows(page, run):
    text = page.read_text()
    samples = FENCE.findall(text)
    printed = "".join(
        run(language, "".join(code for kind, code in samples if kind == language))
        for language in ("sh", "python")
    )
    for shown in re.findall(r"```output\n(.*?)```", text, re.DOTALL):
        assert re.search(".*".join(map(re.escape, shown.split("…"))), printed), printed


@pytest.mark.parametrize(
    ("example", "saying"),
    [
        ("minimize_for_audit.py", "yes: optimal"),
        ("credit_under_rules.py", "Is this tree monotone? yes"),
        ("audit_a_pipeline.py", "yes: the claim holds on the whole domain"),
        ("fit_messy_table.sh", "errors 0"),
        ("call_the_service.py", "optimal 5 -> 4\n[3, 2]"),
    ],
)
def test_the_examples_run(example, saying, run):
    script = (ROOT / "examples" / example).read_text()
    assert saying in run("sh" if example.endswith(".sh") else "python", script)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.stem
)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.is_file(), target
        text = path.read_text() if anchor else ""
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        slugs = [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]
        assert not anchor or anchor in slugs, f"{target}#{anchor}"
