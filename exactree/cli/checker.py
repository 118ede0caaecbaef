"""Write out the second checker, which an auditor can read and run without exactree."""

from importlib.resources import files

import click

from exactree.cli.files import write_text

_EXAMPLE = "exactree checker -o check_certificate.py && python check_certificate.py proof.json"


@click.command("checker", epilog=f"\b\nExample:\n  {_EXAMPLE}")
@click.option("-o", "--output", metavar="FILE", help="Write it to this file, and not to stdout.")
def command(output: str | None) -> int:
    """Write out a short checker of fits' certificates, which needs only Python and NumPy."""
    source = files("exactree") / "check" / "certificates" / "second_checker.py"
    if output:
        write_text(output, source.read_text(encoding="utf-8"))
    else:
        click.echo(source.read_text(encoding="utf-8"), nl=False)
    return 0
