"""The exact VC dimension of the trees of one shape over boolean features."""

from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from exactree.model.errors import InternalError
from exactree.problem.boxes import atoms_in
from exactree.problem.options import Options
from exactree.problem.results import Timed
from exactree.solver import kernels
from exactree.solver.runtime.race import within_limits
from exactree.solver.runtime.run import Cancel, Run
from exactree.theory.shapes import Shape, nodes_in, parse_shape

_MOST_SEARCHED_FEATURES = 6  # a truth table is one word
_MOST_CHECKED_POINTS = 22


class VCOptions(Options):
    features: int = Field(ge=0, le=64, description="How many boolean features there are.")


class VCResult(Timed):
    vc_dimension: int | None = Field(description="Null unless the two bounds meet.")
    lower_bound: int
    upper_bound: int
    shattered: list[str] = Field(description="`lower_bound` points, each with feature 0 first.")

    def __str__(self) -> str:
        value = self.vc_dimension or f"from {self.lower_bound} to {self.upper_bound}"
        return f"VC dimension {value}{self._stop_note()}\nshattered: {' '.join(self.shattered)}"


@VCOptions.documents
def vc(shape: str, *, features: int, cancel: Cancel | None = None, **options: Any) -> VCResult:
    """The most points that trees of this shape can label in every way, with such a set.

    A node's first child is its true branch. Any node may test any feature, also one that is
    tested above it, and the leaves' labels are free.
    """
    settings = VCOptions.of(features=features, **options)
    parsed = parse_shape(shape, 2)
    with Run(settings, cancel) as run:
        bounds = _Bounds(run)
        within_limits(lambda: bounds.search(parsed, settings.features), run)
        points = bounds.shattered(parsed, settings.features)
        upper = bounds.upper(parsed, settings.features)
        if len(points) <= _MOST_CHECKED_POINTS and not is_shattered(
            points, parsed, settings.features
        ):
            raise InternalError("the checker found a labelling that the shape cannot give")
        return VCResult(
            vc_dimension=upper if upper == len(points) else None,
            lower_bound=len(points),
            upper_bound=upper,
            shattered=["".join(str(p >> at & 1) for at in range(features)) for p in sorted(points)],
            seconds=run.seconds,
            stopped_by=None if upper == len(points) else run.stopped_by or "memory",
        )


def is_shattered(points: tuple[int, ...], shape: Shape, features: int) -> bool:
    """Lists the labellings that the shape gives the points, apart from how the search does."""
    tests = {sum((p >> at & 1) << n for n, p in enumerate(points)) for at in range(features)}

    @cache
    def labellings(shape: Shape, among: int) -> NDArray[np.int64]:
        found = np.array(sorted({0, among}))
        for test in tests if shape else ():
            if len(found) == 1 << among.bit_count():
                break
            first, second = labellings(shape[0], among & test), labellings(shape[1], among & ~test)
            found = np.union1d(found, first[:, None] | second)
        return found

    return len(labellings(shape, (1 << len(points)) - 1)) == 1 << len(points)


class _Bounds:
    """What is known for each shape and number of features. A point is a bit mask of features."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._searched: dict[tuple[Shape, int], NDArray[np.uint64]] = {}
        self._upper: dict[tuple[Shape, int], int] = {}
        self._functions = cache(self._list_functions)
        self._visited: set[tuple[Shape, int]] = set()

    def shattered(self, shape: Shape, features: int) -> tuple[int, ...]:
        """The best search result, or the children's sets on the two sides of one more feature."""
        if not shape or not features:
            return (0,)
        high, low = (self.shattered(child, features - 1) for child in shape)
        sets = [(*low, *(point | 1 << features - 1 for point in high))]
        for fewer in range(min(features, _MOST_SEARCHED_FEATURES) + 1):
            if (found := self._searched.get((shape, fewer))) is not None:
                sets.append(tuple(atoms_in(int(found[0]))))
        return max(sets, key=len)

    def upper(self, shape: Shape, features: int) -> int:
        """Shattering n points takes 2^n functions, and n points."""
        nodes = nodes_in(shape)
        trees = features**nodes << nodes + 1
        counted = min(2**features, max(trees, 2).bit_length() - 1)
        return min(counted, self._upper.get((shape, features), counted))

    def search(self, shape: Shape, features: int) -> bool:
        """Smaller problems go first: their sets start the larger, and stand at a limit."""
        if not shape or not features or (shape, features) in self._visited:
            return True
        self._visited.add((shape, features))
        for child in shape:
            self.search(child, features - 1)
        for fewer in range(min(features, 4), min(features, _MOST_SEARCHED_FEATURES) + 1):
            self._run.poll()
            known = self.shattered(shape, fewer)
            if len(known) < self.upper(shape, fewer):
                try:
                    self._search_cube(shape, fewer, known)
                except MemoryError:
                    break
        return True

    def _search_cube(self, shape: Shape, features: int, known: tuple[int, ...]) -> None:
        kernels.load("shatter", self._run)
        from exactree.solver.kernels.shatter.search import largest_shattered

        functions = self._functions(shape, features).copy()
        most = self._upper[shape, features] = len(functions).bit_length() - 1
        best = self._searched[shape, features] = np.array([sum(1 << p for p in known)], np.uint64)
        if largest_shattered(
            functions, _symmetries(features, _is_perfect(shape)), most, best, self._run.signals
        ):
            self._upper[shape, features] = int(best[0]).bit_count()
        self._run.poll()

    def _list_functions(self, shape: Shape, features: int) -> NDArray[np.uint64]:
        """Every truth table."""
        cube = (1 << 2**features) - 1
        found = np.array([0, cube], np.uint64)
        for at in range(features if shape else 0):
            self._run.poll()
            true = sum(1 << point for point in range(2**features) if point >> at & 1)
            high, low = (
                _distinct(self._functions(child, features) & np.uint64(half))
                for child, half in zip(shape, (true, cube ^ true), strict=True)
            )
            if 4 * 8 * (len(found) + len(high) * len(low)) > self._run.memory_bytes:
                raise MemoryError
            found = _distinct(np.append(found, high[:, None] | low))
        return found


def _distinct(tables: NDArray[np.uint64]) -> NDArray[np.uint64]:
    tables.sort()
    return tables[np.append(True, tables[1:] != tables[:-1])]


def _is_perfect(shape: Shape) -> bool:
    return not shape or (shape[0] == shape[1] and _is_perfect(shape[0]))


@cache
def _symmetries(features: int, may_negate: bool) -> NDArray[np.uint8]:
    """[point, symmetry]: every renaming of the features. Negating one swaps the children of the
    nodes that test it, which only a perfect tree is sure to survive."""
    points = np.arange(2**features)
    bits = points[:, None] >> np.arange(features) & 1
    renamed = bits @ (1 << np.array(list(permutations(range(features))))).T
    negations = points if may_negate else points[:1]
    return (renamed[:, :, None] ^ negations).reshape(len(points), -1).astype(np.uint8)
