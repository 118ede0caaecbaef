"""The Gamma deviance over that of a single leaf, for amounts whose spread grows with their size."""

import numpy as np

from exactree.problem.fit.losses.kinds.rounding import Reals
from exactree.problem.fit.losses.poisson import Poisson
from exactree.problem.fit.training import Training


class Gamma(Poisson):
    """Half a leaf's deviance is W log(S / W) less a constant, for its weight W and its sum S.

    That is the Poisson loss of the weights, with the targets as exposures.
    """

    name = "gamma"
    title = "relative Gamma deviance"
    Options = None
    output_sign = -1
    predicts_the_target = True

    @classmethod
    def observed(cls, training: Training) -> tuple[Reals, Reals]:
        training.require(training.target > 0, "the loss gamma needs a number above 0", "target")
        return training.target, np.ones(training.data.height)

    @classmethod
    def amounts_and_exposures(cls, training: Training) -> tuple[Reals, Reals]:
        return cls.observed(training)[1], training.learnt
