import click

from exactree.cli.remote import connect, job_flags, show_jobs


@click.command("cancel", params=job_flags())
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
def command(ids: tuple[str, ...], json: bool, server: str) -> None:
    """Stop jobs on a server. Each keeps its best tree."""
    with connect(server) as client:
        show_jobs(map(client.cancel, ids), json)
