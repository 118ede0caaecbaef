"""The game of minimising: items are labelled boxes, and a leaf may hold only one label."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from exactree.check.certificates.claims import INFINITE, Cost
from exactree.check.certificates.trees.boxes import Boxes
from exactree.check.certificates.trees.tests import members
from exactree.check.certificates.version_one.game import Game, State
from exactree.polling import polled


class MinimizeGame(Game):
    """A minimisation as the first format's rules see it.

    A *face* is two boxes with different labels that touch across one threshold.
    """

    def __init__(
        self, boxes: Boxes, objective: str, depth: int | None, poll: Callable[[], None]
    ) -> None:
        super().__init__(poll)
        self.counts_leaves, self.is_plain = objective == "leaves", boxes.is_plain
        self.boxes, self.tests, outputs = boxes.masks, boxes.tests, boxes.labels.tolist()
        of_output = dict.fromkeys(outputs, 0)
        for item, output in enumerate(polled(outputs)):
            of_output[output] |= 1 << item
        self.alike = [of_output[output] for output in outputs]
        self._faces = [
            list(self._faces_of(item)) for item in range(len(self.boxes) * self.is_plain)
        ]
        self._describe = cache(self._find_faces)
        self.root = State(self.trimmed((1 << len(outputs)) - 1), depth, None)

    def as_leaf(self, items: int) -> Cost:
        return INFINITE if items and items & ~self.alike[next(members(items))] else 0

    def least_split(self, items: int) -> Cost:
        """Bound the cost of a tree that has a test. Only its own test cuts a face."""
        return max(self.essential(items).bit_count(), 1)

    def plain_bound(self, state: State) -> Cost:
        """Bound a state that has no step.

        A plain game's trees are binary, so a depth holds only so many nodes.
        """
        bound = super().plain_bound(state)
        is_limited = self.is_plain and state.depth is not None and bound != INFINITE
        return INFINITE if is_limited and int(bound).bit_length() > (state.depth or 0) else bound

    def essential(self, items: int) -> int:
        """In a plain game, the tests that have a face."""
        return self._describe(items)[1] if self.is_plain else 0

    def worth_trying(self, items: int) -> Sequence[int]:
        """Give the tests that a best tree may start with.

        A threshold with no face can slide to one that has, or off its feature, at no cost.
        """
        return list(members(self.essential(items))) if self.is_plain else range(len(self.tests))

    def trimmed(self, items: int) -> int:
        """Drop the boxes that have no face.

        A region has one label exactly if it has no face, so boxes without one do not matter.
        """
        return self._describe(items)[0] if self.is_plain else items

    def _find_faces(self, items: int) -> tuple[int, int]:
        touched = tests = 0
        for item in members(items):
            for test, across in self._faces[item]:
                if across & items:
                    touched, tests = touched | across & items | 1 << item, tests | test
        return touched, tests

    def _faces_of(self, item: int) -> Iterator[tuple[int, int]]:
        """The tests at the box's upper ends, each with the boxes that it faces there."""
        self.poll()
        # `near` meets the box on every side of a test, and `nearly` on all but one high side.
        near, nearly = self.alike[item] ^ (1 << len(self.alike)) - 1, 0
        for _, _, (low, high) in self.tests:
            if not low >> item & 1:
                near, nearly = near & high, nearly & high
            elif not high >> item & 1:
                near, nearly = near & low, nearly & low | near & ~low
        for number, (_, _, (low, high)) in enumerate(self.tests):
            if not high >> item & 1 and nearly & ~low:
                yield 1 << number, nearly & ~low
