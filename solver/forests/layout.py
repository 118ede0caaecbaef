"""A query as the arrays that the kernels read. Import it only once they are loaded."""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactree.problem.boxes import Box, lowest_atom
from exactree.problem.forests.query import Atoms, Query, run_length
from exactree.solver.kernels.forests import boxes
from exactree.solver.runtime.run import Run


def axes_of(runs: NDArray[np.int64], atoms: NDArray[np.int64]) -> NDArray[np.int64]:
    """Give `Leaves.axes`, from each axis's count of ordered atoms and of all atoms."""
    loose = atoms - runs
    return np.column_stack((runs, loose, _starts(atoms)[:-1], 2 * len(runs) + _starts(loose)[:-1]))


def leaves_of(query: Query, run: Run) -> boxes.Leaves:
    runs = np.array([run_length(axis) for axis in query.grid], np.int64)
    atoms = np.array([axis.atoms for axis in query.grid], np.int64)
    loose = atoms - runs
    terms = [term for goal in query.goals for term in goal.terms]
    sizes = np.array([len(term.boxes) for term in terms], np.int64)
    first_word = _starts((sizes + 63) // 64)
    words = int(first_word[-1])
    if 16 * words * int(atoms.sum()) > run.memory_bytes:
        raise MemoryError
    term_of = np.repeat(np.arange(len(terms)), sizes)
    given = np.concatenate([np.zeros(0, np.int64), *(term.weights for term in terms)])
    order = np.lexsort((-given, term_of))
    bits = 64 * first_word[term_of] + np.arange(len(given)) - _starts(sizes)[term_of]
    listed = [box for term in terms for box in term.boxes]
    listed = [listed[at] for at in order.tolist()]
    weights, lengths = np.zeros((2, 64 * words), np.int64)
    weights[bits], lengths[bits] = given[order], list(map(len, listed))
    is_leaf = np.zeros(64 * words, np.bool_)
    is_leaf[bits] = True
    run.poll()
    conditions, accepts = _conditions(listed, runs.tolist(), loose.tolist())
    run.poll()
    leaves = boxes.Leaves(
        axes=axes_of(runs, atoms),
        conditions=conditions,
        accepts=accepts,
        first_condition=_starts(lengths),
        first_word=first_word,
        first_term=_starts([len(goal.terms) for goal in query.goals]),
        weights=weights,
        needs=np.array([goal.need for goal in query.goals], np.int64),
        below=np.zeros((atoms.sum(), words), np.uint64),
        above=np.zeros((atoms.sum(), words), np.uint64),
        everything=np.packbits(is_leaf, bitorder="little").view(np.uint64),
    )
    boxes.fill_tables(leaves)
    return leaves


class Pending:
    """The boxes that are left to search."""

    def __init__(self, leaves: boxes.Leaves, anchor: Atoms) -> None:
        self._leaves = leaves
        self._axes = leaves.axes.tolist()
        self.stack = boxes.Stack.of(leaves, np.array(anchor, np.int64))

    def make_room(self) -> None:
        if self.stack.top + 2 > len(self.stack.boxes):
            self.stack.boxes = np.concatenate([self.stack.boxes] * 2)
            self.stack.lives = np.concatenate([self.stack.lives] * 2)

    def push(self, within: Sequence[int]) -> None:
        """Each axis's atoms must be convex in its run."""
        self.make_room()
        ends, flags = list[int](), list[int]()
        for atoms, (run, loose, _, _) in zip(within, self._axes, strict=True):
            ends += _ends(atoms, run) if atoms & (1 << run) - 1 else (0, -1)
            flags += _flags(atoms, run, loose)
        self.stack.boxes[self.stack.top] = ends + flags
        boxes.push(self._leaves, self.stack)

    def cut_off(self, cell: Box) -> None:
        """Replace the top box by its parts outside a cell that it meets."""
        self.stack.top -= 1
        box, within = self.stack.boxes[self.stack.top].tolist(), []
        for axis, (run, loose, _, flags) in enumerate(self._axes):
            in_run = (1 << box[2 * axis + 1] + 1) - (1 << box[2 * axis])
            within.append(in_run + sum(box[flags + at] << run + at for at in range(loose)))
        for axis, atoms in cell.items():
            outside, within[axis] = within[axis] & ~atoms, within[axis] & atoms
            lower = outside & (1 << lowest_atom(within[axis])) - 1
            for part in filter(None, (lower, outside ^ lower)):
                self.push([*within[:axis], part, *within[axis + 1 :]])


def _conditions(
    listed: list[Box], runs: list[int], loose: list[int]
) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    every = list(chain.from_iterable(map(dict.items, listed)))
    numbers = dict(zip(dict.fromkeys(every), count()))
    rows, accepts = [], list[int]()
    for axis, atoms in numbers:
        rows.append((axis, *_ends(atoms, runs[axis]), len(accepts)))
        if loose[axis]:
            accepts += _flags(atoms, runs[axis], loose[axis])
    distinct = np.array(rows, np.int32).reshape(len(rows), 4)
    kinds = np.fromiter(map(numbers.__getitem__, every), np.intp, len(every))
    return distinct[kinds], np.array(accepts, np.uint8)


def _ends(atoms: int, run: int) -> tuple[int, int]:
    in_run = atoms & (1 << run) - 1
    return (lowest_atom(in_run), in_run.bit_length() - 1) if in_run else (run, -1)


def _flags(atoms: int, run: int, loose: int) -> list[int]:
    return [atoms >> atom & 1 for atom in range(run, run + loose)]


def _starts(sizes: Any) -> NDArray[np.int64]:
    return np.concatenate(([0], np.cumsum(sizes))).astype(np.int64)
