"""The first term of the objective. Each loss is one file, and one entry below."""

from exactree.problem.fit.losses.errors import Errors
from exactree.problem.fit.losses.loss import Loss
from exactree.problem.fit.losses.squared_error import SquaredError

# The first that suits the task is the default.
LOSSES: tuple[type[Loss], ...] = (Errors, SquaredError)
