"""One problem laid out for the kernels of listing: its graph, which grows as they ask."""

from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from exactree.problem.fit.losses.kinds.labels import LabelLoss
from exactree.problem.fit.losses.kinds.ratios import RatioLoss
from exactree.problem.fit.losses.kinds.shares import Shares
from exactree.problem.fit.problem import FitProblem
from exactree.problem.fit.rates import Rates
from exactree.problem.fit.rows import RowNumbers
from exactree.problem.fit.subproblem import Limits, Subproblem
from exactree.problem.plan import Cut
from exactree.solver.fit.listing.coarse import is_shallow
from exactree.solver.fit.listing.linear import Guide
from exactree.solver.fit.search.memory import lengthen, require_memory
from exactree.solver.fit.search.threads import SearchThreads
from exactree.solver.kernels.fit.layout import CRITERIA, RowSums, bit_set
from exactree.solver.kernels.fit.listing import graph as graphs
from exactree.solver.kernels.fit.listing.layout import Columns, Labels, new_graph
from exactree.solver.kernels.fit.screens.layout import ScreenLayout
from exactree.solver.kernels.fit.stack import INFINITE, UNLIMITED
from exactree.solver.runtime.run import Run
from exactree.solver.runtime.turns import Steps

_SLICE = 20_000_000  # of work
_LOOSE = 1e-10
_ASKING_WORK = 100_000
_DEEPEST_IMPLIED = 8  # past it, nodes at several depths had better be one
_FULL = {
    graphs.NODES_FULL: ("nodes", "rows"),
    graphs.OPTIONS_FULL: ("options", "order"),
    graphs.CHILDREN_FULL: ("children",),
    graphs.LEAVES_FULL: ("leaves", "rates"),
}


def looseness_of(problem: FitProblem) -> float:
    """Give by how much the kernels' outputs of two leaves may differ where the true ones do not."""
    return _LOOSE + 4 * problem.loss.distortion


