"""The engines that fit, in their order of preference."""

from exactree.problem.fit.problem import FitProblem
from exactree.solver.fit.external import ExternalFit
from exactree.solver.fit.listing.engine import Listing
from exactree.solver.fit.ratio import RatioSeries
from exactree.solver.fit.search.engine import FitSearch
from exactree.solver.runtime.engine import Engine

Portfolio = list[Engine[FitProblem]]


def portfolio() -> Portfolio:
    """One portfolio serves one table, and keeps what it learns from one penalty to the next."""
    # Search is far ahead on every table measured, so the others join only one that drags on.
    return [
        FitSearch(),
        RatioSeries(),
        Listing(),
        ExternalFit("sat", delay=2, threads=3),
        ExternalFit("cpsat", delay=4, threads=4),
    ]
