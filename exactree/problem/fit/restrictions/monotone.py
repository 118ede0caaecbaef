"""The output never falls, or never rises, as a column grows and all else stays equal."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, permutations
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from exactree.model.columns.codes import spelled_position
from exactree.model.errors import InputError, quote
from exactree.model.nodes import Leaf
from exactree.model.tree import Tree
from exactree.problem.fit.losses.kinds.shares import Shares
from exactree.problem.fit.restrictions.restriction import (
    Draft,
    Outline,
    TreeFormula,
    TreeRule,
    recording,
)
from exactree.problem.fit.rows import MergedRows
from exactree.problem.fit.training import Training
from exactree.problem.grid import Grid
from exactree.problem.options import Settings
from exactree.problem.plan import Plan

Direction = Literal["increasing", "decreasing"]
_SIGNS = {"increasing": 1, "decreasing": -1}
# Outputs that differ by less than this share of the largest are equal but for rounding.
_TIE = 1e-14
# For each axis that a leaf's path tests, which of its atoms reach the leaf.
_Box = dict[int, NDArray[np.bool_]]


@dataclass(frozen=True, eq=False)
class Monotone(TreeRule):
    """`signs[column]` is 1 if the output never falls as the column grows, or else -1.

    The output is `outputs[label]`, a number, or the share of the label numbered `share_of`. A
    number or a share comes from a leaf's own rows, so each such leaf must have weight.
    `recorded` is what the tree file says of the rule.
    """

    signs: Mapping[str, int]
    outputs: NDArray[np.float64]
    share_of: int | None
    recorded: Mapping[str, Any]
    name = "monotone"
    needs_idle_tests = True  # a leaf with no rows may keep two others apart

    class Options(Settings):
        monotone: dict[str, Direction | dict[str, Direction]] | None = Field(
            None,
            description="For some columns, the only way that the chance of a label may move as "
            'they grow: {"income": {"bad": "decreasing"}}. For a number, {"age": "increasing"}.',
        )

        @field_validator("monotone", mode="before")
        @classmethod
        def _directed_labels_as_text(cls, given: Any) -> Any:
            """JSON keys are text, so every way in names a label by its spelling."""
            if not isinstance(given, Mapping):
                return given
            return {
                name: {str(k): v for k, v in way.items()} if isinstance(way, Mapping) else way
                for name, way in given.items()
            }

    @classmethod
    def of(cls, options: Any, training: Training) -> Self | None:
        if not options.monotone:
            return None
        for name in options.monotone:
            if training.feature(name, cls.name).type == "categorical":
                cause = f"the column {quote(name)} is categorical, and has no order"
                advice = "give it a numeric type, or code it as numbers"
                raise InputError(f"{cause}; {advice}", cls.name)
        by_share, recorded = issubclass(options.loss_kind, Shares), {cls.name: options.monotone}
        asked = list(_asked(options, training, by_share))
        if (labels := training.labels) is None:
            return cls({name: sign for name, _, sign in asked}, np.zeros(0), None, recorded)
        first = asked[0][1]
        signs: dict[str, int] = {}
        for name, outputs, sign in asked:
            # Of two labels, one's chance falls just as the other's rises.
            is_reversed = len(labels) == 2 and not np.array_equal(outputs, first)
            if not (is_reversed or np.array_equal(outputs, first)):
                raise InputError("every column must be about the same label", cls.name)
            if signs.setdefault(name, sign := -sign if is_reversed else sign) != sign:
                raise InputError(f"it gives {quote(name)} both directions", cls.name)
        if by_share:
            recorded["share_of"] = labels[_plain_label(options, training)]
        elif training.order is not None:
            recorded["order"] = [labels[at] for at in training.order]
        return cls(signs, first, int(first.argmax()) if by_share else None, recorded)

    def outlined(self, outline: Outline, rows: MergedRows) -> Outline:
        directions = np.array(
            [self.signs.get(axis.feature.name, 0) for axis in rows.grid], np.int64
        )
        outputs = self.outputs if len(self.outputs) else outline.outputs
        return outline._replace(directions=directions, outputs=outputs)

    def allows(self, draft: Draft) -> bool:
        """Two leaves must be in order if their boxes share an atom on every other axis."""
        grid, boxes = draft.grid, dict(_boxes(draft.plan, draft.grid))
        if (outputs := self._outputs_of(draft)) is None:
            return False
        for a, b in permutations(boxes, 2):
            if outputs[a] <= outputs[b]:
                continue
            apart = [
                at for at in boxes[a].keys() & boxes[b] if not any(boxes[a][at] & boxes[b][at])
            ]
            if len(apart) == 1 and (sign := self.signs.get(grid[apart[0]].feature.name)):
                size = grid[apart[0]].size  # missing values are exempt
                higher, lower = (np.flatnonzero(boxes[each][apart[0]][:size]) for each in (a, b))
                if len(higher) and len(lower) and sign * (higher[0] - lower[0]) < 0:
                    return False
        return True

    def _outputs_of(self, draft: Draft) -> Mapping[int, float] | None:
        """Give each leaf's output by its position, or None if one has no weight to take it from."""
        if self.share_of is None and len(self.outputs):
            return {at: self.outputs[s] for at, s in enumerate(draft.plan) if isinstance(s, int)}
        if not draft.has_weight_in_every_leaf():
            return None
        return self._real_outputs(draft.tree())

    def _real_outputs(self, tree: Tree) -> dict[int, float]:
        leaves: dict[int, Any] = {at: n for at, n in enumerate(tree.nodes) if isinstance(n, Leaf)}
        if tree.task == "regression":
            return {at: leaf.label for at, leaf in leaves.items()}
        shares = tree.shares()[:, self.share_of or 0].tolist()
        return {at: shares[at] for at in leaves}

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
                if (sign := self.signs.get(axis.feature.name)) is None:
                    continue
                before = formula.variable("before", *a, *b, at)
                for low, high in combinations(range(axis.size), 2):
                    formula.clause(-inside[a][at][low], -inside[b][at][high], before)
                apart = [-overlap for other, overlap in enumerate(overlaps) if other != at]
                first, second = (a, b) if sign > 0 else (b, a)
                for less, more in permutations(range(template.family.labels), 2):
                    if self.outputs[less] < self.outputs[more]:
                        wrong = -template.says[first][more], -template.says[second][less]
                        formula.clause(-before, *apart, *wrong)

    def finished(self, tree: Tree) -> Tree:
        if tree.task == "regression" or self.share_of is not None:
            tree = self._with_exact_ties(tree)
        return recording(tree, **self.recorded)

    def _with_exact_ties(self, tree: Tree) -> Tree:
        """Rounding must not turn a tie between two leaves into a step the wrong way."""
        nodes: list[Any] = list(tree.nodes)
        outputs = self._real_outputs(tree)
        largest = max(map(abs, outputs.values()))
        for lower, at in pairwise(sorted(outputs, key=outputs.__getitem__)):
            if outputs[at] - outputs[lower] > _TIE * largest:
                continue
            outputs[at], scores = outputs[lower], nodes[at].scores
            if tree.task == "regression":
                nodes[at] = nodes[at]._replace(label=outputs[at])
            elif scores is not None and len(scores) == 2:
                nodes[at] = nodes[at]._replace(scores=nodes[lower].scores)
            elif scores is not None:
                tied = (outputs[at] if k == self.share_of else s for k, s in enumerate(scores))
                nodes[at] = nodes[at]._replace(scores=tuple(tied))
        return replace(tree, nodes=tuple(nodes))


