"""Rules that a fitted tree must obey. Each is one file, and one entry below."""

from exactree.problem.fit.restrictions.leaf_size import LeafSize
from exactree.problem.fit.restrictions.max_depth import MaxDepth
from exactree.problem.fit.restrictions.max_leaves import MaxLeaves
from exactree.problem.fit.restrictions.restriction import Restriction

RESTRICTIONS: tuple[type[Restriction], ...] = (MaxDepth, MaxLeaves, LeafSize)
