"""What importing costs, and what imports what."""

import ast
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from exactree.solver.kernels.numba_ext.cache import sources_of

ROOT = Path(__file__).parent.parent
WITHOUT_POSIX = """
import os, signal, sys
import numpy, polars, psutil, httpx  # these choose their own parts by the real platform

sys.modules.update(dict.fromkeys(["fcntl", "resource", "termios", "pwd", "grp"]))
del os.fork, os.register_at_fork, signal.SIGKILL, signal.SIGIO
import exactree, exactree.client

tree = exactree.load(sys.argv[1])
assert tree.predict(tree.meta["rows"]).tolist() == tree.meta["predictions"]
tree.predict_proba(tree.meta["rows"])
assert "CASE" in exactree.export(tree, format="sql")
exactree.client.Client("http://localhost").close()
print(*sys.modules)
"""
HEAVY = {"numba", "llvmlite", "pysat", "ortools", "fastapi", "uvicorn", "dbos", "sqlalchemy"}
HEAVY |= {"sklearn", "scipy"}


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("exactree", "exactree.encodings", cache_dir=None)


def test_using_a_tree_and_the_client_needs_no_solver_server_scikit_learn_and_no_posix(pytestconfig):
    tree = pytestconfig.rootpath / "tests/released/models/tree.json"
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_POSIX, tree], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert not HEAVY & set(done.stdout.split())


def named_in(module):
    """What a module names in text, as it does for `import_module` and `resolve_name`."""
    path = ROOT / module.replace(".", "/")
    path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    nodes = ast.walk(ast.parse(path.read_text())) if path.exists() else ()
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    names = {text.partition(":")[0] for text in texts if isinstance(text, str)}
    return {name for name in names if name.startswith("exactree.")} - {module}


def test_a_module_that_is_named_in_text_counts_as_imported():
    assert "exactree.api.children.preload" in named_in("exactree.api.children.child")


def test_there_is_no_import_circle(graph):
    imports = {
        name: graph.find_modules_directly_imported_by(name) | (named_in(name) & graph.modules)
        for name in graph.modules
    }
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_no_folder_has_more_than_fourteen_modules(graph):
    modules = Counter(
        name.rpartition(".")[0] for name in graph.modules if not graph.find_children(name)
    )
    # The folder's own __init__.py is one more.
    assert {folder: count for folder, count in modules.items() if count + 1 > 14} == {}


def test_a_kernels_cache_key_covers_every_module_that_it_depends_on(graph):
    kernels = {m for m in graph.find_descendants("exactree.solver.kernels") if m.count(".") > 3}
    assert "exactree.solver.runtime.signals" in sources_of("exactree.solver.kernels.fit.search")
    for module in kernels:
        needed = {m for m in graph.find_upstream_modules(module) if not graph.find_children(m)}
        assert needed <= sources_of(module).keys()
