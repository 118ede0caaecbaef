"""Rules that a fitted tree must obey. Each is one file, and one entry below."""

from exactree.problem.fit.restrictions.fairness import Fairness
from exactree.problem.fit.restrictions.leaf_size import LeafSize
from exactree.problem.fit.restrictions.max_columns import MaxColumns
from exactree.problem.fit.restrictions.max_depth import MaxDepth
from exactree.problem.fit.restrictions.max_leaves import MaxLeaves
from exactree.problem.fit.restrictions.monotone import Monotone
from exactree.problem.fit.restrictions.restriction import Restriction
from exactree.problem.fit.restrictions.subsets import Subsets
from exactree.problem.fit.restrictions.thresholds import Thresholds
from exactree.problem.fit.restrictions.top import Top

RESTRICTIONS: tuple[type[Restriction], ...] = (
    MaxDepth,
    MaxLeaves,
    LeafSize,
    Thresholds,
    Subsets,
    Monotone,
    MaxColumns,
    Fairness,
    Top,
)
