"""Rules that a fitted tree must obey. Each is one file, and one entry below."""

from exactree.problem.fit.restrictions.arm_rows import ArmRows
from exactree.problem.fit.restrictions.fairness import Fairness
from exactree.problem.fit.restrictions.max_columns import MaxColumns
from exactree.problem.fit.restrictions.monotone import Monotone
from exactree.problem.fit.restrictions.rate_limits import RateLimits
from exactree.problem.fit.restrictions.restriction import Restriction
from exactree.problem.fit.restrictions.shape import Checklist, ListShape
from exactree.problem.fit.restrictions.size import Size
from exactree.problem.fit.restrictions.subsets import Subsets
from exactree.problem.fit.restrictions.thresholds import Thresholds
from exactree.problem.fit.restrictions.top import Top

RESTRICTIONS: tuple[type[Restriction], ...] = (
    Size,
    Thresholds,
    Subsets,
    Monotone,
    MaxColumns,
    Fairness,
    RateLimits,
    ListShape,
    Checklist,
    ArmRows,
    Top,
)
