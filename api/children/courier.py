"""Carries a team's parts to the parent and back, while the solver goes on."""

import contextlib
import threading
from collections.abc import Iterator

from exactree.api.children.messages import Trade
from exactree.api.children.parent import Parent
from exactree.solver.runtime.team import Team, working_in

_TRIPS_FOR_A_TURN = 2


@contextlib.contextmanager
def in_team(parent: Parent, number: int, workers: int) -> Iterator[None]:
    """Let the verbs called inside trade parts with the job's other workers.

    What was stored is there from the start, and what is left at the end is stored.
    """
    if workers == 1:
        yield
        return
    team, done = Team(number, workers), threading.Event()

    def trip() -> None:
        parent.send(Trade(team.collect(), workers))
        team.deliver(parent.pipe.recv())

    def trips() -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while not done.wait(team.turn_seconds / _TRIPS_FOR_A_TURN):
                trip()
            trip()

    trip()
    courier = threading.Thread(target=trips, daemon=True)
    courier.start()
    try:
        with working_in(team):
            yield
    finally:
        done.set()
        courier.join()
