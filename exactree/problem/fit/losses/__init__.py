"""The first term of the objective. Each loss is one file, and one entry below."""

from exactree.problem.fit.losses.brier import Brier
from exactree.problem.fit.losses.errors import Errors
from exactree.problem.fit.losses.f1 import F1
from exactree.problem.fit.losses.gamma import Gamma
from exactree.problem.fit.losses.kinds.loss import Loss
from exactree.problem.fit.losses.log import Log
from exactree.problem.fit.losses.poisson import Poisson
from exactree.problem.fit.losses.row_costs import RowCosts
from exactree.problem.fit.losses.squared_error import SquaredError
from exactree.problem.fit.losses.survival import Survival

# The first that suits the task is the default.
LOSSES: tuple[type[Loss], ...] = (
    Errors,
    SquaredError,
    Brier,
    Log,
    F1,
    RowCosts,
    Poisson,
    Gamma,
    Survival,
)
