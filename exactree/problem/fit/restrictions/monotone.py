"""The output never falls, or never rises, as a column grows and all else stays equal."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, permutations
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from exactree.check.answers.fitted import RawRows
from exactree.check.answers.monotone import is_monotone
from exactree.model.errors import InputError, quote
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.fit.restrictions.restriction import Restriction, TreeFormula, recording
from exactree.problem.fit.training import Training
from exactree.problem.options import Settings

# Outputs that differ by less than this share of the largest are equal but for rounding.
TIE = 1e-14


@dataclass(frozen=True, eq=False)
class Monotone(Restriction):
    """The output is a label's position, a number, or the share of the label numbered `share_of`.

    A number or a share comes from a leaf's own rows, so each such leaf must have weight.
    """

    directions: Mapping[str, str]
    share_of: int | None
    name = "monotone"
    decomposes = False
    needs_idle_tests = True  # a leaf with no rows may keep two others apart

    class Options(Settings):
        monotone: dict[str, Literal["increasing", "decreasing"]] | None = Field(
            None, description="For some columns, the only way the output may move as they grow."
        )

    @classmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        for name in options.monotone or ():
            if training.feature(name, cls.name).type == "categorical":
                cause = f"the column {quote(name)} is categorical, and has no order"
                raise InputError(
                    f"{cause}; give it a numeric type, or code it as numbers", cls.name
                )
        share_of = training.positive if options.loss in ("brier", "log") else None
        return cls(options.monotone, share_of) if options.monotone else None

    def holds_for(self, tree: Tree, rows: RawRows) -> bool:
        if tree.task == "regression" or self.share_of is not None:
            weighed = np.count_nonzero(np.bincount(rows.reached(tree), rows.weights))
            if weighed < tree.leaves:
                return False
        return is_monotone(tree, self.directions, self.share_of)

    def state(self, tree: TreeFormula) -> None:
        """Two leaves must be in order if they share an atom on every other axis."""
        formula, template = tree.formula, tree.template
        grid, inside = template.family.grid, template.boxes()
        for a, b in permutations(template.slots[1:], 2):
            pair = (*min(a, b), *max(a, b))
            overlaps = [formula.variable("overlap", *pair, at) for at in range(len(grid))]
            for at, overlap in enumerate(overlaps) if a < b else ():
                for in_a, in_b in zip(inside[a][at], inside[b][at], strict=True):
                    formula.clause(-in_a, -in_b, overlap)
            for at, axis in enumerate(grid):
                if (direction := self.directions.get(axis.feature.name)) is None:
                    continue
                before = formula.variable("before", *a, *b, at)
                for low, high in combinations(range(axis.size), 2):
                    formula.clause(-inside[a][at][low], -inside[b][at][high], before)
                apart = [-overlap for other, overlap in enumerate(overlaps) if other != at]
                first, second = (a, b) if direction == "increasing" else (b, a)
                for less, more in combinations(range(template.family.labels), 2):
                    wrong = -template.says[first][more], -template.says[second][less]
                    formula.clause(-before, *apart, *wrong)

    def finished(self, tree: Tree) -> Tree:
        rules: dict[str, Any] = {"monotone": dict(self.directions)}
        if self.share_of is not None:
            rules["share_of"] = tree.classes[self.share_of]
        return recording(self._with_exact_ties(tree), **rules)

    def _with_exact_ties(self, tree: Tree) -> Tree:
        """Rounding must not turn a tie between two leaves into a step the wrong way."""
        leaves: dict[int, Any] = {at: n for at, n in enumerate(tree.nodes) if isinstance(n, Leaf)}
        if tree.task == "regression":
            outputs = {at: leaf.label for at, leaf in leaves.items()}
        elif self.share_of is not None:
            outputs = {at: n.scores[self.share_of] for at, n in leaves.items() if n.scores}
        else:
            return tree
        nodes, largest = list(tree.nodes), max(map(abs, outputs.values()), default=0)
        for lower, at in pairwise(sorted(outputs, key=outputs.__getitem__)):
            if outputs[at] - outputs[lower] <= TIE * largest:
                outputs[at] = outputs[lower]
                if (scores := leaves[at].scores) is None:
                    nodes[at] = leaves[at]._replace(label=outputs[at])
                else:
                    tied = (outputs[at] if k == self.share_of else s for k, s in enumerate(scores))
                    nodes[at] = leaves[at]._replace(scores=tuple(tied))
        return replace(tree, nodes=tuple(nodes))
