"""Every tree up to some size, as variables and clauses."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from exactree.encodings.formula import FALSE, TRUE, Assignment, Formula, the_true_one
from exactree.encodings.questions import Question, kinds_of
from exactree.model.errors import InternalError
from exactree.problem.grid import Grid
from exactree.problem.options import Splits
from exactree.problem.plan import Plan, children_of

MOST_CLAUSES = 20_000_000


class Family(NamedTuple):
    """The trees that are allowed, whatever their size."""

    grid: Grid
    splits: Splits
    labels: int
    max_depth: int | None
    keeps_idle_tests: bool = False

    @property
    def arity(self) -> int:
        return max((kind.arity for kind in kinds_of(self.grid, self.splits)), default=2)

    def most_nodes(self, cap: int) -> int:
        """The size of the full tree, or `cap` if that is less."""
        nodes, arity = 0, self.arity
        for _ in range(cap if self.max_depth is None else self.max_depth):
            if (nodes := 1 + arity * nodes) >= cap:
                return cap
        return nodes


def most_examples(family: Family, nodes: int) -> int:
    """Each example takes about a clause for each slot and each axis or later node."""
    nodes = family.most_nodes(2 * nodes + 1) if family.max_depth is not None else nodes
    return MOST_CLAUSES // ((nodes + 1) * family.arity * (len(family.grid) + nodes + 1))


class Slot(NamedTuple):
    """A place for a child, which holds a node or a leaf."""

    node: int
    side: int


ROOT = Slot(-1, 0)


class Template:
    """Holds every tree of the family with at most `nodes` internal nodes, in exactly one way.

    Nodes are numbered breadth first, and choose their slots. If the full tree of the family's
    depth is not much larger, it is used instead: each node then has one possible slot.
    """

    def __init__(self, formula: Formula, family: Family, nodes: int) -> None:
        self.formula, self.family, self.arity = formula, family, family.arity
        full = family.most_nodes(2 * nodes + 2)
        self.is_full_tree = family.max_depth is not None and full <= 2 * nodes + 1
        self.nodes = range(full if self.is_full_tree else nodes)
        self.used = [formula.variable("used", node) for node in self.nodes]
        self.questions = [Question(formula, n, family.grid, family.splits) for n in self.nodes]
        self.slots = [ROOT, *(Slot(n, side) for n in self.nodes for side in range(self.arity))]
        self.exists = {slot: self._slot_exists(slot) for slot in self.slots}
        self.is_leaf = {slot: formula.variable("leaf", *slot) for slot in self.slots}
        self.says = {
            slot: [formula.variable("says", *slot, label) for label in range(family.labels)]
            for slot in self.slots
        }
        self.holds: dict[Slot, dict[int, int]] = {slot: {} for slot in self.slots}
        for node in self.nodes:
            for slot in self._slots_for(node):
                self.holds[slot][node] = formula.variable("holds", *slot, node)
        self._each_used_node_has_one_test_and_one_slot()
        self._each_slot_holds_a_node_or_a_label()
        if not family.keeps_idle_tests:
            self._no_test_has_two_equal_leaves()
            self._no_path_repeats_a_test_that_settles_its_axis()
        if not self.is_full_tree:
            self._nodes_are_numbered_breadth_first()
            self._no_node_is_too_deep()

    def extra_leaves(self) -> list[int]:
        """A tree has one leaf, and one more for each of these that is true."""
        return [self.exists[slot] for slot in self.slots if slot.side > 0]

    def route(
        self, name: int, low: Sequence[int], high: Sequence[int], exactly: bool = False
    ) -> Iterator[tuple[Slot, tuple[int, int]]]:
        """Send a simple box down the tree. For each slot, gives two literals that are both true
        if the box reaches it; for a point and `exactly`, only if."""
        formula = self.formula
        reaches = [TRUE] + [formula.variable("reaches", name, node) for node in self.nodes[1:]]
        yield ROOT, (TRUE, TRUE)
        for node, question in zip(self.nodes, self.questions, strict=True):
            sides = [formula.variable("takes", name, node, side) for side in range(self.arity)]
            if low == high and self.arity == 2:
                sides[1] = -sides[0]
            elif exactly:
                formula.at_most_one(sides)
            for side, takes in enumerate(sides):
                for kind, asks in zip(question.kinds, question.asks, strict=True):
                    meets = question.meets(kind, low[kind.axis], high[kind.axis], side)
                    formula.clause(-asks, -meets, takes)
                for child, holds in self.holds[Slot(node, side)].items():
                    formula.clause(-holds, -reaches[node], -takes, reaches[child])
                    if exactly:
                        formula.clause(-holds, -reaches[child], reaches[node])
                        formula.clause(-holds, -reaches[child], takes)
                yield Slot(node, side), (reaches[node], takes)

    def boxes(self) -> dict[Slot, list[list[int]]]:
        """For each slot, axis and atom, a literal that is true if no test above rules it out."""
        formula, grid = self.formula, self.family.grid

        def box(*name: str | int) -> list[list[int]]:
            atoms = (range(axis.atoms) for axis in grid)
            return [[formula.variable(*name, at, a) for a in own] for at, own in enumerate(atoms)]

        inside = {slot: box("inside", *slot) for slot in self.slots[1:]}
        inside[ROOT] = [[TRUE] * axis.atoms for axis in grid]
        at_node = [box("at", node) for node in self.nodes]
        for at, atom in ((at, a) for at, axis in enumerate(grid) for a in range(axis.atoms)):
            for slot in self.slots:
                here = inside[slot][at][atom]
                for node, holds in self.holds[slot].items():
                    formula.clause(-holds, -here, at_node[node][at][atom])
                if slot != ROOT:
                    question, above = self.questions[slot.node], at_node[slot.node][at][atom]
                    own = {
                        k: a
                        for k, a in zip(question.kinds, question.asks, strict=True)
                        if k.axis == at
                    }
                    formula.clause(-above, *own.values(), here)
                    for kind, asks in own.items():
                        meets = question.meets(kind, atom, atom, slot.side)
                        formula.clause(-above, -asks, -meets, here)
        return inside

    def begin_with(self, plan: Plan) -> None:
        """The tree has the plan's tests at its top. `given[step][slot]` puts a step in a slot."""
        formula, children = self.formula, children_of(plan)
        given = [
            {s: formula.variable("given", at, *s) for s in self.slots} for at in range(len(plan))
        ]
        formula.clause(given[0][ROOT])
        for at, cut in enumerate(plan):
            if isinstance(cut, int):
                continue
            mirrored = formula.variable("mirrored", at)
            for slot, here in given[at].items():
                formula.clause(-here, -self.is_leaf[slot])
                for (node, holds), flip in product(self.holds[slot].items(), (False, True)):
                    below = enumerate(children[at][::-1] if flip else children[at])
                    follow = [given[child][Slot(node, side)] for side, child in below]
                    for literal in self.questions[node].literals_for(cut, flip) + follow:
                        formula.clause(-here, -holds, -mirrored if flip else mirrored, literal)

    def decode(self, holds: Assignment) -> Plan:
        plan: Plan = []
        pending, unplaced = [ROOT], set(self.nodes)
        while pending:
            slot = pending.pop()
            if holds(self.is_leaf[slot]):
                plan.append(the_true_one(holds, self.says[slot]))
                continue
            node = list(self.holds[slot])[the_true_one(holds, self.holds[slot].values())]
            if node not in unplaced:
                raise InternalError("a node has two parents")
            unplaced.remove(node)
            cut = self.questions[node].decode(holds)
            plan.append(cut)
            pending += [Slot(node, side) for side in reversed(range(cut.arity))]
        return plan

    def _slots_for(self, node: int) -> list[Slot]:
        if self.is_full_tree or node == 0:
            return [self.slots[node]]
        # Breadth first, each earlier node has taken an earlier slot.
        return self.slots[node : 1 + node * self.arity]

    def _slot_exists(self, slot: Slot) -> int:
        if slot.side < 2:
            return TRUE if slot == ROOT else self.used[slot.node]
        exists, question = self.formula.variable("exists", *slot), self.questions[slot.node]
        pairs = zip(question.kinds, question.asks, strict=True)
        wide = [asks for kind, asks in pairs if kind.arity > slot.side]
        self.formula.clause(-exists, *wide)
        for asks in wide:
            self.formula.clause(-asks, exists)
        return exists

    def _each_used_node_has_one_test_and_one_slot(self) -> None:
        for node, used in enumerate(self.used):
            self.formula.exactly_one([-used, *self.questions[node].asks])
            self.formula.exactly_one([-used, *(self.holds[s][node] for s in self._slots_for(node))])

    def _each_slot_holds_a_node_or_a_label(self) -> None:
        for slot in self.slots:
            leaf = self.is_leaf[slot]
            self.formula.exactly_one([-self.exists[slot], leaf, *self.holds[slot].values()])
            self.formula.exactly_one([-leaf, *self.says[slot]])

    def _no_test_has_two_equal_leaves(self) -> None:
        """The leaf alone would do as well, in a smaller tree."""
        for node in self.nodes:
            is_wide = self.exists.get(Slot(node, 2), FALSE)
            for low, high in zip(self.says[Slot(node, 0)], self.says[Slot(node, 1)], strict=True):
                self.formula.clause(is_wide, -low, -high)

    def _no_path_repeats_a_test_that_settles_its_axis(self) -> None:
        """Below a test that gives each atom its own side, another on that axis is idle."""
        formula, family = self.formula, self.family
        for number, kind in enumerate(kinds_of(family.grid, family.splits)):
            if kind.arity < family.grid[kind.axis].atoms:
                continue
            settled = [formula.variable("settled", node, kind.axis) for node in self.nodes]
            for node, question in enumerate(self.questions):
                formula.clause(-question.asks[number], settled[node])
            for slot in self.slots[1:]:
                for child, holds in self.holds[slot].items():
                    formula.clause(-holds, -settled[slot.node], settled[child])
                    formula.clause(-holds, -settled[slot.node], -self.questions[child].asks[number])

    def _nodes_are_numbered_breadth_first(self) -> None:
        """Breaks the symmetry of renumbering: each node's slot comes after the last node's."""
        for earlier, node in pairwise(self.nodes):
            placed = FALSE  # the earlier node is in a slot before this one
            for slot in self.slots[earlier : 1 + node * self.arity]:
                self.formula.clause(-self.holds[slot].get(node, FALSE), placed)
                so_far = self.formula.variable("placed", earlier, *slot)
                self.formula.clause(-so_far, placed, self.holds[slot].get(earlier, FALSE))
                placed = so_far

    def _no_node_is_too_deep(self) -> None:
        max_depth = self.family.max_depth
        if max_depth is None or max_depth >= len(self.nodes):
            return
        # below[node][d]: at least d tests come before the node.
        below = [
            [TRUE, *(self.formula.variable("below", node, d) for d in range(1, max_depth)), FALSE]
            for node in self.nodes
        ]
        for slot in self.slots[1:]:
            for child, holds in self.holds[slot].items():
                for depth in range(max_depth):
                    self.formula.clause(-holds, -below[slot.node][depth], below[child][depth + 1])
