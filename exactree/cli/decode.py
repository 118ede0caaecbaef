"""Turn an outside solver's answer into a checked tree."""

import json

import click

from exactree.cli.files import read_text, write_tree
from exactree.solver.formulas import decode

_UNKNOWN = 3


@click.command("decode", epilog="\b\nExample:\n  cadical tree.cnf | exactree decode tree.cnf -")
@click.argument("formula")
@click.argument("answer")
@click.option("-o", "--output", metavar="FILE", help="Also write the tree to this file.")
@click.option("--json", "as_json", is_flag=True, help="Write the result as JSON.")
def command(formula: str, answer: str, output: str | None, as_json: bool) -> int:
    """Turn an outside solver's answer into a checked tree.

    FORMULA is what `exactree encode` wrote, and ANSWER what the solver printed for it.
    """
    decoded = decode(read_text(formula), read_text(answer))
    if decoded is None:
        said = "unknown: the solver says that there is no such tree, which cannot be checked here"
        click.echo(json.dumps({"answer": "unknown", "tree": None}) if as_json else said)
        return _UNKNOWN
    tree, facts = decoded
    summary = ", ".join(f"{name} {value}" for name, value in facts.items())
    click.echo(json.dumps(facts | {"tree": tree.to_dict()}) if as_json else f"{summary}\n{tree}")
    if output:
        write_tree(output, tree)
    return 0
