from itertools import combinations

import numpy as np
from numba import njit

from exactree.solver.kernels.certificates.index import key_of


def test_sets_that_differ_in_up_to_three_members_have_different_keys():
    """A collision would rest a step on one about other rows, which the verifier rejects."""
    sets = np.zeros((len(chosen := list(combinations(range(192), 3))) + 1, 3), np.uint64)
    for member in np.array(chosen, np.uint64).T:
        sets[np.arange(len(member)), member // 64] |= np.uint64(1) << member % 64
    keys = njit(lambda sets: np.array([key_of((2, 3, 0), each) for each in sets]))(sets)
    assert len(np.unique(keys)) == len(sets)
