"""Sets of points of which no two can share a leaf, in a plain game."""

from functools import cache

from exactree.check.certificates.claims import Rejected
from exactree.check.certificates.trees.tests import members
from exactree.check.certificates.version_one.boxes import MinimizeGame


class Points:
    """Each point is a list: its box, and then its atom on each feature."""

    def __init__(self, game: MinimizeGame, points: list[list[int]]) -> None:
        self._game = game
        self._boxes = [box for box, *_ in points]
        for number, (box, *atoms) in enumerate(points):
            pairs = zip(game.boxes[box], atoms, strict=True)
            if box < 0 or not all(held >> atom & 1 for held, atom in pairs):
                raise Rejected(f"points[{number}] is not in its box")
        self._goes_high = [
            sum(
                (test.atoms[1] >> point[1 + test.feature] & 1) << n
                for n, test in enumerate(game.tests)
            )
            for point in points
        ]
        self._of_label = {
            alike: sum(1 << n for n, box in enumerate(self._boxes) if alike >> box & 1)
            for alike in set(game.alike)
        }
        self._high_points = [
            sum(1 << n for n, high in enumerate(self._goes_high) if high >> test & 1)
            for test in range(len(game.tests))
        ]
        self._parted_by_box = cache(self._find_parting_boxes)

    def needs_own_leaf(self, items: int, point: int, others: int) -> bool:
        """Whether the point is in the state, and can share a leaf with none of the others.

        Some optimal tree has only essential tests. Two points that share one of its leaves go
        the same way at each test above it, so the leaf holds every box that stays with them
        through all such tests. None of those boxes may have another label.
        """
        box = self._boxes[point]
        others &= self._of_label[self._game.alike[box]]
        for opponent, parted in self._parted_by_box(point) if others else ():
            if items & opponent and not (others := others & ~parted):
                break
        essential = self._game.essential(items)
        spoilt = (items & self._opponents(point, other, essential) for other in members(others))
        return bool(items >> box & 1) and all(spoilt)

    def _opponents(self, point: int, other: int, tests: int) -> int:
        """The boxes with another label that stay with two points through those tests."""
        high, boxes = self._goes_high[point], ~self._game.alike[self._boxes[point]]
        for test in members(tests & ~(high ^ self._goes_high[other])):
            boxes &= self._game.tests[test].sides[high >> test & 1]
        return boxes

    def _find_parting_boxes(self, point: int) -> list[tuple[int, int]]:
        """A short cut, worked out once with every test: boxes, each with the points whose leaf
        with this point it would spoil. Those that spoil the most come first."""
        self._game.poll()
        tests, alike = self._game.tests, self._game.alike[self._boxes[point]]
        high = self._goes_high[point]
        spoils = dict.fromkeys(
            members((1 << len(self._game.alike)) - 1 & ~alike), self._of_label[alike]
        )
        for number, test in enumerate(tests):
            side = high >> number & 1
            elsewhere = ~self._high_points[number] if side else self._high_points[number]
            for box in members(~(alike | test.sides[side]) & (1 << len(self._game.alike)) - 1):
                spoils[box] &= elsewhere
        found = [(1 << box, points) for box, points in spoils.items() if points]
        return sorted(found, key=lambda entry: -entry[1].bit_count())
