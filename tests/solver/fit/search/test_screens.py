"""The screen on more tests than one vector holds, beside a brancher that screens nothing."""

import numpy as np
import pytest

from exactree import fit
from tests.fit_tables import using

LOSSES = {
    "squared_error": {"task": "regression"},
    "poisson": {"task": "regression"},
    "log": {},
    "errors": {"class_weight": {"0": 0.3, "1": 2**0.5}},
}


@pytest.mark.parametrize("least", [1, 7])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("values", [2, 9])
def test_it_finds_the_optimum_of_the_sweeps(values, loss, least):
    random = np.random.default_rng(values + least)
    X = random.integers(0, values, (150, 70 // (values - 1) + 1))
    y = (X[:, -1] + X[:, 1] * X[:, -2] + random.integers(0, 2, len(X))) % 3
    options = {"loss": loss, "penalty": 0.002, "max_depth": 3, "min_samples_leaf": least}
    options |= {"sample_weight": random.random(len(X)) + 0.1, **LOSSES[loss]}
    screened = fit(X, y, **options)
    with using("intervals"):
        swept = fit(X, y, **options)
    assert (screened.status, screened.objective) == ("optimal", pytest.approx(swept.objective))
