"""A child's view of its parent's board. Each message is answered with the board's bounds."""

import threading
from multiprocessing.connection import Connection

from exactree.problem.plan import Plan


class RemoteBoard:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()  # CP-SAT reports from its own threads
        self.raise_bound(0)

    def offer(self, plan: Plan) -> None:
        self._tell("plan", plan)

    def raise_bound(self, bound: int) -> None:
        self._tell("bound", bound)

    def post(self, plan: Plan | None, bound_otherwise: int) -> None:
        if plan is None:
            self.raise_bound(bound_otherwise)
        else:
            self.offer(plan)

    def _tell(self, kind: str, content: object) -> None:
        with self._lock:
            self._connection.send((kind, content))
            self.lower: int
            self.upper: int
            self.closed: bool
            self.lower, self.upper, self.closed = self._connection.recv()
