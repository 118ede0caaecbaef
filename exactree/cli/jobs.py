import click

from exactree.cli.remote import connect, job_flags, show_jobs
from exactree.envelope import STATES, State


@click.command("jobs", params=job_flags())
@click.option("--state", type=click.Choice(STATES), help="Only the jobs in this state.")
def command(state: State | None, json: bool, server: str) -> None:
    """List your jobs on a server, the newest first."""
    with connect(server) as client:
        show_jobs(client.jobs(state), json)