class Lister:
    """`cuts[test]` is each test's, from 1 on. The graph's costs leave out `floor`.

    With `counts_all`, tests that part the rows alike are all kept, and every leaf needs a row.
    """

    def __init__(
        self,
        problem: FitProblem,
        guide: Guide,
        labelling: int,
        most_leaves: int,
        run: Run,
        counts_all: bool = False,
    ) -> None:
        self.problem, self.guide, self.run, self.most_leaves = problem, guide, run, most_leaves
        sums, alone, floors = guide.problem.loss.sums()
        self.floor = (int(floors.sum()) + guide.problem.loss.scatter) * guide.problem.error_cost
        self.counts_all = counts_all
        self.min_rows = max(problem.limits.min_rows, counts_all)
        criterion = CRITERIA.index(guide.problem.loss.criterion)
        stats = np.ascontiguousarray(np.column_stack([sums, problem.counts]))
        rows = RowSums(stats, alone.astype(np.float64), criterion, self.min_rows)
        # Only a rule on the tree can tell two tests apart that part the rows alike.
        cuts, passing = self._binary_tests(keeps_copies=counts_all or bool(problem.tree_rules))
        layout = ScreenLayout(passing, rows)
        self.cuts: list[Any] = [cuts[test] for test in layout.order] + problem.multiway_cuts
        sides = np.stack([passing[layout.order], passing[layout.order] ^ passing[0]], axis=1)
        fans = [bits for cut in problem.multiway_cuts for bits in self._sides(cut)]
        tests = {
            "axes": np.array([0, *(cut.axis for cut in self.cuts[1:])], np.int64),
            "slopes": np.array([0, *map(self._slope, self.cuts[1:])], np.int64),
            "branches": np.cumsum([0, 2, *(cut.arity for cut in self.cuts[1:])], dtype=np.int64),
            "passing": np.vstack([sides.reshape(-1, layout.words), *fans]),
        }
        has_labels, is_directed = (
            isinstance(problem.loss, LabelLoss),
            problem.outline.directions.any(),
        )
        rates = self._rates()
        self.graph = new_graph(
            layout,
            rows,
            self._columns(rates),
            Labels(problem.outline.outputs, np.ascontiguousarray(rates.counted), self._floors()),
            tests,
            is_shallow(problem),
            looseness_of(problem),
            labelling=labelling,
            likeliest=self._likeliest(),
            tie=int(not problem.loss.exact),
            keeps_idle=int(bool(is_directed and has_labels)),
            needs_weight=int(bool(is_directed and not has_labels)),
            error_cost=problem.error_cost,
            leaf_cost=problem.leaf_cost,
        )
        self.graph.stack.leaf_cost = guide.problem.leaf_cost
        self.graph.stack.error_cost = guide.problem.error_cost
        self._threads: SearchThreads | None = None

    @property
    def has_own_costs(self) -> bool:
        """Whether the guide's costs differ from the true ones."""
        return self.guide.problem.loss is not self.problem.loss

    def node(self, rows: RowNumbers, above: int) -> int:
        """The node of these rows, under so many tests."""
        graph, depth, implied = self.graph, self.problem.limits.depth, self.most_leaves - 1
        if implied <= _DEEPEST_IMPLIED and (depth is None or implied < depth):
            depth = implied
        if graph.nodes_used == len(graph.nodes):
            self._grow(graphs.NODES_FULL)
        members = np.zeros(len(self.problem.atoms), np.bool_)
        members[rows] = True
        graph.rows[graph.nodes_used] = bit_set(members, graph.rows.shape[1])
        return graphs.plant_root(graph, UNLIMITED if depth is None else max(depth - above, 0))

    def child(self, node: int) -> int:
        """An entry of `graph.children` that stands for a node with no parent."""
        graph = self.graph
        if graph.children_used == len(graph.children):
            self._grow(graphs.CHILDREN_FULL)
        graph.children[graph.children_used] = node, 0
        graph.children_used += 1
        return graph.children_used - 1

    def drive(
        self, kernel: Callable[..., int], state: Any, *given: Any
    ) -> Generator[int, None, int]:
        """Run a kernel, and serve it, until it has something else to tell."""
        stack = self.graph.stack
        while True:
            before = stack.work
            reason = kernel(state, *given, before + _SLICE, self.run.signals)
            yield stack.work - before + 1
            if reason in _FULL:
                self._grow(reason)
                if reason == graphs.NODES_FULL and hasattr(state, "rooms"):
                    return reason
            elif reason == graphs.ASKS:
                yield from self._solve(state.asked, state.room)
            elif reason != graphs.PAUSED:
                return reason

    def close(self) -> None:
        if self._threads is not None:
            self._threads.close()

    def _solve(self, at: int, room: int) -> Steps:
        """The search finds a deep node's optimum, or shows that it is `room` or more."""
        graph, guide = self.graph, self.guide.problem
        bits = np.unpackbits(graph.rows[at].view(np.uint8), bitorder="little")
        rows, depth = np.flatnonzero(bits), int(graph.nodes[at]["depth"])
        lower, is_solved = guide.leaf_cost, True
        if len(rows):
            searcher, doubt = self.guide.search.searcher(guide, self.run), guide.doubt
            # Two walks may be asking at once, and each question takes a stack of its own.
            threads, self._threads = (
                self._threads or SearchThreads(searcher, self.run.threads),
                None,
            )
            depth_limit = None if depth == UNLIMITED else depth
            limits = Limits(depth_limit, guide.limits.leaves, searcher.limits.min_rows)
            try:
                yield from threads.solve(Subproblem(rows, limits, min(room + doubt, INFINITE)))
            finally:
                self.close()
                self._threads = threads
            lower = max(threads.lower - doubt, 0)
            is_solved = threads.upper < room + doubt
        node = graph.nodes[at]
        node["lower"], node["is_solved"] = max(node["lower"], lower), node["is_solved"] or is_solved
        yield _ASKING_WORK

    def _grow(self, reason: int) -> None:
        graph = self.graph
        arrays = [(graph, name, 2 * len(getattr(graph, name))) for name in _FULL[reason]]
        require_memory(self.run, sum(2 * getattr(graph, name).nbytes for name in _FULL[reason]))
        lengthen(arrays, self.run)
        if 2 * len(graph.nodes) > len(graph.lookup):
            graph.lookup = np.zeros(4 << len(graph.nodes).bit_length(), np.int64)
            graphs.reindex(graph)

    def _slope(self, cut: Cut) -> int:
        """Give the way that the output must go across a cut. Missing values are exempt."""
        problem = self.problem
        if problem.grid[cut.axis].feature.missing:
            return 0
        return int(problem.outline.directions[cut.axis]) * problem.loss.output_sign

    def _sides(self, cut: Cut) -> list[Any]:
        problem = self.problem
        children = cut.children_of(problem.grid[cut.axis], problem.atoms[:, cut.axis])
        return [bit_set(children == at, len(children) // 64 + 1) for at in range(cut.arity)]

    def _binary_tests(self, keeps_copies: bool) -> tuple[list[Any], Any]:
        """After a test that all rows pass, each cut with the rows that go to its child 0."""
        height = len(self.problem.atoms)
        cuts, passing = [None], [bit_set(np.ones(height, np.bool_), height // 64 + 1)]
        seen = {passing[0].tobytes()}
        for cut in self.problem.cuts():
            self.run.poll()
            if cut.arity == 2:
                sides = self._sides(cut)
                if keeps_copies or not seen & {bits.tobytes() for bits in sides}:
                    seen.add(sides[0].tobytes())
                    cuts.append(cut)  # type: ignore[arg-type]
                    passing.append(sides[0])
        return cuts, np.array(passing)

    def _likeliest(self) -> int:
        loss = self.problem.loss
        return int(loss.masses.sum(axis=0).argmax()) if isinstance(loss, Shares) else 0

    def _rates(self) -> Rates:
        """Give the rates of the inequalities, then what leaves must hold, then a ratio's."""
        problem, parts = self.problem, [self.problem.inequalities.rates]
        if (held := problem.outline.held) is not None:
            parts.append(Rates(held, np.zeros((problem.label_count, held.shape[1]))))
        if isinstance(problem.loss, RatioLoss):
            parts.append(problem.loss.rates)
        return Rates.joined(parts, len(problem.atoms), problem.label_count)

    def _floors(self) -> Any:
        outline, first = self.problem.outline, self.problem.inequalities.rates.amounts.shape[1]
        if outline.held is None:
            return np.zeros(0)
        return np.append(
            np.full(first, -np.inf), np.full(outline.held.shape[1], outline.least_held)
        )

    def _columns(self, rates: Rates) -> Columns:
        loss, none = self.problem.loss, np.empty((len(self.problem.atoms), 0))
        true: Any = none
        if self.has_own_costs and isinstance(loss, LabelLoss):
            # A ratio's cost comes from the rates alone.
            true = loss.errors.astype(float) if loss.is_additive else np.zeros(loss.errors.shape)
        return Columns(true, loss.masses if isinstance(loss, Shares) else none, rates.amounts)
