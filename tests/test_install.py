"""The package works outside the checkout, however it was installed."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from benchmarks.cases import README_TREE

CHECKOUT = Path(__file__).parent.parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(*arguments):
    # The build tools are in the test environment, so nothing is fetched.
    return run(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-build-isolation")


def wheel(folder):
    pip("wheel", CHECKOUT, "--wheel-dir", folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    shutil.copytree(CHECKOUT, folder, symlinks=True, ignore=shutil.ignore_patterns(".*", "build"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message=Test")
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_command_minimises_a_tree(source, tmp_path):
    target = tmp_path / "installed"
    pip("install", "--target", target, source(tmp_path / "source"))
    # A fresh environment that has our dependencies, but not the checkout's editable install.
    venv.create(tmp_path / "venv", symlinks=True)
    [site] = (tmp_path / "venv").glob("lib/*/site-packages")
    (site / "paths.pth").write_text(f"{target}\n{sysconfig.get_path('purelib')}\n")
    python = tmp_path / "venv/bin/python"

    where = run(python, "-c", "import exactree.api as api; print(api.__file__)", cwd=tmp_path)
    assert Path(where.strip()).is_relative_to(target)
    assert list(target.glob("exactree/api/store/migrations/versions/*.py"))
    command = [python, target / "bin/exactree", "minimize", "-", "--json", "--time-limit=500"]
    result = json.loads(run(*command, input=README_TREE, cwd=tmp_path))
    assert (result["status"], result["size"]) == ("optimal", 4)
