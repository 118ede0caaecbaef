"""A part of a search as plain data, which can be saved, sent and solved alone."""

from typing import NamedTuple

from exactree.problem.fit.rows import RowNumbers


class Limits(NamedTuple):
    """On the tree for one node. `min_rows` is for each leaf, and is 0 when a leaf may be empty.

    In a tree that `is_list`, every test has a leaf as a child.
    """

    depth: int | None = None
    leaves: int | None = None
    min_rows: int = 0
    is_list: bool = False


class Subproblem(NamedTuple):
    """Find the best tree for these merged rows if it costs less than `budget`, or prove that none
    does. None costs less than `lower`. Costs leave out what every tree loses on the rows."""

    rows: RowNumbers
    limits: Limits
    budget: int
    lower: int = 0
