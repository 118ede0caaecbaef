"""The child: solves one problem after another for its parent."""

import pkgutil
import sys
from functools import partial
from multiprocessing.connection import Connection

from exactree.model.errors import InputError
from exactree.solver.external.link import RemoteBoard
from exactree.solver.external.oracle import oracle_class
from exactree.solver.runtime.child import end_with_parent

end_with_parent()
oracle = oracle_class("sat" if sys.argv[1] == "sat" else "cpsat")
with Connection(int(sys.argv[2])) as parent:
    parent.send(("ready", None))
    while True:
        strategy, statement, threads = parent.recv()
        try:
            solve = pkgutil.resolve_name(strategy)
            parent.send(("done", solve(statement, partial(oracle, threads), RemoteBoard(parent))))
        except (MemoryError, InputError) as error:
            parent.send(("failed", error))