def _plain_label(options: Any, training: Training) -> int:
    """Give the label whose share a plain direction is about."""
    if options.positive is None and training.order is not None:
        return training.order[-1]
    return training.positive


def _asked(options: Any, training: Training, by_share: bool) -> Iterator[tuple[str, Any, int]]:
    """Give each column with what the labels stand for in its output, and with its sign."""
    labels = training.labels or ()
    for name, way in options.monotone.items():
        if isinstance(way, dict) and not (labels and way):
            cause = "name a label and its direction" if labels else "a regression has no labels"
            raise InputError(cause, f"monotone.{name}")
        if isinstance(way, dict):
            for label, direction in way.items():
                at = spelled_position(labels, label, f"monotone.{name}")
                yield name, np.eye(len(labels))[at], _SIGNS[direction]
        elif not labels:
            yield name, None, _SIGNS[way]
        elif by_share:
            yield name, np.eye(len(labels))[_plain_label(options, training)], _SIGNS[way]
        else:
            order = training.order or range(len(labels))
            if options.positive is not None and training.positive != order[-1]:
                meant = json.dumps({name: {str(labels[training.positive]): way}})
                cause = f"under this loss, {quote(way)} alone is about {quote(labels[order[-1]])}"
                raise InputError(f"{cause}, which is not `positive`; write {meant}", "monotone")
            yield name, np.argsort(order).astype(np.float64), _SIGNS[way]


def _boxes(plan: Plan, grid: Grid) -> Iterator[tuple[int, _Box]]:
    """Give the position and the box of each leaf that some point reaches."""
    pending: list[_Box] = [{}]
    for at, step in enumerate(plan):
        box = pending.pop()
        if isinstance(step, int):
            if all(map(any, box.values())):
                yield at, box
            continue
        axis = grid[step.axis]
        sides, inside = step.children_of(axis, np.arange(axis.atoms)), box.get(step.axis, True)
        pending += [box | {step.axis: inside & (sides == c)} for c in reversed(range(step.arity))]
