"""The public names are those of surface.json. A name may be added there, and never removed."""

import inspect
import json
from pathlib import Path

import click

import exactree
from exactree.cli.main import exactree as commands
from exactree.verbs import VERBS

RECORDED = json.loads(Path(__file__).with_name("surface.json").read_text())


def python_names():
    modules = (exactree, exactree.theory, exactree.client, exactree.estimators)
    for module in modules:
        yield module.__name__, module.__all__
        for name in module.__all__:
            if inspect.isfunction(found := getattr(module, name)):
                yield f"{module.__name__}.{name}()", inspect.signature(found).parameters
    for name, method in vars(exactree.client.Client).items():
        if name == "__init__" or not name.startswith("_"):
            yield f"Client.{name}()", list(inspect.signature(method).parameters)[1:]
    for name in exactree.estimators.__all__:
        yield f"{name}()", getattr(exactree.estimators, name)().get_params()
    for verb in VERBS.values():
        yield f"options of {verb.name}", verb.options.model_fields
        yield f"result of {verb.name}", verb.result.model_fields


def flags():
    context = click.Context(commands)
    for name in commands.list_commands(context):
        parameters = commands.get_command(context, name).params
        yield f"exactree {name}", [word for p in parameters for word in p.opts + p.secondary_opts]


def test_the_public_surface_is_the_recorded_one(api):
    routes = api.get("/openapi.json").json()["paths"].items()
    surface = {key: " ".join(sorted(names)) for key, names in (*python_names(), *flags(), *routes)}
    assert surface == RECORDED
