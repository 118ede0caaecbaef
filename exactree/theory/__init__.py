"""How large a tree should be: hard instances, influence, VC dimension and leaf guarantees."""

from exactree.theory.estimates import vc_estimate
from exactree.theory.growing.induction import top_down, top_down_monotone
from exactree.theory.growing.influences import influence
from exactree.theory.growing.low_rank import fit_low_rank
from exactree.theory.guarantees import leaf_guarantees, sample_size
from exactree.theory.hardness import hard_instance, independent_set
from exactree.theory.pruning import prune
from exactree.theory.selection import fit_srm
from exactree.theory.shattering import vc

__all__ = [
    "fit_low_rank",
    "fit_srm",
    "hard_instance",
    "independent_set",
    "influence",
    "leaf_guarantees",
    "prune",
    "sample_size",
    "top_down",
    "top_down_monotone",
    "vc",
    "vc_estimate",
]
