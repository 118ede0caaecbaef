"""The engines that minimise, in their order of preference."""

from exactree.solver.minimize.external import ExternalMinimize
from exactree.solver.minimize.search.engine import MinimizeSearch

# Search proves nearly everything sooner than a child process can start.
PORTFOLIO = (
    MinimizeSearch(),
    ExternalMinimize("sat", delay=1, threads=2),
    ExternalMinimize("cpsat", delay=3, threads=4),
)
