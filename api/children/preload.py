"""Imported once by the fork server, so that every child starts with the solver loaded."""

import importlib
import pkgutil

import exactree.api.children.documents
import exactree.api.children.loop
import exactree.api.children.tasks  # noqa: F401
from exactree.formats import exporters, importers
from exactree.solver.kernels import warm

for package in (exporters, importers):
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
warm()
