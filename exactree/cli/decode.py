"""Turn an outside solver's answer into a checked tree or point."""

import json
from typing import Any

import click

from exactree.cli.files import read_text, write_tree
from exactree.model.errors import InputError
from exactree.model.outline import plain
from exactree.problem.forests.prove import written
from exactree.solver.formulas import decode

_NO, _UNKNOWN = 1, 3


@click.command("decode", epilog="\b\nExample:\n  cadical tree.cnf | exactree decode tree.cnf -")
@click.argument("formula")
@click.argument("answer")
@click.option("-o", "--output", metavar="FILE", help="Also write the tree to this file.")
@click.option("--json", "as_json", is_flag=True, help="Write the result as JSON.")
def command(formula: str, answer: str, output: str | None, as_json: bool) -> int:
    """Turn an outside solver's answer into a checked tree or point.

    FORMULA is what `exactree encode` wrote, and ANSWER what the solver printed for it.
    """
    decoded = decode(read_text(formula), read_text(answer))
    if decoded is None:
        said = "unknown: the solver says that there is no solution, which cannot be checked here"
        click.echo(json.dumps({"answer": "unknown", "tree": None}) if as_json else said)
        return _UNKNOWN
    tree, facts = decoded
    if tree is None:
        if output:
            raise InputError("this formula is about points, so there is no tree", "--output")
        lines = [f"{name}: {_shown(value)}" for name, value in facts.items()]
        click.echo(json.dumps(facts) if as_json else "\n".join(lines))
        return _NO if facts.get("answer") == "no" else 0
    summary = ", ".join(f"{name} {value}" for name, value in facts.items())
    click.echo(json.dumps(facts | {"tree": tree.to_dict()}) if as_json else f"{summary}\n{tree}")
    if output:
        write_tree(output, tree)
    return 0


def _shown(value: Any) -> str:
    return written(value) if isinstance(value, dict) else plain(value)
